#' Each measurement's descriptive statistics in each sex
#' @param values Numeric matrix with column names, which may have gaps.
#' @param male Logical vector.
#' @noRd
describe_by_sex <- function(values, male) {
  one <- function(j, is_male) {
    x <- values[male == is_male & !is.na(values[, j]), j]
    c(n = length(x), mean = mean(x), min = min(x), max = max(x), sd = stats::sd(x))
  }
  columns <- rep(seq_len(ncol(values)), each = 2L)
  table <- data.frame(
    measurement = colnames(values)[columns],
    sex = c("F", "M"),
    t(mapply(one, columns, c(FALSE, TRUE)))
  )
  table$se <- table$sd / sqrt(table$n)
  table
}

#' Wilks' test of equal means and Bartlett's of equal covariances, on the complete specimens
#' @inheritParams describe_by_sex
#' @return A list of two one-row data frames. A test is `NULL` if its covariances are singular.
#' @noRd
separation_tests <- function(values, male) {
  is_complete <- stats::complete.cases(values)
  values <- values[is_complete, , drop = FALSE]
  male <- male[is_complete]
  size <- ncol(values)
  count <- length(male)
  groups <- lapply(c(FALSE, TRUE), function(sex) {
    scale(values[male == sex, , drop = FALSE], scale = FALSE)
  })
  degrees <- vapply(groups, nrow, 1L) - 1
  pooled <- log_scatter(do.call(rbind, groups))
  if (min(degrees) < 0 || is.na(pooled)) {
    return(list(wilks = NULL, bartlett = NULL))
  }
  lambda <- exp(pooled - log_scatter(scale(values, scale = FALSE), 0))
  wilks <- data.frame(n = count, lambda = lambda, F = (1 / lambda - 1) * (count - size - 1) / size)
  wilks[c("df1", "df2")] <- list(size, count - size - 1)
  wilks$p_value <- stats::pf(wilks$F, wilks$df1, wilks$df2, lower.tail = FALSE)

  # Box's (1949) M, scaled to be near a chi-square.
  each <- vapply(groups, log_scatter, 1) - size * log(degrees)
  m <- sum(degrees * (pooled - size * log(sum(degrees)) - each))
  excess <- (sum(1 / degrees) - 1 / sum(degrees)) * (2 * size^2 + 3 * size - 1) / (6 * (size + 1))
  bartlett <- data.frame(n = count, M = m, chisq = m * (1 - excess), df = size * (size + 1) / 2)
  bartlett$p_value <- stats::pchisq(bartlett$chisq, bartlett$df, lower.tail = FALSE)
  list(wilks = wilks, bartlett = if (!is.na(m)) bartlett)
}

#' The log determinant of some deviations' cross-products, or `NA` if they are singular
#' @param deviations Numeric matrix.
#' @param tolerance Number, for `qr()`.
#' @noRd
log_scatter <- function(deviations, tolerance = 1e-7) {
  if (nrow(deviations) <= ncol(deviations)) {
    return(NA_real_)
  }
  found <- qr(deviations, tol = tolerance)
  if (found$rank < ncol(deviations)) NA_real_ else 2 * sum(log(abs(diag(found$qr))))
}

most_printed <- 20L

#' Print a table or a named vector, cut short if it is long
#' @param table Data frame, matrix or vector.
#' @param ... Passed to `print()`.
#' @noRd
print_first_rows <- function(table, ...) {
  rest <- NROW(table) - most_printed
  print(utils::head(table, most_printed), ...)
  if (rest > 0L) {
    writeLines(sprintf("... and %s more.", format_count(rest)))
  }
}
