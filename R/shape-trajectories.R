#' Compare dimorphism in shape between species or populations
#'
#' Phenotypic trajectory analysis with two states (Collyer and Adams 2007). Each group's dimorphism is the vector from
#' its mean female to its mean male. Its length is how much the sexes differ, and its direction is how they differ. The
#' lengths and angles are those of `trajectory.analysis()` in RRPP.
#'
#' @section Comparing vectors:
#' Sampling error makes a vector seem longer than it is, the more so in a small sample or with many landmarks. The
#' `corrected_length` is \eqn{\sqrt{\max(0, \|d\|^2 - v)}}, where \eqn{v} is the expected squared error of the vector
#' \eqn{d}. Error also widens angles: two vectors of pure error are about 90 degrees apart. Each pair has three tests.
#'
#' * `p_value`: the two vectors are equal. This is the interaction, by the default test of [shape_anova()].
#' * `p_length`: they have one length. The statistic is the difference in \eqn{\|d\|^2 - v}.
#' * `p_angle`: they have one direction. The statistic is the angle.
#'
#' The last two are by the wild bootstrap. Each specimen's residual, over the root of one less its leverage, gets a
#' random sign, and is added to vectors of the corrected lengths that share their length or their direction. None of the
#' p-values is adjusted for the number of pairs.
#'
#' @param sex,groups Vectors with a value for each specimen, or columns of `data` or of the landmarks' `"specimens"`.
#'   `sex` has two values, which may be any two states.
#' @param x,object The result.
#' @param group String or whole number: whose change from female to male [shape_change()] is to show.
#' @inheritParams shape_anova
#' @inheritParams compare_groups.dimorphia_shapes
#' @return A list with these among its parts:
#'
#'   * `groups`: a data frame of each `group`, its `n`, and the `length` and `corrected_length` of its vector.
#'   * `pairs`: a data frame with a row for each `first` and `second` group, which `tidy()` gives too. It has the
#'     `distance` between their vectors, the second's `length_difference` from the first, the `angle` in degrees, and
#'     the tests.
#'   * `means`: an array of coordinates by sexes by groups.
#'
#'   `plot()` draws the vectors on the first two principal components of those means.
#' @references Collyer, M. L. and Adams, D. C. (2007). Analysis of two-state multivariate phenotypic change in
#'   ecological studies. *Ecology* 88, 683-692.
#' @examples
#' # The simulated skulls are of one population, so these two halves should not differ.
#' halves <- shape_trajectories(align_shapes(skulls), sex, rep_len(c("east", "west"), 125))
#' halves
#' plot(halves)
#' @export
shape_trajectories <- function(
  shapes,
  sex,
  groups,
  covariates = NULL,
  data = NULL,
  permutations = 999,
  threads = NULL,
  screen = TRUE
) {
  check_shapes(shapes)
  shapes <- with_specimen_data(shapes, data)
  factors <- list(
    needed_groups(rlang::enquo(sex), "sex", shapes),
    needed_groups(rlang::enquo(groups), "groups", shapes)
  )
  design <- grouped_design(shapes, factors, covariates, screen)
  sex <- design$groups[[1L]]
  groups <- design$groups[[2L]]
  check_two_groups(sex, "sex")
  check_group_sizes(groups, 2L, 1L)
  cells <- interaction(sex, groups, sep = " of ")
  check_group_sizes(cells, 4L, 2L)

  each <- diag(nlevels(groups))
  combinations <- cbind(each %x% c(-1, 1), each %x% c(1, 0))
  scheme <- test_scheme(NULL, length(cells))
  found <- compare_vectors(
    shapes,
    design,
    cells,
    NULL,
    combinations,
    levels(groups),
    permutations,
    scheme,
    threads,
    TRUE
  )
  starts <- found$vectors[, -seq_len(nlevels(groups))]
  means <- array(
    rbind(starts, starts + found$vectors[, seq_len(nlevels(groups))]),
    c(nrow(starts), 2L, nlevels(groups)),
    list(coordinate_names(shapes), levels(sex), levels(groups))
  )
  fields <- list(
    groups = data.frame(group = levels(groups), n = tabulate(groups), found$lengths),
    pairs = found$pairs,
    means = means,
    adjusted = design$adjusted
  )
  methods <- c(
    sprintf(
      "The vectors from %s to %s were compared between groups by trajectory analysis (Collyer and Adams 2007)%s.",
      levels(sex)[[1L]],
      levels(sex)[[2L]],
      design$adjusted
    ),
    geometry_sentences(scheme, permutations),
    rows_sentence(length(cells), length(shapes$size) - length(cells))
  )
  new_shape_result(fields, "trajectories", shapes, methods, c(design$notes, found$notes))
}

