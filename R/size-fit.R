classic_methods <- c(
  mean = "mean method",
  median = "median method",
  binomial = "binomial dimorphism index",
  cv = "coefficient of variation method",
  moments = "method of moments",
  gmm = "geometric mean method",
  gmm_binomial = "geometric mean of binomial indices"
)

#' Sexual size dimorphism in adults
#'
#' Estimates how much larger one sex is than the other, from one measurement of adults or a table of several with
#' gaps. Their sex may be unknown, or known for some or all of them. For specimens that were still growing, use
#' [growth_dimorphism()].
#'
#' @section Known sexes:
#' `method = "known"` compares the two means. It is the default when every sex is known, there are two
#' or more of each, and no `priors` or `covariates` are given.
#'
#' | Term | Definition |
#' |---|---|
#' | `ratio`, `log_ratio`, `difference` | The sex that is larger in the sample, against the other |
#' | `male_over_female`, `log_male_over_female` | Below 1, or 0, when females are larger |
#' | `mean_distance_index` | `100 * (male - female) / male` |
#' | `lovich_gibbons` | `larger / smaller - 1`, made negative when males are larger |
#'
#' The intervals are Welch's t intervals, so the sexes may differ in variance. With each sex's mean \eqn{m_s}, sd
#' \eqn{s_s} and count \eqn{n_s}, the log ratio \eqn{r = \log(m_M / m_F)}{r = log(m_M / m_F)} has, by the delta method,
#' \deqn{v_s = \frac{s_s^2}{n_s m_s^2}, \quad e = \sqrt{v_F + v_M}, \quad \nu = \frac{e^4}{\sum_s v_s^2 / (n_s - 1)},}{
#' v_s = s_s^2 / (n_s m_s^2), e = sqrt(v_F + v_M), nu = e^4 / sum_s (v_s^2 / (n_s - 1)),}
#' and the interval \eqn{r \pm t_\nu e}{r +/- t(nu) e}. For the difference, \eqn{v_s = s_s^2 / n_s}. The interval of
#' `ratio` reaches below 1 when the other sex could be the larger. `summary()` adds the t and F tests.
#'
#' `p_dimorphic` is the posterior probability \eqn{B / (1 + B)}, from even prior odds and the Bayes factor
#' \deqn{B = \int t_\nu((r - \delta) / e) \, p(\delta) \, d\delta \; / \; t_\nu(r / e),}{
#' B = integral of t_nu((r - delta) / e) p(delta) d delta / t_nu(r / e),}
#' in which \eqn{t_\nu}{t_nu} is the density, and \eqn{p} is the prior of `log_ratio` in [growth-model], with
#' either sign.
#'
#' @section Unknown sexes:
#' `method = "mixture"`, the default otherwise, is the model of [growth-model] with a flat curve. It
#' uses whatever sexes are known. With and without dimorphism, it allows for uneven scatter, a minority of juveniles or
#' strays, and sizes that were collected only between two bounds: see [explanations()]. The log of the population's
#' size has a normal prior with sd 1 around the sample's. `bench/README.md` in the package's source has its rates of
#' false claims and of coverage.
#'
#' The estimate averages over whether there is any dimorphism, so it is 1 when `p_dimorphic` is below
#' 0.5, and the 95% interval starts at 1 unless `p_dimorphic` is above 0.975. The interval ends where it
#' would if the sexes were known to differ, in any proportion, because two sexes often look like one.
#'
#' Rounded and heaped sizes are intervals. A large sample's nearly equal sizes are pooled, so that it takes no longer
#' to fit.
#'
#' Sizes alone can't tell two sexes from two species, nor a rare small sex from a few juveniles of one size. Sexes
#' under about two standard deviations apart make one hump. They are seldom claimed unless some are sexed, and the
#' interval's upper end says how much could be hidden.
#'
#' @section Several measurements, and a reference:
#' Given a table, the mixture uses every specimen that has any measurement. `ratio` is then that of the sexes' geometric
#' means, and `ratio_femur` and its like are each measurement's own. Sizes in the results and plots are overall sizes.
#' A `reference` of sexed living relatives lends the correlations and the scatter within a sex, which a small sample
#' can't show. [size-model] has the equations, and `vignette("fossil-dimorphism")` an example.
#'
#' @section Classic estimators:
#' These assume that there are two sexes of different sizes, in about equal numbers. **They find
#' dimorphism in samples of one sex too.** Use them to compare with published figures. They ignore `sex`,
#' and their percentile bootstrap intervals do not allow for their bias.
#'
#' Write \eqn{R_k} for the mean of the largest \eqn{n - k} sizes over that of the smallest \eqn{k}.
#'
#' * `"mean"`, `"median"`: the mean and median methods. They give \eqn{R_k}, where \eqn{k} sizes lie below that point.
#'   A size at the point counts half to each side.
#' * `"binomial"`: the binomial dimorphism index (Reno et al. 2003),
#'   \deqn{R = \sum_{k=1}^{n-1} {n \choose k} R_k \, / \, (2^n - 2).}{
#'   R = sum of choose(n, k) R_k / (2^n - 2), for k from 1 to n - 1.}
#' * `"cv"`: the coefficient of variation method (Plavcan 1994). With that as a percentage,
#'   \deqn{\log R = \max(0, \, 0.0214 \, \mathrm{CV} - 0.047).}{log R = max(0, 0.0214 CV - 0.047).}
#' * `"moments"`: the method of moments (Josephson et al. 1996). It matches two equal normal groups to the central
#'   moments \eqn{m_2} and \eqn{m_4} of log size, and gives 1 if the tails are heavier than a normal's:
#'   \deqn{\log R = 2 \max(0, \, (3 m_2^2 - m_4) / 2)^{1/4}.}{log R = 2 max(0, (3 m_2^2 - m_4) / 2)^(1/4).}
#' * `"gmm"`, `"gmm_binomial"`: the geometric mean method of Gordon et al. (2008), for a table. It applies `"mean"` or
#'   `"binomial"` to the logs of each measurement, and takes the geometric mean of the ratios. A resample uses the
#'   measurements of which it has two values. See [matched_test()].
#'
#' @param x Numeric vector of positive sizes; or a data frame or matrix of up to 50 measurements, with `NA` for each
#'   gap; or a formula such as `size ~ sex`, `size ~ 1` or `cbind(femur, tibia) ~ sex`. A table's column called `sex` is
#'   the default for that argument. Its ids and row numbers, and columns such as `age`, `year` and `site`, are left out
#'   with a message: a formula can name them. Specimens with no measurement are dropped and counted.
#' @param sex Vector of sexes, which may have gaps, or `NULL`. With `data` or a table, it may be a column, bare or
#'   quoted. `?"data-input"` lists the labels.
#' @param data Data frame, for a formula. It may also come second, without its name.
#' @param method String, or `NULL` for the default: `"known"`, `"mixture"` or a classic estimator.
#' @param female Single value: the code for female, if `sex` uses other codes, such as 0 and 1.
#' @param priors Named list of [priors] for the mixture's `log_ratio` and `share_large`, or `NULL`.
#' @param precision Number, for the mixture: the step to which sizes were rounded. By default it is read from the
#'   sizes, along with any heaping on coarser steps.
#' @param covariates One-sided formula for the mixture, such as `~ site`, of things that multiply size in both sexes
#'   alike. Each `effect_` is on log size.
#' @param reference Data frame of living relatives, for the mixture, or `NULL`. It has the same measurements, in the
#'   same units, and a column called `sex`. If it holds several taxa, a column such as `species` or `taxon` tells them
#'   apart. A list of such data frames will do too.
#' @param resamples Whole number of bootstrap resamples, for a classic estimator.
#' @inheritParams growth_dimorphism
#' @inheritParams sampler-settings
#' @return A list of class `dimorphia_size`. [dimorphism()] gives the answer: see [size-methods] and
#'   [plot.dimorphia_size()]. A mixture also has the methods of [curve-draws].
#' @references Gordon et al. (2008). Strong postcranial size dimorphism in *Australopithecus afarensis*: results from
#'   two new resampling methods for multivariate data sets with missing data. *American Journal of Physical
#'   Anthropology*.
#'
#'   Josephson et al. (1996). Estimating sexual dimorphism by method-of-moments. *American Journal of Physical
#'   Anthropology*.
#'
#'   Plavcan (1994). Comparison of four simple methods for estimating sexual dimorphism in fossils. *American Journal of
#'   Physical Anthropology*.
#'
#'   Reno et al. (2003). Sexual dimorphism in *Australopithecus afarensis* was similar to that of modern humans.
#'   *Proceedings of the National Academy of Sciences*.
#' @examples
#' set.seed(1)
#' # Simulated femoral heads, in mm.
#' apes <- data.frame(sex = rep(c("F", "M"), 25), head = rnorm(50, c(41, 50), 2.2))
#' summary(size_dimorphism(head ~ sex, apes))
#'
#' fit <- size_dimorphism(apes$head)
#' fit
#' plot(fit)
#'
#' # Among the females alone, only a classic estimator finds two sexes.
#' females <- apes$head[apes$sex == "F"]
#' dimorphism(size_dimorphism(females))
#' dimorphism(size_dimorphism(females, method = "mean"))
#' @export
size_dimorphism <- function(
  x,
  sex = NULL,
  data = NULL,
  method = NULL,
  female = NULL,
  priors = NULL,
  precision = NULL,
  resamples = 2000,
  chains = 4,
  draws = 1000,
  warmup = 200,
  target_accept = 0.9,
  threads = NULL,
  screen = TRUE,
  covariates = NULL,
  reference = NULL
) {
  call <- match.call()
  if (missing(x)) {
    abort(
      "argument",
      "{.arg x} must be a vector of sizes, a table, or a formula such as {.code size ~ sex}."
    )
  }
  sex <- rlang::enquo(sex)
  if (inherits(x, "formula") && is.null(data) && !rlang::quo_is_null(sex)) {
    data <- tryCatch(rlang::eval_tidy(sex), error = function(error) {
      abort(
        "argument",
        "A formula needs a data frame in {.arg data}.",
        x = "{conditionMessage(error)}"
      )
    })
    sex <- rlang::quo(NULL)
    names(call)[names(call) == "sex"] <- "data"
  }
  origin <- record_inputs(call, list(sex = sex), names(data) %||% if (is.data.frame(x)) names(x))
  formula <- if (inherits(x, "formula")) origin$inputs$x
  inputs <- origin$inputs
  check_flag(screen, "screen")
  table <- table_variables(
    formula %||% x,
    data,
    reference,
    method,
    covariates,
    all.vars(inputs[["sex"]])
  )
  if (is.null(table)) {
    sample <- size_sample(
      formula %||% x,
      inputs[["sex"]],
      data,
      female,
      screen,
      inputs[["covariates"]]
    )
  } else {
    sample <- table_sample(
      table,
      formula %||% x,
      inputs[["sex"]],
      female,
      screen,
      inputs[["covariates"]]
    )
    relatives <- if (!is.null(reference)) {
      read_relatives(reference, table, sample$measurements$logs, female, screen)
    }
    sample <- with_overall_sizes(sample, relatives, precision)
    check_adult_sizes(sample$data$.response)
  }
  method <- size_method(method, sample, priors, precision, covariates)
  fields <- c(origin, list(formula = formula, method = method))
  if (method == "mixture") {
    sampling <- check_sampling(chains, draws, warmup, target_accept)
    result <- fit_mixture(
      sample,
      flat_curve,
      priors,
      list(),
      list(precision = precision, scatter = sample$measurements$reference$scatter),
      sampling,
      threads
    )
    if (!is.null(sample$data$.size_error)) {
      result <- with_measurement_ratios(result, sample$measurements)
    }
    return(new_curve_fit(
      c(fields, result$fields),
      sample,
      result$posterior,
      "dimorphia_size",
      threads
    ))
  }
  result <- if (method == "known") {
    compare_known_sexes(sample$data)
  } else {
    fit_classic(sample, method, resamples, threads)
  }
  fit <- c(list(format_version = format_version), fields, result, sample)
  report_notes(structure(fit, class = "dimorphia_size"))
}

