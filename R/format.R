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

#' Print wrapped paragraphs, with a blank line after each
#' @param paragraphs Character vector.
#' @noRd
say <- function(paragraphs) {
  for (paragraph in paragraphs) {
    writeLines(c(strwrap(paragraph, width = min(getOption("width"), 90L)), ""))
  }
}

#' Strings as valid UTF-8, in which other bytes become visible escapes
#' @param x Character vector.
#' @noRd
as_text <- function(x) {
  iconv(enc2utf8(x), "UTF-8", "UTF-8", sub = "byte")
}
