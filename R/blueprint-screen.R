#' How data are read
#'
#' Every function reads its data in the same way, and `predict()` reads new data as the fit's own were read.
#'
#' @section Terms:
#' A term that depends on the sample, such as `scale(x)`, `poly(x, 2)` or `I(x - mean(x))`, keeps the fitted
#' sample's statistics in new data. One that has no meaning for a new value, such as `rank(x)`, is an error there.
#'
#' A value is missing if [is.na()] says so, as it does for the declared codes of `haven::labelled_spss()`. Rows that
#' lack a value are dropped, with a message.
#'
#' @section Sexes:
#' | Labels, in any letter case | Reading |
#' |---|---|
#' | F, female, M, male, and their signs | That sex |
#' | F?, ?F, probable female, and the same for males | That sex, with a message |
#' | `NA`, a blank, ?, -, U, unknown, unsexed, I, indet, indeterminate, undetermined, ambiguous | Unknown |
#' | Any other | An error |
#'
#' For another coding, say which value is `female`. There must be just one other, which is male. It can't be 9, 99
#' or another code for a missing value. Beside `female = "F"` it must be a word for male.
#'
#' @section Names:
#' A table or a named vector is matched to landmarks by the specimens' names, whatever their letter case, spaces,
#' encoding or leading zeros. If only some match, the error names the others. If none does, rows are taken in
#' order, and the printout says so. Names that only count upwards are matched to a column called `id`,
#' `specimen` or the like, and to nothing else. Labels of groups that differ only in case or spaces are one group.
#'
#' @section Screening:
#' These are errors that give the rows, unless `screen = FALSE` says that the values are as intended. [lmer()],
#' [glmer()] and [mvord()] fit whatever numbers their peers do.
#'
#' * **A code for missing**: 0, -9, 99, 999, 9999 or the negative of one of the last three, if it lies far outside
#'   the rest. That is by over `1.5 + 15 / n` standard deviations and three times their widest gap. A negative code
#'   is far from any column with no other negative value, and zero from any measurement that stops well short of
#'   it. A column of sexes that is fitted as a number must have just two values.
#' * **A slip** of the decimal point or of units: a value over five times, or under a fifth of, what the
#'   specimen's other measurements or its age suggest, and over five standard deviations from that. A specimen that is
#'   much younger than all the others may be as small as it likes.
#'
#' @section Repeated specimens:
#' A specimen that is counted twice makes a result look surer than it is. A fit warns if a column called `id`,
#' `specimen` or the like repeats a name, or if more rows are exact copies than rounding could explain. Tests and
#' sex models of shape refuse copies, and names that repeat. `screen = FALSE` says that they are meant.
#'
#' @examples
#' crabs <- MASS::crabs
#' crabs$RW[c(4, 9)] <- 999
#' try(allometry(RW ~ CL, crabs))
#' @name data-input
NULL

missing_codes <- c(0, -9, -99, -999, -9999, 99, 999, 9999)

#' Refuse codes for a missing value in the columns behind a variable
#' @param values Vector or matrix: the variable.
#' @param kind String: see `read_columns()`.
#' @inheritParams record_variable
#' @return For each column of a measurement, the codes to refuse in new specimens.
#' @noRd
screen_codes <- function(values, inputs, kind) {
  is_measured <- kind %in% c("measurement", "size")
  foreseen <- list()
  for (name in names(inputs)[is.numeric(values) & vapply(inputs, is_plain_number, TRUE)]) {
    # A term may have dealt with the code itself, as `replace(x, x == 999, NA)` does.
    x <- inputs[[name]]
    x[!stats::complete.cases(values)] <- NA
    if (!is_measured) {
      check_not_sex_codes(x, name)
    }
    is_code <- x %in% missing_codes
    if (any(is_code)) {
      refuse_codes(x, x %in% far_codes(unique(x[is_code]), x[!is_code], is_measured), name)
    }
    if (is_measured) {
      # Another population may be a good deal larger or smaller.
      ends <- c(min(x, Inf, na.rm = TRUE), max(x, -Inf, na.rm = TRUE))
      ends <- ends + c(-1, 1) * pmax(abs(ends) * c(1 / 3, 1 / 2), stats::sd(x, na.rm = TRUE))
      foreseen[[name]] <- missing_codes[which(
        missing_codes < ends[[1L]] | missing_codes > ends[[2L]]
      )]
    }
  }
  foreseen
}

#' @param x A column.
#' @noRd
is_plain_number <- function(x) {
  is.numeric(x) && is.null(dim(x))
}

#' Those of some codes that lie far outside a column's other values
#' @param codes,rest Numeric vectors.
#' @param is_measured Flag: is the column a measurement, which can't be nothing?
#' @noRd
far_codes <- function(codes, rest, is_measured) {
  rest <- rest[is.finite(rest)]
  steps <- diff(sort(unique(rest)))
  if (length(steps) < 2L) {
    return(NULL)
  }
  gaps <- pmax(codes - max(rest), min(rest) - codes)
  is_far <- gaps > max((1.5 + 15 / length(rest)) * stats::sd(rest), 3 * max(steps))
  is_impossible <- codes < 0 | (codes == 0 & is_measured & gaps > 5 * stats::median(steps))
  codes[is_far | (is_impossible & min(rest) > 0)]
}

