#' Plot the data over the range of what a model simulates
#' @param fit List of class `dimorphia_curve`.
#' @param view List: a `grid` of data to simulate at; the places `x` and panels `group` of its rows,
#'   and `observed_x` and `observed_group` of the data's; and `labels` for the axes.
#' @param from_prior Flag: simulate from the priors rather than the posterior?
#' @noRd
predictive_plot <- function(fit, view, from_prior) {
  check_sampled(fit)
  draws <- if (from_prior) prior_draws(fit) else fit$draws
  seed <- draw_seed()
  bands <- do.call(
    rbind,
    lapply(c(0.95, 0.5), function(level) {
      band <- fit_intervals(fit, "response", level, view$grid, draws, seed)
      data.frame(
        band,
        x = view$x,
        group = view$group,
        level = factor(format_percent(level), c("95%", "50%"))
      )
    })
  )
  observed <- data.frame(x = view$observed_x, y = fit$data$.response, group = view$observed_group)
  ggplot2::ggplot(bands, ggplot2::aes(.data$x)) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper, fill = .data$level),
      na.rm = TRUE
    ) +
    ggplot2::geom_point(
      ggplot2::aes(y = .data$y),
      observed,
      size = 0.7 * point_size(nrow(observed))
    ) +
    ggplot2::scale_fill_manual("Simulated", values = c("#D4E6F1", "#85B9DB")) +
    (if (length(unique(view$group)) > 1L) ggplot2::facet_wrap("group")) +
    ggplot2::labs(
      x = view$labels[[1L]],
      y = view$labels[[2L]],
      subtitle = paste(if (from_prior) "Prior" else "Posterior", "predictive check")
    ) +
    plot_theme(doubts_of(fit))
}

#' A matrix of draws from a fit's priors, with the columns that its model uses
#' @inheritParams predictive_plot
#' @noRd
prior_draws <- function(fit) {
  UseMethod("prior_draws")
}

prior_sampling <- list(chains = 4L, draws = 1000L, warmup = 200L, target_accept = 0.9)

#' The same for independent priors
#' @param terms Character vector: the parameter behind each column, named by that column.
#' @inheritParams predictive_plot
#' @noRd
regression_prior_draws <- function(fit, terms) {
  priors <- stats::setNames(fit$priors[terms], names(terms))
  sample_regression(priors, list(), prior_sampling)$draws
}
