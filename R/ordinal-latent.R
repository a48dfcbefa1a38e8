#' Some rows of a sample
#' @param rows Integer vector.
#' @inheritParams ordinal_columns
#' @noRd
sample_rows <- function(sample, rows) {
  take <- function(x) take_rows(x, rows)
  for (name in intersect(
    c("scores", "errors", "weights", "ids", "known", "absent"),
    names(sample)
  )) {
    sample[[name]] <- take(sample[[name]])
  }
  sample$designs <- lapply(sample$designs, take)
  sample$offsets <- lapply(sample$offsets, take)
  sample
}

#' Each row's standardised `cuts`, as a matrix for each trait, and its `sds` and `correlations`
#' @param parameters Numeric vector, on the core's scales.
#' @inheritParams core_ordinal
#' @noRd
latent_values <- function(plan, sample, parameters) {
  counts <- lengths(sample$levels) - 1L
  parts <- rep(c(seq_along(counts), 0L, -1L), c(counts, length(counts), length(plan$pairs)))
  check_limit(as.double(length(parts)) * nrow(sample$scores), "matrix", "numbers")
  values <- matrix(
    run_ordinal(core_latent_values, plan, sample, parameters),
    ncol = length(parts),
    byrow = TRUE
  )
  part <- function(number) values[, parts == number, drop = FALSE]
  list(cuts = lapply(seq_along(counts), part), sds = part(0L), correlations = part(-1L))
}

#' Run a job on a model's rows
#' @inheritParams run_core
#' @inheritParams latent_values
#' @param cumulative Flag: does a score stand for itself and all below it?
#' @noRd
run_ordinal <- function(entry, plan, sample, parameters, cumulative = FALSE) {
  request <- list(
    model = core_ordinal(plan, sample),
    parameters = unname(parameters),
    cumulative = cumulative
  )
  run_core(entry, request, label = "Predicting")
}

#' A symmetric matrix with a unit diagonal
#' @param lower Numeric vector: the entries below the diagonal, column by column.
#' @param traits Character vector of names.
#' @noRd
correlation_matrix <- function(lower, traits) {
  half <- matrix(0, length(traits), length(traits), dimnames = list(traits, traits))
  half[lower.tri(half)] <- lower
  half + t(half) + diag(length(traits))
}

#' A matrix of simulated codes, with a row for each of the sample's
#' @param latent List from `latent_values()`.
#' @param roots List from `correlation_roots()`, which many draws can share.
#' @inheritParams core_ordinal
#' @noRd
draw_scores <- function(latent, plan, roots = correlation_roots(latent)) {
  count <- nrow(latent$sds)
  errors <- matrix(stats::rnorm(length(latent$sds)), count)
  for (kind in roots) {
    errors[kind$rows, ] <- errors[kind$rows, , drop = FALSE] %*% kind$root
  }
  if (!is.null(plan$degrees)) {
    errors[] <- stats::qlogis(stats::pt(
      errors / sqrt(stats::rchisq(count, plan$degrees) / plan$degrees),
      plan$degrees
    ))
  }
  codes <- function(j) 1 + rowSums(errors[, j] > latent$cuts[[j]])
  matrix(vapply(seq_len(ncol(errors)), codes, double(count)), count)
}

#' For each distinct correlation matrix, its `rows` and its Cholesky `root`
#' @inheritParams draw_scores
#' @noRd
correlation_roots <- function(latent) {
  traits <- seq_len(ncol(latent$sds))
  kinds <- if (length(traits) > 1L) split(seq_len(nrow(latent$sds)), row_keys(latent$correlations))
  lapply(kinds, function(rows) {
    list(rows = rows, root = chol(correlation_matrix(latent$correlations[rows[[1L]], ], traits)))
  })
}
