#' @export
print.dimorphia_allometry <- function(x, ...) {
  say(c(allometry_headline(x), group_verdict(x)))
  print(comparison_table(x), right = FALSE, row.names = FALSE)
  notes <- c(paragraph(distortion_notes(x)), notes_of(x))
  if (length(notes) > 0L) {
    writeLines("")
    say(notes)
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
  say(c(paragraph(distortion_notes(x$fit)), notes_of(x$fit)))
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
  say(sprintf(
    "%d measurements against %s, by %s:",
    length(x),
    x[[1L]]$labels[["x"]],
    method_words[[x[[1L]]$method]]
  ))
  print(do.call(rbind, unname(Map(describe_one, x, names(x)))), right = FALSE, row.names = FALSE)
  writeLines(c("", "The p-values are not adjusted for the number of tests."))
  print_notes(notes_of(x))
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
  sprintf(
    "%s%s scales on %s with a %s of %s, which %s (against a slope of %s, %s).",
    ifelse(nzchar(groups), paste0("In group ", groups, ", "), ""),
    fit$labels[["y"]],
    fit$labels[["x"]],
    if (fit$common_slope) "common slope" else "slope",
    format_rows(slopes),
    verdicts,
    format_size(fit$isometry),
    format_p(slopes$p_value)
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
    sprintf(
      "The groups %s in %s (%s).",
      if (p < 0.05) "differ" else "can't be told apart",
      part,
      format_p(p)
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
      sprintf(
        "The distorted specimens helped: with them, the slope's interval is %s shorter.",
        format_percent(gain)
      )
    } else {
      "The distorted specimens did not help: the slope's interval is about as short, or shorter, without them."
    },
    if (weight > 0.995) {
      "They scatter no more than the rest."
    } else {
      sprintf(
        "Each counts for %s of an undistorted one.",
        if (weight < 0.01) "under 1%" else format_percent(weight)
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
    return(sprintf(
      "There is no sign that they were crushed in one direction (%s).",
      format_p(shift$p_value)
    ))
  }
  size <- if (fit$log) {
    format_percent(abs(10^shift$estimate - 1))
  } else {
    format_size(abs(shift$estimate))
  }
  side <- if (shift$estimate < 0) "smaller" else "larger"
  effect <- if (fit$shift) {
    "the mixed model allows for"
  } else {
    "biases the line. To allow for that, use shift = TRUE"
  }
  sprintf(
    "They are %s %s for their size than the rest (%s), which %s.",
    size,
    side,
    format_p(shift$p_value),
    effect
  )
}

#' @export
method_sentences.dimorphia_allometry <- function(fit) {
  distorted <- count_of(sum(fit$data$distorted), "distorted specimen")
  method <- if (fit$method != "mixed") {
    c(
      paste(method_words[[fit$method]], "(Warton et al. 2006)."),
      if (has_both_kinds(fit)) sprintf("It left out %s.", distorted)
    )
  } else if (has_both_kinds(fit)) {
    c(
      sprintf(
        "a linear mixed model, fitted by REML, that gave each of %s a random deviation",
        distorted
      ),
      sprintf("%s(Wynd et al. 2021).", if (fit$shift) "about a common shift " else ""),
      "Intervals average over the ratio of the two standard deviations, under a uniform prior."
    )
  } else {
    "ordinary least squares."
  }
  c(
    sprintf("The scaling of %s on %s was estimated", fit$labels[["y"]], fit$labels[["x"]]),
    if (fit$log) "on base-10 logarithms by" else "by",
    method,
    if (!is.null(fit$data$group)) {
      sprintf(
        "Each of %d groups had its own %s.",
        nlevels(fit$data$group),
        if (fit$common_slope) "intercept" else "line"
      )
    },
    sprintf("Isometry was a slope of %s.", format_size(fit$isometry)),
    rows_sentence(nobs(fit), length(fit$dropped))
  )
}

#' @export
method_sentences.dimorphia_allometries <- function(fit) {
  unique(vapply(fit, function(one) paragraph(method_sentences(one)), ""))
}
