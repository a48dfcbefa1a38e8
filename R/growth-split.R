#' Campbell's method
#' @param data Data frame from `growth_sample()`.
#' @param curve List from `growth_curve()`.
#' @param sampling List from `check_sampling()`.
#' @inheritParams growth_dimorphism
#' @return A list of the `data`, the fit's own `fields`, and the `posterior`.
#' @noRd
fit_split <- function(data, curve, priors, scatter_by_sex, start, sampling, threads) {
  priors <- check_priors(priors, c(curve$bounds, list(sigma = positive)))
  if (is.null(scatter_by_sex)) {
    scatter_by_sex <- !identical(curve$builtin, "logistic")
  }
  centres <- lapply(priors, function(prior) prior$arguments[["mean"]])
  halves <- split_at_pooled_curve(data, curve, c(start, centres), scatter_by_sex)
  if (is.null(curve$builtin)) {
    curve$bounds <- sign_bounds(curve, halves$pooled$estimates, data$.age)
    priors <- check_priors(priors, c(curve$bounds, list(sigma = positive)))
  }
  priors <- split_priors(priors, halves$pooled, curve)

  terms <- split_terms(halves$fields$model, curve)
  posterior <- sample_regression(
    stats::setNames(priors[terms], names(terms)),
    growth_segments(halves$fields$model, halves$data),
    sampling,
    start = c(as.list(halves$fields$pooled), sigma = 0.6 * halves$pooled$error)[terms],
    threads
  )
  posterior$draws <- compare_halves(posterior$draws, curve, data$.age)
  list(data = halves$data, fields = c(halves$fields, list(priors = priors)), posterior = posterior)
}

#' Saitta's method
#' @inheritParams fit_split
#' @noRd
fit_least_squares <- function(data, curve, start) {
  halves <- split_at_pooled_curve(data, curve, start, TRUE)
  fits <- lapply(c(larger = TRUE, smaller = FALSE), function(is_large) {
    rows <- halves$data$is_large == is_large
    whom <- if (anyNA(data$sex)) {
      paste("the specimens", if (is_large) "above" else "below", "the pooled curve")
    } else {
      c(F = "the females", M = "the males")[[data$sex[rows][[1L]]]]
    }
    if (length(unique(data$.age[rows])) < length(curve$parameters)) {
      abort(
        "data",
        "There are too few specimens to fit each sex by least squares.",
        x = "The curve needs {length(curve$parameters)} ages, and {whom} have {length(unique(data$.age[rows]))}."
      )
    }
    fit <- least_squares(specimens_request(data, rows), curve, as.list(halves$fields$pooled), whom)
    c(fit$estimates, fit$error)
  })
  draws <- matrix(
    do.call(rbind, fits),
    1L,
    dimnames = list(NULL, by_sex(c(curve$parameters, "sigma")))
  )
  list(
    data = halves$data,
    fields = halves$fields,
    posterior = list(draws = compare_halves(draws, curve, data$.age))
  )
}

#' @param specimens List from `specimens_request()`.
#' @param whom String: the specimens, as an error names them.
#' @inheritParams fit_split
#' @noRd
least_squares <- function(specimens, curve, start, whom) {
  request <- list(curve = curve_request(curve, start), specimens = specimens)
  run_core(core_fit_curve, request, explain = curve_failures, about = list(whom = whom))
}

#' Assign each specimen of unknown sex by the sign of its residual
#' @inheritParams fit_split
#' @return A list of the `data` with `is_large`, the `pooled` fit, and `fields` for the result.
#' @noRd
split_at_pooled_curve <- function(data, curve, start, scatter_by_sex) {
  pooled <- least_squares(specimens_request(data), curve, start, "the whole sample")
  residual <- data$.response - pooled$fitted
  is_large <- residual > 0
  known <- !is.na(data$sex)
  female_larger <- NULL
  if (any(known)) {
    height <- function(sex) sum(residual[data$sex %in% sex]) / max(sum(data$sex %in% sex), 1L)
    female_larger <- as.double(height("F") > height("M"))
    is_large[known] <- (data$sex[known] == "F") == female_larger
  }
  if (all(is_large) || !any(is_large) || pooled$error < 1e-8 * max(data$.response)) {
    abort(
      "data",
      "The specimens can't be split: they are all of one sex, or all on the pooled curve."
    )
  }
  data$is_large <- is_large
  data$p_larger <- as.double(is_large)
  data$p_female <- if (any(known)) as.double(is_large == female_larger) else NA_real_

  own <- function(sex) {
    lapply(stats::setNames(by_sex(curve$parameters, sex), curve$parameters), as.name)
  }
  sexes <- c(large = "large", small = "small")
  model <- list(
    curves = lapply(sexes, function(sex) replace_names(curve$expression, own(sex))),
    sigmas = lapply(sexes, function(sex) {
      as.name(if (scatter_by_sex) by_sex("sigma", sex) else "sigma")
    }),
    share = mean(is_large),
    female_larger = female_larger,
    noise = "normal"
  )
  fields <- list(
    model = model,
    pooled = stats::setNames(pooled$estimates, curve$parameters),
    p_dimorphic = NA_real_,
    p_female_larger = if (any(known)) female_larger else NA_real_
  )
  list(data = data, pooled = pooled, fields = fields)
}

#' The user's priors, and for the rest, normal ones around the pooled fit
#' @param pooled List from `least_squares()`.
#' @inheritParams fit_split
#' @noRd
split_priors <- function(priors, pooled, curve) {
  bounds <- c(curve$bounds, list(sigma = positive))
  centres <- c(pooled$estimates, pooled$error)
  widths <- c(
    pmax(abs(pooled$estimates) / 5, 2 * pooled$standard_errors, na.rm = TRUE),
    pooled$error / 2
  )
  for (j in which(!names(bounds) %in% names(priors))) {
    name <- names(bounds)[[j]]
    priors[[name]] <- bound_prior(prior_normal(centres[[j]], widths[[j]]), bounds[[j]], name)
  }
  priors[names(bounds)]
}

#' The parameter behind each sampled column, named by that column
#' @param model List from `split_at_pooled_curve()`.
#' @inheritParams fit_split
#' @noRd
split_terms <- function(model, curve) {
  sigmas <- unique(as.character(model$sigmas))
  stats::setNames(
    c(rep(curve$parameters, each = 2L), rep("sigma", length(sigmas))),
    c(by_sex(curve$parameters), sigmas)
  )
}

#' Add each group's asymptote, their difference and their ratio to some draws
#' @param draws Numeric matrix.
#' @param ages Numeric vector: the sample's ages.
#' @inheritParams fit_split
#' @noRd
compare_halves <- function(draws, curve, ages) {
  level <- function(sex) {
    own <- draws[, by_sex(curve$parameters, sex), drop = FALSE]
    if (is.null(curve$builtin)) asymptotes(curve, own, ages) else own[, 1L]
  }
  with_dimorphism(draws, level("large"), level("small"))
}

#' @param draws Numeric matrix.
#' @param large,small Numeric vectors: each sex's asymptote under each draw.
#' @noRd
with_dimorphism <- function(draws, large, small) {
  draws <- cbind(
    draws,
    difference = large - small,
    ratio = large / small,
    .level_large = large,
    .level_small = small
  )
  rownames(draws) <- NULL
  draws
}
