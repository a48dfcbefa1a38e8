#' Read a reference sample
#' @inheritParams sex_model
#' @param inputs List from `record_inputs()`, with the `formula`, and any `covariates` and `population`.
#' @return A sex model without its class or estimates. Its `traits` are expressions, with a `blueprint`, and its
#'   `levels` are their scales, or `NULL` for a plain number. Its `reference` has the `values`, `covariates`, `male`,
#'   `rows` and any `population`.
#' @noRd
sex_reference <- function(inputs, data, method, levels, female, sides, screen) {
  formula <- inputs$formula
  covariates <- inputs$covariates
  population <- given_variable(inputs, "population")
  env <- environment(formula)
  sex <- read_sex(read_column(formula[[2L]], data, env), female)
  others <- c(all.vars(covariates), all.vars(population))
  traits <- formula_traits(formula, data[!names(data) %in% others])
  second_sides <- sides[sides[, 1L] %in% names(traits), 2L]
  traits <- traits[!names(traits) %in% c(others, second_sides)]
  if (length(traits) == 0L) {
    abort("formula", "The formula needs a trait that is not a covariate or the population.")
  }
  for (name in setdiff(sides, names(data))) {
    abort_unknown_column(name, data)
  }
  filled <- fill_sides(data, sides, all.vars(as.expression(traits)))
  columns <- read_columns(traits, filled, env)$data
  choice <- choose_method(columns, method, levels)
  scales <- trait_scales(columns, choice$is_score, levels)
  is_number <- !choice$is_score
  sample <- read_columns(traits, filled, env, ifelse(is_number, "measurement", "raw"), screen)
  model <- list(
    format_version = format_version,
    method = choice$method,
    formula = `[[<-`(formula, 3L, sum_of(traits)),
    traits = traits,
    blueprint = sample$blueprint,
    levels = scales,
    sides = sides,
    data = data
  )
  values <- trait_values(model, sample$data)
  given <- if (!is.null(covariates)) read_frame(covariates, data, screen)
  groups <- if (!is.null(population)) {
    read_column(population, data, NULL, "label", name = "population")
  }
  rows <- usable_rows(list(
    "no sex" = is.na(sex),
    "nothing recorded" = count_recorded(values) == 0L,
    "no population" = if (is.null(groups)) FALSE else is.na(groups),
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
  with_populations(model, groups[rows], population)
}

#' Add the reference sample's populations to a model
#' @param groups Factor with an element for each reference specimen, or `NULL`.
#' @param given Quosure that gave them. If it names a column, that is looked for in new data.
#' @inheritParams fit_sexes
#' @noRd
with_populations <- function(model, groups, given = NULL) {
  if (is.null(groups)) {
    return(model)
  }
  groups <- droplevels(groups)
  if (nlevels(groups) < 2L) {
    abort("data", "{.arg population} must have two or more populations, to learn how they differ.")
  }
  check_limit(nlevels(groups) * length(model$traits)^2, "numbers", "covariances of populations")
  column <- if (!is.null(given) && rlang::quo_is_symbol(given)) rlang::as_name(given)
  model$population <- list(labels = levels(groups), column = column)
  model$reference$population <- as.integer(groups)
  model
}

#' Each trait's scale, or `NULL` for a plain number
#' @param columns Named list of the traits' values.
#' @param is_score Logical vector.
#' @inheritParams sex_reference
#' @noRd
trait_scales <- function(columns, is_score, levels) {
  check_limit(sum(is_score), "traits", "scores")
  scales <- lapply(columns, function(column) NULL)
  scores <- names(columns)[is_score]
  scale <- function(name, given) score_scale(columns[[name]], name, given, "levels")
  replace(scales, scores, Map(scale, scores, scales_for(levels, scores, "levels")))
}

#' The terms on the right of a formula, as a named list of expressions
#' @inheritParams sex_reference
#' @noRd
formula_traits <- function(formula, data) {
  check_limit(length(all.names(formula)), "columns", "names and operations")
  if ("." %in% all.vars(formula)) {
    # A reference is often sorted by sex, so its ids would seem to be the best trait of all.
    data <- without_row_labels(data, all.vars(formula))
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
    return(c(new, list(population = reference$population, is_reference = TRUE)))
  }
  newdata <- specimen_rows(newdata)
  needed <- columns_of(model$blueprint)
  newdata <- fill_sides(own_names(model, newdata), model$sides, needed)
  filled <- fill_absent(c(needed, columns_of(model$covariates$blueprint)), newdata)
  absent <- attr(filled, "absent")
  if (all(needed %in% absent)) {
    hint <- c(i = if (length(needed) > 1L) "Nor is any other trait of the model.")
    abort_unknown_column(needed[[1L]], newdata, hint)
  }
  report_absent(model, absent, newdata)
  values <- trait_values(model, replay_columns(model$blueprint, filled))
  covariates <- if (is.null(model$covariates)) {
    values[, 0L, drop = FALSE]
  } else {
    replay_covariates(model$covariates, filled)$x
  }
  new <- specimens_to_sex(values, covariates, attr(newdata, "row.names"))
  c(new, list(population = known_populations(model, newdata), flag = unit_flags(model, new)))
}

#' Specimens as a data frame, where a named vector or list is one of them
#' @param newdata Any value.
#' @param name String: the argument's name.
#' @noRd
specimen_rows <- function(newdata, name = "newdata") {
  if (!is.data.frame(newdata) && rlang::is_named(newdata)) {
    newdata <- as.data.frame(as.list(newdata), optional = TRUE)
  }
  check_data(newdata, name)
  newdata
}

#' The columns of the data that some variables are made from
#' @param blueprint List.
#' @noRd
columns_of <- function(blueprint) {
  unlist(lapply(blueprint, `[[`, "columns"), use.names = FALSE)
}

#' Say which columns are lacking. No case has all of a large reference's, so there say which went unused
#' @param absent Character vector.
#' @inheritParams read_specimens
#' @noRd
report_absent <- function(model, absent, newdata) {
  if (is.null(model[["about"]]) || length(model$traits) <= 5L) {
    text <- "`newdata` has no column for %s, so that is taken as missing."
    columns <- absent
  } else {
    text <- "The reference has no trait called %s, so that is not used."
    columns <- names(Filter(is.numeric, newdata))
    columns <- setdiff(columns[!is_id_column(columns)], names(model$traits))
  }
  if (length(columns) > 0L) {
    inform(sprintf(text, first_names(columns)), "absent")
  }
}

#' Each new specimen's place among the model's populations, or 0. `NULL` if the model has none
#' @inheritParams read_specimens
#' @noRd
known_populations <- function(model, newdata) {
  known <- model[["population"]]
  given <- if (!is.null(known$column)) find_column(known$column, newdata)
  if (!is.null(known)) {
    places <- match_labels(given %||% rep(NA, nrow(newdata)), known$labels)
    strange <- unique(given[is.na(places) & !label_key(given) %in% c("", NA)])
    if (length(strange) > 0L && !is.null(model[["about"]])) {
      text <- "The reference has no population called %s, so that is taken as unknown."
      inform(sprintf(text, first_few(strange, quote = TRUE)), "population")
    }
    is_blank <- is.null(given) | label_key(given %||% "") %in% c("", NA)
    replace(replace(places, is.na(places), 0L), is_blank, known$assumed %||% 0L)
  }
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
