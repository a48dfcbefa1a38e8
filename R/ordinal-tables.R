#' @rdname mvord-methods
#' @export
thresholds <- function(object, ...) {
  check_no_dots(...)
  UseMethod("thresholds")
}

#' @export
thresholds.default <- function(object, ...) {
  abort("argument", "This needs a fit from {.fn mvord} or a probit model, not {describe(object)}.")
}

#' A row for each parameter of an ordinal model
#'
#' The limits of a correlation or an sd are found on a scale that has no ends.
#'
#' @param estimates Named numeric vector.
#' @param covariance Matrix.
#' @param level Number, or `NULL` for no limits.
#' @inheritParams core_ordinal
#' @noRd
tidy_ordinal <- function(estimates, covariance, plan, level) {
  table <- data.frame(component = plan$parts, wald_table(estimates, sqrt(diag(covariance)), level))
  scales <- parameter_scales(plan)
  for (end in intersect(c("conf.low", "conf.high"), names(table))) {
    reach <- table[[end]] - estimates
    at <- scales == "correlation"
    table[[end]][at] <- tanh(atanh(estimates[at]) + reach[at] / (1 - estimates[at]^2))
    at <- scales == "sd"
    table[[end]][at] <- estimates[at] * exp(reach[at] / estimates[at])
  }
  table
}

#' What is reported of each parameter: see `error_plan()`
#' @inheritParams core_ordinal
#' @noRd
parameter_scales <- function(plan) {
  c(rep("", length(plan$names) - length(plan$error_scales)), plan$error_scales)
}

#' A data frame of ordered factors
#' @param codes Matrix with a column for each trait.
#' @inheritParams ordinal_columns
#' @noRd
scores_table <- function(codes, sample) {
  columns <- lapply(seq_along(sample$levels), function(j) as_scores(codes[, j], sample$levels[[j]]))
  `rownames<-`(list2DF(stats::setNames(columns, names(sample$levels))), sample$ids)
}
