# What a column that names specimens is usually called.
id_pattern <- "^(id|(specimen|individual|skeleton|catalog(ue)?|cat)([._ ]?(id|name|no[.]?|number))?)$"

#' @param names Character vector of columns' names.
#' @noRd
is_id_column <- function(names) {
  grepl(id_pattern, names, ignore.case = TRUE, perl = TRUE, useBytes = TRUE)
}

#' Which columns only name or number a table's rows
#'
#' A measurement may be called ID, so the values must agree. `read.csv()` calls a column of row numbers X.
#'
#' @param table Data frame.
#' @noRd
is_row_label <- function(table) {
  numbered <- "^(n[or][.]?|num|number|row|index)$|[._ ](id|no[.]?)$"
  is_numbered <- grepl(numbered, label_key(names(table))) & vapply(table, is.numeric, TRUE)
  is_id <- is_id_column(names(table)) | is_numbered
  is_label <- is_id | names(table) %in% c("X", "...1")
  looks_it <- function(x, is_id) {
    if (!is.numeric(x)) {
      return(is_id)
    }
    is_whole <- all(x == round(x), na.rm = TRUE)
    is_whole && if (is_id) mean(duplicated(x)) < 0.1 else isFALSE(is.unsorted(x, strictly = TRUE))
  }
  replace(is_label, is_label, as.logical(Map(looks_it, table[is_label], is_id[is_label])))
}

#' A table without those columns, with a message
#' @param used Character vector: columns to keep whatever they hold.
#' @inheritParams is_row_label
#' @noRd
without_row_labels <- function(table, used = NULL) {
  is_label <- is_row_label(table) & !names(table) %in% used
  if (any(is_label)) {
    inform(
      sprintf("Left out %s, which only labels the rows.", first_names(names(table)[is_label])),
      "label"
    )
  }
  table[!is_label]
}

#' A key as text, where 100000 is not "1e+05"
#' @param key Vector.
#' @noRd
key_text <- function(key) {
  is_plain <- is.double(key) && !is.object(key)
  if (is_plain) replace(sprintf("%.15g", key), is.na(key), NA) else as.character(key)
}

#' What names are compared by. A spreadsheet drops the zeros that lead a catalogue number
#' @param x Vector of names.
#' @noRd
name_key <- function(x) {
  sub("^0+([0-9]+)$", "\\1", label_key(x))
}

#' The row of a table that belongs to each of some named things, or `NULL` if the table does not name them
#' @param names Character vector, or `NULL`.
#' @param candidates List of vectors that might hold the names, with the columns' names where they have any.
#' @param what String: the table, as an error calls it.
#' @noRd
match_names <- function(names, candidates, what) {
  labels <- best_labels(names, candidates)
  if (is.null(labels) || identical(name_key(labels), name_key(names))) {
    return(if (!is.null(labels)) seq_along(names))
  }
  places <- match_labels(names, labels, name_key)
  # A few that agree, each in its own row, speak for the order and not for the names.
  if (mean(!is.na(places)) <= 0.5 && all(places == seq_along(places), na.rm = TRUE)) {
    return(NULL)
  }
  lacking <- unique(names[is.na(places)])
  repeated <- intersect(labels[places[!is.na(places)]], labels[duplicated(labels)])
  spare <- labels[!seq_along(labels) %in% places]
  if (length(lacking) + length(repeated) > 0L) {
    abort(
      c("names", "data"),
      "The names in {what} must match, one for one.",
      x = if (length(lacking) > 0L) "It has no match for {first_few(lacking, quote = TRUE)}.",
      x = if (length(repeated) > 0L) "It repeats {first_few(repeated, quote = TRUE)}.",
      i = if (length(spare) > 0L) "It has {first_few(spare, quote = TRUE)}, which nothing matches."
    )
  }
  places
}

#' The candidate that holds the most of some names, as text, or `NULL` if none holds any
#'
#' Any column of numbers may hold a few by chance. Names that only count upwards are places, which nothing but an id
#' can match, and an id that counts from another start does not.
#'
#' @inheritParams match_names
#' @noRd
best_labels <- function(names, candidates) {
  keys <- name_key(names)
  counts_up <- function(from) identical(keys, as.character(seq_along(keys) + from - 1L))
  are_places <- counts_up(0L) || counts_up(1L)
  share_of <- function(x, is_id) {
    if (!is.atomic(x) || !is.null(dim(x)) || (are_places && !is_id)) {
      return(0)
    }
    share <- mean(keys %in% name_key(key_text(x)))
    is_chance <- is.numeric(x) && !is_id && share < 0.9
    is_offset <- are_places && share < 1 && (share <= 0.5 || isFALSE(is.unsorted(x)))
    if (is_chance || is_offset) 0 else share
  }
  is_id <- is_id_column(rlang::names2(candidates))
  shares <- if (length(keys) > 0L) as.double(Map(share_of, candidates, is_id))
  if (any(shares > 0)) as_text(key_text(candidates[[order(-shares, !is_id)[[1L]]]]))
}
