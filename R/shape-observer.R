#' Observer error
#'
#' `intraclass_correlation()` gives the six correlations of Shrout and Fleiss (1979) for any measurement.
#' `observer_error()` gives them for the first relative warps of specimens that were each digitised several
#' times and aligned together, as Gonzalez et al. (2009) did.
#'
#' | `type` | The raters are | A rater's bias |
#' |---|---|---|
#' | `ICC1` | Different for each specimen | Counts as error |
#' | `ICC2` | The same for each, and stand for others | Counts as error |
#' | `ICC3` | The same for each, and the only ones of interest | Is ignored |
#'
#' These are the reliabilities of one rating. `ICC1k`, `ICC2k` and `ICC3k` are those of the mean of all. To
#' ask whether observers agree, read `ICC2`.
#'
#' For \eqn{n} specimens and \eqn{k} raters, let \eqn{B}, \eqn{W}, \eqn{J} and \eqn{E} be the mean squares between
#' specimens, within them, between raters, and of the two-way residuals. Then
#' \deqn{ICC_1 = \frac{B - W}{B + (k - 1) W}, \quad ICC_2 = \frac{B - E}{B + (k - 1) E + k (J - E) / n}, \quad
#' ICC_3 = \frac{B - E}{B + (k - 1) E}.}
#'
#' @param ratings Numeric matrix or data frame with a row for each specimen, and a column for each rater or
#'   session. Rows with gaps, and any column of ids, are dropped with a message.
#' @param shapes Shapes from [align_shapes()], with a configuration for each specimen from each observer.
#' @param specimen,observer Vectors with a value for each configuration, or columns of the landmarks'
#'   `"specimens"`. One observer's sessions can stand for observers.
#' @param components Whole number of relative warps.
#' @param level Number: the confidence level.
#' @inheritParams growth_dimorphism
#' @return A data frame with a row for each `type`: its `estimate`, its interval from `lower` to `upper`, and
#'   the F `statistic`, `df1`, `df2` and `p_value` of the test that it is zero. `observer_error()` has these
#'   rows for each `component`. See `?"result-tables"` for its methods.
#' @references Shrout, P. E. and Fleiss, J. L. (1979). Intraclass correlations: uses in assessing rater
#'   reliability. *Psychological Bulletin* 86, 420-428.
#' @examples
#' intraclass_correlation(cbind(first = c(41, 45, 48, 39, 44), second = c(42, 45, 47, 40, 46)))
#'
#' # Thirty simulated skulls, digitised twice with an error of 0.2 mm.
#' twice <- skulls[, , c(1:30, 1:30)] + rnorm(37 * 2 * 60, sd = 0.2)
#' observer_error(align_shapes(twice), rep(1:30, 2), rep(1:2, each = 30))
#' @export
intraclass_correlation <- function(ratings, level = 0.95, screen = TRUE) {
  if (missing(ratings) || (!is.matrix(ratings) && !is.data.frame(ratings))) {
    abort(
      "argument",
      "{.arg ratings} must be a matrix or a data frame, with a column for each rater."
    )
  }
  ratings <- as.data.frame(ratings)
  names(ratings) <- make.unique(fill_names(names(ratings), ncol(ratings)))
  columns <- rlang::syms(rlang::set_names(names(without_row_labels(ratings))))
  sample <- keep_rows(read_columns(
    columns,
    ratings,
    baseenv(),
    "measurement",
    check_flag(screen, "screen")
  ))
  values <- as.matrix(sample$data)
  table <- shrout_fleiss(values, level)
  if (screen) {
    screen_slips(values, sample$rows)
    attr(table, "notes") <- sample_repeats(sample, ratings)
  }
  report_notes(new_agreement(table, NULL, sample))
}

