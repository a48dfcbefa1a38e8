# The latent normal model where no one equation describes it: scores with measurements, or measurements
# with covariates.

#' @export
keep_estimates.dimorphia_joint <- function(model, found) {
  model[c("coefficients", "means", "within", "covariance")] <-
    found[c("effects", "means", "covariances", "covariance")]
  model$thresholds <- latent_thresholds(model, found)
  model$means[, !is_measurement(model)] <- rbind(0, found$effects[!is_measurement(model), "male"])
  model$correlation <- stats::cov2cor(model$within$F + model$within$M)
  model
}

#' @export
sex_title.dimorphia_joint <- function(model) {
  name <- c(joint = "Joint model", lda = "Linear discriminant", qda = "Quadratic discriminant")
  paste(name[[model$method]], "of sex from", first_few(names(model$traits)))
}

#' @export
print_estimates.dimorphia_joint <- function(model) {
  table <- data.frame(
    female = model$means["F", ],
    model$coefficients,
    sd = sqrt(diag(model$within$F + model$within$M) / 2),
    check.names = FALSE
  )
  table[] <- lapply(table, format_size)
  say("Each trait's female mean, what is added to that, and its sd within a sex:", NULL)
  if (length(model$thresholds) > 0L) {
    table$thresholds <- ""
    table$thresholds[!is_measurement(model)] <- format_thresholds(model$thresholds)
  }
  print_first_rows(table)
}

#' @export
summary_tables.dimorphia_joint <- function(model) {
  c(NextMethod(), list(correlation = model$correlation))
}

#' @export
tidy_estimates.dimorphia_joint <- function(model, level) {
  estimates <- stats::setNames(c(model$coefficients), effect_names(model))
  data.frame(component = "coefficient", wald_table(estimates, sqrt(diag(model$covariance)), level))
}

#' @export
thresholds.dimorphia_joint <- function(object, ...) {
  object$thresholds
}

#' @export
sex_plots.dimorphia_joint <- function(model) {
  c(list(scores = scores_plot, traits = measurements_plot), NextMethod())
}

#' @export
draw_traits.dimorphia_joint <- function(model, male) {
  donors <- draw_covariates(model, length(male))
  shifts <- if (!is.null(donors$x)) tcrossprod(donors$x, model$coefficients[, -1L, drop = FALSE])
  columns <- as.list(as.data.frame(draw_normal(model, male) + (shifts %||% 0), optional = TRUE))
  cut <- function(name) {
    as_scores(1L + findInterval(columns[[name]], model$thresholds[[name]]), model$levels[[name]])
  }
  scores <- as.character(names(model$thresholds))
  c(replace(columns, scores, lapply(scores, cut)), donors$columns)
}
