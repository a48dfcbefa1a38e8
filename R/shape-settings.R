#' Check which landmarks slide, and which are paired
#' @param x Landmarks.
#' @return A list of the same, as integers.
#' @noRd
shape_settings <- function(x, curves, surfaces, slide, pairs, midline) {
  count <- nrow(x)
  curves <- curve_rows(curves, count)
  surfaces <- unique(landmark_numbers(surfaces, "surfaces", count))
  if (length(surfaces) > 0L && ncol(x) == 2L) {
    abort("argument", "{.arg surfaces} needs landmarks in 3D. In 2D, use {.arg curves}.")
  }
  refuse_repeats(
    c(curves[, "slide"], surfaces),
    "A semilandmark can slide on only one curve or surface."
  )

  if (is.null(pairs) && !is.null(midline)) {
    abort("argument", "{.arg midline} is used only with {.arg pairs}.")
  }
  if (!is.null(pairs) && NCOL(pairs) != 2L) {
    abort("argument", "{.arg pairs} must have two columns: the left landmarks and the right.")
  }
  pairs <- matrix(landmark_numbers(pairs, "pairs", count), ncol = 2L)
  midline <- landmark_numbers(midline %||% setdiff(seq_len(count), pairs), "midline", count)
  refuse_repeats(c(pairs, midline), "A landmark can be in only one pair, or on the midline.")
  list(
    curves = curves,
    surfaces = surfaces,
    slide = check_choice(slide, "slide", c("bending", "distance")),
    pairs = pairs,
    midline = midline
  )
}

#' @param numbers Any value: a vector, matrix or data frame of landmarks' numbers, or `NULL`.
#' @param name String: the argument's name.
#' @param count Whole number of landmarks.
#' @noRd
landmark_numbers <- function(numbers, name, count) {
  numbers <- unlist(numbers, use.names = FALSE)
  bad <- if (is.numeric(numbers)) numbers[!numbers %in% seq_len(count)] else numbers
  if (length(bad) > 0L) {
    abort(
      "argument",
      "{.arg {name}} must hold the numbers of landmarks, from 1 to {count}, not {describe(bad[1])}."
    )
  }
  as.integer(numbers)
}

#' @param numbers Integer vector of landmarks.
#' @param rule String.
#' @noRd
refuse_repeats <- function(numbers, rule) {
  if (anyDuplicated(numbers) > 0L) {
    abort("argument", rule, x = "See landmark {first_few(unique(numbers[duplicated(numbers)]))}.")
  }
}

#' The curves as rows of `before`, `slide` and `after`
#' @inheritParams landmark_numbers
#' @inheritParams shape_settings
#' @noRd
curve_rows <- function(curves, count) {
  columns <- c("before", "slide", "after")
  if (is.list(curves) && !is.data.frame(curves)) {
    if (any(lengths(curves) < 3L)) {
      abort("argument", "Each of the {.arg curves} needs three or more points.")
    }
    triples <- function(points) {
      stats::embed(landmark_numbers(points, "curves", count), 3L)[, 3:1]
    }
    curves <- do.call(rbind, lapply(curves, triples))
  }
  named <- match(columns, label_key(colnames(curves)))
  if (!anyNA(named)) {
    curves <- curves[, named, drop = FALSE]
  }
  if (!is.null(curves) && NCOL(curves) != 3L) {
    abort(
      "argument",
      "{.arg curves} must have three columns, {.var {columns}}, or be a list of each curve's points.",
      i = if (is.data.frame(curves) && ncol(curves) == 1L) {
        "The file may use another separator: try {.fn read.csv2}."
      }
    )
  }
  rows <- matrix(
    landmark_numbers(curves, "curves", count),
    ncol = 3L,
    dimnames = list(NULL, columns)
  )
  if (anyDuplicated(rows[, "slide"]) > 0L) {
    rows <- unique(rows)
  }
  pointless <- rows[rows[, "before"] == rows[, "after"], "slide"]
  if (length(pointless) > 0L) {
    abort(
      "argument",
      "Landmark {first_few(pointless)} has no tangent: the points before and after are the same."
    )
  }
  rows
}

#' The settings as the core reads them, counting from 0
#' @param settings List from `shape_settings()`.
#' @inheritParams shape_settings
#' @noRd
core_settings <- function(settings, x) {
  partners <- integer()
  if (nrow(settings$pairs) > 0L) {
    partners <- rep(nrow(x) + 1L, nrow(x))
    partners[c(settings$pairs, settings$midline)] <- c(settings$pairs[, 2:1], settings$midline)
  }
  list(
    landmarks = nrow(x),
    dimensions = ncol(x),
    curves = c(t(settings$curves)) - 1L,
    surfaces = settings$surfaces - 1L,
    slide = settings$slide,
    partners = partners - 1L
  )
}
