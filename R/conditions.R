#' Raise a classed error
#'
#' Users' text must reach `message` only by interpolation, which cli does not evaluate again.
#'
#' @param message Character vector of cli bullets.
#' @param cause String that ends the condition's class.
#' @param call Environment or call to name in the message.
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
#'
#' This avoids cli, which would take ten times as long as a small fit.
#'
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

#' The first few of some things, as a phrase
#' @param x Vector.
#' @param quote Flag: put each in quotes?
#' @noRd
first_few <- function(x, quote = FALSE) {
  shown <- as.character(utils::head(x, 5L))
  if (quote) {
    shown <- encodeString(shown, quote = "\"")
  }
  if (length(x) > length(shown)) {
    shown <- c(shown, paste(length(x) - 5L, "more"))
  }
  last <- length(shown)
  if (last < 2L) shown else paste(toString(shown[-last]), "and", shown[last])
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
