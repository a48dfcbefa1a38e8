#' Plot a nonlinear regression
#'
#' With one numeric predictor, the data are drawn against it. With none or several, they are drawn
#' against the fitted values.
#'
#' @param object A fit from [bayes_nls()].
#' @param type String: `"curves"` for the curve with its 95% band, or `"prior_check"` or
#'   `"posterior_check"` for the data over the range of what the model simulates.
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return A ggplot. `plot()` also draws it.
#' @examples
#' fit <- bayes_nls(
#'   rate ~ top[state] * conc / (half + conc), Puromycin,
#'   priors = list(top = prior_normal(200, 50), half = prior_lognormal(log(0.1), 1))
#' )
#' plot(fit, type = "posterior_check")
#' @name plot.dimorphia_nls
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_nls <- function(
  object,
  type = c("curves", "prior_check", "posterior_check"),
  ...
) {
  check_no_dots(...)
  type <- check_choice(type, "type", c("curves", "prior_check", "posterior_check"))
  view <- nls_view(object)
  if (type != "curves") {
    return(predictive_plot(object, view, type == "prior_check"))
  }
  curves <- data.frame(predict(object, view$grid), x = view$x, group = view$group)
  observed <- data.frame(
    x = view$observed_x,
    y = object$data$.response,
    group = view$observed_group
  )
  groups <- length(unique(view$group))
  ggplot2::ggplot(curves, ggplot2::aes(.data$x, colour = .data$group, fill = .data$group)) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      alpha = 0.18,
      colour = NA
    ) +
    ggplot2::geom_line(ggplot2::aes(y = .data$estimate), linewidth = 0.8) +
    (if (!is.null(object$model$random) && length(object$model$columns) == 1L) {
      observed$own <- fitted(object)
      observed$individual <- object$data$.individual
      ggplot2::geom_line(
        ggplot2::aes(y = .data$own, group = .data$individual),
        observed,
        linewidth = 0.25,
        alpha = 0.6
      )
    }) +
    ggplot2::geom_point(
      ggplot2::aes(y = .data$y),
      observed,
      size = 0.8 * point_size(nrow(observed))
    ) +
    group_scale(groups, toString(object$model$factors)) +
    ggplot2::labs(x = view$labels[[1L]], y = view$labels[[2L]]) +
    plot_theme(doubts_of(object)) +
    ggplot2::theme(legend.position = if (groups %in% 2:20) "right" else "none")
}

#' See `predictive_plot()`
#' @param fit List of class `dimorphia_nls`.
#' @noRd
nls_view <- function(fit) {
  model <- fit$model
  has_axis <- length(model$columns) == 1L
  x <- if (has_axis) fit$data[[model$columns]] else predict(fit, population = TRUE)$estimate
  group <- function(data) {
    if (has_axis && length(model$factors) > 0L) {
      interaction(data[model$factors], sep = ", ", drop = TRUE)
    } else {
      ""
    }
  }
  if (has_axis) {
    grid <- do.call(
      rbind,
      lapply(nls_cells(model, fit$data), function(rows) {
        along <- grid_over(x[rows])
        cell <- fit$data[rep(rows[[1L]], length(along)), , drop = FALSE]
        cell[[model$columns]] <- along
        cell
      })
    )
  } else {
    rows <- order(x)[unique(round(grid_over(seq_along(x))))]
    grid <- fit$data[rows, , drop = FALSE]
  }
  grid$.individual <- NULL
  list(
    grid = grid,
    x = if (has_axis) grid[[model$columns]] else x[rows],
    group = group(grid),
    observed_x = x,
    observed_group = group(fit$data),
    labels = c(if (has_axis) model$columns else "fitted", deparse1(fit$formula[[2L]]))
  )
}
