#' Methods for a multivariate ordinal regression
#'
#' These have mvord's names and shapes. [AIC()] and [BIC()] give the composite criteria, CLAIC and CLBIC,
#' and [update()][update-methods] works too.
#'
#' A ratio of pairwise likelihoods is not chi-squared. `anova()` therefore rescales it, and its degrees of
#' freedom, to have the right mean and variance (Varin, Reid and Firth 2011). Models that are not nested
#' get no p-value.
#'
#' @param object,eobj,x A fit from [mvord()].
#' @param type String: `"sigmas"` for each subject's correlation or covariance matrix. For `cor_equi()`
#'   and `cor_ar1()` also `"corr"`, the default, for each subject's correlation, `"z"` for its `atanh()`,
#'   or `"alpha"` for the parameters.
#' @param parm Character or integer vector of any of the parameters in `vcov()`. By default, the
#'   coefficients. The limits of a correlation or an sd stay within its range.
#' @param level,conf.level Numbers: the confidence level.
#' @param conf.int Flag: add confidence limits?
#' @param adjusted Flag: allow for the number of parameters?
#' @param nsim Whole number of samples.
#' @param seed Whole number, or `NULL` to use R's generator as it stands.
#' @param ... For `anova()`, more fits. Otherwise must be empty.
#' @return `simulate()` gives a list of data frames, each with a row for each subject and a column for each
#'   trait. A score that was missing stays so. `pseudo_R_squared()` gives McFadden's, against independent
#'   traits with no covariates. `augment()` gives each subject's scores and their probability.
#'   `plot()` draws the coefficients with their 95% intervals.
#' @examples
#' pubes <- simulate(terry_model(), females = 347, males = 427, seed = 1)
#' fit <- mvord(MMO2(VA, SPC) ~ 0 + sex, pubes)
#' thresholds(fit)
#' error_structure(fit)[[1]]
#' tidy(fit, conf.int = TRUE)
#' @name mvord-methods
NULL

#' @export
thresholds.dimorphia_mvord <- function(object, ...) {
  object$theta
}

#' @rdname mvord-methods
#' @export
error_structure <- function(eobj, type = NULL, ...) {
  check_no_dots(...)
  structure <- check_mvord(eobj)$error.struct
  types <- if (endsWith(structure$name, "general")) "sigmas" else c("corr", "sigmas", "alpha", "z")
  type <- match_choice(type %||% types, "type", types)
  if (type == "alpha") {
    return(stats::setNames(attr(structure, "par"), attr(structure, "parnames")))
  }
  sample <- eobj$sample
  keys <- do.call(paste, c(list(character(nrow(sample$errors))), as.data.frame(sample$errors)))
  latent <- latent_values(eobj$plan, sample_rows(sample, which(!duplicated(keys))), eobj$parameters)
  kinds <- stats::setNames(match(keys, unique(keys)), sample$ids)
  if (type != "sigmas") {
    values <- matrix(
      latent$correlations[kinds, 1L],
      dimnames = list(sample$ids, if (type == "z") "Fisher-z Score" else "Correlation")
    )
    return(if (type == "z") atanh(values) else values)
  }
  one <- function(row) {
    correlation_matrix(latent$correlations[row, ], names(sample$levels)) *
      tcrossprod(latent$sds[row, ])
  }
  stats::setNames(lapply(seq_len(nrow(latent$sds)), one)[kinds], sample$ids)
}

#' @rdname mvord-methods
#' @export
coef.dimorphia_mvord <- function(object, ...) {
  object$beta
}

#' @rdname mvord-methods
#' @export
vcov.dimorphia_mvord <- function(object, ...) {
  object$covariance
}

#' @rdname mvord-methods
#' @export
logLik.dimorphia_mvord <- function(object, ...) {
  structure(object$log_likelihood, df = object$effective_df, nobs = nobs(object), class = "logLik")
}

#' @rdname mvord-methods
#' @export
nobs.dimorphia_mvord <- function(object, ...) {
  object$rho$n
}

#' @export
terms.dimorphia_mvord <- function(x, ...) {
  `attr<-`(x$covariates$terms, "intercept", as.integer(x$covariates$intercept))
}

#' @export
model.matrix.dimorphia_mvord <- function(object, ...) {
  sample <- object$sample
  lapply(rep_len(sample$designs, length(sample$levels)), `rownames<-`, sample$ids)
}

