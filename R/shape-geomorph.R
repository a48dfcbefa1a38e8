#' Working with geomorph
#'
#' `as_geomorph()` gives aligned shapes as a `geomorph.data.frame`, for `procD.lm()` and the like. Their `$coords` go
#' wherever geomorph takes an array. In the other direction, [align_shapes()] takes a result of `gpagen()` or a
#' `geomorph.data.frame` as it is, with its `Csize` as the size, and slides nothing again unless it is told to. A
#' `geomorph.data.frame` can also be the `data` of any analysis.
#'
#' | geomorph or RRPP | Here |
#' |---|---|
#' | `gpagen()` | [align_shapes()] |
#' | `gm.prcomp()` | [shape_pca()] |
#' | `procD.lm()` | [shape_anova()], with `equal_scatter = TRUE` for the same test |
#' | `procD.pgls()` | [shape_anova()] with a `tree`, whose help says where the two differ |
#' | `pairwise()` | [compare_groups()][compare_groups.dimorphia_shapes], or [shape_allometry()] for slopes |
#' | `trajectory.analysis()` | [shape_trajectories()] |
#' | `bilat.symmetry()` | [shape_symmetry()] |
#' | `two.b.pls()`, `integration.test()` | [shape_pls()] |
#' | `modularity.test()` | [shape_modularity()] |
#' | `physignal()` | [phylogenetic_signal()] |
#' | `morphol.disparity()` | [shape_disparity()] |
#' | `digitsurface()`, `warpRefMesh()` | [place_semilandmarks()], [warp_mesh()] |
#'
#' @section Why slid results differ:
#' With no semilandmarks the two alignments agree to rounding. With them they differ, most often by a few per cent in
#' the variance of each principal component, and by more where the points are sparse on a tight curve.
#'
#' | | `gpagen()` | `align_shapes()` |
#' |---|---|---|
#' | Tangents | Found again after each slide | Those of the specimen as digitised |
#' | The mean's semilandmarks | Free to move along their curves | Held at the mean of where they were digitised |
#' | Stopping | At a loose tolerance, or after `max.iter` passes | When the mean stops moving |
#'
#' A tangent leaves a curve that bends. If it is found again from the slid points, each pass starts from where the last
#' left the curve, and the errors add up. And if nothing holds the mean, all the specimens can drift along a curve
#' together, so the answer depends on when the passes stop. Ours has neither freedom, so it converges to one answer.
#'
#' To continue an analysis that geomorph began, give `align_shapes()` the result of `gpagen()`.
#'
#' @inheritParams shape_anova
#' @return A list of class `geomorph.data.frame`: `coords`, `Csize` if the sizes are known, and what is known of the
#'   specimens, with text as factors. geomorph need not be installed.
#' @examples
#' theirs <- as_geomorph(align_shapes(skulls))
#' names(theirs)
#' align_shapes(theirs)
#' @name shape-geomorph
#' @export
as_geomorph <- function(shapes, data = NULL) {
  check_shapes(shapes)
  known <- as.list(attr(with_specimen_data(shapes, data)$landmarks, "specimens"))
  own <- list(coords = shapes$coords)
  own$Csize <- if (!lacks_size(shapes)) stats::setNames(shapes$size, dimnames(shapes$coords)[[3L]])
  known <- lapply(known[!names(known) %in% names(own)], function(x) {
    if (is.character(x)) factor(x) else x
  })

  structure(c(own, known), class = "geomorph.data.frame")
}
