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
#' @section Degrees of freedom:
#' Let \eqn{\Phi}{Phi} be the covariance of the fixed effects when the variance parameters \eqn{\theta}{theta} are
#' known, and \eqn{W} that of the estimate of \eqn{\theta}{theta}. A contrast \eqn{l} with variance
#' \eqn{v = l' \Phi l}{v = l' Phi l} has Satterthwaite's \eqn{2 v^2 / (g' W g)} degrees of freedom, where \eqn{g} is
#' the gradient of \eqn{v} in \eqn{\theta}{theta}, and \eqn{W} comes from the observed information.
#'
#' Kenward and Roger's method takes \eqn{W} from the expected information, and tests with
#' \deqn{\Phi + 2 \Phi \{\sum_{rs} W_{rs} (Q_{rs} - P_r \Phi P_s)\} \Phi,}{Phi + 2 Phi {sum W_rs (Q_rs -
#'   P_r Phi P_s)} Phi,}
#' where \eqn{P_r = X' V^{-1} V_r V^{-1} X}, \eqn{Q_{rs} = X' V^{-1} V_r V^{-1} V_s V^{-1} X}, and \eqn{V_r} is the
#' derivative of the data's covariance \eqn{V}. It then scales F to match two moments. It is the better method for a
#' small, unbalanced sample, and agrees with pbkrtest. For a structure such as `ar1()` it leaves out the second
#' derivatives of \eqn{V}, so that it does not depend on how the structure is parameterised.
#'
#' @param object A fit from [lmer()] or [glmer()].
#' @param ... For `anova()`, more models. Otherwise must be empty.
#' @param type `NULL`, or for a linear model 1, 2 or 3, or `"I"`, `"II"` or `"III"`. Type I tests a
#'   term after those before it, and type II after all that do not contain it. Type III tests the coefficients that it
#'   has when every factor sums to zero, however they were coded, and so with every number at zero.
#' @param ddf String: `"Satterthwaite"`; `"Kenward-Roger"`, for a fit by REML; or `"lme4"` for no p-values. Give it to
#'   `drop1()` for lmerTest's F tests.
#' @param refit Flag: refit REML models? Use `FALSE` only if their fixed effects are the same.
#' @param model.names Character vector, or `NULL` to name the models as the call does.
#' @param test String. For `drop1()`: `"none"`, or `"Chisq"` or `"LRT"` for p-values, or `"user"` for `sumFun`.
#'   Several models always get p-values.
#' @param sumFun Function of the model and of one without a term, which gives a named vector. For the first row it
#'   gets the model alone.
#' @param scope Formula or character vector: the terms to drop. By default, all that no other contains.
#' @param scale Number, which the generic has. It has no effect.
#' @param k Number: the penalty for each parameter in the AIC.
#' @param trace Flag: name each term as it is tried?
#' @return A data frame of class `anova`.
#' @references Kenward MG, Roger JH (1997). Small sample inference for fixed effects from restricted maximum
#'   likelihood. *Biometrics* 53, 983-997.
#' @examples
#' fit <- lmer(distance ~ age * Sex + (1 | Subject), nlme::Orthodont)
#' anova(fit, type = 3)
#' anova(fit, type = 3, ddf = "Kenward-Roger")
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
  ddf <- read_ddf(ddf)
  match_choice(test, "test", c("Chisq", "LRT"))
  if (...length() > 0L) {
    written <- as.list(substitute(list(object, ...)))[-1L]
    labels <- vapply(written, function(one) if (is.language(one)) deparse1(one) else "", "")
    labels <- ifelse(nzchar(rlang::names2(written)), names(written), labels)
    return(compare_models(list(object, ...), model.names %||% labels, check_flag(refit, "refit")))
  }
  if (is.null(type)) {
    sequential_table(object, ddf)
  } else {
    typed_table(object, type, ddf)
  }
}

