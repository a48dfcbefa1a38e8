#' A paragraph for a paper's methods section
#'
#' States the model, its priors and settings, the rows that were dropped, any doubt about the fit, the versions of
#' R and of dimorphia, and the references.
#'
#' @param fit A fit from any function of the package, or a result that was made from one, such as a
#'   cross-validation, a bootstrap, aligned shapes or their tests.
#' @return One string.
#' @examples
#' writeLines(strwrap(describe_methods(allometry(RW ~ CL, MASS::crabs, group = sex))))
#' @export
describe_methods <- function(fit) {
  text <- paragraph(method_sentences(migrate(fit)), doubts_of(fit))
  path <- system.file("references.csv", package = "dimorphia")
  known <- utils::read.csv(path, encoding = "UTF-8")
  cited <- vapply(known$citation, grepl, TRUE, gsub("[()]", "", text), fixed = TRUE)
  paragraph(
    text,
    sprintf(
      "The analysis used dimorphia %s in R %s.",
      getNamespaceVersion("dimorphia"),
      getRversion()
    ),
    if (any(cited)) {
      c("References:", sprintf("%s. %s. %s.", known$citation, known$title, known$source)[cited])
    }
  )
}

#' A character vector of sentences on how a result was made, which cite as inst/references.csv does
#'
#' A result that is a table keeps them in its attribute `"methods"`.
#'
#' @param fit A result.
#' @noRd
method_sentences <- function(fit) {
  UseMethod("method_sentences")
}

#' @export
method_sentences.default <- function(fit) {
  attr(fit, "methods", exact = TRUE) %||%
    abort("argument", "{.arg fit} must be a fit from dimorphia, not {describe(fit)}.")
}

#' @param used,dropped Whole numbers of rows.
#' @param noun String: what a row is.
#' @noRd
rows_sentence <- function(used, dropped, noun = "specimen") {
  lost <- if (dropped == 0L) {
    "none was"
  } else {
    paste(format_count(dropped), if (dropped == 1L) "was" else "were")
  }
  sprintf("The sample had %s; %s dropped for missing values.", count_of(used, noun), lost)
}
