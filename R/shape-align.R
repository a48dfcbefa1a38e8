#' Align landmarks, and slide semilandmarks
#'
#' Generalised Procrustes analysis in two or three dimensions. Each specimen is centred, brought to unit
#' centroid size, rotated to the mean shape, and projected on the plane tangent there. Nothing is ever
#' mirrored, and the result does not depend on the specimens' order, units or poses.
#'
#' @section Sliding:
#' A semilandmark slides along its tangent in the specimen as digitised. On a curve, that is parallel to
#' the line through the points before and after. On a surface, it is the plane that best fits the point
#' and its five nearest neighbours, or more where those lie in a row.
#'
#' `"bending"` minimises the bending energy from the mean shape. `"distance"` minimises the Procrustes
#' distance, as Gonzalez et al. (2009) did: it slides further, and can let neighbours pass each other.
#'
#' Left free, all the specimens can drift along a curve together, so that results depend on when the
#' sliding is stopped. Here the mean's semilandmarks are held, along their curves, at the mean of where
#' they were digitised. Sliding then converges, in about ten passes.
#'
#' A tangent leaves a curve that bends. `sliding$off_curve` has how far each point ends from the segments,
#' or the local plane, through the digitised points. If that rivals the variation in shape, there is a warning.
#'
#' With each specimen's mesh, [slide_on_meshes()] keeps the points on the surface itself. `?"shape-geomorph"` says how
#' this sliding differs from geomorph's.
#'
#' @section Coordinates that are already scaled:
#' Procrustes and Bookstein coordinates have lost their sizes, and what little their centroid sizes still vary is an
#' echo of their shapes. They are recognised by sizes that are all equal or all near 1, or by a baseline of length 1.
#' The sizes are then taken from a column of the `"specimens"` called `Csize` or `Centroid Size`. With no such column
#' and no `size`, shape can be analysed, but any use of size is refused.
#'
#' @section Missing landmarks:
#' With `pairs`, a missing landmark is taken from the specimen's mirror image. Any other is placed by the
#' thin-plate spline from the mean shape to the landmarks that the specimen has. Neither uses groups or
#' covariances, so neither makes a difference between groups. An estimate lacks the specimen's own detail,
#' so it does weaken a real one. No specimen need be complete.
#'
#' @section Suspect specimens:
#' A warning names each specimen that fits far better as its mirror image, each that would be ordinary if two
#' landmarks changed places, and each that lies far from the rest: over twice the median distance from the
#' mean, and 4.5 robust sds on the log scale. They stay in the sample as they are.
#'
#' @param x Landmarks from [read_landmarks()], or anything that [as_landmarks()] takes.
#' @param curves Matrix or data frame with a row for each semilandmark on a curve: the numbers of the points
#'   `before`, to `slide`, and `after`. Or a list with a vector for each curve, of its points in order, whose
#'   ends stay fixed. By default, the curves of the file. `NULL` slides none.
#' @param surfaces Vector of the numbers of the semilandmarks on surfaces. By default, those of the file.
#'   `NULL` slides none.
#' @param slide String: `"bending"` or `"distance"`.
#' @param pairs Matrix or data frame with a row for each pair of landmarks, left and right, or `NULL`.
#' @param midline Vector of the landmarks on the midline. By default, all that are in no pair.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @inheritParams growth_dimorphism
#' @param size Positive numbers with one for each specimen, or a column of the landmarks' `"specimens"`: the sizes of
#'   coordinates that are already scaled. With `NULL`, the coordinates give them.
#' @param object Shapes from `align_shapes()`.
#' @param newdata Landmarks of further specimens, in the same order and perhaps with gaps.
#' @param ... Must be empty.
#' @return A list of class `dimorphia_shapes`, with these among its parts:
#'
#'   * `coords`: an array like `x` of the tangent coordinates, to which the `consensus` is added.
#'   * `size`: the centroid sizes before sliding, in the units of `x`, or the sizes given.
#'   * `distance`: each specimen's Procrustes distance from the consensus, in radians.
#'   * `converged`: `TRUE` if the alignment and any sliding settled.
#'   * `estimated`: a logical matrix of landmarks by specimens.
#'   * `suspects`: a data frame of each suspect `specimen`, its `problem`, and the two landmarks if they look swapped.
#'
#'   `predict()` gives the same for new specimens, which are completed, slid and rotated as the sample's
#'   were, and leave it unchanged. See `?"shape-methods"` for the other methods.
#' @references Gonzalez, P. N., Bernal, V. and Perez, S. I. (2009). Analysis of sexual dimorphism of
#'   craniofacial traits using geometric morphometric techniques. *International Journal of
#'   Osteoarchaeology*. \doi{10.1002/oa.1109}
#' @seealso [shape_pca()], [shape_anova()], [shape_change()] and `vignette("skull-shape")`.
#' @examples
#' shapes <- align_shapes(skulls[, , 1:120], slide = "distance")
#' shapes
#' predict(shapes, skulls[, , 121:125])$distance
#' @export
align_shapes <- function(
  x,
  curves = attr(x, "curves"),
  surfaces = attr(x, "surfaces"),
  slide = c("bending", "distance"),
  pairs = NULL,
  midline = NULL,
  threads = NULL,
  screen = TRUE,
  size = NULL
) {
  x <- as_landmarks(x)
  if (dim(x)[[3L]] < 2L || nrow(x) < 3L) {
    abort(
      "data",
      "An alignment needs two or more specimens of three or more landmarks, not {dim(x)[[3]]} of {nrow(x)}.",
      i = "To place a specimen among others, use {.fn predict}."
    )
  }
  screen_landmarks(x, screen)
  settings <- shape_settings(x, curves, surfaces, slide, pairs, midline)
  shapes <- fit_shapes(x, settings, threads)
  shapes <- with_sizes(shapes, rlang::enquo(size), looks_scaled(shapes))
  # The landmarks now have their sizes, so `update()` needs neither.
  origin <- record_inputs(as.call(as.list(match.call())[names(match.call()) != "size"]))
  shapes[c("call", "inputs")] <- list(origin$call, origin$inputs[names(origin$inputs) != "x"])
  report_shapes(shapes)
}

