# A sample is a list of `scores`, a matrix of codes; their `levels`; `designs` and `offsets`, lists with
# an element for all the traits or one for each; `errors`, the matrix that the error structure depends
# on; and `weights`. A plan says how each cut, sd and correlation follows from the parameters and from
# the columns that `ordinal_columns()` makes of a sample.

#' @param sample List: see above.
#' @noRd
ordinal_columns <- function(sample) {
  do.call(
    cbind,
    c(list(rep(1, nrow(sample$scores))), sample$designs, sample$offsets, list(sample$errors))
  )
}

#' A sum of value times column times parameter, where parameter 0 is 1
#' @param parameter,column,value Numeric vectors, which are recycled.
#' @noRd
linear_form <- function(parameter = integer(), column = 1L, value = 1) {
  count <- length(parameter)
  used <- rep_len(value != 0, count)
  list(
    parameter = as.integer(parameter)[used],
    column = rep_len(as.integer(column), count)[used],
    value = rep_len(as.double(value), count)[used]
  )
}

#' Lay out a model
#' @inheritParams ordinal_columns
#' @param structure List from `cor_general()` or its like.
#' @param thresholds List from `threshold_plan()`.
#' @param coefficients List from `coefficient_plan()`.
#' @param used Logical vector: the pairs that are in the likelihood.
#' @param degrees Number, or `NULL` for the probit link.
#' @noRd
ordinal_plan <- function(
  sample,
  structure = list(name = "cor_general", fixed = FALSE),
  thresholds = threshold_plan(sample$levels),
  coefficients = coefficient_plan(sample),
  used = TRUE,
  degrees = NULL
) {
  traits <- names(sample$levels)
  width <- ncol(sample$designs[[1L]])
  after_designs <- 1L + width * length(sample$designs)
  before <- length(thresholds$names)
  errors <- error_plan(
    structure,
    sample,
    before + ncol(coefficients$free),
    after_designs + length(sample$offsets)
  )
  owner <- rep(seq_along(traits), lengths(sample$levels) - 1L)
  places <- unlist(thresholds$places)
  values <- unlist(thresholds$values)
  cut <- function(at) {
    own <- 1L + width * (min(owner[[at]], length(sample$designs)) - 1L)
    offset <- if (length(sample$offsets) > 0L) {
      after_designs + min(owner[[at]], length(sample$offsets))
    }
    linear_form(
      c(places[[at]], before + seq_along(coefficients$column), integer(width + length(offset))),
      c(1L, own + coefficients$column, own + seq_len(width), offset),
      c(
        if (places[[at]] > 0L) 1 else values[[at]],
        -coefficients$free[at, ],
        -coefficients$fixed[at, ],
        -sign(c(0, offset)[-1L])
      )
    )
  }
  names <- list(
    threshold = thresholds$names,
    coefficient = colnames(coefficients$free),
    error = errors$names
  )
  list(
    traits = lapply(seq_along(traits), function(j) {
      list(
        cuts = lapply(which(owner == j), cut),
        log_sd = errors$log_sds[[j]],
        thresholds = thresholds$groups[[j]]
      )
    }),
    pairs = Map(
      function(z, lag, used) list(z = z, lag = lag, used = used),
      errors$z,
      errors$lags,
      rep_len(used, length(errors$z))
    ),
    degrees = degrees,
    thresholds = thresholds,
    coefficients = coefficients,
    error_scales = errors$scales,
    names = unlist(names, use.names = FALSE),
    parts = rep(names(names), lengths(names))
  )
}

#' The two traits of each pair, as the rows of a matrix
#' @param count Whole number of traits.
#' @noRd
trait_pairs <- function(count) {
  which(lower.tri(diag(count)), arr.ind = TRUE)[, 2:1, drop = FALSE]
}

#' Which thresholds are parameters
#' @param levels Named list of scales.
#' @param groups Integer vector: traits with the same number share their thresholds.
#' @param values List of each trait's fixed thresholds, with `NA` for a free one, or `NULL` for all free.
#' @return A list that adds each threshold's parameter, or 0, as `places`, and the parameters' `names`.
#' @noRd
threshold_plan <- function(levels, groups = seq_along(levels), values = NULL) {
  labels <- lapply(levels, function(scale) paste0(scale[-length(scale)], "|", scale[-1L]))
  values <- Map(
    function(labels, fixed) stats::setNames(as.double(fixed %||% rep(NA, length(labels))), labels),
    labels,
    values %||% list(NULL)
  )
  places <- list()
  names <- character()
  for (j in seq_along(levels)) {
    first <- match(groups[[j]], groups)
    is_free <- is.na(values[[j]])
    places[[j]] <- if (first < j) {
      places[[first]]
    } else {
      unname(is_free * (length(names) + cumsum(is_free)))
    }
    names <- c(names, if (first == j) paste0(names(levels)[[j]], ".", labels[[j]])[is_free])
  }
  list(groups = as.integer(groups), values = values, places = places, names = names)
}

