#' @export
sex_plots.dimorphia_sex_model <- function(model) {
  list(probabilities = probabilities_plot)
}

#' @inheritParams fit_sexes
#' @noRd
reference_sexes <- function(model) {
  c("F", "M")[1L + model$reference$male]
}

#' @inheritParams fit_sexes
#' @noRd
probabilities_plot <- function(model) {
  data <- data.frame(predict(model)["p_female"], sex = reference_sexes(model))
  ggplot2::ggplot(data, ggplot2::aes(.data$p_female, fill = .data$sex)) +
    ggplot2::geom_histogram(breaks = seq(0, 1, 0.05)) +
    ggplot2::labs(x = "Probability of being female, in the reference sample", y = "Specimens")
}

#' The reference sample's discriminant scores, or else its log odds, about the sectioning point
#' @inheritParams fit_sexes
#' @noRd
scores_plot <- function(model) {
  model <- migrate(model)
  # The equation is that for a specimen of unknown population.
  new <- `[[<-`(read_specimens(model, NULL), "population", NULL)
  found <- predict_specimens(model, new, NULL, NULL)
  equation <- model$equation
  score <- if (is.null(equation)) found$log_ratios else found$centres
  section <- equation$sectioning_point %||% 0
  if (!is.null(equation)) {
    # The log odds are linear in the score. This gives a score to specimens with gaps too.
    sizes <- c(sum(abs(equation$coefficients)), sum(abs(model$coefficients[-1L])))
    score <- section - score * if (sizes[[2L]] > 0) sizes[[1L]] / sizes[[2L]] else 0
  }
  data <- data.frame(score = score, sex = reference_sexes(model))
  ggplot2::ggplot(data, ggplot2::aes(.data$score, fill = .data$sex)) +
    ggplot2::geom_histogram(
      bins = min(60, max(12, round(2 * sqrt(nrow(data))))),
      boundary = section,
      position = "identity",
      alpha = 0.6
    ) +
    ggplot2::geom_vline(xintercept = section, linetype = "dashed") +
    ggplot2::labs(
      x = if (is.null(equation)) "Log odds of being female" else "Discriminant score",
      y = "Specimens",
      subtitle = "The reference sample, and the sectioning point"
    )
}

#' @inheritParams fit_sexes
#' @noRd
measurements_plot <- function(model) {
  values <- model$reference$values
  data <- data.frame(
    trait = factor(col(values), labels = colnames(values)),
    value = c(values),
    sex = reference_sexes(model)
  )
  ggplot2::ggplot(
    data[!is.na(data$value), ],
    ggplot2::aes(.data$sex, .data$value, fill = .data$sex)
  ) +
    ggplot2::geom_boxplot(alpha = 0.7, outlier.size = 0.8, show.legend = FALSE) +
    ggplot2::facet_wrap("trait", scales = "free_y") +
    ggplot2::labs(x = "Sex", y = NULL)
}
