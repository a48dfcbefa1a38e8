# The axes of each view, so that neighbouring panels share one. A configuration in 2D has only the first.
shape_views <- list("x and y" = c(1L, 2L), "z and y" = c(3L, 2L), "x and z" = c(1L, 3L))

#' Points as a data frame of `x` and `y` in each `view`
#' @param points Matrix of two or three columns.
#' @param ends Matrix like it, for `xend` and `yend`, or `NULL`.
#' @param views Named list of pairs of axes.
#' @noRd
in_views <- function(points, ends = NULL, views = views_of(points)) {
  one <- function(axes, name) {
    columns <- cbind(points[, axes, drop = FALSE], ends[, axes, drop = FALSE])
    dimnames(columns) <- list(NULL, c("x", "y", "xend", "yend")[seq_len(ncol(columns))])
    data.frame(columns, view = factor(rep(name, nrow(columns)), names(shape_views)))
  }
  do.call(rbind, unname(Map(one, views, names(views))))
}

#' @inheritParams in_views
#' @noRd
views_of <- function(points) {
  if (ncol(points) == 2L) shape_views[1L] else shape_views
}

#' @param layers List of ggplot2 layers.
#' @param dimensions 2 or 3.
#' @inheritParams plot_theme
#' @noRd
shape_plot <- function(layers, dimensions, doubts = NULL) {
  blank <- ggplot2::element_blank()
  ggplot2::ggplot(mapping = ggplot2::aes(.data$x, .data$y)) +
    layers +
    (if (dimensions == 3L) ggplot2::facet_wrap("view", ncol = 2L)) +
    ggplot2::coord_equal() +
    plot_theme(doubts) +
    ggplot2::theme(
      panel.grid.major = blank,
      axis.line = blank,
      axis.text = blank,
      axis.title = blank
    )
}

#' A rotation that shows 2D shapes as most were digitised, or else along their principal axes
#' @param shapes Shapes from `align_shapes()`.
#' @noRd
usual_view <- function(shapes) {
  pose <- shapes$pose[1:2, 1:2]
  if (ncol(shapes$coords) == 2L && det(pose) > 0.25) {
    pose / sqrt(det(pose))
  } else {
    diag(ncol(shapes$coords))
  }
}

#' The pairs of landmarks that a wireframe or a curve joins, or `NULL`
#' @param landmarks Landmarks.
#' @param curves Matrix of `before`, `slide` and `after`, or `NULL`.
#' @noRd
known_links <- function(landmarks, curves) {
  links <- rbind(attr(landmarks, "links"), curves[, 1:2], curves[, 2:3])
  if (length(links) > 0L) unique(unname(links))
}

#' The shortest links that join all the landmarks, by Prim's method
#' @inheritParams in_views
#' @noRd
spanning_links <- function(points) {
  across <- t(points)
  gaps <- rep(Inf, nrow(points))
  nearest <- integer(nrow(points))
  newest <- 1L
  for (step in seq_len(nrow(points) - 1L)) {
    gaps[[newest]] <- NA
    squares <- colSums((across - across[, newest])^2)
    nearer <- which(squares < gaps)
    gaps[nearer] <- squares[nearer]
    nearest[nearer] <- newest
    newest <- which.min(gaps)
  }
  cbind(nearest, seq_along(nearest))[-1L, , drop = FALSE]
}

#' @param starts,ends Matrices of points.
#' @param ... Passed to `ggplot2::geom_segment()`.
#' @noRd
segment_layer <- function(starts, ends, ...) {
  ggplot2::geom_segment(
    ggplot2::aes(xend = .data$xend, yend = .data$yend),
    in_views(starts, ends),
    ...
  )
}

#' One configuration's landmarks, and the lines between them
#' @inheritParams in_views
#' @param links Matrix of two columns, or `NULL`.
#' @param colour String.
#' @param size Number, for the points.
#' @noRd
outline_layers <- function(points, links, colour, size = point_size(6L * nrow(points))) {
  c(
    if (!is.null(links)) {
      segment_layer(
        points[links[, 1L], , drop = FALSE],
        points[links[, 2L], , drop = FALSE],
        colour = colour
      )
    },
    ggplot2::geom_point(data = in_views(points), colour = colour, size = size)
  )
}

#' @param configurations List of two matrices.
#' @param labels Two strings.
#' @inheritParams outline_layers
#' @noRd
wireframe_layers <- function(configurations, links, labels) {
  # An empty layer of each colour gives the legend.
  key <- cbind(in_views(configurations[[1L]][1:2, ])[1:2, ], shape = factor(labels, labels))
  c(
    unlist(Map(outline_layers, configurations, list(links), plot_colours[1:2]), recursive = FALSE),
    ggplot2::geom_point(ggplot2::aes(colour = .data$shape), key, alpha = 0),
    group_scale(2L, aesthetics = "colour"),
    ggplot2::guides(colour = ggplot2::guide_legend(override.aes = list(alpha = 1, size = 3)))
  )
}

#' @param from,to Matrices of landmarks.
#' @noRd
arrow_layer <- function(from, to) {
  segment_layer(
    from,
    to,
    colour = plot_colours[[1L]],
    arrow = ggplot2::arrow(20, ggplot2::unit(1.5, "mm"))
  )
}

#' A square grid over `from` in each view, as the spline to `to` bends it
#' @inheritParams arrow_layer
#' @noRd
grid_layer <- function(from, to) {
  ranges <- apply(from, 2L, range)
  cell <- max(diff(ranges)) / 20
  one <- function(axes, name) {
    # Two nodes to a cell, so that the lines can curve between their crossings.
    ticks <- lapply(axes, function(axis) {
      cells <- ceiling(diff(ranges[, axis]) / cell - 1e-9) + 2
      mean(ranges[, axis]) + cell * seq(-cells / 2, cells / 2, by = 0.5)
    })
    places <- expand.grid(lapply(ticks, seq_along))
    nodes <- matrix(0, nrow(places), ncol(from))
    nodes[, axes] <- as.matrix(expand.grid(ticks))
    bent <- matrix(warp_points(from, to, nodes)$points, nrow(nodes))
    lines <- cbind(
      in_views(rbind(bent, bent), views = shape_views[name]),
      line = c(places[[1L]], -places[[2L]])
    )
    lines[lines$line %% 2L == 1L, ]
  }
  views <- views_of(from)
  lines <- do.call(rbind, Map(one, views, names(views)))
  ggplot2::geom_path(ggplot2::aes(group = .data$line), lines, colour = "grey60", linewidth = 0.25)
}

#' @param groups Factor or numbers, from `specimen_colours()`.
#' @noRd
colour_scale <- function(groups) {
  if (is.factor(groups)) {
    group_scale(nlevels(groups))
  } else {
    ggplot2::scale_colour_viridis_c(attr(groups, "label"))
  }
}

#' A statistic beside its values under permutation
#' @param result A result with its `permuted` values and its `p_value`.
#' @param observed Number.
#' @param label String: the statistic's name.
#' @noRd
permutation_plot <- function(result, observed, label) {
  ggplot2::ggplot(data.frame(value = result$permuted), ggplot2::aes(.data$value)) +
    ggplot2::geom_histogram(bins = 40L, fill = "grey65") +
    ggplot2::geom_vline(xintercept = observed, colour = plot_colours[[1L]], linewidth = 1) +
    ggplot2::labs(
      x = label,
      y = "Permutations",
      subtitle = sprintf(
        "The line is the observed %s (%s)",
        format_size(observed),
        format_p(result$p_value)
      )
    ) +
    plot_theme(doubts_of(result))
}
