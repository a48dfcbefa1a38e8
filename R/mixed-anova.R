#' Tests of terms, and comparisons of models
#'
#' With one model, `anova()` tests each fixed term after those before it, as lme4 does. A linear model
#' also gets Satterthwaite's denominator degrees of freedom, and p-values. Give `type` for lmerTest's
#' tables instead. `car::Anova()` gives Wald chi-squared tests for any model.
#'
#' With several models, `anova()` gives likelihood-ratio tests, after refitting any REML models by
#' maximum likelihood. The others may come from lme4, [lm()] or [glm()]. A test of a variance against
#' zero is conservative, since zero is on the boundary.
#'
#' `drop1()` compares a model with those that lack one fixed term, by maximum likelihood, on the same rows.
#'
#' @param object A fit from [lmer()] or [glmer()].
#' @param ... For `anova()`, more models. Otherwise must be empty.
#' @param type `NULL`, or for a linear model 1, 2 or 3, or `"I"`, `"II"` or `"III"`. Type III does not
#'   depend on how the factors are coded.
#' @param ddf String: `"Satterthwaite"`, or `"lme4"` for no p-values.
#' @param refit Flag: refit REML models? Use `FALSE` only if their fixed effects are the same.
#' @param model.names Character vector, or `NULL` to name the models as the call does.
#' @param test String. For `drop1()`: `"none"`, or `"Chisq"` or `"LRT"` for p-values. Several models
#'   always get those.
#' @param scope Formula or character vector: the terms to drop. By default, all that no other contains.
#' @param scale Number, which [stats::step()] passes. It has no effect.
#' @param k Number: the penalty for each parameter in the AIC.
#' @param trace Flag: name each term as it is tried?
#' @return A data frame of class `anova`.
#' @examples
#' fit <- lmer(distance ~ age * Sex + (1 | Subject), nlme::Orthodont)
#' anova(fit, type = 3)
#' drop1(fit, test = "Chisq")
#' anova(fit, update(fit, . ~ . - age:Sex))
#' @export
anova.dimorphia_mixed <- function(
  object,
  ...,
  type = NULL,
  ddf = "Satterthwaite",
  refit = TRUE,
  model.names = NULL,
  test = "Chisq"
) {
  with_df <- read_ddf(ddf)
  match_choice(test, "test", c("Chisq", "LRT"))
  if (...length() > 0L) {
    written <- as.list(substitute(list(object, ...)))[-1L]
    labels <- vapply(written, function(one) if (is.language(one)) deparse1(one) else "", "")
    labels <- ifelse(nzchar(rlang::names2(written)), names(written), labels)
    return(compare_models(list(object, ...), model.names %||% labels, check_flag(refit, "refit")))
  }
  if (is.null(type)) {
    sequential_table(object, with_df && isLMM(object))
  } else {
    typed_table(object, type)
  }
}

