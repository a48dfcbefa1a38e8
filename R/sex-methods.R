#' Methods for a sex model
#'
#' [update()] works too, and [thresholds()] for a probit model.
#'
#' @param object,x A model from [sex_model()] or [published_sex_model()].
#' @param parm Character or integer vector of parameters, as `tidy()` names them.
#' @param level,conf.level Numbers: the confidence level.
#' @param nsim Whole number of samples.
#' @param seed Whole number, or `NULL` to use R's generator as it stands.
#' @param females,males Whole numbers in each sample, or `NULL` for as many as the reference has.
#' @param type String: `"traits"` for how often a probit model expects each score in each sex, beside the
#'   reference sample's shares, or `"probabilities"` for that sample's probabilities of being female.
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return `coef()` gives a probit model's latent shifts, with a row for each trait, or a logistic model's
#'   equation for the log odds of being female. `simulate()` gives a data frame of `sex` and the scores, with
#'   any covariates drawn from the reference, and a column `sample` if there are several.
#' @examples
#' pubes <- simulate(terry_model(), females = 150, males = 150, seed = 1)
#' model <- sex_model(sex ~ ., pubes)
#' summary(model)
#' plot(model)
#' @name sex-methods
NULL

#' @export
print.dimorphia_sex_model <- function(x, ...) {
  say(sex_headline(x))
  if (x$method == "probit") {
    thresholds <- vapply(
      x$thresholds,
      function(cuts) paste(sprintf("%6.3f", cuts), collapse = " "),
      ""
    )
    writeLines("Each trait's latent shifts, in residual sds, and its thresholds:")
    print(data.frame(
      signif(x$coefficients, 4L),
      thresholds = format(thresholds),
      check.names = FALSE
    ))
  } else {
    writeLines("The log odds of being female, at the reference sample's own sex ratio:")
    print(signif(x$coefficients, 4L))
  }
  print_notes(list(fitMsgs = x$notes, dropped = NROW(x$data) - length(x$reference$rows)))
  invisible(x)
}

#' @param model A sex model.
#' @noRd
sex_headline <- function(model) {
  name <- c(probit = "Ordinal probit model", logistic = "Logistic regression")[[model$method]]
  covariates <- attr(model$covariates$terms, "term.labels")
  traits <- if (model$method == "logistic") {
    intersect(names(model$coefficients), names(model$traits))
  } else {
    names(model$traits)
  }
  title <- paste0(
    name,
    " of sex from ",
    if (length(traits) > 0L) first_few(traits) else "no trait",
    if (identical(model$select, "bic")) ", chosen by BIC",
    if (length(covariates) > 0L) paste(", allowing for", first_few(covariates)),
    "."
  )
  if (is.null(model$reference)) {
    return(paste(title, "It is built from published figures."))
  }
  male <- model$reference$male
  paste0(
    title,
    " It was fitted to ",
    format_count(sum(!male)),
    " females and ",
    format_count(sum(male)),
    " males. For its accuracy, use cross_validate()."
  )
}

#' @rdname sex-methods
#' @export
summary.dimorphia_sex_model <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object)
  parts <- list(model = object, coefficients = table[table$component == "coefficient", -1L])
  structure(parts, class = "dimorphia_sex_summary")
}

#' @export
print.dimorphia_sex_summary <- function(x, ...) {
  print(x$model)
  tables <- list(
    Coefficients = if (!is.null(x$model$reference)) x$coefficients,
    "Residual correlations" = x$model$correlation,
    "The best subsets" = utils::head(x$model$selection, 8L)
  )
  for (title in names(Filter(length, tables))) {
    writeLines(c("", paste0(title, ":")))
    if (is.matrix(tables[[title]])) {
      print(round(tables[[title]], 3L))
    } else {
      print(tables[[title]], digits = 4L, row.names = FALSE)
    }
  }
  invisible(x)
}

#' @rdname sex-methods
#' @export
coef.dimorphia_sex_model <- function(object, ...) {
  object$coefficients
}

#' @rdname sex-methods
#' @export
nobs.dimorphia_sex_model <- function(object, ...) {
  length(object$reference$male)
}

