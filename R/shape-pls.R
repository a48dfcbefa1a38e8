#' How shape covaries with another shape, or with other variables
#'
#' Two-block partial least squares (Rohlf and Corti 2000) finds the pair of axes, one in each block, whose scores covary
#' most, and then further pairs. They are the singular vectors of the covariances between the blocks. The results are
#' those of `two.b.pls()` and `integration.test()` in geomorph. For centred blocks \eqn{X} and \eqn{Y} of \eqn{n} rows,
#' \deqn{X'Y / (n - 1) = U D V', \quad r_{PLS} = \mathrm{cor}(X u_1, Y v_1).}
#'
#' The statistic is the correlation between the first pair of scores, r-PLS. It is tested by permuting one block's
#' specimens. With many variables it is high even for unrelated blocks, so read it beside its p-value. A permutation's
#' axes are found by Lanczos steps, only as exactly as is needed to compare it with the sample. That moves the p-value
#' by less than its Monte Carlo error.
#'
#' Two parts of one alignment covary somewhat through the alignment itself. To avoid that, align each part alone, and
#' give one as `other`.
#'
#' @param other Shapes from [align_shapes()], or a numeric vector, matrix or data frame with a row for each specimen.
#'   Specimens are matched by name, or else taken in order. Those with a missing value are dropped, with a message.
#' @param block In place of `other`, the numbers of some landmarks, which are then set against the rest.
#' @param scale Flag: standardise the columns of `other`? Do so if they are in different units.
#' @param x,object The result.
#' @param axis Whole number: a pair of axes.
#' @param which 1 or 2: the block whose change to show.
#' @param groups For the plot's colours, as in [shape_pca()].
#' @inheritParams shape_anova
#' @inheritParams shape_change
#' @return A list with the first pair's `correlation` and its `p_value`. `axes` is a data frame of each pair's
#'   `singular_value`, its `proportion` of the squared covariance, and its `correlation`, which `tidy()` gives too.
#'   `vectors` and `scores` have a matrix for each block. `plot()` draws one block's scores against the other's, and
#'   [shape_change()] shows what an axis means.
#' @references Rohlf, F. J. and Corti, M. (2000). Use of two-block partial least-squares to study covariation in shape.
#'   *Systematic Biology* 49, 740-753.
#' @seealso [shape_modularity()]
#' @examples
#' fixed <- align_shapes(skulls[1:12, , ])
#' curves <- align_shapes(skulls[13:37, , ], curves = NULL)
#' blocks <- shape_pls(fixed, curves)
#' blocks
#' plot(blocks, groups = sex)
#' @export
shape_pls <- function(
  shapes,
  other = NULL,
  block = NULL,
  scale = FALSE,
  permutations = 999,
  threads = NULL,
  screen = TRUE
) {
  check_shapes(shapes)
  if (is.null(other) == is.null(block)) {
    abort("argument", "Give the second block as {.arg other}, or some landmarks as {.arg block}.")
  }
  blocks <- if (is.null(other)) {
    landmark_blocks(shapes, block)
  } else {
    list(as.matrix(shapes), other_block(other, shapes, check_flag(screen, "screen")))
  }
  rows <- usable_rows(
    list("missing values" = !stats::complete.cases(blocks[[2L]])),
    rownames(blocks[[1L]])
  )
  notes <- c(attr(blocks[[2L]], "order"), dropped_note(length(shapes$size) - length(rows)))
  check_testable(length(rows))
  if (check_flag(screen, "screen")) {
    screen_specimens(shapes, rows, specimen_table(shapes), FALSE)
  }
  blocks <- lapply(blocks, take_rows, rows)
  if (check_flag(scale, "scale")) {
    sds <- apply(blocks[[2L]], 2L, stats::sd)
    blocks[[2L]] <- sweep(blocks[[2L]], 2L, replace(sds, sds == 0, 1), "/")
  }
  fields <- singular_axes(blocks, permutations, threads)
  if (inherits(other, "dimorphia_shapes")) {
    fields$other <- other
    notes <- c(notes, shape_doubts(other))
  }
  methods <- c(
    sprintf(
      "Covariation with %s was found by two-block partial least squares (Rohlf and Corti 2000).",
      if (is.null(other)) {
        "the rest of the landmarks"
      } else {
        count_of(ncol(blocks[[2L]]), "other variable")
      }
    ),
    sprintf(
      "The first pair's correlation was tested by %s.",
      count_of(permutations, "permutation")
    ),
    rows_sentence(length(rows), length(shapes$size) - length(rows))
  )
  new_shape_result(
    c(fields, list(rows = rows, is_split = is.null(other))),
    "shape_pls",
    shapes,
    methods,
    notes
  )
}

#' The coordinates of some landmarks, and of the rest
#' @inheritParams shape_pls
#' @noRd
landmark_blocks <- function(shapes, block) {
  is_first <- row(shapes$consensus) %in% landmark_numbers(block, "block", nrow(shapes$coords))
  if (all(is_first) || !any(is_first)) {
    abort("argument", "{.arg block} must have some of the landmarks, but not all.")
  }
  all <- as.matrix(shapes)
  list(all[, is_first], all[, !is_first])
}

