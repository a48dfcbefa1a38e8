#' Test whether sets of landmarks vary as modules
#'
#' The covariance ratio (Adams 2016) sets the covariation between two modules against that within them:
#' \deqn{CR = \sqrt{\|S_{12}\|^2 / (\|S_{11}^*\| \|S_{22}^*\|)},}
#' where \eqn{S} are blocks of the coordinates' covariance matrix, the norm is Frobenius's, and a star sets the diagonal
#' to zero. With more than two modules it is the mean over their pairs. A low ratio means modularity. It is tested by
#' permuting the landmarks among modules of the same sizes.
#'
#' The diagonal depends on how the shapes are turned, so its part is averaged over all rotations. geomorph's
#' `modularity.test()` picks one typical rotation, and gives nearly the same ratio.
#'
#' Neighbouring landmarks, and semilandmarks most of all, covary whatever their development. So almost any compact
#' modules beat random ones. Compare the ratios of rival hypotheses too.
#'
#' @param modules Vector with a label for each landmark, or a list with the landmarks' numbers for each module. A
#'   landmark that is `NA`, or in none, is left out. A vector's names are matched to any that the landmarks have.
#' @inheritParams shape_anova
#' @return A list with the covariance ratio `CR`, its `p_value`, and its `permuted` values, which `plot()` draws.
#'   `pairs` is a data frame of the `ratio` of each `first` and `second` module, which `tidy()` gives too.
#' @references Adams, D. C. (2016). Evaluating modularity in morphometric data: challenges with the RV coefficient and a
#'   new test measure. *Methods in Ecology and Evolution* 7, 565-572.
#' @seealso [shape_pls()]
#' @examples
#' shapes <- align_shapes(skulls[1:12, , ])
#' shape_modularity(shapes, ifelse(shapes$consensus[, 1] > 0, "one end", "the other"))
#' @export
shape_modularity <- function(shapes, modules, permutations = 999, threads = NULL, screen = TRUE) {
  check_shapes(shapes)
  modules <- landmark_modules(if (!missing(modules)) modules, shapes)
  count <- length(shapes$size)
  check_testable(count)
  if (check_flag(screen, "screen")) {
    screen_specimens(shapes, seq_len(count), specimen_table(shapes), FALSE)
  }
  used <- which(!is.na(modules))
  check_limit(length(used), "pairwise", "landmarks in modules")
  request <- list(
    specimens = count,
    modules = as.integer(modules[used]) - 1L,
    permutations = check_permutations(permutations)
  )
  explain <- list(exact_fit = "The specimens do not vary in shape.")
  found <- run_test(
    core_shape_modularity,
    shapes$coords[used, , , drop = FALSE],
    request,
    threads,
    explain
  )
  pairs <- utils::combn(levels(modules), 2L)
  fields <- list(
    CR = mean(found$ratios),
    p_value = found$p_value,
    permuted = found$permuted,
    pairs = data.frame(first = pairs[1L, ], second = pairs[2L, ], ratio = found$ratios),
    modules = modules
  )
  methods <- sprintf(
    "The covariance ratio of %s (Adams 2016) was tested by %s of the landmarks.",
    count_of(nlevels(modules), "module"),
    count_of(permutations, "permutation")
  )
  new_shape_result(fields, "modularity", shapes, methods)
}

#' Each landmark's module, as a factor
#' @inheritParams shape_modularity
#' @noRd
landmark_modules <- function(modules, shapes) {
  count <- nrow(shapes$coords)
  if (is.list(modules)) {
    numbers <- landmark_numbers(modules, "modules", count)
    refuse_repeats(numbers, "A landmark can be in only one module.")
    labels <- rep(fill_names(names(modules), length(modules)), lengths(modules))
    modules <- factor(labels[match(seq_len(count), numbers)], unique(labels))
  }
  if (!is.atomic(modules) || length(modules) != count) {
    abort(
      "argument",
      "{.arg modules} must have a label for each of the {count} landmarks, or be a list of numbers."
    )
  }
  if (!is.null(names(modules)) && !is.null(rownames(shapes$coords))) {
    modules <- modules[
      match_names(rownames(shapes$coords), list(names(modules)), "`modules`") %||% TRUE
    ]
  }
  modules <- read_groups(unname(modules), FALSE)
  if (nlevels(modules) < 2L || any(tabulate(modules) < 2L)) {
    abort("argument", "There must be two or more {.arg modules}, each of two or more landmarks.")
  }
  check_limit(nlevels(modules), "groups", "modules")
  modules
}

#' @export
print.dimorphia_modularity <- function(x, ...) {
  text <- sprintf(
    "The modules are %s than random sets of landmarks: their covariance ratio is %.3f, against %.3f (%s).",
    if (x$p_value <= 0.05) "more independent" else "not clearly more independent",
    x$CR,
    mean(x$permuted),
    format_p(x$p_value)
  )
  print_result(x, text, if (nrow(x$pairs) > 1L) x$pairs)
}

#' @export
main_table.dimorphia_modularity <- function(x) {
  x$pairs
}

#' @export
glance.dimorphia_modularity <- function(x, ...) {
  glance_row(x, nobs = length(x$shapes$size), CR = x$CR, p.value = x$p_value)
}

#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_modularity <- function(object, ...) {
  check_no_dots(...)
  permutation_plot(object, object$CR, "Covariance ratio")
}
