#' Methods for a sex model
#'
#' [update()][update-methods] works too, and [thresholds()] for a probit model.
#'
#' @param object,x A model from [sex_model()], [reference_model()] or [published_sex_model()].
#' @param parm Character or integer vector of parameters, as `tidy()` names them.
#' @param level,conf.level Numbers: the confidence level.
#' @param newdata Specimens as for [predict()][predict.dimorphia_sex_model], or `NULL` for the reference sample.
#' @param nsim Whole number of samples.
#' @param seed Whole number, or `NULL` to use R's generator as it stands.
#' @param females,males Whole numbers in each sample, or `NULL` for as many as the reference has.
#' @param type String, or `NULL` for the model's default:
#' * `"traits"`: for a probit model, and its default, how often it expects each score in each sex, beside the reference
#'   sample's shares. For measurements, each one's values in each sex.
#' * `"scores"`, for measurements, and their default: the reference sample's discriminant scores or log odds.
#' * `"regression"`, for a network, and the default under the paper's protocol: outputs against targets.
#' * `"probabilities"`: the reference sample's probabilities of being female.
#' @param ... For `augment()`, arguments of `predict()`. Otherwise must be empty.
#' @return `coef()` gives a probit or joint model's shifts, with a row for each trait; a network's weights, for scaled
#'   inputs; or the equation for the log odds of being female. Those odds are at the reference sample's sex ratio
#'   for logistic regression, and at even priors for a discriminant. `predict()` is more cautious than the equation,
#'   unless the estimator is classic: see `?"sex-model"`.
#'
#'   `tidy()` and `confint()` give normal intervals. The coefficients of a network or of a quadratic discriminant have
#'   none, nor do a linear one's with populations or under three specimens for each measurement. There the
#'   intervals are for each sex's means. A probit's thresholds and
#'   correlations have them only under the classic estimator. `summary()` has any populations' `shifts`.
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
  say(paragraph(
    sex_headline(x),
    if (!is.null(x$reference)) "For its accuracy, use cross_validate().",
    source_sentences(x)
  ))
  print_estimates(x)
  print_notes(notes_of(x))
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
  counts <- format_count(sex_counts(model))
  if (sum(sex_counts(model)) == 0L) {
    return(paste(title, "It is built from published figures."))
  }
  values <- model$reference$values
  gappy <- if (is.null(values)) 0L else sum(!stats::complete.cases(values))
  gaps <- if (gappy > 0L) sprintf(", %s of them with gaps", format_count(gappy)) else ""
  populations <- length(model[["latent"]]$populations$shifts)
  origin <- if (populations > 0L) sprintf(" from %d populations", populations) else ""
  text <- "%s It was fitted to %s females and %s males%s%s."
  sprintf(text, title, counts[[1L]], counts[[2L]], origin, gaps)
}

#' The females and the males that a model was fitted to, or zeros if that is not known
#' @inheritParams sex_headline
#' @noRd
sex_counts <- function(model) {
  unname(model[["sizes"]]) %||% tabulate(1L + as.logical(model$reference$male), 2L)
}

#' @rdname sex-methods
#' @export
summary.dimorphia_sex_model <- function(object, ...) {
  check_no_dots(...)
  structure(
    c(list(model = object), summary_tables(object), list(shifts = population_shifts(object))),
    class = "dimorphia_sex_summary"
  )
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
  shifts = "Each population's shift",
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
      print_first_rows(round(
        table[, utils::head(seq_len(ncol(table)), most_printed), drop = FALSE],
        3L
      ))
    } else if (!is.null(table)) {
      writeLines(heading)
      table$p_value <- if (!is.null(table$p_value)) format_p(table$p_value, "")
      print_first_rows(table, digits = 4L, row.names = FALSE)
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
  sum(sex_counts(object))
}

#' @rdname sex-methods
#' @export
tidy.dimorphia_sex_model <- function(x, conf.level = 0.95, ...) {
  check_no_dots(...)
  with_doubts(tidy_estimates(x, conf.level), x)
}

#' @export
tidy_estimates.dimorphia_sex_model <- function(model, level) {
  data.frame(
    component = "coefficient",
    wald_table(model$coefficients, sqrt(diag(model$covariance)), level)
  )
}

#' @rdname sex-methods
#' @export
confint.dimorphia_sex_model <- function(object, parm, level = 0.95, ...) {
  if (is.null(object[["sizes"]])) {
    check_reference(object, "confint")
  }
  table <- tidy(object, level, ...)
  if (missing(parm) && "mean" %in% table$component) {
    table <- table[table$component == "mean", ]
  }
  interval_matrix(table, parm, level)
}

