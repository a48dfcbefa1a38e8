#' Assemble a fitted curve
#' @param fields Named list: what is particular to the kind of fit, with its `call` and `model`.
#' @param sample List from `keep_rows()`, with any `notes`.
#' @param posterior List of `draws`, and the `sampler`'s record unless the fit is least squares.
#'   Columns whose names start with a dot are for prediction only.
#' @param class String.
#' @param threads Whole number or `NULL`.
#' @noRd
new_curve_fit <- function(fields, sample, posterior, class, threads) {
  fit <- c(list(format_version = format_version), fields, sample, posterior)
  class(fit) <- c(class, "dimorphia_curve")
  fit$parameters <- parameter_table(fit, threads = threads)
  if (!is.null(fit$sampler)) {
    fit$health <- worst_diagnostics(fit$parameters, sum(fit$sampler$divergent))
  }
  report_notes(fit)
}

#' @export
notes_of.dimorphia_curve <- function(x) {
  c(x[["notes"]], if (!is.null(x$sampler)) sampler_notes(x$health, x$sampler))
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
parameter_table <- function(fit, level = 0.95, threads = NULL) {
  if (check_number(level, "level", 0, 1) == 0.95 && !is.null(fit$parameters)) {
    return(fit$parameters)
  }
  table <- summarise_columns(public_draws(fit), max(fit$sampler$chains, 1L), level, threads)
  if (is.null(fit$sampler)) {
    table$lower <- table$upper <- NA_real_
  }
  allow_for_two_sexes(table, fit$if_dimorphic, level)
}

#' Widen some intervals to hold what the data allow if the sexes do differ
#'
#' A small or lopsided sample of two sexes often makes one hump. The weight on "no difference" then drags the
#' averaged interval's upper end below the truth.
#'
#' @param table Data frame of `term`, `lower` and `upper`.
#' @param dimorphic Numeric matrix of some terms' draws given dimorphism, or `NULL`.
#' @inheritParams parameter_table
#' @noRd
allow_for_two_sexes <- function(table, dimorphic, level) {
  for (row in which(table$term %in% colnames(dimorphic))) {
    ends <- stats::quantile(dimorphic[, table$term[[row]]], interval_tails(level))
    table[row, c("lower", "upper")] <- as.list(range(
      table[row, c("lower", "upper")],
      ends,
      na.rm = TRUE
    ))
  }
  table
}

#' Refuse what has no posterior draws
#' @param fit A fit of any kind.
#' @noRd
check_sampled <- function(fit) {
  if (is.list(fit) && !is.null(fit[["sampler"]])) {
    return(invisible())
  }
  message <- if (is.list(fit) && !is.null(fit[["p_dimorphic"]])) {
    c("A fit by this method has no posterior draws.", i = "Fit with {.code method = \"mixture\"}.")
  } else {
    "The fit must come from {.fn growth_dimorphism} or {.fn bayes_nls}, not {describe(fit)}."
  }
  abort("argument", message)
}
