#' What the tests of a model's fixed effects rest on
#' @param fit A mixed model.
#' @param ddf String from `read_ddf()`. Only a linear model has degrees of freedom.
#' @param covariance Matrix: that of the fixed effects.
#' @return A list of the `method`, the fixed effects' `covariance`, and the `tested` one, which Kenward and Roger
#'   adjust. With degrees of freedom it has the `derivatives` of the former: a matrix for each independent standard
#'   error of the variance parameters, side by side.
#' @noRd
test_basis <- function(fit, ddf = "Satterthwaite", covariance = fit$covariance) {
  basis <- list(
    method = if (isLMM(fit)) ddf else "lme4",
    covariance = covariance,
    tested = covariance
  )
  if (ddf == "Kenward-Roger" && !fit$reml) {
    abort("argument", "Kenward and Roger's method needs a linear model that was fitted by REML.")
  }
  if (basis$method == "lme4") {
    return(basis)
  }
  request <- list(model = core_model(fit), estimates = core_estimates(fit), precisions = double())
  if (ddf == "Kenward-Roger") {
    found <- run_mixed(core_kenward_roger, fit, request)
    basis$tested[] <- found$covariance
    derivatives <- found$derivatives
  } else {
    derivatives <- run_mixed(core_covariance_derivatives, fit, request)
  }
  c(basis, list(derivatives = matrix(derivatives, length(fit$beta))))
}

#' The method of degrees of freedom, in full
#' @param ddf String.
#' @param choices Character vector.
#' @noRd
read_ddf <- function(ddf, choices = c("Satterthwaite", "Kenward-Roger", "lme4")) {
  place <- if (rlang::is_string(ddf)) pmatch(tolower(ddf), tolower(choices)) else NA
  check_choice(if (is.na(place)) ddf else choices[[place]], "ddf", choices)
}

#' The F test of a hypothesis: its `statistic`, its denominator `df`, and the Wald statistic that is `unscaled`
#' @param contrasts Matrix with a contrast in each row.
#' @param beta Numeric vector: the fixed effects, less any that meet the hypothesis.
#' @inheritParams satterthwaite_df
#' @noRd
f_test <- function(contrasts, beta, basis) {
  unscaled <- wald_statistic(contrasts, beta, basis$tested) / nrow(contrasts)
  found <- if (nrow(contrasts) == 0L || basis$method == "lme4") {
    c(df = NA, scale = 1)
  } else if (basis$method == "Kenward-Roger" && nrow(contrasts) > 1L) {
    kenward_roger_f(contrasts, basis)
  } else {
    c(df = denominator_df(contrasts, basis), scale = 1)
  }
  c(statistic = found[["scale"]] * unscaled, df = found[["df"]], unscaled = unscaled)
}

#' The `df` and `scale` that give Kenward and Roger's (1997) F the right mean and variance
#'
#' For one contrast they come to Satterthwaite's formula, and a scale of 1.
#'
#' @inheritParams f_test
#' @noRd
kenward_roger_f <- function(contrasts, basis) {
  q <- nrow(contrasts)
  whitened <- backsolve(
    chol(contrasts %*% basis$covariance %*% t(contrasts)),
    contrasts,
    transpose = TRUE
  )
  changes <- array(
    whitened %*% basis$derivatives,
    c(q, ncol(contrasts), ncol(basis$derivatives) / ncol(contrasts))
  )
  changes <- apply(changes, 3L, tcrossprod, whitened)
  a1 <- sum(colSums(changes[diag(q) == 1, , drop = FALSE])^2)
  a2 <- sum(changes^2)
  b <- (a1 + 6 * a2) / (2 * q)
  g <- ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
  c123 <- c(g, q - g, q + 2 - g) / (3 * q + 2 * (1 - g))
  shrinkage <- c(1 - a2 / q, 1 - c123[[2L]] * b)
  # With exactly 2 degrees of freedom F has no mean, and both of these vanish together.
  if (all(abs(shrinkage) < 1e-6)) {
    return(c(df = 2, scale = 1))
  }
  rho <- (shrinkage[[1L]] / shrinkage[[2L]])^2 * (1 + c123[[1L]] * b) / (1 - c123[[3L]] * b) / q
  df <- 4 + (q + 2) / (q * rho - 1)
  c(df = df, scale = df * shrinkage[[1L]] / (df - 2))
}