#' @rdname sex-methods
#' @export
vcov.dimorphia_sex_model <- function(object, ...) {
  check_no_dots(...)
  if (is.null(check_reference(object, "vcov")[["covariance"]])) {
    abort(
      "argument",
      "This model's coefficients have no honest covariance. For its uncertainty, use {.fn cross_validate}."
    )
  }
  terms <- tidy(object)$term
  structure(object$covariance, dimnames = list(terms, terms))
}

#' @rdname sex-methods
#' @export
augment.dimorphia_sex_model <- function(x, newdata = NULL, ...) {
  found <- predict(x, newdata, ...)
  added <- stats::setNames(as.list(found), paste0(".", names(found)))
  if (is.null(newdata)) {
    rows <- x$reference$rows
    return(augment_rows(x$data, added, list(rows = rows, dropped = seq_len(nrow(x$data))[-rows])))
  }
  replace(
    if (is.data.frame(newdata)) newdata else data.frame(specimen = rownames(found)),
    names(added),
    added
  )
}

#' @rdname sex-methods
#' @export
glance.dimorphia_sex_model <- function(x, ...) {
  check_no_dots(...)
  counts <- sex_counts(x)
  glance_row(
    x,
    method = x$method,
    traits = length(x$traits),
    nobs = sum(counts),
    females = counts[[1L]],
    males = counts[[2L]]
  )
}

#' @rdname sex-methods
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_sex_model <- function(object, type = NULL, ...) {
  check_no_dots(...)
  plots <- sex_plots(object)
  type <- check_choice(type %||% names(plots), "type", names(plots))
  plots[[type]](object) +
    group_scale(2L, "Sex", if (type == "regression") "colour" else "fill") +
    plot_theme(doubts_of(object))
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
  sizes <- sex_counts(object)
  if (sum(sizes) == 0L && (is.null(females) || is.null(males))) {
    abort("argument", "Say how many {.arg females} and {.arg males} to simulate.")
  }
  counts <- c(
    check_count(females %||% sizes[[1L]], "females", 0, limits$rows),
    check_count(males %||% sizes[[2L]], "males", 0, limits$rows)
  )
  check_limit(check_count(nsim, "nsim", 1, limits$samples) * as.double(sum(counts)), "rows", "rows")
  male <- rep(rep(c(FALSE, TRUE), counts), nsim)
  check_limit(as.double(length(male)) * length(object$traits), "matrix", "numbers")
  list2DF(c(
    if (nsim > 1L) list(sample = rep(seq_len(nsim), each = sum(counts))),
    list(sex = factor(c("F", "M"))[1L + male]),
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

#' @export
method_sentences.dimorphia_sex_model <- function(fit) {
  model <- switch(
    if (inherits(fit, "dimorphia_latent")) "latent" else fit$method,
    latent = c(
      "The traits were multivariate normal within each sex, with any scores seen through thresholds",
      "(Konigsberg and Frankenberg 2019).",
      if (!is.null(fit[["population"]])) "Each population had a normal random shift.",
      "The covariance and the difference between the sexes were shrunk by empirical Bayes,",
      sprintf("the correlations by %s.", format_percent(fit$shrinkage))
    ),
    probit = "It is a multivariate ordinal probit, fitted by pairwise likelihood (Konigsberg and Frankenberg 2019).",
    logistic = if (is_classic(fit)) {
      "It was fitted by maximum likelihood."
    } else {
      "Its standardised slopes had a normal prior, whose sd was learnt by the evidence framework."
    },
    network = sprintf(
      "It had %d hidden units, and was trained %s.",
      fit$settings$hidden,
      if (fit$settings$protocol == "paper") {
        "with early stopping (Kandemir \u00c7ava\u015f et al. 2018)"
      } else {
        "under priors that were learnt by the evidence framework (MacKay 1992)"
      }
    ),
    sprintf(
      "Each sex was multivariate normal, with correlations shrunk by %s.",
      format_percent(fit$shrinkage)
    )
  )
  notes <- notes_of(fit)
  c(
    if (!is.null(fit$shapes)) method_sentences(fit$shapes),
    sex_headline(fit),
    source_sentences(fit),
    model,
    if (!is_classic(fit)) {
      "Probabilities were averaged over the estimates' posterior (MacKay 1992), and given heavy tails."
    },
    if (!is.null(fit$reference)) rows_sentence(nobs(fit), nrow(fit$data) - nobs(fit)),
    notes[names(notes) %in% setdiff(remarks, c("dropped", "shrinkage"))]
  )
}
