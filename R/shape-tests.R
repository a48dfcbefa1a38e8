# What the tests of shape share: their schemes of randomisation, their jobs, and their results.

#' The core's name for a scheme
#' @param count Whole number of specimens.
#' @inheritParams shape_anova
#' @noRd
test_scheme <- function(equal_scatter, count) {
  if (is.null(equal_scatter)) {
    return(if (count <= limits$pairwise) "wild" else "flip")
  }
  if (check_flag(equal_scatter, "equal_scatter")) "permute" else "flip"
}

#' @inheritParams test_scheme
#' @noRd
check_testable <- function(count) {
  if (count < 3L) {
    abort("too_few_rows", "A test needs three or more specimens, and there {?is/are} {count}.")
  }
}

#' @inheritParams shape_anova
#' @noRd
check_permutations <- function(permutations) {
  check_count(permutations, "permutations", 1, limits$draws)
}

#' @param scheme String from `test_scheme()`.
#' @inheritParams shape_anova
#' @noRd
count_draws <- function(scheme, permutations) {
  paste(
    format_count(permutations),
    if (scheme == "permute") "permutations" else "random changes of sign"
  )
}

#' @inheritParams count_draws
#' @noRd
scheme_sentence <- function(scheme, permutations) {
  text <- if (scheme == "wild") {
    paste(
      "Each test used Brown and Forsythe's F, which allows for unequal scatter (Anderson et al. 2017),",
      "with %s of the reduced model's residuals (a wild bootstrap)."
    )
  } else {
    "Each F was tested by %s of the reduced model's residuals (RRPP)."
  }
  sprintf(text, count_draws(scheme, permutations))
}

#' @param tests Character vector: those that lean on a specimen that is fitted exactly.
#' @inheritParams count_draws
#' @noRd
lone_note <- function(tests, scheme) {
  if (length(tests) > 0L && scheme != "permute") {
    text <- paste(
      "A group of one specimen shows nothing of its own scatter, so the test of %s can say little about it.",
      "If it scatters as the others do, use `equal_scatter = TRUE`."
    )
    c(lone = sprintf(text, first_few(tests)))
  }
}

#' Run a randomisation test in the core
#' @param values Numeric array whose last dimension runs over the specimens.
#' @inheritParams run_core
#' @noRd
run_test <- function(entry, values, request, threads, explain = list(), about = list()) {
  usual <- list(
    too_few_rows = "There are too few specimens for this formula: none is left over to measure the scatter.",
    exact_fit = "The specimens do not vary, beyond what the terms explain."
  )
  job <- list(values = values, request = request)
  run_core(entry, job, draw_seed(), threads, "Permuting", c(explain, usual), about)
}

#' The result of an analysis that is more than a table
#' @param fields Named list.
#' @param class String: what ends its class.
#' @param methods,notes Character vectors, to add to those of the shapes.
#' @inheritParams shape_anova
#' @noRd
new_shape_result <- function(fields, class, shapes, methods, notes = NULL) {
  structure(
    c(
      fields,
      list(shapes = shapes, notes = c(notes, shape_doubts(shapes)), format_version = format_version)
    ),
    methods = c(method_sentences(shapes), methods),
    class = paste0("dimorphia_", c(class, "shape_result"))
  )
}

#' @export
summary.dimorphia_shape_result <- function(object, ...) {
  tidy(object, ...)
}

#' @export
tidy.dimorphia_shape_result <- function(x, ...) {
  check_no_dots(...)
  with_doubts(tidy_names(main_table(x)), x)
}

#' The data frame that `tidy()` gives
#' @param x A result from `new_shape_result()`.
#' @noRd
main_table <- function(x) {
  UseMethod("main_table")
}

#' Print the answer, then some tables, and then the notes
#' @param text Character vector of sentences.
#' @param ... Data frames.
#' @inheritParams main_table
#' @noRd
print_result <- function(x, text, ...) {
  say(paragraph(text), after = NULL)
  for (table in Filter(NROW, list(...))) {
    shown <- format(as.data.frame(table), digits = 3L)
    shown[is.na(table)] <- ""
    writeLines("")
    print(shown, row.names = FALSE)
  }
  print_notes(notes_of(x))
  invisible(x)
}

#' The place of one of some groups
#' @param group Any value: its number or name.
#' @param levels Character vector.
#' @noRd
group_place <- function(group, levels) {
  place <- if (is.atomic(group)) match(group, if (is.numeric(group)) seq_along(levels) else levels)
  if (length(place) != 1L || is.na(place)) {
    abort(
      "argument",
      "{.arg group} must be one of {first_few(levels, quote = TRUE)}, not {describe(group)}."
    )
  }
  place
}
