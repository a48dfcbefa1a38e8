# A paired bone is one trait, whichever side it is from. The two sides are nearly the same, so to count both
# would be to count one twice.

#' Pairs of columns, as a matrix with a row for each, or `NULL`
#' @inheritParams sex_model
#' @noRd
read_sides <- function(sides) {
  if (is.null(sides)) {
    return(NULL)
  }
  pairs <- if (is.character(sides) && rlang::is_named(sides)) cbind(names(sides), unname(sides))
  if (is.null(pairs) || anyNA(pairs) || anyDuplicated(c(pairs)) > 0L) {
    abort(
      "argument",
      "{.arg sides} must pair different columns, as in {.code c(left_femur = \"right_femur\")}."
    )
  }
  pairs
}

#' Data in which each column that is used has its gaps filled from the other side
#' @param pairs Matrix from `read_sides()`.
#' @param used Character vector: the columns that the model reads.
#' @param data Data frame.
#' @noRd
fill_sides <- function(data, pairs, used) {
  for (pair in if (!is.null(pairs)) asplit(pairs, 1L)) {
    is_used <- c(pair) %in% used
    if (!any(is_used)) {
      abort("argument", "{.arg sides} pairs {.var {c(pair)}}, and the model uses neither.")
    }
    other <- if (!all(is_used)) find_column(pair[!is_used], data)
    if (!is.null(other)) {
      data[[pair[is_used]]] <- either_side(find_column(pair[is_used], data), other, pair[!is_used])
    }
  }
  data
}

#' @param own,other Vectors. The first may be `NULL`.
#' @param name String: the second's column.
#' @noRd
either_side <- function(own, other, name) {
  if (is.null(own) || all(is.na(own))) {
    return(other)
  }
  if (is.numeric(own)) {
    check_numeric(other, name)
    return(ifelse(is.na(own), other, own))
  }
  gaps <- which(is.na(own) | label_key(own) == "")
  if (is.factor(own)) {
    levels(own) <- union(levels(own), stats::na.omit(as.character(other[gaps])))
  }
  replace(own, gaps, as.character(other[gaps]))
}
