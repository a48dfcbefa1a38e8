# The first columns that Rust gives, in its order.
mixture_results <- c(
  "ratio",
  "dimorphic",
  "female_larger",
  "share_large",
  "sigma",
  "power",
  "skew",
  "df"
)

# The priors of the sexes' difference and share, which the comparison of known sexes uses too.
sex_priors <- function() {
  list(log_ratio = prior_student_t(5, 0, 0.3, lower = 0), share_large = prior_beta(8, 8))
}

#' The default method

#' @inheritParams fit_split
#' @noRd
fit_mixture <- function(data, curve, priors, start, sampling, threads) {
  bounds <- c(curve$bounds, list(log_ratio = positive, share_large = c(0, 1)))
  if (identical(curve$builtin, "logistic")) {
    bounds$k <- c(-Inf, 0)
  }
  priors <- check_priors(priors, bounds)
  result <- sample_mixture(data, curve, priors, start, sampling, threads)

  any_known <- !all(is.na(data$sex))
  hypotheses <- hypothesis_table(result$hypotheses, any_known)
  dimorphic <- hypotheses$dimorphic
  odds <- exp(hypotheses$log_evidence[dimorphic] - max(hypotheses$log_evidence[dimorphic]))
  fields <- list(
    model = mixture_model(curve, result, any_known),
    priors = priors,
    hypotheses = hypotheses,
    p_dimorphic = result$p_dimorphic,
    p_misfit = result$p_misfit,
    p_female_larger = sum(odds * hypotheses$female_larger[dimorphic]) / sum(odds)
  )
  posterior <- result$posterior
  posterior$draws <- mixture_draws(posterior$draws, curve, data$.age, any_known)
  posterior$health <- result$health
  list(data = data, fields = fields, posterior = posterior)
}

#' Add each specimen's probabilities to the data
#' @param result List from `fit_mixture()`.
#' @param threads Whole number or `NULL`.
#' @noRd
with_sex_probabilities <- function(result, threads) {
  found <- sex_probabilities(result$fields$model, result$posterior$draws, result$data, threads)
  result$data[names(found)] <- found
  result
}

#' The mixture's settings as Rust reads them
#' @inheritParams fit_split
#' @param prior_only Flag: leave the likelihood out?
#' @noRd
mixture_request <- function(curve, priors, start, sampling, prior_only = FALSE) {
  priors <- c(priors, sex_priors())
  list(
    curve = curve_request(curve, start),
    priors = lapply(priors[curve$parameters], prior_request),
    log_ratio = prior_request(priors[["log_ratio"]]),
    share_large = prior_request(priors[["share_large"]]),
    sampling = sampling,
    prior_only = prior_only
  )
}

#' Rust's fit, with its `posterior` unpacked
#' @inheritParams mixture_request
#' @inheritParams fit_split
#' @noRd
sample_mixture <- function(
  data,
  curve,
  priors,
  start,
  sampling,
  threads = NULL,
  prior_only = FALSE
) {
  request <- list(
    mixture = mixture_request(curve, priors, start, sampling, prior_only),
    sample = sample_request(data)
  )
  result <- run_core(
    core_fit_mixture,
    request,
    draw_seed(),
    threads,
    "Sampling",
    curve_failures,
    list(whom = "the whole sample")
  )
  each_sex <- function(names) c(by_sex(names, "large"), by_sex(names, "small"))
  columns <- c(
    mixture_results,
    shared_terms(curve),
    each_sex(c(".size", ".shift", ".stretch")),
    if (!is.null(curve$builtin)) each_sex(curve$parameters)
  )
  result$posterior <- unpack_posterior(result$posterior, columns, sampling)
  result
}

#' The columns for the population's curve. A built-in curve's are in standard units, and so hidden
#' @param curve List from `growth_curve()`.
#' @noRd
shared_terms <- function(curve) {
  paste0(if (!is.null(curve$builtin)) ".", curve$parameters)
}

#' The model that `growth_segments()` reads
#' @param curve List from `growth_curve()`.
#' @param result List from `sample_mixture()`.
#' @param any_known Flag: is any specimen's sex known?
#' @noRd
mixture_model <- function(curve, result, any_known) {
  shared <- lapply(stats::setNames(shared_terms(curve), curve$parameters), as.name)
  own_curve <- function(sex) {
    own <- lapply(by_sex(c(".size", ".shift", ".stretch"), sex), as.name)
    age <- bquote(.(own[[2L]]) + .(own[[3L]]) * .age)
    call("*", own[[1L]], replace_names(curve$expression, c(shared, .age = age)))
  }
  list(
    curves = list(large = own_curve("large"), small = own_curve("small")),
    sigmas = list(large = quote(sigma), small = quote(sigma)),
    share = quote(share_large),
    female_larger = if (any_known) quote(female_larger),
    noise = list(
      df = quote(df),
      skew = quote(skew),
      power = quote(power),
      reference = result$reference,
      floor = result$floor
    )
  )
}

