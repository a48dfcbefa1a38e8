#' Read and check the specimens
#' @inheritParams growth_dimorphism
#' @param sex Quosure, or `NULL`.
#' @return A list from `keep_rows()`, whose `data` has `.response`, `.age` and `sex`, with its `notes`.
#' @noRd
growth_sample <- function(formula, data, sex, female, screen) {
  if (has_several_terms(formula[[3L]])) {
    abort(
      "formula",
      "The right of {.arg formula} must be one age, not {.code {deparse1(formula[[3L]])}}.",
      i = "Give sexes in {.arg sex} and a curve in {.arg curve}. Wrap arithmetic in {.fn I}."
    )
  }
  variables <- list(.response = formula[[2L]], .age = formula[[3L]])
  sample <- read_columns(variables, data, environment(formula), c("size", "number"), screen)
  with_sexes(sample, data, sex, female, screen)
}

#' Add the sexes to a sample of sizes, and keep its complete rows
#' @param sample List from `read_columns()`.
#' @inheritParams growth_sample
#' @noRd
with_sexes <- function(sample, data, sex, female, screen) {
  is_given <- !is.null(sex) && !rlang::quo_is_null(sex)
  if (!is_given && !is.null(female)) {
    abort(
      "argument",
      "{.arg sex} is {.code NULL}. Give the column of sexes, or leave out {.arg female}."
    )
  }
  explain <- function(error) {
    abort(
      "argument",
      "Can't find {.arg sex} for each of the {nrow(data)} sizes.",
      x = "{conditionMessage(error)}"
    )
  }
  labels <- if (is_given) {
    tryCatch(read_column(sex, data, NULL, name = "sex"), dimorphia_error_formula = explain)
  } else {
    NA
  }
  rows <- usable_rows(list("missing values" = has_gaps(sample$data)))
  sample$data$sex <- rep_len(read_sex(labels, female), nrow(data))
  sample <- keep_rows(sample, rows)
  rownames(sample$data) <- NULL
  c(sample, list(notes = if (screen) sample_repeats(sample, data)))
}

#' Refuse specimens that cannot determine a curve
#' @param data Data frame with `.age` and `.response`.
#' @param curve List from `growth_curve()`.
#' @noRd
check_growth_sample <- function(data, curve) {
  parameters <- length(curve$parameters)
  if (nrow(data) < parameters + 2L) {
    abort(
      "data",
      "There are too few specimens to fit a growth curve.",
      x = "{nrow(data)} {?has/have} both an age and a size, and this curve needs at least {parameters + 2L}."
    )
  }
  ages <- unique(data$.age)
  if (length(ages) < max(parameters, 2L)) {
    abort(
      "data",
      "This curve needs specimens of at least {max(parameters, 2L)} different ages.",
      x = "Every specimen has age {.or {ages}}."
    )
  }
  sizes <- range(data$.response)
  if (sizes[[2L]] <= sizes[[1L]] * (1 + 1e-6)) {
    abort(
      "data",
      "Every specimen has size {sizes[1]}, so there is no growth or scatter to measure."
    )
  }
  if (sizes[[2L]] > sizes[[1L]] * 1e15) {
    abort(
      "data",
      "The sizes run from {sizes[1]} to {sizes[2]}, which is more than any growth curve spans.",
      i = "Look for mixed units, or a code for a missing value."
    )
  }
  # A correlation four standard errors below zero is no accident of a flat sample.
  trend <- stats::cor(data$.age / max(abs(ages)), data$.response / sizes[[2L]])
  if (!is.null(curve$builtin) && trend < 0 && trend^2 * (nrow(data) - 2L) > 16 * (1 - trend^2)) {
    abort(
      "data",
      "Size falls with age in this sample, and the {curve$label} curve can only rise.",
      i = "Check that the formula is {.code size ~ age}, and that ages count up from birth."
    )
  }
}

#' Specimens as Rust reads them
#' @param data Data frame with `.age` and `.response`.
#' @param keep Logical vector that marks the rows wanted.
#' @noRd
specimens_request <- function(data, keep = TRUE) {
  list(age = data$.age[keep], size = data$.response[keep])
}

#' A sample as Rust reads it
#' @param data Data frame with `.age`, `.response` and `sex`.
#' @noRd
sample_request <- function(data) {
  lapply(c(unsexed = NA, female = "F", male = "M"), function(sex) {
    specimens_request(data, data$sex %in% sex)
  })
}
