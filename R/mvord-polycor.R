#' Polychoric correlations
#'
#' The correlations of the normal variables behind ordinal scores, by pairwise likelihood.
#'
#' @param x Vector of scores, or a matrix or data frame with a column for each trait.
#' @param y Vector of scores, if `x` is one.
#' @return The `error.struct` of a [mvord()] fit. Its attribute `"par"` has the lower triangle of the
#'   correlations, `as.matrix()` gives the whole matrix, and `tidy()` each one's interval.
#' @examples
#' pubes <- simulate(terry_model(), females = 347, males = 427, seed = 1)
#' polycor(pubes$VA, pubes$SPC)
#' as.matrix(polycor(pubes[-1]))
#' @export
polycor <- function(x, y = NULL) {
  if (if (is.null(y)) NCOL(x) < 2L else length(x) != length(y)) {
    abort("argument", "Give two vectors of one length, or a table with two or more columns.")
  }
  data <- if (is.null(y)) as.data.frame(x) else data.frame(x = x, y = y)
  formula <- eval(call("~", as.call(c(quote(MMO2), lapply(names(data), as.name))), 0), baseenv())
  fit <- mvord(formula, data)
  table <- tidy(fit, conf.int = TRUE)
  structure(
    fit$error.struct,
    traits = names(data),
    table = table[table$component == "error", -1L],
    notes = doubts_of(fit),
    methods = method_sentences(fit),
    class = c("dimorphia_polycor", "dimorphia_errors")
  )
}

#' @export
as.matrix.dimorphia_polycor <- function(x, ...) {
  correlation_matrix(attr(x, "par"), attr(x, "traits"))
}

#' @export
tidy.dimorphia_polycor <- function(x, ...) {
  table <- attr(x, "table") %||% data.frame(term = attr(x, "parnames"), estimate = attr(x, "par"))
  with_doubts(`rownames<-`(table, NULL), x)
}

#' @export
glance.dimorphia_polycor <- function(x, ...) {
  glance_row(
    x,
    traits = length(attr(x, "traits")),
    least_eigenvalue = min(eigen(as.matrix(x))$values)
  )
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_polycor <- function(object, ...) {
  check_no_dots(...)
  interval_plot(tidy(object), "Polychoric correlation, with its 95% interval", 0, object)
}
