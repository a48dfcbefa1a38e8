#' Methods for fitted curves
#'
#' These work on the fits of [growth_dimorphism()] and [bayes_nls()] alike, as does [update()].
#' Estimates are posterior medians, and intervals are central credible intervals.
#'
#' @param x,object A fit from [growth_dimorphism()] or [bayes_nls()].
#' @param parm Character vector of parameters, or their numbers. The default is all of them.
#' @param level,conf.level Number: the probability in the interval.
#' @param nsim Whole number of samples to simulate, each from one posterior draw.
#' @param seed Whole number, or `NULL` to follow [set.seed()].
#' @param ... Must be empty, except for `tidy()` and `glance()`, which ignore it.
#' @return
#' * `coef()`: a named vector. `confint()`: a matrix with a row for each parameter.
#' * `fitted()` and `residuals()`: a vector for the rows fitted. A growth fit weighs the two
#'   curves by the probability that the specimen follows each.
#' * `tidy()`: a data frame with a row for each parameter, with its diagnostics.
#' * `glance()`: a data frame of one row.
#' * `simulate()`: a data frame with a row for each row fitted, and a column for each sample.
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

#' Intervals as `confint()` gives them
#' @param table Data frame with `term`, `lower` and `upper`.
#' @inheritParams curve-methods
#' @param call Environment or call to name in errors.
#' @noRd
interval_matrix <- function(table, parm, level, call = parent.frame()) {
  ends <- cbind(table$lower, table$upper)
  dimnames(ends) <- list(table$term, names(interval_tails(level)))
  if (missing(parm)) {
    ends
  } else {
    ends[choose_parameters(parm, table$term, call = call), , drop = FALSE]
  }
}

#' @rdname curve-methods
#' @export
nobs.dimorphia_curve <- function(object, ...) {
  length(object$rows)
}

#' @rdname curve-methods
#' @export
fitted.dimorphia_nls <- function(object, ...) {
  check_no_dots(...)
  stats::setNames(predict(object)$estimate, object$rows)
}

#' @rdname curve-methods
#' @export
fitted.dimorphia_growth <- function(object, ...) {
  check_no_dots(...)
  sizes <- matrix(predict(object)$estimate, ncol = 2L)[object$rows, ]
  first <- object$data[[if (names_sexes(object)) "p_female" else "p_larger"]]
  stats::setNames(first * sizes[, 1L] + (1 - first) * sizes[, 2L], object$rows)
}

#' @rdname curve-methods
#' @export
residuals.dimorphia_curve <- function(object, ...) {
  object$data$.response - fitted(object, ...)
}

#' @rdname curve-methods
#' @export
tidy.dimorphia_curve <- function(x, conf.level = 0.95, ...) {
  tidy_names(parameter_table(x, conf.level))
}

#' Those of a table's columns that `tidy()` gives, under broom's names
#' @param table Data frame with a row for each term.
#' @noRd
tidy_names <- function(table) {
  columns <- c(
    term = "term",
    estimate = "estimate",
    sd = "std.error",
    lower = "conf.low",
    upper = "conf.high",
    rhat = "rhat",
    ess_bulk = "ess_bulk",
    ess_tail = "ess_tail"
  )
  columns <- columns[names(columns) %in% names(table)]
  stats::setNames(table[names(columns)], unname(columns))
}

#' @rdname curve-methods
#' @export
glance.dimorphia_curve <- function(x, ...) {
  list2DF(c(list(nobs = nobs(x), dropped = length(x$dropped)), x$health))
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
  segments <- model_segments(object, object$data)
  samples <- t(over_draws(segments, object$draws[chosen, , drop = FALSE], "response", seed = seed))
  dimnames(samples) <- list(object$rows, paste0("sim_", seq_len(nsim)))
  as.data.frame(samples)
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
