# Okabe and Ito's colours, which stay distinct under each kind of colour blindness.
plot_colours <- c("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

#' What every plot ends with: the theme, and any doubts about its result as a caption
#' @param doubts Character vector, or `NULL`.
#' @noRd
plot_theme <- function(doubts = NULL) {
  list(
    ggplot2::theme_minimal(base_size = 12),
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      panel.grid.major = ggplot2::element_line(colour = "grey93"),
      axis.line = ggplot2::element_line(colour = "grey40", linewidth = 0.3),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA),
      plot.title.position = "plot",
      plot.caption.position = "plot",
      plot.caption = ggplot2::element_text(hjust = 0, colour = plot_colours[[1L]]),
      plot.subtitle = ggplot2::element_text(size = ggplot2::rel(0.9))
    ),
    caption_of(doubts)
  )
}

#' @inheritParams plot_theme
#' @noRd
caption_of <- function(doubts) {
  if (length(doubts) > 0L) ggplot2::labs(caption = paste(strwrap(doubts, 90L), collapse = "\n"))
}

#' A scale for some groups
#' @param count Whole number of groups.
#' @param name String or `NULL`: the legend's title.
#' @param aesthetics Character vector.
#' @noRd
group_scale <- function(count, name = NULL, aesthetics = c("colour", "fill")) {
  if (count > length(plot_colours)) {
    return(ggplot2::scale_colour_viridis_d(name = name, aesthetics = aesthetics))
  }
  ggplot2::scale_colour_manual(name = name, values = plot_colours, aesthetics = aesthetics)
}

#' `plot()` of any result: draw its `autoplot()`, and give that back to be changed or saved
#' @param x A result.
#' @param ... Passed to `autoplot()`.
#' @noRd
plot_result <- function(x, ...) {
  invisible(print(ggplot2::autoplot(x, ...)))
}

#' Estimates with any intervals, in a row for each term
#' @param table Data frame of `term` and `estimate`, and perhaps `conf.low`, `conf.high` and `panel`.
#' @param label String: the axis's title.
#' @param reference Number to mark, or `NULL`.
#' @param x The result that the estimates are from.
#' @noRd
interval_plot <- function(table, label, reference, x) {
  table$term <- factor(table$term, rev(unique(table$term)))
  table$panel <- if (!is.null(table$panel)) factor(table$panel, unique(table$panel))
  ranges <- ggplot2::aes(xmin = .data$conf.low, xmax = .data$conf.high)
  ggplot2::ggplot(table, ggplot2::aes(.data$estimate, .data$term)) +
    (if (!is.null(reference)) ggplot2::geom_vline(xintercept = reference, colour = "grey50")) +
    (if (!is.null(table$conf.low)) {
      ggplot2::geom_linerange(ranges, colour = plot_colours[[2L]], na.rm = TRUE)
    }) +
    ggplot2::geom_point(colour = plot_colours[[2L]], size = 2.4, na.rm = TRUE) +
    (if (!is.null(table$panel)) ggplot2::facet_wrap("panel", scales = "free")) +
    ggplot2::labs(x = label, y = NULL) +
    plot_theme(doubts_of(x))
}

#' Evenly spaced values over the range of some numbers
#' @param x Numeric vector.
#' @noRd
grid_over <- function(x) {
  seq(min(x), max(x), length.out = 80L)
}

#' Points that stay readable however many there are
#' @param count Whole number of points.
#' @noRd
point_size <- function(count) {
  min(2.4, max(0.4, 30 / sqrt(count)))
}
