#' Multivariate ordinal regression
#'
#' This takes the place of the mvord package's function of the same name, with the same formulas and
#' arguments. `?"mvord-differences"` lists where the results differ.
#'
#' Each trait is scored by where a latent variable falls among its thresholds:
#' P(score <= k) = F(threshold k - x'beta). The latent errors of a subject's traits are correlated. The
#' model is fitted by pairwise likelihood, and the standard errors are Godambe's.
#'
#' @section The model:
#' Subject \eqn{i} has score \eqn{k} on trait \eqn{j} when
#' \eqn{\theta_{j,k-1} < x_{ij}' \beta_j + e_{ij} \le \theta_{jk}}{theta[j, k - 1] < x' beta[j] + e <= theta[j, k]}.
#' The errors \eqn{e_i} have the covariance that `error.structure` gives. With weights \eqn{w_i}, the fit maximises
#' \deqn{\ell = \sum_i w_i \sum_{j < l} \log P(Y_{ij} = y_{ij}, Y_{il} = y_{il}),}{l = sum_i w_i sum_(j < l)
#'   log P(Y_ij = y_ij, Y_il = y_il),}
#' over the pairs that were scored. A subject with one score adds that score's own log-probability.
#'
#' The covariance of the \eqn{p} estimates is \eqn{H^{-1} V H^{-1}}{H^-1 V H^-1}. \eqn{H} sums the outer products of
#' each pair's gradient, and \eqn{V} those of each subject's, times \eqn{n / (n - p)}. CLAIC is
#' \eqn{-2 \ell + 2 \, \mathrm{tr}(V H^{-1})}{-2 l + 2 tr(V H^-1)}, and CLBIC has \eqn{\log n}{log n} for the second 2.
#'
#' @section When the data cannot tell:
#' * A score that no subject has keeps a small probability, worth a tenth of a subject or less.
#' * Under separation an effect is infinite. The effects are then held by a normal prior with an sd of 10
#'   latent units for each sd of the covariate. A warning names them, and their standard errors are `NA`.
#' * If the correlations are not positive definite, or two traits are duplicates, the estimate is the
#'   best just inside the boundary, with a warning.
#' * Parameters that are not identified, and traits that are never scored together, are errors.
#'
#' @param formula Formula. Its left side is `MMO2(first, second, ...)` for data with a column for each
#'   trait. It is `MMO(score, subject, trait)` for data with a row for each score, where the last two
#'   default to the first two columns. With `0 +`, the thresholds are free. With an intercept, each
#'   trait's first threshold is 0.
#' @param data Data frame. Scores are ordered factors, numbers, or text whose order is plain: a run of letters such as
#'   A to G, Roman numerals, or one word with numbers. Other text needs `response.levels`. Any score may be missing.
#'   In long data the subjects are put in the order of their identifiers.
#' @param error.structure,link,control Lists: see [cor_general()].
#' @param response.levels List of each trait's scores from lowest to highest, or one vector for all.
#' @param coef.constraints A vector with a number for each trait, or a matrix with a column of them for
#'   each covariate. Traits with the same number share a coefficient, and `NA` leaves it out. Or a named
#'   list with a matrix for each covariate, which has a row for each threshold and a column for each
#'   parameter. `names_constraints()` gives the covariates' names.
#' @param coef.values Matrix of fixed coefficients, of traits by covariates, with `NA` for a free one.
#' @param threshold.constraints Vector with a number for each trait. Those with the same number share
#'   their thresholds.
#' @param threshold.values List of each trait's fixed thresholds, with `NA` for a free one.
#' @param weights.name String: a column of subjects' frequencies. A weight of 2 is the same as two subjects.
#' @param offset Numeric vector with an element for each row, or a list with a vector for each trait.
#' @param PL.lag Whole number: use only the pairs of traits at most this far apart. `NULL` uses all.
#' @param contrasts Named list: the coding of factors, as in [lm()].
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @return A list of class `dimorphia_mvord`, with `theta`, `beta`, `error.struct` and their standard
#'   errors `setheta`, `sebeta` and `seerror.struct`. See `?"mvord-methods"` and [marginal_predict()].
#' @references Hirk R, Hornik K, Vana L (2020). mvord: an R package for fitting multivariate ordinal regression
#'   models. *Journal of Statistical Software*.
#' @aliases MMO MMO2
#' @examples
#' pubes <- simulate(terry_model(), females = 347, males = 427, seed = 1)
#' fit <- mvord(MMO2(VA, SPC, MA) ~ 0 + sex, pubes)
#' summary(fit)
#' anova(fit, update(fit, coef.constraints = c(1, 1, 1)))
#' @export
mvord <- function(
  formula,
  data,
  error.structure = cor_general(~1),
  link = mvprobit(),
  response.levels = NULL,
  coef.constraints = NULL,
  coef.values = NULL,
  threshold.constraints = NULL,
  threshold.values = NULL,
  weights.name = NULL,
  offset = NULL,
  PL.lag = NULL,
  contrasts = NULL,
  control = mvord.control(),
  threads = NULL
) {
  check_formula(formula, "MMO2(arc, concavity) ~ 0 + male")
  check_data(data)
  if (!inherits(error.structure, "dimorphia_errors")) {
    abort("argument", "{.arg error.structure} must come from {.fn cor_general} or its like.")
  }
  if (!is.list(link) || !isTRUE(link$name %in% c("mvprobit", "mvlogit"))) {
    abort("argument", "{.arg link} must be {.code mvprobit()} or {.code mvlogit()}.")
  }
  origin <- record_inputs(match.call(), known = names(data))
  inputs <- origin$inputs
  inputs$error.structure <- error.structure <- portable(error.structure, names(data))
  fit <- mvord_sample(inputs)
  sample <- fit$sample
  needed <- fit$covariates$intercept +
    (error.structure$name == "cov_general" && !error.structure$fixed)
  plan <- ordinal_plan(
    sample,
    error.structure,
    read_thresholds(threshold.values, sample$levels, fit$groups, needed),
    read_coefficients(coef.constraints, coef.values, sample),
    pairs_used(length(sample$levels), error.structure, control, PL.lag),
    link$df
  )
  found <- estimate_ordinal(plan, sample, ordinal_settings(plan, sample), threads)
  about <- list(
    format_version = format_version,
    formula = inputs$formula,
    link = link$name,
    plan = plan
  )
  fit <- c(mvord_estimates(found, plan, error.structure, sample), origin, about, fit, found)
  report_notes(structure(fit, class = "dimorphia_mvord"), c(repeats = "message"))
}

