#' Test what shape depends on
#'
#' Procrustes ANOVA. The terms are fitted in order, so each is judged after those before it: to ask whether
#' the sexes differ beyond what their sizes explain, put size first. Each term's F statistic is compared with
#' those from permuting the residuals of the terms before it.
#'
#' Permuting takes the specimens to be independent, and to scatter about equally. Where a small group scatters
#' more than a large one, it finds differences that are not there, and estimated landmarks can cause that. With
#' `equal_scatter = FALSE`, each specimen keeps its own residuals, and their signs are flipped at random.
#'
#' @param shapes Shapes from [align_shapes()].
#' @param formula One-sided formula, such as `~ log(size) * sex`. `size` is the centroid size, unless `data`
#'   has a column of that name.
#' @param data Data frame with a row for each specimen, or `NULL` for the landmarks' `"specimens"`. Rows are
#'   matched by the specimens' names, in any column or the row names, and else taken in order: see `?"data-input"`.
#'   Specimens with a missing value are dropped, with a message.
#' @param permutations Whole number.
#' @param equal_scatter Flag. By default it is `TRUE` unless some landmarks were estimated. [shape_disparity()]
#'   tests it.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @inheritParams growth_dimorphism
#' @return A data frame with a row for each `term`, the residuals and the total: `df`, `ss`, the F `statistic`,
#'   its `p_value`, and three effect sizes. `r_squared` is the term's share of the total, `partial_r_squared`
#'   its share of itself and the residuals, and `z` the log of F in sds of its permutation distribution. See
#'   `?"result-tables"` for its methods.
#' @examples
#' shapes <- align_shapes(skulls)
#' shape_anova(shapes, ~ log(size) * sex)
#' @export
shape_anova <- function(
  shapes,
  formula,
  data = NULL,
  permutations = 999,
  equal_scatter = !any(shapes$estimated),
  threads = NULL,
  screen = TRUE
) {
  check_shapes(shapes)
  check_formula(formula, "~ log(size) + sex")
  design <- shape_design(shapes, formula, data, check_flag(screen, "screen"))
  values <- shapes$coords[,, design$rows, drop = FALSE]
  flips <- !check_flag(equal_scatter, "equal_scatter")
  terms <- design$terms
  found <- permutation_anova(values, design$x, terms, permutations, flips, threads)
  tested <- function(values) c(values, NA, NA)
  ss <- found$ss[seq_along(terms)]
  table <- list2DF(list(
    term = c(terms, "Residuals", "Total"),
    df = c(found$df, sum(found$df)),
    ss = c(found$ss, sum(found$ss)),
    statistic = tested(found$statistic),
    p_value = tested(found$p_value),
    r_squared = c(found$ss / sum(found$ss), NA),
    partial_r_squared = tested(ss / (ss + found$ss[[length(found$ss)]])),
    z = tested(replace(found$z, !is.finite(found$z), NA))
  ))
  scheme <- paste(
    format_count(permutations),
    if (flips) "random changes of sign" else "permutations"
  )
  methods <- c(
    method_sentences(shapes),
    sprintf(
      "Shape was modelled as %s by Procrustes ANOVA, with sequential sums of squares.",
      deparse1(formula)
    ),
    sprintf("Each F was tested by %s of the reduced model's residuals (RRPP).", scheme),
    rows_sentence(length(design$rows), length(shapes$size) - length(design$rows))
  )
  class <- c("dimorphia_shape_anova", "data.frame")
  notes <- c(design$notes, shape_doubts(shapes))
  structure(table, permutations = scheme, notes = notes, methods = methods, class = class)
}

