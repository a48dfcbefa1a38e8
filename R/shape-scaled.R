# Coordinates that were scaled before they came have lost their sizes. Their `settings$lacks_size` says so, and whatever
# uses size asks `known_size()`.

#' @param shapes Shapes from `align_shapes()`.
#' @noRd
lacks_size <- function(shapes) {
  isTRUE(shapes$settings$lacks_size)
}

#' The note that says so, or `NULL`
#' @inheritParams lacks_size
#' @noRd
scaled_note <- function(shapes) {
  if (lacks_size(shapes)) {
    c(
      scaled = "The coordinates were scaled already, so size can't be used. Give it with `align_shapes(size = )`."
    )
  }
}

#' The sizes, or a refusal
#' @inheritParams lacks_size
#' @noRd
known_size <- function(shapes) {
  if (lacks_size(shapes)) {
    abort(
      c("scaled", "data"),
      "These coordinates were scaled already, so they do not hold the specimens' sizes.",
      x = "Their centroid sizes run only from {signif(min(shapes$size), 4)} to {signif(max(shapes$size), 4)}.",
      i = "Give the true sizes, with {.code align_shapes(x, size = )}.",
      i = "Or use shape alone: leave size out of a formula, or set {.code form = FALSE}."
    )
  }
  shapes$size
}

#' Refuse a `size` or a `Csize` that would be the centroid size of scaled coordinates
#' @param names Character vector: the variables that are asked for.
#' @param table Data frame from `specimen_table()`.
#' @inheritParams lacks_size
#' @noRd
check_size_use <- function(names, table, shapes) {
  asked <- table[names(table) %in% names & (names(table) == "size" | is_size_column(names(table)))]
  is_echo <- function(sizes) {
    identical(as.vector(sizes), shapes$size) || are_unit_sizes(sizes, shapes)
  }
  if (lacks_size(shapes) && any(vapply(asked, is_echo, TRUE))) {
    known_size(shapes)
  }
}

#' @param names Character vector of columns' names.
#' @noRd
is_size_column <- function(names) {
  grepl("^(centroid[._ ]?|c)size$", names, ignore.case = TRUE, useBytes = TRUE)
}

#' Whether every size is 1, but for what a Procrustes fit or a tangent projection does to it
#' @param sizes Vector.
#' @inheritParams lacks_size
#' @noRd
are_unit_sizes <- function(sizes, shapes) {
  is_near <- function(slack) is.numeric(sizes) && all(abs(sizes - 1) <= 0.01 + slack, na.rm = TRUE)
  # Either changes a size by half the square of its distance, and leaves the specimen centred.
  is_centred <- function() {
    isTRUE(all(abs(colMeans(unclass(shapes$landmarks), na.rm = TRUE)) < 0.01))
  }
  is_near(0) || (is_near(max(shapes$distance)^2) && is_centred())
}

#' @inheritParams lacks_size
#' @noRd
looks_scaled <- function(shapes) {
  is_constant <- diff(range(log(shapes$size))) < 1e-4 && max(shapes$distance) > 1e-3
  is_constant || are_unit_sizes(shapes$size, shapes) || has_unit_baseline(shapes$landmarks)
}

#' Whether two landmarks are 1 apart on the x axis in every specimen, as in Bookstein's coordinates
#' @param x Landmarks.
#' @noRd
has_unit_baseline <- function(x) {
  first <- .subset(x, TRUE, TRUE, 1L)
  on_axis <- which(
    rowSums(abs(first[, -1L, drop = FALSE])) < 1e-6 & round(first[, 1L], 6L) %in% (-1:2 / 2)
  )
  stays <- vapply(
    on_axis,
    function(j) isTRUE(all(abs(.subset(x, j, TRUE, TRUE) - first[j, ]) < 1e-6)),
    TRUE
  )
  sum(stays) == 2L && abs(abs(diff(first[on_axis[stays], 1L])) - 1) < 1e-6
}

#' Give shapes, and their landmarks, the sizes that the user or the file has for them
#' @param size Quosure.
#' @param is_scaled Flag: have the coordinates lost their own?
#' @inheritParams lacks_size
#' @noRd
with_sizes <- function(shapes, size, is_scaled) {
  shapes$settings$lacks_size <- NULL
  sizes <- if (!rlang::quo_is_null(size)) specimen_values(size, "size", shapes)
  if (is.null(sizes) && is_scaled) {
    known <- attr(shapes$landmarks, "specimens")
    column <- names(known)[is_size_column(names(known))]
    sizes <- if (length(column) == 1L) known[[column]]
    # geomorph's `Csize` of coordinates that it was given scaled is no better than they are.
    if (!is.numeric(sizes) || are_unit_sizes(sizes, shapes)) {
      shapes$settings$lacks_size <- TRUE
      return(shapes)
    }
    if (column != "Csize") {
      inform(
        sprintf("The coordinates were scaled already, so their sizes are taken from `%s`.", column),
        "size"
      )
    }
  }
  if (is.null(sizes)) shapes else resized(shapes, sizes)
}

#' @param sizes Vector with a value for each specimen.
#' @inheritParams lacks_size
#' @noRd
resized <- function(shapes, sizes) {
  check_numeric(sizes, "size")
  sizes <- as.double(sizes)
  refuse_rows(
    is.na(sizes) | sizes < 1e-40 | sizes > 1e40,
    sizes,
    "{.arg size} must be a positive number for every specimen.",
    dimnames(shapes$coords)[[3L]]
  )
  ratios <- sizes / shapes$size
  shapes$landmarks <- shapes$landmarks * rep(ratios, each = length(shapes$consensus))
  if (!is.null(shapes$sliding)) {
    shapes$sliding$off_curve <- sweep(shapes$sliding$off_curve, 2L, ratios, "*")
  }
  shapes$size <- sizes
  shapes
}
