# The parts of a report, which the page shows too. All text passes through htmltools, which escapes it.

#' An HTML or SVG element
#' @param element String.
#' @param ... Its attributes and children.
#' @noRd
html_tag <- function(element, ...) {
  htmltools::tag(element, list(...))
}

#' @param file String.
#' @noRd
page_asset <- function(file) {
  system.file("casework", file, package = "dimorphia", mustWork = TRUE)
}

#' A table whose first column heads its rows. A tag for each cell would be too slow for an assemblage
#' @param table Data frame.
#' @param class String or `NULL`. A table of `"facts"` has no header.
#' @noRd
html_table <- function(table, class = NULL) {
  cell <- function(x, open, close) {
    paste0(
      "<",
      open,
      ">",
      htmltools::htmlEscape(as_text(ifelse(is.na(x), "", as.character(x)))),
      "</",
      close,
      ">"
    )
  }
  cells <- c(
    list(cell(table[[1L]], "th scope=\"row\"", "th")),
    lapply(unname(table[-1L]), cell, "td", "td")
  )
  rows <- function(text) htmltools::HTML(paste0("<tr>", text, "</tr>", collapse = "\n"))
  header <- paste(cell(names(table), "th scope=\"col\"", "th"), collapse = "")
  html_tag(
    "table",
    class = class,
    if (!identical(class, "facts")) html_tag("thead", rows(header)),
    html_tag("tbody", rows(do.call(paste0, cells)))
  )
}

#' @param notes Character vector, or `NULL`.
#' @noRd
html_notes <- function(notes) {
  lapply(unname(notes), function(note) html_tag("p", class = "note", note))
}

#' Probabilities that are never rounded to certainty
#' @param x Numeric vector.
#' @noRd
format_chance <- function(x) {
  ifelse(x > 0.999, "over 0.999", ifelse(x < 0.001, "under 0.001", sprintf("%.3f", x)))
}

#' Likelihood ratios, to three digits
#' @inheritParams format_chance
#' @noRd
format_likelihood <- function(x) {
  digits <- trimws(formatC(signif(x, 3L), 3L, format = "fg", big.mark = ",", decimal.mark = "."))
  ifelse(x > 1e6, "over 1,000,000", ifelse(x < 1e-6, "under 0.000001", digits))
}

#' Shares that are never rounded to none
#' @inheritParams format_chance
#' @noRd
format_share <- function(x) {
  ifelse(x < 0.01, "under 1%", format_percent(x))
}

#' Whether each case has an estimate
#' @param found List from `find_sexes()`.
#' @noRd
is_estimated <- function(found) {
  !is.na(found$prediction$sex) & !found$prediction$flag %in% "other units"
}

#' A data frame of each case's results, in words
#' @inheritParams is_estimated
#' @noRd
result_columns <- function(found) {
  cases <- found$prediction
  shown <- function(x, text) ifelse(is_estimated(found) & !is.na(x), text, NA)
  with_ends <- function(formatter) {
    ends <- sprintf(" (%s to %s)", formatter(cases$lr_lower), formatter(cases$lr_upper))
    shown(
      cases$p_female,
      paste0(formatter(cases$likelihood_ratio), ifelse(is.na(cases$lr_lower), "", ends))
    )
  }
  log_prior <- stats::qlogis(found$settings$prior_female)
  calls <- c(F = "Female", M = "Male", indeterminate = "Indeterminate")[cases$sex]
  list2DF(list(
    "Estimate" = ifelse(is_estimated(found), calls, "No estimate"),
    "Probability female" = with_ends(function(ratio) {
      format_chance(stats::plogis(log(ratio) + log_prior))
    }),
    "Likelihood ratio" = with_ends(format_likelihood),
    "Expected error" = shown(cases$expected_accuracy, format_share(1 - cases$expected_accuracy)),
    "Typicality" = shown(cases$typicality, format_chance(cases$typicality)),
    "Flag" = cases$flag
  ))
}

flag_meanings <- c(
  "other units" = "A measurement seems to be in other units than the reference's.",
  "nothing measured" = "None of the reference's traits was recorded.",
  "incomplete" = "The equation needs every one of its traits.",
  "atypical" = paste(
    "This case is atypical of both sexes, so the estimate may be far out.",
    "Check the records, and whether the reference suits it."
  )
)

