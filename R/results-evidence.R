#' @rdname dimorphism
#' @order 1
#' @export
dimorphism <- function(fit, ...) {
  UseMethod("dimorphism")
}

#' @rdname sex_ratio
#' @order 1
#' @export
sex_ratio <- function(model, ...) {
  UseMethod("sex_ratio")
}

#' @export
dimorphism.default <- function(fit, ...) {
  abort(
    "argument",
    "{.arg fit} must come from {.fn growth_dimorphism} or {.fn size_dimorphism}, not {describe(fit)}."
  )
}

#' @export
sex_ratio.default <- function(model, ...) {
  abort(
    "argument",
    "{.arg model} must come from {.fn growth_dimorphism}, {.fn size_dimorphism} or {.fn sex_model},
     not {describe(model)}."
  )
}

# The probability of dimorphism above which a fit claims it.
claim_threshold <- 0.75

assumed_dimorphism <- paste(
  "This method finds dimorphism in single-sex samples too, so its result is no evidence that the sexes differ.",
  "The default method can test that."
)

#' How far a ratio is from 1, as a percentage
#' @param x Number.
#' @noRd
format_excess <- function(x) {
  paste0(format(signif(100 * abs(x - 1), 2L), scientific = FALSE), "%")
}

#' What the probability of dimorphism lets the reader say
#' @param ratio Data frame: the ratio's row of `dimorphism()`.
#' @param larger String: `"F"`, `"M"` or `NA`.
#' @param words Character vector: the `plural`, `singular` and `base` of a verb, and the `size`.
#' @noRd
evidence_verdict <- function(ratio, larger, words) {
  p <- ratio$p_dimorphic
  odds <- paste("p_dimorphic", format_probability(p))
  if (p > claim_threshold) {
    who <- if (is.na(larger)) "one sex" else c(F = "females", M = "males")[[larger]]
    verb <- words[[if (is.na(larger)) "singular" else "plural"]]
    strength <- if (p > 0.95) "Strong" else "Moderate"
    text <- "%s evidence of dimorphism (%s): %s %s about %s larger."
    return(sprintf(text, strength, odds, who, verb, format_excess(ratio$estimate)))
  }
  opening <- if (p > 1 - claim_threshold) "These data cannot tell whether" else "No evidence that"
  paragraph(
    sprintf("%s the sexes differ in %s (%s).", opening, words[["size"]], odds),
    if (ratio$upper > 1) {
      sprintf(
        "One sex could still %s up to %s larger.",
        words[["base"]],
        format_excess(ratio$upper)
      )
    }
  )
}

#' The same in a plot's subtitle
#' @param name String: what to call the ratio.
#' @param method String to show for a method that gives no probability.
#' @inheritParams evidence_verdict
#' @noRd
evidence_subtitle <- function(ratio, name, method) {
  p <- ratio$p_dimorphic
  evidence <- if (is.na(p)) method else paste("P(dimorphic)", format_probability(p))
  sprintf("%s %s; %s", name, format_interval(ratio, format_ratio), evidence)
}
