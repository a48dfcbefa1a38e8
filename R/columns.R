#' Check that the data are a data frame of a size that can be fitted
#' @param data Any value.
#' @param name String: the argument's name.
#' @param call Environment or call to name in errors.
#' @noRd
check_data <- function(data, name = "data", call = parent.frame()) {
  if (missing(data) || !is.data.frame(data)) {
    found <- if (missing(data)) "missing" else "{describe(data)}"
    abort(paste0("{.arg {name}} must be a data frame, not ", found, "."), "argument", call)
  }
  check_limit(nrow(data), "rows", "rows", call)
}

#' Check that a formula has two sides
#' @param formula Any value.
#' @param example String: a formula to show.
#' @param call Environment or call to name in errors.
#' @noRd
check_formula <- function(formula, example, call = parent.frame()) {
  if (missing(formula) || !inherits(formula, "formula") || length(formula) != 3L) {
    abort(
      "{.arg formula} must be a formula with two sides, such as {.code {example}}.",
      "formula",
      call
    )
  }
}

#' Evaluate an expression among the columns of the data
#'
#' Only single numbers may come from outside the data. A stray vector with a column's name is far
#' more often a mistake than a wish.
#'
#' @param expression Name or call.
#' @param data Data frame.
#' @param env Environment in which to look for functions and constants.
#' @param call Environment or call to name in errors.
#' @noRd
evaluate_column <- function(expression, data, env, call) {
  for (name in all.vars(expression)) {
    found <- sum(names(data) == name, na.rm = TRUE)
    if (found > 1L) {
      abort("The data have {found} columns named {.var {name}}.", "data", call)
    }
    if (found == 0L && (is.name(expression) || !is_number(get0(name, env)))) {
      abort_unknown_column(name, data, call)
    }
  }
  values <- if (is.name(expression)) {
    .subset2(data, name)
  } else {
    tryCatch(eval(expression, data, env), error = function(error) {
      abort(
        c("Can't work out {.code {deparse1(expression)}}.", x = "{conditionMessage(error)}"),
        "formula",
        call
      )
    })
  }
  if (!is.atomic(values) || length(values) != .row_names_info(data, 2L)) {
    abort(
      "{.code {deparse1(expression)}} must give one value for each row of the data.",
      "formula",
      call
    )
  }
  values
}

#' @inheritParams evaluate_column
#' @param name String: the name that was not found.
#' @param hint Character vector of further bullets.
#' @noRd
abort_unknown_column <- function(name, data, call, hint = NULL) {
  unsplit <- ncol(data) == 1L && grepl(name, names(data), fixed = TRUE)
  abort(
    c(
      "{.var {name}} is not a column of the data.",
      i = "The columns are {.var {names(data)}}.",
      i = if (tolower(name) %in% tolower(names(data))) "Upper and lower case differ in a name.",
      i = if (unsplit) {
        "The file may use another separator: try {.fn read.csv2} or {.fn read.delim}."
      },
      hint
    ),
    "formula",
    call
  )
}

#' Read a column of finite numbers, in which `NA` is missing
#' @inheritParams evaluate_column
#' @param positive Flag: must the numbers be above zero?
#' @noRd
read_numbers <- function(expression, data, env, positive = FALSE, call = parent.frame()) {
  # Check the raw columns first: text gives a cryptic error inside a call, and a zero gives -Inf.
  if (is.call(expression)) {
    lapply(intersect(all.vars(expression), names(data)), function(name) {
      check_numeric(data[[name]], name, call)
    })
  }
  x <- evaluate_column(expression, data, env, call)
  check_numeric(x, deparse1(expression), call)
  x <- as.double(x)
  remedy <- c(i = "Record a missing measurement as {.code NA}.")
  # A NaN in the data is missing, as elsewhere in R. One that a call made, as log(-1) does, is a fault.
  undefined <- if (is.call(expression)) is.infinite(x) | is.nan(x) else is.infinite(x)
  if (any(undefined)) {
    abort(
      c("{.var {deparse1(expression)}} must be finite.", x = "{rows_are(x, undefined)}.", remedy),
      "data",
      call
    )
  }
  if (positive && any(x <= 0, na.rm = TRUE)) {
    abort(
      c("{.var {deparse1(expression)}} must be positive.", x = "{rows_are(x, x <= 0)}.", remedy),
      "data",
      call
    )
  }
  x
}

