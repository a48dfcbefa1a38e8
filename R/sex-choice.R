sex_methods <- c("probit", "lda", "qda", "logistic", "network")

#' Choose a method, and tell the traits from the covariates
#' @param columns Named list of the values of the formula's terms.
#' @param has_covariates Flag: did the user name any?
#' @inheritParams sex_model
#' @return A list of the `method`; `is_measured`, a flag; and for each term, `is_plain` (a number with no
#'   scale given) and `is_covariate`.
#' @noRd
choose_method <- function(columns, method, levels, has_covariates) {
  has_scale <- names(columns) %in% names(levels)
  is_plain <- !has_scale & vapply(columns, function(x) is.numeric(x) || is_blank(x), TRUE)
  has_measurements <- is.null(levels) && !all(vapply(columns[is_plain], looks_like_scores, TRUE))
  has_ordered <- any(vapply(columns, is.ordered, TRUE))
  shares_scale <- is.atomic(levels) && length(levels) > 0L
  is_asked <- !is.null(method)
  method <- method %||% if (has_measurements && !has_ordered) "lda" else "probit"
  choice <- list(
    method = method,
    is_measured = FALSE,
    is_plain = is_plain,
    is_covariate = is_plain & FALSE
  )

  if (method %in% c("lda", "qda", "network")) {
    check_only_measurements(columns, method, !is.null(levels), has_covariates)
    return(replace(choice, "is_measured", TRUE))
  }
  if (method == "logistic" && all(is_plain)) {
    return(replace(choice, "is_measured", has_measurements && !has_covariates))
  }
  misread <- Filter(is_misread_measurement, columns[!has_scale & !shares_scale])
  Map(check_numeric, misread, names(misread))
  says_scores <- is_asked || (shares_scale && all(is_plain))
  choice$is_covariate <- find_covariates(columns, is_plain, says_scores)
  choice
}

#' Which of the terms beside some scores are covariates
#' @param is_plain Logical vector that marks the numbers with no scale given.
#' @param says_scores Flag: has the user said that there are scores? If so, numbers that could be scores are.
#' @inheritParams choose_method
#' @noRd
find_covariates <- function(columns, is_plain, says_scores) {
  could_be <- is_plain & vapply(columns, could_be_scores, TRUE)
  if (!says_scores) {
    doubtful <- names(Filter(looks_like_scores, columns[could_be]))
    check_not_doubtful(doubtful, all(is_plain))
  }
  is_covariate <- is_plain & !(says_scores & could_be)
  if (all(is_covariate)) {
    abort("data", "The probit model needs ordinal scores, and {.var {names(columns)}} can't be.")
  }
  is_covariate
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
        "If not, name them in {.arg covariates}."
      }
    )
  }
}

#' @param has_levels Flag: were `levels` given?
#' @inheritParams choose_method
#' @noRd
check_only_measurements <- function(columns, method, has_levels, has_covariates) {
  if (has_levels || has_covariates) {
    abort(
      "argument",
      "{.code method = \"{method}\"} takes measurements alone, with no {.arg levels} or {.arg covariates}.",
      i = "Use {.code method = \"logistic\"}, or put a numeric covariate among the measurements."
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
        i = "Scores need {.code method = \"probit\"} or {.code \"logistic\"}."
      )
    }
    check_numeric(columns[[j]], name)
  }
}