#' @export
notes_of.dimorphia_mvord <- function(x) {
  c(
    x[["notes"]],
    x$data_notes,
    dropped = if (length(x$dropped) > 0L) paste("Subjects left out:", length(x$dropped))
  )
}

#' @export
refit_plan.dimorphia_mvord <- function(object, formula, changed) {
  new_refit_plan(object, mvord, formula)
}

#' @export
from_format_1.dimorphia_mvord <- function(fit) {
  fit$blueprint <- recover_blueprint(layout_variables(fit$layout), environment(fit$formula), "raw")
  fit[c("covariates", "error_part")] <- lapply(
    fit[c("covariates", "error_part")],
    recover_covariates
  )
  fit
}

#' The estimates, under mvord's names
#' @param found List from `estimate_ordinal()`.
#' @inheritParams core_ordinal
#' @inheritParams ordinal_plan
#' @noRd
mvord_estimates <- function(found, plan, structure, sample) {
  errors <- sqrt(diag(found$covariance))
  by_threshold <- function(values, fixed) {
    Map(
      function(fixed, places) replace(fixed, places > 0L, values[places]),
      fixed,
      plan$thresholds$places
    )
  }
  is_error <- plan$parts == "error"
  count <- sum(sample$weights)
  criteria <- -2 * found$log_likelihood + c(2, log(count)) * found$effective_df
  list(
    theta = by_threshold(found$estimates, plan$thresholds$values),
    beta = found$estimates[plan$parts == "coefficient"],
    error.struct = `attributes<-`(
      structure,
      c(
        attributes(structure),
        list(par = unname(found$estimates[is_error]), parnames = plan$names[is_error])
      )
    ),
    setheta = by_threshold(errors, lapply(plan$thresholds$values, replace, TRUE, 0)),
    sebeta = errors[plan$parts == "coefficient"],
    seerror.struct = unname(errors[is_error]),
    rho = list(
      n = count,
      ndim = length(sample$levels),
      y = scores_table(sample$scores, sample),
      y.names = names(sample$levels),
      levels = sample$levels,
      objective = -found$log_likelihood,
      claic = criteria[[1L]],
      clbic = criteria[[2L]]
    )
  )
}

#' @param object Any value.
#' @noRd
check_mvord <- function(object) {
  if (!inherits(object, "dimorphia_mvord")) {
    abort("argument", "This needs a fit from {.fn mvord}, not {describe(object)}.")
  }
  object
}
