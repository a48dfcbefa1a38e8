#' The probabilities below the two ends of an interval, named as `confint()` names its columns
#' @param level Number: the probability in the interval.
#' @noRd
interval_tails <- function(level) {
  tails <- (1 + c(-1, 1) * check_number(level, "level", 0, 1)) / 2
  stats::setNames(tails, paste(format(100 * tails, trim = TRUE, scientific = FALSE), "%"))
}

#' The places of the parameters that `parm` names or numbers
#' @param parm Character or integer vector.
#' @param terms Character vector of names, or `NULL`.
#' @param count Whole number of parameters.
#' @noRd
choose_parameters <- function(parm, terms, count = length(terms)) {
  places <- match(parm, if (is.numeric(parm)) seq_len(count) else terms)
  if (anyNA(places)) {
    abort(
      "argument",
      "The fit has no parameter {.val {parm[is.na(places)]}}.",
      i = "It has {.var {terms %||% seq_len(count)}}."
    )
  }
  places
}

#' Intervals as `confint()` gives them
#' @param table List or data frame with `term`, and `lower` and `upper` or their names in `tidy()`.
#' @param parm Character or integer vector of the terms wanted, which may be missing.
#' @inheritParams interval_tails
#' @noRd
interval_matrix <- function(table, parm, level) {
  ends <- cbind(table[["lower"]] %||% table$conf.low, table[["upper"]] %||% table$conf.high)
  dimnames(ends) <- list(table$term, names(interval_tails(level)))
  if (missing(parm)) {
    ends
  } else {
    ends[choose_parameters(parm, table$term, nrow(ends)), , drop = FALSE]
  }
}

#' A row for each estimate, with its Wald test and interval, under the names of `tidy()`
#' @param estimates Named numeric vector.
#' @param errors Numeric vector of standard errors. A term that is fixed, or was left out, has zero.
#' @param level Number, or `NULL` for no interval.
#' @param df Numeric vector: degrees of freedom.
#' @noRd
wald_table <- function(estimates, errors, level = NULL, df = Inf) {
  table <- data.frame(
    term = rlang::names2(estimates),
    estimate = unname(estimates),
    std.error = replace(unname(errors), errors %in% 0, NA)
  )
  table$statistic <- table$estimate / table$std.error
  table$p.value <- 2 * stats::pt(-abs(table$statistic), df)
  if (!is.null(level)) {
    reach <- stats::qt(interval_tails(level)[[2L]], df) * table$std.error
    table[c("conf.low", "conf.high")] <- list(table$estimate - reach, table$estimate + reach)
  }
  table
}

#' The interval of a proportion, under Jeffreys' prior
#' @param successes,count Numeric vectors.
#' @inheritParams interval_tails
#' @noRd
proportion_interval <- function(successes, count, level) {
  ends <- lapply(interval_tails(level), stats::qbeta, successes + 0.5, count - successes + 0.5)
  data.frame(estimate = successes / count, lower = ends[[1L]], upper = ends[[2L]])
}

#' @param statistic,df Numeric vectors. A test with no degrees of freedom has no p-value.
#' @noRd
chi_squared_p <- function(statistic, df) {
  stats::pchisq(statistic, ifelse(df > 0, df, NA), lower.tail = FALSE)
}

#' @param table Data frame.
#' @param heading Character vector.
#' @noRd
new_anova <- function(table, heading) {
  structure(table, heading = heading, class = c("anova", "data.frame"))
}

#' Wald's statistic for some contrasts all being zero
#' @param contrasts Matrix with independent rows.
#' @param beta Numeric vector.
#' @param covariance Matrix: that of `beta`.
#' @noRd
wald_statistic <- function(contrasts, beta, covariance) {
  if (nrow(contrasts) == 0L) {
    return(NA_real_)
  }
  root <- chol(contrasts %*% covariance %*% t(contrasts))
  sum(backsolve(root, contrasts %*% beta, transpose = TRUE)^2)
}