#' @export
refit_plan.dimorphia_shapes <- function(object, formula, changed) {
  if (is.null(object$call)) {
    abort(
      "argument",
      "These shapes were placed among others, or averaged, and have no alignment of their own."
    )
  }
  plan <- new_refit_plan(object, align_shapes, formula)
  plan$inputs$x <- object$landmarks
  plan
}

#' @inheritParams superimpose
#' @noRd
fit_shapes <- function(x, settings, threads) {
  found <- superimpose(core_align_shapes, core_settings(settings, x), x, settings, threads)
  new_shapes(found, x, settings)
}

#' @rdname align_shapes
#' @export
predict.dimorphia_shapes <- function(object, newdata = NULL, threads = NULL, size = NULL, ...) {
  check_no_dots(...)
  if (is.null(newdata)) {
    return(object)
  }
  x <- like_landmarks(newdata, object$landmarks)
  report_shapes(place_shapes(object, x, threads, rlang::enquo(size)))
}

#' @param shapes Shapes from `align_shapes()`.
#' @param x Landmarks, from `like_landmarks()`.
#' @param size Quosure.
#' @inheritParams align_shapes
#' @noRd
place_shapes <- function(shapes, x, threads, size = rlang::quo(NULL)) {
  screen_landmarks(x, !isFALSE(shapes$inputs$screen))
  request <- list(settings = core_settings(shapes$settings, x), frame = shapes$frame)
  found <- superimpose(core_place_shapes, request, x, shapes$settings, threads)
  placed <- new_shapes(found, x, shapes$settings)
  # A specimen of size 1 is ordinary among others of about that size.
  is_scaled <- lacks_size(shapes) ||
    (are_unit_sizes(placed$size, placed) && all(abs(log(shapes$size)) > log(2)))
  placed <- with_sizes(placed, size, is_scaled)
  if (isTRUE(shapes$settings$is_symmetric)) {
    placed <- symmetrised(placed)
  }
  if (is.null(shapes$allometry)) placed else remove_allometry(placed, shapes$allometry)
}

#' Read new specimens, which must have the landmarks of some others
#' @param known Landmarks.
#' @noRd
like_landmarks <- function(newdata, known) {
  # Shapes that were aligned apart have another orientation, so they start again as digitised.
  digitised <- if (inherits(newdata, "dimorphia_shapes")) newdata$landmarks else newdata
  x <- as_landmarks(digitised)
  if (!identical(dim(x)[1:2], dim(known)[1:2])) {
    abort(
      "data",
      "{.arg newdata} must have {nrow(known)} landmarks in {ncol(known)}D, not {nrow(x)} in {ncol(x)}D.",
      i = "Give a missing landmark a row of {.code NA}."
    )
  }
  order <- match_names(rownames(known), list(rownames(x)), "the new landmarks")
  if (is.unsorted(order)) x[order, , , drop = FALSE] else x
}

#' Run an alignment, and word its failures
#' @param entry,request The job: see `run_core()`.
#' @param x Landmarks.
#' @param settings List from `shape_settings()`.
#' @inheritParams place_shapes
#' @noRd
superimpose <- function(entry, request, x, settings, threads) {
  slides <- nrow(settings$curves) + length(settings$surfaces) > 0L
  if (nrow(x) > limits$spline && ((slides && settings$slide == "bending") || anyNA(x))) {
    check_limit(nrow(x), "spline", "landmarks in a thin-plate spline")
  }
  about <- list(specimens = dimnames(x)[[3L]])
  run_core(
    entry,
    list(values = x, request = request),
    NULL,
    threads,
    "Sliding",
    shape_errors,
    about
  )
}