#' The draws in the order in which users read them, with the asymptotes compared
#' @param draws Numeric matrix from `sample_mixture()`.
#' @param ages Numeric vector: the sample's ages.
#' @inheritParams mixture_model
#' @noRd
mixture_draws <- function(draws, curve, ages, any_known) {
  shared <- draws[, shared_terms(curve), drop = FALSE]
  level <- if (is.null(curve$builtin)) asymptotes(curve, shared, ages) else shared[, 1L]
  columns <- c(
    if (is.null(curve$builtin)) curve$parameters else by_sex(curve$parameters),
    "sigma",
    "power",
    "skew",
    "df",
    "share_large",
    "dimorphic",
    if (any_known) "female_larger",
    grep("^[.]", colnames(draws), value = TRUE)
  )
  draws <- draws[, unique(columns)]
  with_dimorphism(draws, level * draws[, ".size_large"], level * draws[, ".size_small"])
}

#' @param hypotheses List that Rust gives.
#' @param any_known Flag: is any specimen's sex known?
#' @noRd
hypothesis_table <- function(hypotheses, any_known) {
  hypotheses$female_larger[!any_known | !hypotheses$dimorphic] <- NA
  list2DF(hypotheses)
}

#' Each specimen's probability of being the larger sex, and of being female
#' @param model List that `growth_segments()` reads.
#' @param draws Numeric matrix.
#' @param data Data frame with `.age`, `.response` and perhaps `sex`.
#' @param threads Whole number or `NULL`.
#' @noRd
sex_probabilities <- function(model, draws, data, threads = NULL) {
  draws <- thin(draws)
  flag <- function(expression) {
    rep_len(eval(expression, as.data.frame(draws), baseenv()), nrow(draws))
  }
  dimorphic <- flag(if ("dimorphic" %in% colnames(draws)) quote(dimorphic) else 1)
  female_first <- flag(if (is.null(model$female_larger)) 1 else model$female_larger)
  segments <- growth_segments(model, data)
  p_larger <- p_female <- 0
  for (rows in split(seq_len(nrow(draws)), 2L * as.integer(dimorphic) + as.integer(female_first))) {
    first <- drop(over_draws(
      segments,
      draws[rows, , drop = FALSE],
      "membership",
      "mean",
      threads = threads
    ))
    weight <- length(rows) / nrow(draws)
    # Without dimorphism, neither sex is the larger.
    p_larger <- p_larger +
      weight * if (dimorphic[[rows[[1L]]]] == 1) first else rep(0.5, length(first))
    p_female <- p_female + weight * if (female_first[[rows[[1L]]]] == 1) first else 1 - first
  }
  p_female[!is.na(data$sex)] <- data$sex[!is.na(data$sex)] == "F"
  list(
    p_larger = pmin(p_larger, 1),
    p_female = pmin(p_female, if (is.null(model$female_larger)) NA else 1)
  )
}

#' The text of every prior of the default model. Those that users can't set are the core's
#' @param fit A fit by the default method.
#' @param curve Character vector: the priors of the population's curve.
#' @noRd
mixture_priors <- function(fit, curve) {
  given <- vapply(c(fit$priors, sex_priors()), format, "")
  c(
    dimorphic = "probability 0.5",
    given[!duplicated(names(given))],
    curve,
    sigma = "lognormal(log(0.12 of the geometric mean size), 1)",
    power = "beta(0.5, 0.5) stretched from -0.2 to 1.2",
    skew = "normal(0, 0.3) from -0.9 to 0.9",
    `1 / df` = "beta(0.7, 2.5) stretched from 0.005 to 0.5"
  )
}

#' @export
priors_used.dimorphia_growth <- function(fit) {
  if (fit$method != "mixture") {
    return(NextMethod())
  }
  unset <- setdiff(fit$curve$parameters, names(fit$priors))
  curve <- if (is.null(fit$curve$builtin) || length(unset) < length(fit$curve$parameters)) {
    vague <- "vague, around its least-squares estimate"
    stats::setNames(rep(vague, length(unset)), unset)
  } else {
    c(
      `log old size` = "normal(log of the oldest sixth's mean size, 1)",
      `logit young over old` = if (fit$curve$builtin == "von_bertalanffy") {
        "normal(-0.75, 1.5)"
      } else {
        "normal(-1.5, 3)"
      },
      `log rate` = "normal(log(3), 1), over the span of ages"
    )
  }
  mixture_priors(
    fit,
    c(curve, `delay and slowing` = "normal(log_ratio, log_ratio), wider if sexes are known")
  )
}
