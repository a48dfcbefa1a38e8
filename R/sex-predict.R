#' Estimate the sex of specimens
#'
#' Uses whichever traits each specimen has. With the probit model, an unknown covariate is averaged over
#' the reference sample's values.
#'
#' @section Doubts about measurements:
#' A model of measurements or landmarks adds three columns.
#' * `typicality` is the chance that a specimen of the nearer sex would lie farther from that sex's mean, by
#'   the F distribution of its Mahalanobis distance. For the reference sample itself it is by the beta
#'   distribution, and for each specimen's own sex.
#' * `expected_accuracy` is the share of specimens with the same measurements present that the model should
#'   sex correctly, at equal sexes and in the reference population. For a straight boundary it is the linear
#'   discriminant's, corrected for the size of the sample. For a curved one it is counted on reference
#'   specimens, each as if left out.
#' * `flag` is `NA`, or the first that applies of `"nothing measured"`, `"other units"`, `"atypical"` (a
#'   typicality under 0.01) and `"unlike sample"`.
#'
#' Five or more specimens are unlike the reference, and give a warning, if their mean is over half a
#' within-sex sd from that of any mixture of its sexes, at p < 0.001. The test is in the attribute
#' `"resemblance"`. A population that differs only as the sexes do can't be told from a skewed sex ratio.
#'
#' `recentre = TRUE` moves the specimens together until their mean is midway between the reference's sexes,
#' or where `prior_female` puts it. **This assumes one population, with roughly equal sexes** or with that
#' share of females. A sample of males alone would be called half female.
#'
#' @param object A model from [sex_model()] or [published_sex_model()].
#' @param newdata Data frame, or a named vector or list for one specimen. A trait with no column is taken as
#'   missing, with a message. For a [model of landmarks][sex_model.dimorphia_shapes], landmarks as digitised.
#'   `NULL` stands for the reference sample, which flatters the model: see [cross_validate()].
#' @param prior_female Number from 0 to 1, or one for each specimen: the probability of being female before
#'   the traits are seen. For an assemblage, [sex_ratio()][sex_ratio.dimorphia_sex_model] estimates it.
#' @param threshold Number from 0.5 to 1. A specimen is `"indeterminate"` unless one sex is at least this
#'   probable.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param recentre Flag, for measurements and landmarks: see below.
#' @param ... Must be empty.
#' @return A data frame with a row for each specimen: `p_female`; `sex`; the `likelihood_ratio` of female to
#'   male, which does not depend on the prior; and the number of traits `observed`. With none, `p_female` is
#'   the prior and `sex` is `NA`.
#' @examples
#' bones <- data.frame(VA = c("F", "?", NA), SPC = c("F?", "M?", NA), MA = c(NA, "?", "M"))
#' predict(terry_model(), bones, threshold = 0.95)
#'
#' # A model of blue crabs, tried on orange ones.
#' crabs <- split(MASS::crabs, MASS::crabs$sp)
#' model <- sex_model(sex ~ FL + RW + CW, crabs$B)
#' head(predict(model, crabs$O, recentre = TRUE))
#' @export
predict.dimorphia_sex_model <- function(
  object,
  newdata = NULL,
  prior_female = 0.5,
  threshold = 0.5,
  threads = NULL,
  recentre = FALSE,
  ...
) {
  check_no_dots(...)
  new <- read_specimens(object, newdata)
  if (check_share(threshold, "threshold") < 0.5) {
    abort("argument", "{.arg threshold} must be from 0.5 to 1, not {threshold}.")
  }
  prior <- check_numbers(prior_female, "prior_female")
  if (any(prior < 0 | prior > 1) || !length(prior) %in% c(1L, length(new$labels))) {
    abort("argument", "{.arg prior_female} must be a probability, or one for each specimen.")
  }
  share <- if (check_flag(recentre, "recentre")) {
    check_recentring(object, sum(new$observed > 0L), mean(prior))
  }
  found <- predict_specimens(object, new, share, threads)
  advice <- c(
    i = "Their probabilities of being female may be far out.",
    i = "If they are one population with roughly equal sexes, try {.code recentre = TRUE}."
  )
  sex_table(found, new, prior, threshold, !recentre && check_resemblance(found, new, advice))
}

#' The core's `Prediction`
#' @inheritParams core_study
#' @inheritParams fit_sexes
#' @noRd
predict_specimens <- function(model, new, recentre, threads) {
  study <- core_study(model, new, is_refitted = FALSE, recentre)
  run_core(core_predict_sex, study, NULL, threads, "Predicting", sex_errors)
}

#' @inheritParams specimen_flags
#' @param prior,threshold Numbers: see [predict.dimorphia_sex_model()].
#' @noRd
sex_table <- function(found, new, prior, threshold, is_unlike) {
  if (anyNA(found$log_ratios)) {
    abort(
      "data",
      "Some specimens lie too far from the reference sample for either sex to have a likelihood.",
      x = "See row {first_few(new$labels[is.na(found$log_ratios)])}.",
      i = "Look for other units, or a code for a missing value."
    )
  }
  p_female <- stats::plogis(found$log_ratios + stats::qlogis(prior))
  sex <- c("M", "F")[1L + (p_female > 0.5)]
  sex[pmax(p_female, 1 - p_female) < threshold | p_female == 0.5] <- "indeterminate"
  sex[new$observed == 0L] <- NA
  table <- list(
    p_female = p_female,
    sex = sex,
    likelihood_ratio = exp(found$log_ratios),
    observed = new$observed
  )
  if (!is.null(found$typicality)) {
    table <- c(table, found[c("typicality", "expected_accuracy")])
    table$flag <- specimen_flags(found, new, is_unlike)
  }
  structure(table, row.names = new$labels, class = "data.frame", resemblance = found$resemblance)
}
