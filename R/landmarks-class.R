#' Landmarks from an array, a list or a data frame
#'
#' Checks coordinates, and gives them the form that [read_landmarks()] gives and that every function
#' for shape takes.
#'
#' @section Data frames:
#' A **wide** data frame has a row for each specimen. Its columns of coordinates are known by their
#' names, such as `x1`, `X.1`, `LM1_x` or `nasion.x`, and may stand in any order. If the names do not
#' give the axes, leave no other numbers in the data, and set `dimensions`.
#'
#' A **long** data frame has a row for each landmark of each specimen, with columns `x`, `y` and
#' perhaps `z`. A landmark that has no row is missing.
#'
#' MorphoJ's `ProcCoord1` or `RawCoord1` and so on run through x, y and any z of each landmark in turn. In ImageJ's
#' results, each `Slice` or `Label` is a specimen.
#'
#' A blank row is not a specimen. Nor is a row of totals or of means, or one such as `SD` or `Max` beside the means. A
#' landmark at 9999 on every axis is missing, as MorphoJ has it. Each of these gets a message.
#'
#' Numbered landmarks are put in the order of their numbers. Others follow a factor's levels, or else
#' the order in which they first appear.
#'
#' @param x Numeric array of landmarks by dimensions by specimens, as geomorph uses; a matrix of
#'   landmarks by dimensions, for one specimen; a list of such matrices; a data frame; or a result of geomorph's
#'   `gpagen()` or `geomorph.data.frame()`.
#' @param id String: the column that names the specimens. By default, one called `id`, `specimen`
#'   or the like.
#' @param landmark String: the column of a long data frame that names the landmarks. By default, one
#'   called `landmark`, `lm` or `point`.
#' @param dimensions 2 or 3, for a wide table whose columns run x, y, (z), x, y, (z) without names
#'   that say so.
#' @param call Environment or call to name in errors, for functions that call this one.
#' @return A numeric array of landmarks by dimensions (2 or 3) by specimens, of class
#'   `dimorphia_landmarks`, which geomorph also accepts. `dimnames(x)[[3]]` names the specimens, and a
#'   missing landmark is `NA` in every coordinate. It has these attributes where they apply, and
#'   `x[i, , j]` keeps them in step:
#'
#'   * `"specimens"`: a data frame of whatever else is known, with a row for each specimen.
#'   * `"curves"`: an integer matrix with a row for each sliding point: `before`, `slide` and `after`.
#'   * `"surfaces"`: an integer vector of the semilandmarks on surfaces.
#'   * `"links"`: an integer matrix with a row for each line of a wireframe.
#'   * `"system"`: `"RAS"` or `"LPS"`, the directions of the axes.
#'
#'   `tidy()` gives the coordinates as a long data frame, and `glance()` counts them.
#' @examples
#' wings <- data.frame(
#'   id = c("a", "b"), sex = c("F", "M"),
#'   x1 = c(0, 0.1), y1 = c(0, 0), x2 = c(4, 4.4), y2 = c(0, 0.2), x3 = c(1, NA), y3 = c(2, NA)
#' )
#' x <- as_landmarks(wings)
#' x
#' x[, , "a"]
#' attr(x, "specimens")
#' @export
as_landmarks <- function(x, id = NULL, landmark = NULL, dimensions = NULL, call = NULL) {
  if (!is.null(call)) {
    rlang::local_error_call(call)
  }
  if (missing(x)) {
    abort("argument", "{.arg x} is missing: give an array or a data frame of landmarks.")
  }
  if (!is.null(dimensions)) {
    dimensions <- check_count(dimensions, "dimensions", 2, 3)
  }
  if (is.matrix(x) && is.numeric(x) && ncol(x) > 3L) {
    x <- table_of_matrix(x, dimensions)
  }
  if (is.data.frame(x)) {
    x <- landmarks_of_table(x, id, landmark, dimensions)
  } else if (!is.null(id) || !is.null(landmark)) {
    abort("argument", "{.arg id} and {.arg landmark} name columns of a data frame.")
  } else if (is_geomorph(x)) {
    x <- landmarks_of_geomorph(x)
  } else if (is.list(x) && !is.object(x)) {
    x <- landmarks_of_list(x)
  }
  check_landmark_array(x, dimensions)

  shape <- c(dim(x), 1L)[1:3]
  labels <- c(dimnames(x), vector("list", 3L))[1:3]
  labels[[3L]] <- fill_names(labels[[3L]], shape[[3L]])
  extras <- check_landmark_extras(attributes(x), shape)
  attributes(x) <- list(dim = shape, dimnames = labels)
  if (!is.double(x)) {
    storage.mode(x) <- "double"
  }
  new_landmarks(settle_missing(x), extras)
}

