#' What labels are compared by: their text, whatever its encoding, letter case, or stray spaces
#' @param x Vector of labels.
#' @noRd
label_key <- function(x) {
  x <- as.character(x)
  distinct <- unique(x)
  keys <- utf8::utf8_normalize(
    as_text(distinct),
    map_case = TRUE,
    remove_ignorable = TRUE
  )
  trimws(gsub("[\\h\\v]+", " ", keys, perl = TRUE))[match(x, distinct)]
}

sex_labels <- list(
  female = c("f", "female", "\u2640"),
  male = c("m", "male", "\u2642"),
  unknown = c(
    c("", "?", "??", "-", ".", "na", "n/a", "nd", "n.d.", "u", "unk", "unknown", "unsexed"),
    c("i", "ind", "indet", "indet.", "indeterminate", "undet", "undetermined", "ambiguous")
  ),
  # Beside an F that is declared female, these are French and Spanish.
  foreign_male = c("h", "homme", "hombre", "m\u00e2le", "macho", "masculin", "masculino")
)

#' Labels as "F", "M", `NA` for an unknown sex, or "" for one that says nothing of sex
#' @inheritParams label_key
#' @return A character vector, whose attribute `"is_probable"` marks labels such as "F?".
#' @noRd
sex_meanings <- function(x) {
  distinct <- unique(x)
  keys <- label_key(distinct)
  plain <- gsub("^(\\?|probabl[ey]|prob[.]?) ?| ?\\?$", "", keys, perl = TRUE)
  meanings <- ifelse(plain %in% sex_labels$female, "F", ifelse(plain %in% sex_labels$male, "M", ""))
  meanings[is.na(distinct) | keys %in% sex_labels$unknown] <- NA
  places <- match(x, distinct)
  structure(meanings[places], is_probable = (meanings %in% c("F", "M") & plain != keys)[places])
}

#' Read sex labels as "F", "M" or `NA`. Every function that takes sexes reads them here
#' @param female Single value that means female in another coding, or `NULL`.
#' @inheritParams label_key
#' @noRd
read_sex <- function(x, female = NULL) {
  sex <- sex_meanings(x)
  if (!is.null(female)) {
    sex <- read_coded_sex(x, sex, female)
  }
  remedy <- if (is.logical(x) && !any(x, na.rm = TRUE)) {
    "{.fn read.csv} reads a column of F alone as {.code FALSE}. If so, add {.code female = FALSE}."
  } else {
    "Use F, M and {.code NA}, or say which code is female, as in {.code female = 1}."
  }
  rule <- c("{.arg sex} has labels that are neither female nor male.", i = remedy)
  refuse_rows(sex %in% "", x, rule)
  is_probable <- attr(sex, "is_probable")
  if (any(is_probable)) {
    inform(
      sprintf(
        "Probable sexes (%s) count as that sex, in %s. To leave them unknown, make them NA.",
        first_few(unique(x[is_probable]), quote = TRUE),
        count_of(sum(is_probable), "row")
      ),
      "probable_sex"
    )
  }
  as.character(sex)
}

#' @param sex Character vector from `sex_meanings()`.
#' @inheritParams read_sex
#' @noRd
read_coded_sex <- function(x, sex, female) {
  if (!is.atomic(female) || length(female) != 1L || is.na(female)) {
    abort(
      "argument",
      "{.arg female} must be the one value that means female, not {describe(female)}."
    )
  }
  keys <- label_key(x)
  if (label_key(female) %in% sex_labels$female) {
    return(replace(sex, keys %in% sex_labels$foreign_male, "M"))
  }
  is_female <- keys %in% label_key(female)
  is_other <- !is_female & !is.na(sex)
  others <- unique(keys[is_other])
  if (
    length(others) > 1L ||
      any(others %in% c(9, missing_codes[-1L], sex_labels$female) | grepl("[?]", others))
  ) {
    abort(
      "data",
      "{.arg sex} must have one code for male, beside {describe(female)} for female.",
      x = "It has {first_few(others, quote = TRUE)}.",
      i = "Record an unknown sex as {.code NA}."
    )
  }
  if (
    any(grepl(
      "[a-z]",
      setdiff(others, c("true", "false", sex_labels$male, sex_labels$foreign_male))
    ))
  ) {
    inform(sprintf("%s is taken to mean male.", first_few(x[is_other][[1L]], quote = TRUE)), "male")
  }
  ifelse(is_female, "F", ifelse(is_other, "M", NA))
}

#' Labels as a factor, in which blanks are missing
#'
#' Labels that differ only in case or stray spaces are one group, under the first spelling met.
#'
#' @param as_sexes Flag: read them as sexes, if they are those?
#' @inheritParams label_key
#' @noRd
read_groups <- function(x, as_sexes) {
  if (as_sexes && setequal(stats::na.omit(sex_meanings(x)), c("F", "M"))) {
    return(factor(read_sex(x)))
  }
  labels <- levels(factor(x))
  keys <- label_key(labels)
  known <- setdiff(keys, "")
  spellings <- trimws(labels)[match(known, keys)]
  merged <- setdiff(trimws(labels), c(spellings, ""))
  if (length(merged) > 0L) {
    text <- "Labels that differ only in letter case are one group: see %s."
    inform(sprintf(text, first_few(merged, quote = TRUE)), "merged")
  }
  factor(keys[as.integer(factor(x))], known, spellings)
}

#' New labels as a factor with the fitted levels
#' @param levels Character vector.
#' @inheritParams check_numeric
#' @noRd
match_levels <- function(x, levels, name) {
  places <- match_labels(x, levels)
  unknown <- unique(x[is.na(places) & !is.na(x)])
  if (length(unknown) > 0L) {
    abort(
      c("new_level", "data"),
      "{.var {name}} has a level that the model was not fitted with: {first_few(unknown, quote = TRUE)}.",
      x = "{rows_are(x, x %in% unknown)}.",
      i = "Its levels are {first_few(levels, quote = TRUE)}."
    )
  }
  structure(places, levels = levels, class = "factor")
}

#' Like `match()`, but a label with no exact match takes the only one that has its key
#' @param x,table Vectors of labels.
#' @param key Function from labels to what they are compared by.
#' @noRd
match_labels <- function(x, table, key = label_key) {
  places <- match(as.character(x), as.character(table), incomparables = NA)
  rest <- which(is.na(places))
  if (length(rest) > 0L) {
    keys <- key(table)
    places[rest] <- match(key(x[rest]), keys, incomparables = c(NA, keys[duplicated(keys)]))
  }
  places
}
