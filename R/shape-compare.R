#' Compare the mean shapes of each pair of groups
#'
#' Fits shape to the groups and any covariates, and tests each pair of adjusted (least-squares) means. The distances are
#' those of `pairwise()` in RRPP, except that a factor among the covariates is adjusted for here too.
#'
#' Each pair is tested as one term of [shape_anova()], against the model in which those two groups are one. So a
#' difference in any other group does not enter the test. Holm's method allows for the number of pairs.
#'
#' @param fit Shapes from [align_shapes()].
#' @param groups Vector with a value for each specimen, or a column of `data` or of the landmarks' `"specimens"`.
#' @param covariates One-sided formula, such as `~ log(size)`, or `NULL`. The groups share their slopes.
#' @param ... Must be empty.
#' @inheritParams shape_anova
#' @return A data frame with a row for each pair, `first` and `second`: the Procrustes `distance` between their means,
#'   the effect size `z`, the `p_value`, and `p_adjusted`. See `?"result-tables"` for its methods.
#' @inherit shape_anova references
#' @examples
#' shapes <- align_shapes(skulls)
#' compare_groups(shapes, sex, covariates = ~ log(size))
#' @export
compare_groups.dimorphia_shapes <- function(
  fit,
  groups,
  covariates = NULL,
  data = NULL,
  permutations = 999,
  equal_scatter = NULL,
  threads = NULL,
  screen = TRUE,
  ...
) {
  check_no_dots(...)
  shapes <- with_specimen_data(fit, data)
  design <- grouped_design(
    shapes,
    list(needed_groups(rlang::enquo(groups), "groups", shapes)),
    covariates,
    screen
  )
  groups <- design$groups[[1L]]
  check_group_sizes(groups, 2L, 1L)
  scheme <- test_scheme(equal_scatter, length(groups))
  means <- diag(nlevels(groups))
  found <- compare_vectors(
    shapes,
    design,
    groups,
    NULL,
    means,
    levels(groups),
    permutations,
    scheme,
    threads
  )
  table <- found$pairs
  table$p_adjusted <- stats::p.adjust(table$p_value, "holm")
  methods <- c(
    method_sentences(shapes),
    sprintf("The mean shapes of each pair of groups were compared%s.", design$adjusted),
    scheme_sentence(scheme, permutations),
    if (nrow(table) > 1L) "The p-values were adjusted by Holm's method.",
    rows_sentence(length(groups), length(shapes$size) - length(groups))
  )
  structure(
    table,
    adjusted = design$adjusted,
    notes = c(design$notes, found$notes, shape_doubts(shapes)),
    methods = methods,
    class = c("dimorphia_shape_pairs", "data.frame")
  )
}

#' Like `specimen_groups()`, where they must be given
#' @inheritParams specimen_values
#' @noRd
needed_groups <- function(given, name, shapes) {
  specimen_groups(given, name, shapes) %||%
    abort("argument", "{.arg {name}} is missing: give a value for each specimen.")
}

#' Estimate some vectors of a linear model, and compare the first of them in pairs
#' @param design List from `grouped_design()`.
#' @param cells Factor: the model has a mean for each level.
#' @param slopes Matrix of further columns of the model, or `NULL`.
#' @param combinations Matrix with a column for each vector: the weights of those means, and then of those columns.
#' @param labels Character vector: the names of the vectors to compare.
#' @param has_geometry Flag: compare their lengths and directions too?
#' @inheritParams permutation_anova
#' @return A list of the `vectors`, a data frame of the `lengths` of those compared, one of the `pairs`, and `notes`.
#' @noRd
compare_vectors <- function(
  shapes,
  design,
  cells,
  slopes,
  combinations,
  labels,
  permutations,
  scheme,
  threads,
  has_geometry = FALSE
) {
  count <- nlevels(cells)
  x <- cbind(1, diag(count)[cells, -1L, drop = FALSE], slopes, design$x)
  # The first cell's mean is the intercept, and each other's adds to it.
  combinations[1L, ] <- colSums(combinations[seq_len(count), , drop = FALSE])
  pairs <- if (length(labels) > 1L) utils::combn(length(labels), 2L) else matrix(0L, 2L, 0L)
  check_limit(
    ncol(pairs) * as.double(check_permutations(permutations)),
    "numbers",
    "draws, over all pairs"
  )
  request <- list(
    specimens = nrow(x),
    design = x,
    combinations = rbind(combinations, matrix(0, ncol(design$x), ncol(combinations))),
    pairs = c(pairs) - 1L,
    has_geometry = has_geometry && ncol(pairs) > 0L,
    permutations = as.integer(permutations),
    scheme = scheme
  )
  explain <- list(
    aliased = "{.var {columns[culprit]}} is constant, or can't be told from the groups."
  )
  values <- shapes$coords[,, design$rows, drop = FALSE]
  found <- run_test(
    core_shape_contrasts,
    values,
    request,
    threads,
    explain,
    list(columns = colnames(x))
  )
  vectors <- matrix(found$vectors, ncol = ncol(combinations))
  sizes <- sqrt(colSums(vectors^2))[seq_along(labels)]
  table <- list2DF(c(
    list(first = labels[pairs[1L, ]], second = labels[pairs[2L, ]]),
    found[c("distance", "z", "p_value")],
    if (has_geometry) {
      c(
        list(length_difference = sizes[pairs[2L, ]] - sizes[pairs[1L, ]]),
        found[c("p_length", "angle", "p_angle")]
      )
    }
  ))
  list(
    vectors = vectors,
    lengths = data.frame(
      length = sizes,
      corrected_length = found$corrected_lengths[seq_along(labels)]
    ),
    pairs = table,
    notes = lone_note(pair_names(table)[found$has_lone], scheme)
  )
}

#' @param pairs Data frame with `first` and `second`.
#' @noRd
pair_names <- function(pairs) {
  sprintf("%s and %s", pairs$first, pairs$second)
}

#' @export
print.dimorphia_shape_pairs <- function(x, ...) {
  if (!all(c("first", "second", "distance", "p_adjusted") %in% names(x)) || nrow(x) == 0L) {
    return(NextMethod())
  }
  adjusted <- attr(x, "adjusted") %||% ""
  text <- if (nrow(x) == 1L) {
    text <- "The mean shapes of %s are %s apart (%s)%s."
    sprintf(text, pair_names(x), format_size(x$distance), format_p(x$p_adjusted), adjusted)
  } else {
    text <- "Of the %d pairs, %d differ in mean shape at the 5%% level%s. That allows for the number of tests."
    sprintf(text, nrow(x), sum(x$p_adjusted <= 0.05), adjusted)
  }
  print_result(x, text, x)
}

#' @export
glance.dimorphia_shape_pairs <- function(x, ...) {
  glance_row(x, pairs = nrow(x), groups = length(union(x$first, x$second)))
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_pairs <- function(object, ...) {
  check_no_dots(...)
  table <- data.frame(
    term = sprintf("%s (%s)", pair_names(object), format_p(object$p_adjusted)),
    estimate = object$distance
  )
  interval_plot(table[order(-table$estimate), ], "Procrustes distance", 0, object) +
    ggplot2::labs(subtitle = "Each pair of mean shapes, with its p-value adjusted by Holm's method")
}
