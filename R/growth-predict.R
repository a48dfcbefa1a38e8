#' Predict sizes and sexes from a growth fit
#'
#' @param object,x A fit from [growth_dimorphism()].
#' @param newdata Data frame with the fit's age column, and its size column too for `type = "sex"`.
#'   Its specimens are taken to be of unknown sex. Rows that name one animal are judged together. Without any
#'   of the covariates, they stand at the covariates' means. `NULL` stands for the data that were fitted.
#' @param type String: `"size"` for each sex's curve, `"sex"` for each specimen's probabilities, or `"individual"` for
#'   each fitted animal's own curve.
#' @param level Number: the probability in the interval.
#' @param data Data frame that was fitted, to keep its other columns, or `NULL` for the ages and sizes alone.
#' @param ... Must be empty.
#' @return For `type = "size"`, a data frame of `age`, `sex`, `estimate`, `lower` and `upper`, with
#'   every row for one sex and then every row for the other. The sexes are `"female"` and `"male"`
#'   where known sexes settle which is the larger, or most are known. Otherwise they are `"larger"`
#'   and `"smaller"`.
#'
#'   For `type = "sex"`, a data frame with a row for each row given. `p_larger` is the probability of
#'   being the larger sex, and tends to a half as the evidence of dimorphism fades. `p_female` is `NA`
#'   unless some sexes were known. A published method gives its own specimens 0 or 1.
#'
#'   For `type = "individual"`, a data frame of `individual`, `age`, `estimate`, `lower` and `upper`. Relative
#'   ages are as they were recorded here, and on the population's curve for `type = "size"`.
#'
#'   `augment()` gives the data with the probabilities as `.p_larger` and `.p_female`. Rows with missing
#'   values give `NA` throughout. Results come from up to 4,000 evenly spaced draws.
#' @examples
#' fit <- growth_dimorphism(length ~ age, alligators)
#' predict(fit, data.frame(age = c(10, 30)))
#' predict(fit, data.frame(age = 30, length = c(2.6, 3, 3.4)), type = "sex")
#' head(augment(fit))
#' @export
predict.dimorphia_growth <- function(
  object,
  newdata = NULL,
  type = c("size", "sex", "individual"),
  level = 0.95,
  ...
) {
  check_no_dots(...)
  type <- check_choice(type, "type", c("size", "sex", "individual"))
  if (type == "individual") {
    check_individuals(object)
  }
  data <- growth_newdata(object, newdata, type)
  if (type == "sex" && is.null(newdata)) {
    return(data[c("p_larger", "p_female")])
  }
  rows <- which(!has_gaps(data[startsWith(names(data), ".")]))
  complete <- data[rows, , drop = FALSE]
  if (type == "sex") {
    return(pad_rows(sex_probabilities(object, droplevels(complete)), rows, nrow(data)))
  }
  if (type == "individual") {
    sizes <- pad_rows(own_sizes(object, complete, level), rows, nrow(data))
    return(data.frame(individual = as.character(data$.individual), age = data$.age, sizes))
  }
  if (is.null(newdata)) {
    data$.age <- aligned_ages(object, data)
  }
  curves <- sex_curves(object)
  along <- function(sex) {
    sizes <- pad_rows(
      sex_sizes(object, curves[[sex]], data[rows, , drop = FALSE], level),
      rows,
      nrow(data)
    )
    list2DF(c(list(age = data$.age, sex = rep(sex, nrow(data))), sizes))
  }
  do.call(rbind, lapply(names(curves), along))
}

#' One sex's curve at some rows, with their covariates if they have them
#' @param curve Call from `sex_curves()`.
#' @param data Data frame with `.age`.
#' @inheritParams at_ages
#' @noRd
sex_sizes <- function(fit, curve, data, level = 0.95) {
  columns <- covariate_columns(data)
  if (length(columns) == 0L) {
    ages <- unique(data$.age)
    return(lapply(at_ages(fit, curve, ages, level), `[`, match(data$.age, ages)))
  }
  effect <- function(name, column) call("*", as.name(paste0("effect_", name)), as.name(column))
  adjusted <- call(
    "*",
    curve,
    call("exp", sum_of(unname(Map(effect, fit$covariates$names, columns))))
  )
  at_ages(fit, adjusted, data$.age, level, Map(`-`, data[columns], fit$model$frame$centres))
}

#' @rdname predict.dimorphia_growth
#' @export
augment.dimorphia_growth <- function(x, data = NULL, ...) {
  check_no_dots(...)
  data <- data %||%
    stats::setNames(growth_newdata(x, NULL)[c(".age", ".response")], growth_labels(x))
  augment_rows(data, list(.p_larger = x$data$p_larger, .p_female = x$data$p_female), x)
}

#' Ages, and perhaps sizes, with a row for each row that the user gave
#' @param fit List of class `dimorphia_growth`.
#' @param newdata Data frame or `NULL`.
#' @param type String, as in [predict.dimorphia_growth()].
#' @noRd
growth_newdata <- function(fit, newdata, type = "size") {
  if (is.null(newdata)) {
    return(pad_rows(fit$data, fit$rows, length(fit$rows) + length(fit$dropped)))
  }
  check_data(newdata, "newdata")
  blueprint <- migrate(fit)$blueprint
  animal <- if (has_individuals(fit$data)) blueprint$.individual
  if (type == "sex" && length(animal$columns) > 0L && all(animal$columns %in% names(newdata))) {
    # These are new animals, whatever their names.
    blueprint$.individual$levels <- NULL
    data <- replay_columns(blueprint[c(".age", ".response", ".individual")], newdata)
    data$.individual <- read_groups(data$.individual, FALSE)
  } else {
    data <- replay_columns(
      blueprint[c(".age", switch(type, sex = ".response", individual = ".individual"))],
      newdata
    )
  }
  replay_growth_covariates(data, fit, newdata)
}

#' Each sex's curve, under the name that users see
#' @param fit List of class `dimorphia_growth`.
#' @noRd
sex_curves <- function(fit) {
  curves <- fit$model$curves
  if (!names_sexes(fit)) {
    return(list(larger = curves$large, smaller = curves$small))
  }
  choose <- function(first, second) {
    bquote(.(fit$model$female_larger) * .(first) + (1 - .(fit$model$female_larger)) * .(second))
  }
  list(female = choose(curves$large, curves$small), male = choose(curves$small, curves$large))
}

#' The user's names for age and size
#' @param fit List of class `dimorphia_growth`.
#' @noRd
growth_labels <- function(fit) {
  c(age = deparse1(fit$formula[[3L]]), size = deparse1(fit$formula[[2L]]))
}

#' @rdname curve-methods
#' @export
fitted.dimorphia_growth <- function(object, ...) {
  check_no_dots(...)
  if (has_individuals(object$data)) {
    return(stats::setNames(own_sizes(object, object$data)$estimate, object$rows))
  }
  sizes <- matrix(predict(object)$estimate, ncol = 2L)[object$rows, ]
  first <- object$data[[if (names_sexes(object)) "p_female" else "p_larger"]]
  stats::setNames(first * sizes[, 1L] + (1 - first) * sizes[, 2L], object$rows)
}
