#' Confidence intervals for a mixed model
#'
#' The default is the profile likelihood, by maximum likelihood even for a REML fit, as in lme4. A limit
#' that the data do not set is the end of the parameter's range: 0, 1, -1 or infinity.
#'
#' The parameters are each term's sds and then its correlations, the residual sd if there is one, and
#' the fixed effects.
#'
#' @param object,fitted A fit from [lmer()] or [glmer()]. `object` may also be its `profile()`.
#' @param parm,which Character or integer vector of parameters. `"theta_"` stands for all of the sds and
#'   correlations, and `"beta_"` for the fixed effects.
#' @param level Number: the confidence level.
#' @param method String: `"profile"`; `"Wald"`, for the fixed effects alone; or `"boot"`.
#' @param nsim,boot.type,FUN,seed,threads For the bootstrap: see [bootMer()]. `threads` serves the
#'   profile too.
#' @param signames,oldNames Flags: name the sds and correlations `.sig01`, `.sig02` and so on? If not,
#'   the names say what they are.
#' @param quiet Flag, with no effect.
#' @param ... For the bootstrap, more arguments of [bootMer()].
#' @return `confint()` gives a matrix with a row for each parameter. `profile()` gives a data frame of
#'   each parameter `.par`, its value `.focal`, and `.zeta`, the signed root of the rise in the deviance.
#' @examples
#' fit <- lmer(distance ~ age + (1 | Subject), nlme::Orthodont)
#' confint(fit, signames = FALSE)
#' confint(fit, "beta_", method = "boot", nsim = 200)
#' plot(profile(fit))
#' @export
confint.dimorphia_mixed <- function(
  object,
  parm,
  level = 0.95,
  method = c("profile", "Wald", "boot"),
  nsim = 500,
  boot.type = "perc",
  FUN = NULL,
  quiet = FALSE,
  signames = oldNames,
  oldNames = TRUE,
  seed = NULL,
  threads = NULL,
  ...
) {
  method <- match_choice(method, "method", c("profile", "Wald", "boot"))
  tails <- interval_tails(level)
  focuses <- mixed_focuses(object, check_flag(signames, "signames"))
  if (method == "boot") {
    statistic <- FUN %||%
      function(fit) stats::setNames(c(spread_parameters(fit), fit$beta), names(focuses))
    refits <- bootMer(object, statistic, nsim, seed, threads = threads, ...)
    if (!is.null(FUN)) {
      return(confint(refits, parm, level, boot.type))
    }
  } else {
    check_no_dots(...)
  }
  wanted <- if (missing(parm)) seq_along(focuses) else choose_focuses(parm, focuses, object)
  limits <- switch(
    method,
    profile = profile_values(object, focuses[wanted], stats::qnorm(tails), threads),
    boot = confint(refits, wanted, level, boot.type),
    Wald = rbind(
      matrix(NA_real_, length(focuses) - length(object$beta), 2L),
      interval_matrix(wald_table(object$beta, sqrt(diag(object$covariance)), level), level = level)
    )[wanted, , drop = FALSE]
  )
  structure(limits, dimnames = list(names(focuses)[wanted], names(tails)))
}

#' Each parameter, as the core's profile takes it, under its name
#' @param fit A mixed model.
#' @param signames Flag: number the sds and correlations?
#' @noRd
mixed_focuses <- function(fit, signames) {
  of_term <- function(term) {
    columns <- colnames(fit$random[[term]]$z)
    at <- triangle_places(length(columns), diagonal_first = TRUE)
    is_sd <- at[, 1L] == at[, 2L]
    focus <- function(row, column) {
      place <- list(term = term, row = row, column = column)
      if (row == column) list(sd = place) else list(correlation = place)
    }
    labels <- paste0(
      ifelse(is_sd, "sd_", paste0("cor_", columns[at[, 1L]], ".")),
      columns[at[, 2L]],
      "|",
      names(fit$random)[[term]]
    )
    stats::setNames(Map(focus, at[, 1L], at[, 2L]), labels)
  }
  spread <- unlist(lapply(seq_along(fit$random), of_term), recursive = FALSE)
  if (signames) {
    names(spread) <- sprintf(".sig%02d", seq_along(spread))
  }
  if (has_scale(fit)) {
    spread[[if (signames) ".sigma" else "sigma"]] <- "sigma"
  }
  c(
    spread,
    stats::setNames(lapply(seq_along(fit$beta), function(j) list(coefficient = j)), names(fit$beta))
  )
}

#' The sds and correlations, in the order of `mixed_focuses()`
#' @inheritParams mixed_focuses
#' @noRd
spread_parameters <- function(fit) {
  of_term <- function(term) c(attr(term, "stddev"), attr(term, "correlation")[lower.tri(term)])
  c(unlist(lapply(VarCorr(fit), of_term), use.names = FALSE), if (has_scale(fit)) sigma(fit))
}

#' The places of the parameters that `parm` names
#' @param focuses List from `mixed_focuses()`.
#' @inheritParams chosen_terms
#' @noRd
choose_focuses <- function(parm, focuses, fit) {
  is_fixed <- seq_along(focuses) > length(focuses) - length(fit$beta)
  if (length(parm) == 0L) {
    abort("argument", "No parameter is chosen.")
  }
  one <- function(name) {
    switch(
      as.character(name),
      theta_ = which(!is_fixed),
      beta_ = which(is_fixed),
      choose_parameters(name, names(focuses), length(focuses))
    )
  }
  unlist(lapply(parm, one))
}

#' A matrix of each focus's value at each signed root of the rise in the deviance
#' @param zetas Numeric vector.
#' @inheritParams choose_focuses
#' @inheritParams run_core
#' @noRd
profile_values <- function(fit, focuses, zetas, threads) {
  request <- list(
    model = core_model(fit),
    estimates = core_estimates(fit),
    focuses = unname(focuses),
    zetas = zetas
  )
  values <- matrix(
    run_mixed(core_profile_mixed, fit, request, threads, "Profiling"),
    ncol = length(zetas),
    byrow = TRUE
  )
  lost <- names(focuses)[rowSums(is.na(values[, zetas != 0, drop = FALSE])) > 0L]
  if (length(lost) > 0L) {
    warn(
      "profile",
      "The profile of {.var {lost}} could not be followed to its end.",
      i = "Try {.code method = \"boot\"}."
    )
  }
  ifelse(is.na(values), NA_real_, values)
}

#' @rdname confint.dimorphia_mixed
#' @export
profile.dimorphia_mixed <- function(fitted, which = NULL, signames = TRUE, threads = NULL, ...) {
  check_no_dots(...)
  focuses <- mixed_focuses(fitted, check_flag(signames, "signames"))
  wanted <- if (is.null(which)) seq_along(focuses) else choose_focuses(which, focuses, fitted)
  zetas <- seq(-3, 3, by = 0.5)
  labels <- names(focuses)[wanted]
  structure(
    data.frame(
      .par = factor(rep(labels, each = length(zetas)), unique(labels)),
      .focal = c(t(profile_values(fitted, focuses[wanted], zetas, threads))),
      .zeta = zetas
    ),
    fit = fitted,
    signames = signames,
    class = c("dimorphia_profile", "data.frame")
  )
}

#' @export
confint.dimorphia_profile <- function(object, parm = levels(object$.par), level = 0.95, ...) {
  check_no_dots(...)
  parm <- if (is.numeric(parm)) levels(object$.par)[parm] else parm
  confint(attr(object, "fit"), parm, level, signames = attr(object, "signames"))
}