#' One case's estimate, how far to trust it, and its plot
#' @param actions HTML to put below the estimate, or `NULL`.
#' @inheritParams is_estimated
#' @noRd
case_answer <- function(found, actions = NULL) {
  case <- found$prediction
  doubt <- if (!is.na(case$flag)) {
    as.list(flag_meanings)[[case$flag]] %||% paste0("Flagged: ", case$flag, ".")
  }
  estimate <- result_columns(found)$Estimate
  verdict <- html_tag(
    "p",
    class = "verdict",
    paste0(estimate, if (is_estimated(found) && !is.na(case$flag)) ", with doubt")
  )
  if (!is_estimated(found)) {
    return(list(verdict, html_notes(c(doubt, found$notes)), actions))
  }
  likelier <- if (case$p_female > 0.5) "female" else "male"
  lead <- sprintf(
    "The probability of being %s is %s, which %s the %s needed to call a sex.",
    likelier,
    format_likelier(case, found$settings$threshold),
    if (case$sex == "indeterminate") "falls short of" else "reaches",
    format(found$settings$threshold)
  )
  facts <- case_facts(found)
  list(
    verdict,
    html_tag("p", class = "lead-in", lead),
    html_notes(c(doubt, found$notes)),
    actions,
    cases_figure(found),
    html_table(data.frame(names(facts), facts), "facts")
  )
}

#' The probability of the likelier sex, which rounding never takes across the threshold
#' @param case One row from `predict()`.
#' @param threshold Number.
#' @noRd
format_likelier <- function(case, threshold) {
  chance <- max(case$p_female, 1 - case$p_female)
  if (chance < threshold && round(chance, 3L) >= threshold) {
    paste("just under", format(threshold))
  } else {
    format_chance(chance)
  }
}

#' A named character vector of one case's figures
#' @inheritParams is_estimated
#' @noRd
case_facts <- function(found) {
  cells <- result_columns(found)
  error <- if (is.na(cells[["Expected error"]])) {
    paste("That is not known for this equation.", found$model[["about"]]$accuracy)
  } else if (!is.null(found$model[["published"]]$accuracy)) {
    sprintf("In %s of cases, as published.", cells[["Expected error"]])
  } else {
    sprintf(
      "In %s of cases like the reference, by the model, if each is given its likelier sex.",
      cells[["Expected error"]]
    )
  }
  c(
    "Probability female" = cells[["Probability female"]],
    "Likelihood ratio" = paste0(cells[["Likelihood ratio"]], ", female to male"),
    "Intervals" = interval_sentence(found),
    "Prior probability female" = format(found$settings$prior_female),
    "Population" = found$populations,
    "How often these traits are wrong" = error,
    "In cross-validation" = validation_sentence(found$validation),
    "Typicality" = if (is.na(cells$Typicality)) {
      "A logistic equation gives none."
    } else {
      paste0(cells$Typicality, ": the share of the nearer sex that is more unusual than this case.")
    }
  )
}

#' @inheritParams is_estimated
#' @noRd
interval_sentence <- function(found) {
  if (all(is.na(found$prediction$lr_lower))) {
    "There are none, since the published figures are taken as exact."
  } else {
    paragraph(
      sprintf(
        "Those in brackets are %s%% intervals, for the reference's sampling error.",
        100 * found$settings$level
      ),
      if (!is_classic(found$model)) {
        "Long odds are moderated, so an estimate may lie at its interval's cautious end."
      }
    )
  }
}

#' @param validation Result of [cross_validate()], or `NULL`.
#' @noRd
validation_sentence <- function(validation) {
  if (!is.null(validation)) trimws(paragraph(utils::capture.output(print(validation))))
}

#' A matrix of each case's values as text, with a column for each trait
#' @param guide Data frame from `trait_guide()`.
#' @param is_worded Flag: give each score's meaning?
#' @inheritParams is_estimated
#' @noRd
observed_text <- function(found, guide, is_worded) {
  one <- function(j) {
    values <- found$values[, j]
    choices <- guide$choices[[j]]
    if (!is.null(choices)) {
      return(unname(if (is_worded) names(choices) else choices)[values])
    }
    ifelse(
      is.na(values),
      NA,
      paste0(
        key_text(signif(values, 7L)),
        if (!is.na(guide$unit[[j]])) paste0(" ", guide$unit[[j]])
      )
    )
  }
  matrix(
    vapply(seq_len(nrow(guide)), function(j) as.character(one(j)), found$labels),
    ncol = nrow(guide)
  )
}

#' Each case's covariates as text, or `NULL`
#' @inheritParams is_estimated
#' @noRd
covariate_text <- function(found) {
  x <- found$covariates
  if (length(x) > 0L) {
    apply(x, 1L, function(row) {
      paste(colnames(x), ifelse(is.na(row), "unknown", signif(row, 7L)), collapse = "; ")
    })
  }
}

