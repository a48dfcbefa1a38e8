#' Read and check the specimens
#' @inheritParams growth_dimorphism
#' @param sex Quosure, or `NULL`.
#' @return A list from `keep_rows()`, whose `data` has `.response`, `.age` and `sex`, with its `notes`.
#' @noRd
growth_sample <- function(formula, data, sex, female, screen, call = parent.frame()) {
  if (has_several_terms(formula[[3L]])) {
    abort(
      c(
        "The right of {.arg formula} must be one age, not {.code {deparse1(formula[[3L]])}}.",
        i = "Give sexes in {.arg sex} and a curve in {.arg curve}. Wrap arithmetic in {.fn I}."
      ),
      "formula",
      call
    )
  }
  variables <- list(.response = formula[[2L]], .age = formula[[3L]])
  sample <- read_columns(
    variables,
    data,
    environment(formula),
    c("size", "number"),
    screen,
    call = call
  )
  with_sexes(sample, data, sex, female, call)
}

#' Add the sexes to a sample of sizes, and keep its complete rows
#' @param sample List from `read_columns()`.
#' @inheritParams growth_sample
#' @noRd
with_sexes <- function(sample, data, sex, female, call) {
  is_given <- !is.null(sex) && !rlang::quo_is_null(sex)
  if (!is_given && !is.null(female)) {
    abort(
      "{.arg sex} is {.code NULL}. Give the column of sexes, or leave out {.arg female}.",
      "argument",
      call
    )
  }
  explain <- function(error) {
    abort(
      c(
        "Can't find {.arg sex} for each of the {nrow(data)} sizes.",
        x = "{conditionMessage(error)}"
      ),
      "argument",
      call
    )
  }
  labels <- if (is_given) {
    tryCatch(read_column(sex, data, NULL, name = "sex"), dimorphia_error_formula = explain)
  } else {
    NA
  }
  rows <- usable_rows(list("missing values" = has_gaps(sample$data)))
  sample$data$sex <- rep_len(read_sex(labels, female, call), nrow(data))
  sample <- keep_rows(sample, rows)
  rownames(sample$data) <- NULL
  c(sample, list(notes = sample_repeats(sample, data)))
}

#' Refuse specimens that cannot determine a curve
#' @param data Data frame with `.age` and `.response`.
#' @param curve List from `growth_curve()`.
#' @noRd
check_growth_sample <- function(data, curve, call = parent.frame()) {
  parameters <- length(curve$parameters)
  if (nrow(data) < parameters + 2L) {
    abort(
      c(
        "There are too few specimens to fit a growth curve.",
        x = "{nrow(data)} {?has/have} both an age and a size, and this curve needs at least {parameters + 2L}."
      ),
      "data",
      call
    )
  }
  ages <- unique(data$.age)
  if (length(ages) < max(parameters, 2L)) {
    abort(
      c(
        "This curve needs specimens of at least {max(parameters, 2L)} different ages.",
        x = "Every specimen has age {.or {ages}}."
      ),
      "data",
      call
    )
  }
  sizes <- range(data$.response)
  if (sizes[[2L]] <= sizes[[1L]] * (1 + 1e-6)) {
    abort(
      "Every specimen has size {sizes[1]}, so there is no growth or scatter to measure.",
      "data",
      call
    )
  }
  if (sizes[[2L]] > sizes[[1L]] * 1e15) {
    abort(
      c(
        "The sizes run from {sizes[1]} to {sizes[2]}, which is more than any growth curve spans.",
        i = "Look for mixed units, or a code for a missing value."
      ),
      "data",
      call
    )
  }
  # A correlation four standard errors below zero is no accident of a flat sample.
  trend <- stats::cor(data$.age / max(abs(ages)), data$.response / sizes[[2L]])
  if (!is.null(curve$builtin) && trend < 0 && trend^2 * (nrow(data) - 2L) > 16 * (1 - trend^2)) {
    abort(
      c(
        "Size falls with age in this sample, and the {curve$label} curve can only rise.",
        i = "Check that the formula is {.code size ~ age}, and that ages count up from birth."
      ),
      "data",
      call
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