#' The second block as a matrix, in the order of the specimens
#' @inheritParams shape_pls
#' @noRd
other_block <- function(other, shapes, screen) {
  if (inherits(other, "dimorphia_shapes")) {
    return(by_specimen(as.matrix(other), dimnames(other$coords)[3L], "other", shapes))
  }
  if (!(is.data.frame(other) || is.numeric(other)) || length(dim(other)) > 2L) {
    abort(
      "argument",
      "{.arg other} must be shapes, or a numeric vector, matrix or data frame, not {describe(other)}.",
      i = if (length(dim(other)) == 3L) "Align landmarks first, with {.fn align_shapes}."
    )
  }
  labels <- if (!is.data.frame(other)) {
    list(rownames(as.matrix(other)))
  } else if (.row_names_info(other) > 0L) {
    list(rownames(other))
  }
  table <- as.data.frame(if (is.data.frame(other)) other else `rownames<-`(as.matrix(other), NULL))
  names(table) <- make.unique(fill_names(names(table), ncol(table)))
  specimens <- dimnames(shapes$coords)[[3L]]
  names_them <- function(x) !is.numeric(x) && all(name_key(specimens) %in% name_key(x))
  is_key <- is_id_column(names(table)) | is_row_label(table) | vapply(table, names_them, TRUE)
  table <- by_specimen(table, c(table[is_key], labels), "other", shapes)
  if (all(is_key)) {
    abort("data", "{.arg other} has no columns of numbers.")
  }
  columns <- rlang::syms(rlang::set_names(names(table)[!is_key]))
  values <- as.matrix(read_columns(columns, table, baseenv(), "measurement", screen)$data)
  if (screen) {
    screen_slips(values, specimens)
  }
  structure(values, order = attr(table, "order"))
}

#' @param blocks List of two matrices, with a row for each specimen.
#' @inheritParams shape_pls
#' @noRd
singular_axes <- function(blocks, permutations, threads) {
  count <- nrow(blocks[[1L]])
  check_limit(min(count, max(vapply(blocks, ncol, 1L))), "components", "axes")
  request <- list(
    specimens = count,
    first = ncol(blocks[[1L]]),
    permutations = check_permutations(permutations)
  )
  explain <- list(
    constant = "The {c('first', 'second')[culprit]} block does not vary.",
    exact_fit = "The two blocks have no covariance at all."
  )
  found <- run_test(core_shape_pls, t(do.call(cbind, blocks)), request, threads, explain)
  axes <- paste0("PLS", seq_along(found$correlations))
  named <- function(values, rows) matrix(values, ncol = length(axes), dimnames = list(rows, axes))
  list(
    correlation = found$correlations[[1L]],
    p_value = found$p_value,
    axes = data.frame(
      axis = axes,
      singular_value = found$singular_values,
      proportion = found$singular_values^2 / sum(found$singular_values^2),
      correlation = found$correlations
    ),
    vectors = Map(named, found$vectors, lapply(blocks, colnames)),
    scores = lapply(found$scores, named, rownames(blocks[[1L]]))
  )
}

#' @export
print.dimorphia_shape_pls <- function(x, ...) {
  text <- sprintf(
    "The two blocks %s: their first axes correlate at %.3f (%s) among %s, and hold %s of the squared covariance.",
    if (x$p_value <= 0.05) "covary" else "do not clearly covary",
    x$correlation,
    format_p(x$p_value),
    count_of(length(x$rows), "specimen"),
    format_percent(x$axes$proportion[[1L]])
  )
  print_result(x, text, utils::head(x$axes))
}

#' @export
main_table.dimorphia_shape_pls <- function(x) {
  x$axes
}

#' @export
glance.dimorphia_shape_pls <- function(x, ...) {
  glance_row(x, nobs = length(x$rows), correlation = x$correlation, p.value = x$p_value)
}

#' @rdname shape_pls
#' @export
shape_change.dimorphia_shape_pls <- function(x, axis = 1, which = 1, scores = c(-2, 2), ...) {
  check_no_dots(...)
  axis <- check_count(axis, "axis", 1, nrow(x$axes))
  which <- check_count(which, "which", 1, 2)
  shapes <- if (which == 1L || x$is_split) x$shapes else x$other
  if (is.null(shapes)) {
    abort("argument", "The second block is not a shape. Its loadings are in {.code $vectors[[2]]}.")
  }
  step <- stats::setNames(0 * c(shapes$consensus), coordinate_names(shapes))
  step[rownames(x$vectors[[which]])] <- x$vectors[[which]][, axis] *
    stats::sd(x$scores[[which]][, axis])
  change_along(rowMeans(shape_columns(shapes)), step, scores, paste0("PLS", axis), shapes)
}

#' @rdname shape_pls
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_pls <- function(object, groups = NULL, axis = 1, ...) {
  check_no_dots(...)
  axis <- check_count(axis, "axis", 1, nrow(object$axes))
  groups <- specimen_colours(rlang::enquo(groups), object$shapes)
  points <- data.frame(
    x = unname(object$scores[[1L]][, axis]),
    y = unname(object$scores[[2L]][, axis])
  )
  points$group <- groups[object$rows]
  size <- point_size(nrow(points))
  ggplot2::ggplot(points, ggplot2::aes(.data$x, .data$y)) +
    (if (is.null(groups)) {
      ggplot2::geom_point(size = size, colour = plot_colours[[2L]])
    } else {
      list(
        ggplot2::geom_point(ggplot2::aes(colour = .data$group), size = size),
        colour_scale(groups)
      )
    }) +
    ggplot2::labs(
      x = paste0("PLS", axis, " of the first block"),
      y = paste0("PLS", axis, " of the second block"),
      subtitle = paste0(
        sprintf("Correlation %.2f", object$axes$correlation[[axis]]),
        if (axis == 1L) sprintf(" (%s)", format_p(object$p_value))
      )
    ) +
    plot_theme(doubts_of(object))
}
