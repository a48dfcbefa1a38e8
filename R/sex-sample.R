#' Read a reference sample
#' @inheritParams sex_model
#' @return A sex model without its estimates. Its `traits` are expressions, with a `blueprint`, and its `levels` are
#'   their scales, or `NULL` for a plain number. Its `reference` has the `values`, `covariates`, `male` and `rows`.
#' @noRd
sex_reference <- function(formula, data, method, covariates, levels, female, screen) {
  env <- environment(formula)
  sex <- read_sex(read_column(formula[[2L]], data, env), female)
  traits <- formula_traits(formula, data[!names(data) %in% all.vars(covariates)])
  traits <- traits[!names(traits) %in% all.vars(covariates)]
  columns <- read_columns(traits, data, env)$data
  choice <- choose_method(columns, method, levels, !is.null(covariates))
  is_covariate <- choice$is_covariate
  scales <- trait_scales(columns[!is_covariate], choice, levels)
  is_number <- vapply(scales, is.null, TRUE)
  kinds <- ifelse(is_number, "measurement", "raw")
  sample <- read_columns(traits[!is_covariate], data, env, kinds, screen)
  model <- list(
    format_version = format_version,
    method = choice$method,
    formula = `[[<-`(formula, 3L, sum_of(traits)),
    traits = traits[!is_covariate],
    blueprint = sample$blueprint,
    levels = scales,
    data = data
  )
  values <- trait_values(model, sample$data)
  given <- if (!choice$is_measured) {
    terms <- sum_of(c(covariates[[2L]] %||% 1, traits[is_covariate]))
    read_frame(rlang::new_formula(NULL, terms, joint_env(formula, covariates)), data, screen)
  }
  rows <- usable_rows(list(
    "no sex" = is.na(sex),
    "nothing recorded" = count_recorded(values) == 0L,
    "missing covariates" = if (is.null(given)) FALSE else has_gaps(given$data)
  ))
  values <- values[rows, , drop = FALSE]
  male <- sex[rows] == "M"
  check_sexes(values, male)
  if (screen) {
    screen_slips(values[, is_number, drop = FALSE], rows)
  }
  model$reference <- list(
    values = values,
    covariates = values[, 0L, drop = FALSE],
    male = male,
    rows = rows
  )
  sample$data$.sex <- sex
  model$data_notes <- c(character(), if (screen) sample_repeats(keep_rows(sample, rows), data))
  if (!is.null(given)) {
    model$covariates <- fit_covariates(keep_rows(given, rows), FALSE, NULL)
    if (!is.null(model$covariates$offset)) {
      abort("unsupported", "{.arg covariates} can't have an offset.")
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

#' An environment with what each of two formulas refers to
#' @param first,second Formulas from `portable()`. The second may be `NULL`.
#' @noRd
joint_env <- function(first, second) {
  own <- if (!is.null(second)) environment(second)
  if (is.null(own) || identical(own, topenv(own))) {
    environment(first)
  } else {
    rlang::env_clone(own, environment(first))
  }
}

#' Each trait's scale, or `NULL` for a plain number
#' @param columns Named list of the traits' values.
#' @param choice List from `choose_method()`.
#' @inheritParams sex_reference
#' @noRd
trait_scales <- function(columns, choice, levels) {
  if (choice$is_measured) {
    return(lapply(columns, function(column) NULL))
  }
  check_limit(length(columns), "traits", "traits")
  scale <- function(name, given) {
    if (choice$method == "probit" || !is.null(given) || !choice$is_plain[[name]]) {
      score_scale(columns[[name]], name, given, "levels")
    }
  }
  Map(scale, names(columns), scales_for(levels, names(columns), "levels"))
}

#' The terms on the right of a formula, as a named list of expressions
#' @inheritParams sex_reference
#' @noRd
formula_traits <- function(formula, data) {
  check_limit(length(all.names(formula)), "columns", "names and operations")
  if ("." %in% all.vars(formula)) {
    check_limit(ncol(data) - length(all.vars(formula)), "measurements", "traits")
  }
  terms <- read_terms(formula, data = if ("." %in% all.vars(formula)) data)
  if (
    length(attr(terms, "order")) == 0L ||
      any(attr(terms, "order") > 1L) ||
      !is.null(attr(terms, "offset"))
  ) {
    abort("formula", "The right side of the formula must be a sum of one or more traits.")
  }
  traits <- term_variables(terms)[rowSums(attr(terms, "factors")) > 0L]
  check_limit(length(traits), "measurements", "traits")
  traits
}

#' A matrix of each trait's codes or numbers, with `NA` for a missing one
#' @param model A sex model.
#' @param columns Data frame of the traits as they were read.
#' @noRd
trait_values <- function(model, columns) {
  one <- function(x, scale, name) {
    if (is.null(scale)) {
      return(x)
    }
    # Published scales are also known by their numbers.
    is_numbered <- is.null(model$data) &&
      !any(x %in% scale) &&
      any(x %in% seq_along(scale)) &&
      !is.logical(x) &&
      anyNA(suppressWarnings(as.double(scale)))
    codes <- score_codes(x, if (is_numbered) as.character(seq_along(scale)) else scale, name)
    replace(codes, codes == 0L, NA)
  }
  values <- unlist(Map(one, columns, model$levels, names(columns)), use.names = FALSE)
  matrix(as.double(values), nrow(columns), ncol(columns), dimnames = list(NULL, names(columns)))
}

#' The number of traits that each specimen has
#' @inheritParams check_sexes
#' @noRd
count_recorded <- function(values) {
  as.integer(rowSums(!is.na(values)))
}

#' Check that each trait varies, and was recorded in both sexes
#' @param values Matrix from `trait_values()`.
#' @param male Logical vector.
#' @noRd
check_sexes <- function(values, male) {
  if (min(sum(male), sum(!male)) < 2L) {
    abort(
      "one_sex",
      "A reference sample needs both sexes. This has {sum(!male)} female{?s} and {sum(male)} male{?s}."
    )
  }
  for (j in seq_len(ncol(values))) {
    check_trait(values[, j], colnames(values)[[j]], male)
  }
}

#' @param x Numeric vector: one trait.
#' @param name String.
#' @inheritParams check_sexes
#' @noRd
check_trait <- function(x, name, male) {
  male <- male[!is.na(x)]
  x <- x[!is.na(x)]
  if (length(x) == 0L) {
    abort("data", "{.var {name}} has no values.", i = "Leave it out.")
  }
  if (min(x) == max(x)) {
    abort("data", "{.var {name}} does not vary.", i = "Leave it out.")
  }
  if (all(male) || !any(male)) {
    abort("one_sex", "{.var {name}} was recorded in one sex only.", i = "Leave it out.")
  }
}

#' @export
read_specimens.dimorphia_sex_model <- function(model, newdata) {
  if (is.null(newdata)) {
    reference <- check_reference(model, "predict")$reference
    new <- specimens_to_sex(reference$values, reference$covariates, reference$rows)
    return(c(new, is_reference = TRUE))
  }
  if (!is.data.frame(newdata) && rlang::is_named(newdata)) {
    newdata <- as.data.frame(as.list(newdata), optional = TRUE)
  }
  check_data(newdata, "newdata")
  model <- migrate(model)
  columns_of <- function(blueprint) unlist(lapply(blueprint, `[[`, "columns"), use.names = FALSE)
  needed <- columns_of(model$blueprint)
  filled <- fill_absent(c(needed, columns_of(model$covariates$blueprint)), newdata)
  absent <- attr(filled, "absent")
  if (all(needed %in% absent)) {
    abort_unknown_column(needed[[1L]], newdata)
  }
  if (length(absent) > 0L) {
    inform(
      sprintf("`newdata` has no column for %s, so that is taken as missing.", first_names(absent)),
      "absent"
    )
  }
  values <- trait_values(model, replay_columns(model$blueprint, filled))
  covariates <- if (is.null(model$covariates)) {
    values[, 0L, drop = FALSE]
  } else {
    replay_covariates(model$covariates, filled)$x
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
