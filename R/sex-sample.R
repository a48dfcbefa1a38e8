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
  is_plain <- vapply(columns, is.numeric, TRUE) & !names(columns) %in% names(levels)
  is_covariate <- covariates_among(columns, is_plain, method, levels, call)
  method <- method %||% "probit"
  right <- sum_of(traits)
  covariates <- eval(call("~", sum_of(c(covariates[[2L]] %||% 1, traits[is_covariate]))), env)
  traits <- traits[!is_covariate]
  given <- scales_for(levels, names(traits), "levels", call)
  scale <- function(name, given) {
    if (method == "probit" || !is.null(given) || !is_plain[[name]]) {
      score_scale(columns[[name]], name, given, "levels", call)
    }
  }
  model <- list(
    format_version = format_version,
    method = method,
    formula = `[[<-`(formula, 3L, right),
    traits = traits,
    levels = Map(scale, names(traits), given),
    data = data
  )
  values <- trait_values(model, data, call)
  frame <- covariate_frame(covariates, data, call)
  rows <- usable_rows(list(
    "no sex" = is.na(sex),
    "nothing recorded" = rowSums(!is.na(values)) == 0L,
    "missing covariates" = !is_complete(frame)
  ))
  male <- sex[rows] == "M"
  check_sexes(values[rows, , drop = FALSE], male, call)
  model$covariates <- fit_covariates(frame, rows, FALSE, NULL, call)
  if (!is.null(model$covariates$offset)) {
    abort("{.arg covariates} can't have an offset.", "unsupported", call)
  }
  model$reference <- list(
    values = values[rows, , drop = FALSE],
    covariates = `rownames<-`(model$covariates$x, NULL),
    male = male,
    rows = rows
  )
  model$covariates$x <- NULL
  model
}

#' Which terms of a formula are covariates: the numbers that can't be scores
#' @param columns Named list of the terms' values.
#' @param is_plain Logical vector: those that are numbers with no scale given.
#' @inheritParams sex_reference
#' @noRd
covariates_among <- function(columns, is_plain, method, levels, call) {
  could_be_scores <- function(x) {
    !is.numeric(x) || (length(unique(x)) <= 12L && all(x == round(x), na.rm = TRUE))
  }
  is_covariate <- is_plain & !vapply(columns, could_be_scores, TRUE)
  if (identical(method, "logistic")) {
    return(is_covariate & !all(is_plain))
  }
  if (all(is_covariate)) {
    abort(
      "The probit model needs ordinal scores, and {.var {names(columns)}} can't be.",
      "data",
      call
    )
  }
  doubtful <- names(columns)[is_plain & !is_covariate]
  if (
    length(doubtful) > 0L &&
      is.null(method) &&
      !(all(is_plain) && is.atomic(levels) && length(levels) > 0L)
  ) {
    abort(
      c(
        "It is not clear whether the numbers in {.var {doubtful}} are ordinal scores.",
        i = "If they are, add {.code method = \"probit\"}. If not, name them in {.arg covariates}."
      ),
      "argument",
      call
    )
  }
  is_covariate
}

#' The terms on the right of a formula, as a named list of expressions
#' @inheritParams sex_reference
#' @noRd
formula_traits <- function(formula, data, call) {
  check_limit(length(all.names(formula)), "formula", "names and operations", call)
  terms <- stats::terms(formula, data = data)
  if (
    length(attr(terms, "order")) == 0L ||
      any(attr(terms, "order") > 1L) ||
      !is.null(attr(terms, "offset"))
  ) {
    abort("The right side of the formula must be a sum of one or more traits.", "formula", call)
  }
  traits <- as.list(attr(terms, "variables"))[-1L][rowSums(attr(terms, "factors")) > 0L]
  check_limit(length(traits), "traits", "traits", call)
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
  matrix(
    as.double(unlist(values)),
    nrow(data),
    length(values),
    dimnames = list(NULL, names(values))
  )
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
  for (name in colnames(values)) {
    recorded <- !is.na(values[, name])
    if (length(unique(values[recorded, name])) < 2L) {
      abort(c("{.var {name}} does not vary.", i = "Leave it out."), "data", call)
    }
    if (length(unique(male[recorded])) < 2L) {
      abort(c("{.var {name}} was recorded in one sex only.", i = "Leave it out."), "one_sex", call)
    }
  }
}

# A specimen with an unknown covariate is tried with this many of the reference sample's values.
covariate_guesses <- 15L

#' Read specimens of unknown sex
#' @param newdata Any value.
#' @inheritParams trait_values
#' @return A list of `values` and `covariates`, with the `specimens` that their rows belong to, and each
#'   specimen's `labels` and count of `observed` traits.
#' @noRd
new_specimens_of <- function(model, newdata, call = parent.frame()) {
  if (!is.data.frame(newdata) && rlang::is_named(newdata)) {
    newdata <- as.data.frame(as.list(newdata), optional = TRUE)
  }
  check_data(newdata, "newdata", call)
  needed <- unlist(lapply(model$traits, all.vars))
  absent <- setdiff(
    c(needed, intersect(all.vars(model$covariates$terms), names(model$data))),
    names(newdata)
  )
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
  specimens <- seq_len(nrow(values))
  if (model$method == "probit" && anyNA(covariates)) {
    known <- model$reference$covariates
    guesses <- known[
      do.call(order, unname(as.data.frame(known)))[ceiling(
        stats::ppoints(covariate_guesses) * nrow(known)
      )],
      ,
      drop = FALSE
    ]
    copies <- ifelse(is.na(rowSums(covariates)), covariate_guesses, 1L)
    specimens <- rep(specimens, copies)
    covariates <- covariates[specimens, , drop = FALSE]
    covariates[is.na(covariates)] <- guesses[sequence(copies), , drop = FALSE][is.na(covariates)]
  }
  list(
    values = values[specimens, , drop = FALSE],
    covariates = covariates,
    specimens = specimens,
    labels = attr(newdata, "row.names"),
    observed = as.integer(rowSums(!is.na(values)))
  )
}
