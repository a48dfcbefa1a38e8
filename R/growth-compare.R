#' Is one taxon more dimorphic than another?
#'
#' Compares the ratios of the larger sex to the smaller, whichever sex that is, for each pair of fits. The fits may be
#' of growth or of adults, with their sexes known or not. They are taken to be of different specimens, and should be of
#' like measurements: a mass is about three times as dimorphic as a length.
#'
#' A contrast is the first's log ratio less the second's, so 0.1 means a ratio about 10% greater. Its distribution is
#' that of the difference between independent draws: from the posterior, from the t distribution of known sexes' log
#' ratio, or from a classic estimator's resamples. As in [dimorphism()], the interval also holds the one given that the
#' sexes differ in both.
#'
#' @param ... Two or more fits from [growth_dimorphism()] or [size_dimorphism()], named for their taxa, or one list of
#'   them.
#' @param level Number: the probability in the interval.
#' @return A data frame with a row for each pair: `first`, `second`, the contrast's median `estimate`, `lower` and
#'   `upper`, and the probabilities that it is positive, `p_greater`, and negative, `p_less`. What those leave is the
#'   probability that neither taxon is dimorphic. `plot()` draws the contrasts, and [plot_dimorphism()] the taxa.
#' @examples
#' set.seed(1)
#' # Simulated femoral heads.
#' sex <- rep(c("F", "M"), 20)
#' compare_dimorphism(
#'   fossil = size_dimorphism(rnorm(40, c(30, 39), 1.6)),
#'   ape = size_dimorphism(rnorm(40, c(32, 34), 1.6), sex)
#' )
#' @export
compare_dimorphism <- function(..., level = 0.95) {
  fits <- named_fits(list(...), as.list(substitute(list(...)))[-1L])
  if (length(fits) < 2L) {
    abort("argument", "Give two or more fits to compare.")
  }
  check_limit(length(fits), "groups", "fits")
  level <- check_number(level, "level", 0, 1)
  # Evenly spaced quantiles stand for the draws.
  spread <- function(ratios) {
    stats::quantile(abs(log(ratios)), stats::ppoints(400L), names = FALSE, type = 1L)
  }
  logs <- lapply(fits, function(fit) lapply(dimorphism_draws(fit, "ratio"), spread))
  found <- run_core(core_contrast_taxa, list(taxa = unname(logs), level = level))
  columns <- c("estimate", "lower", "upper", "p_greater", "p_less")
  pairs <- utils::combn(length(fits), 2L)
  structure(
    data.frame(
      first = names(fits)[pairs[1L, ]],
      second = names(fits)[pairs[2L, ]],
      matrix(found, ncol = 5L, byrow = TRUE, dimnames = list(NULL, columns))
    ),
    notes = taxon_doubts(fits),
    methods = c(
      unlist(Map(
        function(fit, name) c(sprintf("For %s:", name), method_sentences(migrate(fit))),
        fits,
        names(fits)
      )),
      "The taxa were compared by the differences between independent draws of their log ratios."
    ),
    class = c("dimorphia_contrasts", "dimorphia_noted", "data.frame")
  )
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_contrasts <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object)
  table$term <- make.unique(paste(table$first, "less", table$second))
  interval_plot(table, "Difference in log ratio", 0, object)
}

#' @param fits List of fits, or a list that holds one such list.
#' @param code List of the expressions that gave each.
#' @noRd
named_fits <- function(fits, code) {
  labels <- vapply(code, function(x) deparse(x, nlines = 1L), "")
  if (length(fits) == 1L && is.list(fits[[1L]]) && !is.object(fits[[1L]])) {
    fits <- fits[[1L]]
    labels <- as.character(seq_along(fits))
  }
  if (
    length(fits) == 0L ||
      !all(vapply(fits, inherits, TRUE, c("dimorphia_growth", "dimorphia_size")))
  ) {
    abort(
      "argument",
      "Give one or more fits from {.fn growth_dimorphism} or {.fn size_dimorphism}."
    )
  }
  stats::setNames(fits, ifelse(nzchar(rlang::names2(fits)), rlang::names2(fits), labels))
}

#' Each fit's doubts, under its name
#' @param fits Named list.
#' @noRd
taxon_doubts <- function(fits) {
  own <- function(fit, name) {
    doubts <- c(
      doubts_of(fit),
      assumed = if (is.na(fit$p_dimorphic) && anyNA(fit$data$sex)) assumed_dimorphism
    )
    stats::setNames(sprintf("%s: %s", name, doubts), names(doubts))
  }
  unlist(unname(Map(own, fits, names(fits))))
}

#' Draws of the sexes' ratio or difference: those `averaged` over whether they differ, and those `if_dimorphic`
#' @param fit A fit of growth or of adults.
#' @param measure String: `"ratio"` or `"difference"`.
#' @noRd
dimorphism_draws <- function(fit, measure) {
  UseMethod("dimorphism_draws")
}

#' @export
dimorphism_draws.dimorphia_curve <- function(fit, measure) {
  check_sampled(fit)
  given <- migrate(fit)$if_dimorphic
  list(
    averaged = fit$draws[, measure],
    if_dimorphic = (if (NROW(given) > 0L) given else fit$draws)[, measure]
  )
}
