#' @export
core_study.dimorphia_logistic <- function(model, new = NULL, is_refitted = TRUE, recentre = NULL) {
  reference <- model$reference
  # Covariates alone say nothing of sex, so a specimen with no trait keeps its prior.
  if (!is.null(new)) {
    new$covariates[new$observed == 0L, ] <- NA
  }
  values <- rbind(cbind(reference$values, reference$covariates), cbind(new$values, new$covariates))
  logistic <- list(table = core_table(values), rule = core_learner(model)$logistic)
  new_study(list(logistic = logistic), reference, new)
}

#' @export
core_learner.dimorphia_logistic <- function(model) {
  selectable <- if (model$select == "bic") length(model$traits) else 0L
  list(logistic = list(selectable = selectable, is_classic = is_classic(model)))
}

#' @export
fit_sexes.dimorphia_logistic <- function(model, threads) {
  values <- model$reference$values
  study <- core_study(model)
  tried <- run_core(core_regress_sex, study, explain = sex_errors)
  model <- keep_estimates(with_latent(model, threads), list(regressions = tried))
  gappy <- sum(
    rowSums(is.na(values[, colnames(values) %in% names(model$coefficients), drop = FALSE])) > 0L
  )
  if (gappy > 0L) {
    gaps <- paste(
      "The equation for complete specimens leaves out",
      gappy,
      "with gaps, which serve only those for fewer traits."
    )
    model$notes <- c(gaps = gaps, model$notes)
  }
  model
}

#' @export
keep_estimates.dimorphia_logistic <- function(model, found) {
  columns <- c(colnames(model$reference$values), colnames(model$reference$covariates))
  tried <- found$regressions
  found <- tried[[length(tried)]]
  terms <- c("(Intercept)", columns[found$columns])
  model$coefficients <- stats::setNames(found$coefficients, terms)
  model$covariance <- matrix(found$covariance, length(terms), dimnames = list(terms, terms))
  if (model$select == "bic") {
    name <- function(one) {
      paste(c(if (length(one$columns) == 0L) "1", columns[one$columns]), collapse = " + ")
    }
    traits <- vapply(tried, name, "")
    selection <- data.frame(traits = traits, BIC = vapply(tried, `[[`, 1, "bic"))[-length(tried), ]
    model$selection <- `rownames<-`(selection[order(selection$BIC), ], NULL)
  }
  aliased <- terms[diag(model$covariance) == 0]
  model$notes <- c(
    aliased = if (length(aliased) > 0L) {
      paste0("Left out, for repeating other traits: ", first_names(aliased), ".")
    },
    separation = if (found$is_separated) {
      "Separation: the traits tell some specimens' sex perfectly, so a weak prior keeps the coefficients finite."
    }
  )
  model
}

#' @export
sex_title.dimorphia_logistic <- function(model) {
  traits <- intersect(names(model$coefficients), names(model$traits))
  paste0(
    "Logistic regression of sex from ",
    if (length(traits) > 0L) first_few(traits) else "no trait",
    if (model$select == "bic") ", chosen by BIC"
  )
}

#' @export
print_estimates.dimorphia_logistic <- function(model) {
  writeLines("The log odds of being female, at the reference sample's own sex ratio:")
  print_first_rows(signif(model$coefficients, 4L))
}

#' @export
summary_tables.dimorphia_logistic <- function(model) {
  c(NextMethod(), list(selection = utils::head(model$selection, 8L)))
}
