#' @param x Numeric vector of whole numbers.
#' @noRd
format_count <- function(x) {
  format(x, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}

#' Three significant digits, with every digit before the point
#' @param x Numeric vector.
#' @noRd
format_size <- function(x) {
  vapply(x, format, "", digits = 3L, scientific = 3L)
}

#' Enough decimals to show how the ratios differ from 1
#' @param x Numeric vector.
#' @noRd
format_ratio <- function(x) {
  sprintf("%.*f", if (max(abs(x - 1), na.rm = TRUE) < 0.1) 3L else 2L, x)
}

#' @param x Numeric vector of proportions.
#' @noRd
format_percent <- function(x) {
  sprintf("%.0f%%", 100 * x)
}

#' A probability that is never rounded to certainty
#' @param x Number.
#' @noRd
format_probability <- function(x) {
  if (x > 0.99) {
    "> 0.99"
  } else if (x < 0.01) {
    "< 0.01"
  } else {
    sprintf("= %.2f", x)
  }
}

#' "p = 0.032" or "p < 0.001"
#' @param x Numeric vector of p-values.
#' @param prefix String before the sign. Without one, there is no equals sign.
#' @noRd
format_p <- function(x, prefix = "p ") {
  exact <- paste0(if (nzchar(prefix)) "= ", sprintf(ifelse(x < 0.1, "%.3f", "%.2f"), x))
  paste0(prefix, ifelse(x < 0.001, "< 0.001", exact))
}

#' "1.36 (1.28 to 1.45)", or the estimate alone where it has no interval
#' @param row List or one-row data frame with `estimate`, `lower` and `upper`.
#' @param formatter Function from numbers to strings.
#' @noRd
format_interval <- function(row, formatter = format_size) {
  text <- formatter(c(row$estimate, row$lower, row$upper))
  if (is.na(row$lower)) {
    text[[1L]]
  } else {
    paste0(text[[1L]], " (", text[[2L]], " to ", text[[3L]], ")")
  }
}

#' Print wrapped paragraphs
#' @param paragraphs Character vector.
#' @param after Character vector: the lines that follow each.
#' @noRd
say <- function(paragraphs, after = "") {
  for (paragraph in paragraphs) {
    writeLines(c(strwrap(paragraph, width = min(getOption("width"), 90L)), after))
  }
}

#' Some sentences as one paragraph, or `NULL` if there are none
#' @param ... Character vectors, or `NULL`.
#' @noRd
paragraph <- function(...) {
  if (length(c(...)) > 0L) paste(c(...), collapse = " ")
}

#' "1 row" or "1,200 rows"
#' @param count Whole number.
#' @param noun String.
#' @noRd
count_of <- function(count, noun) {
  paste0(format_count(count), " ", noun, if (count != 1L) "s")
}

#' The first few of some variables, in backticks
#' @param names Character vector.
#' @noRd
first_names <- function(names) {
  first_few(paste0("`", names, "`"))
}

#' Strings as valid UTF-8, whatever the locale. Bytes that are not UTF-8 are Latin-1
#' @param x Character vector.
#' @noRd
as_text <- function(x) {
  if (length(x) > 0L) {
    Encoding(x) <- ifelse(validUTF8(x) & Encoding(x) != "latin1", "UTF-8", "latin1")
  }
  enc2utf8(x)
}

#' The first few of some things, as a phrase
#' @param x Vector.
#' @param quote Flag: put each in quotes?
#' @noRd
first_few <- function(x, quote = FALSE) {
  shown <- as.character(utils::head(x, 5L))
  if (quote) {
    shown <- encodeString(shown, quote = "\"")
  }
  if (length(x) > length(shown)) {
    shown <- c(shown, paste(length(x) - 5L, "more"))
  }
  last <- length(shown)
  if (last < 2L) shown else paste(toString(shown[-last]), "and", shown[last])
}

#' Each row's `format_interval()`
#' @param lines Data frame with `estimate`, `lower` and `upper`.
#' @noRd
format_rows <- function(lines) {
  one <- function(j) {
    # Enough decimals to tell the limits apart, and at least two.
    width <- lines$upper[[j]] - lines$lower[[j]]
    decimals <- if (is.finite(width) && width > 0) min(max(2, 1 - floor(log10(width))), 8) else 2
    format_interval(lines[j, ], function(x) sprintf("%.*f", as.integer(decimals), x))
  }
  vapply(seq_len(nrow(lines)), one, "")
}
