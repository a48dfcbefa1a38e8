#' Predict sizes and sexes from a growth fit
#'
#' @param object,x A fit from [growth_dimorphism()].
#' @param newdata Data frame with the fit's age column, and its size column too for `type = "sex"`.
#'   Its specimens are taken to be of unknown sex. `NULL` stands for the data that were fitted.
#' @param type String: `"size"` for each sex's curve, or `"sex"` for each specimen's probabilities.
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
#'   `augment()` gives the data with these two as `.p_larger` and `.p_female`. Rows with missing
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
  type = c("size", "sex"),
  level = 0.95,
  ...
) {
  check_no_dots(...)
  type <- check_choice(type, "type", c("size", "sex"))
  data <- growth_newdata(object, newdata, with_size = type == "sex")
  rows <- which(stats::complete.cases(data[intersect(c(".age", ".response"), names(data))]))
  if (type == "sex") {
    if (is.null(newdata)) {
      return(data[c("p_larger", "p_female")])
    }
    probabilities <- sex_probabilities(object$model, object$draws, data[rows, , drop = FALSE])
    return(pad_rows(probabilities, rows, nrow(data)))
  }
  curves <- sex_curves(object)
  ages <- unique(data$.age[rows])
  sizes <- lapply(names(curves), function(sex) {
    size <- lapply(at_ages(object, curves[[sex]], ages, level), `[`, match(data$.age, ages))
    list2DF(c(list(age = data$.age, sex = rep(sex, nrow(data))), size))
  })
  do.call(rbind, sizes)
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
#' @param with_size Flag: read the sizes too?
#' @noRd
growth_newdata <- function(fit, newdata, with_size = TRUE) {
  if (is.null(newdata)) {
    return(pad_rows(fit$data, fit$rows, length(fit$rows) + length(fit$dropped)))
  }
  replay_columns(migrate(fit)$blueprint[c(".age", if (with_size) ".response")], newdata)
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
  sizes <- matrix(predict(object)$estimate, ncol = 2L)[object$rows, ]
  first <- object$data[[if (names_sexes(object)) "p_female" else "p_larger"]]
  stats::setNames(first * sizes[, 1L] + (1 - first) * sizes[, 2L], object$rows)
}
