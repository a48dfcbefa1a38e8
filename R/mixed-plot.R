#' Diagnostic plots of a mixed model
#'
#' `lattice::dotplot()` and `lattice::qqmath()` of [ranef()], `qqmath()` of a fit, and
#' `lattice::xyplot()` of a profile draw these plots too.
#'
#' @param object A fit from [lmer()] or [glmer()], its [ranef()] or its `profile()`.
#' @param form Formula of what to plot, or `NULL` for the plot that `type` names. In it `.` is the fit,
#'   as in `resid(., scaled = TRUE) ~ fitted(.) | site`, and the data's columns can be used. A factor
#'   on either side gives box plots.
#' @param type String: `"residuals"` or `"scale"` for the scaled Pearson residuals, or the roots of their
#'   sizes, against the fitted values; `"qq"` for their normal quantile plot; or `"effects"` for the
#'   random effects with 95% intervals. lattice's `c("p", "smooth")` gives the first.
#' @param abline Number for a horizontal line, or an intercept and a slope, or `NULL`.
#' @param main,xlab,ylab Strings, or `NULL` for the default labels.
#' @param ... lattice's settings of appearance, such as `par.settings` and `pch`, have no effect. Style the ggplot
#'   instead.
#' @return A ggplot. `plot()` also draws it.
#' @examples
#' fit <- lmer(distance ~ age + (age | Subject), nlme::Orthodont)
#' plot(fit)
#' plot(fit, type = "effects")
#' plot(fit, distance ~ fitted(.) | age, abline = c(0, 1))
#' @name plot.dimorphia_mixed
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_mixed <- function(
  object,
  form = NULL,
  type = c("residuals", "scale", "qq", "effects"),
  abline = NULL,
  main = NULL,
  xlab = NULL,
  ylab = NULL,
  ...
) {
  check_idle(
    ...,
    idle = c("par.settings", "pch", "col", "cex", "lty", "lwd", "grid", "layout", "scales")
  )
  is_lattice <- all(type %in% c("p", "g", "smooth"))
  smooth <- is.null(form) || "smooth" %in% type
  type <- if (is_lattice) {
    "residuals"
  } else {
    check_choice(type, "type", c("residuals", "scale", "qq", "effects"))
  }
  attr(object$frame, "na.action") <- NULL
  errors <- residuals(object, "pearson", scaled = TRUE)
  figure <- if (!is.null(form)) {
    scatter_plot(formula_points(object, form), smooth, abline)
  } else {
    switch(
      type,
      residuals = scatter_plot(
        list("Fitted value" = fitted(object), "Scaled residual" = errors),
        TRUE,
        abline %||% 0
      ),
      scale = scatter_plot(
        list(
          "Fitted value" = fitted(object),
          "Root of the scaled residual's size" = sqrt(abs(errors))
        ),
        TRUE,
        abline
      ),
      qq = scatter_plot(
        list("Normal quantile" = normal_scores(errors), "Scaled residual" = errors),
        FALSE,
        abline %||% quartile_line(errors)
      ),
      effects = ggplot2::autoplot(ranef(object))
    )
  }
  labels <- do.call(ggplot2::labs, Filter(length, list(title = main, x = xlab, y = ylab)))
  figure + labels + caption_of(doubts_of(object))
}

#' @param x Numeric vector.
#' @noRd
normal_scores <- function(x) {
  stats::qnorm(stats::ppoints(length(x)))[rank(x, ties.method = "first")]
}

#' The intercept and slope of [qqline()]. Shrinkage leaves the scaled residuals with an sd under 1
#' @inheritParams normal_scores
#' @noRd
quartile_line <- function(x) {
  quartiles <- stats::quantile(x, c(0.25, 0.75), names = FALSE)
  c(mean(quartiles), diff(quartiles) / (2 * stats::qnorm(0.75)))
}

#' The x, y and perhaps the panel that a plot's formula names
#' @inheritParams chosen_terms
#' @noRd
formula_points <- function(fit, form) {
  check_formula(form, "resid(.) ~ fitted(.)")
  right <- form[[3L]]
  sides <- if (rlang::is_call(right, "|")) {
    list(right[[2L]], form[[2L]], right[[3L]])
  } else {
    list(right, form[[2L]])
  }
  scope <- list2env(list(. = fit), parent = environment(form))
  data <- fitted_data(fit)
  one <- function(side) {
    values <- tryCatch(eval(side, data, scope), error = function(error) NULL)
    if (!is.atomic(values) || length(values) != length(fit$y)) {
      abort(
        "formula",
        "{.code {deparse1(side)}} must give a value for each row, from {.code .} and the columns of the data."
      )
    }
    values
  }
  stats::setNames(lapply(sides, one), vapply(sides, deparse1, ""))
}

