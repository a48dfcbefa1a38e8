#' How much each group varies in shape
#'
#' A group's disparity is its Procrustes variance: the summed squared distance of its specimens from its own
#' mean, over one less than their number. The groups are compared by permuting O'Brien's scores, which are
#' each specimen's part in that. Estimated landmarks vary less than real ones, and lower it.
#'
#' With \eqn{d_i} the distances of a group's \eqn{n} specimens from their mean, the disparity is
#' \eqn{V = \sum d_i^2 / (n - 1)}. Its jackknife standard error is \eqn{\sqrt{n}\, \mathrm{sd}(d_i^2) / (n - 2)}, and
#' the interval is Student's t on the log scale. The scores, whose mean is \eqn{V}, are
#' \deqn{\frac{(n - 1.5)\, n\, d_i^2 - 0.5 (n - 1) V}{(n - 1)(n - 2)}.}
#' geomorph's `morphol.disparity()` divides by \eqn{n}.
#'
#' @inheritParams shape_anova
#' @param groups Vector with a value for each specimen, or a column of `data` or of the landmarks' `"specimens"`, or
#'   `NULL`.
#' @param level Number: the confidence level.
#' @return A data frame with a row for each `group`: its `n`, its `disparity`, and a jackknife interval from
#'   `lower` to `upper`. With two or more groups, `p_value` tests that all of them vary equally. See
#'   `?"result-tables"` for its methods.
#' @examples
#' shape_disparity(align_shapes(skulls), sex)
#' @export
shape_disparity <- function(
  shapes,
  groups = NULL,
  level = 0.95,
  permutations = 999,
  threads = NULL,
  screen = TRUE,
  data = NULL
) {
  check_shapes(shapes)
  shapes <- with_specimen_data(shapes, data)
  groups <- specimen_groups(rlang::enquo(groups), "groups", shapes) %||%
    factor(rep("all", length(shapes$size)))
  rows <- grouped_specimens(groups, 3L, shapes)
  if (check_flag(screen, "screen")) {
    screen_specimens(shapes, rows, specimen_table(shapes), FALSE)
  }
  notes <- c(attr(specimen_table(shapes), "order"), attr(groups, "order"))
  groups <- groups[rows]
  columns <- shape_columns(shapes)[, rows]
  squares <- colSums((columns - group_means(columns, groups)[, groups])^2)
  counts <- tabulate(groups)
  disparity <- c(rowsum(squares, groups)) / (counts - 1)
  if (any(disparity < 1e-24)) {
    abort(
      "data",
      "The specimens of {.val {levels(groups)[disparity < 1e-24]}} do not vary in shape."
    )
  }
  error <- c(tapply(squares, groups, stats::sd)) * sqrt(counts) / (counts - 2)
  reach <- exp(stats::qt(interval_tails(level)[[2L]], counts - 1) * unname(error) / disparity)
  table <- data.frame(
    group = levels(groups),
    n = counts,
    disparity,
    lower = disparity / reach,
    upper = disparity * reach
  )
  if (nlevels(groups) > 1L) {
    n <- counts[groups]
    scores <- ((n - 1.5) * n * squares / (n - 1) - disparity[groups] / 2) / (n - 2)
    x <- stats::model.matrix(~groups)
    table$p_value <- permutation_anova(
      scores,
      list(x = x, terms = "groups"),
      permutations,
      "permute",
      threads
    )$p_value[[1L]]
  }
  methods <- c(
    method_sentences(shapes),
    sprintf(
      "Disparity is the Procrustes variance, with a %s jackknife interval.",
      format_percent(level)
    ),
    if (nlevels(groups) > 1L) {
      sprintf(
        "Groups were compared by %s of O'Brien's scores.",
        count_of(permutations, "permutation")
      )
    }
  )
  class <- c("dimorphia_disparity", "dimorphia_noted", "data.frame")
  structure(table, notes = c(notes, shape_doubts(shapes)), methods = methods, class = class)
}

#' @export
glance.dimorphia_disparity <- function(x, ...) {
  glance_row(x, nobs = sum(x$n), groups = nrow(x), p.value = x$p_value[1L] %||% NA_real_)
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_disparity <- function(object, ...) {
  check_no_dots(...)
  table <- data.frame(
    tidy(object)[c("conf.low", "conf.high")],
    term = object$group,
    estimate = object$disparity
  )
  test <- if (!is.null(object[["p_value"]])) {
    paste("Test of equal disparity:", format_p(object$p_value[[1L]]))
  }
  interval_plot(table, "Procrustes variance, with its interval", 0, object) +
    ggplot2::labs(subtitle = test)
}
