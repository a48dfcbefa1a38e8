#' Parts and properties of a mixed model
#'
#' These have lme4's names and shapes. Given one of lme4's own fits, each passes it on to lme4, and
#' lme4's functions take our fits, so both packages can be attached in either order.
#'
#' `isSingular()` says whether some combination of a term's effects has no variance: a variance is zero,
#' or a correlation is perfect. Such a fit is a true optimum, and its fixed effects hold, but the data do
#' not support so rich a term. The test is made on standardised columns, so units do not affect it.
#'
#' `fit@frame`, `fit@call` and `fit@optinfo` work, as does `@` with any part below.
#'
#' @param object,x A fit from [lmer()] or [glmer()].
#' @param name `"ALL"`, or a character vector from:
#'   * Data: `"X"`, `"y"`, `"offset"`, `"flist"`, `"cnms"` and `"mmList"`.
#'   * Estimates: `"beta"`, `"fixef"`, `"theta"`, `"par"`, `"sigma"`, `"b"`, `"u"`, `"mu"`, `"Tlist"`, `"ST"`,
#'     `"RX"`, `"RZX"`, `"devcomp"` and `"glmer.nb.theta"`.
#'   * Sparse matrices: `"Z"`, `"Zt"`, `"Ztlist"`, `"Lambda"`, `"Lambdat"`, `"A"` and `"L"`.
#'   * Layout: `"N"`, `"n"`, `"p"`, `"q"`, `"k"`, `"m"`, `"p_i"`, `"l_i"`, `"q_i"`, `"m_i"`, `"Gp"`,
#'     `"Tp"`, `"npar"`, `"Lind"`, `"lower"`, `"n_rtrms"`, `"n_rfacs"`, `"REML"` and `"is_REML"`.
#' @param tol Number: the least sd that counts, as a share of the residual sd or on the link's scale.
#' @param ... Passed on to lme4, for its fits.
#' @return `getME()` gives the part, or a list of several. `ngrps()` gives the levels of each grouping
#'   factor, `REMLcrit()` a number, `rePCA()` a [prcomp()] of each factor's covariance over the residual
#'   variance, and the rest a flag.
#' @examples
#' fit <- lmer(distance ~ age + (age | Subject), nlme::Orthodont)
#' getME(fit, c("theta", "beta"))
#' isSingular(fit)
#' ngrps(fit)
#' @export
#' @rawNamespace S3method(lme4::getME, dimorphia_mixed, getME)
getME <- function(object, name, ...) {
  if (!is_mixed(object)) {
    return(in_lme4("getME")(object, name, ...))
  }
  if (identical(name, "ALL")) {
    name <- names(mixed_parts)
  }
  if (length(name) > 1L) {
    return(sapply(name, getME, object = object, simplify = FALSE))
  }
  if (!rlang::is_string(name, names(mixed_parts))) {
    abort(
      "unsupported",
      "There is no part called {describe(name)}.",
      i = "{.code ?getME} lists them."
    )
  }
  mixed_parts[[name]](object)
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::isSingular, dimorphia_mixed, isSingular)
isSingular <- function(object, tol = 1e-4) {
  if (is_mixed(object)) {
    object$least_sd < check_number(tol, "tol")
  } else {
    in_lme4("isSingular")(object, tol)
  }
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::ngrps, dimorphia_mixed, ngrps)
ngrps <- function(object, ...) {
  if (is.factor(object)) {
    nlevels(object)
  } else if (is_mixed(object)) {
    vapply(object$groups, nlevels, 1)
  } else {
    in_lme4("ngrps")(object, ...)
  }
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::isREML, dimorphia_mixed, isREML)
isREML <- function(x, ...) {
  if (is_mixed(x)) x$reml else in_lme4("isREML")(x, ...)
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::isLMM, dimorphia_mixed, isLMM)
isLMM <- function(x, ...) {
  if (is_mixed(x)) is.null(x$family) && is.null(x$curve) else in_lme4("isLMM")(x, ...)
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::isGLMM, dimorphia_mixed, isGLMM)
isGLMM <- function(x, ...) {
  if (is_mixed(x)) !is.null(x$family) else in_lme4("isGLMM")(x, ...)
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::isNLMM, dimorphia_mixed, isNLMM)
isNLMM <- function(x, ...) {
  if (is_mixed(x)) !is.null(x$curve) else in_lme4("isNLMM")(x, ...)
}

