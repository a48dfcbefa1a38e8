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
  if (inherits(fit, "dimorphia_size") && is.null(fit$sampler)) {
    abort("Only {.code method = \"mixture\"} has posterior draws.", "argument", call)
  }
  if (!inherits(fit, "dimorphia_curve")) {
    abort(
      "The fit must come from {.fn growth_dimorphism} or {.fn bayes_nls}, not {describe(fit)}.",
      "argument",
      call
    )
  }
  if (is.null(fit$sampler)) {
    abort(
      c("A least-squares fit has no posterior draws.", i = "Fit with another {.arg method}."),
      "argument",
      call
    )
  }
}
