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
