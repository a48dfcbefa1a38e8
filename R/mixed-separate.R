#' A separate regression in each group
#'
#' This takes the place of lme4's `lmList()`. It shows how much the groups differ before a mixed model pools them.
#'
#' @param formula Formula such as `size ~ age | individual`.
#' @param data Data frame.
#' @param family A family, its function or its name, for [glm()]. By default the fits are from [lm()].
#' @param pool Flag: do the groups share a residual sd? By default they do in `summary()`, if the family has one, and
#'   do not in `confint()`, as in lme4.
#' @param warn Flag: warn of the groups that could not be fitted, and have `NULL` in their place, and of those that
#'   lack a coefficient?
#' @param object The result.
#' @param parm Character or integer vector of coefficients. By default, all.
#' @param level Number: the confidence level.
#' @inheritParams lmer
#' @return A list of fits, with the methods of [nlme::lmList()], such as `coef()`, `summary()`, `fitted()` and
#'   `predict()`, and with `tidy()` and `plot()`. `confint()` gives an array of groups by limits by coefficients,
#'   which are Wald's.
#' @examples
#' children <- lmList(distance ~ I(age - 11) | Subject, nlme::Orthodont)
#' head(coef(children))
#' plot(children)
#' @export
lmList <- function(
  formula,
  data,
  family = NULL,
  subset,
  weights,
  na.action,
  offset,
  pool = NULL,
  warn = TRUE
) {
  formula <- mixed_formula(formula, parent.frame())
  check_data(data)
  bar <- formula[[3L]]
  if (!rlang::is_call(bar, "|", 2L)) {
    abort(
      "formula",
      "{.arg formula} must end with its groups, as in {.code size ~ age | individual}."
    )
  }
  family <- if (!is.null(family)) read_family(family, parent.frame())
  quoted <- row_arguments(
    rlang::enquos(subset = subset, weights = weights, offset = offset),
    formula,
    data
  )
  origin <- record_inputs(match.call(), quoted, names(data))
  fixed <- `[[<-`(origin$inputs$formula, 3L, bar[[2L]])
  if ("." %in% all.vars(fixed)) {
    fixed <- stats::formula(read_terms(fixed, data = data[!names(data) %in% all.vars(bar[[3L]])]))
  }
  frame <- mixed_frame(list(fixed = fixed, bars = list(`[[<-`(bar, 2L, 1))), origin$inputs)$frame
  group <- grouping_factor(bar[[3L]], frame)
  check_limit(nlevels(group), "samples", "groups")
  fits <- fit_groups(fixed_frame(fixed, frame), group, family, origin$inputs[["offset"]])
  failed <- vapply(fits, is.null, TRUE)
  if (all(failed)) {
    abort("data", "No group could be fitted by itself.")
  }
  if (check_flag(warn, "warn") && any(failed)) {
    warn(
      "failed",
      "These groups could not be fitted: {first_few(names(fits)[failed], quote = TRUE)}."
    )
  }
  is_aliased <- vapply(fits, function(fit) anyNA(fit$coefficients), TRUE)
  if (warn && any(is_aliased)) {
    warn(
      "aliased",
      "Some coefficients can't be estimated in {first_few(names(fits)[is_aliased], quote = TRUE)}.",
      i = "They are {.code NA}, and the others there may not mean what they do in the other groups."
    )
  }
  structure(
    fits,
    call = origin$call,
    inputs = origin$inputs,
    dims = list(N = nrow(frame), M = length(fits)),
    groupsForm = rlang::new_formula(NULL, bar[[3L]], environment(fixed)),
    groups = ordered(group),
    na.action = attr(frame, "na.action"),
    origOrder = match(unique(group), levels(group)),
    level = 1L,
    pool = check_flag(pool %||% has_scale(list(family = family)), "pool"),
    class = c("dimorphia_separate", "lmList")
  )
}