#' @param table Data frame.
#' @param heading Character vector.
#' @noRd
new_anova <- function(table, heading) {
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' An F test of each hypothesis
#' @param fit A mixed model.
#' @param hypotheses Named list of contrast matrices.
#' @param covariance Matrix: that of the fixed effects.
#' @param with_df Flag: add denominator degrees of freedom and p-values?
#' @noRd
f_tests <- function(fit, hypotheses, covariance, with_df) {
  count <- vapply(hypotheses, nrow, 1L)
  wald <- vapply(hypotheses, wald_statistic, 1, fit$beta, covariance)
  table <- data.frame(
    NumDF = count,
    "Sum Sq" = wald * sigma(fit)^2,
    "Mean Sq" = wald * sigma(fit)^2 / count,
    "F value" = wald / count,
    check.names = FALSE
  )
  if (with_df) {
    table$DenDF <- vapply(hypotheses, denominator_df, 1, covariance_slopes(fit))
    table[["Pr(>F)"]] <- stats::pf(wald / count, count, table$DenDF, lower.tail = FALSE)
  }
  table
}

#' lme4's table
#' @inheritParams f_tests
#' @noRd
sequential_table <- function(fit, with_df) {
  covariance <- vcov(fit, use.hessian = FALSE)
  hypotheses <- if (length(fit$beta) > 0L) sequential_contrasts(fit, 1L, precision_root(covariance))
  table <- f_tests(fit, Filter(nrow, hypotheses), covariance, with_df)
  names(table)[[1L]] <- "npar"
  new_anova(table, "Analysis of Variance Table (each term after those above it)")
}

#' lmerTest's table
#' @inheritParams f_tests
#' @param type Any value.
#' @param call Environment or call to name in errors.
#' @noRd
typed_table <- function(fit, type, call = parent.frame()) {
  if (isGLMM(fit)) {
    abort(
      "{.arg type} is for linear models. Use {.fn drop1} or {.fn car::Anova}.",
      "unsupported",
      call
    )
  }
  type <- read_test_type(type, 1:3, call)
  hypotheses <- if (type == 3L) {
    marginal_contrasts(fit, call)
  } else {
    sequential_contrasts(fit, type, fit$x)
  }
  table <- f_tests(fit, hypotheses, fit$covariance, TRUE)
  new_anova(
    table[c("Sum Sq", "Mean Sq", "NumDF", "DenDF", "F value", "Pr(>F)")],
    paste("Type", strrep("I", type), "Analysis of Variance Table with Satterthwaite's method")
  )
}

#' @inheritParams typed_table
#' @param allowed Integer vector.
#' @noRd
read_test_type <- function(type, allowed, call) {
  choices <- c(as.character(allowed), strrep("I", allowed))
  rep(allowed, 2L)[choices == check_choice(as.character(type), "type", choices, call)]
}

#' Likelihood-ratio tests between models, in order of size
#' @param models List of fits.
#' @param labels Character vector of their names.
#' @param refit Flag: refit REML models by maximum likelihood?
#' @inheritParams typed_table
#' @noRd
compare_models <- function(models, labels, refit, call = parent.frame()) {
  has_effects <- vapply(models, inherits, TRUE, c("dimorphia_mixed", "merMod"))
  if (
    !all(has_effects | vapply(models, inherits, TRUE, "lm")) || length(labels) != length(models)
  ) {
    abort(
      "{.fn anova} compares fitted models, and {.arg model.names} needs a name for each.",
      "argument",
      call
    )
  }
  labels <- make.unique(ifelse(nzchar(labels), labels, paste0("MODEL", seq_along(labels))))
  check_same_data(models, call)
  reml <- vapply(seq_along(models), function(j) has_effects[[j]] && isREML(models[[j]]), TRUE)
  if (refit && any(reml)) {
    inform("refitting model(s) with ML (instead of REML)", "refit")
    models[reml] <- lapply(models[reml], refitML)
  } else if (any(reml)) {
    fixed <- lapply(models, function(model) as.vector(stats::model.matrix(model)))
    if (!all(reml) || length(unique(fixed)) > 1L) {
      abort(
        "REML criteria can be compared only between REML fits with the same fixed effects.",
        "argument",
        call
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

#' @param statistic,df Numeric vectors. A test with no degrees of freedom has no p-value.
#' @noRd
chi_squared_p <- function(statistic, df) {
  stats::pchisq(statistic, ifelse(df > 0, df, NA), lower.tail = FALSE)
}

#' Refuse to compare the likelihoods of different observations
#' @inheritParams compare_models
#' @noRd
check_same_data <- function(models, call) {
  counts <- vapply(models, nobs, 1)
  if (any(counts != counts[[1L]])) {
    abort(
      c(
        "The models were fitted to different numbers of rows: {counts}.",
        i = "Drop the rows that any of them lacks a value for, and fit them again."
      ),
      "data",
      call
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
    abort(
      "The models have different responses, so their likelihoods can't be compared.",
      "data",
      call
    )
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
  ...
) {
  check_no_dots(...)
  test <- match_choice(test, "test", c("none", "Chisq", "LRT"))
  labels <- attr(object$fixed, "term.labels")
  if (missing(scope)) {
    scope <- stats::drop.scope(object$fixed)
  } else if (!is.character(scope)) {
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
    abort("{.code {unknown}} {?is not a fixed term/are not fixed terms} of the model.", "argument")
  }
  frame <- environment()
  without <- function(label) {
    if (trace) {
      inform(paste("Trying without", label), "trace")
    }
    terms <- stats::terms(stats::reformulate(c(
      attr(object$fixed, "intercept"),
      setdiff(labels, label)
    )))
    coding <- attr(object$x, "contrasts")
    coding <- coding[names(coding) %in% names(object$frame)[variable_places(terms, object$frame)]]
    object$x <- design_matrix(terms, object$frame, if (length(coding) > 0L) coding, frame)
    object$reml <- FALSE
    estimate_again(object, frame)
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
  new_anova(table, c("Single term deletions", "\nModel:", deparse1(object$formula)))
}
