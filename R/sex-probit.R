#' Some specimens as an ordinal sample, in which sex is the first covariate
#' @param model A probit sex model.
#' @param rows List of `values`, `covariates` and `male`.
#' @noRd
probit_sample <- function(model, rows) {
  scores <- replace(rows$values, is.na(rows$values), 0)
  storage.mode(scores) <- "integer"
  list(
    scores = scores,
    levels = model$levels,
    designs = list(cbind(male = as.double(rows$male), rows$covariates)),
    offsets = list(),
    errors = matrix(1, nrow(scores), 1L),
    weights = rep(1, nrow(scores))
  )
}

#' A nearly singular matrix would make a specimen that breaks the pattern look impossible
#' @inheritParams core_ordinal
#' @noRd
probit_settings <- function(plan, sample) {
  ordinal_settings(plan, sample, least_eigenvalue = 0.02, barriers = 1)
}

#' @inheritParams probit_sample
#' @inheritParams run_core
#' @noRd
fit_probit <- function(model, threads, call) {
  if (model$select != "none") {
    abort("{.arg select} is for logistic regression. The probit model weighs every trait.", "argument", call)
  }
  sample <- probit_sample(model, model$reference)
  plan <- ordinal_plan(sample)
  found <- estimate_ordinal(plan, sample, probit_settings(plan, sample), threads, call, needs_errors = FALSE)
  traits <- names(model$levels)
  part <- function(name) unname(found$estimates[plan$parts == name])
  model$thresholds <- Map(function(fixed, places) replace(fixed, TRUE, part("threshold")[places]), plan$thresholds$values, plan$thresholds$places)
  model$coefficients <- matrix(part("coefficient"), length(traits), dimnames = list(traits, colnames(sample$designs[[1L]])))
  model$correlation <- correlation_matrix(part("error"), traits)
  model[c("covariance", "notes")] <- found[c("covariance", "notes")]
  model
}

#' The parameters, in the order of `ordinal_plan()`
#' @inheritParams probit_sample
#' @param link Function for the correlations: the core's scale by default.
#' @noRd
probit_parameters <- function(model, link = atanh) {
  c(unlist(model$thresholds, use.names = FALSE), model$coefficients, link(model$correlation[lower.tri(model$correlation)]))
}

#' @inheritParams probit_sample
#' @param trainable Flag: do the rows begin with the reference sample?
#' @noRd
core_probit <- function(model, rows, trainable) {
  sample <- probit_sample(model, rows)
  plan <- ordinal_plan(sample)
  # The specimens that a fold holds out may help its search to start, but have no say in where it ends.
  settings <- if (trainable) probit_settings(plan, probit_sample(model, model$reference))
  list(model = core_ordinal(plan, sample), parameters = probit_parameters(model), settings = settings)
}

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
published_sex_model <- function(thresholds, male_means, correlation = diag(length(thresholds)), levels = NULL, female_means = 0) {
  call <- environment()
  is_rising <- function(cuts) is.numeric(cuts) && length(cuts) > 0L && all(is.finite(cuts)) && !is.unsorted(cuts, strictly = TRUE)
  if (!is.list(thresholds) || !rlang::is_dictionaryish(thresholds) || length(thresholds) == 0L || !all(vapply(thresholds, is_rising, TRUE))) {
    abort("{.arg thresholds} must be a list, named by trait, of numbers in rising order.", "argument")
  }
  traits <- names(thresholds)
  in_order <- function(labels) if (setequal(labels, traits)) match(traits, labels) else seq_along(traits)
  means <- function(values, name) {
    if (!length(check_numbers(values, name, call)) %in% c(1L, length(traits)) || !all(names(values) %in% traits)) {
      abort("{.arg {name}} must have a mean for each of {.var {traits}}.", "argument", call)
    }
    rep_len(values, length(traits))[in_order(names(values))]
  }
  if (is.numeric(correlation) && !is.matrix(correlation) && length(correlation) == choose(length(traits), 2L)) {
    correlation <- correlation_matrix(correlation, traits)
  }
  places <- in_order(rownames(check_correlation(correlation, length(traits))))
  scale <- function(cuts, given, name) {
    scale <- score_scale(NA, name, given %||% seq_len(length(cuts) + 1L), "levels", call)
    if (length(scale) != length(cuts) + 1L) {
      abort("{.var {name}} has {length(cuts)} threshold{?s}, so it needs {length(cuts) + 1} scores.", "argument", call)
    }
    scale
  }
  levels <- Map(scale, thresholds, scales_for(levels, traits, "levels", call), traits)
  female <- means(female_means, "female_means")
  expressions <- lapply(stats::setNames(nm = traits), as.name)
  structure(
    list(
      format_version = format_version,
      method = "probit",
      formula = eval(call("~", quote(sex), Reduce(function(sum, term) call("+", sum, term), expressions)), baseenv()),
      traits = expressions,
      levels = levels,
      thresholds = threshold_plan(levels, values = Map(`-`, thresholds, female))$values,
      coefficients = matrix(means(male_means, "male_means") - female, dimnames = list(traits, "male")),
      correlation = structure(correlation[places, places, drop = FALSE], dimnames = list(traits, traits))
    ),
    class = c("dimorphia_probit", "dimorphia_sex_model")
  )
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
  published_sex_model(thresholds[kept], c(3.278, 3.847, 3.670)[kept], correlation[kept, kept], c("F", "F?", "?", "M?", "M"))
}

#' The latent values of some females and males, with the covariates of reference specimens
#' @inheritParams probit_sample
#' @param male Logical vector.
#' @param covariates Matrix with a row for each.
#' @noRd
probit_latent <- function(model, male, covariates) {
  values <- matrix(NA_real_, length(male), length(model$levels))
  sample <- probit_sample(model, list(values = values, covariates = covariates, male = male))
  latent_values(ordinal_plan(sample), sample, probit_parameters(model))
}

#' @rdname sex-methods
#' @export
simulate.dimorphia_probit <- function(object, nsim = 1, seed = NULL, females = NULL, males = NULL, ...) {
  check_no_dots(...)
  reference <- object$reference
  if (is.null(reference) && (is.null(females) || is.null(males))) {
    abort("Say how many {.arg females} and {.arg males} to simulate.", "argument")
  }
  counts <- c(
    check_count(females %||% sum(!reference$male), "females", 0, limits$rows),
    check_count(males %||% sum(reference$male), "males", 0, limits$rows)
  )
  check_limit(check_count(nsim, "nsim", 1, limits$samples) * as.double(sum(counts)), "rows", "rows")
  male <- rep(rep(c(FALSE, TRUE), counts), nsim)
  variables <- intersect(all.vars(object$covariates$terms), names(object$data))
  with_seed(seed, {
    donors <- if (length(variables) > 0L) sample.int(length(reference$male), length(male), replace = TRUE)
    latent <- probit_latent(object, male, if (length(variables) > 0L) reference$covariates[donors, , drop = FALSE])
    list2DF(c(
      if (nsim > 1L) list(sample = rep(seq_len(nsim), each = sum(counts))),
      list(sex = factor(male, c(FALSE, TRUE), c("F", "M"))),
      scores_table(draw_scores(latent, NULL), object["levels"]),
      lapply(object$data[variables], `[`, reference$rows[donors])
    ))
  })
}
