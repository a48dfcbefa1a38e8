# The table that predict() gives.

#' @inheritParams specimen_flags
#' @param prior,threshold,level Numbers: see [predict.dimorphia_sex_model()].
#' @noRd
sex_table <- function(found, new, prior, threshold, level, is_unlike) {
  ratios <- found$log_ratios
  if (anyNA(ratios)) {
    abort(
      "data",
      "Some specimens lie too far from the reference sample for either sex to have a likelihood.",
      x = "See row {first_few(new$labels[is.na(ratios)])}.",
      i = "Look for other units, or a code for a missing value."
    )
  }
  p_female <- stats::plogis(ratios + stats::qlogis(prior))
  sex <- c("M", "F")[1L + (p_female > 0.5)]
  sex[pmax(p_female, 1 - p_female) < threshold | p_female == 0.5] <- "indeterminate"
  flag <- specimen_flags(found, new, is_unlike)
  sex[new$observed == 0L | flag %in% "incomplete"] <- NA
  reach <- stats::qnorm(interval_tails(level)[[2L]]) * found$errors
  table <- list(
    p_female = p_female,
    sex = sex,
    likelihood_ratio = exp(ratios),
    observed = new$observed,
    typicality = found$typicality,
    expected_accuracy = found$expected_accuracy,
    flag = flag,
    lr_lower = exp(pmin(found$centres - reach, ratios)),
    lr_upper = exp(pmax(found$centres + reach, ratios))
  )
  classes <- c("dimorphia_sex_prediction", "data.frame")
  resemblance <- if (sum(new$observed > 0L) >= least_sample) found$resemblance
  structure(table, row.names = new$labels, class = classes, resemblance = resemblance)
}

#' @export
`[.dimorphia_sex_prediction` <- function(x, ...) {
  part <- NextMethod()
  if (!is.data.frame(part)) {
    return(part)
  }
  # The test of resemblance was of the whole sample, and the plot needs every column.
  structure(
    part,
    resemblance = NULL,
    class = if (all(names(x) %in% names(part))) class(x) else "data.frame"
  )
}

#' @export
glance.dimorphia_sex_prediction <- function(x, ...) {
  check_no_dots(...)
  calls <- c(females = "F", males = "M", indeterminate = "indeterminate")
  counts <- lapply(calls, function(call) sum(x$sex %in% call))
  glance_row(x, nobs = nrow(x), counts, flagged = sum(!is.na(x$flag)))
}

# Up to this many specimens have a panel each.
most_panels <- 9L

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_sex_prediction <- function(object, ...) {
  check_no_dots(...)
  if (!any(object$observed > 0L)) {
    abort("argument", "The plot needs a specimen with something recorded.")
  }
  cases <- as.data.frame(object)[object$observed > 0L, ]
  is_few <- nrow(cases) <= most_panels
  titles <- paste0(rownames(cases), ifelse(is.na(cases$flag), "", paste(":", cases$flag)))
  cases$panel <- if (is_few) factor(titles, unique(titles)) else count_of(nrow(cases), "specimen")
  # A logistic equation has no model of the traits, so it has no curves.
  modelled <- droplevels(cases[!is.na(cases$typicality), ])
  curves <- ratio_curves(c(tapply(modelled$expected_accuracy, modelled$panel, mean)))
  ends <- c("likelihood_ratio", "lr_lower", "lr_upper")
  cases[ends] <- lapply(cases[ends], function(x) log10(pmin(pmax(x, 1e-15), 1e15)))
  ranges <- ggplot2::aes(xmin = .data$lr_lower, xmax = .data$lr_upper, y = 0.5)
  areas <- ggplot2::geom_area(
    ggplot2::aes(.data$ratio, .data$density, fill = .data$sex),
    curves,
    position = "identity",
    alpha = 0.45
  )
  subtitle <- ggplot2::labs(
    subtitle = "Each specimen, beside what the reference's sexes should give on the same traits"
  )
  ggplot2::ggplot(cases, ggplot2::aes(.data$likelihood_ratio)) +
    (if (nrow(curves) > 0L) list(areas, subtitle, group_scale(2L, "Reference", "fill"))) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    (if (is_few) {
      list(
        ggplot2::geom_linerange(ranges, na.rm = TRUE),
        ggplot2::geom_point(ggplot2::aes(y = 0.5), size = 2.8)
      )
    } else {
      ggplot2::geom_rug(length = ggplot2::unit(0.12, "npc"), alpha = 0.5)
    }) +
    ggplot2::facet_wrap("panel", ncol = if (nlevels(factor(cases$panel)) > 4L) 2L else 1L) +
    ggplot2::scale_x_continuous(
      breaks = ratio_breaks,
      labels = format_odds,
      guide = ggplot2::guide_axis(check.overlap = TRUE)
    ) +
    ggplot2::scale_y_continuous(NULL, breaks = NULL) +
    ggplot2::labs(x = "Likelihood ratio, female to male") +
    plot_theme()
}

#' Each sex's density of log10 likelihood ratios
#'
#' Calibrated log ratios that are normal have means of D^2 / 2 and its negative, and an sd of D, where the
#' accuracy is the normal probability below D / 2.
#'
#' @param accuracies Named numeric vector, with an element for each panel.
#' @noRd
ratio_curves <- function(accuracies) {
  grid <- expand.grid(
    z = seq(-3.5, 3.5, 0.1),
    sex = c("F", "M"),
    panel = as.character(names(accuracies))
  )
  distance <- 2 * stats::qnorm(pmin(pmax(accuracies[as.integer(grid$panel)], 0.51), 0.9999))
  grid$ratio <- (ifelse(grid$sex == "F", 0.5, -0.5) * distance + grid$z) * distance / log(10)
  grid$density <- exp(-grid$z^2 / 2)
  grid
}

#' @param limits Two numbers: the ends of an axis of log10 odds.
#' @noRd
ratio_breaks <- function(limits) {
  -2:2 * max(1, round(max(abs(limits)) / 2.5))
}

#' "100:1" or "1:100"
#' @param x Numeric vector of whole log10 odds.
#' @noRd
format_odds <- function(x) {
  size <- ifelse(abs(x) > 3, paste0("1e", abs(x)), 10^abs(x))
  ifelse(x < 0, paste0("1:", size), paste0(size, ":1"))
}
