#' @rdname mvord-methods
#' @export
anova.dimorphia_mvord <- function(object, ...) {
  fits <- lapply(list(object, ...), check_mvord)
  if (length(fits) < 2L) {
    abort(
      "argument",
      "{.fn anova} compares two or more fits. For tests of single parameters, use {.fn summary}."
    )
  }
  basis <- function(fit) {
    list(unname(fit$sample$scores), fit$sample$weights, lapply(fit$plan$pairs, `[[`, "used"))
  }
  if (length(unique(lapply(fits, basis))) > 1L) {
    abort("data", "The fits must have the same subjects, scores, weights and pairs.")
  }
  written <- as.list(substitute(list(object, ...)))[-1L]
  labels <- make.unique(vapply(
    written,
    function(one) if (is.language(one)) deparse1(one) else "model",
    ""
  ))
  places <- order(vapply(fits, function(fit) length(fit$parameters), 1L))
  fits <- fits[places]
  criteria <- do.call(rbind, lapply(fits, glance))
  tests <- rbind(NA, t(mapply(composite_test, fits[-length(fits)], fits[-1L])))
  table <- data.frame(
    npar = vapply(fits, function(fit) length(fit$parameters), 1L),
    logPL = criteria$logLik,
    CLAIC = criteria$AIC,
    CLBIC = criteria$BIC,
    Chisq = tests[, 1L],
    Df = tests[, 2L],
    "Pr(>Chisq)" = chi_squared_p(tests[, 1L], tests[, 2L]),
    row.names = labels[places],
    check.names = FALSE
  )
  new_anova(table, "Pairwise likelihood-ratio tests, rescaled to be chi-squared\n")
}

#' The rescaled likelihood ratio and its degrees of freedom, or `NA` unless the smaller fit is nested
#'
#' The ratio is asymptotically a sum of chi-squared variates, weighted by the eigenvalues of `weights`. Satterthwaite's
#' scale and degrees of freedom match its first two moments (Varin, Reid and Firth 2011).
#'
#' @param small,large Fits from [mvord()].
#' @noRd
composite_test <- function(small, large) {
  columns <- cbind(ordinal_columns(small$sample), ordinal_columns(large$sample))
  # Rows that span every column, and some more, are enough to tell what each parameter does.
  rows <- unique(c(
    utils::head(qr(t(columns), LAPACK = TRUE)$pivot, ncol(columns)),
    round(seq(1, nrow(columns), length.out = 30L))
  ))
  values <- function(fit, parameters) {
    latent <- latent_values(fit$plan, sample_rows(fit$sample, rows), parameters)
    c(unlist(latent$cuts), latent$correlations)
  }
  # What each parameter does to the cuts and correlations, at the smaller fit's values of those.
  jacobian <- function(fit, parameters) {
    found <- run_ordinal(core_latent_jacobian, fit$plan, sample_rows(fit$sample, rows), parameters)
    matrix(found, length(target))
  }
  target <- values(small, small$parameters)
  parameters <- large$parameters
  for (attempt in 1:12) {
    span <- qr(jacobian(large, parameters))
    miss <- target - values(large, parameters)
    if (max(abs(miss)) < 1e-7 || span$rank < length(parameters)) {
      break
    }
    step <- qr.coef(span, miss)
    parameters <- parameters + step / max(1, abs(step[large$plan$parts == "error"]))
  }
  extra <- length(parameters) - length(small$parameters)
  if (
    extra == 0L ||
      !isTRUE(max(abs(miss)) < 1e-6) ||
      !identical(small$plan$degrees, large$plan$degrees)
  ) {
    return(c(NA_real_, NA_real_))
  }
  within <- qr(qr.coef(span, jacobian(small, small$parameters)))
  contrasts <- t(qr.Q(within, complete = TRUE)[, -seq_len(within$rank), drop = FALSE])
  sensitive <- contrasts %*% large$bread
  weights <- solve(
    tcrossprod(sensitive, contrasts),
    sensitive %*% tcrossprod(large$filling, sensitive)
  )
  scale <- sum(diag(weights)) / sum(weights * t(weights))
  c(max(2 * (large$log_likelihood - small$log_likelihood), 0), sum(diag(weights))) * scale
}
