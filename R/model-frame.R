#' A variable's name, as a model frame writes it
#' @param expression Name or call.
#' @noRd
name_of <- function(expression) {
  if (is.name(expression)) as.character(expression) else deparse1(expression)
}

#' A model matrix that has been checked
#' @param terms Terms object.
#' @param frame The model frame.
#' @param contrasts Named list, or `NULL`.
#' @param call Environment or call to name in errors.
#' @noRd
design_matrix <- function(terms, frame, contrasts, call) {
  if (!is.null(contrasts) && !is.list(contrasts)) {
    abort("{.arg contrasts} must be a named list, not {describe(contrasts)}.", "argument", call)
  }
  uses <- attr(terms, "factors")
  count <- .row_names_info(frame, 2L)
  if (length(uses) == 0L) {
    constant <- rep(0L, attr(terms, "intercept"))
    labels <- list(row.names(frame), rep("(Intercept)", length(constant)))
    return(`attr<-`(matrix(1, count, length(constant), dimnames = labels), "assign", constant))
  }
  columns <- .subset(frame, variable_places(terms, frame))
  sizes <- rep(1, length(columns))
  for (j in which(.rowSums(uses, nrow(uses), ncol(uses)) > 0L)) {
    sizes[[j]] <- predictor_size(columns[[j]], names(columns)[[j]], call)
  }
  # A factor's codings take at most this many columns, so a huge matrix is refused before it is made.
  width <- round(sum(exp(log(sizes) %*% (uses > 0L))))
  check_limit(width, "columns", "columns in a model matrix", call)
  check_limit(width * count, "matrix", "numbers in a model matrix", call)

  x <- withCallingHandlers(
    stats::model.matrix.default(terms, frame, contrasts),
    simpleError = function(error) {
      abort(c("Can't make the model matrix.", x = "{conditionMessage(error)}"), "formula", call)
    }
  )
  check_columns(x, frame, call)
  x
}

#' Where the variables of one part of a model are in its frame
#' @inheritParams design_matrix
#' @noRd
variable_places <- function(terms, frame) {
  match(vapply(as.vector(attr(terms, "variables"), "list")[-1L], name_of, ""), names(frame))
}

#' The number of a predictor's columns or levels
#' @inheritParams check_numeric
#' @noRd
predictor_size <- function(x, name, call) {
  if (!is.factor(x) && !is.character(x)) {
    return(NCOL(x))
  }
  check_not_misread(x, name, call)
  values <- if (is.factor(x)) levels(x) else unique(x)
  if (length(values) < 2L) {
    abort(
      c("{.var {name}} is {.val {values}} in every row.", i = "Remove it from the formula."),
      "data",
      call
    )
  }
  length(values)
}

#' Refuse infinite and extreme numbers
#' @param x Numeric matrix with column names.
#' @inheritParams design_matrix
#' @noRd
check_columns <- function(x, frame, call) {
  squares <- .colSums(x * x, nrow(x), ncol(x))
  for (j in which(!(is.finite(squares) & squares > 1e-90 & squares < 1e90))) {
    name <- colnames(x)[[j]]
    refuse_rows(!is.finite(x[, j]), x[, j], "{.var {name}} must be finite.", frame, call)
    check_magnitudes(stats::setNames(list(x[, j]), name), call)
  }
}

#' Fail if any rows are bad, and name them as the data do
#' @param bad Logical vector.
#' @param x Vector: their values.
#' @param rule Character vector of cli bullets, interpolated in the caller.
#' @inheritParams design_matrix
#' @noRd
refuse_rows <- function(bad, x, rule, frame, call) {
  if (any(bad)) {
    found <- list(found = rows_are(unname(x), bad, rownames(frame)))
    message <- append(rule, c(x = "{found}."), 1L)
    abort(message, "data", call, list2env(found, parent = parent.frame()))
  }
}

#' One column of finite numbers
#' @param x Any value.
#' @param name String: the column's name.
#' @inheritParams design_matrix
#' @noRd
frame_numbers <- function(x, name, frame, call) {
  check_numeric(x, name, call)
  if (NCOL(x) != 1L) {
    abort("{.var {name}} must be one column, not {NCOL(x)}.", "data", call)
  }
  x <- as.double(x)
  check_columns(matrix(x, dimnames = list(NULL, name)), frame, call)
  x
}

