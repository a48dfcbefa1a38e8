# The one way in for data. `read_columns()` turns expressions and a data frame into checked columns, with a
# blueprint of how each was made. `keep_rows()` cuts them down to the rows that `usable_rows()` allows, and
# `replay_columns()` makes the same columns from new data.

#' Read some variables from the data, keeping the rows with gaps
#' @param variables Named list of expressions, or of quosures for arguments such as `sex`.
#' @param data Data frame. With `outside`, also a list or `NULL`.
#' @param env Environment in which to look for functions and constants.
#' @param kinds Character vector, recycled, that says what each variable must be:
#'   * `"number"`: finite numbers; `"measurement"`: the same, of a specimen; `"size"`: a positive measurement;
#'   * `"label"`: labels, which become a factor; `"group"`: the same, with sexes spelt F and M;
#'   * `"predictor"`: anything that a model matrix takes;
#'   * `"raw"`: anything, for the caller to interpret.
#' @param screen Flag: refuse codes for a missing value?
#' @param outside Flag: may a whole column come from `env`? A stray vector is more often a mistake than a wish.
#' @return A sample: a list of the `data` and their `blueprint`.
#' @noRd
read_columns <- function(variables, data, env, kinds = "raw", screen = FALSE, outside = FALSE) {
  count <- if (is.data.frame(data)) nrow(data)
  kinds <- rep_len(kinds, length(variables))
  columns <- blueprint <- stats::setNames(vector("list", length(variables)), names(variables))
  for (j in seq_along(variables)) {
    given <- variables[[j]]
    is_argument <- rlang::is_quosure(given)
    variable <- list(
      expression = if (is_argument) rlang::quo_get_expr(given) else given,
      env = if (is_argument) rlang::quo_get_env(given) else env,
      kind = kinds[[j]]
    )
    variable$label <- if (is.language(variable$expression)) {
      name_of(variable$expression)
    } else {
      names(variables)[[j]]
    }
    inputs <- gather_inputs(variable, data, outside || is_argument)
    columns[[j]] <- evaluate_variable(variable, inputs, data, count)
    count <- NROW(columns[[j]])
    inputs <- inputs[vapply(inputs, NROW, 1) == count]
    if (screen) {
      variable$codes <- screen_codes(columns[[j]], inputs, variable$kind)
    }
    blueprint[[j]] <- record_variable(variable, inputs, columns[[j]])
    if (variable$kind %in% c("label", "group")) {
      columns[[j]] <- read_groups(columns[[j]], variable$kind == "group")
    }
  }
  list(data = new_frame(columns, data, count), blueprint = blueprint)
}

#' One variable's values, where no blueprint is wanted
#' @param variable Expression or quosure.
#' @param name String: what to call a variable that is given as a vector.
#' @param ... Arguments of `read_columns()`.
#' @noRd
read_column <- function(variable, data, env, ..., name = "x") {
  read_columns(stats::setNames(list(variable), name), data, env, ...)$data[[1L]]
}

#' A data frame whose columns may be matrices, with the row names of the data that it came from
#' @param columns Named list.
#' @param count Whole number of rows.
#' @inheritParams read_columns
#' @noRd
new_frame <- function(columns, data, count) {
  labels <- if (is.data.frame(data)) .row_names_info(data, 0L) else .set_row_names(count)
  structure(columns, row.names = labels, class = "data.frame")
}

#' The rows that have no fault, with a message for each kind of fault
#' @param faults Named list of logical vectors. Each name ends the phrase "Dropped 2 rows with".
#' @param labels Vector: what to call each row.
#' @param noun String: what a row is.
#' @noRd
usable_rows <- function(faults, labels = seq_len(max(lengths(faults))), noun = "row") {
  is_dropped <- FALSE
  for (fault in names(faults)) {
    rows <- which(faults[[fault]] & !is_dropped)
    if (length(rows) > 0L) {
      count <- count_of(length(rows), noun)
      inform(sprintf("Dropped %s with %s: %s.", count, fault, first_few(labels[rows])), "dropped")
    }
    is_dropped <- is_dropped | faults[[fault]]
  }
  unname(which(!is_dropped))
}

