#' A note on specimens that seem to be counted twice, or `NULL`
#' @param frame Data frame of the variables and rows that are fitted.
#' @param labels Vector: what to call each row.
#' @param ids List of the data's columns that the model does not use, cut down to those rows.
#' @noRd
repeats_note <- function(frame, labels, ids = list()) {
  found <- NULL
  for (name in names(ids)[is_id_column(names(ids))]) {
    keys <- if (is.atomic(ids[[name]])) name_key(key_text(ids[[name]]))
    repeated <- unique(ids[[name]][duplicated(keys, incomparables = c(NA, sex_labels$unknown))])
    if (length(repeated) > 0L) {
      found <- sprintf("`%s` repeats %s.", name, first_few(repeated, quote = TRUE))
    }
  }
  copies <- copied_rows(frame)
  if (length(copies) > 0L) {
    count <- count_of(length(copies), "row")
    found <- c(
      found,
      sprintf("Earlier rows are duplicated exactly in %s: %s.", count, first_few(labels[copies]))
    )
  }
  if (length(found) > 0L) {
    c(
      repeats = paste(
        c(found, "A specimen that is counted twice makes the result look surer than it is."),
        collapse = " "
      )
    )
  }
}

#' The same for a sample from `keep_rows()`
#' @param sample List.
#' @param data Data frame that it was read from.
#' @noRd
sample_repeats <- function(sample, data) {
  used <- unlist(lapply(sample$blueprint, `[[`, "columns"))
  ids <- .subset(data, is_id_column(names(data)) & !names(data) %in% used)
  repeats_note(sample$data, sample$rows, lapply(ids, take_rows, sample$rows))
}

#' The rows that copy earlier ones, unless rounding could explain them
#'
#' By chance, a pair of rows agrees in each column about as often as that column's values do, and correlation
#' between the columns multiplies that by one over the root of its determinant.
#'
#' @inheritParams repeats_note
#' @noRd
copied_rows <- function(frame) {
  columns <- Filter(function(x) is.null(dim(x)), frame)
  if (length(columns) == 0L || !all(vapply(columns, anyDuplicated, 1) > 0)) {
    return(integer())
  }
  firsts <- lapply(columns, function(x) match(unclass(x), unclass(x)))
  join <- function(a, b) match(a * (nrow(frame) + 1) + b, a * (nrow(frame) + 1) + b)
  first <- Reduce(join, firsts)
  copies <- which(first != seq_along(first))
  counts <- tabulate(first)[unique(first)]
  # A table that was stacked on itself has no row that stands alone.
  if (length(counts) >= 12L && min(counts) > 1L && all(counts %% min(counts) == 0L)) {
    return(copies)
  }
  rows <- which(stats::complete.cases(columns))
  numbers <- Filter(function(x) is.numeric(x) && length(unique(x[rows])) > 12L, columns)
  if (length(copies) == 0L || length(numbers) == 0L || length(rows) <= length(numbers)) {
    return(integer())
  }
  pairs <- function(first) sum(choose(tabulate(first[rows]), 2))
  shares <- vapply(firsts[names(numbers)], pairs, 1) / choose(length(rows), 2)
  spread <- det(stats::cor(vapply(numbers, function(x) rank(x[rows]), double(length(rows)))))
  expected <- choose(length(rows), 2) * min(prod(shares) / sqrt(max(spread, 1e-300)), shares)
  # Sizes heap, and curves bend, so chance gets ten times its due.
  if (stats::ppois(pairs(first) - 1, 10 * expected, lower.tail = FALSE) < 0.01) {
    copies
  } else {
    integer()
  }
}
