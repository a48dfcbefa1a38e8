#' Bayesian nonlinear regression
#'
#' Fits any curve that can be written as a formula. The formula is differentiated as it runs, so
#' nothing is compiled.
#'
#' @section Writing a curve:
#' A curve is made of numbers, `pi`, columns of `data`, parameters, the operators `+ - * / ^`, and
#' `exp`, `expm1`, `log`, `log1p`, `log2`, `log10`, `sqrt`, `abs`, `sin`, `cos`, `atan`, `tanh` and
#' `plogis`. Nothing is taken from the workspace, so a forgotten prior cannot become a constant.
#'
#' As in [nls()], `L[site]` gives the parameter `L` a value for each level of `site`. Each value has
#' the prior of `L`, independently.
#'
#' @section The sampler:
#' The posterior's peaks are sought from the priors' medians and from seven draws of the priors.
#' Chains of the No-U-Turn sampler (from the nuts-rs library) start around the peaks that matter, so
#' R-hat shows it if those disagree. A warning follows any divergent draw, an R-hat above 1.01, or a
#' bulk or tail effective sample size below 400. The diagnostics are the rank-normalised ones of the
#' posterior package.
#'
#' @param formula Formula: the response, then the curve.
#' @param data Data frame. Rows with a missing value are dropped and counted.
#' @param priors Named list of [priors], one for each parameter of the curve. `sigma` defaults to a
#'   half Student t with 3 degrees of freedom, scaled by the standard deviation of the response (of
#'   its logarithm, if lognormal). The Student t likelihood's `df` defaults to gamma(2, 0.1) above 1.
#' @param likelihood String: `"normal"`, `"lognormal"` (the curve is then the median, and `sigma` is
#'   on the log scale) or `"student_t"`.
#' @param scatter_by Column of `data`, bare or quoted, whose levels each get their own `sigma`.
#' @param start Named list of numbers: where else to look for the peak. It is needed only when the
#'   priors are too vague to find the data.
#' @inheritParams sampler-settings
#' @return A list of class `dimorphia_nls`. See [curve-methods], [curve-draws],
#'   [predict.dimorphia_nls()] and [plot.dimorphia_nls()].
#' @examples
#' fit <- bayes_nls(
#'   rate ~ top[state] * conc / (half + conc), Puromycin,
#'   priors = list(top = prior_normal(200, 50), half = prior_lognormal(log(0.1), 1))
#' )
#' fit
#' plot(fit)
#' @export
bayes_nls <- function(
  formula,
  data,
  priors,
  likelihood = c("normal", "lognormal", "student_t"),
  scatter_by = NULL,
  start = NULL,
  chains = 4,
  draws = 1000,
  warmup = 200,
  target_accept = 0.8,
  threads = NULL
) {
  check_formula(formula, "mass ~ a * length^b")
  check_data(data)
  likelihood <- check_choice(likelihood, "likelihood", c("normal", "lognormal", "student_t"))
  sampling <- check_sampling(chains, draws, warmup, target_accept)
  priors <- if (!missing(priors)) priors
  model <- nls_model(formula, data, priors, likelihood, rlang::enquo(scatter_by))
  sample <- nls_sample(model, formula, data)
  model$levels <- lapply(sample$data[model$factors], levels)
  priors <- nls_priors(priors, model, sample$data$.response)

  terms <- nls_terms(model)
  start <- check_start(start, names(priors))[terms]
  posterior <- sample_regression(
    stats::setNames(priors[terms], names(terms)),
    nls_segments(model, sample$data),
    sampling,
    start,
    threads
  )
  fields <- list(call = match.call(), formula = formula, model = model, priors = priors)
  new_curve_fit(fields, sample, posterior, "dimorphia_nls", threads)
}

#' The complete rows of the columns that a model uses
#' @param model List from `nls_model()`.
#' @inheritParams bayes_nls
#' @param call Environment or call to name in errors.
#' @noRd
nls_sample <- function(model, formula, data, call = parent.frame()) {
  response <- read_numbers(
    formula[[2L]],
    data,
    environment(formula),
    model$likelihood == "lognormal",
    call
  )
  columns <- nls_columns(model, data, call)
  check_magnitudes(
    c(stats::setNames(list(response), deparse1(formula[[2L]])), columns[model$columns]),
    call
  )
  sample <- drop_missing(c(list(.response = response), columns))
  if (length(unique(sample$data$.response)) < 2L) {
    abort(
      c(
        "{.var {deparse1(formula[[2L]])}} must take at least two values.",
        x = "It has {length(unique(sample$data$.response))} in {length(sample$rows)} complete row{?s}."
      ),
      "data",
      call
    )
  }
  sample$data[model$factors] <- lapply(sample$data[model$factors], factor)
  check_limit(
    sum(vapply(sample$data[model$factors], nlevels, 1L)),
    "parameters",
    "parameters",
    call
  )
  check_limit(length(nls_cells(model, sample$data)), "cells", "combinations of groups", call)
  sample
}

#' The user's priors, and defaults for the scatter
#' @inheritParams nls_sample
#' @param priors Named list of priors.
#' @param response Numeric vector.
#' @noRd
nls_priors <- function(priors, model, response, call = parent.frame()) {
  spread <- stats::sd(if (model$likelihood == "lognormal") log(response) else response)
  defaults <- list(
    sigma = prior_student_t(3, 0, spread, lower = 0),
    df = prior_gamma(2, 0.1, lower = 1)
  )
  parameters <- names(model$groups)
  bounds <- lapply(stats::setNames(nm = parameters), function(name) {
    if (name %in% names(defaults)) positive else any_value
  })
  c(check_priors(priors, bounds, call), defaults)[parameters]
}