#' @rdname sex-methods
#' @export
tidy.dimorphia_sex_model <- function(x, conf.level = 0.95, ...) {
  check_no_dots(...)
  if (x$method == "logistic") {
    return(tidy_ordinal(x$coefficients, x$covariance, list(parts = "coefficient"), conf.level))
  }
  traits <- names(x$levels)
  empty <- list(
    values = matrix(0, 0L, length(traits)),
    covariates = x$reference$covariates[0L, , drop = FALSE],
    male = logical()
  )
  plan <- ordinal_plan(probit_sample(x, empty))
  estimates <- stats::setNames(probit_parameters(x, identity), plan$names)
  names(estimates)[plan$parts == "coefficient"] <- paste(
    rep(colnames(x$coefficients), each = length(traits)),
    traits
  )
  tidy_ordinal(estimates, x$covariance %||% diag(NA_real_, length(estimates)), plan, conf.level)
}

#' @rdname sex-methods
#' @export
confint.dimorphia_sex_model <- function(object, parm, level = 0.95, ...) {
  table <- tidy(check_reference(object, "confint"), level, ...)
  limits <- matrix(
    c(table$conf.low, table$conf.high),
    ncol = 2L,
    dimnames = list(table$term, names(interval_tails(level)))
  )
  if (missing(parm)) limits else limits[choose_parameters(parm, table$term), , drop = FALSE]
}

#' @rdname sex-methods
#' @export
glance.dimorphia_sex_model <- function(x, ...) {
  check_no_dots(...)
  male <- as.logical(x$reference$male)
  data.frame(
    method = x$method,
    traits = length(x$traits),
    nobs = length(male),
    females = sum(!male),
    males = sum(male)
  )
}

#' @rdname sex-methods
#' @export
plot.dimorphia_sex_model <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
}

#' @rdname sex-methods
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_sex_model <- function(object, type = NULL, ...) {
  check_no_dots(...)
  types <- c(if (object$method == "probit") "traits", "probabilities")
  figure <- if (check_choice(type %||% types, "type", types) == "traits") {
    traits_plot(object)
  } else {
    data <- data.frame(predict(object)["p_female"], sex = c("F", "M")[1L + object$reference$male])
    ggplot2::ggplot(data, ggplot2::aes(.data$p_female, fill = .data$sex)) +
      ggplot2::geom_histogram(breaks = seq(0, 1, 0.05)) +
      ggplot2::labs(x = "Probability of being female, in the reference sample", y = "Specimens")
  }
  figure + group_scale(2L, "Sex", "fill") + plot_theme()
}

#' @inheritParams probit_sample
#' @noRd
traits_plot <- function(model) {
  reference <- model$reference
  male <- reference$male %||% c(FALSE, TRUE)
  cuts <- probit_latent(model, male, reference$covariates)$cuts
  one <- function(j, is_male) {
    scale <- model$levels[[j]]
    codes <- reference$values[male == is_male, j]
    data.frame(
      trait = factor(names(model$levels)[[j]], names(model$levels)),
      key = paste(j, seq_along(scale)),
      score = scale,
      sex = if (is_male) "M" else "F",
      expected = diff(c(0, colMeans(stats::pnorm(cuts[[j]][male == is_male, , drop = FALSE])), 1)),
      found = if (is.null(codes)) NA_real_ else tabulate(codes, length(scale)) / sum(!is.na(codes))
    )
  }
  data <- do.call(rbind, Map(one, rep(seq_along(cuts), each = 2L), c(FALSE, TRUE)))
  data$key <- factor(data$key, unique(data$key))
  dodge <- ggplot2::position_dodge(0.8)
  ggplot2::ggplot(data, ggplot2::aes(.data$key, .data$expected, fill = .data$sex)) +
    ggplot2::geom_col(position = dodge, width = 0.8) +
    ggplot2::geom_point(
      ggplot2::aes(y = .data$found),
      position = dodge,
      size = 1.2,
      na.rm = TRUE,
      show.legend = FALSE
    ) +
    ggplot2::scale_x_discrete(labels = stats::setNames(data$score, data$key)) +
    ggplot2::facet_wrap("trait", scales = "free_x") +
    ggplot2::labs(
      x = "Score",
      y = "Share of the sex",
      subtitle = if (!is.null(reference)) {
        "The bars are the model, and the points the reference sample"
      }
    )
}
