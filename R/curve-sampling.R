#' Settings of the sampler
#'
#' The split, and [bayes_nls()] without `random`, use the No-U-Turn sampler. Every other model uses adaptive
#' importance sampling, which has no use for `warmup` or `target_accept`. It gives `chains` times `draws` draws, laid
#' out as chains, from weighted points that are worth at least about a third as many independent ones. It warns if
#' they are worth under 400.
#'
#' @param chains Whole number of chains.
#' @param draws Whole number of draws kept from each chain.
#' @param warmup Whole number of draws that each chain spends on tuning. Chains start at the
#'   posterior's peak and already know its shape there, so they need fewer than Stan's do.
#' @param target_accept Number between 0 and 1. A higher one takes smaller steps, which is slower
#'   and avoids divergences.
#' @param threads Whole number of threads. The default is `getOption("dimorphia.threads")`, or else
#'   every available core. It does not change the result.
#' @examples
#' growth_dimorphism(length ~ age, alligators, chains = 2, draws = 2000, threads = 1)
#' @name sampler-settings
#' @keywords internal
NULL

#' @inheritParams sampler-settings
#' @noRd
check_sampling <- function(chains, draws, warmup, target_accept) {
  chains <- check_count(chains, "chains", 1, limits$chains)
  list(
    chains = chains,
    draws = check_count(draws, "draws", 10, limits$draws %/% chains),
    warmup = check_count(warmup, "warmup", 10, limits$draws %/% chains),
    target_accept = check_number(target_accept, "target_accept", 0, 1)
  )
}

#' Sample a regression that has a prior for each parameter
#' @param priors Named list of priors, one for each column of the draws.
#' @param segments List from `new_segment()`, or an empty one to sample the priors.
#' @param sampling List from `check_sampling()`.
#' @param start List with a number or `NULL` for each parameter.
#' @inheritParams run_core
#' @return A list of the `draws` and the `sampler`'s record.
#' @noRd
sample_regression <- function(priors, segments, sampling, start = NULL, threads = NULL) {
  check_limit(length(priors), "parameters", "parameters")
  check_limit(
    as.double(length(priors)) * sampling$chains * sampling$draws,
    "numbers",
    "numbers in the draws"
  )
  request <- list(
    priors = lapply(priors, prior_request),
    segments = segments_request(segments, names(priors)),
    start = if (is.null(start)) vector("list", length(priors)) else start,
    sampling = sampling
  )
  posterior <- run_core(
    core_fit_nls,
    request,
    draw_seed(),
    threads,
    "Sampling",
    regression_failures
  )
  list(
    draws = do.call(cbind, stats::setNames(posterior$columns, names(priors))),
    sampler = c(sampling, posterior[c("divergent", "gradients", "step_size")])
  )
}

regression_failures <- list(
  no_start = c(
    "The curve, or its slope, is not finite for any parameters tried from the priors.",
    i = "Look for a division by zero, or the logarithm or power of a number that is not positive.",
    i = "Bounds on the priors, or values in {.arg start}, may keep the curve defined.",
    i = "A curve that fits every row exactly has no scatter to estimate, and fails in the same way."
  )
)

#' A row for each column of some draws: the estimate, its interval and the diagnostics
#' @param draws Numeric matrix with one chain after another.
#' @param chains Whole number.
#' @param level Number: the probability in the interval.
#' @inheritParams run_core
#' @noRd
summarise_columns <- function(draws, chains, level = 0.95, threads = NULL) {
  request <- list(draws = draws, variables = ncol(draws), chains = chains, level = level)
  columns <- lapply(run_core(core_summarise, request, threads = threads), function(x) {
    replace(x, is.nan(x), NA)
  })
  list2DF(c(list(term = colnames(draws)), columns))
}

#' The worst of each diagnostic
#' @param table Data frame with `rhat`, `ess_bulk` and `ess_tail`.
#' @param divergences Number.
#' @noRd
worst_diagnostics <- function(table, divergences) {
  worst <- function(x, pick, none) if (all(is.na(x))) none else pick(x, na.rm = TRUE)
  list(
    divergences = divergences,
    rhat = worst(table$rhat, max, Inf),
    ess_bulk = worst(table$ess_bulk, min, 0),
    ess_tail = worst(table$ess_tail, min, 0)
  )
}

#' Notes on divergences and on poor mixing
#' @param health List from `worst_diagnostics()`.
#' @param sampling List from `check_sampling()`.
#' @noRd
sampler_notes <- function(health, sampling) {
  # The thresholds of Vehtari et al. (2021) for four chains.
  limits <- list(rhat = 1.01, ess = least_effective_size)
  if (!is.null(sampling$effective_size)) {
    text <- "The draws are worth only %.0f independent ones, so the estimates may be off. Fit again with `draws = %d`."
    is_poor <- sampling$effective_size < limits$ess
    return(c(
      mixing = if (is_poor) sprintf(text, sampling$effective_size, max(1000L, 4L * sampling$draws))
    ))
  }
  least <- min(health$ess_bulk, health$ess_tail)
  c(
    divergence = if (health$divergences > 0) {
      paragraph(
        paste(
          count_of(health$divergences, "draw"),
          "diverged, so the sampler may have missed part of the posterior."
        ),
        sprintf("Fit again with `target_accept = %g`.", 1 - (1 - sampling$target_accept) / 5),
        "If that is not enough, the data say little about some parameter: give it a tighter prior."
      )
    },
    mixing = if (health$rhat > limits$rhat || least < limits$ess) {
      paragraph(
        "The chains have not mixed well, so the estimates may be off.",
        sprintf(
          "R-hat reaches %.3f, and the effective sample size falls to %.0f.",
          health$rhat,
          least
        ),
        sprintf("They should be below %g and above %g.", limits$rhat, limits$ess),
        sprintf("Fit again with `draws = %d`.", max(1000L, 4L * sampling$draws)),
        "If that is not enough, the data fit several curves: try tighter priors or another curve."
      )
    }
  )
}

least_effective_size <- 400
