#' Methods for a multivariate ordinal regression
#'
#' These have mvord's names and shapes. [AIC()] and [BIC()] give the composite criteria, CLAIC and CLBIC,
#' and [update()] works too.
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
#'   traits with no covariates. `plot()` draws the coefficients with their 95% intervals.
#' @examples
#' pubes <- simulate(terry_model(), females = 347, males = 427, seed = 1)
#' fit <- mvord(MMO2(VA, SPC) ~ 0 + sex, pubes)
#' thresholds(fit)
#' error_structure(fit)[[1]]
#' tidy(fit, conf.int = TRUE)
#' @name mvord-methods
NULL

#' @rdname mvord-methods
#' @export
thresholds <- function(object, ...) {
  check_no_dots(...)
  if (inherits(object, "dimorphia_probit")) object$thresholds else check_mvord(object)$theta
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
  plan <- object$plan
  wanted <- if (missing(parm) || is.numeric(parm)) {
    which(plan$parts == "coefficient")
  } else {
    seq_along(plan$names)
  }
  wanted <- if (missing(parm)) wanted else wanted[choose_parameters(parm, plan$names[wanted])]
  ordinal_limits(object$estimates, object$covariance, plan$error_scales, level)[
    wanted,
    ,
    drop = FALSE
  ]
}

#' Wald limits, found for a correlation or an sd on a scale that has no ends
#' @param estimates Named numeric vector.
#' @param covariance Matrix.
#' @param scales Character vector: what the last estimates are. See `error_plan()`.
#' @param level Number: the confidence level.
#' @noRd
ordinal_limits <- function(estimates, covariance, scales, level) {
  scales <- c(rep("", length(estimates) - length(scales)), scales)
  reach <- outer(sqrt(diag(covariance)), stats::qnorm(interval_tails(level, parent.frame())))
  limits <- estimates + reach
  at <- scales == "correlation"
  limits[at, ] <- tanh(atanh(estimates[at]) + reach[at, ] / (1 - estimates[at]^2))
  at <- scales == "sd"
  limits[at, ] <- estimates[at] * exp(reach[at, ] / estimates[at])
  limits
}

#' A row for each parameter of an ordinal model
#' @inheritParams core_ordinal
#' @inheritParams ordinal_limits
#' @param level Number, or `NULL` for no limits.
#' @noRd
tidy_ordinal <- function(estimates, covariance, plan, level) {
  error <- unname(sqrt(diag(covariance)))
  table <- data.frame(
    component = plan$parts,
    term = names(estimates),
    estimate = unname(estimates),
    std.error = error
  )
  table$statistic <- table$estimate / error
  table$p.value <- 2 * stats::pnorm(-abs(table$statistic))
  if (!is.null(level)) {
    table[c("conf.low", "conf.high")] <- ordinal_limits(
      estimates,
      covariance,
      plan$error_scales,
      level
    )
  }
  table
}

#' @rdname mvord-methods
#' @export
tidy.dimorphia_mvord <- function(x, conf.int = FALSE, conf.level = 0.95, ...) {
  check_no_dots(...)
  tidy_ordinal(x$estimates, x$covariance, x$plan, if (check_flag(conf.int, "conf.int")) conf.level)
}

#' @rdname mvord-methods
#' @export
glance.dimorphia_mvord <- function(x, ...) {
  check_no_dots(...)
  data.frame(
    nobs = nobs(x),
    traits = x$rho$ndim,
    df = x$effective_df,
    logLik = x$log_likelihood,
    AIC = x$rho$claic,
    BIC = x$rho$clbic
  )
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
  null <- estimate_ordinal(plan, sample, ordinal_settings(plan, sample), NULL, environment())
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
  one <- function(time) {
    scores_table(draw_scores(latent, object$plan) * (sample$scores > 0L), sample)
  }
  stats::setNames(with_seed(seed, lapply(seq_len(nsim), one)), paste0("sim_", seq_len(nsim)))
}

#' A data frame of ordered factors
#' @param codes Matrix with a column for each trait.
#' @inheritParams ordinal_columns
#' @noRd
scores_table <- function(codes, sample) {
  columns <- lapply(seq_along(sample$levels), function(j) as_scores(codes[, j], sample$levels[[j]]))
  `rownames<-`(list2DF(stats::setNames(columns, names(sample$levels))), sample$ids)
}

#' @rdname mvord-methods
#' @export
plot.dimorphia_mvord <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_mvord <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object, conf.int = TRUE)
  table <- table[table$component != "threshold" | all(table$component == "threshold"), ]
  covariates <- colnames(object$sample$designs[[1L]])[object$plan$coefficients$column]
  table$panel <- c(
    covariates,
    c(threshold = "Thresholds", error = "Error structure")[table$component[
      table$component != "coefficient"
    ]]
  )
  table[c("term", "panel")] <- list(
    factor(table$term, rev(table$term)),
    factor(table$panel, unique(table$panel))
  )
  ggplot2::ggplot(
    table,
    ggplot2::aes(.data$estimate, .data$term, xmin = .data$conf.low, xmax = .data$conf.high)
  ) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_pointrange(colour = plot_colours[[2L]], na.rm = TRUE) +
    ggplot2::facet_wrap("panel", scales = "free") +
    ggplot2::labs(x = "Estimate, with its 95% interval", y = NULL) +
    plot_theme()
}
