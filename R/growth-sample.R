#' Read and check the specimens
#' @inheritParams growth_dimorphism
#' @param sex Quosure.
#' @param call Environment or call to name in errors.
#' @return A list as from `drop_missing()`, whose `data` has `.age`, `.response` and `sex`,
#'   with the `variables`: the expressions that give age and size from new data.
#' @noRd
growth_sample <- function(formula, data, sex, female, call = parent.frame()) {
  age <- formula[[3L]]
  if (identical(age, quote(.)) || rlang::is_call(age, c("+", "-", "*", "/", ":", "|", "^"))) {
    abort(
      c(
        "The right of {.arg formula} must be one age, not {.code {deparse1(age)}}.",
        i = "Give sexes in {.arg sex} and a curve in {.arg curve}. Wrap arithmetic in {.fn I}."
      ),
      "formula",
      call
    )
  }
  columns <- list(
    .response = read_numbers(
      formula[[2L]],
      data,
      environment(formula),
      positive = TRUE,
      call = call
    ),
    .age = read_numbers(age, data, environment(formula), call = call),
    sex = sex_column(sex, data, female, call)
  )
  check_magnitudes(stats::setNames(columns[1:2], c(deparse1(formula[[2L]]), deparse1(age))), call)
  # A call such as scale(age) must treat new data as it treated these.
  replay <- function(side) stats::makepredictcall(eval(side, data, environment(formula)), side)
  variables <- list(age = replay(age), size = replay(formula[[2L]]))
  c(drop_missing(columns, c(".response", ".age")), list(variables = variables))
}

#' The `sex` argument as "F", "M" or `NA` for each row
#' @inheritParams growth_sample
#' @noRd
sex_column <- function(sex, data, female, call) {
  labels <- tryCatch(rlang::eval_tidy(sex, data), error = function(error) {
    abort(
      c(
        "Can't find {.arg sex}.",
        x = "{conditionMessage(error)}",
        i = if (ncol(data) > 0L) "The columns are {.var {names(data)}}."
      ),
      "argument",
      call
    )
  })
  if (is.null(labels)) {
    # `data$Sex` is NULL too, when the column is `sex`. Taking that as "unknown" would lose the sexes.
    if (rlang::is_call(rlang::quo_get_expr(sex), c("$", "[[")) || !is.null(female)) {
      abort(
        "{.arg sex} is {.code NULL}. Give the column of sexes, or leave out {.arg sex} and {.arg female}.",
        "argument",
        call
      )
    }
    return(rep(NA_character_, nrow(data)))
  }
  if (rlang::is_string(labels) && labels %in% names(data)) {
    labels <- data[[labels]]
  }
  if (!is.atomic(labels) || length(labels) != nrow(data)) {
    abort(
      if (ncol(data) > 0L) {
        "{.arg sex} must be a column of the data, or have one value for each row."
      } else {
        "{.arg sex} must have one value for each of the {nrow(data)} sizes, not {length(labels)}."
      },
      "argument",
      call
    )
  }
  as.character(read_sex(labels, female, call))
}

#' Refuse specimens that cannot determine a curve
#' @param data Data frame with `.age` and `.response`.
#' @param curve List from `growth_curve()`.
#' @param call Environment or call to name in errors.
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