#' Each group's fit, as `lm()` or `glm()` gives it, or `NULL` if it has none
#'
#' The groups share one model matrix, which is most of the cost of a small fit.
#'
#' @param frame Data frame from `fixed_frame()`.
#' @param group Factor.
#' @param family Family object, or `NULL`.
#' @param given Quosure of the `offset` argument, or `NULL`. `predict()` of a fit finds it in the call.
#' @noRd
fit_groups <- function(frame, group, family, given) {
  terms <- attr(frame, "terms")
  x <- design_matrix(terms, frame, NULL)
  labels <- rownames(frame)
  y <- stats::model.response(frame)
  if (is.null(family)) {
    y[] <- frame_numbers(y, names(frame)[[1L]], frame)
  }
  weights <- if (!is.null(frame[["(weights)"]])) frame_weights(frame)
  offset <- stats::model.offset(frame)
  shared <- list(
    contrasts = attr(x, "contrasts"),
    xlevels = stats::.getXlevels(terms, frame),
    call = call(if (is.null(family)) "lm" else "glm", formula = stats::formula(terms)),
    terms = terms
  )
  shared$call$offset <- if (!is.null(given)) rlang::quo_squash(given)
  linear <- function(rows, own) {
    design <- `attr<-`(x[rows, , drop = FALSE], "assign", attr(x, "assign"))
    fit <- if (is.null(weights)) {
      stats::lm.fit(design, y[rows], offset[rows])
    } else {
      stats::lm.wfit(design, y[rows], weights[rows], offset[rows])
    }
    fit$offset <- offset[rows]
    `class<-`(c(fit, shared, list(model = own)), "lm")
  }
  lapply(split(seq_along(group), group), function(rows) {
    if (!is.null(weights) && all(weights[rows] == 0)) {
      return(NULL)
    }
    own <- lapply(frame, take_rows, rows)
    own <- structure(own, row.names = labels[rows], class = "data.frame", terms = terms)
    tryCatch(
      if (is.null(family)) {
        linear(rows, own)
      } else {
        replace(stats::glm(own, family), "call", shared["call"])
      },
      error = function(error) NULL
    )
  })
}

#' @export
#' @rawNamespace S3method(update, dimorphia_separate, update_result)
refit_plan.dimorphia_separate <- function(object, formula, changed) {
  plan <- new_refit_plan(attributes(object), lmList, NULL)
  if (!is.null(formula)) {
    old <- plan$inputs$formula
    right <- formula[[length(formula)]]
    group <- if (rlang::is_call(right, "|")) {
      replace_names(right[[3L]], list(. = old[[3L]][[3L]]))
    } else {
      old[[3L]][[3L]]
    }
    formula[[length(formula)]] <- if (rlang::is_call(right, "|")) right[[2L]] else right
    new <- stats::update.formula(`[[<-`(old, 3L, old[[3L]][[2L]]), formula)
    plan$formula$formula <- `[[<-`(new, 3L, call("|", new[[3L]], group))
  }
  plan
}

#' @export
formula.dimorphia_separate <- function(x, ...) {
  attr(x, "inputs")$formula
}

#' @export
fitted.dimorphia_separate <- function(object, ...) {
  by_fitted_row(object, fitted, ...)
}

#' @export
residuals.dimorphia_separate <- function(object, ...) {
  by_fitted_row(object, residuals, ...)
}

#' @export
predict.dimorphia_separate <- function(object, newdata = NULL, type = c("link", "response"), ...) {
  check_no_dots(...)
  type <- match_choice(type, "type", c("link", "response"))
  one <- function(fit, ...) predict(fit, ..., type = if (is.null(fit$family)) "response" else type)
  if (is.null(newdata)) {
    return(by_fitted_row(object, one))
  }
  check_data(newdata, "newdata")
  offset <- attr(object, "inputs")[["offset"]]
  if (!is.null(attr(object, "call")$offset) && !any(all.vars(offset) %in% names(newdata))) {
    abort(
      "data",
      "The model's {.arg offset} must be written in terms of columns of {.arg newdata}."
    )
  }
  side <- attr(object, "groupsForm")
  group <- grouping_factor(side[[2L]], read_frame(side, newdata)$data)
  values <- stats::setNames(rep(NA_real_, nrow(newdata)), rownames(newdata))
  for (name in intersect(levels(group), names(Filter(length, unclass(object))))) {
    values[group %in% name] <- one(object[[name]], newdata[group %in% name, , drop = FALSE])
  }
  values
}

#' What each group's fit gives for its rows, in the order of the data
#' @param method Function of a fit.
#' @param ... Its other arguments.
#' @inheritParams separate_table
#' @noRd
by_fitted_row <- function(fits, method, ...) {
  groups <- attr(fits, "groups")
  each <- lapply(unclass(fits), function(fit) if (is.null(fit)) NA_real_ else method(fit, ...))
  values <- stats::setNames(double(length(groups)), groups)
  split(values, groups) <- each
  stats::naresid(attr(fits, "na.action"), values)
}

#' @export
sigma.dimorphia_separate <- function(object, ...) {
  fits <- Filter(length, unclass(object))
  if (!has_scale(fits[[1L]])) {
    return(1)
  }
  # These are Pearson's residuals, from which summary.glm() takes a dispersion too.
  squares <- vapply(fits, function(fit) sum((fit$weights %||% 1) * fit$residuals^2), 1)
  sqrt(sum(squares) / sum(vapply(fits, `[[`, 1, "df.residual")))
}

