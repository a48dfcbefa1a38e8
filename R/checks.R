#' Check a single finite number
#' @param name String: the argument's name.
#' @param above,below Numbers that `x` must lie strictly between.
#' @noRd
check_number <- function(x, name, above = -Inf, below = Inf) {
  if (!is_number(x) || x <= above || x >= below) {
    range <- c(if (above > -Inf) paste(" above", above), if (below < Inf) paste(" below", below))
    wanted <- paste0("a finite number", paste(range, collapse = " and"))
    abort("argument", paste0("{.arg {name}} must be ", wanted, ", not {describe(x)}."))
  }
  as.double(x)
}

#' Check a whole number
#' @inheritParams check_number
#' @param least,most Numbers: the range allowed.
#' @noRd
check_count <- function(x, name, least, most) {
  if (!is_number(x) || x != round(x) || x < least || x > most) {
    abort(
      "argument",
      "{.arg {name}} must be a whole number from {least} to {format_count(most)}, not {describe(x)}."
    )
  }
  as.integer(x)
}

#' Check a vector of finite numbers
#' @inheritParams check_number
#' @noRd
check_numbers <- function(x, name) {
  if (!is.numeric(x) || length(x) == 0L || !all(is.finite(x))) {
    abort("argument", "{.arg {name}} must be one or more finite numbers, not {describe(x)}.")
  }
  as.double(x)
}

#' Check `TRUE` or `FALSE`
#' @inheritParams check_number
#' @noRd
check_flag <- function(x, name) {
  if (!isTRUE(x) && !isFALSE(x)) {
    abort("argument", "{.arg {name}} must be {.code TRUE} or {.code FALSE}, not {describe(x)}.")
  }
  x
}

#' Check one of a set of strings. The whole set, as in a default, stands for the first
#' @inheritParams check_number
#' @param choices Character vector.
#' @noRd
check_choice <- function(x, name, choices) {
  if (identical(x, choices)) {
    return(choices[[1L]])
  }
  if (!is.character(x) || length(x) != 1L || !x %in% choices) {
    abort("argument", "{.arg {name}} must be {.or {.val {choices}}}, not {describe(x)}.")
  }
  x
}

#' Like `check_choice()`, but a string's beginning will do, as scripts for other packages expect
#' @inheritParams check_choice
#' @noRd
match_choice <- function(x, name, choices) {
  found <- if (rlang::is_string(x)) pmatch(x, choices) else NA
  check_choice(if (is.na(found)) x else choices[[found]], name, choices)
}

#' Refuse a job past one of the `limits`
#' @param size Number.
#' @param limit String: a name in `limits`.
#' @param what String: what is counted, in the plural.
#' @noRd
check_limit <- function(size, limit, what) {
  if (size > limits[[limit]]) {
    abort(
      "limit",
      "This asks for {format_count(size)} {what}, and the limit is {format_count(limits[[limit]])}."
    )
  }
}

#' Refuse arguments that a method would otherwise ignore
#' @noRd
check_no_dots <- function(...) {
  if (...length() > 0L) {
    named <- Filter(nzchar, as.character(...names()))
    message <- if (length(named)) "{.arg {named}} {?is not an argument/are not arguments} here."
    abort("argument", c(message, "There are too many arguments.")[1L])
  }
}

is_number <- function(x) {
  is.numeric(x) && length(x) == 1L && is.finite(x)
}

#' Whether a switch that other packages take as a flag or a number is on
#' @noRd
is_on <- function(x) {
  isTRUE(x) || (is_number(x) && x > 0)
}

#' A value as an error message shows it
#' @noRd
describe <- function(x) {
  if (is.atomic(x) && !is.object(x) && length(x) %in% 1:4) {
    deparse1(unname(x), control = NULL)
  } else {
    cli::format_inline("{.obj_type_friendly {x}}")
  }
}

#' Check a proportion
#' @inheritParams check_number
#' @noRd
check_share <- function(x, name) {
  if (!is_number(x) || x < 0 || x > 1) {
    abort("argument", "{.arg {name}} must be a number from 0 to 1, not {describe(x)}.")
  }
  as.double(x)
}

#' A function, from itself or its name
#' @param name String: the argument's name.
#' @param env Environment in which to look a name up.
#' @noRd
check_function <- function(x, name, env) {
  if (missing(x)) {
    abort("argument", "{.arg {name}} must be a function, and is missing.")
  }
  found <- if (rlang::is_string(x) && nzchar(x)) get0(x, env, "function") else x
  if (!is.function(found)) {
    abort("argument", "{.arg {name}} must be a function, not {describe(x)}.")
  }
  found
}
