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
  cited <- references[vapply(names(references), grepl, TRUE, gsub("[()]", "", text), fixed = TRUE)]
  paragraph(
    text,
    sprintf(
      "The analysis used dimorphia %s in R %s.",
      getNamespaceVersion("dimorphia"),
      getRversion()
    ),
    if (length(cited) > 0L) c("References:", sprintf("%s. %s.", names(cited), cited))
  )
}

#' A character vector of sentences on how a result was made, which cite by the names in `references`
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
    abort(
      "{.arg fit} must be a fit from dimorphia, not {describe(fit)}.",
      "argument",
      quote(describe_methods())
    )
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

references <- c(
  "Bates et al. 2015" = "Fitting linear mixed-effects models using lme4. Journal of Statistical Software",
  "Campbell 2024" = "Using Bayesian regression to quantify sexual dimorphism in dinosaurs. Paleo 2024",
  "Efron and Tibshirani 1997" = "Improvements on cross-validation. Journal of the American Statistical Association",
  "Gonzalez et al. 2009" = paste(
    "Analysis of sexual dimorphism of craniofacial traits using geometric morphometric techniques.",
    "International Journal of Osteoarchaeology"
  ),
  "Hirk et al. 2020" = paste(
    "mvord: an R package for fitting multivariate ordinal regression models.",
    "Journal of Statistical Software"
  ),
  "Hoffman and Gelman 2014" = "The No-U-Turn sampler. Journal of Machine Learning Research",
  "Josephson et al. 1996" = "American Journal of Physical Anthropology",
  "Kandemir \u00c7ava\u015f et al. 2018" = "Hacettepe Journal of Biology and Chemistry 46(4)",
  "Konigsberg and Frankenberg 2019" = paste(
    "Multivariate ordinal probit analysis in the skeletal assessment of sex.",
    "American Journal of Physical Anthropology"
  ),
  "MacKay 1992" = "The evidence framework applied to classification networks. Neural Computation",
  "Meng and Wong 1996" = "Simulating ratios of normalizing constants via a simple identity. Statistica Sinica",
  "Plavcan 1994" = "American Journal of Physical Anthropology",
  "Reno et al. 2003" = "Proceedings of the National Academy of Sciences",
  "Saitta et al. 2020" = "Biological Journal of the Linnean Society",
  "Shrout and Fleiss 1979" = "Intraclass correlations: uses in assessing rater reliability. Psychological Bulletin",
  "Warton et al. 2006" = "Bivariate line-fitting methods for allometry. Biological Reviews",
  "Wynd et al. 2021" = "Including distorted specimens in allometric studies. Integrative Organismal Biology"
)
