#' What could a sample like mine detect?
#'
#' Simulates samples of each size and each degree of dimorphism, fits the default method of
#' [growth_dimorphism()] to them, and counts how often it claims dimorphism (`p_dimorphic > 0.75`).
#'
#' With a fit in `like`, each sample comes from one of its posterior draws: ages are resampled from
#' the specimens', one sex follows the smaller sex's curve, the other is `ratio` times as large at
#' every age, and both scatter as the fit's sexes do. If the fit has individuals, whole animals' ages are
#' resampled, and `n` counts animals. The samples are fitted with its model. Without a fit, samples come from
#' [simulate_growth()]: with several `marks` they are fitted by individual, and with `lost` marks by relative age.
#'
#' A study needs less precision from each fit than a report does, so it takes fewer draws by
#' default. It runs on threads, or on the workers of a `future::plan()`: see [studies].
#'
#' @param like A fit from [growth_dimorphism()] by the default method, or `NULL`.
#' @param n Vector of whole numbers: sample sizes. The default is that of `like`, or 50 and 100.
#' @param ratio Numeric vector, with `like`: true ratios of the asymptotes, each at least 1.
#' @param effect Numeric vector, without `like`: effect sizes for [simulate_growth()].
#' @param samples Whole number of samples for each combination.
#' @param sexed Number from 0 to 1: the share of specimens whose sex is known. The default is that
#'   of `like`, or none.
#' @param ... Without `like`, other arguments of [simulate_growth()].
#' @inheritParams sampler-settings
#' @return A data frame of class `dimorphia_power`, with a row for each combination:
#'   * `n`, `effect` (without `like`) and the true `ratio`;
#'   * `claims`: the share of samples that claim dimorphism;
#'   * `coverage`: the share whose 95% interval holds the true ratio;
#'   * `estimate`, `lower` and `upper`: the medians of the samples' own;
#'   * `samples`: how many were fitted. These shares are of them;
#'   * `failed`: how many could not be fitted, which also gives a warning;
#'   * `poorly_sampled`: how many of those fitted fell far short of the effective sample size sought.
#' @examples
#' fit <- growth_dimorphism(length ~ age, alligators)
#' # Use a few hundred samples for figures to publish.
#' power <- growth_power(fit, n = 30, ratio = c(1, 1.5), samples = 5)
#' power
#' plot(power)
#' @export
growth_power <- function(
  like = NULL,
  n = NULL,
  ratio = c(1, 1.1, 1.2, 1.4),
  effect = c(0, 0.5, 1, 2),
  samples = 100,
  sexed = NULL,
  ...,
  chains = 2,
  draws = 500,
  warmup = 200,
  target_accept = 0.9,
  threads = NULL
) {
  if (if (is.null(like)) !missing(ratio) else !missing(effect) || ...length() > 0L) {
    abort(
      "argument",
      "Give either a fit in {.arg like} with {.arg ratio}, or {.arg effect} with arguments of {.fn simulate_growth}."
    )
  }
  design <- if (is.null(like)) {
    simulated_design(effect, list(...))
  } else {
    fitted_design(like, ratio)
  }
  sampling <- check_sampling(chains, draws, warmup, target_accept)
  least <- length(design$curve$parameters) + 2L
  n <- vapply(
    check_numbers(if (is.null(n)) design$n else n, "n"),
    check_count,
    1L,
    "n",
    least,
    limits$rows
  )
  samples <- check_count(samples, "samples", 1, limits$samples)
  sexed <- check_share(if (is.null(sexed)) design$sexed else sexed, "sexed")
  cells <- cbind(
    n = rep(n, each = nrow(design$truths)),
    design$truths[rep(seq_len(nrow(design$truths)), length(n)), , drop = FALSE]
  )
  check_limit(as.double(samples) * nrow(cells), "samples", "samples")
  check_limit(samples * sum(as.double(cells$n)), "numbers", "simulated specimens")

  cell <- rep(seq_len(nrow(cells)), each = samples)
  mixture <- mixture_request(design$curve, design$priors, design$start, sampling, design$settings)
  work <- verdict_work(design$simulate, cells$n[cell], cells[[2L]][cell], sexed, mixture)
  verdicts <- run_study(length(cell), work, threads, "Fitting samples", uses = list(...))
  warn_of_failures(verdicts, "samples could not be fitted", "failed_samples")
  table <- cbind(
    cells,
    do.call(rbind, Map(tally_verdicts, split(verdicts, cell), cells$ratio, mixture$draws))
  )
  rownames(table) <- NULL
  structure(table, class = c("dimorphia_power", "data.frame"))
}

#' The work of `run_study()`: simulate some samples, and fit them together on threads
#' @param simulate Function of a sample's size and its value.
#' @param n,values Numeric vectors, with an element for each sample of the study.
#' @param sexed Number: the share of specimens whose sex is known.
#' @param mixture List from `mixture_request()`.
#' @noRd
verdict_work <- function(simulate, n, values, sexed, mixture) {
  draw <- function(index) {
    data <- simulate(n[[index]], values[[index]])
    data$sex[
      as.integer(data$.individual %||% seq_len(nrow(data))) > round(sexed * n[[index]])
    ] <- NA
    list(sample = sample_request(data), seed = draw_seed())
  }
  # A worker gets values, not promises that refer to the caller's variables.
  list(simulate, n, values, sexed, mixture)
  function(batch, threads) {
    outcomes <- each_replicate(batch, draw, stops_at = "dimorphia_error_argument")
    drawn <- !are_failures(outcomes)
    request <- list(
      mixture = mixture,
      samples = lapply(outcomes[drawn], `[[`, "sample"),
      seeds = lapply(outcomes[drawn], `[[`, "seed"),
      level = 0.95
    )
    verdicts <- run_core(core_run_study, request, threads = threads, label = "Fitting samples")
    replace(
      outcomes,
      drawn,
      lapply(verdicts, function(one) if (is.null(one$failure)) one else new_failure(one$failure))
    )
  }
}

