#' The change from one shape to another
#'
#' Compares the means of two groups, the two ends of a principal component, or any two configurations.
#' `plot()` draws the change as a thin-plate-spline grid, as wireframes, or as arrows. A change in 3D is shown
#' in three projections, and each grid is the plane through the centre.
#'
#' @param x Shapes from [align_shapes()], components from [shape_pca()], a matrix of landmarks, or the result of
#'   [shape_allometry()], [shape_trajectories()], [shape_symmetry()], [shape_pls()] or [shape_cva()], whose help says
#'   what change it shows.
#' @param groups Vector of two values, with one for each specimen, or a column of the landmarks'
#'   `"specimens"`. The change runs from the first level to the second: from female to male.
#' @param component Whole number.
#' @param scores Two numbers: the scores to compare, in standard deviations.
#' @param to Matrix of landmarks, which is aligned with `x`.
#' @param object The result.
#' @param type String: `"grid"`, `"wireframe"` or `"displacement"`.
#' @param magnify Number to multiply the change by. By default, a round number that makes it visible.
#'   The plot says which.
#' @param links Matrix with a row for each pair of landmarks to join. By default, the landmarks' `"links"`
#'   and their curves. A wireframe with neither joins the nearest landmarks into a tree.
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return A list of the shapes `from` and `to`, the Procrustes `distance` between them, and the
#'   `bending_energy` of the spline, whose kernel is \eqn{r^2 \log r^2} in 2D and \eqn{-r} in 3D. `glance()`
#'   gives those two, and `tidy()` each landmark's displacement.
#' @examples
#' shapes <- align_shapes(skulls)
#' sexes <- shape_change(shapes, sex)
#' sexes
#' plot(sexes)
#' plot(shape_change(shape_pca(shapes), component = 1), type = "wireframe")
#' @export
shape_change <- function(x, ...) {
  UseMethod("shape_change")
}

#' @rdname shape_change
#' @export
shape_change.dimorphia_shapes <- function(x, groups, ...) {
  check_no_dots(...)
  groups <- specimen_groups(rlang::enquo(groups), "groups", x)
  check_two_groups(groups, "groups")
  rows <- grouped_specimens(groups, 1L, x)
  change <- new_shape_change(group_means(shape_columns(x)[, rows], groups[rows]), levels(groups), x)
  change$notes <- c(attr(groups, "order"), change$notes)
  change
}

#' @rdname shape_change
#' @export
shape_change.dimorphia_shape_pca <- function(x, component = 1, scores = c(-2, 2), ...) {
  check_no_dots(...)
  component <- check_count(component, "component", 1, length(x$variance))
  step <- x$loadings[, component] * sqrt(x$variance[[component]])
  change_along(x$centre, step, scores, paste0("PC", component), x$shapes)
}

#' The change between two places on an axis
#' @param centre,step Numeric vectors that begin with the coordinates: their mean, and their change in one sd.
#' @param axis String: its name.
#' @inheritParams shape_change
#' @inheritParams new_shape_change
#' @noRd
change_along <- function(centre, step, scores, axis, shapes) {
  if (
    length(check_numbers(scores, "scores")) != 2L ||
      scores[[1L]] == scores[[2L]] ||
      any(abs(scores) > 100)
  ) {
    abort("argument", "{.arg scores} must be two different numbers of standard deviations.")
  }
  ends <- centre + outer(step, scores)
  labels <- sprintf("%s at %+g sd", axis, scores)
  new_shape_change(ends[seq_along(shapes$consensus), ], labels, shapes)
}

#' @rdname shape_change
#' @export
shape_change.default <- function(x, to, ...) {
  check_no_dots(...)
  if (!is.matrix(x) || missing(to) || !identical(dim(x), dim(to))) {
    abort(
      "argument",
      "{.arg x} must be shapes, their components, or a matrix of landmarks of the same size as {.arg to}."
    )
  }
  both <- suppressMessages(
    align_shapes(list(from = x, to = to)),
    c("dimorphia_message_repeats", "dimorphia_message_scaled")
  )
  new_shape_change(shape_columns(both), c("the first shape", "the second"), both)
}

