#' @param model A logistic sex model.
#' @param rows List of `values` and `covariates`.
#' @noRd
core_logistic <- function(model, rows) {
  values <- cbind(rows$values, rows$covariates)
  list(
    values = t(replace(values, is.na(values), Inf)),
    columns = ncol(values),
    selectable = if (model$select == "bic") ncol(rows$values) else 0L
  )
}

#' @inheritParams core_logistic
#' @param call Environment or call to name in errors.
#' @noRd
fit_logistic <- function(model, call) {
  reference <- model$reference
  columns <- colnames(cbind(reference$values, reference$covariates))
  check_magnitudes(as.data.frame(reference$values), call)
  tried <- run_core(
    core_regress_sex,
    core_study(model),
    threads = 1L,
    explain = sex_errors,
    call = call
  )
  found <- tried[[length(tried)]]
  terms <- c("(Intercept)", columns[found$columns])
  model$coefficients <- stats::setNames(found$coefficients, terms)
  model$covariance <- matrix(found$covariance, length(terms), dimnames = list(terms, terms))
  if (model$select == "bic") {
    traits <- vapply(
      tried,
      function(one) {
        paste(c(if (length(one$columns) == 0L) "1", columns[one$columns]), collapse = " + ")
      },
      ""
    )
    selection <- data.frame(traits = traits, BIC = vapply(tried, `[[`, 1, "bic"))[-length(tried), ]
    model$selection <- `rownames<-`(selection[order(selection$BIC), ], NULL)
  }
  gappy <- sum(
    !stats::complete.cases(cbind(
      0,
      reference$values[, intersect(terms, colnames(reference$values)), drop = FALSE]
    ))
  )
  aliased <- terms[diag(model$covariance) == 0]
  model$notes <- c(
    gaps = if (gappy > 0L) {
      paste(
        "The equation for complete specimens leaves out",
        gappy,
        "with gaps, which serve only those for fewer traits."
      )
    },
    aliased = if (length(aliased) > 0L) {
      paste0("Left out, for repeating other traits: ", first_few(paste0("`", aliased, "`")), ".")
    },
    separation = if (found$is_separated) {
      "Separation: the traits tell some specimens' sex perfectly, so a weak prior keeps the coefficients finite."
    }
  )
  model
}
