#' Slide semilandmarks on each specimen's own surface
#'
#' Each pass slides the semilandmarks towards the mean shape, along the tangent planes of the specimen's mesh, and then
#' drops them on its nearest point (Gunz et al. 2005). A point on a curve slides along the line through its neighbours,
#' and is dropped likewise. A point never drops on a face that looks the other way, so it does not cross a thin bone. As
#' in [align_shapes()], the mean's semilandmarks are held where they were on average, so the sample does not drift.
#'
#' Every mesh is in memory at once, at about 30 MB for a million triangles.
#'
#' @param x Landmarks in 3D with none missing, or anything that [as_landmarks()] takes.
#' @param meshes A folder of meshes, a character vector of files for [read_mesh()], or a list of those or of rgl's
#'   `mesh3d`. They are matched to the specimens by their names or their files', or else taken in order. A mesh that its
#'   specimen's landmarks do not lie on is an error.
#' @param passes Whole number. The first moves the points furthest. A mesh is not smooth, so they never quite stop.
#' @inheritParams align_shapes
#' @return Landmarks, in each specimen's own place and units. They have no `"curves"` or `"surfaces"`, so that
#'   [align_shapes()] does not slide them off again. Their curves are kept as `"links"`.
#' @references Gunz, P., Mitteroecker, P. and Bookstein, F. L. (2005). Semilandmarks in three dimensions. In Slice, D.
#'   E. (ed.), *Modern Morphometrics in Physical Anthropology*, 73-98.
#' @seealso [place_semilandmarks()], whose example goes on to slide.
#' @inherit place_semilandmarks examples
#' @export
slide_on_meshes <- function(
  x,
  meshes,
  curves = attr(x, "curves"),
  surfaces = attr(x, "surfaces"),
  slide = c("bending", "distance"),
  passes = 3,
  threads = NULL,
  screen = TRUE
) {
  x <- screen_landmarks(as_landmarks(x), screen)
  meshes <- specimen_meshes(if (!missing(meshes)) meshes, x)
  settings <- shape_settings(x, curves, surfaces, slide, NULL, NULL)
  if (nrow(settings$curves) + length(settings$surfaces) == 0L) {
    abort("argument", "There is nothing to slide: give {.arg surfaces} or {.arg curves}.")
  }
  if (anyNA(x)) {
    abort(
      "data",
      "Sliding on meshes needs every landmark, but {name_landmarks(x, which(is.na(x)))} {?is/are} missing.",
      i = "Leave out those specimens, or those landmarks."
    )
  }
  if (dim(x)[[3L]] < 2L || nrow(x) < 4L) {
    abort("data", "Sliding needs two or more specimens of four or more landmarks.")
  }
  if (settings$slide == "bending") {
    check_limit(nrow(x), "spline", "landmarks in a thin-plate spline")
  }
  request <- list(
    settings = core_settings(settings, x),
    specimens = c(x),
    passes = check_count(passes, "passes", 1, 1000)
  )
  x[] <- run_on_meshes(core_slide_on_meshes, request, meshes, dimnames(x)[[3L]], threads, "Sliding")
  as_landmarks(structure(
    x,
    links = known_links(x, settings$curves),
    curves = NULL,
    surfaces = NULL
  ))
}

