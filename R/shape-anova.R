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
#'   taken in order, unless a column or the row names hold the specimens' names, and those are not just numbers.
#'   Specimens with a missing value are dropped, with a message.
#' @param permutations Whole number.
#' @param equal_scatter Flag. By default it is `TRUE` unless some landmarks were estimated. [shape_disparity()]
#'   tests it.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @return A data frame with a row for each `term`, the residuals and the total: `df`, `ss`, the F `statistic`,
#'   its `p_value`, and three effect sizes. `r_squared` is the term's share of the total, `partial_r_squared`
#'   its share of itself and the residuals, and `z` the log of F in sds of its permutation distribution.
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
  threads = NULL
) {
  call <- environment()
  check_shapes(shapes)
  if (missing(formula) || !inherits(formula, "formula") || length(formula) != 2L) {
    abort(
      "{.arg formula} must be a formula with one side, such as {.code ~ log(size) + sex}.",
      "formula"
    )
  }
  design <- shape_design(shapes, formula, specimen_table(shapes, data, call), call)
  values <- if (length(design$rows) < length(shapes$size)) {
    shapes$coords[,, design$rows]
  } else {
    shapes$coords
  }
  flips <- !check_flag(equal_scatter, "equal_scatter")
  terms <- design$terms
  found <- permutation_anova(values, design$x, terms, permutations, flips, threads, call)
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
  structure(
    table,
    permutations = paste(
      format_count(permutations),
      if (flips) "random changes of sign" else "permutations"
    ),
    class = c("dimorphia_shape_anova", "data.frame")
  )
}

#' The model matrix `x` of the usable `rows`, and its `terms`
#' @inheritParams shape_anova
#' @param call Environment or call to name in errors.
#' @noRd
shape_design <- function(shapes, formula, data, call) {
  check_limit(length(all.names(formula)), "formula", "names and operations", call)
  if ("size" %in% all.vars(formula) && !isTRUE(all.equal(unname(data$size), shapes$size))) {
    inform("`size` is the data's own column, not the centroid size.", "own_size")
  }
  frame <- covariate_frame(formula, data, call)
  terms <- attr(frame, "terms")
  if (
    nrow(frame) != nrow(data) ||
      length(attr(terms, "term.labels")) == 0L ||
      !is.null(attr(terms, "offset"))
  ) {
    abort(
      "{.arg formula} needs one or more terms with a value for each specimen, and no offset.",
      "formula",
      call
    )
  }
  frame[] <- lapply(frame, as_group_labels)
  rows <- usable_rows(list("missing values" = !is_complete(frame)))
  if (length(rows) < 3L) {
    abort(
      "A test needs three or more specimens, and there {?is/are} {length(rows)}.",
      "too_few_rows",
      call
    )
  }
  frame <- droplevels(frame[rows, , drop = FALSE])
  x <- design_matrix(`attr<-`(terms, "intercept", 1L), frame, NULL, call)
  list(x = x, rows = rows, terms = attr(terms, "term.labels"))
}

#' @param values Numeric array whose last dimension runs over the specimens.
#' @param x Model matrix with an intercept.
#' @param terms Character vector: its terms' names.
#' @param flips Flag: change signs, in place of permuting?
#' @inheritParams shape_design
#' @noRd
permutation_anova <- function(values, x, terms, permutations, flips, threads, call) {
  request <- list(
    design = x,
    terms = attr(x, "assign"),
    permutations = check_count(permutations, "permutations", 1, limits$draws, call),
    flips = flips
  )
  explain <- list(
    empty_term = "{.var {terms[culprit]}} is constant or repeats the terms before it, so it can't be tested.",
    too_few_rows = "There are too few specimens for this formula: none is left over to measure the scatter.",
    exact_fit = "The specimens do not vary, beyond what the terms explain."
  )
  threads <- threads %||% if (length(values) * permutations < 1e7) 1L
  run_core(
    core_shape_anova,
    list(values = values, request = request),
    draw_seed(),
    threads,
    "Permuting",
    explain,
    call
  )
}

#' @export
print.dimorphia_shape_anova <- function(x, digits = 3L, ...) {
  table <- as.data.frame(x)
  tested <- if (all(c("term", "r_squared", "p_value") %in% names(x))) table[!is.na(x$p_value), ]
  if (NROW(tested) > 0L && !is.null(attr(x, "permutations"))) {
    shares <- paste0(
      tested$term,
      " ",
      sprintf("%.1f%%", 100 * tested$r_squared),
      " (p = ",
      format_size(tested$p_value),
      ")"
    )
    say(paste0(
      "The share of the variation in shape that each term explains, after those before it: ",
      toString(shares),
      ". The tests use ",
      attr(x, "permutations"),
      "."
    ))
  }
  shown <- format(table, digits = digits)
  shown[is.na(table)] <- ""
  print(shown, row.names = FALSE)
  invisible(x)
}

