#' @exportS3Method emmeans::recover_data
recover_data.dimorphia_mixed <- function(object, ...) {
  terms <- stats::delete.response(stats::terms(object))
  # emmeans evaluates the call again for a term such as log(x), and must find the fit's own rows.
  call <- object$call
  own <- object$inputs[["data"]]
  omitted <- stats::na.action(object)
  if (is.data.frame(own) && all(rownames(object$frame) %in% rownames(own))) {
    call$data <- as.data.frame(own)[rownames(object$frame), , drop = FALSE]
    call$weights <- object$frame[["(weights)"]]
    call <- call[names(call) != "subset"]
    omitted <- NULL
  }
  emmeans::recover_data(call, terms, omitted, frame = object$frame, pwts = object$weights, ...)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.dimorphia_mixed <- function(
  object,
  trms,
  xlev,
  grid,
  mode = "satterthwaite",
  lmer.df = mode,
  ...
) {
  frame <- stats::model.frame(trms, grid, na.action = stats::na.pass, xlev = xlev)
  coding <- attr(object$x, "contrasts")
  beta <- fixef(object, add.dropped = TRUE)
  basis <- list(
    X = stats::model.matrix(trms, frame, coding),
    bhat = beta,
    nbasis = estimability::all.estble,
    V = emmeans::.my.vcov(object, list(...)$vcov. %||% object$covariance),
    dffun = function(k, dfargs) Inf,
    dfargs = list(),
    misc = if (isGLMM(object)) emmeans::.std.link.labels(object$family, list()) else list()
  )
  if (anyNA(beta)) {
    basis$nbasis <- estimability::nonest.basis(stats::model.matrix(
      object$fixed,
      object$frame,
      coding
    ))
  }
  is_asymptotic <- isGLMM(object) || startsWith("asymptotic", tolower(lmer.df))
  if (!is_asymptotic && read_ddf(sub("^s", "S", lmer.df))) {
    basis$dffun <- satterthwaite_df
    basis$dfargs <- covariance_slopes(object)
  }
  attr(basis$dffun, "mesg") <- if (is_asymptotic) "asymptotic" else "satterthwaite"
  basis
}

#' @exportS3Method car::Anova
Anova.dimorphia_mixed <- function(mod, type = 2, test.statistic = "Chisq", ...) {
  check_no_dots(...)
  if (match_choice(test.statistic, "test.statistic", c("Chisq", "F")) == "F") {
    abort(
      "unsupported",
      "Kenward and Roger's F is not supported. {.code anova(fit, type = 2)} has Satterthwaite's."
    )
  }
  type <- read_test_type(type, 2:3)
  hypotheses <- if (type == 2L) {
    sequential_contrasts(mod, 2L, precision_root(mod$covariance))
  } else {
    owner <- attr(mod$x, "assign")
    own <- lapply(unique(owner), function(term) diag(length(owner))[owner == term, , drop = FALSE])
    stats::setNames(own, c("(Intercept)", attr(mod$fixed, "term.labels"))[unique(owner) + 1L])
  }
  table <- data.frame(
    Chisq = vapply(hypotheses, wald_statistic, 1, mod$beta, mod$covariance),
    Df = vapply(hypotheses, nrow, 1L)
  )
  table[["Pr(>Chisq)"]] <- chi_squared_p(table$Chisq, table$Df)
  title <- paste0(
    "Analysis of Deviance Table (Type ",
    strrep("I", type),
    " Wald chisquare tests)\n"
  )
  new_anova(table, c(title, paste("Response:", names(mod$frame)[[1L]])))
}
