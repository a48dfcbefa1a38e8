sex_methods <- c("probit", "lda", "joint", "qda", "logistic", "network")

#' Choose a method, and tell the scores from the measurements
#' @param columns Named list of the values of the formula's terms.
#' @inheritParams sex_model
#' @return A list of the `method`, and for each term a flag, `is_score`.
#' @noRd
choose_method <- function(columns, method, levels) {
  has_scale <- names(columns) %in% names(levels)
  is_plain <- !has_scale & vapply(columns, function(x) is.numeric(x) || is_blank(x), TRUE)
  is_small <- is_plain & vapply(columns, looks_like_scores, TRUE)
  has_measurements <- is.null(levels) && any(is_plain & !is_small)
  if (is.null(method) && has_measurements && !any(vapply(columns, is.ordered, TRUE))) {
    method <- "lda"
  }
  if (any(method %in% c("lda", "qda", "network"))) {
    check_only_measurements(columns, method, !is.null(levels))
    return(list(method = method, is_score = is_plain & FALSE))
  }
  shares_scale <- is.atomic(levels) && length(levels) > 0L
  misread <- Filter(is_misread_measurement, columns[!has_scale & !shares_scale])
  Map(check_numeric, misread, names(misread))
  could_be <- is_plain & vapply(columns, could_be_scores, TRUE)
  if (identical(method, "logistic")) {
    return(list(method = method, is_score = !is_plain | (could_be & shares_scale)))
  }
  if (is.null(method) && !shares_scale) {
    check_not_doubtful(names(columns)[is_small & could_be], all(is_plain))
  }
  # Whole millimetres can have few values too, so beside any other trait only small numbers are scores.
  is_score <- !is_plain | (could_be & (is_small | all(could_be) | shares_scale))
  is_score <- is_score & !(identical(method, "joint") & is_plain & !shares_scale)
  if (!any(is_score) && identical(method, "probit")) {
    abort("data", "The probit model needs ordinal scores, and {.var {names(columns)}} can't be.")
  }
  method <- if (all(is_score)) {
    "probit"
  } else if (any(is_score)) {
    "joint"
  } else {
    "lda"
  }
  list(method = method, is_score = is_score)
}

#' @param x Vector: a column.
#' @noRd
is_blank <- function(x) {
  is.logical(x) && all(is.na(x))
}

#' Whole numbers with few values
#' @inheritParams is_blank
#' @noRd
could_be_scores <- function(x) {
  !is.numeric(x) || (length(unique(x)) <= 12L && all(x == round(x), na.rm = TRUE))
}

#' Small whole numbers, apart from any common codes for a missing score
#' @inheritParams is_blank
#' @noRd
looks_like_scores <- function(x) {
  if (!is.numeric(x)) {
    return(TRUE)
  }
  all(x == trunc(x), na.rm = TRUE) && all(x %in% c(-12:12, NA, NaN, -99, 99, 999))
}

#' Text whose values are mostly numbers too large or too fine to be scores, as in "12,5" or "c. 40"
#' @inheritParams is_blank
#' @noRd
is_misread_measurement <- function(x) {
  if (is.ordered(x) || !(is.character(x) || is.factor(x))) {
    return(FALSE)
  }
  values <- setdiff(as.character(unique(x)), c(NA, ""))
  pattern <- "[0-9][.,][0-9]|1[3-9]|[2-9][0-9]|[0-9]{3}"
  sum(grepl(pattern, values, useBytes = TRUE)) > 0.5 * length(values)
}

#' @param doubtful Character vector: the terms whose numbers look like scores.
#' @param are_all_numbers Flag.
#' @noRd
check_not_doubtful <- function(doubtful, are_all_numbers) {
  if (length(doubtful) > 0L) {
    abort(
      "argument",
      "It is not clear whether the numbers in {.var {doubtful}} are ordinal scores.",
      i = "If they are, add {.code method = \"probit\"}.",
      i = if (are_all_numbers) {
        "If they are measurements, add {.code method = \"lda\"}."
      } else {
        "If they are measurements, add {.code method = \"joint\"}."
      }
    )
  }
}

#' @param has_levels Flag: were `levels` given?
#' @inheritParams choose_method
#' @noRd
check_only_measurements <- function(columns, method, has_levels) {
  if (has_levels) {
    abort(
      "argument",
      "{.code method = \"{method}\"} takes measurements alone, with no {.arg levels}.",
      i = "Leave {.arg method} out, to use scores with them."
    )
  }
  for (j in which(vapply(columns, function(x) is.character(x) || is.factor(x), TRUE))) {
    name <- names(columns)[[j]]
    values <- setdiff(as.character(unique(columns[[j]])), NA)
    if (is.ordered(columns[[j]]) || mean(grepl("[0-9]", values, useBytes = TRUE)) < 0.5) {
      abort(
        "data",
        "{.var {name}} is not a measurement: it has {first_few(values, quote = TRUE)}.",
        i = "Leave it out of the formula.",
        i = "If it is a score, make it an ordered factor and leave {.arg method} out."
      )
    }
    check_numeric(columns[[j]], name)
  }
}
