#' Print what a fit found, above its parameters
#' @param fit List of class `dimorphia_curve`.
#' @param level Number: the probability in the intervals.
#' @noRd
print_answer <- function(fit, level) {
  UseMethod("print_answer")
}

#' Print whatever a summary shows between the parameters and the priors
#' @inheritParams print_answer
#' @noRd
print_details <- function(fit) {
  UseMethod("print_details")
}

#' @export
print_details.default <- function(fit) {
  invisible()
}

#' Every prior that a fit used, as text named by its parameter
#' @inheritParams print_answer
#' @noRd
priors_used <- function(fit) {
  UseMethod("priors_used")
}

#' @export
priors_used.default <- function(fit) {
  vapply(fit$priors, format, "")
}

#' @export
print.dimorphia_curve_summary <- function(x, ...) {
  print_answer(x$fit, x$level)
  print_parameters(x$parameters, x$level, diagnostics = !is.null(x$fit$sampler))
  print_details(x$fit)
  print_priors(x$fit)
  print_provenance(x$fit)
  invisible(x)
}

#' @inheritParams print_answer
#' @noRd
print_priors <- function(fit) {
  priors <- priors_used(fit)
  if (length(priors) > 0L) {
    writeLines(c("Priors:", paste0("  ", format(names(priors)), "  ", priors), ""))
  }
}

#' @param table Data frame from `parameter_table()`.
#' @param level Number: the probability in its intervals.
#' @param diagnostics Flag: show R-hat and the effective sample sizes?
#' @noRd
print_parameters <- function(table, level, diagnostics) {
  has_intervals <- !all(is.na(table$lower))
  shown <- lapply(table[c("estimate", if (has_intervals) c("lower", "upper"))], format_size)
  if (diagnostics) {
    shown <- c(
      shown,
      list(rhat = sprintf("%.3f", table$rhat)),
      round(table[c("ess_bulk", "ess_tail")])
    )
  }
  writeLines(
    if (has_intervals) sprintf("Parameters, with %g%% intervals:", 100 * level) else "Parameters:"
  )
  print(data.frame(shown, row.names = table$term))
  writeLines("")
}

#' The closing lines of a printout: the rows used, and how the sampler fared
#' @param fit List of class `dimorphia_curve`.
#' @noRd
print_provenance <- function(fit) {
  dropped <- if (length(fit$dropped) > 0L) {
    paste0("; ", format_count(length(fit$dropped)), " dropped for missing values")
  }
  say(
    paragraph(paste0(format_count(nobs(fit)), " rows used", dropped, "."), health_sentence(fit)),
    NULL
  )
  print_notes(notes_of(fit))
}

#' @inheritParams print_provenance
#' @noRd
health_sentence <- function(fit) {
  health <- fit$health
  if (!is.null(fit$sampler$effective_size)) {
    worth <- round(min(fit$sampler$effective_size, nrow(fit$draws)))
    sprintf(
      "Draws: %s, with an effective sample size of %s.",
      format_count(nrow(fit$draws)),
      format_count(worth)
    )
  } else if (!is.null(health)) {
    sprintf(
      "Draws: %d x %s. R-hat at most %.3f, effective sample size at least %s, %s divergent.",
      fit$sampler$chains,
      format_count(fit$sampler$draws),
      health$rhat,
      format_count(round(min(health$ess_bulk, health$ess_tail))),
      format_count(health$divergences)
    )
  }
}

#' The sentences of `describe_methods()` that every curve ends with
#' @inheritParams print_provenance
#' @inheritParams rows_sentence
#' @noRd
sampling_sentences <- function(fit, noun = "specimen") {
  priors <- priors_used(fit)
  c(
    if (length(priors) > 0L) {
      sprintf("The priors were: %s.", paste(names(priors), priors, sep = ", ", collapse = "; "))
    },
    if (!is.null(fit$sampler)) {
      c(
        if (!is.null(fit$sampler$effective_size)) {
          "The posterior was sampled by adaptive importance sampling (Capp\u00e9 et al. 2008)."
        } else {
          c(
            "The posterior was sampled by the No-U-Turn sampler (Hoffman and Gelman 2014),",
            sprintf(
              "with %d warm-up draws a chain and a target acceptance of %g.",
              fit$sampler$warmup,
              fit$sampler$target_accept
            )
          )
        },
        health_sentence(fit),
        "Estimates are posterior medians, with central credible intervals."
      )
    },
    rows_sentence(nobs(fit), length(fit$dropped), noun)
  )
}
