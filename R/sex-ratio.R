#' The sex ratio of an assemblage
#'
#' Estimates the proportion of females by maximum likelihood. Counting the specimens that look female would
#' pull it towards one half, the more so the weaker the traits. The specimens are then classified again,
#' with that proportion as their prior.
#'
#' The interval is the shortest that holds `level` of the likelihood, taken as a distribution. By default
#' that is averaged over models fitted to bootstrap samples of the reference, so it includes their
#' uncertainty. `"normed_likelihood"` is the interval of Konigsberg and Frankenberg (2019). It takes the
#' model as exact, and so is too short when the traits are weak, but it is all that a published model allows.
#'
#' Both assume that each sex scores in the assemblage as it does in the reference. Measurements that do not
#' resemble the reference give a warning, since a small-bodied population passes for a female one.
#' Recentring is no remedy here: it assumes a sex ratio, and would give that back.
#'
#' @param model A model from [sex_model()] or [published_sex_model()].
#' @param newdata Data frame of specimens of unknown sex, or their landmarks for a model of those.
#' @param level Number: the probability in the interval.
#' @param interval String: `"bootstrap"` or `"normed_likelihood"`. `NULL` means the first, if the model has
#'   a reference sample.
#' @param times Whole number of bootstrap samples.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param ... Must be empty.
#' @return A data frame of `estimate`, `lower` and `upper`, whose one row is named `"female"`. Its attribute
#'   `"cases"` has the specimens' predictions under that proportion.
#' @examples
#' model <- sex_model(sex ~ ., simulate(terry_model(2), females = 100, males = 100, seed = 1))
#' cemetery <- simulate(terry_model(2), females = 15, males = 85, seed = 2)
#' ratio <- sex_ratio(model, cemetery)
#' ratio
#' head(attr(ratio, "cases"))
#' @export
sex_ratio.dimorphia_sex_model <- function(
  model,
  newdata,
  level = 0.95,
  interval = NULL,
  times = 400,
  threads = NULL,
  ...
) {
  if ("recentre" %in% ...names()) {
    abort("argument", "Recentring assumes a sex ratio, so it can't be used to estimate one.")
  }
  check_no_dots(...)
  choices <- c("bootstrap", "normed_likelihood")
  interval <- check_choice(
    interval %||% choices[[1L + is.null(model$reference)]],
    "interval",
    choices
  )
  is_resampled <- interval == "bootstrap"
  if (is_resampled && is.null(model$reference)) {
    abort("argument", "The bootstrap needs a reference sample, and a published model has none.")
  }
  if (missing(newdata) || is.null(newdata)) {
    abort("argument", "{.arg newdata} must give the specimens of unknown sex.")
  }
  new <- read_specimens(model, newdata)
  request <- list(
    study = core_study(model, new, is_resampled),
    level = check_number(level, "level", 0, 1),
    times = if (is_resampled) check_count(times, "times", 20, limits$samples) else 0L
  )
  seed <- if (is_resampled) draw_seed()
  found <- run_core(core_sex_ratio, request, seed, threads, "Resampling", sex_errors)
  if (all(abs(found$prediction$log_ratios) < 1e-12)) {
    abort("data", "No specimen has a trait that bears on its sex.")
  }
  if (found$failed > 0L) {
    warn(
      "failed",
      "{found$failed} of the {times} bootstrap samples could not be fitted, and are left out of the interval."
    )
  }
  advice <- c(i = "A difference between populations can pass for a skewed sex ratio.")
  is_unlike <- check_resemblance(found$prediction, new, advice)
  structure(
    data.frame(
      as.list(stats::setNames(found$interval, c("estimate", "lower", "upper"))),
      row.names = "female"
    ),
    cases = sex_table(found$prediction, new, found$interval[[1L]], 0.5, is_unlike),
    is_doubtful = is_unlike || "other units" %in% new$flag,
    notes = doubts_of(model),
    methods = method_sentences(model),
    interval = interval,
    level = level,
    class = c("dimorphia_sex_ratio", "data.frame")
  )
}

#' @export
print.dimorphia_sex_ratio <- function(x, ...) {
  cases <- attr(x, "cases")
  if (nrow(x) != 1L || is.null(cases) || ncol(x) < 3L) {
    return(NextMethod())
  }
  say(paragraph(
    sprintf("The proportion of females is %s.", format_rows(x)),
    sprintf(
      "Under it, %d of the %d specimens are more likely female, and %d male.",
      sum(cases$sex %in% "F"),
      nrow(cases),
      sum(cases$sex %in% "M")
    ),
    sprintf("The %s interval", format_percent(attr(x, "level"))),
    ratio_intervals[[attr(x, "interval")]],
    doubts_of(x)
  ))
  NextMethod()
}

ratio_intervals <- c(
  bootstrap = "includes the uncertainty of the reference sample.",
  normed_likelihood = "takes the model as exact, so it may be too short."
)

#' @export
notes_of.dimorphia_sex_ratio <- function(x) {
  text <- "These specimens do not resemble the reference sample, so the proportion may be far out."
  c(attr(x, "notes"), unlike = if (isTRUE(attr(x, "is_doubtful"))) text)
}

#' @export
glance.dimorphia_sex_ratio <- function(x, ...) {
  glance_row(x, c(x), nobs = nrow(attr(x, "cases")), interval = attr(x, "interval"))
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_sex_ratio <- function(object, ...) {
  check_no_dots(...)
  label <- sprintf("Proportion, with its %s interval", format_percent(attr(object, "level")))
  interval_plot(tidy(object), label, 0.5, object) + ggplot2::xlim(0:1)
}

#' @export
method_sentences.dimorphia_sex_ratio <- function(fit) {
  c(
    attr(fit, "methods"),
    sprintf("The proportion of females among %s", count_of(nrow(attr(fit, "cases")), "specimen")),
    "was estimated by maximum likelihood (Konigsberg and Frankenberg 2019).",
    sprintf(
      "Its %s interval is the shortest under the normed likelihood, and",
      format_percent(attr(fit, "level"))
    ),
    ratio_intervals[[attr(fit, "interval")]]
  )
}