#' @param coords Double array, with its names.
#' @param extras Named list of attributes. Those with nothing in them are left out.
#' @noRd
new_landmarks <- function(coords, extras) {
  attributes(coords) <- c(
    attributes(coords)[c("dim", "dimnames")],
    extras[lengths(extras) > 0L],
    list(class = c("dimorphia_landmarks", "array"))
  )
  coords
}

#' @inheritParams as_landmarks
#' @noRd
check_landmark_array <- function(x, dimensions) {
  shape <- dim(x)
  is_numbers <- is.numeric(x) || (is.logical(x) && all(is.na(x)))
  if (!is_numbers || !length(shape) %in% 2:3) {
    abort(
      "argument",
      "Landmarks must be a numeric array, a list of matrices or a data frame, not {describe(x)}.",
      i = if (rlang::is_string(x)) "Read a file with {.fn read_landmarks}."
    )
  }
  if (!shape[[2L]] %in% (dimensions %||% 2:3)) {
    abort(
      "data",
      "The array must be landmarks by dimensions ({.or {dimensions %||% 2:3}}) by specimens.",
      x = "It is {paste(shape, collapse = ' by ')}.",
      i = "If it is in another order, rearrange it with {.fn aperm}."
    )
  }
  if (length(x) == 0L) {
    abort("data", "There are no {if (shape[[1L]] == 0L) 'landmarks' else 'specimens'}.")
  }
  check_limit(shape[[1L]], "landmarks", "landmarks")
  check_limit(length(x), "coordinates", "coordinates")
}

#' Call a specimen that has no name by its place
#' @param names Character vector, or `NULL`.
#' @param count Whole number of specimens.
#' @noRd
fill_names <- function(names, count) {
  if (is.null(names)) {
    return(as.character(seq_len(count)))
  }
  blank <- which(is.na(names) | !nzchar(names))
  if (length(blank) > 0L) replace(names, blank, blank) else names
}

#' The attributes that go with the coordinates, which a user may have set by hand
#' @param given Named list: all of an array's attributes.
#' @param shape Three whole numbers.
#' @noRd
check_landmark_extras <- function(given, shape) {
  specimens <- given[["specimens"]]
  if (!is.null(specimens) && (!is.data.frame(specimens) || nrow(specimens) != shape[[3L]])) {
    abort(
      "data",
      "The {.field specimens} attribute must be a data frame with {shape[[3L]]} row{?s}."
    )
  }
  list(
    curves = index_rows(given[["curves"]], "curves", shape[[1L]]),
    surfaces = surface_points(given[["surfaces"]], shape[[1L]]),
    links = index_rows(given[["links"]], "links", shape[[1L]]),
    specimens = specimens,
    system = given[["system"]]
  )
}

#' @param points Any value.
#' @inheritParams index_rows
#' @noRd
surface_points <- function(points, count) {
  if (!is.null(points) && (!is.numeric(points) || !all(points %in% seq_len(count)))) {
    abort("data", "The {.field surfaces} must be numbers from 1 to {count}.")
  }
  as.integer(points)
}

