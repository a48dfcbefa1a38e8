#' @export
print.dimorphia_growth <- function(x, ...) {
  print_answer(x, 0.95)
  print_provenance(x)
  invisible(x)
}

#' @export
notes_of.dimorphia_growth <- function(x) {
  c(misfit_note(x), NextMethod())
}

#' @param fit List of class `dimorphia_growth`.
#' @noRd
misfit_note <- function(fit) {
  if (isTRUE(fit$p_misfit > 0.5)) {
    c(
      misfit = paste(
        "The curve has the wrong shape for these data, so the fit can't tell whether the sexes differ.",
        "Look at `plot(fit)`, and try another `curve`."
      )
    )
  }
}

#' @export
print_answer.dimorphia_growth <- function(fit, level) {
  answer <- compare_sexes(fit, level = level)
  is_weighed <- fit$method == "mixture" && is.null(misfit_note(fit))
  say(paragraph(growth_verdict(fit, answer["ratio", ]), if (is_weighed) leading_explanation(fit)))
  print_figures(fit, answer, level, "Ratio of asymptotes")
  say(c(
    timing_caveat(fit, level),
    asymptote_caveat(fit, level),
    growth_caveat(fit),
    rounding_caveat(fit),
    individual_caveats(fit)
  ))
  sexed <- sum(!is.na(animal_sexes(fit)))
  about <- c(
    deparse1(fit$formula),
    paste("curve:", fit$curve$label),
    paste("method:", sub("_", " ", fit$method, fixed = TRUE)),
    if (!is.null(fit$covariates)) paste("adjusted for", toString(labels(fit$covariates$terms))),
    if (has_individuals(fit$data)) count_of(nlevels(fit$data$.individual), "animal"),
    if (sexed > 0L) paste("sex known for", format_count(sexed)) else "sex unknown",
    if (!is.null(fit$sampler)) paste0(100 * level, "% intervals")
  )
  say(paste0(paste(about, collapse = "; "), "."), NULL)
}

#' @export
print_details.dimorphia_growth <- function(fit) {
  if (!is.null(fit$hypotheses)) print_explanations(fit)
}

#' @export
method_sentences.dimorphia_growth <- function(fit) {
  split <- "Unsexed specimens were assigned to a sex by the sign of their residual from a pooled least-squares curve,"
  c(
    sprintf("Growth (%s) was modelled with the curve: %s.", deparse1(fit$formula), fit$curve$label),
    switch(
      fit$method,
      mixture = mixture_sentences(fit),
      split = c(
        split,
        "and each group was given a Bayesian curve with normal errors (Campbell 2024)."
      ),
      least_squares = c(
        split,
        "and each group's curve was fitted by least squares (Saitta et al. 2020)."
      )
    ),
    sprintf("Sex was known for %s.", count_of(sum(!is.na(animal_sexes(fit))), "specimen")),
    sampling_sentences(fit, if (has_individuals(fit$data)) "measurement" else "specimen")
  )
}

#' @inheritParams print_answer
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

#' @param fit List of class `dimorphia_growth`.
#' @param ratio Data frame: the ratio's row of `dimorphism()`.
#' @noRd
growth_verdict <- function(fit, ratio) {
  if (is.na(fit$p_dimorphic)) {
    text <- "Split at the pooled curve, the upper group levels off %s %s than the lower."
    return(sprintf(
      text,
      format_excess(ratio$estimate),
      if (ratio$estimate >= 1) "larger" else "smaller"
    ))
  }
  if (!is.null(misfit_note(fit))) {
    return(paste(
      "This fit cannot tell whether the sexes differ, because the curve has the wrong shape: the specimens lie above",
      "it at some ages and below it at others. Try another curve, and do not report the figures below."
    ))
  }
  words <- c(plural = "grow", singular = "grows", base = "grow", size = "final size")
  evidence_verdict(ratio, larger_sex(fit), words)
}

#' Known sexes can show that the curves differ on the way to asymptotes that may not
#' @inheritParams print_answer
#' @noRd
timing_caveat <- function(fit, level) {
  if (!names_sexes(fit) || !isTRUE(fit$p_dimorphic <= claim_threshold)) {
    return(NULL)
  }
  curves <- sex_curves(fit)
  ages <- signif(stats::quantile(aligned_ages(fit), c(0.25, 0.5, 0.75), names = FALSE), 3L)
  ratios <- at_ages(fit, call("/", curves$female, curves$male), ages, level)
  clearance <- pmax(ratios$lower - 1, 1 - ratios$upper)
  if (isTRUE(max(clearance) > 0)) {
    clearest <- which.max(clearance)
    sprintf(
      "The sexes do differ while they grow: at age %s, females are %s times the size of males.",
      format_size(ages[[clearest]]),
      format_interval(ratios[clearest, ], format_ratio)
    )
  }
}

#' @inheritParams print_answer
#' @noRd
asymptote_caveat <- function(fit, level) {
  reached <- growth_reached(fit)
  if (reached$is_enough) {
    return(NULL)
  }
  oldest <- max(aligned_ages(fit))
  ratio <- compare_sexes(fit, oldest, level)["ratio", ]
  paragraph(
    sprintf(
      "The sample %s not reach the asymptote:",
      if (reached$estimate < 0.9) "does" else "may"
    ),
    sprintf(
      "at its oldest age, %s, growth is %s complete.",
      format_size(oldest),
      format_interval(reached, format_percent)
    ),
    sprintf(
      "The asymptotes are extrapolated. At that age the ratio is %s.",
      format_interval(ratio, format_ratio)
    )
  )
}

#' @inheritParams print_answer
#' @noRd
growth_caveat <- function(fit) {
  sex <- fit$data$sex
  if (fit$method != "mixture") {
    if (anyNA(sex)) assumed_dimorphism
  } else if (!anyNA(sex) && length(unique(sex)) == 1L) {
    "Every specimen is of the same sex, so these figures only repeat the prior."
  } else if (fit$p_dimorphic > claim_threshold && is.na(larger_sex(fit))) {
    if (all(is.na(sex))) {
      "Sizes alone can't tell which sex is the larger, or tell two sexes from two species or populations."
    } else {
      sprintf(
        "The known sexes do not settle which is the larger: P(female) %s.",
        format_probability(fit$p_female_larger)
      )
    }
  }
}


#' @param fit A growth fit, or a mixture of adults.
#' @noRd
rounding_caveat <- function(fit) {
  scatter <- fit$parameters$estimate[fit$parameters$term == "sigma"]
  if (isTRUE(max(fit$precision, 0) > scatter)) {
    paragraph(
      rounding_sentence(fit),
      "That is coarse enough to hide dimorphism. If the step was finer, give it in `precision`."
    )
  }
}
