#' Principal components of shape or form
#'
#' The components of shape are the relative warps. Form adds log centroid size to the tangent coordinates,
#' unstandardised, so that its first component is mostly size and the shape that goes with it.
#'
#' @param shapes Shapes from [align_shapes()].
#' @param form Flag: include size?
#' @inheritParams growth_dimorphism
#' @param object,x The result.
#' @param newdata Landmarks of further specimens, as digitised, or `NULL` for the sample's own scores.
#' @param groups Vector with a value for each specimen, or a column of the landmarks' `"specimens"`, or
#'   `NULL`. Each group gets a colour and an ellipse, and a measurement gets a colour scale.
#' @param tree,species A phylogeny to draw through the specimens, and their species: see [phylogenetic_signal()].
#'   In this phylomorphospace, each node is at its maximum-likelihood state under Brownian motion.
#' @param components Two whole numbers: the axes to plot.
#' @param level Number: the share of a normal group that its ellipse holds.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return A list of class `dimorphia_shape_pca`, with each component's `variance` and `proportion`, the
#'   specimens' `scores`, and the `loadings` about the `centre`. Their rows run through every x, every y,
#'   any z, and then log size. Components with no variance are left out.
#'
#'   `predict()` gives scores, `tidy()` and `summary()` the variances, and `augment()` the scores beside what
#'   is known of the specimens. [shape_change()] shows what a component means.
#' @examples
#' warps <- shape_pca(align_shapes(skulls), form = TRUE)
#' warps
#' plot(warps, groups = sex)
#' @export
shape_pca <- function(shapes, form = FALSE, screen = TRUE) {
  check_shapes(shapes)
  screen_sizes(shapes, check_flag(screen, "screen") & check_flag(form, "form"))
  pca <- principal_components(shapes, form, NULL)
  structure(
    c(pca, list(shapes = shapes, format_version = format_version)),
    class = "dimorphia_shape_pca"
  )
}

#' @inheritParams shape_pca
#' @param rows Integer vector of the specimens to use, or `NULL` for all.
#' @noRd
principal_components <- function(shapes, form, rows) {
  coords <- if (is.null(rows)) shapes$coords else shapes$coords[,, rows, drop = FALSE]
  count <- dim(coords)[[3L]]
  check_limit(min(count, length(shapes$consensus)), "components", "principal components")
  request <- list(
    specimens = count,
    log_sizes = if (form) log(known_size(shapes)[rows %||% TRUE]) else double()
  )
  found <- run_core(core_shape_pca, list(values = coords, request = request))
  if (length(found$variance) == 0L) {
    abort("data", "The specimens do not vary in {if (form) 'form' else 'shape'}.")
  }
  components <- paste0("PC", seq_along(found$variance))
  variables <- c(coordinate_names(shapes), if (form) "log_size")
  list(
    variance = found$variance,
    proportion = found$variance / sum(found$variance),
    scores = matrix(found$scores, count, dimnames = list(dimnames(coords)[[3L]], components)),
    loadings = matrix(found$loadings, length(variables), dimnames = list(variables, components)),
    centre = stats::setNames(found$centre, variables),
    form = form
  )
}

#' @inheritParams shape_pca
#' @noRd
coordinate_names <- function(shapes) {
  paste0(c("x", "y", "z")[col(shapes$consensus)], row(shapes$consensus))
}

#' @rdname shape_pca
#' @export
predict.dimorphia_shape_pca <- function(object, newdata = NULL, threads = NULL, ...) {
  check_no_dots(...)
  if (is.null(newdata)) {
    return(object$scores)
  }
  x <- like_landmarks(newdata, object$shapes$landmarks)
  component_scores(object, report_shapes(place_shapes(object$shapes, x, threads)))
}

#' @param pca List from `principal_components()`.
#' @param placed Shapes, in the alignment that the components came from.
#' @noRd
component_scores <- function(pca, placed) {
  columns <- rbind(shape_columns(placed), if (pca$form) log(known_size(placed)))
  `rownames<-`(crossprod(columns - pca$centre, pca$loadings), dimnames(placed$coords)[[3L]])
}

#' @export
print.dimorphia_shape_pca <- function(x, ...) {
  first <- seq_len(min(2L, length(x$variance)))
  say(paragraph(
    c("The first component holds", "The first two components hold")[[length(first)]],
    sprintf("%s of the variation in", format_percent(sum(x$proportion[first]))),
    sprintf(
      "%s among %s.",
      if (x$form) "form (shape and size)" else "shape",
      count_of(nrow(x$scores), "specimen")
    ),
    sprintf(
      "It takes %d of the %d to hold 95%%.",
      sum(cumsum(x$proportion) < 0.95) + 1L,
      length(x$variance)
    )
  ))
  print(utils::head(tidy(x)), digits = 3L, row.names = FALSE)
  print_notes(doubts_of(x))
  invisible(x)
}

