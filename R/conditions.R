#' Raise a classed error that names the user's call
#'
#' Users' text must reach a message only by interpolation, which cli does not evaluate again.
#'
#' @param cause Character vector: what ends each of the condition's classes.
#' @param ... Strings: cli bullets.
#' @param envir Environment in which to interpolate.
#' @noRd
abort <- function(cause, ..., envir = parent.frame()) {
  classes <- c(paste0("dimorphia_error_", cause), "dimorphia_error")
  cli::cli_abort(c(...), class = classes, call = entry_frame(), .envir = envir)
}

#' The frame of the outermost of our functions that led here
#' @noRd
entry_frame <- function() {
  frames <- as.list(sys.frames())
  parents <- sys.parents()
  place <- entry <- sys.nframe()
  while (place > 0L) {
    home <- environment(sys.function(place))
    if (identical(home, topenv())) {
      entry <- place
    }
    # A condition's handler has no caller, so a local function leads back to where it was made.
    made_in <- Position(function(frame) identical(frame, home), frames[seq_len(place - 1L)])
    place <- min(place - 1L, if (is.na(made_in)) parents[[place]] else made_in)
  }
  frames[[entry]]
}

#' Raise a classed warning
#' @inheritParams abort
#' @noRd
warn <- function(cause, ...) {
  classes <- c(paste0("dimorphia_warning_", cause), "dimorphia_warning")
  cli::cli_warn(c(...), class = classes, .envir = parent.frame())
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
act <- function(action, text, cause) {
  switch(
    action,
    message = inform(text, cause),
    warning = warn(cause, "{text}"),
    stop = abort(cause, "{text}")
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
refuse_rows <- function(bad, x, rule, labels = seq_along(bad), cause = "data") {
  if (any(bad, na.rm = TRUE)) {
    found <- list2env(list(found = rows_are(unname(x), bad, labels)), parent = parent.frame())
    abort(cause, append(rule, c(x = "{found}."), 1L), envir = found)
  }
}
