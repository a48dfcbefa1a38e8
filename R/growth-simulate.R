# Each has mean 0 and standard deviation 1.
scatter_shapes <- list(
  normal = function(n) stats::rnorm(n),
  skewed = function(n) (stats::rgamma(n, 4) - 4) / 2,
  heavy_tailed = function(n) stats::rt(n, 4) / sqrt(2)
)

#' Simulate specimens of two sexes
#'
#' The defaults are the American alligators that Campbell (2024) simulates.
#'
#' @param n Whole number of animals. The sexes are as near `share_female` as whole numbers allow.
#' @param effect Number. Each male parameter is `female + effect * (male - female)`, so 0 gives no
#'   dimorphism and 1 gives `male`.
#' @param curve String or formula, as in [growth_dimorphism()].
#' @param female,male Named numeric vectors: the parameters of each sex's curve.
#' @param sigma Positive number: the standard deviation of the scatter at size 1.
#' @param power Number. The standard deviation is `sigma * size^power`: 0 makes it constant, and 1
#'   proportional.
#' @param scatter String: `"normal"`, `"skewed"` (a gamma with skewness 1) or `"heavy_tailed"` (a
#'   Student t with 4 degrees of freedom). Or a function of `n` that gives standardised residuals.
#'   A size that is not positive is drawn again.
#' @param ages Numeric vector. Two numbers are the ends of a uniform range. More are resampled.
#' @param share_female Number from 0 to 1.
#' @param marks Whole number of sizes from each animal. Several are evenly spaced over a range of `ages`.
#' @param sd_size,sd_rate Numbers from 0 to 1, for several marks: the standard deviations of the logs of the animals'
#'   own asymptotes and rates.
#' @param lost Whole number. Each animal loses from none to this many of its earliest marks.
#' @return A data frame of `age`, `size` and `sex` (`"F"` or `"M"`). With several marks it has the `individual` too,
#'   and the `mark`, which counts from the first that is left.
#' @examples
#' head(simulate_growth(100))
#' simulate_growth(
#'   6,
#'   curve = "logistic", female = c(L = 2000, q = 2.2, k = -0.46),
#'   male = c(L = 3000, q = 2.2, k = -0.46), sigma = 0.1, power = 1, ages = c(0.5, 30)
#' )
#' @export
simulate_growth <- function(
  n,
  effect = 1,
  curve = "von_bertalanffy",
  female = c(L = 2.78, A = 0.91, K = 0.0926),
  male = c(L = 3.79, A = 0.94, K = 0.0695),
  sigma = 0.25,
  power = 0,
  scatter = "normal",
  ages = c(1, 50),
  share_female = 0.5,
  marks = 1,
  sd_size = 0.06,
  sd_rate = 0.1,
  lost = 0
) {
  n <- check_count(n, "n", 1, limits$rows)
  curve <- growth_curve(curve)
  parameters <- sex_parameters(curve, female, male, effect)
  sigma <- check_number(sigma, "sigma", 0)
  power <- check_number(power, "power")
  if (!is.function(scatter)) {
    scatter <- scatter_shapes[[check_choice(scatter, "scatter", names(scatter_shapes))]]
  }
  ages <- check_numbers(ages, "ages")
  share_female <- check_share(share_female, "share_female")

  marks <- check_count(marks, "marks", 1, limits$rows %/% n)
  lost <- check_count(lost, "lost", 0, max(marks - 2L, 0L))
  spreads <- c(check_share(sd_size, "sd_size"), check_share(sd_rate, "sd_rate"))

  animal <- rep(seq_len(n), each = marks)
  age <- if (length(ages) > 2L) {
    ages[sample.int(length(ages), n * marks, TRUE)]
  } else if (marks > 1L) {
    rep(seq(min(ages), max(ages), length.out = marks), n)
  } else {
    stats::runif(n, min(ages), max(ages))
  }
  age <- age[order(animal, age)]
  is_female <- (sample.int(n) <= round(share_female * n))[animal]
  own <- lapply(stats::setNames(nm = curve$parameters), function(name) {
    parameters[2L - is_female, name]
  })
  factors <- lapply(spreads, function(sd) if (marks > 1L) stats::rlnorm(n, 0, sd)[animal] else 1)
  centre <- factors[[1L]] *
    eval(curve$expression, c(own, list(.age = factors[[2L]] * age)), asNamespace("stats"))
  if (!all(is.finite(centre) & centre > 0)) {
    abort(
      "argument",
      "The curve must be positive at every age, and is not at {min(age[!is.finite(centre) | centre <= 0])}."
    )
  }
  size <- positive_draws(length(age), function(rows) {
    residuals <- scatter(length(rows))
    if (!is.numeric(residuals) || length(residuals) != length(rows)) {
      abort("argument", "{.arg scatter} must give as many numbers as it is asked for.")
    }
    centre[rows] + sigma * centre[rows]^power * residuals
  })
  data <- list2DF(list(age = age, size = size, sex = ifelse(is_female, "F", "M")))
  if (marks == 1L) {
    return(data)
  }
  data$individual <- animal
  data$mark <- seq_len(marks) - (sample.int(lost + 1L, n, TRUE) - 1L)[animal]
  `rownames<-`(data[data$mark > 0L, ], NULL)
}

#' A matrix of parameters, with a row for females and one for males
#' @param curve List from `growth_curve()`.
#' @inheritParams simulate_growth
#' @noRd
sex_parameters <- function(curve, female, male, effect) {
  read <- function(values, name) {
    values <- unlist(values)
    if (!identical(sort(as.character(names(values))), sort(curve$parameters))) {
      abort(
        "argument",
        "{.arg {name}} must name the curve's parameters: {.var {curve$parameters}}."
      )
    }
    stats::setNames(check_numbers(values[curve$parameters], name), curve$parameters)
  }
  female <- read(female, "female")
  effect <- check_number(effect, "effect")
  rbind(
    female,
    if (effect == 0) female else female + effect * (read(male, "male") - female),
    deparse.level = 0L
  )
}

#' Draw sizes until all are positive
#' @param n Whole number of sizes.
#' @param draw Function from an integer vector of rows to their sizes.
#' @noRd
positive_draws <- function(n, draw) {
  size <- numeric(n)
  rows <- seq_len(n)
  for (attempt in seq_len(200L)) {
    size[rows] <- draw(rows)
    rows <- which(!is.finite(size) | size <= 0)
    if (length(rows) == 0L) {
      return(size)
    }
  }
  abort("argument", "The scatter gives no positive size for some specimens.")
}
