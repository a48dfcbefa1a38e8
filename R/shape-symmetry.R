#' Symmetry and asymmetry of shape
#'
#' Splits shape into its symmetric part, the directional asymmetry that the individuals share, and each one's own
#' fluctuating asymmetry, by a Procrustes ANOVA of individuals by sides (Klingenberg et al. 2002). The sums of squares
#' are those of `bilat.symmetry()` in geomorph.
#'
#' * **Object symmetry** is that of one structure with a midline, such as a skull. Give `pairs`. Each configuration is
#'   aligned together with its mirror image, relabelled, and those are its two sides. A landmark in no pair is on the
#'   midline.
#' * **Matching symmetry** is that of two separate structures, such as wings. Give `individual` and `side`. The second
#'   side is mirrored, unless it was when it was digitised.
#'
#' The symmetric shapes go into any other analysis. They have lost any skew that is antisymmetric, as the shearing of a
#' fossil mostly is, but keep any flattening that acted on both sides alike.
#'
#' @section Tests:
#' | Row | F is over | Randomised |
#' |---|---|---|
#' | `individual` | The interaction | Second sides are permuted among the individuals |
#' | `side`: directional asymmetry | The interaction | An individual's two sides are swapped |
#' | `individual:side`: fluctuating asymmetry | Replicates | Replicates change sides, less the directional asymmetry |
#'
#' With no replicates, fluctuating asymmetry can't be told from the error of digitising, and is not tested. The degrees
#' of freedom are geomorph's, which count configurations. MorphoJ multiplies them by the dimensions of shape.
#'
#' @param x Landmarks, or anything that [as_landmarks()] takes. Of shapes from [align_shapes()], their landmarks and
#'   settings are used. For `shape_change()`, the result.
#' @param pairs Matrix or data frame with a row for each pair of landmarks, left and right, or `NULL`.
#' @param individual,side Vectors with a value for each configuration, or columns of `data` or of the landmarks'
#'   `"specimens"`. `side` has two values. Configurations that share an individual, and any side, are replicates.
#' @param curves,surfaces,slide,size As for [align_shapes()]. For object symmetry, both of a pair must slide or neither.
#' @param object The result.
#' @param ... For `plot()`, the arguments for a [shape_change()]. Otherwise it must be empty.
#' @inheritParams shape_anova
#' @return A list with these among its parts:
#'
#'   * `anova`: a data frame of each `term`, its `df`, `ss`, F `statistic`, `p_value` and `r_squared`. It has a row of
#'     residuals only with replicates. `tidy()` gives it too.
#'   * `symmetric`: shapes, with the mean of each individual's two sides.
#'   * `directional`: a matrix of landmarks: the mean of the first side less the second.
#'   * `fluctuating`: an array of each individual's own difference, less that.
#'   * `individuals`: a data frame of each `individual`, with the Procrustes lengths of its whole `asymmetry` and of the
#'     `fluctuating` part.
#'
#'   [shape_change()] and `plot()` show the directional asymmetry, from the symmetric mean to the first side's.
#' @references Klingenberg, C. P., Barluenga, M. and Meyer, A. (2002). Shape analysis of symmetric structures:
#'   quantifying variation among individuals and asymmetry. *Evolution* 56, 1909-1920.
#' @examples
#' # Thirty simulated faces, whose fourth landmark sits a little low.
#' face <- cbind(c(-3, 3, -2, 2, 0, 0), c(4, 4, 0, -0.1, 2, -2))
#' faces <- array(face, c(6, 2, 30)) * rep(runif(30, 9, 11), each = 12) + rnorm(360)
#' sides <- shape_symmetry(faces, pairs = rbind(1:2, 3:4))
#' sides
#' shape_pca(sides$symmetric)
#' @export
shape_symmetry <- function(
  x,
  pairs = NULL,
  individual = NULL,
  side = NULL,
  data = NULL,
  curves = attr(x, "curves"),
  surfaces = attr(x, "surfaces"),
  slide = c("bending", "distance"),
  size = NULL,
  permutations = 999,
  threads = NULL,
  screen = TRUE
) {
  if (!missing(x) && inherits(x, "dimorphia_shapes")) {
    pairs <- pairs %||% if (rlang::quo_is_null(rlang::enquo(side))) own_pairs(x)
    slide <- if (missing(slide)) x$settings$slide else slide
    x <- structure(x$landmarks, curves = x$settings$curves, surfaces = x$settings$surfaces)
  }
  x <- as_landmarks(x)
  if (nrow(x) < 3L) {
    abort("data", "Symmetry needs three or more landmarks, not {nrow(x)}.")
  }
  screen_landmarks(x, screen)
  settings <- shape_settings(x, curves, surfaces, slide, pairs, NULL)
  # A first alignment, with no sliding, gives the sizes and matches the data to the configurations.
  first <- fit_shapes(x, shape_settings(x, NULL, NULL, slide, pairs, NULL), threads)
  unslid <- with_sizes(with_specimen_data(first, data), rlang::enquo(size), looks_scaled(first))
  individual <- specimen_groups(rlang::enquo(individual), "individual", unslid)
  side <- specimen_groups(rlang::enquo(side), "side", unslid)
  if (is.null(side) == (nrow(settings$pairs) == 0L) || (!is.null(side) && is.null(individual))) {
    abort(
      "argument",
      "Give {.arg pairs} for a structure with a midline, or {.arg individual} and {.arg side} for two structures."
    )
  }
  sides <- if (is.null(side)) {
    object_sides(unslid, settings, individual, screen)
  } else {
    matching_sides(unslid, individual, side, threads)
  }
  if (nlevels(sides$individual) < 2L) {
    abort("data", "Symmetry needs two or more individuals, each with both sides.")
  }
  check_limit(length(sides$side) / (1 + sides$is_object), "pairwise", "configurations")
  settings[c("lacks_size", "is_symmetric")] <- list(lacks_size(unslid), sides$is_object)
  shapes <- fit_shapes(sides$x, settings, threads)
  # Gaps are filled better now, which must not change the sizes that were given.
  if (!identical(unslid$size, first$size)) {
    shapes <- resized(shapes, unslid$size[sides$rows])
  }
  report_notes(new_symmetry(shapes, sides, permutations, threads))
}

