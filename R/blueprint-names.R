# What a column that names specimens is usually called.
id_pattern <- "^(id|(specimen|individual|skeleton|catalog(ue)?|cat)([._ ]?(id|name|no[.]?|number))?)$"

#' @param names Character vector of columns' names.
#' @noRd
is_id_column <- function(names) {
  grepl(id_pattern, names, ignore.case = TRUE, perl = TRUE, useBytes = TRUE)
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
#'
#' Names that only count upwards are places, and any column of numbers may hold a few by chance. So numbers are
#' matched to those only in a column that is called an id.
#'
#' @param names Character vector, or `NULL`.
#' @param candidates List of vectors that might hold the names, with the columns' names where they have any.
#' @param what String: the table, as an error calls it.
#' @noRd
match_names <- function(names, candidates, what) {
  is_id <- is_id_column(rlang::names2(candidates))
  are_places <- list(name_key(names)) %in%
    lapply(0:1, function(first) key_text(seq_along(names) - first))
  is_open <- vapply(candidates, function(x) is.atomic(x) && is.null(dim(x)) && length(x) > 0L, TRUE)
  ranked <- order(!is_id)[(is_open & (is_id | !are_places))[order(!is_id)]]
  labels <- lapply(candidates[ranked], function(x) key_text(plain_column(x)))
  found <- lapply(labels, match_labels, x = names, key = name_key)
  shares <- vapply(found, function(places) mean(!is.na(places)), 1)
  is_chance <- vapply(candidates[ranked], is.numeric, TRUE) & !is_id[ranked] & shares < 0.9
  best <- which.max(replace(shares, is_chance | shares %in% c(0, NaN), NA))
  if (length(best) == 0L) {
    return(NULL)
  }
  places <- found[[best]]
  keys <- name_key(labels[[best]])
  is_in_order <- identical(keys, name_key(names))
  if (is_in_order || (shares[[best]] <= 0.5 && all(places == seq_along(places), na.rm = TRUE))) {
    return(if (is_in_order) seq_along(names))
  }
  lacking <- unique(names[is.na(places)])
  spare <- labels[[best]][!keys %in% name_key(names)]
  exact <- labels[[best]][places]
  repeated <- intersect(exact, labels[[best]][duplicated(labels[[best]])])
  if (length(lacking) + length(repeated) > 0L) {
    abort(
      c("names", "data"),
      "The names in {what} must match, one for one.",
      x = if (length(lacking) > 0L) "It has no match for {first_few(lacking, quote = TRUE)}.",
      x = if (length(repeated) > 0L) "It repeats {first_few(repeated, quote = TRUE)}.",
      i = if (length(spare) > 0L) {
        "It has {first_few(spare, quote = TRUE)}, which nothing matches."
      }
    )
  }
  places
}
