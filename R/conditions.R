# Throughout the package, an argument `call` is the environment or call that an error names.

#' Raise a classed error
#'
#' Users' text must reach `message` only by interpolation, which cli does not evaluate again.
#'
#' @param message Character vector of cli bullets.
#' @param cause Character vector: what ends each of the condition's classes.
#' @param envir Environment in which to interpolate.
#' @noRd
abort <- function(message, cause, call = parent.frame(), envir = parent.frame()) {
  classes <- c(paste0("dimorphia_error_", cause), "dimorphia_error")
  cli::cli_abort(message, class = classes, call = call, .envir = envir)
}

#' Raise a classed warning
#' @inheritParams abort
#' @noRd
warn <- function(message, cause, envir = parent.frame()) {
  classes <- c(paste0("dimorphia_warning_", cause), "dimorphia_warning")
  cli::cli_warn(message, class = classes, .envir = envir)
}

#' Signal a classed message
#' @param text String, shown as it is.
#' @inheritParams abort
#' @noRd
inform <- function(text, cause) {
  classes <- c(paste0("dimorphia_message_", cause), "dimorphia_message", "message", "condition")
  message(structure(list(message = paste0(text, "\n"), call = NULL), class = classes))
}

#' Signal some text as gravely as a setting asks
#' @param action String: `"message"`, `"warning"` or `"stop"`. Any other does nothing.
#' @param text String, shown as it is.
#' @inheritParams abort
#' @noRd
act <- function(action, text, cause, call) {
  switch(
    action,
    message = inform(text, cause),
    warning = warn("{text}", cause),
    stop = abort("{text}", cause, call)
  )
}

#' "Row 4 is 0" or "Rows 4 and 9 are 0 and -1"
#' @param x Vector: a column.
#' @param bad Logical vector that marks the rows to name.
#' @param labels Vector: what to call each row.
#' @noRd
rows_are <- function(x, bad, labels = seq_along(bad)) {
  rows <- which(bad)
  values <- first_few(unique(x[rows]), quote = !is.numeric(x) && !is.logical(x))
  if (length(rows) == 1L) {
    paste("Row", labels[rows], "is", values)
  } else {
    paste("Rows", first_few(labels[rows]), "are", values)
  }
}

#' Fail if any rows are bad, and name them
#' @param rule Character vector of cli bullets, interpolated where it was written, as those of `abort()` are.
#' @inheritParams rows_are
#' @inheritParams abort
#' @noRd
refuse_rows <- function(bad, x, rule, call, labels = seq_along(bad), cause = "data") {
  if (any(bad, na.rm = TRUE)) {
    found <- list2env(list(found = rows_are(unname(x), bad, labels)), parent = parent.frame())
    abort(append(rule, c(x = "{found}."), 1L), cause, call, found)
  }
}