#' The pairs that some shapes were aligned with, or `NULL`
#' @inheritParams shape_anova
#' @noRd
own_pairs <- function(shapes) {
  pairs <- shapes$settings$pairs
  if (nrow(pairs) == 0L) {
    return(NULL)
  }
  alone <- setdiff(seq_len(nrow(shapes$coords)), c(pairs, shapes$settings$midline))
  if (length(alone) > 0L) {
    abort(
      "argument",
      "Landmark {first_few(alone)} is in no pair and off the midline, so it has no mirror image.",
      i = "Align the other landmarks alone."
    )
  }
  pairs
}

#' The landmark that each is opposite to
#' @param pairs Integer matrix.
#' @param count Whole number of landmarks.
#' @noRd
opposite_landmarks <- function(pairs, count) {
  replace(seq_len(count), c(pairs), c(pairs[, 2:1]))
}

#' Each configuration, and then each one's mirror image
#' @param shapes Shapes, unslid.
#' @param settings List from `shape_settings()`.
#' @param individual Factor, or `NULL`.
#' @inheritParams shape_symmetry
#' @return A list of the landmarks `x`; each one's place among the `rows`, its `individual` and its `side`; and whether
#'   this `is_object` symmetry.
#' @noRd
object_sides <- function(shapes, settings, individual, screen) {
  x <- shapes$landmarks
  opposite <- opposite_landmarks(settings$pairs, nrow(x))
  for (sliders in list(settings$curves[, "slide"], settings$surfaces)) {
    alone <- sliders[!opposite[sliders] %in% sliders]
    if (length(alone) > 0L) {
      abort(
        "argument",
        "Landmark {first_few(alone)} slides, but the other of its pair does not slide alike."
      )
    }
  }
  if (is.null(individual)) {
    if (
      screen &&
        !is.null(repeated_specimens(shapes, seq_along(shapes$size), specimen_table(shapes)))
    ) {
      abort(
        c("repeats", "data"),
        "Some specimens are duplicated, or were digitised more than once.",
        i = "Say whose each configuration is, with {.arg individual}.",
        i = "If they are different specimens, use {.code screen = FALSE}."
      )
    }
    names <- make.unique(dimnames(x)[[3L]])
    individual <- factor(names, names)
  }
  rows <- usable_rows(list("no individual" = is.na(individual)), dimnames(x)[[3L]])
  # As in geomorph, it is the tangent coordinates that are mirrored and aligned again.
  scales <- shapes$size / sqrt(colSums(shape_columns(shapes)^2))
  x[] <- ifelse(is.na(x), NA, shapes$coords * rep(scales, each = length(shapes$consensus)))
  both <- x[,, c(rows, rows), drop = FALSE]
  copies <- length(rows) + seq_along(rows)
  both[,, copies] <- unclass(x)[opposite, , rows]
  both[, 1L, copies] <- -both[, 1L, copies]
  side <- factor(rep(1:2, each = length(rows)), labels = c("as digitised", "mirrored"))
  list(
    x = both,
    rows = c(rows, rows),
    individual = droplevels(individual[c(rows, rows)]),
    side = side,
    is_object = TRUE
  )
}

