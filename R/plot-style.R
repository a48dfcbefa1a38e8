# Okabe and Ito's colours, which stay distinct under each kind of colour blindness.
plot_colours <- c("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

#' @noRd
plot_theme <- function() {
  ggplot2::theme_minimal(base_size = 12) +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      panel.grid.major = ggplot2::element_line(colour = "grey93"),
      axis.line = ggplot2::element_line(colour = "grey40", linewidth = 0.3),
      plot.background = ggplot2::element_rect(fill = "white", colour = NA),
      plot.title.position = "plot",
      plot.subtitle = ggplot2::element_text(size = ggplot2::rel(0.9))
    )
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

#' Draw a plot, and give it back to be changed or saved
#' @param plot A ggplot.
#' @noRd
draw <- function(plot) {
  print(plot)
  invisible(plot)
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
