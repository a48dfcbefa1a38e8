#' Probabilities of rectangles under a multivariate normal distribution
#'
#' The result is deterministic, and is worked out on the log scale, so it keeps its relative accuracy far
#' into the tails.
#'
#' In one and two dimensions it is exact to about 1e-14. In more, it comes from a fixed lattice of points
#' with Botev's (2017) tilting. Up to eight dimensions, expect an error under 1e-4, and under 1% of the
#' probability itself.
#'
#' @param lower,upper Numeric vectors of limits, or matrices with a row for each rectangle. They may be
#'   infinite. The variables have mean 0 and sd 1.
#' @param correlation Positive definite correlation matrix, of at most 50 variables.
#' @param log Flag: give the logarithm?
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @return A numeric vector.
#' @examples
#' halves <- matrix(0.5, 3, 3) + diag(0.5, 3)
#' rectangle_probability(-Inf, 0, halves)
#' rectangle_probability(c(6, 6, -1), c(Inf, Inf, 1), halves, log = TRUE)
#' @export
rectangle_probability <- function(lower, upper, correlation, log = FALSE, threads = NULL) {
  size <- nrow(check_correlation(correlation, NROW(correlation)))
  count <- max(1L, nrow(lower), nrow(upper))
  read <- function(limits, name) {
    fits <- if (is.matrix(limits)) {
      identical(dim(limits), c(count, size))
    } else {
      length(limits) %in% c(1L, size)
    }
    if (!is.numeric(limits) || anyNA(limits) || !fits) {
      abort(
        "argument",
        "{.arg {name}} must have a limit for each of the {size} variables, and none missing."
      )
    }
    as.double(if (is.matrix(limits)) t(limits) else rep_len(limits, count * size))
  }
  limits <- rbind(read(lower, "lower"), read(upper, "upper"))
  if (any(limits[1L, ] > limits[2L, ])) {
    abort("argument", "{.arg lower} must not be above {.arg upper}.")
  }
  # Further out than this, the squares in a log-probability would overflow.
  limits[abs(limits) > 1e100] <- limits[abs(limits) > 1e100] * Inf
  request <- list(limits = limits, correlation = as.double(correlation))
  logs <- run_core(core_rectangles, request, threads = threads)
  if (check_flag(log, "log")) logs else exp(logs)
}

#' Check a positive definite correlation matrix
#' @param size Whole number of variables.
#' @noRd
check_correlation <- function(x, size) {
  check_limit(size, "traits", "dimensions")
  is_square <- is.numeric(x) &&
    identical(dim(x), rep(as.integer(size), 2L)) &&
    all(is.finite(x)) &&
    size > 0L
  if (!is_square || max(abs(x - t(x)), abs(diag(x) - 1)) > 1e-8) {
    abort(
      "argument",
      "{.arg correlation} must be a symmetric {size} by {size} matrix with ones on its diagonal."
    )
  }
  if (min(eigen(x, symmetric = TRUE, only.values = TRUE)$values) < 1e-12) {
    abort(
      "argument",
      "{.arg correlation} is not positive definite: no variables can have these correlations."
    )
  }
  x
}
