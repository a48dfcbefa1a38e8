#' Parametric bootstrap of a mixed model
#'
#' Simulates responses from a fit, refits the model to each, and applies a function to each refit. The
#' refits share one design, and run on threads or on the workers of a `future::plan()`: see [studies].
#' One that fails, or on which `FUN` fails, gives a row of `NA`, and is counted in a warning.
#'
#' @param x A fit from [lmer()] or [glmer()]. For the methods, the result.
#' @param FUN Function from a fit to a numeric vector.
#' @param nsim Whole number of refits.
#' @inheritParams simulate.dimorphia_mixed
#' @param type String: `"parametric"`, or for a linear model with `use.u = TRUE`, `"semiparametric"`,
#'   which resamples the residuals.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param verbose,.progress,PBargs,parallel,ncpus,cl Any values. lme4 reports and shares out its work
#'   by these. They have no effect: long runs show a progress bar, and `threads` sets the cores used.
#' @param object The result of `bootMer()`.
#' @param parm Character or integer vector: the statistics wanted.
#' @param level,conf.level Numbers: the confidence level.
#' @param boot.type String: `"perc"` for percentiles, `"basic"` or `"norm"`.
#' @param ... For `confint()`, `type` in place of `boot.type`. Otherwise no effect.
#' @return A list with the original statistics `t0`, and a matrix `t` with a row for each refit.
#'   `boot::boot.ci()` takes it too, as do `glance()`, `vcov()` and `autoplot()`. `plot()` is boot's.
#' @examples
#' fit <- lmer(distance ~ age + (1 | Subject), nlme::Orthodont)
#' repeatability <- function(fit) {
#'   between <- VarCorr(fit)$Subject[1, 1]
#'   c(repeatability = between / (between + sigma(fit)^2))
#' }
#' confint(bootMer(fit, repeatability, nsim = 500, seed = 1))
#' @export
bootMer <- function(
  x,
  FUN,
  nsim = 1,
  seed = NULL,
  use.u = FALSE,
  re.form = NA,
  type = c("parametric", "semiparametric"),
  verbose = FALSE,
  .progress = "none",
  PBargs = list(),
  parallel = "no",
  ncpus = 1L,
  cl = NULL,
  threads = NULL
) {
  call <- match.call()
  if (!is_mixed(x)) {
    call[[1L]] <- in_lme4("bootMer")
    result <- eval(call, parent.frame())
    result$call[[1L]] <- quote(bootMer)
    return(result)
  }
  FUN <- check_function(FUN, "FUN", parent.frame())
  nsim <- check_count(nsim, "nsim", 1, limits$samples)
  original <- FUN(x)
  if (!is.numeric(original) || length(original) == 0L) {
    abort("argument", "{.arg FUN} must give a numeric vector, not {describe(original)}.")
  }
  check_limit(as.double(nsim) * length(original), "numbers", "numbers")
  draw <- response_sampler(x, kept_terms(x, use.u, re.form), type)
  outcomes <- with_seed(seed, refit_statistics(x, draw, FUN, length(original), nsim, threads))
  reasons <- warn_of_failures(outcomes, "refits failed", "failed")
  failed <- are_failures(outcomes)
  outcomes[failed] <- list(rep(NA_real_, length(original)))
  statistics <- matrix(unlist(outcomes), nsim, byrow = TRUE, dimnames = list(NULL, names(original)))
  structure(
    list(
      t0 = original,
      t = statistics,
      R = nsim,
      data = x$frame,
      statistic = portable(FUN),
      sim = "parametric",
      call = call
    ),
    class = c("dimorphia_boot", "boot"),
    bootFail = sum(failed),
    boot.fail.msgs = table(reasons),
    boot_type = "boot",
    notes = doubts_of(x),
    methods = c(method_sentences(x), sprintf("It was bootstrapped by %s.", count_of(nsim, "refit")))
  )
}

#' A function that draws a given number of responses
#' @inheritParams draw_responses
#' @noRd
response_sampler <- function(fit, kept, type) {
  if (match_choice(type, "type", c("parametric", "semiparametric")) == "parametric") {
    rows <- c(mixed_rows(fit, NULL, seq_along(fit$random), FALSE), fit[c("weights", "trials")])
    return(function(count) draw_responses(fit, rows, kept, count))
  }
  if (isGLMM(fit) || length(kept) < length(fit$random)) {
    abort(
      "unsupported",
      "The semiparametric bootstrap needs a linear model, and {.code use.u = TRUE}."
    )
  }
  errors <- row_residuals(fit, "pearson")[fit$weights > 0]
  scale <- ifelse(fit$weights > 0, 1 / sqrt(fit$weights), 0)
  function(count) {
    fit$eta + scale * matrix(sample(errors, length(scale) * count, TRUE), ncol = count)
  }
}

