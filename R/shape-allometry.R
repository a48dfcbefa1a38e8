#' How shape changes with size, and whether groups share that
#'
#' Regresses shape on log centroid size, with a slope for each group. Each slope is a vector: its length is how fast
#' shape changes with size, and its direction is how it changes.
#'
#' A specimen's regression score (Drake and Klingenberg 2008) is its place along the slope that the groups share, pooled
#' within them. It is for plotting: the direction is chosen to follow size, so the scores overstate how closely they do.
#'
#' @inheritSection shape_trajectories Comparing vectors
#' @param groups Vector with a value for each specimen, or a column of `data` or of the landmarks' `"specimens"`, or
#'   `NULL`.
#' @param x,object The result.
#' @param group String or whole number: the group whose line to use.
#' @param size Positive numbers: centroid sizes. By default, the group's smallest and largest.
#' @param ... Must be empty.
#' @inheritParams shape_anova
#' @return A list with these among its parts:
#'
#'   * `anova`: the table of [shape_anova()], which `tidy()` gives too. Its interaction tests that all the groups share
#'     a slope.
#'   * `groups` and `pairs`: the slopes' lengths, and their comparisons, as in [shape_trajectories()].
#'   * `slopes`: a matrix of coordinates by groups.
#'   * `scores`: a data frame of each `specimen`, its `group`, `size` and regression `score`, and its `fitted` score.
#'
#'   `predict()` gives the expected shape at each `size`, as an array of landmarks by dimensions by sizes.
#'   [shape_change()] gives the change between two sizes, and `plot()` draws the scores against size.
#' @references Drake, A. G. and Klingenberg, C. P. (2008). The pace of morphological change: historical transformation
#'   of skull shape in St Bernard dogs. *Proceedings of the Royal Society B* 275, 71-76.
#' @examples
#' growth <- shape_allometry(align_shapes(skulls), sex)
#' growth
#' plot(growth)
#' shape_change(growth, group = "M")
#' @export
shape_allometry <- function(
  shapes,
  groups = NULL,
  data = NULL,
  permutations = 999,
  threads = NULL,
  screen = TRUE
) {
  check_shapes(shapes)
  if (!is.null(shapes$allometry)) {
    abort("argument", "These shapes are corrected for size. Give them as they were aligned.")
  }
  shapes <- with_specimen_data(shapes, data)
  groups <- specimen_groups(rlang::enquo(groups), "groups", shapes) %||%
    factor(rep("all", length(shapes$size)))
  design <- grouped_design(shapes, list(groups), NULL, screen)
  groups <- design$groups[[1L]]
  check_group_sizes(groups, 1L, 3L)
  sizes <- known_size(shapes)[design$rows]
  screen_sizes(shapes, screen, design$rows)
  log_size <- log(sizes) - mean(log(sizes))
  spreads <- c(rowsum((log_size - stats::ave(log_size, groups))^2, groups))
  if (any(spreads < 1e-12)) {
    abort("data", "The specimens of {.val {levels(groups)[spreads < 1e-12]}} do not vary in size.")
  }

  count <- nlevels(groups)
  own <- `colnames<-`(
    diag(count)[groups, , drop = FALSE] * log_size,
    paste("size in", levels(groups))
  )
  combinations <- diag(2L * count)[, c(count + seq_len(count), seq_len(count))]
  scheme <- test_scheme(NULL, length(groups))
  found <- compare_vectors(
    shapes,
    design,
    groups,
    own,
    combinations,
    levels(groups),
    permutations,
    scheme,
    threads,
    TRUE
  )
  vectors <- `dimnames<-`(found$vectors, list(coordinate_names(shapes), rep(levels(groups), 2L)))
  fit <- list(
    anova = allometry_anova(shapes, design, log_size, permutations, threads),
    groups = data.frame(group = levels(groups), n = tabulate(groups), found$lengths),
    pairs = found$pairs,
    slopes = vectors[, seq_len(count), drop = FALSE],
    means = vectors[, -seq_len(count), drop = FALSE],
    log_size = mean(log(sizes))
  )
  fit$scores <- regression_scores(fit, shapes[design$rows], groups, spreads)
  methods <- c(
    paste0(
      "Shape was regressed on log centroid size",
      if (count > 1L) ", with a slope for each group",
      "."
    ),
    if (count > 1L) {
      geometry_sentences(scheme, permutations)
    } else {
      scheme_sentence(scheme, permutations)
    },
    rows_sentence(length(groups), length(shapes$size) - length(groups))
  )
  new_shape_result(fit, "shape_allometry", shapes, methods, design$notes)
}