#' How the coefficients act on each threshold
#' @inheritParams ordinal_columns
#' @param constraints List with a matrix for each covariate, whose rows are the thresholds and whose
#'   columns are its parameters. By default each trait has one.
#' @param fixed Matrix of the fixed part of each coefficient, for each threshold, or `NULL`.
#' @return A list of those matrices side by side as `free`, the covariate of each `column`, and `fixed`.
#' @noRd
coefficient_plan <- function(sample, constraints = NULL, fixed = NULL) {
  covariates <- colnames(sample$designs[[1L]])
  cuts <- lengths(sample$levels) - 1L
  constraints <- constraints %||%
    rep(list(diag(length(cuts))[rep(seq_along(cuts), cuts), , drop = FALSE]), length(covariates))
  counts <- vapply(constraints, ncol, 1L)
  free <- matrix(as.double(unlist(constraints)), sum(cuts))
  colnames(free) <- paste(rep(covariates, counts), sequence(counts))
  list(
    free = free,
    column = rep(seq_along(counts), counts),
    fixed = fixed %||% matrix(0, sum(cuts), length(covariates))
  )
}

#' The forms of the correlations and sds
#' @inheritParams ordinal_plan
#' @param parameters,columns Whole numbers: how many come before those of the error structure.
#' @return A list of each pair's `z` and `lags`, each trait's `log_sds`, and the parameters' `names` and
#'   `scales`: what is reported of each.
#' @noRd
error_plan <- function(structure, sample, parameters, columns) {
  traits <- names(sample$levels)
  pairs <- trait_pairs(length(traits))
  count <- nrow(pairs)
  has_sds <- structure$name == "cov_general"
  is_general <- has_sds || structure$name == "cor_general"
  plan <- list(
    lags = if (structure$name == "cor_ar1") unname(pairs[, 2L] - pairs[, 1L]) else rep(1L, count)
  )
  plan$log_sds <- rep(list(linear_form()), length(traits))
  if (structure$fixed) {
    plan$z <- lapply(seq_len(count), function(pair) {
      linear_form(0L, columns + if (is_general) pair else 1L)
    })
    if (has_sds) {
      plan$log_sds <- lapply(seq_along(traits), function(j) linear_form(0L, columns + count + j))
    }
    return(plan)
  }
  groups <- seq_len(ncol(sample$errors))
  if (!is_general) {
    plan$z <- rep(list(linear_form(parameters + groups, columns + groups)), count)
    return(c(
      plan,
      if (count > 0L) list(names = colnames(sample$errors), scales = rep("z", length(groups)))
    ))
  }
  prefixes <- if (length(groups) > 1L) paste0(colnames(sample$errors), " ") else ""
  by_group <- function(before, each) {
    lapply(seq_len(each), function(j) {
      linear_form(before + (groups - 1L) * each + j, columns + groups)
    })
  }
  plan$z <- by_group(parameters, count)
  plan$names <- paste0(
    "corr ",
    rep(prefixes, each = count),
    traits[pairs[, 1L]],
    " ",
    traits[pairs[, 2L]],
    recycle0 = TRUE
  )
  plan$scales <- rep("correlation", length(plan$names))
  if (has_sds) {
    plan$log_sds <- by_group(parameters + length(plan$names), length(traits))
    plan$names <- c(plan$names, paste0("sigma ", rep(prefixes, each = length(traits)), traits))
    plan$scales <- c(plan$scales, rep("sd", length(groups) * length(traits)))
  }
  plan
}

#' A model and its rows, as the core reads them
#' @param plan List from `ordinal_plan()`.
#' @inheritParams ordinal_columns
#' @noRd
core_ordinal <- function(plan, sample) {
  columns <- ordinal_columns(sample)
  traits <- lapply(seq_along(plan$traits), function(j) {
    c(plan$traits[[j]], list(scores = sample$scores[, j]))
  })
  list(
    x = t(columns),
    columns = ncol(columns),
    traits = traits,
    pairs = plan$pairs,
    degrees = plan$degrees
  )
}