#' Rows of landmarks' numbers, as an integer matrix
#' @param name `"curves"` or `"links"`.
#' @param count Whole number of landmarks.
#' @noRd
index_rows <- function(rows, name, count) {
  if (is.null(rows)) {
    return(NULL)
  }
  columns <- if (name == "curves") c("before", "slide", "after") else c("from", "to")
  if (is.data.frame(rows)) {
    rows <- as.matrix(rows)
  }
  if (!is.numeric(rows) || NCOL(rows) != length(columns) || !all(rows %in% seq_len(count))) {
    abort(
      "data",
      "The {.field {name}} must be a matrix of {length(columns)} columns of numbers from 1 to {count}."
    )
  }
  matrix(as.integer(rows), ncol = length(columns), dimnames = list(NULL, columns))
}

#' Refuse infinities, and make a landmark that lacks one coordinate lack them all
#' @param x Double array with its names, and no class.
#' @noRd
settle_missing <- function(x) {
  # One pass that allocates nothing clears nearly every array.
  if (is.finite(sum(x))) {
    return(x)
  }
  if (any(is.infinite(x))) {
    abort(
      "data",
      "Coordinates must be finite, but {name_landmarks(x, which(is.infinite(x)))} {?is/are} not.",
      i = "Record a missing landmark as {.code NA}."
    )
  }
  shape <- dim(x)
  gaps <- which(is.na(x))
  first <- unique(gaps - (gaps - 1L) %/% shape[[1L]] %% shape[[2L]] * shape[[1L]])
  whole <- c(outer(first, shape[[1L]] * (seq_len(shape[[2L]]) - 1L), "+"))
  if (length(whole) > length(gaps)) {
    partial <- name_landmarks(x, sort(whole[!is.na(x[whole])]))
    inform(
      paste0("Taken as missing, for want of a coordinate: ", toString(partial), "."),
      "partial_landmark"
    )
  }
  x[whole] <- NA_real_
  x
}

#' 'landmark 3 of "a"', for the first few of some cells
#' @param x Array with its names.
#' @param cells Whole numbers: places in `x`.
#' @noRd
name_landmarks <- function(x, cells) {
  shape <- dim(x)
  places <- unique((cells - 1) %% shape[[1L]] + (cells - 1) %/% prod(shape[1:2]) * shape[[1L]])
  shown <- arrayInd(utils::head(places, 5L) + 1, shape[-2L])
  specimens <- encodeString(dimnames(x)[[3L]][shown[, 2L]], quote = "\"")
  c(
    paste("landmark", shown[, 1L], "of", specimens),
    if (length(places) > 5L) paste(length(places) - 5L, "more")
  )
}

#' @inheritParams as_landmarks
#' @noRd
landmarks_of_list <- function(x) {
  if (length(x) == 0L) {
    abort("data", "There are no specimens.")
  }
  names <- fill_names(names(x), length(x))
  x <- lapply(x, function(one) if (is.data.frame(one)) as.matrix(one) else one)
  refuse <- function(bad, rule, hint = NULL) {
    if (any(bad)) {
      abort("data", rule, x = "See {first_few(names[bad], quote = TRUE)}.", i = hint)
    }
  }
  refuse(
    !vapply(x, function(one) is.matrix(one) && (is.numeric(one) || all(is.na(one))), TRUE),
    "Each specimen in a list must be a numeric matrix of landmarks by dimensions."
  )
  shape <- dim(x[[1L]])
  refuse(
    colSums(vapply(x, dim, integer(2L)) != shape) > 0L,
    "Each specimen must have as many landmarks and dimensions as the first.",
    "Give a missing landmark a row of {.code NA}."
  )
  labels <- dimnames(x[[1L]])
  is_shuffled <- function(own, first) !identical(own, first) && setequal(own, first)
  refuse(
    vapply(x, function(one) any(mapply(is_shuffled, dimnames(one)[1:2], labels[1:2])), TRUE),
    "Each specimen must have its rows and columns in the same order as the first."
  )
  coords <- as.double(unlist(x, use.names = FALSE))
  array(coords, c(shape, length(x)), list(labels[[1L]], labels[[2L]], names))
}

