#' Fit a mixed model from several starts
#'
#' lme4's `allFit()` checks a fit by trying each of its optimisers. There is one optimiser here, so this tries it from
#' starts that are far apart: the estimates, and each random effect at an sd of 0.03, 0.3, 1, 3 and 10 times the
#' residual's, for a typical value of its predictor. If they reach different optima, the likelihood has several.
#'
#' @param object A fit from [lmer()], [glmer()] or [nlmer()]. For `summary()`, the result.
#' @param ... Passed on to lme4, for its fits. Otherwise its settings, such as `verbose` and `meth.tab`, have no
#'   effect.
#' @param show.meth.tab Flag: only list the starts?
#' @return A named list of fits, with an error in the place of any that failed. Its `summary()` is a list of
#'   `which.OK`, `msgs`, `fixef`, `llik`, `sdcor`, `theta` and `feval`, with a row or an element for each start.
#' @examples
#' fits <- allFit(lmer(distance ~ age + (age | Subject), nlme::Orthodont))
#' fits
#' summary(fits)$fixef
#' @export
allFit <- function(object, ..., show.meth.tab = FALSE) {
  sds <- c(0.03, 0.3, 1, 3, 10)
  if (check_flag(show.meth.tab, "show.meth.tab")) {
    return(data.frame(optimizer = "Fisher scoring", start = c("estimates", paste0("sd_", sds))))
  }
  if (!is_mixed(object)) {
    return(in_lme4("allFit")(object, ...))
  }
  check_idle(
    ...,
    idle = c(
      "meth.tab",
      "data",
      "verbose",
      "maxfun",
      "parallel",
      "ncpus",
      "cl",
      "catch.errs",
      "start_from_mle"
    )
  )
  identity_root <- function(term) {
    root <- diag(1 / sqrt(pmax(colMeans(term$z^2), .Machine$double.xmin)), ncol(term$z))
    root[lower.tri(root, diag = TRUE)]
  }
  roots <- unlist(lapply(tangent_model(object)$random, identity_root), use.names = FALSE)
  starts <- lapply(sds, function(sd) replace(fresh_start(object), "roots", list(sd * roots)))
  starts <- c(list(estimates = core_estimates(object)), stats::setNames(starts, paste0("sd_", sds)))
  attempt <- function(start) {
    tryCatch(
      suppressWarnings(estimate_again(object, start, alone = TRUE)),
      dimorphia_error = identity
    )
  }
  text <- "The optimum was searched for again, from the estimates and from %d other starting points."
  methods <- c(method_sentences(migrate(object)), sprintf(text, length(sds)))
  structure(lapply(starts, attempt), methods = methods, class = "dimorphia_restarts")
}

#' @rdname allFit
#' @export
summary.dimorphia_restarts <- function(object, ...) {
  is_fit <- vapply(object, is_mixed, TRUE)
  fits <- unclass(object)[is_fit]
  each <- function(statistic) do.call(rbind, lapply(fits, statistic))
  list(
    which.OK = is_fit,
    msgs = lapply(fits, function(fit) optimiser_record(fit)$conv$lme4$messages),
    fixef = each(fixef),
    llik = vapply(fits, function(fit) logLik(fit)[[1L]], 1),
    sdcor = as.data.frame(each(function(fit) {
      spreads <- tidy(VarCorr(fit))
      stats::setNames(spreads$estimate, paste(spreads$group, spreads$term, sep = "."))
    })),
    theta = each(relative_roots),
    feval = vapply(fits, `[[`, 1L, "steps")
  )
}

#' @export
print.dimorphia_restarts <- function(x, ...) {
  table <- tidy(x)
  shortfalls <- max(table$logLik, na.rm = TRUE) - table$logLik
  writeLines(c(
    if (isTRUE(all(shortfalls < 1e-4))) {
      sprintf("All %d starts reached the same optimum.", length(x))
    } else if (isTRUE(shortfalls[[1L]] < 1e-4)) {
      "Some starts failed or reached a worse optimum. None did better than the fit."
    } else {
      sprintf(
        "The start `%s` reached a better optimum than the fit.",
        table$start[[which.min(shortfalls)]]
      )
    },
    ""
  ))
  print(table, row.names = FALSE, ...)
  invisible(x)
}

#' @export
tidy.dimorphia_restarts <- function(x, ...) {
  row <- function(fit) {
    if (is_mixed(fit)) {
      list(logLik(fit)[[1L]], fit$converged, isSingular(fit))
    } else {
      list(NA_real_, FALSE, NA)
    }
  }
  columns <- do.call(Map, c(list(c), unname(lapply(x, row))))
  data.frame(start = names(x), stats::setNames(columns, c("logLik", "converged", "singular")))
}

#' @export
glance.dimorphia_restarts <- function(x, ...) {
  table <- tidy(x)
  glance_row(
    x,
    starts = length(x),
    converged = sum(table$converged),
    spread = diff(range(table$logLik, na.rm = TRUE))
  )
}

#' @exportS3Method ggplot2::autoplot
#' @rawNamespace S3method(plot, dimorphia_restarts, plot_result)
autoplot.dimorphia_restarts <- function(object, ...) {
  table <- tidy(object)
  shortfalls <- round(max(table$logLik, na.rm = TRUE) - table$logLik, 4L)
  interval_plot(
    data.frame(term = table$start, estimate = shortfalls),
    "Log-likelihood below the best",
    0,
    object
  ) +
    ggplot2::expand_limits(x = 1)
}
