builtin_curves <- list(
  von_bertalanffy = list(
    label = "von Bertalanffy",
    expression = quote(L * (1 - A * exp(-K * .age))),
    bounds = list(L = c(0, Inf), A = c(0, Inf), K = c(0, Inf))
  ),
  logistic = list(
    label = "logistic",
    expression = quote(L / (1 + exp(q + k * .age))),
    bounds = list(L = c(0, Inf), q = c(-Inf, Inf), k = c(-Inf, Inf))
  ),
  gompertz = list(
    label = "Gompertz",
    expression = quote(L * exp(-A * exp(-K * .age))),
    bounds = list(L = c(0, Inf), A = c(0, Inf), K = c(0, Inf))
  ),
  richards = list(
    label = "Richards",
    # The mean of a number and its size keeps the base from going negative before growth begins.
    expression = quote(
      L * ((1 + nu * A * exp(-K * .age) + abs(1 + nu * A * exp(-K * .age))) / 2)^(-1 / nu)
    ),
    bounds = list(L = c(0, Inf), A = c(0, Inf), K = c(0, Inf), nu = c(-Inf, Inf))
  )
)

#' Read the `curve` argument
#' @param curve String or formula.
#' @param age String: the name of the age column.
#' @param columns Character vector: the data's columns.
#' @return A list of the `expression` in `.age`, its `parameters`, their `bounds`, a `label`, and
#'   the name of the `builtin` curve if it is one.
#' @noRd
growth_curve <- function(curve, age = "age", columns = character()) {
  if (!inherits(curve, "formula")) {
    name <- check_choice(curve, "curve", names(builtin_curves))
    return(c(
      builtin_curves[[name]],
      list(builtin = name, parameters = names(builtin_curves[[name]]$bounds))
    ))
  }
  expression <- curve[[length(curve)]]
  check_formula_size(expression)
  symbols <- setdiff(all.vars(expression), "pi")
  age_names <- unique(c(age, "age"))
  parameters <- setdiff(symbols, age_names)
  if (!any(age_names %in% symbols) || length(parameters) == 0L) {
    abort(
      "formula",
      "{.arg curve} must be a formula of {.var {age}} and at least one parameter.",
      x = "It has {.var {symbols}}."
    )
  }
  if (any(parameters %in% columns)) {
    abort(
      "formula",
      "{.arg curve} can't use the column{?s} {.var {intersect(parameters, columns)}}, only the age.",
      i = "Rename the parameter, or use {.fn bayes_nls} for a curve with more predictors."
    )
  }
  check_parameter_names(parameters, mixture_results)
  translate(expression, formula_leaves(symbols))
  list(
    label = deparse1(expression),
    expression = replace_names(
      expression,
      lapply(stats::setNames(nm = age_names), function(name) quote(.age))
    ),
    bounds = lapply(stats::setNames(nm = parameters), function(name) any_value),
    parameters = parameters
  )
}

#' A curve as Rust reads it
#' @param curve List from `growth_curve()`.
#' @param start Named list of numbers for some of the parameters.
#' @noRd
curve_request <- function(curve, start = list()) {
  list(
    formula = translate(curve$expression, formula_leaves(curve$parameters, ".age")),
    start = start[curve$parameters],
    builtin = curve$builtin
  )
}

#' Each sex's names for some parameters, such as `L_large`
#' @param parameters Character vector.
#' @param sexes Character vector of `"large"` and `"small"`.
#' @noRd
by_sex <- function(parameters, sexes = c("large", "small")) {
  paste0(rep(parameters, each = length(sexes)), "_", sexes)
}

#' The size at which a curve levels off under each draw
#' @param curve List from `growth_curve()`.
#' @param draws Numeric matrix with a column for each parameter.
#' @param ages Numeric vector: the sample's ages.
#' @noRd
asymptotes <- function(curve, draws, ages) {
  check_levels_off(levels_off_at(curve, draws, ages))
}

#' @param sizes Numeric vector: each draw's asymptote, or `NaN`.
#' @noRd
check_levels_off <- function(sizes) {
  if (anyNA(sizes)) {
    abort(
      "no_asymptote",
      "The curve never levels off in {sum(is.na(sizes))} of {length(sizes)} draws.",
      i = "Bound its priors so that it must, as in {.code prior_normal(0.1, 0.05, lower = 0)}."
    )
  }
  sizes
}

#' As `asymptotes()`, with `NaN` where the curve does not level off
#' @inheritParams asymptotes
#' @noRd
levels_off_at <- function(curve, draws, ages) {
  request <- list(curve = curve_request(curve), draws = t(draws), oldest = max(abs(ages)))
  run_core(core_asymptotes, request)
}

#' Bounds that keep the sign of each parameter without which a curve would not level off
#' @inheritParams asymptotes
#' @param estimates Numeric vector: parameters with which it does.
#' @noRd
sign_bounds <- function(curve, estimates, ages) {
  flipped <- t(estimates * (1 - 2 * diag(length(estimates))))
  keeps_sign <- is.na(levels_off_at(curve, flipped, ages))
  bounds <- lapply(estimates, function(estimate) if (estimate > 0) positive else c(-Inf, 0))
  replace(curve$bounds, keeps_sign, bounds[keeps_sign])
}

# How to word the failures of a least-squares fit. `whom` is the part of the sample being fitted.
curve_failures <- list(
  no_asymptote = c(
    "The least-squares curve for {whom} never levels off, so it has no asymptote to compare.",
    i = "Either the curve has no asymptote, or the specimens were still growing fast.",
    i = "For the latter, the default method with a built-in curve can compare the sexes at the ages sampled."
  ),
  no_convergence = c(
    "The least-squares curve for {whom} did not converge.",
    i = "The data may not determine all its parameters. Try another {.arg curve}, or values in {.arg start}."
  ),
  no_start = c(
    "The curve, or its slope, is not finite for {whom} at any starting values tried.",
    i = "Look for a division by zero or the logarithm of zero, or give values in {.arg start}."
  )
)
