#' Estimate an ordinal model
#' @inheritParams core_ordinal
#' @param settings List from `ordinal_settings()`.
#' @param needs_errors Flag: refuse a sample that is too small to give standard errors?
#' @inheritParams run_core
#' @return What the core found, with the `estimates` and their `covariance` as they are reported, the
#'   `effective_df`, and `notes`.
#' @noRd
estimate_ordinal <- function(plan, sample, settings, threads, call, needs_errors = TRUE) {
  size <- length(plan$names)
  count <- sum(sample$weights)
  check_limit(size, "ordinal", "parameters", call)
  if (size == 0L || (needs_errors && count <= size)) {
    abort("The model has {size} parameter{?s} to estimate, from {format_size(count)} subject{?s}.", "too_few_rows", call)
  }
  check_pairs_seen(plan, sample, call)
  request <- list(model = core_ordinal(plan, sample), weights = sample$weights, settings = settings)
  explain <- list(no_start = "The fixed values give some observed score a probability of zero.")
  threads <- threads %||% if (length(sample$scores) < 3000L) 1L
  found <- run_core(core_fit_ordinal, request, threads = threads, label = "Fitting", explain = explain, call = call)
  if (!is.null(found$confounded)) {
    abort_confounded(plan$names[found$confounded], call)
  }
  found$bread <- matrix(found$bread, size)
  found$filling <- matrix(found$filling, size) * if (count > size) count / (count - size) else NA
  product <- found$filling %*% found$bread
  found$effective_df <- sum(diag(product))

  scales <- c(rep("", size - length(plan$error_scales)), plan$error_scales)
  found$estimates <- stats::setNames(found$parameters, plan$names)
  found$estimates[scales == "correlation"] <- tanh(found$parameters[scales == "correlation"])
  found$estimates[scales == "sd"] <- exp(found$parameters[scales == "sd"])
  slopes <- ifelse(scales == "correlation", 1 - found$estimates^2, ifelse(scales == "sd", found$estimates, 1))
  covariance <- found$bread %*% product * outer(slopes, slopes)
  found$covariance <- structure((covariance + t(covariance)) / 2, dimnames = list(plan$names, plan$names))
  found$notes <- ordinal_notes(found, plan, sample)
  unknown <- unreliable_parameters(found, plan, scales)
  found$covariance[unknown, ] <- NA
  found$covariance[, unknown] <- NA
  found
}

#' Where the search starts, and what it does at the boundary
#' @inheritParams core_ordinal
#' @param least_eigenvalue Number: a correlation matrix with a smaller one is on the boundary.
#' @param barriers Numeric vector: the strengths of the barriers that are tried then.
#' @noRd
ordinal_settings <- function(plan, sample, least_eigenvalue = 1e-3, barriers = 10^(0:-4)) {
  start <- double(length(plan$names))
  thresholds <- plan$thresholds
  for (group in unique(thresholds$groups)) {
    members <- which(thresholds$groups == group)
    fixed <- thresholds$values[[members[[1L]]]]
    counts <- tabulate(sample$scores[, members], length(fixed) + 1L) + 0.5
    cuts <- (if (is.null(plan$degrees)) stats::qnorm else stats::qlogis)(cumsum(counts)[seq_along(fixed)] / sum(counts))
    known <- which(!is.na(fixed))
    if (length(known) > 0L) {
      # Move the marginal quantiles, in order, until they pass through the fixed thresholds.
      ends <- c(1L, seq_along(known), length(known))
      margin <- c(-100, double(length(known)), 100)
      cuts <- stats::approx(cuts[known][ends] + margin, fixed[known][ends] + margin, cuts)$y
    }
    start[thresholds$places[[members[[1L]]]]] <- cuts[is.na(fixed)]
  }
  designs <- do.call(rbind, sample$designs)
  spreads <- sqrt(pmax(colMeans(sweep(designs, 2L, colMeans(designs))^2), 0))[plan$coefficients$column]
  list(
    start = start,
    spreads = replace(double(length(start)), plan$parts == "coefficient", spreads),
    least_eigenvalue = least_eigenvalue,
    barriers = barriers
  )
}