#' @rdname getME
#' @export
REMLcrit <- function(object) {
  if (is_mixed(object)) -2 * logLik(object, REML = TRUE)[[1L]] else in_lme4("REMLcrit")(object)
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::rePCA, dimorphia_mixed, rePCA)
rePCA <- function(x) {
  if (!is_mixed(x)) {
    return(in_lme4("rePCA")(x))
  }
  roots <- getME(x, "Tlist")
  components <- function(name) {
    found <- svd(as.matrix(Matrix::bdiag(roots[names(roots) == name])), nv = 0L)
    structure(
      list(sdev = found$d, rotation = found$u, center = FALSE, scale = FALSE),
      class = "prcomp"
    )
  }
  structure(sapply(names(x$groups), components, simplify = FALSE), class = "dimorphia_components")
}

#' @export
summary.dimorphia_components <- function(object, ...) {
  lapply(object, summary)
}

#' @export
tidy.dimorphia_components <- function(x, ...) {
  sds <- lapply(x, `[[`, "sdev")
  term <- paste0("PC", sequence(lengths(sds)))
  data.frame(group = rep(names(x), lengths(sds)), term, estimate = unlist(sds, use.names = FALSE))
}

#' @export
glance.dimorphia_components <- function(x, ...) {
  glance_row(x, factors = length(x), least_sd = min(tidy(x)$estimate))
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_components <- function(object, ...) {
  table <- tidy(object)
  interval_plot(cbind(table, panel = table$group), "Sd, over the residual's", 0, object)
}

#' @export
print.dimorphia_components <- function(x, ...) {
  print(unclass(x), ...)
  invisible(x)
}

#' @rawNamespace S3method("@", dimorphia_mixed, read_slot)
#' @param object A mixed model.
#' @param name String: the name of a slot in lme4's fits.
#' @noRd
read_slot <- function(object, name) {
  switch(
    name,
    call = object$call,
    frame = model.frame(object),
    optinfo = optimiser_record(object),
    unname_estimates(getME(object, name))
  )
}

#' lme4's `optinfo`
#' @inheritParams term_labels
#' @noRd
optimiser_record <- function(fit) {
  notes <- fit_notes(fit)
  messages <- unname(notes[names(notes) %in% c("singular", "convergence")])
  list(
    optimizer = "Fisher scoring",
    conv = list(opt = as.integer(!fit$converged), lme4 = Filter(length, list(messages = messages))),
    feval = fit$steps,
    warnings = list(),
    val = unname(getME(fit, "par"))
  )
}

#' @param part Any value from `getME()`.
#' @noRd
unname_estimates <- function(part) {
  if (is.double(part)) unname(part) else part
}

#' @inheritParams check_mixed
#' @noRd
is_mixed <- function(x) {
  inherits(x, "dimorphia_mixed")
}

#' @param x Any value.
#' @param name String: the argument's name.
#' @noRd
check_mixed <- function(x, name) {
  if (!is_mixed(x)) {
    abort(
      "argument",
      "{.arg {name}} must be a fit from {.fn lmer} or {.fn glmer}, not {describe(x)}."
    )
  }
  x
}

#' One of lme4's functions, for an object that is not ours
#' @param name String: the function's name.
#' @param package String: lme4, or a package that is built on it.
#' @noRd
in_lme4 <- function(name, package = "lme4") {
  object <- eval(as.name(names(formals(sys.function(sys.parent())))[[1L]]), parent.frame())
  # Whatever can make a fit for lme4's functions has loaded lme4, unless the fit was read from a file.
  if (!(isS4(object) || (is.object(object) && isNamespaceLoaded("lme4")))) {
    abort("argument", "This needs a fit from {.fn lmer} or {.fn glmer}, not {describe(object)}.")
  }
  getExportedValue(package, name)
}

#' @importFrom MASS negative.binomial
#' @export
MASS::negative.binomial