#' The design of a study whose samples come from `simulate_growth()`
#' @param effect Numeric vector.
#' @param arguments List of other arguments of `simulate_growth()`.
#' @return A list of the `curve`, `priors` and `start` to fit, the `truths` with the value to vary first,
#'   `simulate(n, value)`, and defaults for `n` and `sexed`.
#' @noRd
simulated_design <- function(effect, arguments) {
  settings <- lapply(formals(simulate_growth)[-(1:2)], eval)
  if (sum(names(arguments) %in% names(settings)) < length(arguments)) {
    abort("argument", "{.arg ...} can only name {.arg {names(settings)}}.")
  }
  settings[names(arguments)] <- arguments
  curve <- growth_curve(settings$curve)
  true_ratio <- function(effect) {
    parameters <- sex_parameters(curve, settings$female, settings$male, effect)
    levels <- asymptotes(curve, parameters, check_numbers(settings$ages, "ages"))
    max(levels) / min(levels)
  }
  effect <- check_numbers(effect, "effect")
  list(
    curve = curve,
    priors = list(),
    start = list(),
    settings = list(relative = isTRUE(settings$lost > 0)),
    n = c(50L, 100L),
    sexed = 0,
    truths = data.frame(effect = effect, ratio = vapply(effect, true_ratio, 1)),
    simulate = function(n, effect) {
      data <- do.call("simulate_growth", c(list(n, effect), settings))
      rows <- data.frame(.age = data$age, .response = data$size, sex = data$sex)
      rows$.individual <- if (!is.null(data$individual)) factor(data$individual)
      rows
    }
  )
}

#' The design of a study whose samples come from a fit
#' @param ratio Numeric vector.
#' @noRd
fitted_design <- function(fit, ratio) {
  if (!inherits(fit, "dimorphia_growth") || fit$method != "mixture") {
    abort(
      "argument",
      "{.arg like} must be a fit from {.fn growth_dimorphism} by the default method."
    )
  }
  ratio <- check_numbers(ratio, "ratio")
  if (any(ratio < 1)) {
    abort("argument", "{.arg ratio} is the larger sex over the smaller, so it must be at least 1.")
  }
  check_current_model(fit)
  animals <- split(seq_len(nobs(fit)), fit$data$.individual %||% seq_len(nobs(fit)))
  simulate <- function(n, ratio) {
    draw <- fit$draws[sample.int(nrow(fit$draws), 1L), , drop = FALSE]
    second <- draw[, c(".size_2", ".shift_2", ".stretch_2")]
    draw[, c(".size_1", ".shift_1", ".stretch_1", ".female_first")] <- c(c(ratio, 1, 1) * second, 0)
    chosen <- animals[sample.int(length(animals), n, TRUE)]
    data <- fit$data[unlist(chosen), ]
    data$sex <- rep(ifelse(sample.int(n) > n / 2, "M", "F"), lengths(chosen))
    data$.individual <- if (has_individuals(data)) factor(rep(seq_len(n), lengths(chosen)))
    sizes <- drop(mixture_values(fit, "response", "none", data, draw, draw_seed(), 1L))
    # The model's scatter can reach below zero, where no size does.
    data$.response <- pmax(sizes, min(fit$data$.response) / 2)
    data
  }
  list(
    curve = fit$curve,
    priors = fit$priors,
    start = fit$start,
    settings = fit$model$request[c("precision", "relative", "seasonal")],
    n = length(animals),
    sexed = mean(!is.na(animal_sexes(fit))),
    truths = data.frame(ratio = ratio),
    simulate = simulate
  )
}

#' One row of a study's table
#' @param verdicts List that Rust gives, for one combination.
#' @param truth Number: the true ratio.
#' @param draws Whole number of draws in each fit.
#' @noRd
tally_verdicts <- function(verdicts, truth, draws) {
  fitted <- verdicts[!are_failures(verdicts)]
  ratio <- vapply(fitted, `[[`, numeric(3L), "ratio")
  share <- function(x) if (length(x) > 0L) mean(x) else NA_real_
  data.frame(
    claims = share(vapply(fitted, `[[`, 1, "p_dimorphic") > claim_threshold),
    coverage = share(ratio[2L, ] <= truth & truth <= ratio[3L, ]),
    estimate = stats::median(ratio[1L, ]),
    lower = stats::median(ratio[2L, ]),
    upper = stats::median(ratio[3L, ]),
    samples = length(fitted),
    failed = length(verdicts) - length(fitted),
    poorly_sampled = sum(vapply(fitted, `[[`, 1, "effective_size") < draws / 10)
  )
}

#' @export
glance.dimorphia_power <- function(x, ...) {
  glance_row(x, cells = nrow(x), lapply(x[c("samples", "failed", "poorly_sampled")], sum))
}