#' @inheritParams count_draws
#' @noRd
geometry_sentences <- function(scheme, permutations) {
  c(
    scheme_sentence(scheme, permutations),
    "Lengths and angles were tested by a wild bootstrap that allows for the length that sampling error adds."
  )
}

#' What some pairs of vectors come to
#' @param pairs Data frame from `compare_vectors()`.
#' @noRd
geometry_verdict <- function(pairs) {
  if (nrow(pairs) > 1L) {
    text <- "Of the %d pairs, %d differ in its amount and %d in its direction, at the 5%% level with Holm's adjustment."
    count <- function(p) sum(stats::p.adjust(p, "holm") <= 0.05)
    return(sprintf(text, nrow(pairs), count(pairs$p_length), count(pairs$p_angle)))
  }
  verdict <- function(p) {
    paste0(ifelse(p <= 0.05, "differs", "does not clearly differ"), " (", format_p(p), ")")
  }
  text <- "Between %s, its amount %s, and its direction %s."
  sprintf(text, pair_names(pairs), verdict(pairs$p_length), verdict(pairs$p_angle))
}

#' @export
print.dimorphia_trajectories <- function(x, ...) {
  sexes <- colnames(x$means)
  most <- which.max(x$groups$corrected_length)
  text <- sprintf(
    "The change in shape from %s to %s is estimated to be greatest in %s%s.",
    sexes[[1L]],
    sexes[[2L]],
    x$groups$group[[most]],
    x$adjusted
  )
  if (x$groups$corrected_length[[most]] == 0) {
    text <- sprintf(
      "No group changes more from %s to %s than sampling error would make it.",
      sexes[[1L]],
      sexes[[2L]]
    )
  }
  print_result(x, c(text, geometry_verdict(x$pairs)), x$groups, x$pairs[names(x$pairs) != "z"])
}

#' @export
main_table.dimorphia_trajectories <- function(x) {
  x$pairs
}

#' @export
glance.dimorphia_trajectories <- function(x, ...) {
  glance_row(x, nobs = sum(x$groups$n), groups = nrow(x$groups))
}

#' @rdname shape_trajectories
#' @export
shape_change.dimorphia_trajectories <- function(x, group = 1, ...) {
  check_no_dots(...)
  place <- group_place(group, x$groups$group)
  new_shape_change(
    x$means[,, place],
    paste(colnames(x$means), "of", x$groups$group[[place]]),
    x$shapes
  )
}

#' @rdname shape_trajectories
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_trajectories <- function(object, ...) {
  check_no_dots(...)
  pca <- stats::prcomp(t(matrix(object$means, nrow(object$means))))
  shares <- format_percent(pca$sdev^2 / sum(pca$sdev^2))
  sexes <- colnames(object$means)
  means <- data.frame(
    x = pca$x[, 1L],
    y = pca$x[, 2L],
    sex = factor(sexes, sexes),
    group = factor(rep(object$groups$group, each = 2L), object$groups$group)
  )
  ggplot2::ggplot(means, ggplot2::aes(.data$x, .data$y, colour = .data$group)) +
    ggplot2::geom_path(linewidth = 0.8) +
    ggplot2::geom_point(ggplot2::aes(shape = .data$sex), size = 3, fill = "white", stroke = 1) +
    ggplot2::scale_shape_manual(NULL, values = c(21L, 17L)) +
    group_scale(nrow(object$groups), aesthetics = "colour") +
    ggplot2::coord_equal() +
    ggplot2::labs(
      x = paste0("PC1 of the means (", shares[[1L]], ")"),
      y = paste0("PC2 (", shares[[2L]], ")"),
      subtitle = sprintf("Each line runs from %s to %s", sexes[[1L]], sexes[[2L]])
    ) +
    plot_theme(doubts_of(object))
}