#' The configurations of the individuals that have both sides, all of one hand
#' @param side Factor.
#' @inheritParams object_sides
#' @noRd
matching_sides <- function(shapes, individual, side, threads) {
  check_two_groups(side, "side")
  has_both <- rowSums(table(individual, side) > 0L) == 2L
  faults <- list(
    "no individual or no side" = is.na(individual) | is.na(side),
    "no other side" = !has_both[individual] & !is.na(individual)
  )
  rows <- usable_rows(faults, dimnames(shapes$coords)[[3L]])
  if (length(rows) == 0L) {
    abort("data", "Symmetry needs two or more individuals, each with both sides.")
  }
  x <- shapes$landmarks[,, rows, drop = FALSE]
  side <- side[rows]
  second <- as.integer(side) == 2L
  # An alignment of both hands has no meaningful mean, so each side has its own.
  mean_of <- function(own) fit_shapes(x[,, own, drop = FALSE], shapes$settings, threads)$consensus
  if (det(crossprod(mean_of(!second), mean_of(second))) < 0) {
    x[, 1L, second] <- -x[, 1L, second]
  }
  list(
    x = x,
    rows = rows,
    individual = droplevels(individual[rows]),
    side = side,
    is_object = FALSE
  )
}

#' @param shapes Shapes of both sides.
#' @param sides List from `object_sides()` or `matching_sides()`.
#' @inheritParams shape_symmetry
#' @noRd
new_symmetry <- function(shapes, sides, permutations, threads) {
  request <- list(
    individual = as.integer(sides$individual) - 1L,
    side = as.integer(sides$side) - 1L,
    is_object = sides$is_object,
    permutations = check_permutations(permutations)
  )
  explain <- list(
    exact_fit = "The individuals do not differ in their asymmetry: they may be symmetric already."
  )
  found <- run_test(core_shape_symmetry, shapes$coords, request, threads, explain)
  text <- sprintf(
    "Each individual's two sides were averaged, for %s symmetry (Klingenberg et al. 2002).",
    if (sides$is_object) "object" else "matching"
  )
  symmetric <- averaged_shapes(shapes, sides$individual, text, found$symmetric)
  differences <- matrix(found$differences, length(found$directional))
  fluctuating <- differences - found$directional
  fields <- list(
    anova = symmetry_anova(found, nlevels(sides$individual), length(sides$side)),
    symmetric = symmetric,
    directional = replace(shapes$consensus, TRUE, found$directional),
    fluctuating = replace(symmetric$coords, TRUE, fluctuating),
    individuals = data.frame(
      individual = levels(sides$individual),
      asymmetry = sqrt(colSums(differences^2)),
      fluctuating = sqrt(colSums(fluctuating^2))
    ),
    sides = levels(sides$side)
  )
  methods <- sprintf(
    "Directional and fluctuating asymmetry were found by Procrustes ANOVA, and tested by %s.",
    count_of(permutations, "permutation")
  )
  notes <- c(
    scaled_note(symmetric),
    filled = if (any(shapes$estimated)) {
      "Some landmarks were estimated, and have no asymmetry of their own. So asymmetry is understated."
    },
    lopsided = if (sum(found$directional^2) > 0.2^2) {
      "The two sides differ greatly. Check the landmarks' order, and that any in no pair are on the midline."
    }
  )
  new_shape_result(fields, "symmetry", symmetric, methods, notes)
}

