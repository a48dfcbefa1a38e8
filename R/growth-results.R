#' How different the sexes are
#'
#' Compares the larger sex with the smaller: their asymptotes, or their sizes at given ages.
#'
#' The default method averages over whether there is any dimorphism. So its interval starts at "no
#' difference" when `p_dimorphic` is below 0.975, and its estimate is "no difference" when
#' `p_dimorphic` is below 0.5. The interval of the asymptotes ends no lower than it would if the sexes were
#' known to differ, in any proportion, so it says how much dimorphism the data still allow. Intervals at given ages
#' are plain averages, which can end lower.
#'
#' @param fit A fit from [growth_dimorphism()]. For adults, see [size-methods].
#' @param age Numeric vector of ages, or `NULL` for the asymptotes.
#' @param level Number: the probability in the interval.
#' @param ... Must be empty.
#' @return A data frame with the rows `"ratio"` and `"difference"`, and the columns `estimate` (the
#'   posterior median), `lower`, `upper` and `p_dimorphic`, the probability that the asymptotes
#'   differ. The published methods assume that they do, so their `p_dimorphic` is `NA`.
#'
#'   With `age`, there are two such rows for each age, told apart by the columns `measure` and `age`.
#'   A ratio is `NA` at an age so young that a curve is not positive. Where the sexes are known, one of them is
#'   the larger at every age and in every draw, and `larger_sex` names it.
#'
#'   Any doubt about the fit is printed below the table. A curve of the wrong shape gives a warning too.
#' @examples
#' fit <- growth_dimorphism(length ~ age, alligators)
#' dimorphism(fit)
#' dimorphism(fit, age = c(5, 20, 40))
#' @name dimorphism
#' @export
dimorphism.dimorphia_growth <- function(fit, age = NULL, level = 0.95, ...) {
  check_no_dots(...)
  table <- compare_sexes(fit, if (!is.null(age)) check_numbers(age, "age"), level)
  report_notes(with_doubts(table, fit), notes = misfit_note(fit))
}

#' The table of [dimorphism()]
#' @inheritParams dimorphism
#' @noRd
compare_sexes <- function(fit, age = NULL, level = 0.95) {
  measures <- c("ratio", "difference")
  if (is.null(age)) {
    table <- parameter_table(fit, level)
    table <- table[match(measures, table$term), c("estimate", "lower", "upper")]
    return(data.frame(table, p_dimorphic = fit$p_dimorphic, row.names = measures))
  }
  curves <- ranked_curves(fit)
  compare <- function(operator) at_ages(fit, as.call(c(operator, unname(curves))), age, level)
  ratio <- compare(quote(`/`))
  least <- do.call(pmin, lapply(curves, function(curve) at_ages(fit, curve, age)$estimate))
  ratio[which(least <= 0), ] <- NA
  data.frame(
    measure = rep(measures, each = length(age)),
    age = rep(age, 2L),
    rbind(ratio, compare(quote(`-`))),
    p_dimorphic = fit$p_dimorphic,
    larger_sex = unname(c(female = "F", male = "M")[names(curves)[[1L]]]),
    row.names = if (length(age) == 1L) measures
  )
}

#' The sexes' curves, the larger first
#'
#' A draw calls the sex with the higher asymptote the larger. Known sexes can differ clearly while they grow and
#' leave that in doubt, so they are ranked by their sizes at the ages sampled.
#'
#' @param fit List of class `dimorphia_growth`.
#' @noRd
ranked_curves <- function(fit) {
  curves <- sex_curves(fit)
  if (!names_sexes(fit)) {
    return(curves)
  }
  ages <- stats::quantile(aligned_ages(fit), stats::ppoints(9L), names = FALSE)
  excess <- mean(at_ages(fit, call("-", curves$female, curves$male), ages)$estimate)
  is_female <- if (is.na(larger_sex(fit))) !isTRUE(excess < 0) else larger_sex(fit) == "F"
  if (is_female) curves else rev(curves)
}

#' The posterior of an expression at some ages
#' @param fit List of class `dimorphia_growth`.
#' @param expression Call in terms of `.age` and the columns of the draws.
#' @param age Numeric vector.
#' @param level Number: the probability in the interval.
#' @param columns Named list of any further columns that the expression uses.
#' @noRd
at_ages <- function(fit, expression, age, level = 0.95, columns = list()) {
  component <- list(curve = expression, sigma = 1, share = 1)
  columns$.age <- age
  segment <- new_segment(seq_along(age), columns, names(columns), list(component), "normal")
  draws <- thin(fit$draws[, colnames(fit$draws) %in% all.vars(expression), drop = FALSE])
  values <- over_draws(
    list(segment),
    draws,
    "curve",
    list(interval = check_number(level, "level", 0, 1))
  )
  # One draw gives no interval.
  interval_table(replace(values, nrow(draws) == 1L & row(values) > 1L, NA))
}

