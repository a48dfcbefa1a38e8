#' Read a reference sample
#' @param formula,data,method,covariates,levels,female Any values: see [sex_model()].
#' @param call Environment or call to name in errors.
#' @return A sex model without its estimates. Its `traits` are expressions, and its `levels` their scales,
#'   or `NULL` for a plain number. Its `reference` has the `values`, `covariates`, `male` and `rows`.
#' @noRd
sex_reference <- function(formula, data, method, covariates, levels, female, call) {
  check_formula(formula, "sex ~ arc + concavity", call)
  check_data(data, call = call)
  if (!is.null(covariates) && (!inherits(covariates, "formula") || length(covariates) != 2L)) {
    abort("{.arg covariates} must be a one-sided formula, such as {.code ~ age}.", "argument", call)
  }
  env <- environment(formula)
  sex <- read_sex(evaluate_column(formula[[2L]], data, env, call), female, call)
  traits <- formula_traits(formula, data[!names(data) %in% all.vars(covariates)], call)
  traits <- traits[!names(traits) %in% all.vars(covariates)]
  columns <- lapply(traits, evaluate_column, data, env, call)
  choice <- choose_method(columns, method, levels, !is.null(covariates), call)
  is_covariate <- choice$is_covariate
  model <- list(
    format_version = format_version,
    method = choice$method,
    formula = `[[<-`(formula, 3L, sum_of(traits)),
    traits = traits[!is_covariate],
    levels = trait_scales(columns[!is_covariate], choice, levels, call),
    data = data
  )
  values <- trait_values(model, data, call)
  frame <- if (!choice$is_measured) {
    terms <- sum_of(c(covariates[[2L]] %||% 1, traits[is_covariate]))
    covariate_frame(eval(call("~", terms), env), data, call)
  }
  rows <- usable_rows(list(
    "no sex" = is.na(sex),
    "nothing recorded" = count_recorded(values) == 0L,
    "missing covariates" = if (is.null(frame)) FALSE else !is_complete(frame)
  ))
  if (length(rows) < nrow(values)) {
    values <- values[rows, , drop = FALSE]
  }
  male <- sex[rows] == "M"
  check_sexes(values, male, call)
  model$reference <- list(
    values = values,
    covariates = values[, 0L, drop = FALSE],
    male = male,
    rows = rows
  )
  if (!is.null(frame)) {
    model$covariates <- fit_covariates(frame, rows, FALSE, NULL, call)
    if (!is.null(model$covariates$offset)) {
      abort("{.arg covariates} can't have an offset.", "unsupported", call)
    }
    model$reference$covariates <- `rownames<-`(model$covariates$x, NULL)
    model$covariates$x <- NULL
  }
  kinds <- c(
    if (choice$is_measured) "measured",
    choice$method,
    if (choice$method %in% c("lda", "qda")) "discriminant"
  )
  structure(model, class = paste0("dimorphia_", c(kinds, "sex_model")))
}

#' Each trait's scale, or `NULL` for a plain number
#' @param columns Named list of the traits' values.
#' @param choice List from `choose_method()`.
#' @inheritParams sex_reference
#' @noRd
trait_scales <- function(columns, choice, levels, call) {
  if (choice$is_measured) {
    return(lapply(columns, function(column) NULL))
  }
  check_limit(length(columns), "traits", "traits", call)
  scale <- function(name, given) {
    if (choice$method == "probit" || !is.null(given) || !choice$is_plain[[name]]) {
      score_scale(columns[[name]], name, given, "levels", call)
    }
  }
  Map(scale, names(columns), scales_for(levels, names(columns), "levels", call))
}

#' The terms on the right of a formula, as a named list of expressions
#' @inheritParams sex_reference
#' @noRd
formula_traits <- function(formula, data, call) {
  check_limit(length(all.names(formula)), "columns", "names and operations", call)
  if ("." %in% all.vars(formula)) {
    check_limit(ncol(data) - length(all.vars(formula)), "measurements", "traits", call)
  }
  terms <- stats::terms(formula, data = data)
  if (
    length(attr(terms, "order")) == 0L ||
      any(attr(terms, "order") > 1L) ||
      !is.null(attr(terms, "offset"))
  ) {
    abort("The right side of the formula must be a sum of one or more traits.", "formula", call)
  }
  traits <- as.list(attr(terms, "variables"))[-1L][rowSums(attr(terms, "factors")) > 0L]
  check_limit(length(traits), "measurements", "traits", call)
  stats::setNames(traits, vapply(traits, name_of, ""))
}