screen_remedy <- c(i = "If the values are right, fit with {.code screen = FALSE}.")

#' @param bad Logical vector that marks the codes.
#' @inheritParams check_numeric
#' @noRd
refuse_codes <- function(x, bad, name) {
  rule <- c(
    "{.var {name}} seems to have a code for a missing value, far from its other values.",
    i = "Record a missing value as {.code NA}, as {.code read.csv(na.strings = )} can.",
    screen_remedy
  )
  refuse_rows(bad, x, rule, cause = c("missing_code", "data"))
}

#' Refuse to fit a slope through codes such as 1, 2 and 9
#' @inheritParams check_numeric
#' @noRd
check_not_sex_codes <- function(x, name) {
  values <- unique(x[!is.na(x)])
  is_sex <- grepl("^(sex|gender)", label_key(name))
  has_code <- all(values %in% c(0:2, 9, missing_codes)) && any(!values %in% 0:2)
  if (length(values) %in% 3:6 && (is_sex || has_code)) {
    abort(
      c("missing_code", "data"),
      "{.var {name}} has the codes {sort(values)}, which would be fitted as a slope.",
      i = "Make an unknown value {.code NA}, and the rest a factor.",
      screen_remedy
    )
  }
}

#' The log of each slip over the value expected, and zero for the other values
#' @param y Numeric vector of base-10 logarithms, which may have gaps.
#' @param x Numeric vector that predicts them, or `NULL`.
#' @param is_logged Flag: will the model see the logarithms?
#' @noRd
find_slips <- function(y, x = NULL, is_logged = FALSE) {
  if (max(y, -Inf, na.rm = TRUE) - min(y, Inf, na.rm = TRUE) < log10(5)) {
    return(double(length(y)))
  }
  run_core(core_find_slips, list(y = core_gaps(y), x = core_gaps(x), is_logged = is_logged))
}

#' @param excess Numeric vector from `find_slips()`.
#' @param labels Vector: what to call each row.
#' @inheritParams check_numeric
#' @noRd
refuse_slips <- function(x, excess, name, labels = seq_along(x)) {
  rule <- c(
    "{.var {name}} seems to have a slip of the decimal point, or of units.",
    x = "That is about {signif(10^abs(excess[excess != 0][1]), 2)} times too
         {if (excess[excess != 0][1] > 0) 'large' else 'small'}, beside the other specimens.",
    i = "Correct it, or record it as {.code NA}.",
    screen_remedy
  )
  refuse_rows(excess != 0, x, rule, labels, c("slip", "data"))
}

#' Logarithms, with `NA` for what has none
#' @param x Numeric vector or matrix.
#' @noRd
log_sizes <- function(x) {
  log10(replace(x, which(x <= 0), NA))
}

#' Refuse a slip in any of some measurements, each judged by the specimen's size in the others
#' @param values Numeric matrix with column names.
#' @inheritParams refuse_slips
#' @noRd
screen_slips <- function(values, labels = seq_len(nrow(values))) {
  logs <- log_sizes(values)
  centred <- logs - rep(colMeans(logs, na.rm = TRUE), each = nrow(logs))
  # The column with the wildest value goes first, so that its slip is not blamed on another.
  reach <- vapply(seq_len(ncol(logs)), function(j) max(abs(centred[, j]), 0, na.rm = TRUE), 1)
  totals <- rowSums(centred, na.rm = TRUE)
  counts <- rowSums(!is.na(centred))
  for (j in order(-reach)[seq_len(sum(reach > log10(5) / 2))]) {
    others <- if (ncol(values) > 1L) (totals - centred[, j]) / pmax(counts - 1, 1)
    refuse_slips(values[, j], find_slips(logs[, j], others), colnames(values)[[j]], labels)
  }
}

#' Refuse a slip in a response that follows a smooth curve, judged by its neighbours along that
#' @param y,along Numeric vectors with no gaps.
#' @param is_robust Flag: does the model have heavy tails? Those absorb a value that is too small.
#' @inheritParams refuse_slips
#' @noRd
screen_curve <- function(y, along, name, is_robust, labels) {
  logs <- log_sizes(y)
  rows <- intersect(order(along), which(!is.na(logs)))
  if (length(rows) > 5L) {
    trend <- replace(logs, rows, stats::runmed(logs[rows], 5L))
    # A specimen with no neighbour has nothing to be judged by.
    gaps <- diff(c(-Inf, along[rows], Inf))
    trend[rows[pmin(gaps[-1L], gaps[-length(gaps)]) > diff(range(along)) / 4]] <- NA
    excess <- find_slips(logs, trend)
    # A mass that grows as the cube of age is a fifth of its neighbour's, if that is 1.7 times as old.
    is_youngest <- along < sort(along)[[2L]] / 1.7
    refuse_slips(y, ifelse(is_robust | is_youngest, pmax(excess, 0), excess), name, labels)
  }
}