#' @param points Named list of x, y and perhaps each point's panel. The names label the axes.
#' @param smooth Flag: add a smooth trend?
#' @inheritParams autoplot.dimorphia_mixed
#' @noRd
scatter_plot <- function(points, smooth, abline) {
  data <- list2DF(stats::setNames(points, c("x", "y", "panel")[seq_along(points)]))
  figure <- ggplot2::ggplot(data, ggplot2::aes(.data$x, .data$y))
  if (length(abline) == 2L) {
    figure <- figure +
      ggplot2::geom_abline(intercept = abline[[1L]], slope = abline[[2L]], colour = "grey50")
  } else if (length(abline) == 1L && is.numeric(data$y)) {
    figure <- figure + ggplot2::geom_hline(yintercept = abline, colour = "grey50")
  } else if (length(abline) == 1L) {
    figure <- figure + ggplot2::geom_vline(xintercept = abline, colour = "grey50")
  }
  if (is.numeric(data$x) && is.numeric(data$y)) {
    size <- 0.7 * point_size(nrow(data))
    figure <- figure + ggplot2::geom_point(colour = plot_colours[[2L]], size = size, alpha = 0.6)
    if (smooth) {
      trend <- function(rows) cbind(list2DF(stats::lowess(rows$x, rows$y, iter = 0L)), rows[-(1:2)])
      trends <- do.call(rbind, lapply(split(data, data$panel %||% 1L, drop = TRUE), trend))
      figure <- figure +
        ggplot2::geom_line(data = trends, colour = plot_colours[[1L]], linewidth = 0.8)
    }
  } else {
    figure <- figure + ggplot2::geom_boxplot(colour = plot_colours[[2L]])
  }
  figure +
    (if (length(points) == 3L) ggplot2::facet_wrap("panel")) +
    ggplot2::labs(x = names(points)[[1L]], y = names(points)[[2L]]) +
    plot_theme()
}

#' @rdname plot.dimorphia_mixed
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_ranef <- function(object, ...) {
  check_no_dots(...)
  effects <- as.data.frame(object)
  reach <- stats::qnorm(0.975) * (effects$condsd %||% 0)
  effects$lower <- effects$condval - reach
  effects$upper <- effects$condval + reach
  effects$panel <- paste0(effects$grpvar, ": ", effects$term)
  effects$panel <- factor(effects$panel, unique(effects$panel))
  # Two factors may share labels, so each row of the plot is its factor's and its level's.
  rank <- unlist(lapply(object, function(own) {
    rep(rank(own[[1L]], ties.method = "first"), NCOL(own))
  }))
  keys <- paste(match(effects$grpvar, names(object)), rank)
  effects$row <- factor(keys, unique(keys[order(rank)]))
  labels <- stats::setNames(
    ifelse(stats::ave(rank, effects$grpvar, FUN = max) <= 40, as.character(effects$grp), ""),
    keys
  )
  ggplot2::ggplot(effects, ggplot2::aes(.data$condval, .data$row)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey50") +
    ggplot2::geom_linerange(
      ggplot2::aes(xmin = .data$lower, xmax = .data$upper),
      colour = plot_colours[[6L]]
    ) +
    ggplot2::geom_point(colour = plot_colours[[2L]], size = 0.7 * point_size(nrow(effects))) +
    ggplot2::scale_y_discrete(
      breaks = names(labels)[nzchar(labels)],
      labels = labels[nzchar(labels)]
    ) +
    ggplot2::facet_wrap("panel", scales = "free") +
    ggplot2::labs(x = "Random effect, with its 95% interval", y = NULL) +
    plot_theme() +
    ggplot2::theme(axis.text.y = ggplot2::element_text(size = 7))
}

#' @exportS3Method lattice::dotplot
dotplot.dimorphia_ranef <- function(x, data, ...) {
  lapply(stats::setNames(nm = names(x)), function(name) {
    ggplot2::autoplot(structure(x[name], class = class(x)))
  })
}

#' @exportS3Method lattice::qqmath
qqmath.dimorphia_ranef <- dotplot.dimorphia_ranef

#' @exportS3Method lattice::qqmath
qqmath.dimorphia_mixed <- function(x, data, ...) {
  ggplot2::autoplot(x, type = "qq")
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_varcorr <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object)
  table$panel <- ifelse(startsWith(table$term, "sd__"), "Standard deviations", "Correlations")
  table$term <- paste0(table$group, ": ", sub("^[a-z]+__", "", table$term))
  interval_plot(table, "Estimate", 0, object)
}
