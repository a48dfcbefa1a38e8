#' Give curves equal numbers of points
#'
#' Spaces points equally along the straight segments that join a curve's own. An open curve keeps both its ends, and a
#' closed one its first point. [read_landmarks()] does the same to a file's curves, with `resample`.
#'
#' @param x Numeric matrix of points by dimensions, in their order along the curve, or a list with one for each
#'   specimen.
#' @param points Whole number.
#' @param closed Flag: does the last point join the first?
#' @return A matrix for a matrix. For a list, landmarks as from [as_landmarks()], whose `"curves"` let every point slide
#'   but the ends of an open curve. A curve with a missing point is an error.
#' @examples
#' arc <- function(count, height) {
#'   angles <- sort(c(0, pi, runif(count, 0, pi)))
#'   cbind(cos(angles), height * sin(angles))
#' }
#' resample_curves(list(a = arc(40, 1), b = arc(65, 1.2), c = arc(52, 0.9)), 12)
#' @export
resample_curves <- function(x, points, closed = FALSE) {
  if (missing(x) || missing(points)) {
    abort("argument", "Give some curves as {.arg x}, and a number of {.arg points}.")
  }
  points <- check_count(points, "points", 3, limits$landmarks)
  check_flag(closed, "closed")
  is_single <- !is.list(x) || is.data.frame(x)
  x <- if (is_single) list(x) else x
  check_limit(3 * points * length(x), "coordinates", "coordinates")
  curves <- Map(check_curve, x, fill_names(names(x), length(x)))
  request <- list(
    curves = lapply(unname(curves), function(curve) as.double(t(curve))),
    dimensions = vapply(curves, ncol, 1L, USE.NAMES = FALSE),
    points = points,
    closed = closed
  )
  curves[] <- lapply(run_core(core_resample_curves, request), matrix, points, byrow = TRUE)
  if (is_single) {
    return(curves[[1L]])
  }
  x <- as_landmarks(curves)
  as_landmarks(structure(
    x,
    curves = curve_sliders(list(start = 1L, points = points, closed = closed), x)
  ))
}

#' One curve as a matrix
#' @param curve Any value.
#' @param name String.
#' @noRd
check_curve <- function(curve, name) {
  curve <- if (is.data.frame(curve)) as.matrix(curve) else curve
  if (!is.numeric(curve) || !is.matrix(curve) || !ncol(curve) %in% 2:3 || nrow(curve) < 2L) {
    abort(
      "data",
      "Curve {.val {name}} must be a numeric matrix of two or more points, in 2 or 3 columns."
    )
  }
  if (!all(is.finite(curve)) || max(abs(curve)) > 1e100) {
    abort("data", "Curve {.val {name}} has a missing or infinite point.", i = "Remove that row.")
  }
  curve
}

#' @param points Any value: a number of points for each curve.
#' @param name String: the argument's name.
#' @noRd
check_curve_points <- function(points, name) {
  vapply(check_numbers(points, name), check_count, 1L, name, 3, limits$landmarks)
}
