# The probability of dimorphism above which a fit claims it.
claim_threshold <- 0.75

#' @export
print.dimorphia_growth <- function(x, ...) {
  print_growth_answer(x, 0.95)
  print_provenance(x)
  invisible(x)
}

#' The answer in words, its figures, and what the reader must know to use them
#' @param fit List of class `dimorphia_growth`.
#' @param level Number: the probability in the intervals.
#' @noRd
print_growth_answer <- function(fit, level) {
  answer <- dimorphism(fit, level = level)
  say(growth_verdict(fit, answer["ratio", ]))

  print_figures(fit, answer, level, "Ratio of asymptotes")
  say(c(timing_caveat(fit, level), asymptote_caveat(fit, level), growth_caveat(fit)))
  sexed <- sum(!is.na(fit$data$sex))
  writeLines(strwrap(
    width = min(getOption("width"), 90L),
    paste0(
      deparse1(fit$formula),
      "; curve: ",
      fit$curve$label,
      "; method: ",
      sub("_", " ", fit$method, fixed = TRUE),
      "; ",
      if (sexed > 0L) paste("sex known for", format_count(sexed)) else "sex unknown",
      if (!is.null(fit$sampler)) paste0("; ", 100 * level, "% intervals"),
      "."
    )
  ))
}

#' @inheritParams print_growth_answer
#' @param answer Data frame from `dimorphism()`.
#' @param name String: what to call the ratio.
#' @noRd
print_figures <- function(fit, answer, level, name) {
  figures <- c(
    format_interval(answer["ratio", ], format_ratio),
    format_interval(answer["difference", ])
  )
  names(figures) <- c(name, "Difference")
  if (fit$method == "mixture" && fit$p_dimorphic > claim_threshold) {
    share <- format_interval(sex_ratio(fit, level = level), format_percent)
    figures[[if (names_sexes(fit)) "Females" else "Larger sex's share"]] <- share
  }
  writeLines(c(paste0("  ", format(names(figures)), "  ", figures), ""))
}

#' How far a ratio is from 1, as a percentage
#' @param x Number.
#' @noRd
format_excess <- function(x) {
  paste0(format(signif(100 * abs(x - 1), 2L), scientific = FALSE), "%")
}

#' @param fit List of class `dimorphia_growth`.
#' @param ratio Data frame: the ratio's row of `dimorphism()`.
#' @noRd
growth_verdict <- function(fit, ratio) {
  p <- fit$p_dimorphic
  if (is.na(p)) {
    return(paste0(
      "Split at the pooled curve, the upper group levels off ",
      format_excess(ratio$estimate),
      if (ratio$estimate >= 1) " larger" else " smaller",
      " than the lower."
    ))
  }
  if (fit$p_misfit > 0.5) {
    return(paste(
      "This fit cannot tell whether the sexes differ, because the curve has the wrong shape: the specimens lie above",
      "it at some ages and below it at others. Try another curve, and do not report the figures below."
    ))
  }
  evidence_verdict(
    fit,
    ratio,
    c(plural = "grow", singular = "grows", base = "grow", size = "final size")
  )
}

#' What `p_dimorphic` lets the reader say
#' @inheritParams growth_verdict
#' @param words Character vector: the `plural`, `singular` and `base` of a verb, and the `size`.
#' @noRd
evidence_verdict <- function(fit, ratio, words) {
  p <- fit$p_dimorphic
  odds <- paste0(" (p_dimorphic ", format_probability(p), ")")
  if (p > claim_threshold) {
    who <- switch(
      paste(larger_sex(fit)),
      `F` = paste("females", words[["plural"]]),
      M = paste("males", words[["plural"]]),
      paste("one sex", words[["singular"]])
    )
    strength <- if (p > 0.95) "Strong" else "Moderate"
    return(paste0(
      strength,
      " evidence of dimorphism",
      odds,
      ": ",
      who,
      " about ",
      format_excess(ratio$estimate),
      " larger."
    ))
  }
  paste0(
    if (p > 1 - claim_threshold) {
      "These data cannot tell whether the sexes differ"
    } else {
      "No evidence that the sexes differ"
    },
    " in ",
    words[["size"]],
    odds,
    ".",
    if (ratio$upper > 1) {
      paste0(
        " One sex could still ",
        words[["base"]],
        " up to ",
        format_excess(ratio$upper),
        " larger."
      )
    }
  )
}

#' Known sexes can show that the curves differ on the way to asymptotes that may not
#' @inheritParams print_growth_answer
#' @noRd
timing_caveat <- function(fit, level) {
  if (!names_sexes(fit) || !isTRUE(fit$p_dimorphic <= claim_threshold)) {
    return(NULL)
  }
  curves <- sex_curves(fit)
  ages <- signif(stats::quantile(fit$data$.age, c(0.25, 0.5, 0.75), names = FALSE), 3L)
  ratios <- at_ages(fit, call("/", curves$female, curves$male), ages, level)
  clearance <- pmax(ratios$lower - 1, 1 - ratios$upper)
  if (isTRUE(max(clearance) > 0)) {
    paste0(
      "The sexes do differ while they grow: at age ",
      format_size(ages[[which.max(clearance)]]),
      ", females are ",
      format_interval(ratios[which.max(clearance), ], format_ratio),
      " times the size of males."
    )
  }
}

#' @inheritParams print_growth_answer
#' @noRd
asymptote_caveat <- function(fit, level) {
  reached <- growth_reached(fit)
  if (reached$is_enough) {
    return(NULL)
  }
  oldest <- max(fit$data$.age)
  paste0(
    "The sample ",
    if (reached$estimate < 0.9) "does" else "may",
    " not reach the asymptote: at its oldest age, ",
    format_size(oldest),
    ", growth is ",
    format_interval(reached, format_percent),
    " complete. The asymptotes are ",
    "extrapolated. At that age the ratio is ",
    format_interval(dimorphism(fit, age = oldest, level = level)["ratio", ], format_ratio),
    "."
  )
}

#' @inheritParams print_growth_answer
#' @noRd
growth_caveat <- function(fit) {
  sex <- fit$data$sex
  if (fit$method != "mixture") {
    if (anyNA(sex)) {
      paste(
        "This method finds dimorphism in single-sex samples too, so its result is no evidence that the sexes differ.",
        "The default method can test that."
      )
    }
  } else if (!anyNA(sex) && length(unique(sex)) == 1L) {
    "Every specimen is of the same sex, so these figures only repeat the prior."
  } else if (fit$p_dimorphic > claim_threshold && is.na(larger_sex(fit))) {
    if (all(is.na(sex))) {
      "Sizes alone can't tell which sex is the larger, or tell two sexes from two species or populations."
    } else {
      paste0(
        "The known sexes do not settle which is the larger: P(female) ",
        format_probability(fit$p_female_larger),
        "."
      )
    }
  }
}

#' @inheritParams print_growth_answer
#' @param same String: what to call the hypothesis of no dimorphism.
#' @noRd
print_hypotheses <- function(fit, same = "same asymptote") {
  table <- fit$hypotheses
  larger <- ifelse(
    is.na(table$female_larger),
    "one sex",
    ifelse(table$female_larger, "females", "males")
  )
  claims <- ifelse(table$dimorphic, paste(larger, "larger"), same)
  writeLines(c(
    "Hypotheses:",
    paste0("  ", format(claims), "  ", sprintf("%.3f", table$probability)),
    ""
  ))
}
