#' Methods for aligned shapes
#'
#' [predict()][align_shapes()] and [update()] work too.
#'
#' @param x,object Shapes from [align_shapes()]. `plot()` also takes landmarks as they were read.
#' @param groups Vector with a value for each specimen, or a column of the landmarks' `"specimens"`, or `NULL`.
#' @param specimen Whole number or string: which specimen to draw, with its landmarks numbered.
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return `tidy()` gives a row for each specimen: its `size`, its `distance` from the consensus, how many
#'   landmarks were `estimated`, any `problem`, and whatever else is known of it. `as.matrix()` gives its
#'   tangent coordinates, so that [dist()] gives the distances between specimens. `plot()` draws every
#'   specimen's landmarks about the consensus.
#' @examples
#' plot(skulls, specimen = 1)
#' shapes <- align_shapes(skulls)
#' summary(shapes)
#' plot(shapes, groups = sex)
#' @name shape-methods
NULL

#' @export
print.dimorphia_shapes <- function(x, ...) {
  about <- glance(x)
  say(c(
    paste0(
      format_count(about$nobs),
      if (about$nobs == 1L) " specimen" else " specimens",
      " of ",
      format_count(about$landmarks),
      " landmarks in ",
      about$dimensions,
      "D, aligned",
      if (!is.null(x$allometry)) " and corrected for size",
      ". The median centroid size is ",
      format_size(stats::median(x$size)),
      ", and the median Procrustes distance from the consensus ",
      format_size(stats::median(x$distance)),
      ".",
      if (!x$converged) " The alignment did not converge."
    ),
    if (!is.null(x$sliding)) sliding_note(x),
    if (about$estimated > 0L) estimated_note(x),
    if (about$suspects > 0L) suspects_note(x$suspects)
  ))
  invisible(x)
}

#' @param shapes Shapes that were slid.
#' @noRd
sliding_note <- function(shapes) {
  off <- shapes$sliding$off_curve
  paste0(
    format_count(nrow(off)),
    " of the landmarks slid to the least ",
    c(bending = "bending energy", distance = "Procrustes distance")[[shapes$settings$slide]],
    ". They ended ",
    signif(mean(off), 2L),
    " from their ",
    if (length(shapes$settings$surfaces) > 0L) "curves and surfaces" else "curves",
    " on average and ",
    signif(max(off), 2L),
    " at most, in the data's units."
  )
}

#' @rdname shape-methods
#' @export
summary.dimorphia_shapes <- function(object, ...) {
  table <- tidy(object, ...)[1:5]
  furthest <- utils::head(table[order(-table$distance), ])
  structure(list(shapes = object, furthest = furthest), class = "dimorphia_shapes_summary")
}

#' @export
print.dimorphia_shapes_summary <- function(x, ...) {
  print(x$shapes)
  writeLines("The specimens furthest from the consensus:")
  print(replace(x$furthest, is.na(x$furthest), ""), digits = 3L, row.names = FALSE)
  invisible(x)
}

#' @rdname shape-methods
#' @export
tidy.dimorphia_shapes <- function(x, ...) {
  check_no_dots(...)
  table <- list(
    specimen = dimnames(x$coords)[[3L]],
    size = x$size,
    distance = x$distance,
    estimated = as.integer(colSums(x$estimated)),
    problem = x$suspects$problem[match(seq_along(x$size), x$suspects$index)]
  )
  table <- c(table, attr(x$landmarks, "specimens"))
  list2DF(stats::setNames(table, make.unique(names(table))))
}

#' @rdname shape-methods
#' @export
glance.dimorphia_shapes <- function(x, ...) {
  check_no_dots(...)
  data.frame(
    nobs = length(x$size),
    landmarks = nrow(x$coords),
    dimensions = ncol(x$coords),
    semilandmarks = NROW(x$sliding$off_curve),
    estimated = sum(x$estimated),
    suspects = nrow(x$suspects),
    converged = x$converged
  )
}

#' @rdname shape-methods
#' @export
as.matrix.dimorphia_shapes <- function(x, ...) {
  `dimnames<-`(t(shape_columns(x)), list(dimnames(x$coords)[[3L]], coordinate_names(x)))
}

#' @rdname shape-methods
#' @export
plot.dimorphia_shapes <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
}

#' @rdname shape-methods
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shapes <- function(object, groups = NULL, ...) {
  check_no_dots(...)
  groups <- specimen_groups(rlang::enquo(groups), "groups", object, environment())
  view <- usual_view(object)
  cloud <- in_views(matrix(aperm(object$coords, c(1L, 3L, 2L)), ncol = ncol(view)) %*% view)
  size <- point_size(nrow(cloud))
  points <- if (is.null(groups)) {
    ggplot2::geom_point(data = cloud, colour = plot_colours[[6L]], size = size)
  } else {
    cloud$group <- rep(groups, each = nrow(object$coords), length.out = nrow(cloud))
    c(
      ggplot2::geom_point(ggplot2::aes(colour = .data$group), cloud, size = size, alpha = 0.6),
      group_scale(nlevels(groups), aesthetics = "colour"),
      ggplot2::guides(colour = ggplot2::guide_legend(override.aes = list(alpha = 1, size = 3)))
    )
  }
  links <- known_links(object$landmarks, object$settings$curves)
  shape_plot(c(points, outline_layers(object$consensus %*% view, links, "black", size)), ncol(view))
}

#' @rdname shape-methods
#' @export
plot.dimorphia_landmarks <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
}

#' @rdname shape-methods
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_landmarks <- function(object, specimen = 1, ...) {
  check_no_dots(...)
  names <- dimnames(object)[[3L]]
  place <- match(specimen, if (is.numeric(specimen)) seq_along(names) else names)
  if (length(place) != 1L || is.na(place)) {
    abort(
      "{.arg specimen} must be one specimen's number or name, not {describe(specimen)}.",
      "argument"
    )
  }
  points <- matrix(unclass(object)[,, place], nrow(object))
  known <- which(!is.na(points[, 1L]))
  links <- renumber_rows(known_links(object, attr(object, "curves")), known)
  points <- points[known, , drop = FALSE]
  numbers <- cbind(in_views(points), number = known)
  layers <- c(
    outline_layers(points, links, plot_colours[[2L]]),
    ggplot2::geom_text(
      ggplot2::aes(label = .data$number),
      numbers,
      vjust = -0.7,
      size = 3,
      check_overlap = TRUE
    )
  )
  shape_plot(layers, ncol(points)) + ggplot2::labs(subtitle = names[[place]])
}
