#' Parts and properties of a mixed model
#'
#' These have lme4's names and shapes. Given one of lme4's own fits, each passes it on to lme4, and
#' lme4's functions take our fits, so both packages can be attached in either order.
#'
#' `isSingular()` says whether some combination of a term's effects has no variance: a variance is zero,
#' or a correlation is perfect. Such a fit is a true optimum, and its fixed effects hold, but the data do
#' not support so rich a term. The test is made on standardised columns, so units do not affect it.
#'
#' `fit@frame`, `fit@call` and `fit@optinfo` work from R 4.3, as does `@` with any part below.
#'
#' @param object,x A fit from [lmer()] or [glmer()].
#' @param name Character vector, from:
#'   * Data: `"X"`, `"y"`, `"offset"`, `"flist"`, `"cnms"` and `"mmList"`.
#'   * Estimates: `"beta"`, `"fixef"`, `"theta"`, `"sigma"`, `"b"`, `"u"`, `"mu"`, `"Tlist"`, `"RX"`,
#'     `"devcomp"` and `"glmer.nb.theta"`.
#'   * Sparse matrices: `"Z"`, `"Zt"`, `"Ztlist"`, `"Lambda"`, `"Lambdat"` and `"A"`.
#'   * Layout: `"N"`, `"n"`, `"p"`, `"q"`, `"k"`, `"m"`, `"p_i"`, `"l_i"`, `"q_i"`, `"m_i"`, `"Gp"`,
#'     `"Tp"`, `"Lind"`, `"lower"`, `"n_rtrms"`, `"n_rfacs"`, `"REML"` and `"is_REML"`.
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
  if (length(name) > 1L) {
    return(sapply(name, getME, object = object, simplify = FALSE))
  }
  if (!rlang::is_string(name, names(mixed_parts))) {
    abort(
      c("There is no part called {describe(name)}.", i = "{.code ?getME} lists them."),
      "unsupported"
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
  if (is_mixed(object)) vapply(object$groups, nlevels, 1) else in_lme4("ngrps")(object, ...)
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
  if (is_mixed(x)) is.null(x$family) else in_lme4("isLMM")(x, ...)
}

#' @rdname getME
#' @export
#' @rawNamespace S3method(lme4::isGLMM, dimorphia_mixed, isGLMM)
isGLMM <- function(x, ...) {
  if (is_mixed(x)) !is.null(x$family) else in_lme4("isGLMM")(x, ...)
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
print.dimorphia_components <- function(x, ...) {
  print(unclass(x), ...)
  invisible(x)
}

#' @rawNamespace if (getRversion() >= "4.3.0") S3method("@", dimorphia_mixed, read_slot)
#' @param object A mixed model.
#' @param name String: the name of a slot in lme4's fits.
#' @noRd
read_slot <- function(object, name) {
  notes <- fit_notes(object)
  switch(
    name,
    call = object$call,
    frame = model.frame(object),
    optinfo = list(
      optimizer = "Fisher scoring",
      conv = list(
        opt = as.integer(!object$converged),
        lme4 = Filter(
          length,
          list(messages = unname(notes[names(notes) %in% c("singular", "convergence")]))
        )
      ),
      feval = object$steps,
      warnings = list(),
      val = unname(getME(object, "theta"))
    ),
    unname_estimates(getME(object, name))
  )
}

#' @param part Any value.
#' @noRd
unname_estimates <- function(part) {
  if (is.double(part)) unname(part) else part
}

#' @param x Any value.
#' @noRd
is_mixed <- function(x) {
  inherits(x, "dimorphia_mixed")
}

#' One of lme4's functions, for an object that is not ours
#' @param name String: the function's name.
#' @noRd
in_lme4 <- function(name) {
  object <- eval(as.name(names(formals(sys.function(sys.parent())))[[1L]]), parent.frame())
  # Whatever can make a fit for lme4's functions has loaded lme4, unless the fit was read from a file.
  if (!(isS4(object) || (is.object(object) && isNamespaceLoaded("lme4")))) {
    abort(
      "This needs a fit from {.fn lmer} or {.fn glmer}, not {describe(object)}.",
      "argument",
      parent.frame()
    )
  }
  getExportedValue("lme4", name)
}

#' The lower triangles of the terms' Cholesky factors, over the residual sd
#' @param fit A mixed model.
#' @noRd
relative_roots <- function(fit) {
  label <- function(term, group) {
    at <- triangle_places(ncol(term$z))
    columns <- colnames(term$z)
    paste0(
      group,
      ".",
      columns[at[, 1L]],
      ifelse(at[, 1L] == at[, 2L], "", paste0(".", columns[at[, 2L]]))
    )
  }
  stats::setNames(fit$roots / sigma(fit), unlist(Map(label, fit$random, names(fit$random))))
}

#' One term's rows of the transpose of Z: each level's columns in turn
#' @param term List: a random term.
#' @param group Factor.
#' @noRd
sparse_term <- function(term, group) {
  width <- ncol(term$z)
  Matrix::drop0(Matrix::sparseMatrix(
    i = (as.integer(group) - 1L) * width + rep(seq_len(width), each = length(group)),
    j = rep(seq_along(group), width),
    x = as.vector(term$z),
    dims = c(width * nlevels(group), length(group)),
    dimnames = list(rep(levels(group), each = width), rownames(term$z))
  ))
}

#' The spherical effects: the shortest u for which b is Lambda u
#' @inheritParams relative_roots
#' @noRd
spherical_effects <- function(fit) {
  solve_term <- function(root, effects) {
    scale <- sqrt(rowSums(root^2)) + .Machine$double.xmin
    MASS::ginv(root / scale) %*% (t(effects) / scale)
  }
  unlist(Map(solve_term, getME(fit, "Tlist"), term_effects(fit)), use.names = FALSE)
}

#' The components of the criterion, and the model's dimensions
#' @inheritParams relative_roots
#' @noRd
criterion_parts <- function(fit) {
  wrss <- sum(row_residuals(fit, "pearson")^2)
  ussq <- sum(spherical_effects(fit)^2)
  sizes <- unlist(getME(fit, c("N", "n", "p", "q", "REML")))
  list(
    cmp = c(
      ldL2 = inspect_mixed(fit)$log_determinant,
      ldRX2 = 2 * sum(log(diag(getME(fit, "RX")))),
      wrss = wrss,
      ussq = ussq,
      pwrss = wrss + ussq,
      drsum = if (isGLMM(fit)) deviance(fit) else NA,
      REML = if (fit$reml) fit$criterion else NA,
      dev = if (fit$reml) NA else fit$criterion,
      sigmaML = if (has_scale(fit)) sqrt((wrss + ussq) / nobs(fit)) else NA,
      sigmaREML = if (fit$reml) sigma(fit) else NA
    ),
    dims = c(
      sizes,
      nth = length(fit$roots),
      nAGQ = fit$nodes,
      useSc = has_scale(fit),
      GLMM = isGLMM(fit)
    )
  )
}

mixed_parts <- list(
  X = function(fit) fit$x,
  y = function(fit) fit$y,
  offset = function(fit) fit$offset,
  flist = function(fit) structure(fit$groups, assign = match(names(fit$random), names(fit$groups))),
  cnms = function(fit) lapply(fit$random, function(term) colnames(term$z)),
  mmList = function(fit) {
    stats::setNames(
      lapply(fit$random, `[[`, "z"),
      lapply(fit$random, function(term) deparse1(term$bar))
    )
  },
  beta = function(fit) unname(fit$beta),
  fixef = function(fit) fit$beta,
  theta = relative_roots,
  sigma = function(fit) sigma(fit),
  b = function(fit) {
    Matrix::Matrix(unlist(lapply(term_effects(fit), t), use.names = FALSE), sparse = FALSE)
  },
  u = spherical_effects,
  mu = function(fit) family(fit)$linkinv(fit$eta),
  Tlist = function(fit) lapply(term_roots(fit), function(root) unname(root) / sigma(fit)),
  RX = function(fit) {
    covariance <- vcov(fit, use.hessian = FALSE)
    structure(sigma(fit) * chol(chol2inv(chol(covariance))), dimnames = dimnames(covariance))
  },
  devcomp = criterion_parts,
  glmer.nb.theta = function(fit) {
    if (family_name(fit$family) == "Negative Binomial") 1 / fit$dispersion else NA
  },
  Z = function(fit) Matrix::t(getME(fit, "Zt")),
  Zt = function(fit) {
    do.call(rbind, unname(Map(sparse_term, fit$random, fit$groups[names(fit$random)])))
  },
  Ztlist = function(fit) {
    columns <- Map(
      function(term, name) {
        one <- function(column) {
          sparse_term(list(z = term$z[, column, drop = FALSE]), fit$groups[[name]])
        }
        stats::setNames(lapply(colnames(term$z), one), paste0(name, ".", colnames(term$z)))
      },
      fit$random,
      names(fit$random)
    )
    do.call(c, unname(columns))
  },
  Lambda = function(fit) {
    repeated <- function(root, levels) Matrix::kronecker(Matrix::Diagonal(levels), root)
    Matrix::bdiag(Map(repeated, getME(fit, "Tlist"), getME(fit, "l_i")[names(fit$random)]))
  },
  Lambdat = function(fit) Matrix::t(getME(fit, "Lambda")),
  A = function(fit) getME(fit, "Lambdat") %*% getME(fit, "Zt"),
  N = function(fit) length(fit$y),
  n = function(fit) length(fit$y),
  p = function(fit) length(fit$beta),
  q = function(fit) sum(lengths(fit$effects)),
  k = function(fit) length(fit$random),
  m = function(fit) length(fit$roots),
  p_i = function(fit) term_widths(fit),
  l_i = function(fit) vapply(fit$groups, nlevels, 1L),
  q_i = function(fit) stats::setNames(lengths(fit$effects), names(fit$random)),
  m_i = function(fit) choose(term_widths(fit) + 1L, 2L),
  Gp = function(fit) c(0L, cumsum(lengths(fit$effects))),
  Tp = function(fit) c(beg__ = 0, cumsum(getME(fit, "m_i"))),
  Lind = function(fit) {
    by_rows <- function(width, before, levels) {
      rep(before + order(triangle_places(width)[, 1L]), levels)
    }
    before <- utils::head(getME(fit, "Tp"), -1L)
    unlist(
      Map(by_rows, term_widths(fit), before, getME(fit, "l_i")[names(fit$random)]),
      use.names = FALSE
    )
  },
  lower = function(fit) {
    at <- do.call(rbind, lapply(term_widths(fit), triangle_places))
    stats::setNames(ifelse(at[, 1L] == at[, 2L], 0, -Inf), names(relative_roots(fit)))
  },
  n_rtrms = function(fit) length(fit$random),
  n_rfacs = function(fit) length(fit$groups),
  REML = function(fit) fit$reml * length(fit$beta),
  is_REML = function(fit) fit$reml
)

#' @importFrom MASS negative.binomial
#' @export
MASS::negative.binomial
