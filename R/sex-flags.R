# A specimen is flagged below this typicality.
least_typicality <- 0.01
# A sample is flagged if it has this many specimens, and lies this surely and this many sds away.
least_sample <- 5L
unlike <- list(p_value = 0.001, distance = 0.5)
# It is flagged too if, as surely, more than this share of it is atypical.
most_atypical <- 0.05
# Steps between metric units, and from inches to centimetres and millimetres, and pounds to kilograms.
unit_factors <- c(10, 100, 1000, 25.4, 2.54, 2.205)

#' For each value, the change of units that would bring it among the reference's, or else `NA`
#' @param x Numeric vector, which may have gaps.
#' @param centre,spread Numbers: the reference's median and sd.
#' @noRd
unit_change <- function(x, centre, spread) {
  change <- rep(NA_real_, length(x))
  suspects <- which(abs(x - centre) > 2 * spread & x / centre > 0 & spread > 0)
  if (length(suspects) > 0L && abs(centre) > 3 * spread) {
    factors <- c(unit_factors, 1 / unit_factors)
    misfit <- abs(outer(log(x[suspects] / centre), log(factors), "-"))
    best <- factors[max.col(-misfit, "first")]
    is_explained <- abs(x[suspects] / best - centre) < min(4 * spread, abs(centre) / 2)
    change[suspects] <- ifelse(is_explained, best, NA)
  }
  change
}

#' A matrix of each column's least and greatest value
#' @param values Numeric matrix, which may have gaps.
#' @noRd
column_ends <- function(values) {
  ends <- function(x) c(min(x, Inf, na.rm = TRUE), max(x, -Inf, na.rm = TRUE))
  vapply(
    stats::setNames(seq_len(ncol(values)), colnames(values)),
    function(j) ends(values[, j]),
    double(2L)
  )
}

#' A matrix of each column's `lower` and `upper` ends, its `centre` and its `spread`
#' @inheritParams column_ends
#' @noRd
column_spans <- function(values) {
  spans <- rbind(
    column_ends(values),
    apply(values, 2L, stats::median, na.rm = TRUE),
    apply(values, 2L, stats::mad, na.rm = TRUE)
  )
  `rownames<-`(spans, c("lower", "upper", "centre", "spread"))
}

#' The `column_spans()` of a model's measurements, or `NULL`. A model with no rows may have them for only some
#' @inheritParams fit_sexes
#' @param traits Character vector: those that are wanted.
#' @noRd
measurement_spans <- function(model, traits = names(model$traits)) {
  traits <- intersect(names(model$traits)[is_measurement(model)], traits)
  if (is.null(model$reference)) {
    model[["spans"]][, intersect(traits, colnames(model[["spans"]])), drop = FALSE]
  } else if (length(traits) > 0L) {
    column_spans(model$reference$values[, traits, drop = FALSE])
  }
}

#' For each new specimen, `"other units"` or `NA`
#' @inheritParams fit_sexes
#' @inheritParams in_other_units
#' @noRd
unit_flags <- function(model, new) {
  flag <- rep(NA_character_, length(new$labels))
  known <- model$reference$values
  # The medians of a large reference are slow, and are needed only for the few columns that stray.
  strays <- if (is.null(known)) TRUE else stray_columns(new$values, column_ends(known))
  spans <- measurement_spans(model, names(model$traits)[strays])
  if (length(spans) == 0L) {
    return(flag)
  }
  new$values <- new$values[, colnames(spans), drop = FALSE]
  replace(flag, in_other_units(new, spans), "other units")
}

#' Limits well outside the reference's range: a small population is not a change of units
#' @param ends Matrix from `column_ends()`.
#' @noRd
unit_bounds <- function(ends) {
  rbind(ifelse(ends[1L, ] > 0, 0.7 * ends[1L, ], -Inf), 1.4 * ends[2L, ])
}

#' The places of the columns that pass their `unit_bounds()`
#' @inheritParams column_ends
#' @inheritParams unit_bounds
#' @noRd
stray_columns <- function(values, ends) {
  bounds <- unit_bounds(ends)
  found <- column_ends(values)
  which(found[1L, ] < bounds[1L, ] | found[2L, ] > bounds[2L, ])
}

