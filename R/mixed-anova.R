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
#' @param scale Number, which the generic has. It has no effect.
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
#' @noRd
typed_table <- function(fit, type) {
  if (isGLMM(fit)) {
    abort("unsupported", "{.arg type} is for linear models. Use {.fn drop1} or {.fn car::Anova}.")
  }
  type <- read_test_type(type, 1:3)
  hypotheses <- if (type == 3L) {
    marginal_contrasts(fit)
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
read_test_type <- function(type, allowed) {
  choices <- c(as.character(allowed), strrep("I", allowed))
  rep(allowed, 2L)[choices == check_choice(as.character(type), "type", choices)]
}