#' @export
refit_plan.dimorphia_size <- function(object, formula, changed) {
  new_refit_plan(object, size_dimorphism, formula, "x")
}

#' @export
from_format_1.dimorphia_size <- function(fit) {
  if (!is.null(fit$formula)) {
    fit$blueprint <- recover_blueprint(
      list(.response = fit$variable),
      environment(fit$formula),
      "size"
    )
  }
  if (fit$method == "mixture") {
    fit$if_dimorphic <- compared_terms(fit$draws[fit$draws[, "dimorphic"] == 1, , drop = FALSE])
    fit$parameters <- NULL
  }
  with_explanations(fit)
}

#' @export
fit_values.dimorphia_size <- function(fit, ...) {
  mixture_values(fit, ...)
}

#' The method asked for, or the default, if the data and the other arguments suit it
#' @param sample List from `size_sample()` or `table_sample()`.
#' @inheritParams size_dimorphism
#' @noRd
size_method <- function(method, sample, priors, precision, covariates) {
  data <- sample$data
  is_several <- !is.null(data$.size_error)
  reference <- sample$measurements$reference
  counts <- count_sexes(data$sex)
  is_known <- !anyNA(data$sex) && min(counts) >= 2L
  method <- method %||%
    if (is_known && length(priors) == 0L && is.null(c(covariates, reference)) && !is_several) {
      "known"
    } else {
      "mixture"
    }
  method <- check_choice(method, "method", c("mixture", "known", names(classic_methods)))
  if (
    method != "mixture" && (length(priors) > 0L || !is.null(c(precision, covariates, reference)))
  ) {
    abort(
      "argument",
      "{.arg priors}, {.arg precision}, {.arg covariates} and {.arg reference} are for {.code method = \"mixture\"}."
    )
  }
  if (is_several && method != "mixture" && !is_geometric(method)) {
    abort(
      "argument",
      "{.code method = \"{method}\"} takes one measurement.",
      i = "For several, use the default, {.val gmm} or {.val gmm_binomial}."
    )
  }
  if (method %in% names(classic_methods)) {
    return(method)
  }
  if (max(counts) == nrow(data)) {
    abort(
      "data",
      "Every specimen is {names(which.max(counts))}, so there is only one sex to measure.",
      i = "Leave out {.arg sex} to see whether the sizes alone suggest two groups."
    )
  }
  if (method == "known" && !is_known) {
    abort(
      "data",
      "{.code method = \"known\"} needs every specimen's sex, and at least two of each.",
      x = "The sample has {counts[[1]]} F, {counts[[2]]} M and {sum(is.na(data$sex))} unsexed.",
      i = "The default method uses whatever sexes are known."
    )
  }
  if (is_known && !varies_within_sexes(data)) {
    abort(
      "data",
      "The specimens of each sex all have one size, so there is no scatter to judge by."
    )
  }
  method
}

#' A classic estimator's ratio and difference, and those of each resample
#' @inheritParams size_method
#' @noRd
fit_classic <- function(sample, method, resamples, threads) {
  resamples <- check_count(resamples, "resamples", 100, limits$samples)
  if (is_geometric(method)) {
    values <- geometric_estimates(sample$measurements, method, resamples, threads)
  } else {
    request <- list(estimator = method, sizes = sample$data$.response, resamples = resamples)
    values <- run_core(core_estimate_classic, request, draw_seed(), threads, "Resampling")
    values <- matrix(
      values,
      ncol = 2L,
      byrow = TRUE,
      dimnames = list(NULL, c("ratio", "difference"))
    )
  }
  list(
    estimates = values[1L, ],
    resamples = values[-1L, ],
    p_dimorphic = NA_real_,
    p_female_larger = NA_real_
  )
}
