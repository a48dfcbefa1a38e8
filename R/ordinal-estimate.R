#' Estimate an ordinal model
#' @inheritParams core_ordinal
#' @param settings List from `ordinal_settings()`.
#' @param needs_errors Flag: refuse a sample that is too small to give standard errors?
#' @inheritParams run_core
#' @return What the core found, with the `estimates` and their `covariance` as they are reported, the
#'   `effective_df`, and `notes`.
#' @noRd
estimate_ordinal <- function(plan, sample, settings, threads, needs_errors = TRUE) {
  size <- length(plan$names)
  count <- sum(sample$weights)
  check_limit(size, "ordinal", "parameters")
  if (needs_errors && count <= size) {
    abort(
      "too_few_rows",
      "The model has {size} parameter{?s} to estimate, from {format_size(count)} subject{?s}."
    )
  }
  check_pairs_seen(plan, sample)
  request <- list(model = core_ordinal(plan, sample), weights = sample$weights, settings = settings)
  explain <- list(no_start = "The fixed values give some observed score a probability of zero.")
  found <- run_core(core_fit_ordinal, request, NULL, threads, "Fitting", explain)
  if (!is.null(found$confounded)) {
    abort_confounded(plan$names[found$confounded])
  }
  found$bread <- matrix(found$bread, size)
  found$filling <- matrix(found$filling, size) * if (count > size) count / (count - size) else NA
  product <- found$filling %*% found$bread
  found$effective_df <- sum(diag(product))

  scales <- parameter_scales(plan)
  found$estimates <- stats::setNames(found$parameters, plan$names)
  found$estimates[scales == "correlation"] <- tanh(found$parameters[scales == "correlation"])
  found$estimates[scales == "sd"] <- exp(found$parameters[scales == "sd"])
  derivatives <- ifelse(
    scales == "correlation",
    1 - found$estimates^2,
    ifelse(scales == "sd", found$estimates, 1)
  )
  covariance <- found$bread %*% product * outer(derivatives, derivatives)
  found$covariance <- structure(
    (covariance + t(covariance)) / 2,
    dimnames = list(plan$names, plan$names)
  )
  found$notes <- ordinal_notes(found, plan, sample)
  unknown <- unreliable_parameters(found, plan, scales)
  found$covariance[unknown, ] <- NA
  found$covariance[, unknown] <- NA
  found
}

#' Where the search starts, and what it does at the boundary
#' @inheritParams core_ordinal
#' @param least_eigenvalue Number: a correlation matrix with a smaller one is on the boundary.
#' @param barriers Numeric vector: the strengths of the barriers that are tried then.
#' @noRd
ordinal_settings <- function(plan, sample, least_eigenvalue = 1e-3, barriers = 10^(0:-4)) {
  start <- double(length(plan$names))
  thresholds <- plan$thresholds
  for (group in unique(thresholds$groups)) {
    members <- which(thresholds$groups == group)
    fixed <- thresholds$values[[members[[1L]]]]
    counts <- tabulate(sample$scores[, members], length(fixed) + 1L) + 0.5
    cuts <- (if (is.null(plan$degrees)) stats::qnorm else stats::qlogis)(
      cumsum(counts)[seq_along(fixed)] / sum(counts)
    )
    known <- which(!is.na(fixed))
    if (length(known) > 0L) {
      # Move the marginal quantiles, in order, until they pass through the fixed thresholds.
      ends <- c(1L, seq_along(known), length(known))
      margin <- c(-100, double(length(known)), 100)
      cuts <- stats::approx(cuts[known][ends] + margin, fixed[known][ends] + margin, cuts)$y
    }
    start[thresholds$places[[members[[1L]]]]] <- cuts[is.na(fixed)]
  }
  list(
    start = start,
    spreads = replace(
      double(length(start)),
      plan$parts == "coefficient",
      covariate_spreads(plan, sample)
    ),
    least_eigenvalue = least_eigenvalue,
    barriers = barriers
  )
}
