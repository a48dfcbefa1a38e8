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
predict.dimorphia_sex_model <- function(object, newdata = NULL, prior_female = 0.5, threshold = 0.5, threads = NULL, ...) {
  check_no_dots(...)
  new <- if (is.null(newdata)) reference_specimens(check_reference(object, "predict")) else new_specimens_of(object, newdata)
  if (check_share(threshold, "threshold") < 0.5) {
    abort("{.arg threshold} must be from 0.5 to 1, not {threshold}.", "argument")
  }
  prior <- check_numbers(prior_female, "prior_female")
  if (any(prior < 0 | prior > 1) || !length(prior) %in% c(1L, length(new$labels))) {
    abort("{.arg prior_female} must be a probability, or one for each specimen.", "argument")
  }
  threads <- threads %||% if (length(new$values) < 300L) 1L
  study <- core_study(object, new, with_reference = FALSE)
  sex_table(run_core(core_predict_sex, study, threads = threads, label = "Predicting", explain = sex_errors), new, prior, threshold)
}

#' The reference sample, as `new_specimens_of()` would read it
#' @inheritParams core_study
#' @noRd
reference_specimens <- function(model) {
  reference <- model$reference
  observed <- as.integer(rowSums(!is.na(reference$values)))
  c(reference[c("values", "covariates")], list(specimens = seq_along(observed), labels = reference$rows, observed = observed))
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
  table <- list(p_female = p_female, sex = sex, likelihood_ratio = exp(log_ratios), observed = new$observed)
  structure(table, row.names = new$labels, class = "data.frame")
}

#' The sex ratio of an assemblage
#'
#' Estimates the proportion of females by maximum likelihood. Counting the specimens that look female would
#' pull it towards one half, the more so the weaker the traits. The specimens are then classified again,
#' with that proportion as their prior.
#'
#' The interval is the shortest that holds `level` of the likelihood, taken as a distribution. By default
#' that is averaged over models fitted to bootstrap samples of the reference, so it includes their
#' uncertainty. `"normed_likelihood"` is the interval of Konigsberg and Frankenberg (2019). It takes the
#' model as exact, and so is too short when the traits are weak, but it is all that a published model allows.
#'
#' Both assume that each sex scores in the assemblage as it does in the reference.
#'
#' @param model A model from [sex_model()] or [published_sex_model()].
#' @param newdata Data frame of specimens of unknown sex.
#' @param level Number: the probability in the interval.
#' @param interval String: `"bootstrap"` or `"normed_likelihood"`. `NULL` means the first, if the model has
#'   a reference sample.
#' @param times Whole number of bootstrap samples.
#' @inheritParams predict.dimorphia_sex_model
#' @return A data frame of `estimate`, `lower` and `upper`, whose one row is named `"female"`. Its attribute
#'   `"cases"` has the specimens' predictions under that proportion.
#' @examples
#' model <- sex_model(sex ~ ., simulate(terry_model(2), females = 100, males = 100, seed = 1))
#' cemetery <- simulate(terry_model(2), females = 15, males = 85, seed = 2)
#' ratio <- sex_ratio(model, cemetery)
#' ratio
#' head(attr(ratio, "cases"))
#' @export
sex_ratio.dimorphia_sex_model <- function(model, newdata, level = 0.95, interval = NULL, times = 400, threads = NULL, ...) {
  check_no_dots(...)
  choices <- c("bootstrap", "normed_likelihood")
  interval <- check_choice(interval %||% choices[[1L + is.null(model$reference)]], "interval", choices)
  is_resampled <- interval == "bootstrap"
  if (is_resampled && is.null(model$reference)) {
    abort("The bootstrap needs a reference sample, and a published model has none.", "argument")
  }
  check_data(newdata, "newdata")
  new <- new_specimens_of(model, newdata)
  request <- list(
    study = core_study(model, new, is_resampled),
    level = check_number(level, "level", 0, 1),
    times = if (is_resampled) check_count(times, "times", 20, limits$samples) else 0L
  )
  found <- run_core(core_sex_ratio, request, if (is_resampled) draw_seed(), threads, "Resampling", sex_errors)
  log_ratios <- found[-(1:4)]
  if (all(abs(log_ratios) < 1e-12)) {
    abort("No specimen has a trait that bears on its sex.", "data")
  }
  if (found[[4L]] > 0) {
    warn("{found[[4]]} of the {times} bootstrap samples could not be fitted, and are left out of the interval.", "failed")
  }
  structure(
    data.frame(estimate = found[[1L]], lower = found[[2L]], upper = found[[3L]], row.names = "female"),
    cases = sex_table(log_ratios, new, found[[1L]]),
    interval = interval,
    level = level,
    class = c("dimorphia_sex_ratio", "data.frame")
  )
}

#' @export
print.dimorphia_sex_ratio <- function(x, ...) {
  cases <- attr(x, "cases")
  if (nrow(x) != 1L || is.null(cases) || ncol(x) < 3L) {
    return(NextMethod())
  }
  say(paste0(
    "The proportion of females is ", format_rows(x), ". Under it, ", sum(cases$sex %in% "F"), " of the ", nrow(cases),
    " specimens are more likely female, and ", sum(cases$sex %in% "M"), " male. The ", format_percent(attr(x, "level")), " interval ",
    if (attr(x, "interval") == "bootstrap") "includes the uncertainty of the reference sample." else "takes the model as exact, so it may be too short."
  ))
  NextMethod()
}
