#' Contrasts and least-squares means of a linear mixed model
#'
#' These take the place of lmerTest's functions of the same names. Given one of lme4's fits, each passes it on to
#' lmerTest.
#'
#' `contest()` tests linear combinations of the fixed effects: each by t, as `contest1D()` does, or together by F, as
#' `contestMD()` does.
#'
#' `ls_means()` gives the mean of each level of each term that is made of factors. It averages equally over the
#' levels of the other factors, and holds each number at its mean. `difflsmeans()` gives the differences between
#' them, with no adjustment for multiple tests. A mean that needs an empty cell is `NA`. emmeans does much more.
#'
#' @param model A fit from [lmer()].
#' @param L Numeric vector with an element for each fixed effect, a matrix of such rows, or a list of either.
#' @param rhs Numeric vector: the value of each row under the hypothesis.
#' @param joint Flag: test the rows together?
#' @param confint Flag: add confidence limits to t tests?
#' @param level Number: their level.
#' @param ddf String: `"Satterthwaite"` or `"Kenward-Roger"`. See [anova.dimorphia_mixed()].
#' @param which Character vector of terms, or `NULL` for all.
#' @param pairwise Flag: give the differences?
#' @param ... Passed on to lmerTest, for lme4's fits. Otherwise must be empty.
#' @return A data frame with a row for each test.
#' @examples
#' fit <- lmer(yield ~ Variety + nitro + (1 | Block / Variety), nlme::Oats)
#' ls_means(fit)
#' difflsmeans(fit, ddf = "Kenward-Roger")
#' contest(fit, c(0, 1, -1, 0), joint = FALSE)
#' @export
#' @rawNamespace S3method(lmerTest::contest, dimorphia_mixed, contest)
contest <- function(
  model,
  L,
  rhs = 0,
  joint = TRUE,
  confint = TRUE,
  level = 0.95,
  ddf = "Satterthwaite",
  ...
) {
  if (!is_mixed(model)) {
    return(in_lme4("contest", "lmerTest")(
      model,
      L,
      rhs = rhs,
      joint = joint,
      confint = confint,
      level = level,
      ddf = ddf,
      ...
    ))
  }
  check_no_dots(...)
  basis <- linear_basis(model, ddf)
  hypotheses <- lapply(if (is.list(L)) L else list(L), read_contrasts, model)
  if (length(hypotheses) == 0L) {
    abort("argument", "{.arg L} has no contrast.")
  }
  if (!check_flag(joint, "joint")) {
    contrasts <- do.call(rbind, hypotheses)
    level <- if (check_flag(confint, "confint")) check_number(level, "level", 0, 1)
    return(t_tests(model, contrasts, basis, level, row_values(rhs, "rhs", nrow(contrasts))))
  }
  one <- function(contrasts) {
    values <- row_values(rhs, "rhs", nrow(contrasts))
    independent <- qr(t(contrasts))
    model$beta <- model$beta - drop(MASS::ginv(contrasts) %*% values)
    f_tests(
      model,
      list(contrasts[independent$pivot[seq_len(independent$rank)], , drop = FALSE]),
      basis
    )
  }
  do.call(rbind, lapply(hypotheses, one))
}

#' @rdname contest
#' @export
#' @rawNamespace S3method(lmerTest::contest1D, dimorphia_mixed, contest1D)
contest1D <- function(
  model,
  L,
  rhs = 0,
  ddf = "Satterthwaite",
  confint = FALSE,
  level = 0.95,
  ...
) {
  contest(model, L, rhs, FALSE, confint, level, ddf, ...)
}

#' @rdname contest
#' @export
#' @rawNamespace S3method(lmerTest::contestMD, dimorphia_mixed, contestMD)
contestMD <- function(model, L, rhs = 0, ddf = "Satterthwaite", ...) {
  contest(model, L, rhs, ddf = ddf, ...)
}

#' @rdname contest
#' @export
#' @rawNamespace S3method(lmerTest::ls_means, dimorphia_mixed, ls_means)
ls_means <- function(
  model,
  which = NULL,
  level = 0.95,
  ddf = "Satterthwaite",
  pairwise = FALSE,
  ...
) {
  if (!is_mixed(model)) {
    return(in_lme4("ls_means", "lmerTest")(model, which, level, ddf, pairwise, ...))
  }
  check_no_dots(...)
  basis <- linear_basis(model, ddf)
  means <- mean_contrasts(model)
  which <- vapply(which %||% names(means), check_choice, "", "which", names(means))
  if (length(which) == 0L) {
    abort("argument", "There is no fixed factor to give the means of.")
  }
  if (check_flag(pairwise, "pairwise")) {
    means <- lapply(means[which], pairwise_contrasts)
  }
  contrasts <- estimable_contrasts(do.call(rbind, unname(means[which])), model)
  table <- t_tests(model, contrasts, basis, check_number(level, "level", 0, 1))
  heading <- sprintf(
    "Least-squares means, with %s's method and %s%% limits\n",
    basis$method,
    100 * level
  )
  new_anova(table, heading)
}

