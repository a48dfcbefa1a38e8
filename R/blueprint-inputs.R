# A fit keeps its own arguments, so that `update()` needs nothing from the workspace, and keeps no more of the
# environments around them than its formulas use.

#' The `call` and the `inputs` of a fit. Call it before any argument is changed
#' @param call The user's call, matched.
#' @param quoted Named list of quosures: the arguments that are evaluated among the data's columns.
#' @param known Character vector of names that are not the workspace's, such as the data's columns.
#' @param frame Environment that holds the other arguments.
#' @noRd
record_inputs <- function(call, quoted = list(), known = NULL, frame = parent.frame()) {
  given <- names(call)[nzchar(names(call)) & names(call) %in% names(frame)]
  given <- given[!vapply(as.list(call)[given], rlang::is_missing, TRUE)]
  inputs <- lapply(mget(setdiff(given, names(quoted)), frame), portable, known)
  for (name in intersect(given, names(quoted))) {
    inputs[[name]] <- settle_argument(quoted[[name]], known)
  }
  # do.call() puts values in a call, and a formula there would bring its environment.
  is_inline <- vapply(as.list(call)[given], is.object, TRUE)
  call[given[is_inline]] <- inputs[given[is_inline]]
  list(call = call, inputs = inputs)
}

#' A quosure that names the column which a string names, or that holds the value which `other$sex` gives
#' @param quosure Quosure.
#' @inheritParams record_inputs
#' @noRd
settle_argument <- function(quosure, known) {
  expression <- rlang::quo_get_expr(quosure)
  if (!any(as_text(free_names(expression)) %in% as_text(as.character(known)))) {
    value <- tryCatch(rlang::eval_tidy(quosure), error = function(error) expression)
    if (rlang::is_string(value) && value %in% known) {
      return(rlang::new_quosure(as.name(value), baseenv()))
    }
    # `data$Sex` is NULL too, when the column is `sex`. Taking that as "not given" would lose the sexes.
    if (if (is.null(value)) !rlang::is_call(expression, c("$", "[[")) else is.call(expression)) {
      quosure <- rlang::quo_set_expr(quosure, value)
    }
  }
  portable(quosure, known)
}

#' A formula or function, or a list that holds some, whose environment has only what it refers to
#' @param x Any other value is left as it is.
#' @inheritParams record_inputs
#' @noRd
portable <- function(x, known = NULL) {
  # Each environment is copied once, so functions that call each other still find each other.
  copies <- utils::hashtab("address")
  shrink <- function(x, known = NULL) {
    if (is.list(x) && !is.data.frame(x) && !inherits(x, "family")) {
      code <- which(vapply(unclass(x), inherits, TRUE, c("function", "formula")))
      return(
        if (length(code) > 0L) replace(x, code, lapply(unclass(x)[code], shrink, known)) else x
      )
    }
    env <- if (inherits(x, "formula") || typeof(x) == "closure") environment(x)
    if (is.null(env) || isNamespace(env) || identical(env, emptyenv())) {
      return(x)
    }
    copy <- utils::gethash(copies, env, new.env(parent = topenv(env)))
    utils::sethash(copies, env, copy)
    needed <- needed_values(x, env, known)
    fresh <- setdiff(names(needed), names(copy))
    list2env(needed[fresh], copy)
    list2env(lapply(needed[fresh], shrink), copy)
    environment(x) <- if (length(needed) > 0L) copy else topenv(env)
    x
  }
  shrink(x, known)
}

#' A named list of the user's values and functions that a formula or function refers to
#' @param env Environment of `x`.
#' @inheritParams portable
#' @noRd
needed_values <- function(x, env, known) {
  names <- if (is.function(x)) {
    codetools::findGlobals(x, merge = FALSE)
  } else {
    list(functions = setdiff(all.names(x), all.vars(x)), variables = setdiff(free_names(x), known))
  }
  values <- c(
    mget(names$functions, env, "function", list(NULL), TRUE),
    mget(setdiff(names$variables, c(names$functions, "...")), env, "any", list(NULL), TRUE)
  )
  is_own <- function(value, name) {
    is_packaged <- is.function(value) && isNamespace(environment(value) %||% .BaseNamespaceEnv)
    shared <- get0(name, if (is_packaged) topenv(env) else baseenv())
    !is.null(value) && !identical(value, shared)
  }
  values[as.logical(Map(is_own, values, names(values)))]
}

#' The quosure of an argument that was recorded, or `NULL` if it was not given or is `NULL`
#' @param inputs List from `record_inputs()`.
#' @param name String.
#' @noRd
given_variable <- function(inputs, name) {
  quosure <- inputs[[name]]
  if (!is.null(quosure) && !rlang::quo_is_null(quosure)) quosure
}
