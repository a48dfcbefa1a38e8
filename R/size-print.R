#' @export
print.dimorphia_size <- function(x, ...) {
  print_size_answer(x, 0.95)
  print_provenance(x)
  invisible(x)
}

#' @export
print.dimorphia_size_summary <- function(x, ...) {
  fit <- x$fit
  print_size_answer(fit, x$level)
  writeLines("")
  if (!fit$method %in% names(classic_methods)) {
    print_parameters(x$parameters, x$level, diagnostics = fit$method == "mixture")
  }
  if (fit$method == "mixture") {
    print_hypotheses(fit, "same size")
    print_priors(fit$priors)
  }
  print_size_tests(x$tests)
  if (fit$method != "known" && !requireNamespace("diptest", quietly = TRUE)) {
    say("Install the diptest package to add Hartigan's dip test.")
  }
  print_provenance(fit)
  invisible(x)
}

#' The answer in words, its figures, and what the reader must know to use them
#' @param fit List of class `dimorphia_size`.
#' @param level Number: the probability in the intervals.
#' @noRd
print_size_answer <- function(fit, level) {
  answer <- dimorphism(fit, level = level)
  say(size_verdict(fit, answer["ratio", ]))
  print_figures(fit, answer, level, ratio_name(fit))
  say(size_caveats(fit))
  counts <- count_sexes(fit$data$sex)
  sexed <- paste0(
    "sex known for ",
    format_count(sum(counts)),
    " (",
    format_count(counts[[1L]]),
    " F, ",
    format_count(counts[[2L]]),
    " M)"
  )
  writeLines(strwrap(
    width = min(getOption("width"), 90L),
    paste0(
      fit$label,
      "; method: ",
      fit$method,
      "; ",
      if (sum(counts) == 0L) {
        "sex unknown"
      } else if (is.na(fit$p_dimorphic)) {
        "sex ignored"
      } else {
        sexed
      },
      "; ",
      100 * level,
      "% ",
      if (is.na(fit$p_dimorphic)) "bootstrap ",
      "intervals."
    )
  ))
}

#' What the ratio compares
#' @inheritParams print_size_answer
#' @noRd
ratio_name <- function(fit) {
  if (fit$method != "known") {
    "Larger over smaller"
  } else if (fit$p_female_larger > 0.5) {
    "Female over male"
  } else {
    "Male over female"
  }
}

#' @inheritParams print_size_answer
#' @param ratio Data frame: the ratio's row of `dimorphism()`.
#' @noRd
size_verdict <- function(fit, ratio) {
  if (is.na(fit$p_dimorphic)) {
    return(paste0(
      "The ",
      classic_methods[[fit$method]],
      " makes one sex ",
      format_excess(ratio$estimate),
      " larger than the other."
    ))
  }
  evidence_verdict(fit, ratio, c(plural = "are", singular = "is", base = "be", size = "size"))
}

#' @inheritParams print_size_answer
#' @noRd
size_caveats <- function(fit) {
  if (is.na(fit$p_dimorphic)) {
    return(paste(
      "This method finds dimorphism in single-sex samples too, so its result is no evidence that the sexes differ.",
      "The default method can test that."
    ))
  }
  if (fit$method == "known") {
    return(NULL)
  }
  is_coarse <- fit$precision > 0.5 * stats::sd(fit$data$.response) &&
    anyDuplicated(fit$data$.response)
  c(
    growth_caveat(fit),
    if (is_coarse) {
      paste0(
        "The sizes were taken as rounded to steps of ",
        format_size(fit$precision),
        ", which is coarse enough to hide dimorphism. If the step was finer, give it in `precision`."
      )
    }
  )
}

size_test_labels <- c(
  t_pooled = "Equal means, Student's t",
  t_welch = "Equal means, Welch's t",
  variance_ratio = "Equal variances, F",
  dip = "One hump, Hartigan's dip",
  dip_unrounded = "The same, with ties spread"
)

#' @param tests Data frame from `size_tests()`.
#' @noRd
print_size_tests <- function(tests) {
  if (nrow(tests) == 0L) {
    return(invisible())
  }
  df <- paste0(
    format_size(tests$df),
    ifelse(is.na(tests$df2), "", paste0(", ", format_size(tests$df2)))
  )
  shown <- data.frame(
    statistic = format_size(tests$statistic),
    df = ifelse(is.na(tests$df), "", df),
    p = format_p(tests$p_value, ""),
    row.names = size_test_labels[rownames(tests)]
  )
  has_sexes <- "t_pooled" %in% rownames(tests)
  writeLines(if (has_sexes) "Tests (t and F set known males against known females):" else "Tests:")
  print(shown[c(TRUE, has_sexes, TRUE)])
  writeLines("")
}
