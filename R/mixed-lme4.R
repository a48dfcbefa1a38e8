#' A mixed model as lme4's own object
#'
#' For any function that needs a true `merMod`. lme4 builds the model from the fit's own data, and is set at our
#' estimates. There is no new search, so this costs about one of lme4's steps.
#'
#' The result has our [logLik()], [sigma()] and [vcov()], even where lme4's own would differ: see
#' `?"lme4-differences"`. For a generalised model, the Hessian in its `optinfo` holds the precision of the fixed
#' effects alone. Whatever refits the result, such as `update()`, uses lme4's search.
#'
#' Many packages take our fits as they are: see `?"mixed-packages"`.
#'
#' @param fit A fit from [lmer()], [glmer()] or [nlmer()].
#' @return An object of class `lmerMod`, `glmerMod` or `nlmerMod`.
#' @examplesIf requireNamespace("lme4", quietly = TRUE)
#' fit <- lmer(distance ~ age + (age | Subject), nlme::Orthodont)
#' class(as_merMod(fit))
#' @export
as_merMod <- function(fit) {
  if (inherits(fit, "merMod")) {
    return(fit)
  }
  check_mixed(fit, "fit")
  rlang::check_installed("lme4", "to make its objects.", version = "2.0")
  fit <- migrate(fit)
  call <- lme4_call(fit)
  arguments <- lme4_arguments(fit)
  explain <- function(error) {
    abort("unsupported", "lme4 can't build this model.", x = "{conditionMessage(error)}")
  }
  twin <- withCallingHandlers(
    suppressMessages(suppressWarnings(do.call(eval(call[[1L]]), arguments))),
    error = explain
  )
  if (
    !isTRUE(all.equal(c(lme4::getME(twin, "X")), c(fit$x))) || length(twin@u) != getME(fit, "q")
  ) {
    abort(
      "unsupported",
      "lme4 reads the data of this model in another way.",
      i = "Fit it with {.arg data} whose columns are plain numbers and factors."
    )
  }
  call$formula <- arguments$formula
  twin@call <- call
  twin@optinfo$optimizer <- "nloptwrap"
  twin@optinfo$conv <- optimiser_record(fit)$conv
  reported <- if (fit$reml) c("REML", "sigmaREML") else c("dev", "sigmaML")
  twin@devcomp$cmp[reported] <- c(fit$criterion, if (has_scale(fit)) sigma(fit) else NA)
  if (!isLMM(fit)) {
    fixed <- sum(term_sizes(fit)) + seq_along(fit$beta)
    hessian <- diag(max(fixed, sum(term_sizes(fit))))
    hessian[fixed, fixed] <- 2 * crossprod(precision_root(fit$covariance))
    twin@optinfo$derivs <- if (fit$nodes > 0L) {
      list(gradient = double(nrow(hessian)), Hessian = hessian)
    }
  }
  if (isGLMM(fit) && has_scale(fit)) with_absolute_theta(twin, sigma(fit)) else twin
}

#' lme4 finds a generalised model's modes as if `theta` were relative to its scale, but reports `theta` as the sds
#' themselves. So the modes are found with the one, and the other is put in its place
#' @param twin Object of class `glmerMod`.
#' @param scale Number.
#' @noRd
with_absolute_theta <- function(twin, scale) {
  twin@theta <- scale * twin@theta
  rescale <- function(term) lme4::setTheta(term, scale * lme4::getTheta(term))
  attr(twin, "reCovs") <- lapply(lme4::getReCovs(twin), rescale)
  twin
}

#' The call that would fit the same model in lme4
#' @inheritParams term_labels
#' @noRd
lme4_call <- function(fit) {
  call <- fit$call
  name <- if (isNLMM(fit)) {
    "nlmer"
  } else if (isGLMM(fit)) {
    "glmer"
  } else {
    "lmer"
  }
  call[[1L]] <- call("::", quote(lme4), as.name(name))
  if (!is.null(fit$estimates_theta)) {
    call$family <- bquote(MASS::negative.binomial(theta = .(1 / fit$dispersion)))
  }
  known <- setdiff(names(formals(eval(call[[1L]]))), c("control", if (!isNLMM(fit)) "start"))
  call[names(call) %in% c("", known)]
}