#' Whether each row lacks a value
#' @param frame Data frame, perhaps of no columns.
#' @noRd
has_gaps <- function(frame) {
  if (ncol(frame) > 0L) !stats::complete.cases(frame) else logical(nrow(frame))
}

#' Cut a sample down to the rows that are fitted, and record the levels that they have
#' @param sample List from `read_columns()`.
#' @param rows Integer vector. By default, the rows that have every value.
#' @return The sample, with the places of its `rows` and of those `dropped`.
#' @noRd
keep_rows <- function(sample, rows = usable_rows(list("missing values" = has_gaps(sample$data)))) {
  all <- seq_len(nrow(sample$data))
  if (!identical(rows, all)) {
    sample$data <- sample$data[rows, , drop = FALSE]
  }
  for (j in seq_along(sample$blueprint)) {
    x <- sample$data[[j]]
    if (is.factor(x) && any(tabulate(x, nlevels(x)) == 0L)) {
      sample$data[[j]] <- x <- droplevels(x)
    }
    if (sample$blueprint[[j]]$kind != "raw") {
      sample$blueprint[[j]]$levels <- levels_of(x)
    }
  }
  c(sample, list(rows = rows, dropped = which(tabulate(rows, length(all)) == 0L)))
}

#' The levels that a model matrix gives a column, or `NULL` for numbers
#' @param x Vector or matrix.
#' @noRd
levels_of <- function(x) {
  if (is.logical(x)) {
    c("FALSE", "TRUE")
  } else if (is.character(x)) {
    levels(factor(x))
  } else {
    levels(x)
  }
}

#' Make the variables of a blueprint from new data, as they were made for the fit
#' @param blueprint Named list from `read_columns()`, or some of its elements.
#' @param newdata Data frame.
#' @param hint Character vector: cli bullets to add if a column is lacking.
#' @noRd
replay_columns <- function(blueprint, newdata, hint = NULL) {
  check_data(newdata, "newdata")
  replay <- function(variable) {
    inputs <- lapply(stats::setNames(nm = variable$columns), function(name) {
      find_column(name, newdata) %||% abort_unknown_column(name, newdata, hint)
    })
    values <- replay_variable(variable, inputs, newdata)
    for (name in names(variable$codes)) {
      refuse_codes(inputs[[name]], inputs[[name]] %in% variable$codes[[name]], name)
    }
    if (is.null(variable$levels)) {
      if (variable$kind == "predictor") like_numbers(values, variable$label) else values
    } else {
      match_levels(like_labels(values, variable), variable$levels, variable$label)
    }
  }
  new_frame(lapply(blueprint, replay), newdata)
}

#' New values of a predictor that was fitted as numbers
#' @param x Vector or matrix.
#' @param name String: the column's name.
#' @noRd
like_numbers <- function(x, name) {
  if (!inherits(x, c("Date", "POSIXct", "difftime"))) {
    check_numeric(x, name)
  }
  largest <- rowSums(abs(cbind(unclass(x))))
  refuse_rows(largest > 1e50, largest, "{.var {name}} is infinite or extreme.")
  if (is.logical(x)) x + 0 else x
}

#' New labels with blanks missing, and with sexes spelt as the fitted ones were
#' @param x Vector.
#' @param variable List: an element of a blueprint.
#' @noRd
like_labels <- function(x, variable) {
  if (
    variable$kind == "group" && identical(variable$levels, c("F", "M")) && !"" %in% sex_meanings(x)
  ) {
    return(read_sex(x))
  }
  if (variable$kind == "predictor") x else replace(x, label_key(x) %in% "", NA)
}