#' Refuse a correlation between traits that no subject has together
#' @inheritParams estimate_ordinal
#' @noRd
check_pairs_seen <- function(plan, sample, call) {
  pairs <- trait_pairs(ncol(sample$scores))
  apart <- pairs[crossprod(sample$scores > 0L)[pairs] == 0, , drop = FALSE]
  if (nrow(apart) > 0L && "correlation" %in% plan$error_scales) {
    abort(
      c(
        "{.var {colnames(sample$scores)[apart[1, ]]}} are never scored together, so their correlation is unknown.",
        i = "Leave one of them out."
      ),
      "unseen_pair",
      call
    )
  }
}

#' @param parameters Character vector of names.
#' @inheritParams estimate_ordinal
#' @noRd
abort_confounded <- function(parameters, call) {
  cause <- if (any(startsWith(parameters, "sigma "))) {
    "The latent scale is not identified. Fix two thresholds of each trait, or use a correlation structure."
  } else if (all(startsWith(parameters, "corr "))) {
    "No subject in the likelihood has both traits of such a pair."
  } else {
    "A covariate is constant or repeats others where the trait is scored, or an intercept has no threshold fixed."
  }
  abort(c("These parameters are not identified: {first_few(parameters, quote = TRUE)}.", i = cause), "unidentified", call)
}

#' The traits whose cuts involve some parameters
#' @param parameters Integer vector.
#' @inheritParams core_ordinal
#' @noRd
traits_using <- function(plan, parameters) {
  which(vapply(plan$traits, function(one) any(unlist(lapply(one$cuts, `[[`, "parameter")) %in% parameters), TRUE))
}

#' The parameters whose standard errors would mean nothing
#' @param found List from the core.
#' @param scales Character vector: what is reported of each parameter.
#' @inheritParams core_ordinal
#' @noRd
unreliable_parameters <- function(found, plan, scales) {
  separated <- if (length(found$runaway) > 0L) traits_using(plan, found$runaway)
  perfect <- scales == "correlation" & abs(found$estimates) > 0.98
  # These are on scales where a standard error of 10 says only that the data say nothing.
  vague <- (plan$parts != "coefficient" & diag(found$covariance) > 100) | scales == "z"
  setdiff(c(found$runaway, unlist(plan$thresholds$places[separated]), which((found$is_held & (perfect | vague)) | (length(separated) > 0L & vague))), 0L)
}

#' What a reader of a fit must know, as named sentences
#' @inheritParams unreliable_parameters
#' @inheritParams ordinal_columns
#' @noRd
ordinal_notes <- function(found, plan, sample) {
  traits <- names(sample$levels)
  quoted <- function(x) first_few(paste0("`", x, "`"))
  unseen <- unlist(lapply(seq_along(traits), function(j) {
    sharing <- plan$thresholds$groups == plan$thresholds$groups[[j]]
    lacking <- sample$levels[[j]][tabulate(sample$scores[, sharing], length(sample$levels[[j]])) == 0L]
    paste0("\"", lacking, "\" for `", traits[[j]], "`", recycle0 = TRUE)
  }))
  covariates <- colnames(sample$designs[[1L]])[plan$coefficients$column[found$runaway - length(plan$thresholds$names)]]
  c(
    unseen = if (length(unseen) > 0L) {
      paste0("No subject scores ", first_few(unseen), ". A weak prior keeps such a score possible.")
    },
    separation = if (length(found$runaway) > 0L) {
      paste0(
        "Separation: the scores of ", quoted(traits[traits_using(plan, found$runaway)]), " do not overlap across ",
        quoted(unique(covariates)), ". The effect has no finite estimate or standard error, so a weak prior holds it."
      )
    },
    boundary = if (found$is_held) boundary_note(found, plan, sample),
    convergence = if (!found$converged) "The model failed to converge."
  )
}

