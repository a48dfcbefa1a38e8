#' Estimate the sex of specimens
#'
#' Uses whichever traits each specimen has. With the probit model, an unknown covariate is averaged over
#' the reference sample's values.
#'
#' @param object A model from [sex_model()] or [published_sex_model()].
#' @param newdata Data frame, or a named vector or list for one specimen. A trait with no column is taken as
#'   missing, with a message. `NULL` stands for the reference sample, which flatters the model: see
#'   [cross_validate()].
#' @param prior_female Number from 0 to 1, or one for each specimen: the probability of being female before
#'   the traits are seen. For an assemblage, [sex_ratio()][sex_ratio.dimorphia_sex_model] estimates it.
#' @param threshold Number from 0.5 to 1. A specimen is `"indeterminate"` unless one sex is at least this
#'   probable.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param ... Must be empty.
#' @return A data frame with a row for each specimen: `p_female`; `sex`; the `likelihood_ratio` of female to
#'   male, which does not depend on the prior; and the number of traits `observed`. With none, `p_female` is
#'   the prior and `sex` is `NA`.
#' @examples
#' bones <- data.frame(VA = c("F", "?", NA), SPC = c("F?", "M?", NA), MA = c(NA, "?", "M"))
#' predict(terry_model(), bones, threshold = 0.95)
#' @export
predict.dimorphia_sex_model <- function(
  object,
  newdata = NULL,
  prior_female = 0.5,
  threshold = 0.5,
  threads = NULL,
  ...
) {
  check_no_dots(...)
  new <- if (is.null(newdata)) {
    reference_specimens(check_reference(object, "predict"))
  } else {
    new_specimens_of(object, newdata)
  }
  if (check_share(threshold, "threshold") < 0.5) {
    abort("{.arg threshold} must be from 0.5 to 1, not {threshold}.", "argument")
  }
  prior <- check_numbers(prior_female, "prior_female")
  if (any(prior < 0 | prior > 1) || !length(prior) %in% c(1L, length(new$labels))) {
    abort("{.arg prior_female} must be a probability, or one for each specimen.", "argument")
  }
  threads <- threads %||% if (length(new$values) < 300L) 1L
  study <- core_study(object, new, with_reference = FALSE)
  sex_table(
    run_core(
      core_predict_sex,
      study,
      threads = threads,
      label = "Predicting",
      explain = sex_errors
    ),
    new,
    prior,
    threshold
  )
}

#' The reference sample, as `new_specimens_of()` would read it
#' @inheritParams core_study
#' @noRd
reference_specimens <- function(model) {
  reference <- model$reference
  observed <- as.integer(rowSums(!is.na(reference$values)))
  c(
    reference[c("values", "covariates")],
    list(specimens = seq_along(observed), labels = reference$rows, observed = observed)
  )
}

#' @param log_ratios Numeric vector: the log likelihood ratios of female to male.
#' @param new List from `new_specimens_of()`.
#' @param prior,threshold Numbers: see [predict.dimorphia_sex_model()].
#' @noRd
sex_table <- function(log_ratios, new, prior, threshold = 0.5) {
  p_female <- stats::plogis(log_ratios + stats::qlogis(prior))
  sex <- c("M", "F")[1L + (p_female > 0.5)]
  sex[pmax(p_female, 1 - p_female) < threshold | p_female == 0.5] <- "indeterminate"
  sex[new$observed == 0L] <- NA
  table <- list(
    p_female = p_female,
    sex = sex,
    likelihood_ratio = exp(log_ratios),
    observed = new$observed
  )
  structure(table, row.names = new$labels, class = "data.frame")
}
