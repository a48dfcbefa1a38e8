#' @export
print.dimorphia_allometry <- function(x, ...) {
  say(c(allometry_headline(x), group_verdict(x)))
  print(comparison_table(x), right = FALSE, row.names = FALSE)
  notes <- distortion_notes(x)
  if (length(notes) > 0L) {
    writeLines("")
    say(paste(notes, collapse = " "))
  }
  invisible(x)
}

#' @rdname allometry-methods
#' @export
summary.dimorphia_allometry <- function(object, ...) {
  check_no_dots(...)
  parts <- list(
    fit = object,
    coefficients = tidy(object),
    distortion = if (object$method == "mixed" && has_both_kinds(object)) test_distortion(object),
    groups = if (nlevels(object$data$group) > 1L) compare_groups(object)
  )
  structure(parts, class = "dimorphia_allometry_summary")
}

#' @export
print.dimorphia_allometry_summary <- function(x, ...) {
  say(allometry_headline(x$fit))
  titles <- c(
    coefficients = "Coefficients",
    distortion = "Tests of distortion",
    groups = "Differences between groups"
  )
  for (part in names(Filter(Negate(is.null), x[names(titles)]))) {
    writeLines(paste0(titles[[part]], ":"))
    print(x[[part]], digits = 3L, row.names = part != "coefficients")
    writeLines("")
  }
  notes <- distortion_notes(x$fit)
  say(if (length(notes) > 0L) paste(notes, collapse = " "))
  invisible(x)
}

#' @export
summary.dimorphia_allometries <- function(object, ...) {
  lapply(object, summary, ...)
}

#' @export
print.dimorphia_allometries <- function(x, ...) {
  describe_one <- function(fit, name) {
    slopes <- main_slopes(fit)
    member <- if (nrow(slopes) > 1L) as.integer(fit$data$group) else rep(1L, nobs(fit))
    count <- function(rows) tabulate(member[rows], nrow(slopes))
    table <- data.frame(
      Measurement = name,
      Group = slope_groups(fit),
      n = count(TRUE),
      Distorted = count(fit$data$distorted),
      "Slope (95% interval)" = format_rows(slopes),
      Allometry = scaling_words(slopes, fit$isometry),
      "p, isometry" = format_p(slopes$p_value, ""),
      check.names = FALSE
    )
    table[table$Group[[1L]] != "" | names(table) != "Group"]
  }
  say(paste0(
    length(x),
    " measurements against ",
    x[[1L]]$labels[["x"]],
    ", by ",
    method_words[[x[[1L]]$method]],
    ":"
  ))
  print(do.call(rbind, unname(Map(describe_one, x, names(x)))), right = FALSE, row.names = FALSE)
  writeLines(c("", "The p-values are not adjusted for the number of tests."))
  invisible(x)
}

method_words <- c(mixed = "regression", ma = "the major axis", sma = "the standardised major axis")

#' What each fit is called in print and in plots
#' @inheritParams allometry_lines
#' @noRd
line_labels <- function(fit) {
  method <- c(mixed = "Least squares", ma = "Major axis", sma = "Standardised major axis")[[
    fit$method
  ]]
  if (!has_both_kinds(fit)) {
    return(stats::setNames(method, main_name(fit)))
  }
  labels <- c(
    mixed = "Mixed model, all",
    all = paste0(method, ", all"),
    undistorted = paste0(method, ", undistorted")
  )
  labels[unique(fit$lines$fit)]
}

#' @inheritParams allometry_lines
#' @noRd
main_slopes <- function(fit) {
  lines <- main_lines(fit)
  lines[is_slope(lines$term), ]
}

#' The group of each slope, or "" where there is one slope
#' @inheritParams allometry_lines
#' @noRd
slope_groups <- function(fit) {
  if (is.null(fit$data$group) || fit$common_slope) "" else levels(fit$data$group)
}

#' @param lines Data frame with `estimate`, `lower` and `upper`.
#' @noRd
format_rows <- function(lines) {
  one <- function(j) {
    # Enough decimals to tell the limits apart, and at least two.
    width <- lines$upper[[j]] - lines$lower[[j]]
    decimals <- if (is.finite(width) && width > 0) min(max(2, 1 - floor(log10(width))), 8) else 2
    format_interval(lines[j, ], function(x) sprintf("%.*f", as.integer(decimals), x))
  }
  vapply(seq_len(nrow(lines)), one, "")
}

#' @param slopes Data frame with `lower` and `upper`.
#' @param isometry Number.
#' @noRd
scaling_words <- function(slopes, isometry) {
  ifelse(
    slopes$lower > isometry,
    "positive",
    ifelse(slopes$upper < isometry, "negative", "not shown")
  )
}

