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

#' Assemble a fitted curve
#' @param fields Named list: what is particular to the kind of fit, with its `call` and `model`.
#' @param sample List from `drop_missing()`.
#' @param posterior List of `draws`, and the `sampler`'s record unless the fit is least squares.
#'   Columns whose names start with a dot are for prediction only. Its `health`, if it has one,
#'   replaces the diagnostics of the draws.
#' @param class String.
#' @param threads Whole number or `NULL`.
#' @noRd
new_curve_fit <- function(fields, sample, posterior, class, threads) {
  fit <- c(list(format_version = format_version), fields, sample, posterior)
  class(fit) <- c(class, "dimorphia_curve")
  fit$parameters <- parameter_table(fit, threads = threads)
  if (!is.null(fit$sampler)) {
    if (is.null(fit$health)) {
      fit$health <- worst_diagnostics(fit$parameters, sum(fit$sampler$divergent))
    }
    warn_if_unreliable(fit$health, fit$sampler)
  }
  fit
}

#' @param fit List of class `dimorphia_curve`.
#' @noRd
public_draws <- function(fit) {
  fit$draws[, !startsWith(colnames(fit$draws), "."), drop = FALSE]
}

#' @param fit List of class `dimorphia_curve`.
#' @param level Number: the probability in the interval.
#' @inheritParams run_core
#' @noRd
parameter_table <- function(fit, level = 0.95, threads = NULL, call = parent.frame()) {
  if (check_number(level, "level", 0, 1, call) == 0.95 && !is.null(fit$parameters)) {
    return(fit$parameters)
  }
  table <- summarise_columns(public_draws(fit), max(fit$sampler$chains, 1L), level, threads)
  if (is.null(fit$sampler)) {
    table$lower <- table$upper <- NA_real_
  }
  table
}

#' @param fit List of class `dimorphia_curve`.
#' @param call Environment or call to name in errors.
#' @noRd
check_sampled <- function(fit, call = parent.frame()) {
  if (!inherits(fit, "dimorphia_curve")) {
    abort("The fit must come from {.fn growth_dimorphism} or {.fn bayes_nls}, not {describe(fit)}.", "argument", call)
  }
  if (is.null(fit$sampler)) {
    abort(c("A least-squares fit has no posterior draws.", i = "Fit with another {.arg method}."), "argument", call)
  }
}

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
  table <- parameter_table(object, level)
  ends <- cbind(table$lower, table$upper)
  dimnames(ends) <- list(table$term, paste(format(50 + c(-50, 50) * level, trim = TRUE), "%"))
  if (missing(parm)) {
    return(ends)
  }
  unknown <- setdiff(parm, if (is.numeric(parm)) seq_along(table$term) else table$term)
  if (length(unknown) > 0L) {
    abort(c("The fit has no parameter {.val {unknown}}.", i = "It has {.var {table$term}}."), "argument")
  }
  ends[parm, , drop = FALSE]
}

#' @rdname curve-methods
#' @export
nobs.dimorphia_curve <- function(object, ...) {
  length(object$rows)
}

#' @rdname curve-methods
#' @export
tidy.dimorphia_curve <- function(x, conf.level = 0.95, ...) { # nolint: object_name_linter. broom's name.
  table <- parameter_table(x, conf.level)
  stats::setNames(
    table[c("term", "estimate", "sd", "lower", "upper", "rhat", "ess_bulk", "ess_tail")],
    c("term", "estimate", "std.error", "conf.low", "conf.high", "rhat", "ess_bulk", "ess_tail")
  )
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

#' @export
print.dimorphia_curve_summary <- function(x, ...) {
  fit <- x$fit
  if (inherits(fit, "dimorphia_growth")) print_growth_answer(fit, x$level) else say(nls_heading(fit))
  print_parameters(x$parameters, x$level, diagnostics = !is.null(fit$sampler))
  if (!is.null(fit$hypotheses)) {
    print_hypotheses(fit)
  }
  if (length(fit$priors) > 0L) {
    writeLines(c("Priors:", paste0("  ", format(names(fit$priors)), "  ", vapply(fit$priors, format, "")), ""))
  }
  print_provenance(fit)
  invisible(x)
}

#' @param table Data frame from `parameter_table()`.
#' @param level Number: the probability in its intervals.
#' @param diagnostics Flag: show R-hat and the effective sample sizes?
#' @noRd
print_parameters <- function(table, level, diagnostics) {
  shown <- lapply(table[if (all(is.na(table$lower))) "estimate" else c("estimate", "lower", "upper")], format_size)
  if (diagnostics) {
    shown <- c(shown, list(rhat = sprintf("%.3f", table$rhat)), round(table[c("ess_bulk", "ess_tail")]))
  }
  writeLines(if (length(shown) > 1L) paste0("Parameters, with ", 100 * level, "% intervals:") else "Parameters:")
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
      format_count(nobs(fit)), " rows used",
      if (length(fit$dropped) > 0L) paste0("; ", format_count(length(fit$dropped)), " dropped for missing values"),
      "."
    ),
    if (!is.null(health)) {
      sprintf(
        "Draws: %d x %s. R-hat at most %.3f, effective sample size at least %s, %s divergent.",
        fit$sampler$chains, format_count(fit$sampler$draws), health$rhat,
        format_count(round(min(health$ess_bulk, health$ess_tail))), format_count(health$divergences)
      )
    },
    if (!is.null(health) && (health$divergences > 0 || mixed_poorly(health))) {
      "The sampler had trouble. Fit again with more `draws` or a higher `target_accept`."
    }
  )
  writeLines(strwrap(paste(lines, collapse = " "), width = min(getOption("width"), 90L)))
}