# nlme pools the residuals without their weights, and can't pool those of glm().
#' @export
summary.dimorphia_separate <- function(object, pool = attr(object, "pool"), ...) {
  check_no_dots(...)
  fits <- Filter(length, unclass(object))
  pool <- check_flag(pool, "pool") && has_scale(fits[[1L]])
  found <- suppressWarnings(summary(`class<-`(object, "lmList"), pool = FALSE))
  table <- separate_table(object, NULL, pool)
  terms <- unique(table$term)
  tests <- unlist(table[c("estimate", "std.error", "statistic", "p.value")])
  found$coefficients <- array(
    aperm(array(tests, c(length(terms), length(object), 4L)), c(2L, 3L, 1L)),
    c(length(object), 4L, length(terms)),
    list(names(object), colnames(found$coefficients), terms)
  )
  if (pool) {
    pooled <- list(
      pool = TRUE,
      df.residual = sum(vapply(fits, df.residual, 1)),
      RSE = sigma(object)
    )
    found[names(pooled)] <- pooled
  }
  found
}

#' @rdname lmList
#' @export
confint.dimorphia_separate <- function(object, parm, level = 0.95, pool = FALSE, ...) {
  check_no_dots(...)
  table <- separate_table(object, level, check_flag(pool, "pool"))
  terms <- unique(table$term)
  limits <- array(c(table$conf.low, table$conf.high), c(length(terms), length(object), 2L))
  limits <- aperm(limits, c(2L, 3L, 1L))
  dimnames(limits) <- list(names(object), names(interval_tails(level)), terms)
  wanted <- if (missing(parm)) terms else choose_parameters(parm, terms)
  structure(limits[,, wanted, drop = FALSE], class = c("dimorphia_separate_limits", "array"))
}

#' Each group's coefficients, with Wald tests and limits
#' @param fits List from `lmList()`.
#' @inheritParams lmList
#' @noRd
separate_table <- function(fits, level, pool) {
  fitted <- Filter(length, unclass(fits))
  terms <- names(coef(fitted[[1L]]))
  is_scaled <- has_scale(fitted[[1L]])
  shared <- if (pool || !is_scaled) sigma(fits)
  each <- function(part) {
    values <- matrix(NA_real_, length(terms), length(fits))
    values[, lengths(fits) > 0L] <- vapply(fitted, part, double(length(terms)))
    stats::setNames(c(values), rep(terms, length(fits)))
  }
  errors <- each(function(fit) {
    found <- suppressWarnings(summary(fit))
    (shared %||% found[["sigma"]] %||% sqrt(found$dispersion)) *
      sqrt(diag(found$cov.unscaled))[terms]
  })
  df <- each(function(fit) rep(fit$df.residual, length(terms)))
  df <- if (!is_scaled) {
    Inf
  } else if (pool) {
    sum(df, na.rm = TRUE) / length(terms)
  } else {
    unname(df)
  }
  cbind(
    group = rep(names(fits), each = length(terms)),
    wald_table(each(coef), errors, level, ifelse(df > 0, df, NA))
  )
}

#' @export
tidy.dimorphia_separate <- function(x, conf.level = 0.95, ...) {
  separate_table(x, conf.level, attr(x, "pool"))
}

#' @export
glance.dimorphia_separate <- function(x, ...) {
  glance_row(x, nobs = attr(x, "dims")$N, groups = length(x), sigma = sigma(x))
}

#' @exportS3Method ggplot2::autoplot
#' @rawNamespace S3method(plot, dimorphia_separate, plot_result)
autoplot.dimorphia_separate <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object)
  table[c("panel", "term")] <- table[c("term", "group")]
  interval_plot(table, "Each group's own estimate, with its 95% interval", NULL, object)
}

#' @export
print.dimorphia_separate_limits <- function(x, ...) {
  print(unclass(x), ...)
  invisible(x)
}

#' @exportS3Method ggplot2::autoplot
#' @rawNamespace S3method(plot, dimorphia_separate_limits, plot_result)
autoplot.dimorphia_separate_limits <- function(object, ...) {
  table <- tidy(object)
  table[c("panel", "term")] <- table[c("term", "group")]
  table$estimate <- (table$conf.low + table$conf.high) / 2
  interval_plot(table, "Each group's own estimate, with its interval", NULL, object)
}

#' @export
tidy.dimorphia_separate_limits <- function(x, ...) {
  table <- expand.grid(group = rownames(x), term = dimnames(x)[[3L]], stringsAsFactors = FALSE)
  data.frame(table, conf.low = c(x[, 1L, ]), conf.high = c(x[, 2L, ]))
}

#' @export
glance.dimorphia_separate_limits <- function(x, ...) {
  glance_row(x, groups = nrow(x))
}

#' @export
method_sentences.dimorphia_separate <- function(fit) {
  sprintf(
    "The model %s was fitted to each of %s apart%s.",
    deparse1(stats::formula(fit)),
    count_of(length(fit), "group"),
    if (attr(fit, "pool")) ", with a pooled residual variance" else ""
  )
}