#' @rdname mvord-methods
#' @export
confint.dimorphia_mvord <- function(object, parm, level = 0.95, ...) {
  check_no_dots(...)
  table <- tidy_ordinal(
    object$estimates,
    object$covariance,
    object$plan,
    check_number(level, "level", 0, 1)
  )
  interval_matrix(
    table[table$component == "coefficient" | !(missing(parm) || is.numeric(parm)), ],
    parm,
    level
  )
}

#' @rdname mvord-methods
#' @export
tidy.dimorphia_mvord <- function(x, conf.int = FALSE, conf.level = 0.95, ...) {
  check_no_dots(...)
  level <- if (check_flag(conf.int, "conf.int")) conf.level
  with_doubts(tidy_ordinal(x$estimates, x$covariance, x$plan, level), x)
}

#' @rdname mvord-methods
#' @export
augment.dimorphia_mvord <- function(x, ...) {
  check_no_dots(...)
  scores <- scores_table(x$sample$scores, x$sample)
  data.frame(
    subject = rownames(scores),
    scores,
    .fitted = fitted(x),
    row.names = NULL,
    check.names = FALSE
  )
}

#' @export
method_sentences.dimorphia_mvord <- function(fit) {
  structure <- fit$error.struct
  constrained <- intersect(
    names(fit$call),
    c("coef.constraints", "coef.values", "threshold.constraints", "threshold.values")
  )
  c(
    sprintf(
      "A multivariate ordinal regression, %s, was fitted with the %s link",
      deparse1(fit$formula),
      fit$link
    ),
    sprintf(
      "and the %serror structure %s(%s)",
      if (structure$fixed) "fixed " else "",
      structure$name,
      deparse1(structure$formula)
    ),
    "by pairwise likelihood, with Godambe's standard errors (Hirk et al. 2020).",
    if (length(constrained) > 0L) sprintf("It was constrained by %s.", first_names(constrained)),
    rows_sentence(length(fit$sample$ids), length(fit$dropped), "subject")
  )
}

#' @rdname mvord-methods
#' @export
glance.dimorphia_mvord <- function(x, ...) {
  check_no_dots(...)
  table <- data.frame(
    nobs = nobs(x),
    traits = x$rho$ndim,
    df = x$effective_df,
    logLik = x$log_likelihood,
    AIC = x$rho$claic,
    BIC = x$rho$clbic
  )
  with_doubts(table, x)
}

#' @rdname mvord-methods
#' @export
pseudo_R_squared <- function(object, adjusted = FALSE) {
  sample <- check_mvord(object)$sample
  sample[c("designs", "offsets", "errors")] <- list(
    list(sample$errors[, 0L, drop = FALSE]),
    list(),
    sample$errors[, 1L, drop = FALSE] * 0
  )
  used <- vapply(object$plan$pairs, `[[`, TRUE, "used")
  plan <- ordinal_plan(sample, cor_equi(fixed = TRUE), used = used, degrees = object$plan$degrees)
  null <- estimate_ordinal(plan, sample, ordinal_settings(plan, sample), NULL)
  1 -
    (object$log_likelihood - check_flag(adjusted, "adjusted") * length(object$parameters)) /
      null$log_likelihood
}

#' @rdname mvord-methods
#' @export
simulate.dimorphia_mvord <- function(object, nsim = 1, seed = NULL, ...) {
  check_no_dots(...)
  sample <- object$sample
  check_limit(
    check_count(nsim, "nsim", 1, limits$samples) * as.double(length(sample$scores)),
    "numbers",
    "numbers"
  )
  latent <- latent_values(object$plan, sample, object$parameters)
  roots <- correlation_roots(latent)
  one <- function(time) {
    scores_table(draw_scores(latent, object$plan, roots) * (sample$scores > 0L), sample)
  }
  stats::setNames(with_seed(seed, lapply(seq_len(nsim), one)), paste0("sim_", seq_len(nsim)))
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_mvord <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object, conf.int = TRUE)
  table <- table[table$component != "threshold" | all(table$component == "threshold"), ]
  covariates <- colnames(object$sample$designs[[1L]])[object$plan$coefficients$column]
  titles <- c(threshold = "Thresholds", error = "Error structure")
  table$panel <- c(covariates, titles[table$component[table$component != "coefficient"]])
  # A coefficient is known by its traits, unless it shares those with another.
  places <- which(object$plan$parts == "coefficient")
  traits <- vapply(
    places,
    function(at) toString(object$rho$y.names[traits_using(object$plan, at)]),
    ""
  )
  if (!anyDuplicated(paste(covariates, traits))) {
    table$term[seq_along(places)] <- traits
  }
  interval_plot(table, "Estimate, with its 95% interval", 0, object)
}