#' An F test of each hypothesis
#' @param fit A mixed model.
#' @param hypotheses Named list of contrast matrices.
#' @param basis List from `test_basis()`.
#' @noRd
f_tests <- function(fit, hypotheses, basis) {
  count <- vapply(hypotheses, nrow, 1L)
  tests <- vapply(hypotheses, f_test, c(statistic = 1, df = 1, unscaled = 1), fit$beta, basis)
  table <- data.frame(
    "Sum Sq" = tests["unscaled", ] * sigma(fit)^2 * count,
    "Mean Sq" = tests["unscaled", ] * sigma(fit)^2,
    NumDF = count,
    DenDF = tests["df", ],
    "F value" = tests["statistic", ],
    "Pr(>F)" = stats::pf(tests["statistic", ], count, tests["df", ], lower.tail = FALSE),
    row.names = names(hypotheses),
    check.names = FALSE
  )
  if (basis$method == "lme4") table[!names(table) %in% c("DenDF", "Pr(>F)")] else table
}

#' lme4's table
#' @inheritParams test_basis
#' @noRd
sequential_table <- function(fit, ddf) {
  covariance <- vcov(fit, use.hessian = FALSE)
  hypotheses <- if (length(fit$beta) > 0L) sequential_contrasts(fit, 1L, precision_root(covariance))
  table <- f_tests(fit, Filter(nrow, hypotheses), test_basis(fit, ddf, covariance))
  table <- table[intersect(
    c("NumDF", "Sum Sq", "Mean Sq", "F value", "DenDF", "Pr(>F)"),
    names(table)
  )]
  names(table)[[1L]] <- "npar"
  method <- if (ddf == "Kenward-Roger") " with Kenward-Roger's method"
  new_anova(table, paste0("Analysis of Variance Table (each term after those above it)", method))
}

#' lmerTest's table
#' @inheritParams test_basis
#' @noRd
typed_table <- function(fit, type, ddf) {
  if (!isLMM(fit)) {
    abort("unsupported", "{.arg type} is for linear models. Use {.fn drop1} or {.fn car::Anova}.")
  }
  type <- read_test_type(type, 1:3)
  hypotheses <- switch(
    type,
    sequential_contrasts(fit, 1L, fit$x),
    adjusted_contrasts(fit),
    marginal_contrasts(fit)
  )
  method <- if (ddf != "lme4") sprintf(" with %s's method", ddf)
  new_anova(
    f_tests(fit, hypotheses, test_basis(fit, ddf)),
    paste0("Type ", strrep("I", type), " Analysis of Variance Table", method)
  )
}

#' @inheritParams typed_table
#' @param allowed Integer vector.
#' @noRd
read_test_type <- function(type, allowed) {
  choices <- c(as.character(allowed), strrep("I", allowed))
  rep(allowed, 2L)[choices == check_choice(as.character(type), "type", choices)]
}

#' @exportS3Method car::Anova
Anova.dimorphia_mixed <- function(mod, type = 2, test.statistic = "Chisq", ...) {
  check_no_dots(...)
  is_f <- match_choice(test.statistic, "test.statistic", c("Chisq", "F")) == "F"
  basis <- test_basis(mod, if (is_f) "Kenward-Roger" else "lme4")
  type <- read_test_type(type, 2:3)
  hypotheses <- if (type == 2L) {
    sequential_contrasts(mod, 2L, precision_root(basis$tested))
  } else {
    owner <- attr(mod$x, "assign")
    own <- lapply(unique(owner), function(term) diag(length(owner))[owner == term, , drop = FALSE])
    stats::setNames(own, c("(Intercept)", attr(mod$fixed, "term.labels"))[unique(owner) + 1L])
  }
  if (is_f) {
    table <- f_tests(mod, hypotheses, basis)[c("F value", "NumDF", "DenDF", "Pr(>F)")]
    names(table)[1:3] <- c("F", "Df", "Df.res")
  } else {
    table <- data.frame(
      Chisq = vapply(hypotheses, wald_statistic, 1, mod$beta, mod$covariance),
      Df = vapply(hypotheses, nrow, 1L)
    )
    table[["Pr(>Chisq)"]] <- chi_squared_p(table$Chisq, table$Df)
  }
  tests <- if (is_f) "F tests with Kenward-Roger df" else "chisquare tests"
  title <- sprintf("Analysis of Deviance Table (Type %s Wald %s)\n", strrep("I", type), tests)
  new_anova(table, c(title, paste("Response:", names(mod$frame)[[1L]])))
}