#' @export
`[.dimorphia_landmarks` <- function(x, i, j, k, ..., drop = TRUE) {
  chosen <- NextMethod()
  shape <- dim(chosen)
  if (length(shape) != 3L || !shape[[2L]] %in% 2:3) {
    return(unclass(chosen))
  }
  places <- function(index, margin) {
    unname(stats::setNames(seq_len(dim(x)[[margin]]), dimnames(x)[[margin]])[index])
  }
  extras <- attributes(x)[c("curves", "surfaces", "links", "specimens", "system")]
  if (!missing(i)) {
    kept <- places(i, 1L)
    extras$curves <- renumber_rows(extras[["curves"]], kept)
    extras$surfaces <- which(kept %in% extras[["surfaces"]])
    extras$links <- renumber_rows(extras[["links"]], kept)
  }
  if (!missing(j) && !identical(places(j, 2L), 1:3)) {
    extras$system <- NULL
  }
  if (!missing(k) && !is.null(extras[["specimens"]])) {
    extras$specimens <- extras$specimens[places(k, 3L), , drop = FALSE]
    rownames(extras$specimens) <- NULL
  }
  new_landmarks(chosen, extras)
}

#' The rows whose landmarks are all kept, in their new numbers
#' @param rows Integer matrix, or `NULL`.
#' @param kept Integer vector: the old number of each landmark.
#' @noRd
renumber_rows <- function(rows, kept) {
  if (!is.null(rows)) {
    rows[] <- match(rows, kept)
    rows[stats::complete.cases(rows), , drop = FALSE]
  }
}

#' @export
print.dimorphia_landmarks <- function(x, ...) {
  shape <- dim(x)
  if (length(shape) != 3L) {
    print(unclass(x), ...)
    return(invisible(x))
  }
  gaps <- colSums(is.na(unclass(x)[, 1L, , drop = FALSE]))
  extras <- attributes(x)
  lines <- c(
    paragraph(
      sprintf(
        "%s of %s in %dD",
        count_of(shape[[3L]], "specimen"),
        count_of(shape[[1L]], "landmark"),
        shape[[2L]]
      ),
      sprintf("(%s)", extras[["system"]])
    ),
    if (shape[[3L]] > 0L) paste("Specimens:", first_few(dimnames(x)[[3L]], quote = TRUE)),
    if (any(gaps > 0L)) {
      sprintf(
        "Missing: %s, in %s",
        count_of(sum(gaps), "landmark"),
        count_of(sum(gaps > 0L), "specimen")
      )
    },
    if (!is.null(extras[["curves"]])) {
      paste("Curves:", count_of(nrow(extras$curves), "sliding point"))
    },
    if (!is.null(extras[["surfaces"]])) {
      paste("Surfaces:", count_of(length(extras$surfaces), "sliding point"))
    },
    if (!is.null(extras[["links"]])) paste("Wireframe:", count_of(nrow(extras$links), "link")),
    if (!is.null(extras[["specimens"]])) {
      paste("In attr(x, \"specimens\"):", first_few(names(extras$specimens)))
    }
  )
  writeLines(lines)
  invisible(x)
}

#' @export
tidy.dimorphia_landmarks <- function(x, ...) {
  check_no_dots(...)
  axes <- lapply(seq_len(ncol(x)), function(j) c(unclass(x)[, j, ]))
  data.frame(
    specimen = rep(dimnames(x)[[3L]], each = nrow(x)),
    landmark = rownames(x) %||% seq_len(nrow(x)),
    stats::setNames(axes, c("x", "y", "z")[seq_along(axes)])
  )
}

#' @export
glance.dimorphia_landmarks <- function(x, ...) {
  check_no_dots(...)
  glance_row(
    x,
    nobs = dim(x)[[3L]],
    landmarks = nrow(x),
    dimensions = ncol(x),
    missing = sum(is.na(x)) / ncol(x)
  )
}
