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
  effect <- "A specimen that is counted twice makes the result look surer than it is."
  if (length(found) > 0L) c(repeats = paragraph(found, effect))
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
#' @inheritParams repeats_note
#' @noRd
copied_rows <- function(frame) {
  columns <- Filter(function(x) is.null(dim(x)), unname(c(frame)))
  codes <- lapply(columns, function(x) core_gaps(if (is.character(x)) match(x, x) else unclass(x)))
  request <- list(columns = codes, is_number = vapply(columns, is.numeric, TRUE))
  as.integer(run_core(core_copied_rows, request))
}