#' The values of that call's arguments, with an optimiser that goes straight to our estimates
#' @inheritParams term_labels
#' @noRd
lme4_arguments <- function(fit) {
  inputs <- fit$inputs %||% list(data = fit$frame)
  data <- inputs[["data"]]
  quoted <- Filter(rlang::is_quosure, inputs[c("subset", "weights", "offset")])
  rows <- lapply(quoted, rlang::eval_tidy, data)
  if (is.null(rows$weights) && !is.null(fit$frame[["(weights)"]])) {
    response <- attr(fit$frame, "terms")[[2L]]
    rows$weights <- rep(1, NROW(eval(response, data, environment(fit$formula))))
  }
  formula <- if (isNLMM(fit)) lme4_curve_formula(fit) else fit$formula
  # Other packages evaluate the call's arguments where the formula was written, and must find the fit's own.
  named <- Filter(is.name, as.list(fit$call)[intersect(c("data", "family"), names(inputs))])
  found <- stats::setNames(inputs[names(named)], as.character(named))
  environment(formula) <- list2env(found, parent = environment(formula))
  method <- if (isNLMM(fit)) {
    list(start = fit$beta, nAGQ = fit$nodes)
  } else if (isGLMM(fit)) {
    list(family = fit$family, nAGQ = fit$nodes)
  } else {
    list(REML = fit$reml)
  }
  c(
    list(formula = formula, data = data, control = lme4_control(fit)),
    rows,
    list(na.action = as_fitted(fit$frame)),
    Filter(length, inputs["contrasts"]),
    method
  )
}

#' An `na.action` that gives lme4's model frame the rows, response and weights that were fitted
#'
#' The data's own differ after `refit()`, in `bootMer()`, and once `step()` has removed a term with gaps.
#'
#' @param fitted The model frame.
#' @noRd
as_fitted <- function(fitted) {
  omitted <- attr(fitted, "na.action")
  function(frame) {
    if (nrow(frame) > nrow(fitted)) {
      frame <- frame[-omitted, , drop = FALSE]
    }
    frame[[1L]] <- fitted[[1L]]
    frame[["(weights)"]] <- fitted[["(weights)"]]
    structure(frame, na.action = omitted)
  }
}

#' @inheritParams term_labels
#' @noRd
lme4_control <- function(fit) {
  searched <- searched_parameters(fit)
  # lme4 can't evaluate a correlated structure on its boundary, so those go just inside.
  is_correlated <- vapply(fit$random, function(term) isTRUE(term$structure$kind != "diag"), TRUE)
  upper <- ifelse(searched$lower < 0, 1 - 1e-9, Inf)
  inside <- pmin(pmax(searched$par, searched$lower + 1e-9), upper)
  searched$par <- ifelse(rep(is_correlated, term_sizes(fit)), inside, searched$par)
  optimizer <- fixed_optimiser(unname(c(searched$par, fit$beta)))
  if (isNLMM(fit)) {
    return(lme4::nlmerControl(optimizer))
  }
  checks <- c("nobs.vs.nlev", "nlev.gtr.1", "nobs.vs.nRE", "scaleX", "conv.singular")
  settings <- c(
    list(optimizer = optimizer, restart_edge = FALSE, boundary.tol = 0, calc.derivs = FALSE),
    stats::setNames(rep(list("ignore"), length(checks)), paste0("check.", checks))
  )
  do.call(if (isGLMM(fit)) lme4::glmerControl else lme4::lmerControl, settings)
}

#' An optimiser for lme4 that gives these values, or as many as it is asked for
#' @param values Numeric vector.
#' @noRd
fixed_optimiser <- function(values) {
  force(values)
  function(par, fn, lower, upper, control, ...) {
    par <- pmin(pmax(values[seq_along(par)], lower), upper)
    # A generalised model's modes are found by iteration, which a second pass completes.
    fn(par)
    list(par = par, fval = fn(par), convergence = 0L, feval = 2L)
  }
}

# Another package asks many things of a fit in turn, so the last conversion is kept.
last_twin <- new.env(parent = emptyenv())

#' `as_merMod()` of one of our fits. Anything else passes as it is
#' @param x Any value.
#' @noRd
twin_of <- function(x) {
  if (!is_mixed(x)) {
    return(x)
  }
  if (!identical(last_twin$fit, x)) {
    last_twin$twin <- as_merMod(x)
    last_twin$fit <- x
  }
  last_twin$twin
}
