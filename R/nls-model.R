#' Sort a formula's names into parameters, columns and grouping factors
#' @inheritParams bayes_nls
#' @param scatter_by Quosure, or `NULL`.
#' @return A list of the `curve` without its subscripts, each parameter's factor or `NA` in
#'   `groups`, the numeric `columns`, the `factors` and the `likelihood`.
#' @noRd
nls_model <- function(formula, data, priors, likelihood, scatter_by) {
  check_prior_list(priors)
  if (!is.null(scatter_by) && !rlang::quo_is_symbol(scatter_by)) {
    abort("argument", "{.arg scatter_by} must be the name of a column.")
  }
  check_formula_size(formula[[3L]])
  found <- strip_groups(formula[[3L]])
  symbols <- setdiff(all.vars(found$curve), setdiff("pi", c(names(priors), names(data))))
  parameters <- intersect(symbols, names(priors))
  columns <- setdiff(symbols, parameters)
  for (name in columns) {
    hint <- c(i = "If {.var {name}} is a parameter, give it a prior in {.arg priors}.")
    find_column(name, data) %||% abort_unknown_column(name, data, hint)
  }
  check_parameter_names(parameters, c("sigma", "df"))
  clashes <- c(
    intersect(parameters, names(data)),
    intersect(columns, c("sigma", "df", ".response"))
  )
  if (length(clashes) > 0L) {
    abort(
      "formula",
      "{.var {clashes}} can't be both a parameter and a column of the data. Rename one."
    )
  }
  if (length(parameters) == 0L) {
    abort(
      "formula",
      "The curve has no parameters. Each needs a name in the formula and in {.arg priors}."
    )
  }

  uses <- found$uses[!duplicated(paste(names(found$uses), found$uses))]
  muddled <- c(names(uses)[duplicated(names(uses))], setdiff(names(uses)[!is.na(uses)], parameters))
  if (length(muddled) > 0L) {
    abort(
      "formula",
      "Can't tell how {.var {unique(muddled)}} {?is/are} grouped.",
      i = "Only a parameter takes a subscript, and it takes the same one wherever it appears."
    )
  }
  groups <- c(
    uses[parameters],
    sigma = if (is.null(scatter_by)) {
      NA_character_
    } else {
      as.character(rlang::quo_get_expr(scatter_by))
    },
    df = if (likelihood == "student_t") NA
  )
  factors <- unique(unname(groups[!is.na(groups)]))
  if (any(factors %in% columns)) {
    abort(
      "formula",
      "{.var {intersect(factors, columns)}} can't be both a group and a number. Copy the column."
    )
  }
  list(
    curve = found$curve,
    groups = groups,
    columns = columns,
    factors = factors,
    likelihood = likelihood
  )
}

#' Take the subscripts out of an expression
#' @param expression Number, name or call.
#' @return A list of the bare `curve`, and the `uses` of each name: its subscript, or `NA`.
#' @noRd
strip_groups <- function(expression) {
  if (!is.call(expression)) {
    uses <- if (is.name(expression)) stats::setNames(NA_character_, as.character(expression))
    return(list(curve = expression, uses = uses))
  }
  parts <- as.list(expression)[-1L]
  if (identical(expression[[1L]], quote(`[`))) {
    if (
      length(parts) != 2L ||
        length(all.vars(expression, unique = FALSE)) != 2L ||
        !all(vapply(parts, is.name, TRUE))
    ) {
      abort(
        "formula",
        "A group is written as {.code parameter[column]}, not {.code {deparse1(expression)}}."
      )
    }
    return(list(
      curve = parts[[1L]],
      uses = stats::setNames(as.character(parts[[2L]]), as.character(parts[[1L]]))
    ))
  }
  parts <- unname(lapply(parts, strip_groups))
  expression[-1L] <- lapply(parts, `[[`, "curve")
  list(curve = expression, uses = unlist(lapply(parts, `[[`, "uses")))
}

#' The parameter behind each column of the draws, named by that column
#' @param model List from `nls_model()`, with the `levels` of its factors.
#' @noRd
nls_terms <- function(model) {
  unlist(lapply(names(model$groups), function(name) {
    terms <- term_name(name, model$groups[[name]], model$levels)
    stats::setNames(rep(name, length(terms)), terms)
  }))
}

#' @param parameter String.
#' @param group String: the parameter's factor, or `NA`.
#' @param levels Named list with one or more levels of each factor.
#' @noRd
term_name <- function(parameter, group, levels) {
  if (is.na(group)) parameter else paste0(parameter, "[", levels[[group]], "]")
}

#' The rows in each combination of groups
#' @param model List from `nls_model()`.
#' @param data Data frame in which the grouping columns are factors.
#' @noRd
nls_cells <- function(model, data) {
  rows <- seq_len(nrow(data))
  if (length(model$factors) == 0L) {
    return(list(rows))
  }
  unname(split(rows, do.call(paste, lapply(unname(data[model$factors]), as.integer))))
}

#' @inheritParams nls_cells
#' @noRd
nls_segments <- function(model, data) {
  noise <- model$likelihood
  if (noise == "student_t") {
    noise <- list(df = quote(df), skew = 0, power = 0, reference = 1, floor = 1)
  }
  lapply(nls_cells(model, data), function(rows) {
    levels <- lapply(data[model$factors], `[`, rows[1L])
    terms <- Map(
      function(name, group) as.name(term_name(name, group, levels)),
      names(model$groups),
      model$groups
    )
    component <- list(curve = replace_names(model$curve, terms), sigma = terms$sigma, share = 1)
    new_segment(rows, data, model$columns, list(component), noise)
  })
}