#' Place a template's semilandmarks on each specimen
#'
#' Warps the template to each specimen by the thin-plate spline through the landmarks that both have, and drops each of
#' its other points on the nearest point of the specimen's mesh. Slide them afterwards, with [slide_on_meshes()].
#'
#' On a thin bone, the nearest point may be on the inside. With `template_mesh`, a point drops only on a surface that
#' faces as it does on the template. Look at the result with [view_3d()]: where the landmarks are few, a point can still
#' land on the wrong part.
#'
#' @param x Landmarks in 3D, or anything that [as_landmarks()] takes. Missing ones stay missing.
#' @param template Matrix of three columns, or landmarks of one specimen: those of `x`, and then the semilandmarks.
#' @param template_mesh The template's own mesh, as a file or a `mesh3d`, or `NULL`.
#' @inheritParams slide_on_meshes
#' @return Landmarks with the template's further points, which are added to their `"surfaces"`.
#' @examples
#' # Three simulated domes, each with five landmarks and a mesh.
#' steps <- seq(-1, 1, length.out = 21)
#' grid <- as.matrix(expand.grid(steps, steps))
#' dome <- function(points, height) cbind(points, height * (2 - rowSums(points^2)))
#' corners <- c(outer(1:20, 21 * 0:19, "+"))
#' quads <- rbind(corners, corners + 1, corners + 22, corners + 21)
#' heights <- c(0.3, 0.4, 0.5)
#' meshes <- lapply(heights, function(height) {
#'   structure(list(vb = t(dome(grid, height)), ib = quads), class = "mesh3d")
#' })
#' marks <- cbind(c(-1, 1, 1, -1, 0), c(-1, -1, 1, 1, 0))
#' x <- as_landmarks(lapply(heights, dome, points = marks))
#'
#' template <- dome(rbind(marks, as.matrix(expand.grid(-1:2 / 3 - 0.15, -1:2 / 3 - 0.15))), 0.4)
#' placed <- place_semilandmarks(x, meshes, template)
#' placed
#' shapes <- align_shapes(slide_on_meshes(placed, meshes))
#'
#' # The first dome's mesh, warped to the mean shape.
#' mean_dome <- warp_mesh(meshes[[1]], shapes$landmarks[, , 1], shapes$consensus)
#' @export
place_semilandmarks <- function(
  x,
  meshes,
  template,
  template_mesh = NULL,
  threads = NULL,
  screen = TRUE
) {
  x <- screen_landmarks(as_landmarks(x), screen)
  meshes <- specimen_meshes(if (!missing(meshes)) meshes, x)
  template <- one_configuration(if (!missing(template)) template, "template")
  if (nrow(template) <= nrow(x)) {
    abort(
      "argument",
      "{.arg template} must have the specimens' {nrow(x)} landmarks, and then some more."
    )
  }
  check_limit(nrow(x), "spline", "landmarks in a thin-plate spline")
  shape <- c(dim(template), dim(x)[[3L]])
  check_limit(prod(shape), "coordinates", "coordinates")
  if (!is.null(template_mesh)) {
    meshes <- c(meshes, list(core_mesh(template_mesh, "the template")))
  }
  request <- list(landmarks = nrow(x), template = c(template), specimens = core_gaps(x))
  placed <- run_on_meshes(
    core_place_template,
    request,
    meshes,
    dimnames(x)[[3L]],
    threads,
    "Placing"
  )
  extras <- attributes(x)[c("curves", "surfaces", "links", "specimens", "system")]
  extras$surfaces <- c(attr(x, "surfaces"), seq(nrow(x) + 1L, nrow(template)))
  placed <- array(
    replace(placed, !is.finite(placed), NA),
    shape,
    list(rownames(template), NULL, dimnames(x)[[3L]])
  )
  new_landmarks(placed, extras)
}

#' Warp a mesh to another shape
#'
#' Carries every vertex by the thin-plate spline that takes the mesh's landmarks to some others. For the mean female and
#' male, give the `from` and the `to` of a [shape_change()]. Only the landmarks are the mean's: the detail between them
#' is still the specimen's own, so start from a specimen near the mean.
#'
#' @param mesh A file for [read_mesh()], or rgl's `mesh3d`.
#' @param from Matrix of three columns: landmarks that lie on the mesh.
#' @param to Matrix like it: where they are to go.
#' @inheritParams align_shapes
#' @return A `mesh3d` of triangles, in the place and units of `to`.
#' @inherit place_semilandmarks examples
#' @export
warp_mesh <- function(mesh, from, to, threads = NULL) {
  mesh <- core_mesh(if (!missing(mesh)) mesh, "`from`")
  from <- one_configuration(if (!missing(from)) from, "from")
  to <- one_configuration(if (!missing(to)) to, "to")
  if (nrow(from) != nrow(to)) {
    abort("argument", "{.arg from} has {nrow(from)} landmarks, but {.arg to} has {nrow(to)}.")
  }
  check_limit(nrow(from), "spline", "landmarks in a thin-plate spline")
  request <- list(from = c(from), to = c(to))
  new_mesh(run_on_meshes(core_warp_mesh, request, list(mesh), "from", threads, "Warping"))
}

#' One whole specimen in 3D, as a matrix
#' @param x Any value.
#' @param name String: the argument's name.
#' @noRd
one_configuration <- function(x, name) {
  x <- if (is.array(x) || is.data.frame(x)) as_landmarks(x)
  if (!identical(dim(x)[2:3], c(3L, 1L)) || anyNA(x) || max(abs(x)) > 1e30) {
    abort("argument", "{.arg {name}} must be one specimen's landmarks in 3D, with none missing.")
  }
  matrix(x, nrow(x), dimnames = list(rownames(x), NULL))
}