#' How far towards its asymptote the slower sex has grown at the oldest age sampled
#' @param fit List of class `dimorphia_growth`.
#' @noRd
growth_reached <- function(fit) {
  reached <- lapply(c("large", "small"), function(sex) {
    at_ages(
      fit,
      call("/", fit$model$curves[[sex]], as.name(by_sex(".level", sex))),
      max(aligned_ages(fit))
    )
  })
  reached <- reached[[order(c(reached[[1L]]$estimate, reached[[2L]]$estimate))[[1L]]]]
  c(reached, list(is_enough = reached$estimate >= 0.9 && !isTRUE(reached$lower < 0.75)))
}

#' "F" or "M" where known sexes settle which is the larger, and otherwise `NA`
#' @param fit List of class `dimorphia_growth`.
#' @noRd
larger_sex <- function(fit) {
  p <- fit$p_female_larger
  is_settled <- isTRUE(abs(p - 0.5) >= 0.45) && !isTRUE(fit$p_dimorphic < 0.5)
  if (is_settled) c("M", "F")[[1L + (p > 0.5)]] else NA_character_
}

#' Can the results speak of females and males, rather than of the larger and the smaller sex?
#' @param fit List of class `dimorphia_growth`.
#' @noRd
names_sexes <- function(fit) {
  !is.na(larger_sex(fit)) || mean(is.na(animal_sexes(fit))) < 0.5
}

#' The recorded sex of each animal, however many rows it has
#' @inheritParams names_sexes
#' @noRd
animal_sexes <- function(fit) {
  fit$data$sex[if (has_individuals(fit$data)) !duplicated(fit$data$.individual) else TRUE]
}

#' The sex ratio of a sample
#'
#' Gives the proportion of females where known sexes settle which sex is the larger, or where most
#' sexes are known. Otherwise it gives the proportion of the larger sex.
#'
#' Specimens of known sex count as they are, with binomial uncertainty (Jeffreys' prior). The rest
#' count by the posterior of `share_large`, which is just its prior when the sexes do not differ.
#'
#' @param model A fit from [growth_dimorphism()], by the default method. For a [sex_model()], see
#'   [sex_ratio.dimorphia_sex_model()].
#' @param level Number: the probability in the interval.
#' @param ... Must be empty.
#' @return A data frame of `estimate`, `lower` and `upper`, whose one row is named `"female"` or
#'   `"larger"`.
#' @examples
#' sex_ratio(growth_dimorphism(length ~ age, alligators))
#' @name sex_ratio
#' @export
sex_ratio.dimorphia_growth <- function(model, level = 0.95, ...) {
  check_no_dots(...)
  level <- check_number(level, "level", 0, 1)
  if (model$method != "mixture") {
    abort(
      "argument",
      "A split puts about half the specimens on each side, so it can't estimate the sex ratio."
    )
  }
  sex <- animal_sexes(model)
  share <- if (anyNA(sex)) model$draws[, "share_large"] else numeric(nrow(model$draws))
  if (!all(is.na(sex))) {
    # The golden ratio spreads the quantiles evenly over the draws, without using random numbers.
    spread <- (seq_along(share) * (sqrt(5) - 1) / 2) %% 1
    known <- stats::qbeta(spread, sum(sex %in% "F") + 0.5, sum(sex %in% "M") + 0.5)
    flip <- function(x) ifelse(model$draws[, "female_larger"] == 1, x, 1 - x)
    share <- mean(is.na(sex)) * share + mean(!is.na(sex)) * flip(known)
    if (names_sexes(model)) {
      share <- flip(share)
    }
  }
  ends <- stats::quantile(share, c(0.5, 0.5 - level / 2, 0.5 + level / 2), names = FALSE)
  ends <- stats::setNames(as.list(ends), c("estimate", "lower", "upper"))
  with_doubts(data.frame(ends, row.names = if (names_sexes(model)) "female" else "larger"), model)
}

#' @rdname curve-methods
#' @export
glance.dimorphia_growth <- function(x, ...) {
  ratio <- compare_sexes(x)["ratio", ]
  answer <- data.frame(
    method = x$method,
    curve = x$curve$label,
    ratio = ratio$estimate,
    ratio_lower = ratio$lower,
    ratio_upper = ratio$upper,
    p_dimorphic = x$p_dimorphic,
    larger_sex = larger_sex(x),
    reaches_asymptote = growth_reached(x)$is_enough
  )
  cbind(answer, NextMethod())
}