#' Satterthwaite's degrees of freedom: twice a variance's square, over the variance of its estimate
#'
#' emmeans calls this with only base R in reach.
#'
#' @param contrasts Numeric vector, or matrix with a contrast in each row.
#' @param basis List from `test_basis()`.
#' @noRd
satterthwaite_df <- function(contrasts, basis) {
  size <- nrow(basis$covariance)
  contrasts <- matrix(contrasts, ncol = size)
  changed <- contrasts %*% basis$derivatives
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
  labels <- attr(fit$fixed, "term.labels")
  root <- qr.R(qr(root, tol = 0))
  of_term <- function(term) {
    later <- owner != term &
      if (type == 1L) owner > term else owner %in% containing_terms(fit, term)
    places <- order(later, owner == term)
    triangle <- qr.R(qr(root[, places, drop = FALSE], tol = 0))
    (triangle / diag(triangle))[owner[places] == term, order(places), drop = FALSE]
  }
  stats::setNames(lapply(seq_along(labels), of_term), labels)
}

#' The places of the fixed terms that have all of one's variables, itself among them
#' @param term Whole number.
#' @inheritParams sequential_contrasts
#' @noRd
containing_terms <- function(fit, term) {
  uses <- attr(fit$fixed, "factors") > 0L
  which(colSums(uses[uses[, term], , drop = FALSE]) == sum(uses[, term]))
}

#' Type II hypotheses: what each term adds to all those that do not contain it
#' @inheritParams sequential_contrasts
#' @noRd
adjusted_contrasts <- function(fit) {
  aliases <- dropped_columns(fit)
  of_term <- function(rows, term) {
    containing <- containing_terms(fit, term)
    if (length(containing) == 1L) {
      rows <- diag(ncol(rows))[attr(fit$x, "assign") == term, , drop = FALSE]
    }
    # The other terms' dropped columns would take this one's place, as sites do that of their regions.
    others <- aliases$coefficients[, !aliases$owner %in% containing, drop = FALSE]
    if (length(others) == 0L || nrow(rows) == 0L) {
      return(rows)
    }
    # In units of the columns' lengths, one tolerance suits any data.
    sizes <- sqrt(colSums(fit$x^2))
    scaled <- rows / sqrt(colSums(t(rows^2) / sizes^2))
    lengths <- sqrt(colSums((others * sizes)^2)) + .Machine$double.xmin
    found <- svd(sweep(scaled %*% others, 2L, lengths, "/"), nu = nrow(rows))
    is_own <- seq_len(nrow(rows)) > sum(found$d > 1e-7)
    if (all(is_own)) rows else crossprod(found$u[, is_own, drop = FALSE], scaled)
  }
  hypotheses <- sequential_contrasts(fit, 2L, fit$x)
  Map(of_term, hypotheses, seq_along(hypotheses))
}

#' The columns of X that were dropped: their `coefficients` on those that were kept, and each one's term, its `owner`
#' @inheritParams sequential_contrasts
#' @noRd
dropped_columns <- function(fit) {
  dropped <- attr(fit$x, "col.dropped")
  if (is.null(dropped)) {
    return(list(coefficients = matrix(0, ncol(fit$x), 0L), owner = integer()))
  }
  whole <- stats::model.matrix(fit$fixed, fit$frame, attr(fit$x, "contrasts"))
  list(
    coefficients = qr.coef(qr(fit$x, tol = 0), whole[, dropped, drop = FALSE]),
    owner = attr(whole, "assign")[dropped]
  )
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
