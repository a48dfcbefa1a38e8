sex_words <- c(f = "F", female = "F", m = "M", male = "M")
sex_signs <- c("\u2640", "\u2642")
unknown_sex_words <- c("", "?", "unknown", "na")

#' Read sex labels as "F", "M" or `NA`
#'
#' Every function that takes sexes reads them here.
#'
#' @param x Vector of labels.
#' @param female Single value that means female in another coding, or `NULL`.
#' @param call Environment or call to name in errors.
#' @noRd
read_sex <- function(x, female = NULL, call = parent.frame()) {
  labels <- tidy_label(x)
  labels[labels %in% unknown_sex_words | is.na(x)] <- NA
  if (!is.null(female)) {
    return(read_coded_sex(labels, female, call))
  }
  sex <- unname(c(sex_words, "F", "M")[match(labels, c(names(sex_words), sex_signs))])
  unreadable <- !is.na(labels) & is.na(sex)
  if (any(unreadable)) {
    abort(
      c(
        "{.arg sex} has labels that are neither female nor male.",
        x = "{rows_are(x, unreadable)}.",
        i = if (is.logical(x) && !any(x, na.rm = TRUE)) {
          "{.fn read.csv} reads a column of F alone as {.code FALSE}. If so, add {.code female = FALSE}."
        } else {
          "Use F, M and {.code NA}, or say which code is female, as in {.code female = 1}."
        }
      ),
      "data",
      call
    )
  }
  sex
}

#' @param labels Character vector from `tidy_label()`.
#' @inheritParams read_sex
#' @noRd
read_coded_sex <- function(labels, female, call) {
  if (!is.atomic(female) || length(female) != 1L || is.na(female)) {
    abort(
      "{.arg female} must be the one value that means female, not {describe(female)}.",
      "argument",
      call
    )
  }
  others <- setdiff(labels, c(tidy_label(female), NA))
  if (length(others) > 1L) {
    abort(
      c(
        "{.arg sex} must have one code for male, beside {describe(female)} for female.",
        x = "It has {first_few(others, quote = TRUE)}.",
        i = "Record an unknown sex as {.code NA}."
      ),
      "data",
      call
    )
  }
  ifelse(labels == tidy_label(female), "F", "M")
}

#' @param x Vector of labels.
#' @noRd
tidy_label <- function(x) {
  x <- as.character(x)
  distinct <- unique(x)
  tolower(gsub("^[\\h\\v]+|[\\h\\v]+$", "", as_text(distinct), perl = TRUE))[match(x, distinct)]
}
