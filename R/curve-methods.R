#' Methods for fitted curves
#'
#' These work on the fits of [growth_dimorphism()] and [bayes_nls()] alike, as does [update()][update-methods].
#' Estimates are posterior medians, and intervals are central credible intervals.
#'
#' @param x,object A fit from [growth_dimorphism()] or [bayes_nls()].
#' @param parm Character vector of parameters, or their numbers. The default is all of them.
#' @param level,conf.level Number: the probability in the interval.
#' @param nsim Whole number of samples to simulate, each from one posterior draw.
#' @param seed Whole number, or `NULL` to follow [set.seed()].
#' @param ... Must be empty, except for `tidy()` and `glance()`, which ignore it.
#' @return
#' * `coef()`: a named vector. `confint()`: a matrix with a row for each parameter. `vcov()`: their posterior
#'   covariance.
#' * `fitted()` and `residuals()`: a vector for the rows fitted. A growth fit weighs the two
#'   curves by the probability that the specimen follows each.
#' * `tidy()`: a data frame with a row for each parameter, with its diagnostics.
#' * `glance()`: a data frame of one row, whose `doubt` is `NA` unless something is wrong with the fit.
#' * `simulate()`: a data frame with a row for each row fitted, and a column for each sample. Any
#'   individuals are new ones, measured when the fitted ones were.
#' * `summary()`: an object that prints the answer, the parameters and the priors.
#' @examples
#' fit <- growth_dimorphism(length ~ age, alligators)
#' summary(fit)
#' confint(fit, c("L_large", "L_small"), level = 0.9)
#' glance(fit)
#' head(simulate(fit, nsim = 3))
#' @name curve-methods
NULL

#' @rdname curve-methods
#' @export
coef.dimorphia_curve <- function(object, ...) {
  check_no_dots(...)
  stats::setNames(object$parameters$estimate, object$parameters$term)
}

#' @rdname curve-methods
#' @export
confint.dimorphia_curve <- function(object, parm, level = 0.95, ...) {
  check_no_dots(...)
  check_sampled(object)
  interval_matrix(parameter_table(object, level), parm, level)
}

#' @rdname curve-methods
#' @export
nobs.dimorphia_curve <- function(object, ...) {
  length(object$rows)
}

#' @rdname curve-methods
#' @export
residuals.dimorphia_curve <- function(object, ...) {
  object$data$.response - fitted(object, ...)
}

#' @rdname curve-methods
#' @export
tidy.dimorphia_curve <- function(x, conf.level = 0.95, ...) {
  tidy_parameters(parameter_table(x, conf.level), x)
}

#' @rdname curve-methods
#' @export
glance.dimorphia_curve <- function(x, ...) {
  glance_row(x, c(list(nobs = nobs(x), dropped = length(x$dropped)), x$health))
}

#' @rdname curve-methods
#' @export
vcov.dimorphia_curve <- function(object, ...) {
  check_no_dots(...)
  stats::cov(as.matrix(object))
}

#' @rdname curve-methods
#' @export
simulate.dimorphia_curve <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  check_sampled(object)
  nsim <- check_count(nsim, "nsim", 1, limits$draws)
  seed <- draw_seed(seed)
  total <- nrow(object$draws)
  chosen <- floor(seed[[2L]] + seq_len(nsim) * max(total / nsim, 1)) %% total + 1
  samples <- fit_values(
    object,
    "response",
    draws = object$draws[chosen, , drop = FALSE],
    seed = seed
  )
  simulation_table(t(samples), object$rows)
}

#' @rdname curve-methods
#' @export
summary.dimorphia_curve <- function(object, level = 0.95, ...) {
  check_no_dots(...)
  structure(
    list(fit = object, level = level, parameters = parameter_table(object, level)),
    class = "dimorphia_curve_summary"
  )
}

#' @param table Data frame with a row for each term.
#' @param fit The fit that it is from.
#' @noRd
tidy_parameters <- function(table, fit) {
  columns <- c("term", "estimate", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail")
  with_doubts(tidy_names(table[intersect(columns, names(table))]), fit)
}
