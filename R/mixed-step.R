#' Tests of random terms, and backward elimination
#'
#' These take the place of lmerTest's functions of the same names. Given one of lme4's fits, each passes it on to
#' lmerTest. For any other model, `step()` is [stats::step()].
#'
#' `ranova()` takes away each random term in turn, or each slope of one, and gives a likelihood-ratio test by the
#' model's own criterion. The tests are conservative, since a variance of zero is on the boundary.
#'
#' `step()` removes the least significant random term until all that are left are significant. It then does the same
#' for the fixed terms that no other contains, by F tests. The p-values of the model that it finds take no account of
#' the search, and so overstate the evidence.
#'
#' @param model,object A fit from [lmer()].
#' @param reduce.terms Flag: take slopes from a term one at a time? If not, or if it has a structure, it goes whole.
#' @param ddf String: `"Satterthwaite"` or `"Kenward-Roger"`. See [anova.dimorphia_mixed()].
#' @param alpha.random,alpha.fixed Numbers: a term with a larger p-value is removed.
#' @param reduce.fixed,reduce.random Flags: remove any terms of that kind?
#' @param keep Character vector of fixed terms that must stay, or `NULL`.
#' @param x The result of `step()`.
#' @param ... Passed on, for other packages' fits. Otherwise must be empty.
#' @return `ranova()` gives a data frame of class `anova`. `step()` gives a list of two such tables, `random` and
#'   `fixed`, whose column `Eliminated` has the order of removal. `get_model()` gives the model that it found, which
#'   is from [lm()] if no random term is left.
#' @examples
#' fit <- lmer(yield ~ Variety * nitro + (1 | Block / Variety), nlme::Oats)
#' ranova(fit)
#' search <- step(fit)
#' search
#' fixef(get_model(search))
#' @export
ranova <- function(model, reduce.terms = TRUE, ...) {
  if (!is_mixed(model)) {
    return(in_lme4("ranova", "lmerTest")(model, reduce.terms, ...))
  }
  check_no_dots(...)
  table <- random_tests(model, random_reductions(model, check_flag(reduce.terms, "reduce.terms")))
  heading <- c(
    "ANOVA-like table for random-effects: Single term deletions",
    "\nModel:",
    deparse1(model$formula)
  )
  new_anova(table, heading)
}

#' A named list of the fits with one random term, or one slope, fewer
#' @param by_slope Flag: take slopes one at a time?
#' @inheritParams term_labels
#' @noRd
random_reductions <- function(fit, by_slope = TRUE) {
  if (!isLMM(fit)) {
    abort(
      "unsupported",
      "This needs a fit from {.fn lmer}.",
      i = "Compare two fits with {.fn anova}."
    )
  }
  bars <- find_bars(fit$formula[[3L]])
  reduced <- list()
  for (j in seq_along(bars)) {
    bar <- bars[[j]]
    left <- stats::terms(rlang::new_formula(NULL, bare_bar(bar)[[2L]]))
    slopes <- if (by_slope && !is_structured(bar)) stats::drop.scope(left)
    if (length(slopes) == 0L) {
      reduced[[bar_labels(list(bar))]] <- bars[-j]
    }
    for (slope in slopes) {
      rest <- lapply(setdiff(attr(left, "term.labels"), slope), str2lang)
      smaller <- `[[<-`(
        bar,
        2L,
        if (length(rest) == 0L) 1 else sum_of(c(if (attr(left, "intercept") == 0L) 0, rest))
      )
      reduced[[paste(slope, "in", bar_labels(list(bar)))]] <- unique(replace(
        bars,
        j,
        list(smaller)
      ))
    }
  }
  lapply(reduced, function(bars) {
    if (length(bars) > 0L) with_terms(fit, bars = bars) else without_random(fit)
  })
}

#' The same model from `lm()`, on the same rows, with no random term
#' @inheritParams with_terms
#' @noRd
without_random <- function(fit, labels = attr(fit$fixed, "term.labels")) {
  formula <- fit$formula
  formula[[3L]] <- sum_of(fixed_terms(fit, labels)) %||% 1
  frame <- fixed_frame(formula, fit$frame)
  coding <- attr(fit$x, "contrasts")
  coding <- coding[names(coding) %in% names(frame)]
  linear <- stats::lm(frame, contrasts = if (length(coding) > 0L) coding)
  shared <- as.list(fit$call)[intersect(c("data", "subset", "weights", "offset"), names(fit$call))]
  linear$call <- as.call(c(quote(lm), formula = `attributes<-`(formula, NULL), shared))
  linear
}

#' The likelihood-ratio test of a fit against each of some smaller ones
#' @param reduced Named list of fits.
#' @inheritParams term_labels
#' @noRd
random_tests <- function(fit, reduced) {
  likelihoods <- lapply(c(list("<none>" = fit), reduced), logLik, REML = fit$reml)
  size <- vapply(likelihoods, attr, 1, "df")
  values <- vapply(likelihoods, `[[`, 1, 1L)
  table <- data.frame(npar = size, logLik = values, AIC = 2 * (size - values))
  table$LRT <- c(NA, 2 * (values[[1L]] - values[-1L]))
  table$Df <- c(NA, size[[1L]] - size[-1L])
  table[["Pr(>Chisq)"]] <- chi_squared_p(table$LRT, table$Df)
  table
}

#' @rdname ranova
#' @export
step <- function(object, ...) {
  UseMethod("step")
}

