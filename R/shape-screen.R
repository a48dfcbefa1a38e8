#' Refuse a landmark whose coordinates are all one code for missing, far from the specimen's others
#' @param x Landmarks, which are given back.
#' @param screen Flag: look at all?
#' @noRd
screen_landmarks <- function(x, screen) {
  if (!check_flag(screen, "screen")) {
    return(x)
  }
  first <- .subset(x, TRUE, 1L, TRUE)
  tied <- which(first == .subset(x, TRUE, 2L, TRUE))
  for (j in unique((tied[first[tied] %in% missing_codes] - 1L) %/% nrow(x) + 1L)) {
    points <- matrix(.subset(x, TRUE, TRUE, j), nrow(x))
    is_code <- points[, 1L] %in% missing_codes & rowSums(points != points[, 1L]) == 0L
    rest <- stats::na.omit(points[!is_code, , drop = FALSE])
    distances <- sqrt(colSums((t(points) - colMeans(rest))^2))
    far <- which(is_code & distances > 3 * max(distances[!is_code], 0, na.rm = TRUE))
    if (nrow(rest) > 2L && length(far) > 0L) {
      abort(
        c("missing_code", "data"),
        "Specimen {.val {dimnames(x)[[3]][j]}} seems to have a code for a missing landmark.",
        x = "Landmark {first_few(far)} is at {points[far[1], 1]} on every axis, far from the others.",
        i = "Record it as {.code NA}, or read the file with {.code missing = {points[far[1], 1]}}.",
        screen_remedy
      )
    }
  }
  x
}

#' A note on specimens that are in a sample more than once, or `NULL`
#'
#' Files often number their specimens afresh, so an id that repeats counts only if its shapes are alike.
#'
#' @param rows Integer vector of the specimens in use.
#' @param table Data frame with a row for each specimen, in which to look for ids.
#' @param modelled List of columns. Replicates that one of these tells apart from the rest are allowed for.
#' @inheritParams specimen_table
#' @noRd
repeated_specimens <- function(shapes, rows, table, modelled = list()) {
  names <- dimnames(shapes$coords)[[3L]][rows]
  columns <- function(among) shape_columns(shapes)[, rows[among], drop = FALSE]
  first <- function(x) match(x, x)
  are_alike <- function(id) {
    copies <- which(first(id) != seq_along(id) & !is.na(id))
    usual <- 2 * mean(shapes$distance[rows]^2)
    length(copies) > 0L &&
      stats::median(colSums((columns(copies) - columns(first(id)[copies]))^2)) < 0.5 * usual
  }
  ids <- lapply(table[is_id_column(names(table))], function(id) key_text(id[rows]))
  twins <- complex(
    real = signif(shapes$size[rows], 10L),
    imaginary = signif(shapes$distance[rows], 10L)
  )
  keys <- c(list(names), Filter(are_alike, c(ids, list(twins))))
  is_modelled <- function(key) {
    any(vapply(modelled, function(x) identical(first(x), first(key)), TRUE))
  }
  repeated <- unlist(lapply(Filter(Negate(is_modelled), keys), function(key) {
    which(duplicated(key, incomparables = NA))
  }))
  if (length(repeated) > 0L) {
    text <- "Some specimens are duplicated, or were digitised more than once: %s."
    c(repeats = sprintf(text, first_few(unique(names[sort(repeated)]), quote = TRUE)))
  }
}

#' Refuse repeated specimens and slips of size, in an analysis that takes the specimens as independent
#' @param uses_size Flag: does the analysis?
#' @inheritParams repeated_specimens
#' @noRd
screen_specimens <- function(shapes, rows, table, uses_size, modelled = list()) {
  note <- repeated_specimens(shapes, rows, table, modelled)
  if (!is.null(note)) {
    abort(
      c("repeats", "data"),
      "{note}",
      x = "Counted as different specimens, they would show differences that are not there.",
      i = "Keep one of each, as in {.code shapes[!duplicated(id)]}, or average them with {.fn mean_shapes}.",
      i = "In {.fn shape_anova}, add {.code (1 | id)} to the formula.",
      i = "If they are different specimens, use {.code screen = FALSE}."
    )
  }
  if (uses_size) {
    screen_sizes(shapes, TRUE, rows)
  }
}

#' Refuse a slip in the sizes, such as one specimen's wrong scale
#' @inheritParams screen_landmarks
#' @inheritParams repeated_specimens
#' @noRd
screen_sizes <- function(shapes, screen, rows = seq_along(shapes$size)) {
  if (check_flag(screen, "screen")) {
    screen_slips(cbind(size = shapes$size[rows]), rows)
  }
}

#' The doubts about an alignment, for an analysis that has screened its own specimens for repeats
#' @inheritParams specimen_table
#' @noRd
shape_doubts <- function(shapes) {
  doubts <- doubts_of(shapes)
  doubts[names(doubts) != "repeats"]
}
