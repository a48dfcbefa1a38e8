#' Take the effect of size out of shapes
#'
#' Regresses shape on log centroid size, and moves each specimen along that line to the mean size.
#'
#' If the sexes differ in size, one line through both takes some of their own difference for allometry. Give
#' them as `groups`, and the slope is that within them. Check that they share it, by the interaction in
#' [shape_anova()]. To test a difference after size, use that function on the uncorrected shapes.
#'
#' @inheritParams shape_anova
#' @param groups Vector with a value for each specimen, or a column of the landmarks' `"specimens"`, or
#'   `NULL`. A specimen with no group is corrected by the others' slope.
#' @return Shapes whose `coords` and `distance` are corrected, with the `slope` and the mean `log_size` in
#'   `allometry`. [predict()][align_shapes()] corrects new specimens in the same way.
#' @examples
#' corrected <- correct_size(align_shapes(skulls), groups = sex)
#' shape_change(corrected, sex)
#' @export
correct_size <- function(shapes, groups = NULL, screen = TRUE) {
  check_shapes(shapes)
  if (!is.null(shapes$allometry)) {
    abort("argument", "These shapes are already corrected for size.")
  }
  groups <- specimen_groups(rlang::enquo(groups), "groups", shapes) %||%
    factor(character(length(shapes$size)))
  log_sizes <- log(known_size(shapes))
  screen_sizes(shapes, screen)
  spread <- ifelse(is.na(groups), 0, log_sizes - stats::ave(log_sizes, groups))
  if (all(abs(spread) < 1e-6)) {
    abort(
      "data",
      "The specimens do not vary in size{if (nlevels(groups) > 1) ' within the groups' else ''}.",
      i = "They may have been scaled already."
    )
  }
  slope <- array(shape_columns(shapes) %*% spread / sum(spread^2), dim(shapes$consensus))
  remove_allometry(
    shapes,
    list(slope = slope, log_size = mean(log_sizes), groups = nlevels(groups))
  )
}

#' @inheritParams shape_anova
#' @param allometry List of `slope` and `log_size`.
#' @noRd
remove_allometry <- function(shapes, allometry) {
  shapes$allometry <- allometry
  effects <- outer(allometry$slope, log(known_size(shapes)) - allometry$log_size)
  with_coords(shapes, shapes$coords - c(effects))
}