#' @export
step.default <- function(object, ...) {
  if (!is.object(object)) {
    abort("argument", "{.arg object} must be a fitted model, not {describe(object)}.")
  }
  # Both look for the model's data where they were called.
  call <- sys.call()
  call[[1L]] <- if (inherits(object, "merMod")) in_lme4("step", "lmerTest") else stats::step
  call <- match.call(step, call, envir = parent.frame())
  call$object <- object
  eval(call, parent.frame())
}

#' @rdname ranova
#' @export
#' @rawNamespace S3method(lmerTest::step, dimorphia_mixed)
step.dimorphia_mixed <- function(
  object,
  ddf = "Satterthwaite",
  alpha.random = 0.1,
  alpha.fixed = 0.05,
  reduce.fixed = TRUE,
  reduce.random = TRUE,
  keep = NULL,
  ...
) {
  check_no_dots(...)
  ddf <- linear_basis(object, ddf)$method
  keep <- vapply(keep, check_choice, "", "keep", attr(object$fixed, "term.labels"))
  alphas <- c(check_share(alpha.random, "alpha.random"), check_share(alpha.fixed, "alpha.fixed"))
  alphas[
    !c(check_flag(reduce.random, "reduce.random"), check_flag(reduce.fixed, "reduce.fixed"))
  ] <- 1
  random <- eliminate(object, alphas[[1L]], function(fit) {
    reduced <- if (is_mixed(fit)) random_reductions(fit)
    list(table = if (is_mixed(fit)) random_tests(fit, reduced)[-1L, ], without = function(name) {
      reduced[[name]]
    })
  })
  fixed <- eliminate(
    random$model,
    alphas[[2L]],
    function(fit) fixed_reductions(fit, object, ddf),
    keep
  )
  first <- cbind(Eliminated = NA, random_tests(object, NULL))
  method <- if (is_mixed(fixed$model)) paste("Degrees of freedom method:", ddf, "\n")
  structure(
    list(
      random = new_anova(rbind(first, random$table), "Backward reduced random-effect table:\n"),
      fixed = new_anova(fixed$table, c("Backward reduced fixed-effect table:", method))
    ),
    model = fixed$model,
    methods = c(
      method_sentences(migrate(object)),
      sprintf(
        "Terms were then removed one by one, at the levels %g for random and %g for fixed ones, which left %s.",
        alpha.random,
        alpha.fixed,
        deparse1(stats::formula(fixed$model))
      )
    ),
    class = "dimorphia_step"
  )
}

#' The `table` of F tests of the fixed terms that could go, and a function that fits `without` one
#' @param fit A fit from `lmer()` or `lm()`.
#' @param original The mixed model that it came from.
#' @inheritParams test_basis
#' @noRd
fixed_reductions <- function(fit, original, ddf) {
  labels <- attr(stats::terms(fit), "term.labels")
  if (is_mixed(fit)) {
    list(table = drop1(fit, ddf = ddf), without = function(name) {
      with_terms(fit, setdiff(labels, name))
    })
  } else {
    list(table = drop1(fit, test = "F")[-1L, ], without = function(name) {
      without_random(original, setdiff(labels, name))
    })
  }
}

#' Remove the term with the largest p-value while that is above `alpha`. Gives the `model` and the `table` of tests
#' @param reductions Function of a fit, such as `fixed_reductions()`. Its table ends with the p-values.
#' @param alpha Number.
#' @inheritParams step.dimorphia_mixed
#' @inheritParams term_labels
#' @noRd
eliminate <- function(fit, alpha, reductions, keep = NULL) {
  gone <- NULL
  repeat {
    found <- reductions(fit)
    table <- as.data.frame(found$table)
    p <- if (nrow(table) > 0L) replace(table[[ncol(table)]], rownames(table) %in% keep, NA)
    if (!any(p > alpha, na.rm = TRUE)) {
      return(list(model = fit, table = rbind(gone, cbind(Eliminated = double(nrow(table)), table))))
    }
    gone <- rbind(gone, cbind(Eliminated = NROW(gone) + 1, table[which.max(p), ]))
    fit <- found$without(rownames(table)[[which.max(p)]])
  }
}

#' @export
print.dimorphia_step <- function(x, ...) {
  for (table in Filter(nrow, x)) {
    print(table, ...)
    writeLines("")
  }
  writeLines(c("Model found:", deparse1(stats::formula(get_model(x)))))
  invisible(x)
}

#' @rdname ranova
#' @export
#' @rawNamespace S3method(lmerTest::get_model, dimorphia_step, get_model)
get_model <- function(x, ...) {
  if (!inherits(x, c("dimorphia_step", "step_list"))) {
    abort("argument", "{.arg x} must come from {.fn step}, not {describe(x)}.")
  }
  attr(x, "model")
}

#' @export
tidy.dimorphia_step <- function(x, ...) {
  rows <- function(table, effect) {
    p <- if (nrow(table) > 0L) table[[ncol(table)]] else double()
    data.frame(
      effect = rep(effect, nrow(table)),
      term = rownames(table),
      eliminated = table$Eliminated,
      p.value = p
    )
  }
  rbind(rows(x$random[-1L, ], "random"), rows(x$fixed, "fixed"))
}

#' @export
glance.dimorphia_step <- function(x, ...) {
  glance_row(
    x,
    eliminated = sum(tidy(x)$eliminated > 0),
    formula = deparse1(stats::formula(get_model(x)))
  )
}

#' @exportS3Method ggplot2::autoplot
#' @rawNamespace S3method(plot, dimorphia_step, plot_result)
autoplot.dimorphia_step <- function(object, ...) {
  table <- tidy(object)
  table$panel <- ifelse(table$eliminated > 0, "Removed", "Kept")
  interval_plot(cbind(table, estimate = table$p.value), "p-value at its last test", 0, object) +
    ggplot2::expand_limits(x = 1)
}