#' @param x Vector: a column.
#' @param name String: the column's name.
#' @param call Environment or call to name in errors.
#' @noRd
check_numeric <- function(x, name, call) {
  if (is.numeric(x) || is.logical(x)) {
    return(invisible())
  }
  if (!is.character(x) && !is.factor(x)) {
    abort("{.var {name}} must be numbers, not {describe(x)}.", "data", call)
  }
  x <- as.character(x)
  unreadable <- !is.na(x) & nzchar(x) & is.na(suppressWarnings(as.double(x)))
  remedy <- if (!any(unreadable)) {
    "Convert it with {.code as.numeric(as.character(x))}."
  } else if (any(grepl("[0-9],[0-9]", x[unreadable], useBytes = TRUE))) {
    "If the commas are decimal marks, read the file with {.code dec = \",\"}. If not, remove them."
  } else {
    "Keep units and notes in another column, and record a missing measurement as {.code NA}."
  }
  abort(
    c(
      "{.var {name}} must be numbers, not text.",
      x = if (any(unreadable)) "{rows_are(x, unreadable)}.",
      i = remedy
    ),
    "data",
    call
  )
}

#' Refuse numbers so large or small that the curvature of a fit to them would overflow
#' @param columns Named list of numeric vectors.
#' @param call Environment or call to name in errors.
#' @noRd
check_magnitudes <- function(columns, call) {
  for (j in seq_along(columns)) {
    largest <- max(abs(columns[[j]]), 0, na.rm = TRUE)
    if (largest > 1e50 || (largest > 0 && largest < 1e-50)) {
      abort(
        c(
          "{.var {names(columns)[j]}} reaches {largest}, which is too extreme to compute with.",
          i = "Change its units, or look for a code for a missing value."
        ),
        "data",
        call
      )
    }
  }
}

#' Drop the rows that lack a value, and say so
#' @param columns Named list of vectors of one length.
#' @param needed Character vector: the columns that a row must have.
#' @inheritParams report_dropped
#' @return A list of the remaining `data`, their `rows`, and the `dropped` rows.
#' @noRd
drop_missing <- function(columns, needed = names(columns), lacking = NULL) {
  incomplete <- Reduce(`|`, lapply(columns[needed], is.na))
  rows <- which(!incomplete)
  dropped <- which(incomplete)
  if (length(dropped) > 0L) {
    report_dropped(dropped, lacking)
    columns <- lapply(columns, `[`, rows)
  }
  list(data = list2DF(columns), rows = rows, dropped = dropped)
}

#' @param dropped Vector: the rows' numbers or names.
#' @param lacking String: what they lack, or `NULL` for plain missing values.
#' @noRd
report_dropped <- function(dropped, lacking = NULL) {
  lacking <- lacking %||% "missing values"
  rows <- if (length(dropped) == 1L) "row" else "rows"
  inform(
    paste0(
      "Dropped ",
      length(dropped),
      " ",
      rows,
      " with ",
      lacking,
      ": ",
      first_few(dropped),
      "."
    ),
    "dropped"
  )
}

#' A column that is named bare or in quotes, or a vector of the caller's
#' @param quosure Quosure.
#' @inheritParams evaluate_column
#' @noRd
evaluate_given <- function(quosure, data, call) {
  values <- tryCatch(rlang::eval_tidy(quosure, data), error = function(error) {
    evaluate_column(rlang::quo_get_expr(quosure), data, rlang::quo_get_env(quosure), call)
  })
  if (is.function(values)) {
    abort_unknown_column(rlang::as_label(quosure), data, call)
  }
  if (is.character(values) && length(values) != nrow(data) && length(values) %in% seq_along(data)) {
    return(lapply(values, function(name) evaluate_column(as.name(name), data, emptyenv(), call)))
  }
  if (is.matrix(values)) {
    lapply(seq_len(ncol(values)), function(j) values[, j])
  } else if (is.list(values)) {
    values
  } else {
    list(values)
  }
}

#' Refuse to take a column for absent when the data have it in another letter case, or not split off
#' @inheritParams abort_unknown_column
#' @noRd
refuse_near_miss <- function(name, data, call) {
  is_unsplit <- ncol(data) == 1L && name %in% strsplit(names(data), "[.;,\t ]")[[1L]]
  if (is_unsplit || tolower(name) %in% tolower(names(data))) {
    abort_unknown_column(name, data, call)
  }
}
