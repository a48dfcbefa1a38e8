#' @exportS3Method emmeans::recover_data
recover_data.dimorphia_mixed <- function(object, ...) {
  terms <- stats::delete.response(stats::terms(object))
  # emmeans evaluates the call again for a term such as log(x), and must find the fit's own rows.
  call <- object$call
  own <- object$inputs[["data"]]
  omitted <- stats::na.action(object)
  if (is.data.frame(own) && all(rownames(object$frame) %in% rownames(own))) {
    call$data <- as.data.frame(own)[rownames(object$frame), , drop = FALSE]
    call$weights <- object$frame[["(weights)"]]
    call <- call[names(call) != "subset"]
    omitted <- NULL
  }
  emmeans::recover_data(call, terms, omitted, frame = object$frame, pwts = object$weights, ...)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.dimorphia_mixed <- function(
  object,
  trms,
  xlev,
  grid,
  mode = NULL,
  lmer.df = mode,
  pbkrtest.limit = emmeans::get_emm_option("pbkrtest.limit"),
  ...
) {
  refuse_nonlinear(object, "emmeans")
  tests <- emmeans_tests(object, lmer.df, pbkrtest.limit, !is.null(list(...)$vcov.))
  frame <- stats::model.frame(trms, grid, na.action = stats::na.pass, xlev = xlev)
  coding <- attr(object$x, "contrasts")
  beta <- fixef(object, add.dropped = TRUE)
  basis <- list(
    X = stats::model.matrix(trms, frame, coding),
    bhat = beta,
    nbasis = estimability::all.estble,
    V = emmeans::.my.vcov(object, list(...)$vcov. %||% tests$tested),
    dffun = function(k, dfargs) Inf,
    dfargs = list(),
    misc = if (isGLMM(object)) emmeans::.std.link.labels(object$family, list()) else list()
  )
  if (anyNA(beta)) {
    basis$nbasis <- estimability::nonest.basis(stats::model.matrix(
      object$fixed,
      object$frame,
      coding
    ))
  }
  if (tests$method != "lme4") {
    basis$dffun <- satterthwaite_df
    basis$dfargs <- tests
  }
  attr(basis$dffun, "mesg") <- if (tests$method == "lme4") "asymptotic" else tolower(tests$method)
  basis
}

#' The `test_basis()` that emmeans' settings ask for
#' @param given String, or `NULL` for emmeans' option.
#' @param limit Whole number of rows, above which that option's Kenward-Roger gives way.
#' @param has_covariance Flag: did the user give a covariance, which can't be adjusted?
#' @inheritParams term_labels
#' @noRd
emmeans_tests <- function(fit, given, limit, has_covariance) {
  choices <- c("Satterthwaite", "Kenward-Roger", "asymptotic")
  # ggeffects asks lme4's fits for "asymptotic", and other models for "link".
  is_asymptotic <- !isLMM(fit) || identical(given, "link")
  ddf <- if (is_asymptotic) {
    "asymptotic"
  } else {
    read_ddf(given %||% emmeans::get_emm_option("lmer.df"), choices)
  }
  if (ddf == "asymptotic") {
    return(test_basis(fit, "lme4"))
  }
  is_barred <- is.null(given) &&
    (nobs(fit) > limit || isTRUE(emmeans::get_emm_option("disable.pbkrtest")))
  if (ddf == "Satterthwaite" || has_covariance || is_barred) {
    return(test_basis(fit))
  }
  test_basis(as_reml(fit), ddf)
}

#' The same model by REML, to which pbkrtest turns for Kenward and Roger's method
#' @inheritParams term_labels
#' @noRd
as_reml <- function(fit) {
  if (fit$reml) fit else estimate_again(replace(fit, "reml", TRUE))
}
