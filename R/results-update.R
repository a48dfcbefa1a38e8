#' Fit again with some changes
#'
#' `update()` works on every fit, and on aligned shapes. A fit keeps its own data and arguments, so it can be
#' updated after [saveRDS()] and [readRDS()], and no object in the workspace can take their place. To use data that
#' have changed since, give them: `update(fit, data = changed)`.
#'
#' @param object A fit.
#' @param formula. Formula: changes to the fit's own, as in [update.formula()].
#' @param ... Named arguments to change. `NULL` restores a default.
#' @param evaluate Flag: fit the changed call, or only give it?
#' @return A fit of the same kind, or a call.
#' @examples
#' fit <- allometry(RW ~ CL, MASS::crabs)
#' update(fit, FL ~ ., group = sex)
#' @name update-methods

#' @usage \method{update}{dimorphia_curve}(object, formula., ..., evaluate = TRUE)
#' @aliases update.dimorphia_curve
NULL

#' What `update()` needs of a fit
#' @param object A fit.
#' @param formula Formula: the changes to the fit's own, or `NULL`.
#' @param changed Character vector: the other arguments that change.
#' @return A list of the `fitter`, a function; the `call`; its `inputs`; and any changed `formula`, in a list that
#'   names its argument.
#' @noRd
refit_plan <- function(object, formula, changed) {
  UseMethod("refit_plan")
}

#' The plan for a fit that holds its `call`, `inputs` and `formula`
#' @param fitter Function that made the fit.
#' @param name String: its argument for the formula.
#' @inheritParams refit_plan
#' @noRd
new_refit_plan <- function(object, fitter, formula, name = "formula") {
  if (!is.null(formula) && is.null(object$formula)) {
    abort("argument", "This fit has no formula to change.")
  }
  changed <- if (!is.null(formula)) stats::update.formula(object$formula, formula)
  list(
    fitter = fitter,
    call = object$call,
    inputs = object$inputs,
    formula = stats::setNames(list(changed), name)
  )
}

#' `update()` of any fit
#' @inheritParams update-methods
#' @noRd
update_result <- function(object, formula., ..., evaluate = TRUE) {
  caller <- parent.frame()
  changes <- as.list(match.call(expand.dots = FALSE)$...)
  if (!all(nzchar(rlang::names2(changes)))) {
    abort("argument", "Name each argument to change, as in {.code data = adults}.")
  }
  formula <- if (!missing(formula.)) as_update_formula(formula., caller)
  plan <- refit_plan(migrate(object), formula, names(changes))
  names(changes) <- full_names(names(changes), names(formals(plan$fitter)))
  changed <- Filter(length, plan$formula)
  call <- as.call(utils::modifyList(as.list(plan$call), c(changed, changes)))
  if (!check_flag(evaluate, "evaluate")) {
    return(call)
  }
  inputs <- plan$inputs[setdiff(names(plan$inputs), names(changes))]
  for (name in names(changed)) {
    # What the old formula used keeps its meaning, and what is new belongs to the caller.
    kept <- environment(changed[[name]])
    kept <- if (!identical(kept, topenv(kept))) as.list(kept, all.names = TRUE)
    inputs[[name]] <- changed[[name]]
    environment(inputs[[name]]) <- list2env(as.list(kept), parent = environment(formula))
    inputs$data <- with_new_columns(inputs[["data"]], formula, call$data, caller)
  }
  if (is.language(call$data) && !"data" %in% c(names(inputs), names(changes))) {
    text <- "This fit was saved without its data, so `%s` is taken from the workspace."
    inform(sprintf(text, deparse1(call$data)), "workspace")
  }
  fit <- call_with_inputs(plan$fitter, call, inputs, caller)
  call <- strip_formulas(call)
  if (is.null(fit[["call"]])) `attr<-`(fit, "call", call) else replace(fit, "call", list(call))
}

#' @param formula Formula or string.
#' @param env Environment of the caller.
#' @noRd
as_update_formula <- function(formula, env) {
  withCallingHandlers(stats::as.formula(formula, env), error = function(error) {
    abort("formula", "{.arg formula.} must be a formula, such as {.code . ~ . + sex}.")
  })
}

#' Arguments' names, completed as R would complete them
#' @param names,formals Character vectors.
#' @noRd
full_names <- function(names, formals) {
  found <- formals[pmatch(names, formals)]
  ifelse(is.na(found), names, found)
}

#' A call whose formulas are plain code, with no environment
#' @param call Call.
#' @noRd
strip_formulas <- function(call) {
  as.call(lapply(call, function(part) {
    if (inherits(part, "formula")) `attributes<-`(part, NULL) else part
  }))
}

#' The fit's own data, with any column that the new formula needs and that the same table has gained since
#' @param data Data frame, or `NULL`.
#' @param written Expression that gave the data.
#' @inheritParams as_update_formula
#' @noRd
with_new_columns <- function(data, formula, written, env) {
  now <- if (is.name(written) && is.data.frame(data)) get0(as.character(written), env)
  gained <- setdiff(intersect(all.vars(formula), names(now)), names(data))
  if (length(gained) > 0L && identical(as.list(now)[names(data)], as.list(data)[names(data)])) {
    data[gained] <- now[gained]
  }
  data
}

#' Evaluate a call with its recorded arguments in place of those written
#' @param call Call.
#' @param inputs Named list of values and quosures.
#' @inheritParams new_refit_plan
#' @inheritParams as_update_formula
#' @noRd
call_with_inputs <- function(fitter, call, inputs, env) {
  scope <- list2env(list(.inputs = inputs), parent = env)
  for (name in names(inputs)) {
    call[[name]] <- if (rlang::is_quosure(inputs[[name]])) {
      inputs[[name]]
    } else {
      bquote(.inputs[[.(name)]])
    }
  }
  # With lme4 attached later, the name in the call would be its function.
  name <- rlang::call_name(call) %||% "fit"
  scope[[name]] <- fitter
  eval(`[[<-`(call, 1L, as.name(name)), scope)
}
