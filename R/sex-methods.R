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
#' @param type String, or `NULL` for the model's default:
#' * `"traits"`: for a probit model, and its default, how often it expects each score in each sex, beside the reference
#'   sample's shares. For measurements, each one's values in each sex.
#' * `"scores"`, for measurements, and their default: the reference sample's discriminant scores or log odds.
#' * `"regression"`, for a network, and the default under the paper's protocol: outputs against targets.
#' * `"probabilities"`: the reference sample's probabilities of being female.
#' @param ... Must be empty, beyond what `plot()` passes to `autoplot()`.
#' @return `coef()` gives a probit model's latent shifts, with a row for each trait; a network's weights,
#'   for scaled inputs; or the equation for the log odds of being female. Those odds are at the reference
#'   sample's sex ratio for logistic regression, and at even priors for a discriminant.
#'
#'   `tidy()` and `confint()` give large-sample intervals. The coefficients of a network, or of a quadratic
#'   or shrunken discriminant, have none, and there the intervals are for each sex's means.
#'
#'   For measurements, `summary()` has the `descriptives` of each sex; `wilks`, the test of equal means by
#'   Wilks' lambda and F; and `bartlett`, the test of equal covariances in Box's form. The tests use the
#'   complete specimens, and are `NULL` if those are too few. A linear discriminant adds its `equation`, whose
#'   scores have a within-sex sd of 1 and rise towards the males, and its `sectioning_point`.
#'
#'   `simulate()` gives a data frame of `sex` and the traits, with a column `sample` if there are several.
#'   Covariates are drawn from the reference. Logistic regression and the network have no model of the
#'   traits, so they draw whole reference specimens, in proportion to their probability of each sex.
#' @examples
#' model <- sex_model(sex ~ RW + CL + CW, MASS::crabs)
#' summary(model)
#' confint(model)
#' plot(model)
#'
#' pubes <- simulate(terry_model(), females = 150, males = 150, seed = 1)
#' plot(sex_model(sex ~ ., pubes))
#' @name sex-methods
NULL

#' @export
print.dimorphia_sex_model <- function(x, ...) {
  say(sex_headline(x))
  print_estimates(x)
  print_notes(list(fitMsgs = x$notes, dropped = NROW(x$data) - length(x$reference$rows)))
  invisible(x)
}

#' @param model A sex model.
#' @noRd
sex_headline <- function(model) {
  covariates <- attr(model$covariates$terms, "term.labels")
  title <- paste0(
    sex_title(model),
    if (length(covariates) > 0L) paste(", allowing for", first_few(covariates)),
    "."
  )
  if (is.null(model$reference)) {
    return(paste(title, "It is built from published figures."))
  }
  male <- model$reference$male
  values <- model$reference$values
  gappy <- if (inherits(model, "dimorphia_measured")) sum(!stats::complete.cases(values)) else 0L
  paste0(
    title,
    " It was fitted to ",
    format_count(sum(!male)),
    " females and ",
    format_count(sum(male)),
    " males",
    if (gappy > 0L) paste0(", ", format_count(gappy), " of them with gaps"),
    ". For its accuracy, use cross_validate()."
  )
}

#' @rdname sex-methods
#' @export
summary.dimorphia_sex_model <- function(object, ...) {
  check_no_dots(...)
  structure(c(list(model = object), summary_tables(object)), class = "dimorphia_sex_summary")
}

#' @export
summary_tables.dimorphia_sex_model <- function(model) {
  table <- tidy(model)
  list(coefficients = table[table$component == "coefficient", -1L])
}

summary_titles <- c(
  descriptives = "The measurements of each sex",
  wilks = "Wilks' test of equal means, on the complete specimens",
  bartlett = "Bartlett's test of equal covariances, on the complete specimens",
  coefficients = "Coefficients",
  correlation = "Residual correlations",
  selection = "The best subsets"
)

#' @export
print.dimorphia_sex_summary <- function(x, ...) {
  print(x$model)
  titles <- summary_titles
  if (inherits(x$model, "dimorphia_discriminant")) {
    titles[["coefficients"]] <- "Coefficients of the log odds of being female, at even priors"
  }
  if (all(is.na(x$coefficients$std.error))) {
    titles <- titles[names(titles) != "coefficients"]
  }
  for (name in intersect(names(titles), names(x))) {
    table <- x[[name]]
    heading <- c("", paste0(titles[[name]], ":"))
    if (is.matrix(table)) {
      writeLines(heading)
      print(round(table, 3L))
    } else if (!is.null(table)) {
      writeLines(heading)
      table$p_value <- if (!is.null(table$p_value)) format_p(table$p_value, "")
      print(table, digits = 4L, row.names = FALSE)
    } else if (name %in% c("wilks", "bartlett")) {
      writeLines(c(heading, "They are too few, or their measurements repeat each other."))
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
  tidy_estimates(x, conf.level)
}

#' @export
tidy_estimates.dimorphia_sex_model <- function(model, level) {
  wald_table(model$coefficients, sqrt(diag(model$covariance)), level)
}

#' @rdname sex-methods
#' @export
confint.dimorphia_sex_model <- function(object, parm, level = 0.95, ...) {
  table <- tidy(check_reference(object, "confint"), level, ...)
  if (missing(parm) && "mean" %in% table$component) {
    table <- table[table$component == "mean", ]
  }
  ends <- list(term = table$term, lower = table$conf.low, upper = table$conf.high)
  interval_matrix(ends, parm, level)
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
  plots <- sex_plots(object)
  type <- check_choice(type %||% names(plots), "type", names(plots))
  plots[[type]](object) +
    group_scale(2L, "Sex", if (type == "regression") "colour" else "fill") +
    plot_theme()
}

#' @rdname sex-methods
#' @export
simulate.dimorphia_sex_model <- function(
  object,
  nsim = 1,
  seed = NULL,
  females = NULL,
  males = NULL,
  ...
) {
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
  check_limit(as.double(length(male)) * length(object$traits), "matrix", "numbers")
  list2DF(c(
    if (nsim > 1L) list(sample = rep(seq_len(nsim), each = sum(counts))),
    list(sex = factor(male, c(FALSE, TRUE), c("F", "M"))),
    with_seed(seed, draw_traits(object, male))
  ))
}

#' @export
draw_traits.dimorphia_sex_model <- function(model, male) {
  reference <- model$reference
  p_female <- predict(model, prior_female = mean(!reference$male))$p_female
  donors <- integer(length(male))
  donors[!male] <- sample.int(length(p_female), sum(!male), TRUE, p_female)
  donors[male] <- sample.int(length(p_female), sum(male), TRUE, 1 - p_female)
  variables <- c(unlist(lapply(model$traits, all.vars)), all.vars(model$covariates$terms))
  donated <- function(column) replace(column, is.na(column), NA)[reference$rows[donors]]
  lapply(model$data[intersect(variables, names(model$data))], donated)
}
