#' Read `threshold.constraints`
#' @param count Whole number of traits.
#' @noRd
threshold_groups <- function(constraints, count) {
  constraints <- constraints %||% seq_len(count)
  if (!is.numeric(constraints) || length(constraints) != count || anyNA(constraints)) {
    abort(
      "argument",
      "{.arg threshold.constraints} must have a number for each of the {count} traits."
    )
  }
  match(constraints, constraints)
}

#' Read `threshold.values`, or fix as many thresholds as the model needs
#' @param needed Whole number from 0 to 2: one for an intercept, and one for free variances.
#' @inheritParams threshold_plan
#' @inheritParams threshold_groups
#' @noRd
read_thresholds <- function(values, levels, groups, needed) {
  counts <- unname(lengths(levels)) - 1L
  if (is.null(values) && needed > 0L) {
    inform(
      paste0(
        "To identify the model, each trait's first ",
        c("threshold is 0.", "two thresholds are 0 and 1.")[[needed]]
      ),
      "fixed"
    )
    values <- lapply(counts, function(count) c(0, 1)[seq_len(needed)][seq_len(count)])
  }
  is_sound <- function(fixed, count) {
    (is.numeric(fixed) || all(is.na(fixed))) &&
      length(fixed) == count &&
      !any(is.infinite(fixed)) &&
      !is.unsorted(fixed, TRUE, TRUE)
  }
  is_complete <- is.list(values) && length(values) == length(counts)
  if (!is.null(values) && !(is_complete && all(mapply(is_sound, values, counts)))) {
    abort(
      "argument",
      "{.arg threshold.values} must list each trait's thresholds in rising order, with {.code NA} for a free one.",
      i = "The traits have {counts} thresholds."
    )
  }
  plan <- threshold_plan(levels, groups, values)
  if (
    !identical(lapply(unname(plan$values), unname), lapply(unname(plan$values[groups]), unname))
  ) {
    abort(
      "argument",
      "Traits that share their thresholds must have as many scores, and the same fixed values."
    )
  }
  plan
}

#' Read `coef.constraints` and `coef.values`
#' @inheritParams ordinal_columns
#' @inheritParams threshold_groups
#' @noRd
read_coefficients <- function(constraints, values, sample) {
  if (is.null(constraints) && is.null(values)) {
    return(coefficient_plan(sample))
  }
  covariates <- colnames(sample$designs[[1L]])
  owner <- rep(seq_along(sample$levels), lengths(sample$levels) - 1L)
  by_trait <- function(x, name) {
    x <- if (is.null(dim(x)) && length(x) == max(owner)) {
      matrix(x, max(owner), length(covariates))
    } else {
      x
    }
    if (
      !(is.numeric(x) || all(is.na(x))) ||
        !identical(dim(x), c(max(owner), length(covariates))) ||
        any(is.infinite(x))
    ) {
      abort(
        "argument",
        "{.arg {name}} must have a row for each trait, and a column for each of {.var {covariates}}."
      )
    }
    x
  }
  values <- by_trait(values %||% rep(NA, max(owner)), "coef.values")
  if (is.list(constraints)) {
    if (!all(is.na(values))) {
      abort("unsupported", "{.arg coef.values} can't go with a list of constraints. Use an offset.")
    }
    return(coefficient_plan(sample, constraint_matrices(constraints, covariates, length(owner))))
  }
  constraints <- by_trait(constraints %||% seq_len(max(owner)), "coef.constraints")
  one <- function(j) {
    shared <- constraints[, j]
    if (!identical(values[!is.na(shared), j], values[match(shared, shared)[!is.na(shared)], j])) {
      abort(
        "argument",
        "Traits that share a coefficient of {.var {covariates[j]}} must have the same fixed value."
      )
    }
    shared[!is.na(values[, j])] <- NA
    vapply(
      sort(unique(shared)),
      function(number) as.double(shared[owner] %in% number),
      double(length(owner))
    )
  }
  matrices <- lapply(seq_along(covariates), function(j) matrix(one(j), length(owner)))
  coefficient_plan(sample, matrices, replace(values, is.na(values), 0)[owner, , drop = FALSE])
}

#' Check constraints that are given as a matrix for each covariate
#' @param covariates Character vector.
#' @param cuts Whole number of thresholds, over all the traits.
#' @inheritParams read_coefficients
#' @noRd
constraint_matrices <- function(constraints, covariates, cuts) {
  matrices <- lapply(
    if (is.null(names(constraints))) constraints else constraints[covariates],
    cbind
  )
  is_sound <- function(x) is.numeric(x) && nrow(x) == cuts && all(is.finite(x))
  if (length(constraints) != length(covariates) || !all(vapply(matrices, is_sound, TRUE))) {
    abort(
      "argument",
      "{.arg coef.constraints} must have a matrix for each of {.var {covariates}}, with {cuts} rows: one a threshold."
    )
  }
  unname(matrices)
}

#' @rdname mvord-methods
#' @export
constraints <- function(object) {
  plan <- check_mvord(object)$plan
  covariates <- colnames(object$sample$designs[[1L]])
  free <- `rownames<-`(
    plan$coefficients$free,
    unlist(lapply(plan$thresholds$values, names), use.names = FALSE)
  )
  stats::setNames(
    lapply(seq_along(covariates), function(j) free[, plan$coefficients$column == j, drop = FALSE]),
    covariates
  )
}

#' @rdname mvord
#' @export
names_constraints <- function(formula, data, contrasts = NULL) {
  check_formula(formula, "MMO2(arc, concavity) ~ 0 + male")
  check_data(data)
  sample <- keep_rows(read_frame(formula[-2L], data))
  colnames(fit_covariates(sample, has_intercept(sample), contrasts)$x)
}
