#' Likelihood-ratio tests between models, in order of size
#' @param models List of fits.
#' @param labels Character vector of their names.
#' @param refit Flag: refit REML models by maximum likelihood?
#' @noRd
compare_models <- function(models, labels, refit) {
  has_effects <- vapply(models, inherits, TRUE, c("dimorphia_mixed", "merMod"))
  if (
    !all(has_effects | vapply(models, inherits, TRUE, "lm")) || length(labels) != length(models)
  ) {
    abort(
      "argument",
      "{.fn anova} compares fitted models, and {.arg model.names} needs a name for each."
    )
  }
  labels <- make.unique(ifelse(nzchar(labels), labels, paste0("MODEL", seq_along(labels))))
  check_same_data(models)
  reml <- vapply(seq_along(models), function(j) has_effects[[j]] && isREML(models[[j]]), TRUE)
  if (refit && any(reml)) {
    inform("refitting model(s) with ML (instead of REML)", "refit")
    models[reml] <- lapply(models[reml], refitML)
  } else if (any(reml)) {
    fixed <- lapply(models, function(model) as.vector(stats::model.matrix(model)))
    if (!all(reml) || length(unique(fixed)) > 1L) {
      abort(
        "argument",
        "REML criteria can be compared only between REML fits with the same fixed effects."
      )
    }
  }

  likelihoods <- lapply(models, logLik)
  size <- vapply(likelihoods, attr, 1, "df")
  places <- order(size)
  log_likelihood <- vapply(likelihoods, `[[`, 1, 1L)[places]
  statistic <- c(NA, pmax(2 * diff(log_likelihood), 0))
  df <- c(NA, diff(size[places]))
  table <- data.frame(
    npar = size[places],
    AIC = vapply(likelihoods, stats::AIC, 1)[places],
    BIC = vapply(likelihoods, stats::BIC, 1)[places],
    logLik = log_likelihood,
    "-2*log(L)" = -2 * log_likelihood,
    Chisq = statistic,
    Df = df,
    "Pr(>Chisq)" = chi_squared_p(statistic, df),
    row.names = labels[places],
    check.names = FALSE
  )
  formulas <- vapply(models, function(model) deparse1(stats::formula(model)), "")
  data <- models[[1L]]$call$data
  heading <- c(if (is.language(data)) paste("Data:", deparse1(data)), "Models:")
  new_anova(table, c(heading, paste0(labels, ": ", formulas)[places]))
}

#' Refuse to compare the likelihoods of different observations
#' @inheritParams compare_models
#' @noRd
check_same_data <- function(models) {
  counts <- vapply(models, nobs, 1)
  if (any(counts != counts[[1L]])) {
    abort(
      "data",
      "The models were fitted to different numbers of rows: {counts}.",
      i = "Drop the rows that any of them lacks a value for, and fit them again."
    )
  }
  responses <- lapply(models, function(model) {
    sort(
      if (inherits(model, "lm")) {
        model[["y"]] %||% stats::model.frame(model)[[1L]]
      } else {
        getME(model, "y")
      }
    )
  })
  is_same <- function(y) isTRUE(all.equal(as.double(y), responses[[1L]]))
  if (!all(vapply(responses, is_same, TRUE))) {
    abort("data", "The models have different responses, so their likelihoods can't be compared.")
  }
}

#' @rdname anova.dimorphia_mixed
#' @export
drop1.dimorphia_mixed <- function(
  object,
  scope,
  scale = 0,
  test = "none",
  k = 2,
  trace = FALSE,
  sumFun = NULL,
  ddf = NULL,
  ...
) {
  check_no_dots(...)
  refuse_nonlinear(object, "drop1()", "Compare two fits with {.fn anova}.")
  test <- match_choice(test, "test", c("none", "Chisq", "LRT", "user"))
  k <- check_number(k, "k")
  labels <- attr(object$fixed, "term.labels")
  if (missing(scope)) {
    scope <- stats::drop.scope(object$fixed)
  } else if (!is.character(scope)) {
    if (!inherits(scope, "formula")) {
      abort(
        "argument",
        "{.arg scope} must be a formula or the names of terms, not {describe(scope)}."
      )
    }
    wanted <- stats::update.formula(formula(object, fixed.only = TRUE), scope)
    scope <- grep(
      "|",
      attr(stats::terms(wanted), "term.labels"),
      fixed = TRUE,
      value = TRUE,
      invert = TRUE
    )
  }
  unknown <- setdiff(scope, labels)
  if (length(unknown) > 0L) {
    abort("argument", "{.code {unknown}} {?is not a fixed term/are not fixed terms} of the model.")
  }
  heading <- c("Single term deletions", "\nModel:", deparse1(object$formula))
  if (!is.null(ddf)) {
    basis <- linear_basis(object, ddf)
    heading[[1L]] <- sprintf("Single term deletions using %s's method:", basis$method)
    return(new_anova(f_tests(object, adjusted_contrasts(object)[scope], basis), heading))
  }
  without <- function(label, reml = FALSE) {
    if (is_on(trace)) {
      inform(paste("Trying without", label), "trace")
    }
    with_terms(replace(object, "reml", reml), setdiff(labels, label))
  }
  if (test == "user") {
    sumFun <- check_function(sumFun, "sumFun", parent.frame())
    rows <- c(
      list(sumFun(object)),
      lapply(scope, function(label) sumFun(object, without(label, object$reml)))
    )
    table <- data.frame(do.call(rbind, rows), row.names = c("<none>", scope), check.names = FALSE)
    return(new_anova(
      table,
      c(
        heading,
        if (!is.null(attr(rows[[1L]], "method"))) c("Method: ", attr(rows[[1L]], "method"))
      )
    ))
  }
  criteria <- vapply(
    c(list(object), lapply(scope, without)),
    extractAIC,
    c(size = 1, aic = 1),
    k = k
  )
  df <- c(NA, criteria["size", 1L] - criteria["size", -1L])
  table <- data.frame(npar = df, AIC = criteria["aic", ], row.names = c("<none>", scope))
  if (test != "none") {
    table$LRT <- pmax(table$AIC - table$AIC[[1L]] + k * df, 0)
    table[["Pr(Chi)"]] <- chi_squared_p(table$LRT, df)
  }
  new_anova(table, heading)
}
