#' Refuse a correlation between traits that no subject has together
#' @inheritParams estimate_ordinal
#' @noRd
check_pairs_seen <- function(plan, sample) {
  pairs <- trait_pairs(ncol(sample$scores))
  apart <- pairs[crossprod(sample$scores > 0L)[pairs] == 0, , drop = FALSE]
  if (nrow(apart) > 0L && "correlation" %in% plan$error_scales) {
    abort(
      "unseen_pair",
      "{.var {colnames(sample$scores)[apart[1, ]]}} are never scored together, so their correlation is unknown.",
      i = "Leave one of them out."
    )
  }
}

#' @param parameters Character vector of names.
#' @noRd
abort_confounded <- function(parameters) {
  cause <- if (any(startsWith(parameters, "sigma "))) {
    "The latent scale is not identified. Fix two thresholds of each trait, or use a correlation structure."
  } else if (all(startsWith(parameters, "corr "))) {
    "No subject in the likelihood has both traits of such a pair."
  } else {
    "A covariate is constant or repeats others where the trait is scored, or an intercept has no threshold fixed."
  }
  abort(
    "unidentified",
    "These parameters are not identified: {first_few(parameters, quote = TRUE)}.",
    i = cause
  )
}

#' The traits whose cuts involve some parameters
#' @param parameters Integer vector.
#' @inheritParams core_ordinal
#' @noRd
traits_using <- function(plan, parameters) {
  which(vapply(
    plan$traits,
    function(one) any(unlist(lapply(one$cuts, `[[`, "parameter")) %in% parameters),
    TRUE
  ))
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
  setdiff(
    c(
      found$runaway,
      unlist(plan$thresholds$places[separated]),
      which((found$is_held & (perfect | vague)) | (length(separated) > 0L & vague))
    ),
    0L
  )
}

#' The variances of the correlations, and of the coefficients for one sd of their covariates
#' @inheritParams ordinal_notes
#' @noRd
latent_variances <- function(found, plan, sample) {
  scales <- ifelse(plan$parts == "threshold", 0, 1)
  scales[plan$parts == "coefficient"] <- covariate_spreads(plan, sample)
  scales[plan$parts == "error"] <- plan$error_scales == "correlation"
  diag(found$covariance) * scales^2
}

#' The sd of each coefficient's covariate
#' @inheritParams core_ordinal
#' @noRd
covariate_spreads <- function(plan, sample) {
  designs <- do.call(rbind, sample$designs)
  sqrt(colMeans((designs - rep(colMeans(designs), each = nrow(designs)))^2))[
    plan$coefficients$column
  ]
}

#' What a reader of a fit must know, as named sentences
#' @inheritParams unreliable_parameters
#' @inheritParams ordinal_columns
#' @noRd
ordinal_notes <- function(found, plan, sample) {
  traits <- names(sample$levels)
  unseen <- unlist(lapply(seq_along(traits), function(j) {
    sharing <- plan$thresholds$groups == plan$thresholds$groups[[j]]
    lacking <- sample$levels[[j]][
      tabulate(sample$scores[, sharing], length(sample$levels[[j]])) == 0L
    ]
    paste0("\"", lacking, "\" for `", traits[[j]], "`", recycle0 = TRUE)
  }))
  covariates <- colnames(sample$designs[[1L]])[plan$coefficients$column[
    found$runaway - length(plan$thresholds$names)
  ]]
  is_sparse <- length(found$runaway) == 0L &&
    !found$is_held &&
    isTRUE(any(latent_variances(found, plan, sample) > 100))
  c(
    unseen = if (length(unseen) > 0L) {
      paste0("No subject scores ", first_few(unseen), ". A weak prior keeps such a score possible.")
    },
    separation = if (length(found$runaway) > 0L) {
      sprintf(
        "Separation: the scores of %s do not overlap across %s. %s",
        first_names(traits[traits_using(plan, found$runaway)]),
        first_names(unique(covariates)),
        "The effect has no finite estimate or standard error, so a weak prior holds it."
      )
    },
    boundary = if (found$is_held) boundary_note(found, plan, sample),
    sparse = if (is_sparse) {
      "The scores are too few for so many parameters, and the standard errors are unreliable."
    },
    convergence = if (!found$converged) "The model failed to converge."
  )
}

#' @inheritParams ordinal_notes
#' @noRd
boundary_note <- function(found, plan, sample) {
  correlations <- latent_values(
    plan,
    sample_rows(sample, seq_len(min(nrow(sample$scores), 1000L))),
    found$parameters
  )$correlations
  strongest <- apply(abs(correlations), 2L, max)
  pair <- names(sample$levels)[trait_pairs(length(sample$levels))[which.max(strongest), ]]
  cause <- if (max(strongest) > 0.95) {
    paste(first_names(pair), "are duplicates, or all but perfectly correlated.")
  } else {
    "The pairs' own correlations do not make a positive definite matrix."
  }
  paste(
    cause,
    "A penalty keeps the correlation matrix positive definite, and the standard errors are unreliable."
  )
}