#' @export
notes_of.dimorphia_shape_pca <- function(x) {
  notes_of(x$shapes)
}

#' @export
method_sentences.dimorphia_shape_pca <- function(fit) {
  text <- "Principal components were taken of the covariance of the tangent coordinates%s."
  c(method_sentences(fit$shapes), sprintf(text, if (fit$form) " and log centroid size" else ""))
}

#' @export
summary.dimorphia_shape_pca <- function(object, ...) {
  tidy(object, ...)
}

#' @rdname shape_pca
#' @export
tidy.dimorphia_shape_pca <- function(x, ...) {
  check_no_dots(...)
  data.frame(
    component = colnames(x$scores),
    variance = x$variance,
    proportion = x$proportion,
    cumulative = cumsum(x$proportion)
  )
}

#' @rdname shape_pca
#' @export
glance.dimorphia_shape_pca <- function(x, ...) {
  check_no_dots(...)
  glance_row(
    x,
    nobs = nrow(x$scores),
    form = x$form,
    components = length(x$variance),
    total_variance = sum(x$variance)
  )
}

#' @rdname shape_pca
#' @export
augment.dimorphia_shape_pca <- function(x, ...) {
  cbind(tidy(x$shapes, ...), `rownames<-`(x$scores, NULL))
}

#' @rdname shape_pca
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_pca <- function(
  object,
  groups = NULL,
  components = 1:2,
  level = 0.68,
  tree = NULL,
  species = NULL,
  ...
) {
  check_no_dots(...)
  groups <- specimen_colours(rlang::enquo(groups), object$shapes)
  if (length(components) != 2L) {
    abort("argument", "{.arg components} must be two numbers.")
  }
  most <- length(object$variance)
  components <- vapply(components, check_count, 1L, "components", 1, most)
  titles <- paste0("PC", components, " (", format_percent(object$proportion[components]), ")")
  scores <- object$scores[, components]
  branches <- if (!is.null(tree)) {
    branch_layers(scores, tree, specimen_species(rlang::enquo(species), object$shapes))
  }
  ordination_plot(scores, groups, check_number(level, "level", 0, 1), branches) +
    plot_theme(doubts_of(object)) +
    ggplot2::labs(
      x = titles[[1L]],
      y = titles[[2L]],
      subtitle = paste0(
        if (object$form) "Form space" else "Shape space",
        if (is.factor(groups)) ellipse_text(level)
      )
    )
}

#' @param scores Matrix of two columns.
#' @param groups Factor, numbers or `NULL`, from `specimen_colours()`.
#' @param below List of layers to draw first.
#' @inheritParams shape_pca
#' @noRd
ordination_plot <- function(scores, groups, level, below = NULL) {
  points <- data.frame(x = unname(scores[, 1L]), y = unname(scores[, 2L]))
  points$group <- c(groups)
  size <- point_size(nrow(points))
  layers <- if (is.null(groups)) {
    ggplot2::geom_point(size = size, colour = plot_colours[[2L]])
  } else if (!is.factor(groups)) {
    list(ggplot2::geom_point(ggplot2::aes(colour = .data$group), size = size), colour_scale(groups))
  } else {
    ellipses <- do.call(rbind, lapply(split(points, groups), group_ellipse, level))
    list(
      if (!is.null(ellipses)) {
        ggplot2::geom_polygon(
          ggplot2::aes(colour = .data$group, fill = .data$group),
          ellipses,
          alpha = 0.08
        )
      },
      ggplot2::geom_point(ggplot2::aes(colour = .data$group, fill = .data$group), size = size),
      group_scale(nlevels(groups))
    )
  }
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y)) + below + layers + ggplot2::coord_equal()
}

#' @inheritParams shape_pca
#' @noRd
ellipse_text <- function(level) {
  paste0(", with ellipses that hold ", format_percent(level), " of each group")
}

#' @param points Data frame of one `group`'s `x` and `y`.
#' @inheritParams shape_pca
#' @noRd
group_ellipse <- function(points, level) {
  if (nrow(points) < 3L) {
    return(NULL)
  }
  axes <- eigen(stats::var(points[c("x", "y")]), symmetric = TRUE)
  angles <- seq(0, 2 * pi, length.out = 91L)[-1L]
  edge <- axes$vectors %*%
    (sqrt(pmax(axes$values, 0) * stats::qchisq(level, 2)) * rbind(cos(angles), sin(angles)))
  data.frame(
    x = mean(points$x) + edge[1L, ],
    y = mean(points$y) + edge[2L, ],
    group = points$group[[1L]]
  )
}
