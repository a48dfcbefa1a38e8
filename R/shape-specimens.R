#' The order that brings some labels into line with others, if they are the same names in another order
#'
#' Names that are only numbers are more likely places than names, and are never matched.
#'
#' @param labels Any vector, or `NULL`.
#' @param names Character vector, or `NULL`.
#' @noRd
names_order <- function(labels, names) {
  if ((!is.character(labels) && !is.factor(labels)) || length(labels) != length(names)) {
    return(NULL)
  }
  order <- match(names, labels)
  is_shuffle <- !anyNA(order) && anyDuplicated(order) == 0L && is.unsorted(order)
  if (is_shuffle && !all(grepl("^[0-9]+$", names))) order
}

#' What is known of each specimen, with its centroid size as `size`
#' @param shapes Shapes from `align_shapes()`.
#' @param data Data frame with a row for each specimen, or `NULL` for what came with the landmarks.
#' @param call Environment or call to name in errors.
#' @noRd
specimen_table <- function(shapes, data, call) {
  names <- dimnames(shapes$coords)[[3L]]
  if (is.null(data)) {
    data <- attr(shapes$landmarks, "specimens") %||% list2DF(nrow = length(names))
  } else {
    check_data(data, call = call)
    if (nrow(data) != length(names)) {
      abort(
        "{.arg data} must have a row for each of the {length(names)} specimens, not {nrow(data)}.",
        "data",
        call
      )
    }
    order <- Find(length, lapply(c(data, list(attr(data, "row.names"))), names_order, names))
    if (!is.null(order)) {
      inform(
        "`data` names the specimens in another order, so its rows are matched by name.",
        "matched"
      )
      data <- data[order, , drop = FALSE]
    }
  }
  data <- as.data.frame(data)
  rownames(data) <- NULL
  if (!"size" %in% names(data)) {
    data$size <- shapes$size
  }
  data
}

#' A value for each specimen, from a vector or a column of what is known of them
#' @param given Quosure.
#' @param name String: the argument's name.
#' @inheritParams specimen_table
#' @noRd
specimen_values <- function(given, name, shapes, call) {
  if (rlang::quo_is_missing(given)) {
    abort("{.arg {name}} is missing: give a value for each specimen.", "argument", call)
  }
  values <- evaluate_given(given, specimen_table(shapes, NULL, call), call)
  if (
    length(values) != 1L || !is.atomic(values[[1L]]) || length(values[[1L]]) != length(shapes$size)
  ) {
    abort(
      "{.arg {name}} must have a value for each of the {length(shapes$size)} specimens.",
      "argument",
      call
    )
  }
  order <- names_order(names(values[[1L]]), dimnames(shapes$coords)[[3L]])
  unname(if (is.null(order)) values[[1L]] else values[[1L]][order])
}

#' The same as a factor, or `NULL` where none is given
#' @inheritParams specimen_values
#' @noRd
specimen_groups <- function(given, name, shapes, call) {
  if (!rlang::quo_is_null(given)) {
    factor(as_group_labels(specimen_values(given, name, shapes, call)))
  }
}

#' Some labels, with sexes spelt one way and blanks missing
#' @param x Any vector.
#' @noRd
as_group_labels <- function(x) {
  if (!is.character(x) && !is.factor(x)) {
    return(x)
  }
  labels <- tidy_label(unique(x))
  if (all(is.na(labels) | labels %in% c(names(sex_words), sex_signs, unknown_sex_words))) {
    return(read_sex(x))
  }
  replace(x, x %in% unique(x)[labels %in% ""], NA)
}

#' The places of the specimens that have a group, with a message about the others
#' @param groups Factor.
#' @param least Whole number of specimens that each group must have.
#' @inheritParams specimen_table
#' @noRd
grouped_specimens <- function(groups, least, shapes, call) {
  if (anyNA(groups)) {
    report_dropped(dimnames(shapes$coords)[[3L]][is.na(groups)], "no group")
  }
  small <- levels(groups)[tabulate(groups, nlevels(groups)) < least]
  if (nlevels(groups) == 0L || length(small) > 0L) {
    abort(
      c(
        "Each group needs {least} or more specimens.",
        x = if (length(small) > 0L) "See {first_few(small, quote = TRUE)}."
      ),
      "data",
      call
    )
  }
  which(!is.na(groups))
}

#' The coordinates, with a column for each specimen
#' @inheritParams specimen_table
#' @noRd
shape_columns <- function(shapes) {
  matrix(shapes$coords, ncol = length(shapes$size))
}

#' Each group's mean, as a column
#' @param columns Matrix with a column for each specimen.
#' @param groups Factor with no gaps.
#' @noRd
group_means <- function(columns, groups) {
  t(rowsum(t(columns), groups) / tabulate(groups))
}