#' The answer, in a sentence for each slope
#' @inheritParams allometry_lines
#' @noRd
allometry_headline <- function(fit) {
  slopes <- main_slopes(fit)
  words <- scaling_words(slopes, fit$isometry)
  verdicts <- ifelse(
    words == "not shown",
    "can't be told from isometry",
    paste("shows", words, "allometry")
  )
  groups <- slope_groups(fit)
  paste0(
    ifelse(nzchar(groups), paste0("In group ", groups, ", "), ""),
    fit$labels[["y"]],
    " scales on ",
    fit$labels[["x"]],
    if (fit$common_slope) " with a common slope of " else " with a slope of ",
    format_rows(slopes),
    ", which ",
    verdicts,
    " (against a slope of ",
    format_size(fit$isometry),
    ", ",
    format_p(slopes$p_value),
    ")."
  )
}

#' @inheritParams allometry_lines
#' @noRd
group_verdict <- function(fit) {
  if (nlevels(fit$data$group) < 2L) {
    return(NULL)
  }
  p_values <- compare_groups(fit)$p_value
  verdict <- function(p, part) {
    paste0(
      if (p < 0.05) "The groups differ in " else "The groups can't be told apart in ",
      part,
      " (",
      format_p(p),
      ")."
    )
  }
  slopes <- if (!is.na(p_values[[1L]])) verdict(p_values[[1L]], "slope")
  elevations <- if (!isTRUE(p_values[[1L]] < 0.05) || fit$common_slope) {
    verdict(p_values[[2L]], "elevation")
  }
  paste(c(slopes, elevations), collapse = " ")
}

#' The fits side by side
#' @inheritParams allometry_lines
#' @noRd
comparison_table <- function(fit) {
  labels <- line_labels(fit)
  data <- fit$data
  one <- function(name) {
    lines <- fit$lines[fit$lines$fit == name, ]
    used <- name != "undistorted" | !data$distorted
    table <- data.frame(
      Fit = labels[[name]],
      Group = levels(data$group) %||% "",
      n = if (is.null(data$group)) sum(used) else tabulate(data$group[used], nlevels(data$group)),
      "Slope (95% interval)" = format_rows(lines[is_slope(lines$term), ]),
      Intercept = format_rows(lines[startsWith(lines$term, "intercept"), ]),
      check.names = FALSE
    )
    table[!is.null(data$group) | names(table) != "Group"]
  }
  do.call(rbind, lapply(names(labels), one))
}

#' What the distorted specimens did, in sentences
#' @inheritParams allometry_lines
#' @noRd
distortion_notes <- function(fit) {
  count <- sum(fit$data$distorted)
  if (count == 0L) {
    return(if (!is.null(fit$call$distorted)) "No specimen is distorted.")
  }
  if (count == nobs(fit)) {
    return(
      "Every specimen is distorted, so none can count for less, and the scatter includes distortion."
    )
  }
  if (fit$method != "mixed") {
    return("An axis can't give distorted specimens less weight, so the answer leaves them out.")
  }
  gain <- narrowing(fit)
  weight <- min(specimen_weights(fit))
  c(
    if (gain == 1) {
      "The distorted specimens helped: the others alone give no interval."
    } else if (gain >= 0.02) {
      paste(
        "The distorted specimens helped: with them, the slope's interval is",
        format_percent(gain),
        "shorter."
      )
    } else {
      "The distorted specimens did not help: the slope's interval is about as short, or shorter, without them."
    },
    if (weight > 0.995) {
      "They scatter no more than the rest."
    } else {
      paste0(
        "Each counts for ",
        if (weight < 0.01) "under 1%" else format_percent(weight),
        " of an undistorted one."
      )
    },
    shift_note(fit),
    if (min(count, nobs(fit) - count) < 5L) {
      "With under five specimens of one kind, its scatter is poorly known."
    }
  )
}

#' @inheritParams allometry_lines
#' @noRd
shift_note <- function(fit) {
  shift <- shift_test(fit)
  if (is.na(shift$p_value)) {
    return(NULL)
  }
  if (!fit$shift && shift$p_value >= 0.05) {
    return(paste0(
      "There is no sign that they were crushed in one direction (",
      format_p(shift$p_value),
      ")."
    ))
  }
  size <- if (fit$log) {
    format_percent(abs(10^shift$estimate - 1))
  } else {
    format_size(abs(shift$estimate))
  }
  paste0(
    "They are ",
    size,
    if (shift$estimate < 0) " smaller" else " larger",
    " for their size than the rest (",
    format_p(shift$p_value),
    if (fit$shift) {
      "), which the mixed model allows for."
    } else {
      "), which biases the line. To allow for that, use shift = TRUE."
    }
  )
}