#' @inheritParams is_estimated
#' @noRd
case_observations <- function(found) {
  if (is.null(found$values)) {
    return(assemblage_observations(found))
  }
  guide <- trait_guide(found$model)
  text <- observed_text(found, guide, TRUE)[1L, ]
  names <- ifelse(
    guide$label == guide$column,
    guide$label,
    sprintf("%s (%s)", guide$label, guide$column)
  )
  table <- data.frame(
    Trait = names,
    Value = text,
    "Reference's range" = guide$range,
    check.names = FALSE
  )
  means <- found$model[["means"]]
  if (!is.null(means) && is.null(found$model$covariates)) {
    shifts <- population_shifts(found$model)
    shift <- if (isTRUE(found$populations %in% rownames(shifts))) shifts[found$populations, ] else 0
    for (sex in 1:2) {
      table[[c("Female mean", "Male mean")[[sex]]]] <- ifelse(
        is_measurement(found$model),
        format_size(means[sex, ] + shift),
        NA
      )
    }
  }
  table <- Filter(function(column) !all(is.na(column)), table[!is.na(text), ])
  absent <- (if (sum(is.na(text)) > 8L) guide$column else names)[is.na(text)]
  list(
    if (nrow(table) > 0L && ncol(table) > 0L) html_table(table),
    lapply(covariate_text(found), function(text) {
      html_tag("p", paste0("Allowing for: ", text, "."))
    }),
    html_tag(
      "p",
      class = "aside",
      paste0("Missing: ", if (length(absent) > 0L) toString(absent) else "nothing", ".")
    )
  )
}

#' @param ratio Result of [sex_ratio()].
#' @noRd
ratio_answer <- function(ratio) {
  ends <- format_percent(c(ratio$lower, ratio$upper))
  text <- paragraph(
    sprintf("The %s%% interval is %s to %s.", 100 * attr(ratio, "level"), ends[[1L]], ends[[2L]]),
    paste("It", interval_meaning(ratio)),
    if (attr(ratio, "is_shifted")) "It takes the cases to be of one population.",
    "The ratio weighs every case's evidence, and is not a count of the calls."
  )
  list(
    html_tag("p", class = "verdict", paste("Sex ratio:", format_percent(ratio$estimate), "female")),
    html_tag("p", class = "lead-in", text)
  )
}

#' Some cases' sex ratio, plot and results
#' @param found List from `find_sexes()`.
#' @noRd
assemblage_answer <- function(found) {
  cells <- result_columns(found)
  counts <- table(factor(cells$Estimate, c("Female", "Male", "Indeterminate", "No estimate")))
  calls <- sprintf(
    "Of %s, at a prior of %s and a threshold of %s: %d female, %d male, %d indeterminate, and %d with no estimate.",
    count_of(nrow(cells), "case"),
    format(found$settings$prior_female),
    format(found$settings$threshold),
    counts[[1L]],
    counts[[2L]],
    counts[[3L]],
    counts[[4L]]
  )
  results <- Filter(function(column) !all(is.na(column)), cbind(Case = found$labels, cells))
  list(
    if (!is.null(found$ratio)) ratio_answer(found$ratio),
    html_tag("p", calls),
    html_notes(found$notes),
    cases_figure(found),
    html_table(results),
    html_tag(
      "p",
      class = "aside",
      paragraph(
        "Likelihood ratios are of female to male.",
        interval_sentence(found),
        "The expected error is how often the case's own traits are wrong, if each case is given its likelier sex.",
        "Typicality is the share of the nearer sex that is more unusual."
      )
    ),
    lapply(validation_sentence(found$validation), function(text) {
      html_tag("p", paste("In the reference,", text))
    })
  )
}

#' @inheritParams is_estimated
#' @noRd
assemblage_observations <- function(found) {
  if (is.null(found$values)) {
    count <- nrow(found$model$shapes$coords)
    observed <- found$prediction$observed
    return(html_table(data.frame(
      Case = found$labels,
      Landmarks = observed,
      Missing = count - observed
    )))
  }
  guide <- trait_guide(found$model)
  text <- observed_text(found, guide, FALSE)
  describe_row <- function(row) paste(guide$column[!is.na(row)], row[!is.na(row)], collapse = "; ")
  missing_from <- function(row) {
    if (sum(is.na(row)) > 5L) {
      sprintf("%d of %d", sum(is.na(row)), length(row))
    } else {
      toString(guide$column[is.na(row)])
    }
  }
  table <- data.frame(
    Case = found$labels,
    Observed = apply(text, 1L, describe_row),
    Missing = apply(text, 1L, missing_from)
  )
  table$Covariates <- covariate_text(found)
  table$Population <- found$populations
  used <- guide[colSums(!is.na(text)) > 0L & guide$label != guide$column, ]
  list(
    html_table(table),
    if (nrow(used) > 0L) {
      html_tag("p", class = "aside", paste0(used$column, ": ", used$label, ".", collapse = " "))
    }
  )
}