shape_errors <- list(
  no_size = c(
    "Specimen {.val {specimens[culprit]}} has no size that can be computed with.",
    i = "Its landmarks may all coincide. If not, change its units, or look for a code for a missing value."
  ),
  fragment = c(
    "Specimen {.val {specimens[culprit]}} has too few landmarks to estimate the others from.",
    i = "It needs three that are not in a line, or in 3D four that are not in a plane.",
    i = "Leave it out, or give {.arg pairs}."
  ),
  unplaced = c(
    "Landmark {culprit} can't be placed: no specimen has it together with enough of the others.",
    i = "Leave it out."
  ),
  lopsided = c(
    "Specimen {.val {specimens[culprit]}} is far from its mirror image under these {.arg pairs}.",
    i = "Check the pairs. If some landmarks in no pair are off the midline, name the rest in {.arg midline}."
  ),
  crowded = c(
    "The landmarks are too crowded for a thin-plate spline.",
    i = "Leave out those that nearly coincide, or use {.code slide = \"distance\"}."
  )
)

#' @param found List from the core.
#' @inheritParams superimpose
#' @noRd
new_shapes <- function(found, x, settings) {
  names <- dimnames(x)[[3L]]
  estimated <- if (found$had_gaps) is.na(unclass(x)[, 1L, ]) else FALSE
  sliders <- c(settings$curves[, "slide"], settings$surfaces)
  suspects <- c(list(specimen = names[found$suspects$index]), found$suspects)
  structure(
    list(
      coords = `attributes<-`(found$coords, attributes(x)[c("dim", "dimnames")]),
      size = found$size,
      distance = found$distance,
      consensus = matrix(found$frame$consensus, nrow(x), dimnames = dimnames(x)[1:2]),
      converged = found$converged,
      estimated = matrix(estimated, nrow(x), length(names), dimnames = dimnames(x)[-2L]),
      suspects = list2DF(suspects),
      sliding = if (length(sliders) > 0L) {
        list(
          passes = found$passes,
          off_curve = matrix(found$strays, length(sliders), dimnames = list(sliders, names))
        )
      },
      landmarks = x,
      settings = settings,
      frame = found$frame,
      pose = matrix(found$pose, 3L),
      format_version = format_version
    ),
    class = "dimorphia_shapes"
  )
}

#' Say what the user must know of an alignment, and give it back
#' @inheritParams place_shapes
#' @noRd
report_shapes <- function(shapes) {
  # An observer study digitises each specimen several times, so only a later test can refuse repeats.
  report_notes(shapes, c(repeats = "message"))
}

#' @export
notes_of.dimorphia_shapes <- function(x) {
  c(
    scaled_note(x),
    estimated = if (any(x$estimated)) estimated_note(x),
    suspect = if (nrow(x$suspects) > 0L) suspects_note(x$suspects),
    convergence = if (!x$converged) {
      paste(
        "The alignment did not converge.",
        "The specimens may share no shape, or have too few fixed landmarks to hold their semilandmarks."
      )
    },
    off_curve = if (x$converged && !is.null(x$sliding) && strays_far(x)) {
      paste(
        "Semilandmarks ended about as far from their curves as the specimens are from each other.",
        "Space them alike in each specimen, or fix more landmarks. See `$sliding$off_curve`."
      )
    },
    repeated_specimens(x, seq_along(x$size), specimen_table(x))
  )
}

#' Whether sliding off the curves could account for much of the variation at a semilandmark
#' @inheritParams place_shapes
#' @noRd
strays_far <- function(shapes) {
  usual <- max(mean(shapes$distance^2), shapes$frame$norms$typical / 4) / nrow(shapes$coords)
  mean(colMeans(shapes$sliding$off_curve^2) / shapes$size^2) > 0.5 * usual
}

#' @inheritParams place_shapes
#' @noRd
estimated_note <- function(shapes) {
  counts <- colSums(shapes$estimated)
  specimens <- first_few(names(counts)[counts > 0L], quote = TRUE)
  sprintf("Estimated %s, in %s.", count_of(sum(counts), "missing landmark"), specimens)
}

#' @param suspects Data frame.
#' @noRd
suspects_note <- function(suspects) {
  labels <- encodeString(suspects$specimen, quote = "\"")
  swaps <- paste0(" (landmarks ", suspects$first, " and ", suspects$second, " swapped)")
  labels <- paste0(labels, ifelse(is.na(suspects$first), "", swaps))
  one <- function(own, problem) {
    text <- if (length(own) == 1L) "Specimen %s looks %s." else "Specimens %s look %s."
    sprintf(text, first_few(own), problem)
  }
  by_problem <- split(labels, suspects$problem)
  paste(unlist(Map(one, by_problem, names(by_problem))), collapse = " ")
}

check_shapes <- function(shapes) {
  if (missing(shapes) || !inherits(shapes, "dimorphia_shapes")) {
    abort(
      "argument",
      "{.arg shapes} must come from {.fn align_shapes}.",
      i = if (!missing(shapes) && is_geomorph(shapes)) "That takes geomorph's results as they are."
    )
  }
}
