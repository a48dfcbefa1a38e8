#' A sex model from published figures
#'
#' `published_sex_model()` builds the probit model of [sex_model()] from its thresholds, means and
#' correlations, with no raw data.
#'
#' `terry_model()` is the one that Konigsberg and Frankenberg (2019) fitted to 774 pubic bones in the Terry
#' Collection, for Phenice's traits: the ventral arc `VA`, the subpubic concavity `SPC`, and the medial
#' aspect of the ischio-pubic ramus `MA`. Each is scored "F", "F?", "?", "M?" or "M", or 1 to 5. That is the
#' authors' own scoring, which need not match the scale of Klales et al. (2012). The paper says that the
#' figures for the first two traits barely change when the third is added, so both models use the same ones.
#'
#' @param thresholds Named list with each trait's thresholds, in rising order.
#' @param male_means,female_means Numeric vectors: the sexes' latent means, for each trait.
#' @param correlation The residual correlation matrix, or its lower triangle by column.
#' @param levels Vector of the scores from lowest to highest, or a list with one for each trait. By default
#'   they are numbered from 1.
#' @param traits Whole number: 2 for `VA` and `SPC`, or 3 to add `MA`.
#' @return A sex model.
#' @examples
#' predict(terry_model(), c(VA = "F?", SPC = "F", MA = "?"))
#'
#' weak <- published_sex_model(
#'   thresholds = list(first = c(0, 0.25, 0.35, 0.6), second = c(0, 0.25, 0.35, 0.6)),
#'   male_means = c(0.6, 0.6),
#'   correlation = 0.5
#' )
#' predict(weak, data.frame(first = 1:5, second = 2))
#' @export
published_sex_model <- function(
  thresholds,
  male_means,
  correlation = diag(length(thresholds)),
  levels = NULL,
  female_means = 0
) {
  is_rising <- function(cuts) {
    is.numeric(cuts) &&
      length(cuts) > 0L &&
      all(is.finite(cuts)) &&
      !is.unsorted(cuts, strictly = TRUE)
  }
  if (
    !is.list(thresholds) ||
      !rlang::is_dictionaryish(thresholds) ||
      length(thresholds) == 0L ||
      !all(vapply(thresholds, is_rising, TRUE))
  ) {
    abort(
      "argument",
      "{.arg thresholds} must be a list, named by trait, of numbers in rising order."
    )
  }
  traits <- names(thresholds)
  in_order <- function(labels) {
    match_names(traits, list(labels), "the figures") %||% seq_along(traits)
  }
  means <- function(values, name) {
    if (
      !length(check_numbers(values, name)) %in% c(1L, length(traits)) ||
        anyNA(match_labels(names(values), traits))
    ) {
      abort("argument", "{.arg {name}} must have a mean for each of {.var {traits}}.")
    }
    rep_len(values, length(traits))[in_order(names(values))]
  }
  if (
    is.numeric(correlation) &&
      !is.matrix(correlation) &&
      length(correlation) == choose(length(traits), 2L)
  ) {
    correlation <- correlation_matrix(correlation, traits)
  }
  places <- in_order(rownames(check_correlation(correlation, length(traits))))
  scale <- function(cuts, given, name) {
    scale <- score_scale(NA, name, given %||% seq_len(length(cuts) + 1L), "levels")
    if (length(scale) != length(cuts) + 1L) {
      abort(
        "argument",
        "{.var {name}} has {length(cuts)} threshold{?s}, so it needs {length(cuts) + 1} scores."
      )
    }
    scale
  }
  levels <- Map(scale, thresholds, scales_for(levels, traits, "levels"), traits)
  female <- means(female_means, "female_means")
  expressions <- lapply(stats::setNames(nm = traits), as.name)
  model <- structure(
    list(
      format_version = format_version,
      method = "probit",
      estimator = "classic",
      formula = rlang::new_formula(quote(sex), sum_of(expressions), baseenv()),
      traits = expressions,
      blueprint = read_columns(expressions, lapply(expressions, length), baseenv())$blueprint,
      levels = levels,
      thresholds = threshold_plan(levels, values = Map(`-`, thresholds, female))$values,
      coefficients = matrix(
        means(male_means, "male_means") - female,
        dimnames = list(traits, "male")
      ),
      correlation = structure(
        correlation[places, places, drop = FALSE],
        dimnames = list(traits, traits)
      )
    ),
    class = c("dimorphia_probit", "dimorphia_sex_model")
  )
  `[[<-`(model, "latent", exact_latent(model))
}

#' @rdname published_sex_model
#' @export
terry_model <- function(traits = 3) {
  kept <- seq_len(check_count(traits, "traits", 2, 3))
  thresholds <- list(
    VA = c(1.025, 1.807, 1.930, 2.071),
    SPC = c(1.606, 1.976, 2.000, 2.185),
    MA = c(1.419, 1.674, 1.861, 2.009)
  )
  correlation <- correlation_matrix(c(0.795, 0.742, 0.919), names(thresholds))
  published_sex_model(
    thresholds[kept],
    c(3.278, 3.847, 3.670)[kept],
    correlation[kept, kept],
    c("F", "F?", "?", "M?", "M")
  )
}
