#' Simulate distorted specimens, and see how each fit copes
#'
#' `simulate_allometry()` makes one sample. `allometry_study()` makes many and fits each, to show what a
#' sample like yours could tell. The defaults are those of the simulation in Wynd et al. (2021), after the
#' skulls of *Exaeretodon*.
#'
#' @param n Whole number of specimens. `allometry_study()` takes several.
#' @param distorted Whole number of distorted specimens, or `NA` for each to be distorted with
#'   probability one half. `allometry_study()` takes one for each `n`.
#' @param slope,intercept Numbers: the true line, in log10 units.
#' @param residual_sd,distortion_sd Numbers: the scatter of every specimen, and the further scatter of a
#'   distorted one, in log10 units.
#' @param shift Number: the mean effect of distortion, in log10 units.
#' @param size_mean,size_sd Numbers: the normal distribution of log10 size.
#' @param times Whole number of samples at each size.
#' @param ... Arguments of `simulate_allometry()`. For the methods, must be empty.
#' @param level Number: the confidence level.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param x,object The result of `allometry_study()`.
#' @return `simulate_allometry()` gives a data frame of `skull`, `snout`, `crushed`, and `true_snout`, the
#'   measurement before distortion.
#'
#'   `allometry_study()` gives a data frame with the slope's `estimate`, `std_error`, `lower` and `upper`
#'   for each `fit` of each `sample`: the three of [allometry()], and `"ideal"`, least squares on the true
#'   measurements. Its `summary()` gives each fit's bias, root mean squared error, coverage and median
#'   interval width, and the number of samples that it could not fit.
#' @examples
#' set.seed(1)
#' head(simulate_allometry(10))
#' study <- allometry_study(c(15, 30), times = 500, distortion_sd = 0.15)
#' summary(study)
#' plot(study)
#' @export
simulate_allometry <- function(
  n,
  distorted = NA,
  slope = 0.91,
  intercept = -0.37,
  residual_sd = 0.1,
  distortion_sd = 0.4,
  shift = 0,
  size_mean = 2.39,
  size_sd = 0.14
) {
  drawn <- draw_specimens(as.list(environment()), 1L, environment())
  data.frame(
    skull = 10^c(drawn$x),
    snout = 10^c(drawn$y),
    crushed = c(drawn$distorted),
    true_snout = 10^c(drawn$true)
  )
}

#' Matrices of log `x`, `y` and `true` y, and of `distorted`, with a column for each sample
#' @param settings List of the arguments of [simulate_allometry()].
#' @param times Whole number of samples.
#' @param call Environment or call to name in errors.
#' @noRd
draw_specimens <- function(settings, times, call) {
  n <- check_count(settings$n, "n", 3, limits$rows, call)
  check_limit(as.double(n) * times, "numbers", "numbers", call)
  number <- function(name, above = -100) check_number(settings[[name]], name, above, 100, call)
  normal <- function(mean, sd) matrix(stats::rnorm(n * times, mean, sd), n)
  x <- normal(number("size_mean"), number("size_sd", 0))
  true <- normal(number("intercept") + number("slope") * x, number("residual_sd", 0))
  distorted <- if (isTRUE(is.na(settings$distorted))) {
    matrix(stats::runif(n * times) < 0.5, n)
  } else {
    row(x) <= check_count(settings$distorted, "distorted", 0, n, call)
  }
  spread <- if (identical(as.double(number("distortion_sd")), 0)) 0 else number("distortion_sd", 0)
  list(
    x = x,
    y = true + distorted * normal(number("shift"), spread),
    true = true,
    distorted = distorted
  )
}

#' @rdname simulate_allometry
#' @export
allometry_study <- function(n, distorted = NA, times = 2000, ..., level = 0.95, threads = NULL) {
  call <- environment()
  settings <- lapply(formals(simulate_allometry)[-(1:2)], eval)
  given <- list(...)
  for (name in rlang::names2(given)) {
    settings[[check_choice(name, "...", names(settings))]] <- given[[name]]
  }
  times <- check_count(times, "times", 2, limits$samples)
  check_limit(times * length(check_numbers(n, "n")), "samples", "samples")
  if (anyDuplicated(n) || !length(distorted) %in% c(1L, length(n))) {
    abort(
      "{.arg n} must not repeat, and {.arg distorted} must have one count, or one for each.",
      "argument"
    )
  }
  one_size <- function(n, distorted) {
    drawn <- draw_specimens(c(settings, list(n = n, distorted = distorted)), times, call)
    slopes <- function(y, distorted) {
      sample <- function(j) {
        list(x = c(rep(1, n), drawn$x[, j]), y = y[, j], distorted = distorted[, j], shift = FALSE)
      }
      infer_lines(
        NULL,
        rbind(0:1),
        level = level,
        samples = lapply(seq_len(times), sample),
        threads = threads,
        call = call
      )$lines
    }
    ideal <- slopes(drawn$true, drawn$distorted & FALSE)
    ideal <- replace(ideal[ideal$fit == "all", ], "fit", "ideal")
    lines <- rbind(slopes(drawn$y, drawn$distorted), ideal)
    data.frame(
      n = n,
      sample = c(rep(seq_len(times), each = 3L), seq_len(times)),
      lines[1:5],
      row.names = NULL
    )
  }
  study <- do.call(rbind, Map(one_size, n, distorted))
  structure(
    study,
    slope = settings$slope,
    level = level,
    class = c("dimorphia_allometry_study", "data.frame")
  )
}

study_labels <- c(
  mixed = "Mixed model, all",
  all = "Least squares, all",
  undistorted = "Least squares, undistorted",
  ideal = "Least squares, before distortion"
)

#' @rdname simulate_allometry
#' @export
summary.dimorphia_allometry_study <- function(object, ...) {
  check_no_dots(...)
  truth <- attr(object, "slope")
  one <- function(rows) {
    data.frame(
      n = rows$n[[1L]],
      fit = rows$fit[[1L]],
      bias = mean(rows$estimate - truth, na.rm = TRUE),
      rmse = sqrt(mean((rows$estimate - truth)^2, na.rm = TRUE)),
      coverage = mean(rows$lower <= truth & truth <= rows$upper, na.rm = TRUE),
      width = stats::median(rows$upper - rows$lower, na.rm = TRUE),
      failed = sum(is.na(rows$lower))
    )
  }
  cells <- split(
    as.data.frame(object),
    list(factor(object$fit, names(study_labels)), object$n),
    drop = TRUE
  )
  do.call(rbind, unname(lapply(cells, one)))
}

#' @rdname simulate_allometry
#' @export
plot.dimorphia_allometry_study <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
}

#' @rdname simulate_allometry
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_allometry_study <- function(object, ...) {
  check_no_dots(...)
  truth <- c("the true slope" = attr(object, "slope"))
  labels <- study_labels[names(study_labels) %in% object$fit]
  density_plot(
    object$estimate,
    object$fit,
    paste(object$n, "specimens"),
    labels,
    attr(object, "level"),
    truth
  ) +
    ggplot2::labs(x = "The slope in each simulated sample")
}
