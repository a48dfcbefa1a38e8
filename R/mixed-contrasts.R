#' What Satterthwaite's degrees of freedom need of a linear model
#' @param fit A linear mixed model.
#' @return A list of the fixed effects' `covariance`, and its `slopes`: a matrix for each independent
#'   standard error of the variance parameters, side by side.
#' @noRd
covariance_slopes <- function(fit) {
  request <- list(model = core_model(fit), estimates = core_estimates(fit), precisions = double())
  slopes <- run_mixed(core_covariance_slopes, fit, request)
  list(covariance = fit$covariance, slopes = matrix(slopes, length(fit$beta)))
}

#' Satterthwaite's degrees of freedom: twice a variance's square, over the variance of its estimate
#'
#' emmeans calls this with only base R in reach.
#'
#' @param contrasts Numeric vector, or matrix with a contrast in each row.
#' @param basis List from `covariance_slopes()`.
#' @noRd
satterthwaite_df <- function(contrasts, basis) {
  size <- nrow(basis$covariance)
  contrasts <- matrix(contrasts, ncol = size)
  changed <- contrasts %*% basis$slopes
  variances <- rowSums((contrasts %*% basis$covariance) * contrasts)
  one <- function(i) 2 / sum((contrasts[i, ] %*% matrix(changed[i, ], size) / variances[[i]])^2)
  vapply(seq_along(variances), one, 1)
}

#' The denominator degrees of freedom of an F test (Fai and Cornelius 1996)
#'
#' They give F the mean of an average of independent squared t statistics.
#'
#' @inheritParams wald_statistic
#' @inheritParams satterthwaite_df
#' @noRd
denominator_df <- function(contrasts, basis) {
  if (nrow(contrasts) == 0L) {
    return(NA_real_)
  }
  axes <- eigen(contrasts %*% basis$covariance %*% t(contrasts), symmetric = TRUE)$vectors
  each <- satterthwaite_df(crossprod(axes, contrasts), basis)
  if (diff(range(each)) < 1e-4 * min(each)) {
    return(mean(each))
  }
  expected <- sum(each / (each - 2))
  if (any(each <= 2)) 2 else 2 * expected / (expected - length(each))
}

#' The hypothesis of each fixed term, as a matrix of contrasts
#' @param fit A mixed model.
#' @param type Whole number. 1 tests a term after those before it, and 2 after all that do not contain it.
#' @param root Matrix whose cross-product says what "after" means: X, or a root of the precision of the
#'   coefficients.
#' @noRd
sequential_contrasts <- function(fit, type, root) {
  owner <- attr(fit$x, "assign")
  uses <- attr(fit$fixed, "factors") > 0L
  labels <- attr(fit$fixed, "term.labels")
  root <- qr.R(qr(root, tol = 0))
  of_term <- function(term) {
    containing <- which(colSums(uses[uses[, term], , drop = FALSE]) == sum(uses[, term]))
    later <- owner != term & if (type == 1L) owner > term else owner %in% containing
    places <- order(later, owner == term)
    triangle <- qr.R(qr(root[, places, drop = FALSE], tol = 0))
    (triangle / diag(triangle))[owner[places] == term, order(places), drop = FALSE]
  }
  stats::setNames(lapply(seq_along(labels), of_term), labels)
}

#' Type III hypotheses: those that each term's coefficients state when every factor sums to zero
#' @inheritParams sequential_contrasts
#' @noRd
marginal_contrasts <- function(fit) {
  if (!is.null(attr(fit$x, "col.dropped"))) {
    abort(
      "unsupported",
      "Type III tests are not defined when columns were dropped.",
      i = "Use {.code type = 2}."
    )
  }
  coding <- lapply(attr(fit$x, "contrasts"), function(contrast) "contr.sum")
  centred <- stats::model.matrix(fit$fixed, fit$frame, if (length(coding) > 0L) coding)
  recoding <- qr.coef(qr(centred, tol = 0), fit$x)
  labels <- attr(fit$fixed, "term.labels")
  of_term <- function(term) {
    rows <- recoding[attr(centred, "assign") == term, , drop = FALSE]
    qr.coef(qr(rows[, attr(fit$x, "assign") == term, drop = FALSE]), rows)
  }
  stats::setNames(lapply(seq_along(labels), of_term), labels)
}

#' A root of the precision of the coefficients
#' @inheritParams wald_statistic
#' @noRd
precision_root <- function(covariance) {
  backsolve(chol(covariance), diag(nrow(covariance)), transpose = TRUE)
}