#' @param found List from the core.
#' @param individuals,count Whole numbers: of individuals, and of configurations on both sides.
#' @noRd
symmetry_anova <- function(found, individuals, count) {
  df <- c(individuals - 1, 1, individuals - 1, count - 2 * individuals)
  squares <- found$ss / df
  table <- data.frame(
    term = c("individual", "side", "individual:side", "Residuals"),
    df,
    ss = found$ss,
    statistic = c(
      squares[1:2] / squares[[3L]],
      if (df[[4L]] > 0) squares[[3L]] / squares[[4L]] else NA,
      NA
    ),
    p_value = found$p_value[1:4],
    r_squared = found$ss / sum(found$ss)
  )
  table[df > 0, ]
}

#' New shapes made symmetric, in an alignment whose consensus is
#' @inheritParams shape_anova
#' @noRd
symmetrised <- function(shapes) {
  opposite <- opposite_landmarks(shapes$settings$pairs, nrow(shapes$coords))
  axes <- svd(crossprod(shapes$consensus[opposite, ], shapes$consensus))
  mirror <- tcrossprod(axes$u, axes$v)
  mirrored <- apply(shapes$coords, 3L, function(shape) shape[opposite, ] %*% mirror)
  with_coords(shapes, (shapes$coords + c(mirrored)) / 2)
}

#' @export
print.dimorphia_symmetry <- function(x, ...) {
  table <- x$anova
  shares <- sprintf("%.1f%%", 100 * table$r_squared)
  tests <- format_p(table$p_value)
  text <- c(
    sprintf(
      "Among %s, directional asymmetry is %s of the variation in shape (%s).",
      count_of(nrow(x$individuals), "individual"),
      shares[[2L]],
      tests[[2L]]
    ),
    if (nrow(table) == 4L) {
      text <- "Fluctuating asymmetry is %s (%s), and the error between replicates %s."
      sprintf(text, shares[[3L]], tests[[3L]], shares[[4L]])
    } else {
      text <- "Fluctuating asymmetry and the error of digitising are %s together: only replicates can tell them apart."
      sprintf(text, shares[[3L]])
    }
  )
  print_result(x, text, table)
}

#' @export
main_table.dimorphia_symmetry <- function(x) {
  x$anova
}

#' @export
glance.dimorphia_symmetry <- function(x, ...) {
  glance_row(
    x,
    nobs = nrow(x$individuals),
    directional = sqrt(sum(x$directional^2)),
    fluctuating = mean(x$individuals$fluctuating)
  )
}

#' @rdname shape_symmetry
#' @export
shape_change.dimorphia_symmetry <- function(x, ...) {
  check_no_dots(...)
  ends <- rowMeans(shape_columns(x$symmetric)) + cbind(0, c(x$directional) / 2)
  change <- new_shape_change(
    ends,
    c(
      "the symmetric mean",
      paste(
        if (isTRUE(x$symmetric$settings$is_symmetric)) "the mean" else "the mean of",
        x$sides[[1L]]
      )
    ),
    x$symmetric
  )
  replace(change, "notes", list(c(character(), doubts_of(x))))
}

#' @rdname shape_symmetry
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_symmetry <- function(object, ...) {
  ggplot2::autoplot(shape_change(object), ...)
}
