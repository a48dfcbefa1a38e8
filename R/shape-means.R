#' The mean shape of each specimen, family or species
#'
#' Averages repeated digitisations, or the members of a group, in the present alignment.
#'
#' @param by Vector with a value for each specimen, or a column of `data` or of the landmarks' `"specimens"`.
#' @inheritParams shape_anova
#' @return Shapes with one specimen for each value of `by`, named by it. Its size is the mean size, and it keeps the
#'   columns that are constant within every group.
#' @examples
#' sexes <- mean_shapes(align_shapes(skulls), sex)
#' sexes$size
#' @export
mean_shapes <- function(shapes, by, data = NULL, screen = TRUE) {
  check_shapes(shapes)
  shapes <- with_specimen_data(shapes, data)
  by <- needed_groups(rlang::enquo(by), "by", shapes)
  rows <- grouped_specimens(by, 1L, shapes)
  # A mean would hide a slip from every later check.
  screen_sizes(shapes, screen, rows)
  text <- sprintf("The shapes were averaged within each of %s.", count_of(nlevels(by), "group"))
  averaged_shapes(shapes[rows], by[rows], text)
}

#' @param groups Factor with no gaps.
#' @param sentence String, for the methods.
#' @param means Numbers: the coordinates of each group in turn.
#' @inheritParams shape_anova
#' @noRd
averaged_shapes <- function(
  shapes,
  groups,
  sentence,
  means = group_means(shape_columns(shapes), groups)
) {
  places <- as.integer(groups)
  first <- match(seq_len(nlevels(groups)), places)
  averaged <- with_coords(shapes[first], means)
  dimnames(averaged$coords)[[3L]] <- levels(groups)
  averaged$size <- c(group_means(rbind(shapes$size), groups))
  averaged$estimated <- group_means(shapes$estimated + 0, groups) > 0
  if (!is.null(shapes$sliding)) {
    averaged$sliding$off_curve <- group_means(shapes$sliding$off_curve, groups)
  }
  suspects <- shapes$suspects
  suspects$index <- places[suspects$index]
  averaged$suspects <- suspects[!duplicated(suspects$index), ]

  extras <- attributes(averaged$landmarks)[c("curves", "surfaces", "links", "specimens")]
  is_constant <- function(column) identical(c(column), c(take_rows(column, first[places])))
  known <- attr(shapes$landmarks, "specimens")
  extras$specimens <- extras$specimens[vapply(known, is_constant, TRUE)]
  attr(extras$specimens, "order") <- NULL
  unit <- off_tangent_plane(averaged$coords, averaged$consensus)
  averaged$landmarks <- new_landmarks(
    unit * rep(averaged$size, each = length(shapes$consensus)),
    extras
  )
  averaged$settings$averaging <- c(shapes$settings$averaging, sentence)
  averaged$call <- NULL
  averaged
}
