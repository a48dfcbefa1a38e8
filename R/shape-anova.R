#' Test what shape depends on
#'
#' Procrustes ANOVA (Goodall 1991). The terms are fitted in order, so each is judged after those before it: to ask
#' whether the sexes differ beyond what their sizes explain, put size first.
#'
#' @section The test:
#' `equal_scatter` chooses the statistic, and what is randomised.
#'
#' * **`NULL`, the default,** holds its level when groups differ in their scatter. The statistic is
#'   \deqn{F_2 = SS / \sum_i \frac{h_i}{1 - H_i} \|e_i\|^2,}
#'   where \eqn{e_i} are the full model's residuals, \eqn{H_i} its leverages, and \eqn{h_i} the term's part of them.
#'   For one factor it is Brown and Forsythe's F (Anderson et al. 2017). Its null distribution is a wild bootstrap: the
#'   reduced model's residuals, each divided by the root of one less its leverage, are given random signs. Their inner
#'   products first lose the expected value that fitting gave them, which matters with many landmarks. The time grows
#'   with the square of the specimens, so with over 5,000 the default is `FALSE`.
#' * **`TRUE`** permutes the reduced model's residuals and uses the ordinary F: the RRPP of geomorph (Collyer et al.
#'   2015). Where a small group scatters more than a large one, it finds differences that are not there. It is the
#'   only one that can test a group of a single specimen.
#' * **`FALSE`** flips the signs of those residuals and uses the ordinary F.
#'
#' The `statistic` in the table is always the ordinary F.
#'
#' @section Families, blocks and repeated digitisations:
#' A term such as `(1 | family)` says that the specimens of one family are not independent. Each such grouping makes an
#' error stratum, as `Error()` does in [aov()]. Groupings may be nested, as in `(1 | family/individual)`, or crossed.
#'
#' * A term that is constant within the units, such as a treatment given to whole families, is tested on their
#'   means, weighted by their sizes. Whole units are randomised, and F is over the mean square of the grouping's row. So
#'   is a term that has over 90% of its variation among ten or more units, as size has with repeated digitisations.
#' * Any other term, such as a treatment given within each block, is tested within the units.
#' * The grouping's own row tests whether its units differ by more than their members do.
#'
#' The column `error` names each row's denominator. A covariate's variation outside its own stratum is in no row, so
#' the rows may add up to less than the total. A grouping can have up to 1,000 units. With fewer than six, no
#' randomisation of them reaches the 5% level, and a note says so.
#'
#' @section Related species:
#' With a `tree`, the fit is phylogenetic generalised least squares under Brownian motion (Adams 2014), and the
#' residuals that are randomised are those of the independent contrasts. Each species needs one shape: see
#' [mean_shapes()]. With \eqn{C} the tree's covariance, a model whose residuals are \eqn{R} leaves the sum of squares
#' \eqn{\mathrm{tr}(R' C^{-1} R)}.
#'
#' `procD.pgls()` in geomorph gives the same sums of squares if there are fewer coordinates than species. Otherwise, as
#' of RRPP 2.1.2, its table differs, though its residuals are the same. It then centres the whitened shapes on their
#' plain mean, which lets the mean shape into every sum of squares: adding a constant to the coordinates changes them.
#' To compare the two, give it the leading principal components.
#'
#' @param shapes Shapes from [align_shapes()].
#' @param formula One-sided formula, such as `~ log(size) * sex` or `~ treatment + (1 | family)`. `size` is the centroid
#'   size, unless `data` has a column of that name.
#' @param data Data frame or `geomorph.data.frame` with a row for each specimen, or `NULL` for the landmarks'
#'   `"specimens"`. Rows are matched by the specimens' names, in any column or the row names, and else taken in order:
#'   see `?"data-input"`. Specimens with a missing value are dropped, with a message.
#' @param permutations Whole number.
#' @param equal_scatter `NULL`, `TRUE` or `FALSE`: see the test in [shape_anova()].
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @inheritParams growth_dimorphism
#' @inheritParams phylogenetic_signal
#' @return A data frame with a row for each `term`, each grouping, the residuals and the total: `df`, `ss`, the F
#'   `statistic`, the `p_value`, and three effect sizes. `r_squared` is the term's share of the total,
#'   `partial_r_squared` its share of itself and its error, and `z` the log of the tested statistic in sds of its null
#'   distribution. See `?"result-tables"` for its methods.
#' @references
#' Adams, D. C. (2014). A method for assessing phylogenetic least squares models for shape and other high-dimensional
#' multivariate data. *Evolution* 68, 2675-2688.
#'
#' Anderson, M. J., Walsh, D. C. I., Clarke, K. R., Gorley, R. N. and Guerra-Castro, E. (2017). Some solutions to the
#' multivariate Behrens-Fisher problem for dissimilarity-based analyses. *Australian & New Zealand Journal of
#' Statistics* 59, 57-79.
#'
#' Collyer, M. L., Sekora, D. J. and Adams, D. C. (2015). A method for analysis of phenotypic change for phenotypes
#' described by high-dimensional data. *Heredity* 115, 357-365.
#'
#' Goodall, C. R. (1991). Procrustes methods in the statistical analysis of shape. *Journal of the Royal Statistical
#' Society B* 53, 285-339.
#' @seealso [compare_groups()][compare_groups.dimorphia_shapes] for each pair of groups.
#' @examples
#' shapes <- align_shapes(skulls)
#' shape_anova(shapes, ~ log(size) * sex)
#'
#' # Forty of the simulated skulls, digitised twice.
#' twice <- skulls[, , rep(31:70, 2)] + rnorm(37 * 2 * 80, sd = 0.2)
#' skull <- rep(1:40, 2)
#' shape_anova(align_shapes(twice), ~ sex + (1 | skull))
#' @export
shape_anova <- function(
  shapes,
  formula,
  data = NULL,
  permutations = 999,
  equal_scatter = NULL,
  threads = NULL,
  screen = TRUE,
  tree = NULL,
  species = NULL
) {
  check_shapes(shapes)
  check_formula(formula, "~ log(size) + sex")
  shapes <- with_specimen_data(shapes, data)
  design <- shape_design(shapes, formula, check_flag(screen, "screen"))
  if (length(design$terms) + length(design$groupings) == 0L) {
    abort("formula", "{.arg formula} needs one or more terms, and no offset.")
  }
  if (!is.null(tree)) {
    if (length(design$groupings) > 0L) {
      abort(
        "argument",
        "A {.arg tree} can't be used with a grouping such as {.code (1 | family)}.",
        i = "Average each species with {.fn mean_shapes}."
      )
    }
    design$species <- specimen_species(rlang::enquo(species), shapes)[design$rows]
    design$tree <- read_species_tree(tree, design$species)
  }
  anova_table(shapes, design, deparse1(formula), permutations, equal_scatter, threads)
}