#' Name the cause of a failure in `model.frame()`
#' @param error Condition.
#' @param formula Formula that names every variable.
#' @param data Data frame, list, environment or `NULL`.
#' @param call Environment or call to name in errors.
#' @noRd
explain_frame_error <- function(error, formula, data, call) {
  if (is.data.frame(data)) {
    for (name in setdiff(all.vars(formula), c(".", names(data)))) {
      found <- get0(name, environment(formula))
      if (is.null(found) || is.function(found)) {
        abort_unknown_column(name, data, call)
      }
    }
    for (name in intersect(all.vars(formula), names(data))) {
      check_not_misread(data[[name]], name, call)
    }
  }
  abort(c("Can't gather the model's variables.", x = "{conditionMessage(error)}"), "formula", call)
}

#' Refuse a column of numbers that a file's decimal commas or notes turned into text
#'
#' As a factor it would give a level to every value, and a fit that looks sound.
#'
#' @inheritParams check_numeric
#' @noRd
check_not_misread <- function(x, name, call) {
  if (!is.character(x)) {
    return(invisible())
  }
  values <- unique(x)
  decimals <- grepl("^\\s*-?[0-9]*[.,][0-9]+\\s*$", values, useBytes = TRUE)
  if (sum(decimals) > max(5, 0.5 * length(values))) {
    check_numeric(x, name, call)
  }
}

#' Give one part's terms the bases and scalings that the whole frame recorded
#' @inheritParams design_matrix
#' @noRd
replayable <- function(terms, frame) {
  places <- variable_places(terms, frame)
  whole <- attributes(attr(frame, "terms"))
  structure(
    terms,
    predvars = whole$predvars[c(1L, places + 1L)],
    dataClasses = whole$dataClasses[places]
  )
}

#' Evaluate the variables of some terms on new data, with the fitted bases and levels
#' @param terms Terms object: one part of the model.
#' @param keep_levels Flag: must factors have only the levels that were fitted?
#' @param fit List with the fitted model `frame`.
#' @param newdata Data frame.
#' @inheritParams design_matrix
#' @noRd
replay_frame <- function(terms, fit, newdata, call, keep_levels = TRUE) {
  terms <- replayable(terms, fit$frame)
  for (name in setdiff(all.vars(attr(terms, "predvars")), names(newdata))) {
    found <- get0(name, environment(terms))
    if (is.null(found) || is.function(found) || NROW(found) >= nrow(fit$frame)) {
      hint <- if (!keep_levels) {
        c(i = "To predict without random effects, use {.code re.form = NA}.")
      }
      abort_unknown_column(name, newdata, call, hint)
    }
  }
  frame <- withCallingHandlers(
    stats::model.frame(terms, newdata, na.action = stats::na.pass),
    simpleError = function(error) explain_frame_error(error, terms, newdata, call)
  )
  for (name in if (keep_levels) names(frame)) {
    frame[[name]] <- match_fitted(frame[[name]], fit$frame[[name]], name, call)
  }
  frame
}

#' Give a new column the type and levels of the fitted one
#' @param new,fitted Vectors or matrices.
#' @param name String: the column's name.
#' @inheritParams design_matrix
#' @noRd
match_fitted <- function(new, fitted, name, call) {
  if (!is.factor(fitted) && !is.character(fitted) && !is.logical(fitted)) {
    if (!inherits(fitted, c("Date", "POSIXct", "difftime"))) {
      check_numeric(new, name, call)
    }
    largest <- if (is.matrix(new)) rowSums(abs(new)) else abs(as.double(new))
    bad <- !is.na(largest) & largest > 1e50
    if (any(bad)) {
      abort(
        c("{.var {name}} is infinite or extreme.", x = "{rows_are(largest, bad)} in size."),
        "data",
        call
      )
    }
    return(if (is.logical(new)) new + 0 else new)
  }
  known <- if (is.logical(fitted)) c("FALSE", "TRUE") else levels(as.factor(fitted))
  unknown <- setdiff(as.character(new[!is.na(new)]), known)
  if (length(unknown) > 0L) {
    abort(
      c(
        "{.var {name}} has a level that the model was not fitted with: {first_few(unknown, quote = TRUE)}.",
        i = "Its levels are {first_few(known, quote = TRUE)}."
      ),
      "new_level",
      call
    )
  }
  factor(as.character(new), known)
}

#' @param terms List of expressions.
#' @noRd
sum_of <- function(terms) {
  Reduce(function(sum, term) call("+", sum, term), terms)
}
