# A term such as `scale(x)` or `I(x - mean(x))` depends on the whole sample. On new data it must still mean
# what it meant in the fit.

#' Add to a variable what is needed to make it again
#' @param variable List of the `expression`, its `env`, `kind` and `label`.
#' @param inputs Named list of the columns that it was made from.
#' @param values Vector or matrix: what it gave.
#' @return The variable with the names of its `columns`, and the sample's statistics fixed in its expression.
#'   One that still depends on the other rows, as `rank(x)` does, keeps a `lookup` of its fitted values.
#' @noRd
record_variable <- function(variable, inputs, values) {
  variable$columns <- as.character(names(inputs))
  if (!is.call(variable$expression)) {
    return(variable)
  }
  evaluate <- function(expression, inputs) {
    tryCatch(suppressWarnings(eval(expression, inputs, variable$env)), error = function(error) NULL)
  }
  variable$expression <- fix_statistics(variable$expression, inputs, NROW(values), evaluate)
  variable$codings <- lapply(Filter(is.factor, inputs), `[`, 0L)
  # Each row must get the same value among copies of itself as it got among the others.
  probes <- order(cbind(values)[, 1L], na.last = NA)
  stands_alone <- function(row) {
    alone <- evaluate(variable$expression, lapply(inputs, take_rows, c(row, row)))
    expected <- take_rows(values, c(row, row))
    isTRUE(all.equal(as.vector(alone), as.vector(expected), check.attributes = FALSE)) ||
      identical(label_key(alone), label_key(expected)) ||
      (is.logical(alone) && identical(as.double(alone), expected))
  }
  if (!all(vapply(probes[c(1L, length(probes))[length(probes) > 0L]], stands_alone, TRUE))) {
    variable$lookup <- list(inputs = inputs, values = values)
  }
  variable
}

#' Replace each summary of the sample in an expression by its value, and fix each basis and scaling
#' @param expression Call.
#' @param count Whole number of rows.
#' @param evaluate Function of an expression and the inputs, which gives `NULL` on failure.
#' @inheritParams record_variable
#' @noRd
fix_statistics <- function(expression, inputs, count, evaluate) {
  is_code <- rlang::is_call(expression, c("function", "~", "$", "@"))
  value <- if (!is_code && any(free_names(expression) %in% names(inputs))) {
    evaluate(expression, inputs)
  }
  if (is.null(value)) {
    return(expression)
  }
  if (NROW(value) != count) {
    return(value)
  }
  if (rlang::is_call(expression, "scale") && !is.null(attributes(value))) {
    expression <- `[[<-`(match.call(scale, expression), 1L, quote(scale))
  }
  for (j in which(vapply(as.list(expression), is.call, TRUE))) {
    expression[[j]] <- fix_statistics(expression[[j]], inputs, count, evaluate)
  }
  stats::makepredictcall(value, expression)
}

#' A recorded variable's values in new data
#' @param newdata Data frame.
#' @inheritParams record_variable
#' @noRd
replay_variable <- function(variable, inputs, newdata) {
  if (!is.null(variable$lookup)) {
    return(look_up(variable, inputs))
  }
  if (!is.language(variable$expression)) {
    remedy <- "Fit with a column of the data, and give {.arg newdata} that column."
    abort("data", "{.var {variable$label}} was given for the fitted rows alone.", i = remedy)
  }
  for (name in names(variable$codings)) {
    coding <- variable$codings[[name]]
    labels <- as.character(inputs[[name]])
    inputs[[name]] <- factor(labels, union(levels(coding), labels), ordered = is.ordered(coding))
  }
  evaluate_variable(variable, inputs, newdata, nrow(newdata))
}

#' The fitted values of a variable, for new rows that repeat fitted ones
#' @inheritParams record_variable
#' @noRd
look_up <- function(variable, inputs) {
  fitted <- variable$lookup
  known <- row_keys(fitted$inputs)
  keys <- row_keys(inputs)
  if (identical(keys, known)) {
    return(fitted$values)
  }
  places <- match(keys, known)
  is_settled <- identical(c(take_rows(fitted$values, match(known, known))), c(fitted$values))
  if (!is_settled || length(inputs) == 0L || anyNA(places[stats::complete.cases(inputs)])) {
    abort(
      "formula",
      "{.code {variable$label}} depends on the other rows, so it can't be worked out for new ones.",
      i = "Make it a column of the data, and of {.arg newdata}."
    )
  }
  take_rows(fitted$values, places)
}

#' @param x Vector, matrix or data frame.
#' @param rows Integer vector.
#' @noRd
take_rows <- function(x, rows) {
  if (length(dim(x)) == 2L) x[rows, , drop = FALSE] else x[rows]
}

#' A string for each row, which is the same for rows that are
#' @param columns List of vectors and matrices.
#' @noRd
row_keys <- function(columns) {
  do.call(paste, c(unname(as.list(as.data.frame(columns, optional = TRUE))), sep = "\r"))
}

#' The variables that an expression looks up: `all.vars()`, without the `x` of `data$x`
#' @param expression Name, call or constant.
#' @noRd
free_names <- function(expression) {
  if (!any(c("$", "@", "::") %in% all.names(expression))) {
    return(all.vars(expression))
  }
  parts <- as.list(unclass(expression))[-1L]
  if (rlang::is_call(expression, c("$", "@", "::"))) {
    parts <- parts[c(!rlang::is_call(expression, "::"), FALSE)]
  }
  unique(as.character(unlist(lapply(parts, free_names))))
}