#' A matrix of each trait's codes or numbers, with `NA` for a missing one
#' @param model A sex model.
#' @inheritParams sex_reference
#' @noRd
trait_values <- function(model, data, call) {
  env <- environment(model$formula)
  one <- function(trait, scale, name) {
    if (is.null(scale)) {
      return(read_numbers(trait, data, env, call = call))
    }
    x <- evaluate_column(trait, data, env, call)
    # Published scales are also known by their numbers.
    is_numbered <- is.null(model$data) &&
      !any(x %in% scale) &&
      any(x %in% seq_along(scale)) &&
      !is.logical(x) &&
      anyNA(suppressWarnings(as.double(scale)))
    codes <- score_codes(x, if (is_numbered) as.character(seq_along(scale)) else scale, name, call)
    replace(codes, codes == 0L, NA)
  }
  values <- Map(one, model$traits, model$levels, names(model$traits))
  table <- as.double(unlist(values, use.names = FALSE))
  attributes(table) <- list(
    dim = c(nrow(data), length(values)),
    dimnames = list(NULL, names(values))
  )
  table
}

#' The number of traits that each specimen has
#' @inheritParams check_sexes
#' @noRd
count_recorded <- function(values) {
  if (anyNA(values)) as.integer(rowSums(!is.na(values))) else rep(ncol(values), nrow(values))
}

#' The rows that have no fault, with a message for each kind of fault
#' @param faults Named list of logical vectors.
#' @noRd
usable_rows <- function(faults) {
  dropped <- FALSE
  for (fault in names(faults)) {
    if (any(faults[[fault]] & !dropped)) {
      report_dropped(which(faults[[fault]] & !dropped), fault)
    }
    dropped <- dropped | faults[[fault]]
  }
  which(!dropped)
}

#' Check that each trait varies, and was recorded in both sexes
#' @param values Matrix from `trait_values()`.
#' @param male Logical vector.
#' @inheritParams sex_reference
#' @noRd
check_sexes <- function(values, male, call) {
  if (min(sum(male), sum(!male)) < 2L) {
    abort(
      "A reference sample needs both sexes. This has {sum(!male)} female{?s} and {sum(male)} male{?s}.",
      "one_sex",
      call
    )
  }
  for (j in seq_len(ncol(values))) {
    check_trait(values[, j], colnames(values)[[j]], male, call)
  }
}

#' @param x Numeric vector: one trait.
#' @param name String.
#' @inheritParams check_sexes
#' @noRd
check_trait <- function(x, name, male, call) {
  if (anyNA(x)) {
    male <- male[!is.na(x)]
    x <- x[!is.na(x)]
  }
  if (length(x) == 0L) {
    abort(c("{.var {name}} has no values.", i = "Leave it out."), "data", call)
  }
  if (min(x) == max(x)) {
    abort(c("{.var {name}} does not vary.", i = "Leave it out."), "data", call)
  }
  if (all(male) || !any(male)) {
    abort(c("{.var {name}} was recorded in one sex only.", i = "Leave it out."), "one_sex", call)
  }
}

#' @export
read_specimens.dimorphia_sex_model <- function(model, newdata, call) {
  if (is.null(newdata)) {
    reference <- check_reference(model, "predict", call)$reference
    new <- specimens_to_sex(reference$values, reference$covariates, reference$rows)
    return(c(new, is_reference = TRUE))
  }
  if (!is.data.frame(newdata) && rlang::is_named(newdata)) {
    newdata <- as.data.frame(as.list(newdata), optional = TRUE)
  }
  check_data(newdata, "newdata", call)
  # A name that was not a column of the reference sample is a constant.
  needed <- all.vars(as.expression(model$traits))
  wanted <- all.vars(as.expression(c(model$traits, model$covariates$terms)))
  known <- names(model$data) %||% needed
  needed <- needed[needed %in% known]
  absent <- wanted[wanted %in% known & !wanted %in% names(newdata)]
  lapply(absent, refuse_near_miss, newdata, call)
  if (all(needed %in% absent)) {
    abort_unknown_column(needed[[1L]], newdata, call)
  }
  if (length(absent) > 0L) {
    inform(
      paste0(
        "`newdata` has no column for ",
        first_few(paste0("`", absent, "`")),
        ", so that is taken as missing."
      ),
      "absent"
    )
    newdata[absent] <- list(rep(NA, nrow(newdata)))
  }
  values <- trait_values(model, newdata, call)
  covariates <- if (is.null(model$covariates)) {
    values[, 0L, drop = FALSE]
  } else {
    replay_covariates(model$covariates, newdata, call)$x
  }
  specimens_to_sex(values, covariates, attr(newdata, "row.names"))
}

#' @param values,covariates Matrices with a row for each specimen.
#' @param labels Vector: what to call each.
#' @noRd
specimens_to_sex <- function(values, covariates, labels) {
  list(
    values = values,
    covariates = covariates,
    specimens = seq_len(nrow(values)),
    labels = labels,
    observed = count_recorded(values)
  )
}
