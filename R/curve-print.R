#' @export
print.dimorphia_curve_summary <- function(x, ...) {
  fit <- x$fit
  if (inherits(fit, "dimorphia_growth")) {
    print_growth_answer(fit, x$level)
  } else {
    say(nls_heading(fit))
  }
  print_parameters(x$parameters, x$level, diagnostics = !is.null(fit$sampler))
  if (!is.null(fit$hypotheses)) {
    print_hypotheses(fit)
  }
  print_priors(fit$priors)
  print_provenance(fit)
  invisible(x)
}

#' @param priors Named list of priors, which may be empty.
#' @noRd
print_priors <- function(priors) {
  if (length(priors) > 0L) {
    writeLines(c(
      "Priors:",
      paste0("  ", format(names(priors)), "  ", vapply(priors, format, "")),
      ""
    ))
  }
}

#' @param table Data frame from `parameter_table()`.
#' @param level Number: the probability in its intervals.
#' @param diagnostics Flag: show R-hat and the effective sample sizes?
#' @noRd
print_parameters <- function(table, level, diagnostics) {
  shown <- lapply(
    table[if (all(is.na(table$lower))) "estimate" else c("estimate", "lower", "upper")],
    format_size
  )
  if (diagnostics) {
    shown <- c(
      shown,
      list(rhat = sprintf("%.3f", table$rhat)),
      round(table[c("ess_bulk", "ess_tail")])
    )
  }
  writeLines(
    if (length(shown) > 1L) {
      paste0("Parameters, with ", 100 * level, "% intervals:")
    } else {
      "Parameters:"
    }
  )
  print(data.frame(shown, row.names = table$term))
  writeLines("")
}

#' The closing lines of a printout: the rows used, and how the sampler fared
#' @param fit List of class `dimorphia_curve`.
#' @noRd
print_provenance <- function(fit) {
  health <- fit$health
  lines <- c(
    paste0(
      format_count(nobs(fit)),
      " rows used",
      if (length(fit$dropped) > 0L) {
        paste0("; ", format_count(length(fit$dropped)), " dropped for missing values")
      },
      "."
    ),
    if (!is.null(health)) {
      sprintf(
        "Draws: %d x %s. R-hat at most %.3f, effective sample size at least %s, %s divergent.",
        fit$sampler$chains,
        format_count(fit$sampler$draws),
        health$rhat,
        format_count(round(min(health$ess_bulk, health$ess_tail))),
        format_count(health$divergences)
      )
    },
    if (!is.null(health) && (health$divergences > 0 || mixed_poorly(health))) {
      "The sampler had trouble. Fit again with more `draws` or a higher `target_accept`."
    }
  )
  writeLines(strwrap(paste(lines, collapse = " "), width = min(getOption("width"), 90L)))
}
