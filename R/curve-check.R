#' Plot the data over the range of what a model simulates
#' @param fit List of class `dimorphia_curve`.
#' @param view List: a `grid` of data to simulate at; the places `x` and panels `group` of its rows,
#'   and `observed_x` and `observed_group` of the data's; and `labels` for the axes.
#' @param from_prior Flag: simulate from the priors rather than the posterior?
#' @param call Environment or call to name in errors.
#' @noRd
predictive_plot <- function(fit, view, from_prior, call = parent.frame()) {
  check_sampled(fit, call)
  draws <- if (from_prior) prior_draws(fit, call) else fit$draws
  segments <- model_segments(fit, view$grid)
  seed <- draw_seed()
  bands <- do.call(
    rbind,
    lapply(c(0.95, 0.5), function(level) {
      band <- interval_over_draws(segments, draws, "response", level, seed)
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
    plot_theme()
}

#' Draws from a fit's priors, with the columns that its model uses
#' @inheritParams predictive_plot
#' @noRd
prior_draws <- function(fit, call) {
  sampling <- list(chains = 4L, draws = 1000L, warmup = 200L, target_accept = 0.9)
  if (identical(fit$method, "mixture")) {
    return(
      sample_mixture(
        fit$data,
        fit$curve,
        fit$priors,
        fit$start,
        sampling,
        NULL,
        TRUE,
        call
      )$posterior$draws
    )
  }
  terms <- if (inherits(fit, "dimorphia_nls")) {
    nls_terms(fit$model)
  } else {
    split_terms(fit$model, fit$curve)
  }
  sample_regression(
    stats::setNames(fit$priors[terms], names(terms)),
    list(),
    sampling,
    call = call
  )$draws
}