#' Take the effect of size out of shapes
#'
#' Regresses shape on log centroid size, and moves each specimen along that line to the mean size.
#'
#' If the sexes differ in size, one line through both takes some of their own difference for allometry. Give
#' them as `groups`, and the slope is that within them. Check that they share it, by the interaction in
#' [shape_anova()]. To test a difference after size, use that function on the uncorrected shapes.
#'
#' @inheritParams shape_anova
#' @param groups Vector with a value for each specimen, or a column of the landmarks' `"specimens"`, or
#'   `NULL`. A specimen with no group is corrected by the others' slope.
#' @return Shapes whose `coords` and `distance` are corrected, with the `slope` and the mean `log_size` in
#'   `allometry`. [predict()][align_shapes()] corrects new specimens in the same way.
#' @examples
#' corrected <- correct_size(align_shapes(skulls), groups = sex)
#' shape_change(corrected, sex)
#' @export
correct_size <- function(shapes, groups = NULL) {
  call <- environment()
  check_shapes(shapes)
  if (!is.null(shapes$allometry)) {
    abort("These shapes are already corrected for size.", "argument")
  }
  groups <- specimen_groups(rlang::enquo(groups), "groups", shapes, call) %||%
    factor(character(length(shapes$size)))
  log_sizes <- log(shapes$size)
  spread <- ifelse(is.na(groups), 0, log_sizes - stats::ave(log_sizes, groups))
  if (all(abs(spread) < 1e-6)) {
    abort(
      c(
        "The specimens do not vary in size{if (nlevels(groups) > 1) ' within the groups' else ''}.",
        i = "They may have been scaled already."
      ),
      "data"
    )
  }
  slope <- array(shape_columns(shapes) %*% spread / sum(spread^2), dim(shapes$consensus))
  remove_allometry(
    shapes,
    list(slope = slope, log_size = mean(log_sizes), groups = nlevels(groups))
  )
}

#' @inheritParams shape_anova
#' @param allometry List of `slope` and `log_size`.
#' @noRd
remove_allometry <- function(shapes, allometry) {
  shapes$coords <- shapes$coords - c(outer(allometry$slope, log(shapes$size) - allometry$log_size))
  shapes$distance <- asin(pmin(1, sqrt(colSums((shape_columns(shapes) - c(shapes$consensus))^2))))
  shapes$allometry <- allometry
  shapes
}

#' How much each group varies in shape
#'
#' A group's disparity is its Procrustes variance: the summed squared distance of its specimens from its own
#' mean, over one less than their number. The groups are compared by permuting O'Brien's scores, which are
#' each specimen's part in that. Estimated landmarks vary less than real ones, and lower it.
#'
#' @inheritParams shape_anova
#' @param groups Vector with a value for each specimen, or a column of the landmarks' `"specimens"`, or `NULL`.
#' @param level Number: the confidence level.
#' @return A data frame with a row for each `group`: its `n`, its `disparity`, and a jackknife interval from
#'   `lower` to `upper`. With two or more groups, `p_value` tests that all of them vary equally.
#' @examples
#' shape_disparity(align_shapes(skulls), sex)
#' @export
shape_disparity <- function(
  shapes,
  groups = NULL,
  level = 0.95,
  permutations = 999,
  threads = NULL
) {
  call <- environment()
  check_shapes(shapes)
  groups <- specimen_groups(rlang::enquo(groups), "groups", shapes, call) %||%
    factor(rep("all", length(shapes$size)))
  rows <- grouped_specimens(groups, 3L, shapes, call)
  groups <- groups[rows]
  columns <- shape_columns(shapes)[, rows]
  squares <- colSums((columns - group_means(columns, groups)[, groups])^2)
  counts <- tabulate(groups)
  disparity <- c(rowsum(squares, groups)) / (counts - 1)
  if (any(disparity < 1e-24)) {
    abort(
      "The specimens of {.val {levels(groups)[disparity < 1e-24]}} do not vary in shape.",
      "data"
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
    frame <- stats::model.frame(~groups)
    x <- design_matrix(attr(frame, "terms"), frame, NULL, call)
    table$p_value <- permutation_anova(
      scores,
      x,
      "groups",
      permutations,
      FALSE,
      threads,
      call
    )$p_value
  }
  table
}