#' @rdname contest
#' @export
#' @rawNamespace S3method(lmerTest::difflsmeans, dimorphia_mixed, difflsmeans)
difflsmeans <- function(model, which = NULL, level = 0.95, ddf = "Satterthwaite", ...) {
  ls_means(model, which, level, ddf, TRUE, ...)
}

#' The `test_basis()` of a model that must be linear
#' @inheritParams test_basis
#' @noRd
linear_basis <- function(fit, ddf) {
  if (!isLMM(fit)) {
    abort(
      "unsupported",
      "Tests with degrees of freedom need a fit from {.fn lmer}.",
      i = "Use {.fn drop1} or emmeans."
    )
  }
  test_basis(fit, read_ddf(ddf, c("Satterthwaite", "Kenward-Roger")))
}

#' @param contrasts Numeric vector or matrix.
#' @inheritParams test_basis
#' @noRd
read_contrasts <- function(contrasts, fit) {
  check_numbers(contrasts, "L")
  contrasts <- rbind(contrasts, deparse.level = 0L)
  if (ncol(contrasts) != length(fit$beta)) {
    abort(
      "argument",
      "Each contrast in {.arg L} must have {length(fit$beta)} number{?s}, one for each fixed effect."
    )
  }
  contrasts
}

#' A t test of each contrast, under lmerTest's names
#' @param level Number, or `NULL` for no limits.
#' @inheritParams f_test
#' @inheritParams contest
#' @inheritParams test_basis
#' @noRd
t_tests <- function(fit, contrasts, basis, level, rhs = 0) {
  estimates <- as.vector(contrasts %*% fit$beta)
  df <- satterthwaite_df(contrasts, basis)
  tests <- wald_table(
    estimates - rhs,
    sqrt(rowSums((contrasts %*% basis$tested) * contrasts)),
    level,
    df
  )
  limits <- if (!is.null(level)) list(lower = tests$conf.low + rhs, upper = tests$conf.high + rhs)
  columns <- list(
    Estimate = estimates,
    "Std. Error" = tests$std.error,
    df = df,
    "t value" = tests$statistic
  )
  data.frame(
    c(columns, limits, list("Pr(>|t|)" = tests$p.value)),
    row.names = rownames(contrasts),
    check.names = FALSE
  )
}

#' For each term that is made of factors, a row of the model matrix for the mean of each level
#' @inheritParams test_basis
#' @noRd
mean_contrasts <- function(fit) {
  terms <- stats::delete.response(fit$fixed)
  frame <- fit$frame[names(term_variables(terms))]
  levels <- Filter(length, lapply(frame, levels_of))
  check_limit(prod(lengths(levels)) * ncol(fit$x), "numbers", "numbers")
  grid <- expand.grid(levels, KEEP.OUT.ATTRS = FALSE)
  for (name in setdiff(names(frame), names(levels))[nrow(grid) > 0L]) {
    grid[[name]] <- matrix(
      colMeans(cbind(frame[[name]])),
      nrow(grid),
      NCOL(frame[[name]]),
      byrow = TRUE
    )
  }
  uses <- as.matrix(attr(terms, "factors") > 0L)
  owned <- lapply(stats::setNames(nm = attr(terms, "term.labels")), function(label) {
    names(frame)[uses[, label]]
  })
  owned <- Filter(function(factors) all(factors %in% names(levels)), owned)
  x <- if (length(owned) > 0L) {
    stats::model.matrix(terms, structure(grid, terms = terms), attr(fit$x, "contrasts"))
  }
  lapply(owned, function(factors) {
    cells <- do.call(paste, c(unname(Map(paste0, factors, grid[factors])), sep = ":"))
    rowsum(x, cells, reorder = FALSE) * length(unique(cells)) / nrow(x)
  })
}

#' @param means Matrix with a named row for each mean.
#' @noRd
pairwise_contrasts <- function(means) {
  check_limit(choose(nrow(means), 2L) * ncol(means), "numbers", "numbers")
  pairs <- utils::combn(nrow(means), 2L)
  differences <- means[pairs[1L, ], , drop = FALSE] - means[pairs[2L, ], , drop = FALSE]
  `rownames<-`(differences, paste(rownames(means)[pairs[1L, ]], "-", rownames(means)[pairs[2L, ]]))
}

#' Contrasts of all the columns as contrasts of those that were kept, or `NA` where they need the others
#' @inheritParams f_test
#' @inheritParams test_basis
#' @noRd
estimable_contrasts <- function(contrasts, fit) {
  dropped <- attr(fit$x, "col.dropped")
  if (is.null(dropped)) {
    return(contrasts)
  }
  kept <- contrasts[, -dropped, drop = FALSE]
  implied <- kept %*% dropped_columns(fit)$coefficients
  kept[rowSums(abs(implied - contrasts[, dropped])) > 1e-6 * rowSums(abs(contrasts)), ] <- NA
  kept
}