#' @inheritParams ordinal_notes
#' @noRd
boundary_note <- function(found, plan, sample) {
  correlations <- latent_values(plan, sample_rows(sample, seq_len(min(nrow(sample$scores), 1000L))), found$parameters)$correlations
  strongest <- apply(abs(correlations), 2L, max)
  pair <- names(sample$levels)[trait_pairs(length(sample$levels))[which.max(strongest), ]]
  cause <- if (max(strongest) > 0.95) {
    paste0("`", pair[[1L]], "` and `", pair[[2L]], "` are duplicates, or all but perfectly correlated.")
  } else {
    "The pairs' own correlations do not make a positive definite matrix."
  }
  paste(cause, "A penalty keeps the correlation matrix positive definite, and the standard errors are unreliable.")
}

#' Some rows of a sample
#' @param rows Integer vector.
#' @inheritParams ordinal_columns
#' @noRd
sample_rows <- function(sample, rows) {
  take <- function(x) if (is.matrix(x)) x[rows, , drop = FALSE] else x[rows]
  for (name in intersect(c("scores", "errors", "weights", "ids"), names(sample))) {
    sample[[name]] <- take(sample[[name]])
  }
  sample$designs <- lapply(sample$designs, take)
  sample$offsets <- lapply(sample$offsets, take)
  sample
}

#' Each row's standardised `cuts`, as a matrix for each trait, and its `sds` and `correlations`
#' @param parameters Numeric vector, on the core's scales.
#' @inheritParams core_ordinal
#' @noRd
latent_values <- function(plan, sample, parameters) {
  counts <- lengths(sample$levels) - 1L
  parts <- rep(c(seq_along(counts), 0L, -1L), c(counts, length(counts), length(plan$pairs)))
  check_limit(as.double(length(parts)) * nrow(sample$scores), "matrix", "numbers", parent.frame())
  values <- matrix(run_ordinal(core_latent_values, plan, sample, parameters), ncol = length(parts), byrow = TRUE)
  part <- function(number) values[, parts == number, drop = FALSE]
  list(cuts = lapply(seq_along(counts), part), sds = part(0L), correlations = part(-1L))
}

#' Run a job on a model's rows
#' @inheritParams run_core
#' @inheritParams latent_values
#' @param cumulative Flag: does a score stand for itself and all below it?
#' @noRd
run_ordinal <- function(entry, plan, sample, parameters, cumulative = FALSE) {
  request <- list(model = core_ordinal(plan, sample), parameters = unname(parameters), cumulative = cumulative)
  run_core(entry, request, threads = if (length(sample$scores) < 300L) 1L, label = "Predicting", call = parent.frame())
}

#' A symmetric matrix with a unit diagonal
#' @param lower Numeric vector: the entries below the diagonal, column by column.
#' @param traits Character vector of names.
#' @noRd
correlation_matrix <- function(lower, traits) {
  half <- matrix(0, length(traits), length(traits), dimnames = list(traits, traits))
  half[lower.tri(half)] <- lower
  half + t(half) + diag(length(traits))
}

#' A matrix of simulated codes, with a row for each of the sample's
#' @param latent List from `latent_values()`.
#' @inheritParams core_ordinal
#' @noRd
draw_scores <- function(latent, plan) {
  count <- nrow(latent$sds)
  errors <- matrix(stats::rnorm(length(latent$sds)), count)
  alike <- if (ncol(errors) > 1L) split(seq_len(count), do.call(paste, as.data.frame(latent$correlations)))
  for (rows in alike) {
    root <- chol(correlation_matrix(latent$correlations[rows[[1L]], ], seq_len(ncol(errors))))
    errors[rows, ] <- errors[rows, , drop = FALSE] %*% root
  }
  if (!is.null(plan$degrees)) {
    errors[] <- stats::qlogis(stats::pt(errors / sqrt(stats::rchisq(count, plan$degrees) / plan$degrees), plan$degrees))
  }
  matrix(vapply(seq_len(ncol(errors)), function(j) 1 + rowSums(errors[, j] > latent$cuts[[j]]), double(count)), count)
}
