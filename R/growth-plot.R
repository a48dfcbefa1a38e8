#' Plot a growth fit
#'
#' @param object A fit from [growth_dimorphism()], or a study from [growth_power()].
#' @param type String:
#'   * `"curves"`: each sex's curve with its 95% band, and the specimens coloured by their probability
#'     of being each sex. Triangles have a known sex. The curves are averaged over whether there is
#'     any dimorphism, so they merge, and fade into one grey curve, as the evidence for it fades. A line joins each
#'     animal's marks. Whole-year ages are jittered, and sizes are adjusted for any covariates.
#'   * `"dimorphism"`: the posterior of the ratio of asymptotes, as from [plot_dimorphism()].
#'   * `"age"`: the ratio of sizes at each age.
#'   * `"prior_check"`, `"posterior_check"`: the specimens over the range of what the model simulates.
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return A ggplot. `plot()` also draws it.
#' @examples
#' fit <- growth_dimorphism(length ~ age, alligators)
#' plot(fit)
#' plot(fit, type = "age")
#' ggplot2::autoplot(fit, type = "posterior_check") + ggplot2::labs(x = "Age (years)")
#' @name plot.dimorphia_growth
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_growth <- function(object, type = "curves", ...) {
  check_no_dots(...)
  type <- check_choice(
    type,
    "type",
    c("curves", "dimorphism", "age", "prior_check", "posterior_check")
  )
  ages <- grid_over(aligned_ages(object))
  view <- list(
    grid = data.frame(.age = ages),
    x = ages,
    group = "",
    observed_x = shown_ages(object),
    observed_group = "",
    labels = growth_labels(object)
  )
  switch(
    type,
    curves = curves_plot(object, ages),
    dimorphism = plot_dimorphism(stats::setNames(list(object), view$labels[["size"]])),
    age = age_plot(object, ages),
    predictive_plot(object, view, type == "prior_check")
  )
}

#' @param fit List of class `dimorphia_growth`.
#' @param ages Numeric vector.
#' @noRd
curves_plot <- function(fit, ages) {
  expressions <- sex_curves(fit)
  sexes <- names(expressions)
  along <- function(sex) {
    data.frame(at_ages(fit, expressions[[sex]], ages), age = ages, sex = factor(sex, sexes))
  }
  curves <- do.call(rbind, lapply(sexes, along))
  specimens <- fit$data
  specimens$p <- if (names_sexes(fit)) specimens$p_female else specimens$p_larger
  specimens$age <- shown_ages(fit)
  specimens$size <- adjusted_sizes(fit)
  # Two sexes are drawn as boldly as the evidence warrants, and one curve as boldly as it does not.
  boldness <- if (is.na(fit$p_dimorphic) || names_sexes(fit)) 1 else fit$p_dimorphic
  middle <- data.frame(age = ages, estimate = rowMeans(matrix(curves$estimate, ncol = 2L)))
  band <- function(sex) {
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      curves[curves$sex == sexes[[sex]], ],
      fill = plot_colours[[sex]],
      alpha = 0.06 + 0.1 * boldness
    )
  }
  ggplot2::ggplot(curves, ggplot2::aes(.data$age)) +
    (if (!is.null(fit$sampler)) lapply(1:2, band)) +
    (if (has_individuals(specimens)) {
      ggplot2::geom_line(
        ggplot2::aes(y = .data$size, group = .data$.individual),
        specimens,
        colour = "grey45",
        linewidth = 0.25,
        alpha = min(1, 8 / sqrt(nlevels(specimens$.individual)))
      )
    }) +
    ggplot2::geom_point(
      ggplot2::aes(y = .data$size, fill = .data$p),
      specimens,
      shape = ifelse(is.na(specimens$sex), 21L, 24L),
      size = point_size(nrow(specimens)),
      colour = "grey25",
      stroke = 0.2
    ) +
    ggplot2::geom_line(
      ggplot2::aes(y = .data$estimate, colour = .data$sex, linetype = .data$sex),
      linewidth = 0.8,
      alpha = boldness
    ) +
    (if (boldness <= claim_threshold) {
      ggplot2::geom_line(
        ggplot2::aes(y = .data$estimate),
        middle,
        linewidth = 0.8,
        colour = "grey15",
        alpha = 1 - boldness
      )
    }) +
    group_scale(2L, "Sex", "colour") +
    ggplot2::scale_linetype_manual("Sex", values = c("solid", "42")) +
    ggplot2::scale_fill_gradientn(
      paste0("P(", sexes[[1L]], ")"),
      colours = c(plot_colours[[2L]], "grey65", plot_colours[[1L]]),
      limits = 0:1,
      breaks = c(0, 0.5, 1)
    ) +
    ggplot2::guides(
      colour = ggplot2::guide_legend(order = 1L),
      linetype = ggplot2::guide_legend(order = 1L)
    ) +
    ggplot2::labs(
      x = growth_labels(fit)[["age"]],
      y = paste0(growth_labels(fit)[["size"]], if (!is.null(fit$covariates)) ", adjusted"),
      subtitle = growth_subtitle(fit)
    ) +
    plot_theme(doubts_of(fit))
}