#' @param design List from `grouped_design()`.
#' @param log_size Numeric vector.
#' @inheritParams shape_anova
#' @noRd
allometry_anova <- function(shapes, design, log_size, permutations, threads) {
  groups <- design$groups[[1L]]
  is_grouped <- nlevels(groups) > 1L
  design$x <- stats::model.matrix(if (is_grouped) ~ log_size * groups else ~log_size)
  design$terms <- c("log(size)", if (is_grouped) c("groups", "log(size):groups"))
  anova_table(
    shapes,
    design,
    paste("~", paste(design$terms, collapse = " + ")),
    permutations,
    NULL,
    threads
  )
}

#' @param fit List of each group's `slopes`, and its `means` at the mean `log_size`.
#' @param groups Factor.
#' @param spreads Numeric vector: each group's sum of squares of log size.
#' @inheritParams shape_anova
#' @noRd
regression_scores <- function(fit, shapes, groups, spreads) {
  pooled <- fit$slopes %*% spreads
  along <- function(columns) c(crossprod(columns, pooled)) / sqrt(sum(pooled^2))
  scores <- along(shape_columns(shapes))
  fitted <- along(fit$means)[groups] + along(fit$slopes)[groups] * (log(shapes$size) - fit$log_size)
  data.frame(
    specimen = dimnames(shapes$coords)[[3L]],
    group = groups,
    size = shapes$size,
    score = scores - mean(scores),
    fitted = fitted - mean(scores)
  )
}

#' @rdname shape_allometry
#' @export
predict.dimorphia_shape_allometry <- function(object, size = NULL, group = 1, ...) {
  check_no_dots(...)
  place <- group_place(group, object$groups$group)
  known <- range(object$scores$size[as.integer(object$scores$group) == place])
  size <- check_numbers(size %||% known, "size")
  refuse_rows(size <= 0, size, "{.arg size} must be positive.")
  if (any(abs(log(size) - mean(log(known))) > diff(log(known)))) {
    warn(
      "extrapolation",
      "{.arg size} is far outside the group's own, {first_few(format_size(known))}."
    )
  }
  consensus <- object$shapes$consensus
  shapes <- object$means[, place] + outer(object$slopes[, place], log(size) - object$log_size)
  array(shapes, c(dim(consensus), length(size)), list(rownames(consensus), NULL, format_size(size)))
}

#' @rdname shape_allometry
#' @export
shape_change.dimorphia_shape_allometry <- function(x, size = NULL, group = 1, ...) {
  ends <- predict(x, size, group, ...)
  if (dim(ends)[[3L]] != 2L) {
    abort("argument", "{.arg size} must be two sizes.")
  }
  owner <- if (nrow(x$groups) > 1L) {
    paste(x$groups$group[[group_place(group, x$groups$group)]], "at ")
  }
  new_shape_change(
    matrix(ends, ncol = 2L),
    make.unique(paste0(owner, "size ", dimnames(ends)[[3L]])),
    x$shapes
  )
}

#' @export
print.dimorphia_shape_allometry <- function(x, ...) {
  table <- x$anova
  text <- sprintf(
    "Size explains %.1f%% of the variation in shape (%s).",
    100 * table$r_squared[[1L]],
    format_p(table$p_value[[1L]])
  )
  if (nrow(x$pairs) == 0L) {
    return(print_result(x, text, table[1:6]))
  }
  slopes <- sprintf(
    "The change with size %s between the groups (%s).",
    if (table$p_value[[3L]] <= 0.05) "differs" else "does not clearly differ",
    format_p(table$p_value[[3L]])
  )
  print_result(x, c(text, slopes), table[1:6], x$groups, x$pairs[names(x$pairs) != "z"])
}

#' @export
main_table.dimorphia_shape_allometry <- function(x) {
  x$anova
}

#' @export
glance.dimorphia_shape_allometry <- function(x, ...) {
  glance_row(x, nobs = nrow(x$scores), groups = nrow(x$groups), r.squared = x$anova$r_squared[[1L]])
}

#' @rdname shape_allometry
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_allometry <- function(object, ...) {
  check_no_dots(...)
  ggplot2::ggplot(object$scores, ggplot2::aes(.data$size, .data$score, colour = .data$group)) +
    ggplot2::geom_point(size = point_size(nrow(object$scores))) +
    ggplot2::geom_line(ggplot2::aes(y = .data$fitted), linewidth = 0.8) +
    ggplot2::scale_x_log10() +
    group_scale(nrow(object$groups), aesthetics = "colour") +
    (if (nrow(object$groups) == 1L) ggplot2::guides(colour = "none")) +
    ggplot2::labs(x = "Centroid size, on a log scale", y = "Regression score") +
    plot_theme(doubts_of(object))
}
