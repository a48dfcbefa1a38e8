#' What is known of each specimen, with its centroid size as `size` unless that is a column already
#' @param shapes Shapes from `align_shapes()`.
#' @return A data frame, with a note in the attribute `"order"` if its rows were taken in order.
#' @noRd
specimen_table <- function(shapes) {
  table <- attr(shapes$landmarks, "specimens") %||% list2DF(nrow = length(shapes$size))
  rownames(table) <- NULL
  table$size <- table[["size"]] %||% shapes$size
  table
}

#' A table's rows, or a vector's elements, in the order of the specimens
#' @param values Data frame or vector.
#' @param labels List of vectors that might name the specimens.
#' @param name String: what the user calls the values.
#' @inheritParams specimen_table
#' @noRd
by_specimen <- function(values, labels, name, shapes) {
  count <- length(shapes$size)
  specimens <- dimnames(shapes$coords)[[3L]]
  if (anyDuplicated(specimens) == 0L && any(vapply(labels, identical, TRUE, specimens))) {
    return(values)
  }
  # Families numbered 13 to 17 may share those numbers with some specimens, but do not name them.
  is_grouping <- function(x) {
    is.atomic(x) &&
      anyDuplicated(x) > 0L &&
      mean(name_key(specimens) %in% name_key(key_text(unique(x)))) <= 0.5
  }
  labels <- labels[is_id_column(rlang::names2(labels)) | !vapply(labels, is_grouping, TRUE)]
  rows <- match_names(specimens, labels, first_names(name))
  if (!is.null(rows)) {
    if (is.unsorted(rows)) {
      inform(
        sprintf("`%s` names the specimens in another order, so it is matched by name.", name),
        "matched"
      )
    }
    return(take_rows(values, rows))
  }
  if (NROW(values) != count) {
    abort(
      c("data", "argument"),
      "{.arg {name}} must have a {if (is.data.frame(values)) 'row' else 'value'} for each of the {count} specimens,
       not {NROW(values)}."
    )
  }
  structure(
    values,
    order = c(order = sprintf("`%s` does not name the specimens, so it was taken in order.", name))
  )
}

#' A value for each specimen, from a vector or a column of what is known of them
#' @param given Quosure.
#' @param name String: the argument's name.
#' @inheritParams specimen_table
#' @noRd
specimen_values <- function(given, name, shapes) {
  if (is.null(given) || rlang::quo_is_missing(given)) {
    abort("argument", "{.arg {name}} is missing: give a value for each specimen.")
  }
  table <- specimen_table(shapes)
  given <- settle_argument(given, names(table))
  check_size_use(free_names(rlang::quo_get_expr(given)), table, shapes)
  is_own <- any(free_names(rlang::quo_get_expr(given)) %in% names(table))
  values <- read_column(given, if (is_own) table else c(table), NULL, name = name)
  if (NCOL(values) != 1L) {
    abort("argument", "{.arg {name}} must have one value for each specimen.")
  }
  if (is_own) values else unname(by_specimen(values, list(names(values)), name, shapes))
}

#' The same as a factor, or `NULL` where none is given
#' @inheritParams specimen_values
#' @noRd
specimen_groups <- function(given, name, shapes) {
  if (!rlang::quo_is_null(given)) {
    values <- specimen_values(given, name, shapes)
    structure(read_groups(values, TRUE), order = attr(values, "order"))
  }
}

#' What colours a plot: groups as a factor, a measurement as numbers with its `"label"`, or `NULL`
#' @inheritParams specimen_values
#' @noRd
specimen_colours <- function(given, shapes) {
  if (rlang::quo_is_null(given)) {
    return(NULL)
  }
  values <- specimen_values(given, "groups", shapes)
  known <- unique(values[!is.na(values)])
  if (is.numeric(values) && (length(known) > length(plot_colours) || any(known != round(known)))) {
    structure(as.double(values), label = rlang::as_label(given))
  } else {
    read_groups(values, TRUE)
  }
}

#' The shapes, with the columns of some data among what is known of their specimens
#' @param data Data frame with a row for each specimen, or `NULL`.
#' @inheritParams specimen_table
#' @noRd
with_specimen_data <- function(shapes, data) {
  if (!is.null(data)) {
    data <- if (is_geomorph(data)) geomorph_specimens(data) else data
    check_data(data)
    labels <- if (.row_names_info(data) > 0L) list(attr(data, "row.names"))
    table <- `rownames<-`(by_specimen(as.data.frame(data), c(data, labels), "data", shapes), NULL)
    own <- attr(shapes$landmarks, "specimens")
    table[setdiff(names(own), names(table))] <- own[setdiff(names(own), names(table))]
    attr(shapes$landmarks, "specimens") <- table
  }
  shapes
}

#' The shapes with other coordinates, in the same alignment
#' @param coords Numeric array like the present one.
#' @inheritParams specimen_table
#' @noRd
with_coords <- function(shapes, coords) {
  shapes$coords[] <- coords
  shapes$distance <- asin(pmin(1, sqrt(colSums((shape_columns(shapes) - c(shapes$consensus))^2))))
  shapes
}

#' The places of the specimens that have a group, with a message about the others
#' @param groups Factor.
#' @param least Whole number of specimens that each group must have.
#' @inheritParams specimen_table
#' @noRd
grouped_specimens <- function(groups, least, shapes) {
  rows <- usable_rows(list("no group" = is.na(groups)), dimnames(shapes$coords)[[3L]])
  small <- levels(groups)[tabulate(groups, nlevels(groups)) < least]
  if (nlevels(groups) == 0L || length(small) > 0L) {
    abort(
      "data",
      "Each group needs {least} or more specimens.",
      x = if (length(small) > 0L) "See {first_few(small, quote = TRUE)}."
    )
  }
  rows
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