#' Which specimens have a measurement that seems to be in other units, with a warning
#' @param new List from `read_specimens()`.
#' @param spans Matrix from `column_spans()`, of the reference sample.
#' @noRd
in_other_units <- function(new, spans) {
  bounds <- unit_bounds(spans)
  doubtful <- stray_columns(new$values, spans)
  if (length(doubtful) == 0L) {
    return(integer())
  }
  changes <- array(NA_real_, dim(new$values))
  for (j in doubtful) {
    rows <- which(new$values[, j] < bounds[1L, j] | new$values[, j] > bounds[2L, j])
    changes[rows, j] <- unit_change(new$values[rows, j], spans["centre", j], spans["spread", j])
  }
  rows <- which(rowSums(!is.na(changes)) > 0L)
  if (length(rows) > 0L) {
    warn_of_units(
      first_names(colnames(spans)[colSums(!is.na(changes)) > 0L]),
      new$labels[rows],
      as.double(names(which.max(table(changes))))
    )
  }
  rows
}

#' @param columns String: their names.
#' @param labels Vector: what to call each row at fault.
#' @param change Number: the values over what they should be.
#' @noRd
warn_of_units <- function(columns, labels, change) {
  warn(
    "units",
    "{columns} may be in other units than the reference sample.",
    x = paste(
      "The values are about {signif(max(change, 1 / change), 3)} times too",
      if (change > 1) "large" else "small",
      "in {cli::qty(length(labels))}row{?s} {first_few(labels)}."
    ),
    i = "Convert them, or those specimens' sex will be wrong."
  )
}

#' Is a sample unlike the reference? If so, warn
#' @param found List: the core's `Prediction`.
#' @param new List from `read_specimens()`.
#' @param advice Character vector of cli bullets.
#' @noRd
check_resemblance <- function(found, new, advice) {
  resemblance <- found$resemblance
  count <- sum(new$observed > 0L)
  odd <- sum(found$typicality < least_typicality, na.rm = TRUE)
  if ((new$compared %||% count) < least_sample || "other units" %in% new$flag) {
    return(FALSE)
  }
  is_far <- isTRUE(resemblance$p_value < unlike$p_value && resemblance$distance > unlike$distance)
  is_odd <- stats::pbinom(odd - 1L, count, most_atypical, lower.tail = FALSE) < unlike$p_value
  if (is_far || is_odd) {
    warn(
      "unlike",
      "These specimens do not resemble the reference sample.",
      x = if (is_far) {
        "Their mean is shifted by {sprintf('%.1f', resemblance$distance)} within-sex sds
         ({format_p(resemblance$p_value)})."
      },
      x = if (is_odd) "{odd} of the {count} are atypical of both sexes.",
      advice
    )
  }
  is_far || is_odd
}

#' The gravest doubt about each specimen, or `NA`
#' @inheritParams check_resemblance
#' @param is_unlike Flag, from `check_resemblance()`.
#' @noRd
specimen_flags <- function(found, new, is_unlike) {
  flag <- new$flag %||% rep(NA_character_, length(new$labels))
  flag[is.na(flag) & new$observed == 0L] <- "nothing measured"
  flag[which(is.na(flag) & found$typicality < least_typicality)] <- "atypical"
  replace(flag, is.na(flag) & is_unlike, "unlike sample")
}

#' The core's `Recentring`
#' @param share Number: the share of females, or `NULL` to estimate it.
#' @param is_shifted Flag: may the population differ from the reference's?
#' @param level Number: the probability in the share's interval.
#' @noRd
recentring <- function(share = NULL, is_shifted = TRUE, level = 0.95) {
  list(is_shifted = is_shifted, share = share, level = level)
}

#' Check that some samples are large enough to be recentred
#' @param sizes Integer vector: the specimens in each sample.
#' @noRd
check_recentring <- function(sizes) {
  if (min(sizes) < least_sample) {
    abort(
      "argument",
      "Recentring needs a sample of at least {least_sample} specimens, not {min(sizes)}.",
      i = "The mean of a few says as much of their sex as of their population."
    )
  }
}