#' @param ends Matrix of two columns of coordinates.
#' @param labels Two strings.
#' @param shapes Shapes from `align_shapes()`.
#' @noRd
new_shape_change <- function(ends, labels, shapes) {
  check_limit(nrow(shapes$coords), "spline", "landmarks in a thin-plate spline")
  from <- replace(shapes$consensus, TRUE, ends[, 1L])
  to <- replace(shapes$consensus, TRUE, ends[, 2L])
  structure(
    list(
      from = from,
      to = to,
      labels = labels,
      distance = sqrt(sum((to - from)^2)),
      bending_energy = warp_points(from, to, NULL)$bending_energy,
      links = known_links(shapes$landmarks, shapes$settings$curves),
      view = usual_view(shapes),
      notes = c(character(), doubts_of(shapes)),
      methods = method_sentences(shapes),
      format_version = format_version
    ),
    class = "dimorphia_shape_change"
  )
}

#' Where the thin-plate spline between two configurations takes some points
#' @param from,to Matrices of landmarks.
#' @param points Matrix, or `NULL`.
#' @noRd
warp_points <- function(from, to, points) {
  request <- list(dimensions = ncol(from), from = rbind(from, points), to = to)
  run_core(core_warp, request, explain = shape_errors)
}

#' @export
print.dimorphia_shape_change <- function(x, ...) {
  moved <- tidy(x)
  figures <- format_size(c(x$distance, x$bending_energy))
  say(paragraph(
    sprintf("From %s to %s,", x$labels[[1L]], x$labels[[2L]]),
    sprintf(
      "the Procrustes distance is %s and the bending energy %s.",
      figures[[1L]],
      figures[[2L]]
    ),
    sprintf(
      "The landmarks that move most are %s.",
      first_few(utils::head(moved$landmark[order(-moved$length)], 3L))
    ),
    notes_of(x)
  ))
  invisible(x)
}

#' @export
method_sentences.dimorphia_shape_change <- function(fit) {
  text <- "The change from %s to %s was described by a thin-plate spline."
  c(fit$methods, sprintf(text, fit$labels[[1L]], fit$labels[[2L]]))
}

#' @export
summary.dimorphia_shape_change <- function(object, ...) {
  tidy(object, ...)
}

#' @rdname shape_change
#' @export
tidy.dimorphia_shape_change <- function(x, ...) {
  check_no_dots(...)
  moves <- `dimnames<-`(x$to - x$from, list(NULL, c("x", "y", "z")[seq_len(ncol(x$to))]))
  data.frame(
    landmark = rownames(x$to) %||% seq_len(nrow(moves)),
    moves,
    length = sqrt(rowSums(moves^2))
  )
}

#' @rdname shape_change
#' @export
glance.dimorphia_shape_change <- function(x, ...) {
  check_no_dots(...)
  glance_row(x, x[c("distance", "bending_energy")])
}

#' @rdname shape_change
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_change <- function(
  object,
  type = c("grid", "wireframe", "displacement"),
  magnify = NULL,
  links = object$links,
  ...
) {
  check_no_dots(...)
  type <- check_choice(type, "type", c("grid", "wireframe", "displacement"))
  magnify <- magnification(magnify, object)
  from <- object$from %*% object$view
  to <- from + magnify * (object$to - object$from) %*% object$view
  links <- index_rows(links, "links", nrow(from)) %||% if (type == "wireframe") spanning_links(from)
  layers <- switch(
    type,
    grid = c(grid_layer(from, to), outline_layers(to, links, plot_colours[[2L]])),
    wireframe = wireframe_layers(list(from, to), links, object$labels),
    displacement = c(outline_layers(from, links, "grey55"), arrow_layer(from, to))
  )
  magnified <- if (magnify != 1) paste0(", magnified ", magnify, " times")
  subtitle <- paste0("From ", object$labels[[1L]], " to ", object$labels[[2L]], magnified)
  shape_plot(layers, ncol(from), doubts_of(object)) + ggplot2::labs(subtitle = subtitle)
}

#' @param change A change in shape.
#' @inheritParams shape_change
#' @noRd
magnification <- function(magnify, change) {
  steps <- c(1, 2, 3, 5, 10, 20, 50)
  check_number(magnify %||% max(1, steps[steps * change$distance <= 0.12]), "magnify", 0, 1e6)
}