#' The model matrix `x` of the usable `rows`, its `terms`, and `notes` on the data
#' @inheritParams shape_anova
#' @noRd
shape_design <- function(shapes, formula, data, screen) {
  check_limit(length(all.names(formula)), "formula", "names and operations")
  data <- specimen_table(shapes, data)
  notes <- attr(data, "order")
  for (name in setdiff(free_names(formula), names(data))) {
    values <- get0(name, environment(formula))
    if (is.atomic(values) && is.null(dim(values)) && length(values) >= nrow(data)) {
      data[[name]] <- by_specimen(values, list(names(values)), name, shapes)
      notes <- c(notes, attr(data[[name]], "order"))
    }
  }
  if ("size" %in% all.vars(formula) && !isTRUE(all.equal(unname(data$size), shapes$size))) {
    inform("`size` is the data's own column, not the centroid size.", "own_size")
  }
  sample <- read_frame(formula, data, screen)
  terms <- attr(sample$data, "terms")
  if (length(attr(terms, "term.labels")) == 0L || !is.null(attr(terms, "offset"))) {
    abort("formula", "{.arg formula} needs one or more terms, and no offset.")
  }
  for (name in names(Filter(function(x) is.character(x) || is.factor(x), sample$data))) {
    check_not_misread(sample$data[[name]], name)
    sample$data[[name]] <- read_groups(sample$data[[name]], TRUE)
  }
  sample <- keep_rows(sample)
  rows <- sample$rows
  if (length(rows) < 3L) {
    abort(
      "too_few_rows",
      "A test needs three or more specimens, and there {?is/are} {length(rows)}."
    )
  }
  x <- design_matrix(`attr<-`(terms, "intercept", 1L), sample$data, NULL)
  if (screen) {
    for (name in names(Filter(is_plain_number, data[names(data) %in% all.vars(terms)]))) {
      screen_slips(as.matrix(data[rows, name, drop = FALSE]), rows)
    }
    screen_specimens(shapes, rows, c(data, attr(shapes$landmarks, "specimens")), FALSE, sample$data)
  }
  list(
    x = x,
    rows = rows,
    terms = attr(terms, "term.labels"),
    notes = c(notes, dropped_note(length(sample$dropped)))
  )
}

#' @param values Numeric array whose last dimension runs over the specimens.
#' @param x Model matrix with an intercept.
#' @param terms Character vector: its terms' names.
#' @param flips Flag: change signs, in place of permuting?
#' @inheritParams shape_design
#' @noRd
permutation_anova <- function(values, x, terms, permutations, flips, threads) {
  request <- list(
    design = x,
    terms = attr(x, "assign"),
    permutations = check_count(permutations, "permutations", 1, limits$draws),
    flips = flips
  )
  explain <- list(
    empty_term = "{.var {terms[culprit]}} is constant or repeats the terms before it, so it can't be tested.",
    too_few_rows = "There are too few specimens for this formula: none is left over to measure the scatter.",
    exact_fit = "The specimens do not vary, beyond what the terms explain."
  )
  job <- list(values = values, request = request)
  run_core(core_shape_anova, job, draw_seed(), threads, "Permuting", explain, list(terms = terms))
}

#' @export
print.dimorphia_shape_anova <- function(x, digits = 3L, ...) {
  table <- as.data.frame(x)
  tested <- if (all(c("term", "r_squared", "p_value") %in% names(x))) table[!is.na(x$p_value), ]
  if (NROW(tested) > 0L && !is.null(attr(x, "permutations"))) {
    shares <- sprintf(
      "%s %.1f%% (p = %s)",
      tested$term,
      100 * tested$r_squared,
      format_size(tested$p_value)
    )
    text <- "The share of the variation in shape that each term explains, after those before it: %s. The tests use %s."
    say(sprintf(text, toString(shares), attr(x, "permutations")))
  }
  shown <- format(table, digits = digits)
  shown[is.na(table)] <- ""
  print(shown, row.names = FALSE)
  print_notes(notes_of(x))
  invisible(x)
}

#' @export
glance.dimorphia_shape_anova <- function(x, ...) {
  total <- nrow(x)
  glance_row(
    x,
    nobs = x$df[[total]] + 1L,
    df.residual = x$df[[total - 1L]],
    r.squared = 1 - x$r_squared[[total - 1L]]
  )
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_anova <- function(object, ...) {
  check_no_dots(...)
  tested <- object[!is.na(object$p_value), ]
  shares <- data.frame(
    term = sprintf("%s (%s)", tested$term, format_p(tested$p_value)),
    estimate = tested$r_squared
  )
  interval_plot(shares, "Share of the variation in shape, after the terms above", 0, object)
}
