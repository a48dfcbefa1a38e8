#' Split a mixed model's formula
#' @param call The user's call, matched.
#' @param arguments Environment: the frame of [lmer()] or its like.
#' @return A list of the `formula`, the terms object of its `fixed` part, and its `bars`.
#' @noRd
split_formula <- function(call, arguments) {
  formula <- if (!is.null(call$formula)) arguments$formula
  if (is.character(formula) || (is.call(formula) && !inherits(formula, "formula"))) {
    caller <- eval(quote(parent.frame()), arguments)
    formula <- tryCatch(stats::as.formula(formula, caller), error = function(error) NULL)
  }
  check_formula(formula, "length ~ age + (1 | site)", arguments)
  check_limit(length(all.names(formula)), "mixed_formula", "names and operations", arguments)
  parts <- separate_bars(formula[[3L]], arguments)
  if (length(parts$bars) == 0L) {
    abort(
      c(
        "The formula has no random effects.",
        i = "Add a term such as {.code (1 | site)}, or use {.fn lm} or {.fn glm}."
      ),
      "formula",
      arguments
    )
  }
  fixed <- formula
  fixed[[3L]] <- parts$fixed %||% 1
  list(formula = formula, fixed = fixed, bars = parts$bars)
}

#' A list of the `fixed` part of a sum, which may be `NULL`, and its `bars`
#'
#' A bar anywhere but in a sum is refused, where reformulas would take `ar1(x | g)` for `(x | g)`.
#'
#' @param term Call, name or constant: part of a formula.
#' @param call Environment or call to name in errors.
#' @noRd
separate_bars <- function(term, call) {
  names <- all.names(term)
  is_bar <- names == "|" | names == "||"
  if (!is.call(term) || !any(is_bar)) {
    return(list(fixed = term))
  }
  head <- names[[1L]]
  if (head %in% c("(", "us", "+") && length(term) == 2L) {
    return(separate_bars(term[[2L]], call))
  }
  if (
    head == "+" ||
      (head == "-" && length(term) == 3L && !any(c("|", "||") %in% all.names(term[[3L]])))
  ) {
    left <- separate_bars(term[[2L]], call)
    right <- separate_bars(term[[3L]], call)
    sides <- c(left$fixed, right$fixed)
    is_binary <- length(sides) == 2L || head == "-"
    fixed <- if (is_binary) as.call(c(term[[1L]], sides)) else left$fixed %||% right$fixed
    return(list(fixed = fixed, bars = c(left$bars, right$bars)))
  }
  if (!is_bar[[1L]] || sum(is_bar) > 1L) {
    abort(
      c(
        "{.code {deparse1(term)}} is not supported.",
        i = "Random effects are added as {.code (x | group)}, or {.code (x || group)} if uncorrelated.",
        i = if (head == "I") "For a logical \"or\", make a new column."
      ),
      "unsupported",
      call
    )
  }
  # Loading reformulas takes half a second, so it waits for a term that needs expanding.
  list(bars = if (head == "|" && is.name(term[[3L]])) list(term) else reformulas::findbars(term))
}

#' The model frame: every variable of every part, in the rows that are used
#' @param parts List from `split_formula()`.
#' @inheritParams split_formula
#' @noRd
mixed_frame <- function(parts, call, arguments) {
  data <- arguments$data
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    check_data(data, call = arguments)
  }
  if (anyDuplicated(names(data))) {
    lapply(intersect(all.vars(parts$formula), names(data)), function(name) {
      evaluate_column(as.name(name), data, emptyenv(), arguments)
    })
  }
  if (is.data.frame(data)) {
    check_limit(.row_names_info(data, 2L), "rows", "rows", arguments)
  }
  whole <- parts$fixed
  for (bar in parts$bars) {
    whole[[3L]] <- call("+", call("+", whole[[3L]], call("(", bar[[2L]])), bar[[3L]])
  }
  given <- names(call)[names(call) %in% c("subset", "weights", "offset")]
  treat_missing <- function(frame) {
    if (anyNA(frame, recursive = TRUE)) drop_incomplete(frame, call, arguments) else frame
  }
  frame <- withCallingHandlers(
    {
      extras <- lapply(given, evaluate_argument, data, environment(whole), arguments)
      names(extras) <- given
      request <- list(
        whole,
        quote(data),
        na.action = treat_missing,
        drop.unused.levels = TRUE
      )
      eval(as.call(c(quote(stats::model.frame.default), request, extras)))
    },
    simpleError = function(error) explain_frame_error(error, whole, data, arguments)
  )
  if (.row_names_info(frame, 2L) == 0L) {
    abort("No rows are left to fit.", "data", arguments)
  }
  frame
}

#' Evaluate `weights` or its like among the data, then where it was written, then as the formula is
#' @param name String: the argument's name.
#' @param data Data frame, list, environment or `NULL`.
#' @param env Environment of the formula.
#' @inheritParams split_formula
#' @noRd
evaluate_argument <- function(name, data, env, arguments) {
  written <- eval(as.call(list(rlang::enquo0, as.name(name))), arguments)
  expression <- rlang::quo_get_expr(written)
  outside <- setdiff(all.vars(expression), names(data))
  if (!any(vapply(outside, exists, TRUE, env)) || identical(env, globalenv())) {
    env <- rlang::quo_get_env(written)
  }
  eval(expression, data, env)
}

#' Apply `na.action`, and say what went if the user did not ask for it
#' @param frame Data frame with missing values.
#' @inheritParams split_formula
#' @noRd
drop_incomplete <- function(frame, call, arguments) {
  action <- if (is.null(call$na.action)) getOption("na.action", "na.omit") else arguments$na.action
  refuse <- function(...) {
    abort(
      "{.var {names(Filter(anyNA, frame))}} {?has/have} missing values, which {.arg na.action} does not drop.",
      "data",
      arguments
    )
  }
  kept <- tryCatch(match.fun(action)(frame), error = refuse)
  if (anyNA(kept, recursive = TRUE)) {
    refuse()
  }
  if (is.null(call$na.action)) {
    report_dropped(names(attr(kept, "na.action")))
  }
  kept
}