#' A list of each refit's statistics, or of its failure
#'
#' The responses are drawn here, whatever the plan, so that they are those of `simulate()`.
#'
#' @param draw Function from `response_sampler()`.
#' @param width Whole number of statistics.
#' @inheritParams bootMer
#' @inheritParams chosen_terms
#' @noRd
refit_statistics <- function(fit, draw, FUN, width, nsim, threads) {
  # Rounds bound the memory that the responses and their fits take.
  most <- max(2L, 2e6 %/% length(fit$y))
  bar <- if (nsim > most) cli::cli_progress_bar("Bootstrapping", total = nsim)
  outcomes <- lapply(seq(0L, nsim - 1L, by = most), function(done) {
    count <- min(most, nsim - done)
    work <- refit_work(fit, draw(count), FUN, width)
    # The streams for `FUN` must not use up the numbers that the next responses need.
    outcomes <- keeping_seed(run_study(count, work, threads, "Refitting", uses = list(FUN)))
    if (!is.null(bar)) {
      cli::cli_progress_update(set = done + count, id = bar)
    }
    outcomes
  })
  unlist(outcomes, recursive = FALSE)
}

#' The work of `run_study()`: refit to some responses together on threads, and apply `FUN` to each
#' @param responses Numeric matrix with a column for each refit.
#' @inheritParams refit_statistics
#' @noRd
refit_work <- function(fit, responses, FUN, width) {
  # A worker gets values, not promises that refer to the caller's variables.
  list(responses, FUN, width)
  form <- response_form(fit$frame[[1L]], fit$trials)
  statistic <- function(found, y) {
    if (!is.null(found$failure) || !found$converged) {
      return(new_failure(found$failure %||% "the model failed to converge"))
    }
    refitted <- new_mixed(fit, found)
    refitted$y <- y
    refitted$frame[[1L]] <- form(y)
    values <- FUN(refitted)
    if (is.numeric(values) && length(values) == width) {
      values
    } else {
      new_failure("FUN changed its length")
    }
  }
  function(batch, threads) {
    request <- list(
      model = core_model(fit),
      start = core_estimates(fit),
      responses = responses[, batch$index, drop = FALSE]
    )
    fits <- vector("list", ncol(responses))
    fits[batch$index] <- run_mixed(core_refit_mixed, fit, request, threads, "Refitting")
    each_replicate(batch, function(index) statistic(fits[[index]], responses[, index]))
  }
}

#' @rdname bootMer
#' @export
print.dimorphia_boot <- function(x, ...) {
  writeLines(c(paste("Bootstrap of a mixed model:", format_count(x$R), "refits"), ""))
  table <- tidy(x)
  print(structure(
    cbind(table$statistic, table$bias, table$std.error),
    dimnames = list(names(x$t0), c("original", "bias", "std. error"))
  ))
  failed <- if (attr(x, "bootFail") > 0L) {
    paste("Refits that failed, and are left out:", attr(x, "bootFail"))
  }
  print_notes(c(failed, notes_of(x)))
  invisible(x)
}

#' @rdname bootMer
#' @export
tidy.dimorphia_boot <- function(x, conf.level = 0.95, ...) {
  limits <- unname(confint(x, level = conf.level, ...))
  table <- data.frame(
    term = names(x$t0) %||% as.character(seq_along(x$t0)),
    statistic = unname(c(x$t0)),
    bias = unname(colMeans(x$t, na.rm = TRUE) - c(x$t0)),
    std.error = unname(apply(x$t, 2L, stats::sd, na.rm = TRUE))
  )
  with_doubts(cbind(table, conf.low = limits[, 1L], conf.high = limits[, 2L]), x)
}

#' @export
glance.dimorphia_boot <- function(x, ...) {
  glance_row(x, refits = x$R, failed = attr(x, "bootFail"))
}

#' @export
vcov.dimorphia_boot <- function(object, ...) {
  stats::cov(object$t, use = "pairwise.complete.obs")
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_boot <- function(object, ...) {
  check_no_dots(...)
  table <- tidy(object)
  table[c("estimate", "panel")] <- table[c("statistic", "term")]
  interval_plot(table, "Estimate, with its 95% bootstrap interval", NULL, object)
}

#' @export
as.data.frame.dimorphia_boot <- function(x, ...) {
  as.data.frame(x$t)
}

#' @rdname bootMer
#' @export
confint.dimorphia_boot <- function(object, parm, level = 0.95, boot.type = "perc", ...) {
  kind <- match_choice(list(...)$type %||% boot.type, "type", c("perc", "basic", "norm"))
  tails <- interval_tails(level)
  original <- c(object$t0)
  percentiles <- t(apply(object$t, 2L, stats::quantile, tails, na.rm = TRUE, type = 6L))
  limits <- switch(
    kind,
    perc = percentiles,
    basic = 2 * original - percentiles[, 2:1, drop = FALSE],
    norm = 2 *
      original -
      colMeans(object$t, na.rm = TRUE) +
      outer(apply(object$t, 2L, stats::sd, na.rm = TRUE), stats::qnorm(tails))
  )
  interval_matrix(
    list(term = names(original), lower = limits[, 1L], upper = limits[, 2L]),
    parm,
    level
  )
}