#' @rdname intraclass_correlation
#' @export
observer_error <- function(shapes, specimen, observer, components = 2, level = 0.95) {
  check_shapes(shapes)
  specimen <- read_groups(specimen_values(rlang::enquo(specimen), "specimen", shapes), FALSE)
  observer <- read_groups(specimen_values(rlang::enquo(observer), "observer", shapes), FALSE)
  cells <- cbind(specimen, observer)
  bad <- is.na(rowSums(cells)) | duplicated(cells)
  if (any(bad)) {
    abort(
      "data",
      "Each configuration needs a specimen and an observer, and no two can share both.",
      x = "See {first_few(dimnames(shapes$coords)[[3]][bad], quote = TRUE)}.",
      i = "Give one observer's sessions labels of their own."
    )
  }
  pca <- shape_pca(shapes)
  scores <- pca$scores
  places <- matrix(NA_integer_, nlevels(specimen), nlevels(observer))
  places[cells] <- seq_along(specimen)
  rows <- usable_rows(
    list("an observer missing" = !stats::complete.cases(places)),
    levels(specimen)
  )
  one <- function(component) {
    ratings <- matrix(scores[c(places[rows, ]), component], length(rows))
    cbind(component = colnames(scores)[[component]], shrout_fleiss(ratings, level))
  }
  table <- do.call(
    rbind,
    lapply(seq_len(check_count(components, "components", 1, ncol(scores))), one)
  )
  new_agreement(table, method_sentences(pca), list(rows = rows, dropped = levels(specimen)[-rows]))
}

#' @param table Data frame from `shrout_fleiss()`.
#' @param methods Character vector: sentences on where the ratings came from.
#' @param sample List of the `rows` used and those `dropped`.
#' @noRd
new_agreement <- function(table, methods, sample) {
  methods <- c(
    methods,
    "Agreement was measured by intraclass correlations (Shrout and Fleiss 1979).",
    rows_sentence(length(sample$rows), length(sample$dropped))
  )
  structure(
    table,
    methods = methods,
    class = c("dimorphia_agreement", "dimorphia_noted", "data.frame")
  )
}

#' @export
glance.dimorphia_agreement <- function(x, ...) {
  glance_row(x, nobs = x$df1[[1L]] + 1, raters = x$df2[[1L]] / (x$df1[[1L]] + 1) + 1)
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_agreement <- function(object, ...) {
  check_no_dots(...)
  table <- replace(tidy(object), c("term", "panel"), list(object$type, object[["component"]]))
  interval_plot(table, "Intraclass correlation, with its interval", 1, object)
}

#' @param ratings Numeric matrix.
#' @inheritParams intraclass_correlation
#' @noRd
shrout_fleiss <- function(ratings, level) {
  upper_tail <- interval_tails(level)[[2L]]
  n <- NROW(ratings)
  k <- NCOL(ratings)
  if (n < 2L || k < 2L) {
    abort(
      "data",
      "Agreement needs two or more specimens, each rated by the same two or more raters."
    )
  }
  ratings <- ratings - mean(ratings)
  within <- ratings - rowMeans(ratings)
  between <- k * stats::var(rowMeans(ratings))
  raters <- n * stats::var(colMeans(within))
  if (between <= 1e-24 * sum(ratings^2)) {
    abort("data", "The specimens' mean ratings do not differ, so there is nothing to agree on.")
  }
  df2 <- c(n, n - 1, n - 1) * (k - 1)
  errors <- c(sum(within^2), rep(sum(sweep(within, 2L, colMeans(within))^2), 2L)) / df2

  # What each type counts as the scatter of a rating, beside the specimens' own.
  rest <- (k - 1) * errors + c(0, k * (raters - errors[[2L]]) / n, 0)
  single <- function(scale) (between * scale - errors) / (between * scale + rest)
  # Satterthwaite's degrees of freedom, for the type that mixes two mean squares.
  agreement <- single(1)[[2L]]
  parts <- c(k * agreement * raters, (n * (1 + (k - 1) * agreement) - k * agreement) * errors[[2L]])
  df <- replace(
    df2,
    2L,
    if (any(parts != 0)) sum(parts)^2 / sum(parts^2 / c(k - 1, df2[[2L]])) else df2[[2L]]
  )
  df <- pmax(df, 0.05)
  with_means <- function(value) {
    c(value, ifelse(value > -1 / (k - 1), k * value / (1 + (k - 1) * value), -Inf))
  }
  data.frame(
    type = paste0("ICC", 1:3, rep(c("", "k"), each = 3L)),
    estimate = with_means(single(1)),
    lower = with_means(single(1 / stats::qf(upper_tail, n - 1, df))),
    upper = with_means(single(stats::qf(upper_tail, df, n - 1))),
    statistic = between / errors,
    df1 = n - 1,
    df2 = df2,
    p_value = stats::pf(between / errors, n - 1, df2, lower.tail = FALSE)
  )
}