#' @param design List from `shape_design()`, perhaps with a `tree` and its `species`.
#' @param model String: the formula.
#' @inheritParams shape_anova
#' @noRd
anova_table <- function(shapes, design, model, permutations, equal_scatter, threads) {
  count <- length(design$rows)
  scheme <- test_scheme(equal_scatter, count)
  values <- shapes$coords[,, design$rows, drop = FALSE]
  found <- permutation_anova(values, design, permutations, scheme, threads)
  rows <- c(design$terms, names(design$groupings), "Residuals")
  errors <- length(design$terms) + found$stratum
  table <- list2DF(list(
    term = c(rows, "Total"),
    df = c(found$df, count - 1),
    ss = c(found$ss, found$total),
    statistic = c(found$statistic, NA),
    p_value = c(found$p_value, NA),
    r_squared = c(found$ss / found$total, NA),
    partial_r_squared = c(found$ss / (found$ss + found$ss[errors]), NA),
    z = c(found$z, NA)
  ))
  if (length(design$groupings) > 0L) {
    table$error <- c(rows[errors], NA)
  }
  methods <- c(
    method_sentences(shapes),
    sprintf(
      "Shape was modelled as %s by Procrustes ANOVA, with sequential sums of squares.",
      model
    ),
    if (length(design$groupings) > 0L) {
      "Each grouping made an error stratum, and a term that varied only among its units was tested on their means."
    },
    if (!is.null(design$tree)) {
      "The fit was by phylogenetic generalised least squares, under Brownian motion."
    },
    scheme_sentence(scheme, permutations),
    rows_sentence(count, length(shapes$size) - count)
  )
  notes <- c(
    design$notes,
    lone_note(rows[found$has_lone], scheme),
    few_units_note(design, found$stratum),
    shape_doubts(shapes)
  )
  structure(
    table,
    permutations = count_draws(scheme, permutations),
    notes = notes,
    methods = methods,
    class = c("dimorphia_shape_anova", "data.frame")
  )
}

#' A note on the terms that are tested on too few units ever to reach the 5% level, or `NULL`
#' @param strata Integer vector: each row's.
#' @inheritParams anova_table
#' @noRd
few_units_note <- function(design, strata) {
  units <- vapply(design$groupings, max, 1L)[strata[seq_along(design$terms)]]
  # Five units have 16 patterns of signs, up to a change of them all.
  few <- which(units <= 5L)[1L]
  if (!is.na(few)) {
    text <- "`%s` has only %d units, which is too few for the test of `%s` to show a difference, however large."
    c(few_units = sprintf(text, names(units)[[few]], units[[few]], design$terms[[few]]))
  }
}

#' @param values Numeric array whose last dimension runs over the specimens.
#' @param scheme String from `test_scheme()`.
#' @inheritParams anova_table
#' @noRd
permutation_anova <- function(values, design, permutations, scheme, threads) {
  request <- list(
    design = design$x,
    terms = attr(design$x, "assign"),
    groupings = as.integer(unlist(design$groupings, use.names = FALSE)) - 1L,
    tree = design$tree,
    permutations = check_permutations(permutations),
    scheme = scheme
  )
  explain <- list(
    empty_term = "{.var {terms[culprit]}} is constant or repeats the terms before it, so it can't be tested.",
    like_fixed = c(
      "{.var {groupings[culprit]}} has too few units for this formula: none is left over to measure their scatter.",
      i = "A term that differs only between units needs more than one unit of some kind."
    )
  )
  about <- list(terms = design$terms, groupings = names(design$groupings), species = design$species)
  run_test(core_shape_anova, values, request, threads, c(explain, tree_errors), about)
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