#' @param fit List of class `dimorphia_growth`.
#' @noRd
growth_subtitle <- function(fit) {
  if (!is.null(misfit_note(fit))) {
    return("The curve has the wrong shape for these data")
  }
  evidence_subtitle(
    compare_sexes(fit)["ratio", ],
    "Ratio of asymptotes",
    "split at the pooled curve"
  )
}

#' @inheritParams curves_plot
#' @noRd
age_plot <- function(fit, ages) {
  ratios <- compare_sexes(fit, ages)
  compared <- paste(names(ranked_curves(fit)), collapse = " over ")
  labels <- growth_labels(fit)
  ggplot2::ggplot(ratios[ratios$measure == "ratio", ], ggplot2::aes(.data$age, .data$estimate)) +
    ggplot2::geom_hline(yintercept = 1, colour = "grey40", linetype = "dashed") +
    (if (!is.null(fit$sampler)) {
      ggplot2::geom_ribbon(
        ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
        fill = plot_colours[[2L]],
        alpha = 0.18,
        na.rm = TRUE
      )
    }) +
    ggplot2::geom_line(colour = plot_colours[[2L]], linewidth = 0.8, na.rm = TRUE) +
    ggplot2::labs(x = labels[["age"]], y = paste0(labels[["size"]], ": ", compared)) +
    plot_theme(doubts_of(fit))
}

#' @rdname plot.dimorphia_growth
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_power <- function(object, ...) {
  check_no_dots(...)
  cells <- data.frame(ratio = object$ratio, claims = object$claims, n = factor(object$n))
  ggplot2::ggplot(cells, ggplot2::aes(.data$ratio, .data$claims, colour = .data$n)) +
    (if (length(unique(cells$ratio)) > 1L) ggplot2::geom_line(linewidth = 0.8)) +
    ggplot2::geom_point(size = 2) +
    group_scale(nlevels(cells$n), "Specimens", "colour") +
    ggplot2::scale_y_continuous(limits = 0:1, labels = format_percent) +
    ggplot2::labs(x = "True ratio of asymptotes", y = "Samples that claim dimorphism") +
    plot_theme()
}

#' The ages at which to draw the specimens. Those that share a few whole ages are spread out a little
#' @inheritParams curves_plot
#' @noRd
shown_ages <- function(fit) {
  ages <- aligned_ages(fit)
  is_whole <- all(ages == round(ages)) &&
    length(unique(ages)) < nobs(fit) / 2 &&
    !has_individuals(fit$data)
  # The golden ratio spreads them evenly, without using random numbers.
  ages + is_whole * 0.4 * ((seq_along(ages) * (sqrt(5) - 1) / 2) %% 1 - 0.5)
}

#' The sizes as they would be at the covariates' means
#' @inheritParams curves_plot
#' @noRd
adjusted_sizes <- function(fit) {
  if (is.null(fit$covariates)) {
    return(fit$data$.response)
  }
  x <- scale(fit$data[covariate_columns(fit$data)], scale = FALSE)
  fit$data$.response / exp(drop(x %*% coef(fit)[paste0("effect_", fit$covariates$names)]))
}
