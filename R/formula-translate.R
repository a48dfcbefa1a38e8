formula_operators <- c(
  `+` = "add",
  `-` = "subtract",
  `*` = "multiply",
  `/` = "divide",
  `^` = "power"
)
formula_primitives <- c("exp", "log", "abs", "sin", "atan")

# Functions that Rust does not need to know, in terms of those that it does.
formula_rewrites <- list(
  `(` = quote(x),
  I = quote(x),
  `+` = quote(x),
  `-` = quote(0 - x),
  sqrt = quote(x^0.5),
  expm1 = quote(exp(x) - 1),
  log1p = quote(log(1 + x)),
  log2 = quote(log(x) / log(2)),
  log10 = quote(log(x) / log(10)),
  cos = quote(sin(x + 2 * atan(1))),
  tanh = quote(1 - 2 / (1 + exp(2 * x))),
  plogis = quote(1 / (1 + exp(0 - x)))
)

#' Turn an R expression into the tree that Rust differentiates
#'
#' @param expression Number, name or call.
#' @param leaves Named list from `formula_leaves()`: the tree for each name.
#' @noRd
translate <- function(expression, leaves) {
  if (is.name(expression)) {
    leaf <- leaves[[as.character(expression)]]
    return(if (is.null(leaf) && identical(expression, quote(pi))) list(constant = pi) else leaf)
  }
  if (is_number(expression)) {
    return(list(constant = as.double(expression)))
  }
  head <- if (is.call(expression) && is.name(expression[[1L]])) {
    as.character(expression[[1L]])
  } else {
    ""
  }
  if (length(expression) == 3L && head %in% names(formula_operators)) {
    sides <- list(translate(expression[[2L]], leaves), translate(expression[[3L]], leaves))
    return(list(binary = c(formula_operators[[head]], sides)))
  }
  if (length(expression) != 2L || !head %in% c(formula_primitives, names(formula_rewrites))) {
    functions <- sort(grep("^[a-z]", c(formula_primitives, names(formula_rewrites)), value = TRUE))
    abort(
      "formula",
      "Can't use {.code {deparse1(expression)}} in a curve.",
      i = paste0(
        "A curve may use {.code + - * / ^}, and functions of one argument: ",
        toString(functions),
        "."
      ),
      i = "Work out anything else beforehand, as a column of the data."
    )
  }
  argument <- translate(expression[[2L]], leaves)
  if (head %in% formula_primitives) {
    return(list(call = list(head, argument)))
  }
  translate(formula_rewrites[[head]], list(x = argument))
}

#' The tree for each parameter and column
#' @param parameters,columns Character vectors, in the order in which Rust gets them.
#' @noRd
formula_leaves <- function(parameters, columns = character()) {
  leaves <- c(
    lapply(seq_along(parameters) - 1L, function(index) list(parameter = index)),
    lapply(seq_along(columns) - 1L, function(index) list(column = index))
  )
  names(leaves) <- c(parameters, columns)
  leaves
}

#' Replace names in an expression, but not the names of functions
#' @param expression Number, name or call.
#' @param replacements Named list of expressions.
#' @noRd
replace_names <- function(expression, replacements) {
  if (is.name(expression) && !is.null(replacements[[as.character(expression)]])) {
    return(replacements[[as.character(expression)]])
  }
  if (is.call(expression)) {
    expression[-1L] <- lapply(as.list(expression)[-1L], replace_names, replacements)
  }
  expression
}

#' Refuse a formula that is too long to walk
#' @inheritParams translate
#' @noRd
check_formula_size <- function(expression) {
  check_limit(length(all.names(expression)), "formula", "names and operations in a formula")
}

#' Refuse parameters named like the fit's other results
#' @param parameters,reserved Character vectors.
#' @noRd
check_parameter_names <- function(parameters, reserved) {
  taken <- parameters[parameters %in% reserved | startsWith(parameters, ".")]
  if (length(taken) > 0L) {
    abort(
      "formula",
      "The fit uses {.var {taken}} for something else. Rename {?that parameter/those parameters}."
    )
  }
}
