#' `subset`, `weights` and `offset`, which lme4 looks for in the data and then where the formula was written
#' @param quoted Named list of quosures.
#' @inheritParams lmer
#' @noRd
row_arguments <- function(quoted, formula, data) {
  env <- environment(formula)
  lapply(Filter(Negate(rlang::quo_is_missing), quoted), function(quosure) {
    outside <- setdiff(all.vars(quosure), names(data))
    is_at_formula <- !identical(env, globalenv()) && any(vapply(outside, exists, TRUE, env))
    if (is_at_formula) rlang::quo_set_env(quosure, env) else quosure
  })
}

#' The model `frame`, with every variable of every part in the rows that are used, its `blueprint` and its `notes`
#' @param parts List from `split_formula()`.
#' @param inputs List from `record_inputs()`.
#' @noRd
mixed_frame <- function(parts, inputs) {
  data <- inputs[["data"]]
  if (is.environment(data)) {
    data <- as.list(data)
  } else if (!is.null(data) && (is.data.frame(data) || !is.list(data))) {
    check_data(data)
  }
  whole <- parts$fixed
  for (bar in lapply(parts$bars, bare_bar)) {
    whole[[3L]] <- call("+", call("+", whole[[3L]], call("(", bar[[2L]])), bar[[3L]])
  }
  extras <- c(
    "(weights)" = given_variable(inputs, "weights"),
    "(offset)" = given_variable(inputs, "offset")
  )
  sample <- read_frame(whole, data, extras = extras)
  if (!is.null(given_variable(inputs, "subset"))) {
    chosen <- withCallingHandlers(rlang::eval_tidy(inputs$subset, data), error = function(error) {
      abort("formula", "Can't work out {.arg subset}.", x = "{conditionMessage(error)}")
    })
    if (
      !is.atomic(chosen) ||
        (is.numeric(chosen) && !all(abs(chosen) <= nrow(sample$data), na.rm = TRUE))
    ) {
      abort("argument", "{.arg subset} must be flags, or the numbers or names of rows.")
    }
    sample$data <- sample$data[chosen, , drop = FALSE]
  }
  omitted <- if (anyNA(sample$data, recursive = TRUE)) {
    omitted_rows(sample$data, inputs$na.action)
  }
  sample <- keep_rows(sample, which(tabulate(as.integer(omitted), nrow(sample$data)) == 0L))
  if (nrow(sample$data) == 0L) {
    abort("data", "No rows are left to fit.")
  }
  frame <- structure(sample$data, na.action = omitted)
  list(
    frame = frame,
    blueprint = sample$blueprint,
    notes = c(character(), repeats_note(frame, rownames(frame)))
  )
}

#' The rows that `na.action` drops, with a message if the user did not ask for it
#' @param frame Data frame with missing values.
#' @param action Function, its name, or `NULL` for the default.
#' @noRd
omitted_rows <- function(frame, action) {
  kept <- tryCatch(
    match.fun(action %||% getOption("na.action", "na.omit"))(frame),
    error = function(error) frame
  )
  if (!is.data.frame(kept) || anyNA(kept, recursive = TRUE)) {
    abort(
      "data",
      "{.var {names(Filter(anyNA, frame))}} {?has/have} missing values, which {.arg na.action} does not drop."
    )
  }
  is_dropped <- !rownames(frame) %in% rownames(kept)
  if (is.null(action)) {
    usable_rows(list("missing values" = is_dropped), rownames(frame))
  }
  attr(kept, "na.action") %||% structure(which(is_dropped), class = "omit")
}

#' @export
from_format_1.dimorphia_mixed <- function(fit) {
  given <- intersect(c("weights", "offset"), names(fit$call))
  extras <- stats::setNames(as.list(fit$call)[given], sprintf("(%s)", given))
  fit$blueprint <- c(
    recover_frame_blueprint(fit$frame),
    if (length(given) > 0L) recover_blueprint(extras, environment(fit$formula), "predictor")
  )
  fit
}

#' The model frame, with the data's other columns for the same rows
#' @inheritParams term_labels
#' @param data Data frame that was fitted, or `NULL`.
#' @noRd
fitted_data <- function(fit, data = fit$inputs[["data"]]) {
  frame <- fit$frame
  rows <- if (is.data.frame(data)) match(rownames(frame), rownames(data))
  if (length(rows) > 0L && !anyNA(rows)) {
    others <- setdiff(names(data), names(frame))
    frame[others] <- lapply(as.list(data)[others], take_rows, rows)
  }
  frame
}

#' The model frame that `lm()` would make for a formula, from a mixed model's
#' @param formula Formula of fixed effects.
#' @param frame The model frame.
#' @noRd
fixed_frame <- function(formula, frame) {
  terms <- stats::terms(formula)
  variables <- names(term_variables(terms))
  places <- match(variables, names(frame))
  attr(terms, "predvars") <- attr(attr(frame, "terms"), "predvars")[c(1L, places + 1L)]
  own <- frame[c(variables, intersect(c("(weights)", "(offset)"), names(frame)))]
  is_text <- vapply(own, is.character, TRUE)
  own[is_text] <- lapply(own[is_text], factor)
  structure(own, terms = terms, na.action = attr(frame, "na.action"))
}
