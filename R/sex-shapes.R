#' Estimate sex from landmarks
#'
#' A linear discriminant on the leading principal components of form or shape, as in Gonzalez et al. (2009).
#' [predict()][predict.dimorphia_sex_model] takes new specimens as digitised, and aligns and slides them
#' itself. [sex_ratio()][sex_ratio.dimorphia_sex_model], [cross_validate()] and the
#' [other methods][sex-methods] work as they do for measurements.
#'
#' @section Components:
#' By default the number of leading components is that with the least AICc as predictors of sex, up to a third
#' of the degrees of freedom. That choice looks at sex, so cross-validation makes it again in each fold, from
#' the fold's own components. For the same reason `summary()` then leaves out Wilks' test: use [shape_anova()].
#'
#' The paper took two components, and kept the whole sample's throughout:
#' `components = 2, pca = "whole", estimator = "classic"`.
#'
#' A new specimen's typicality has two parts: its Mahalanobis distance on the kept components, and its distance
#' from their span. The smaller chance is taken, allowing for there being two. The classic estimator has only the first.
#'
#' @section Fragments:
#' Give a missing landmark as `NA`. Nothing is estimated for it. The reference sample is cut down to the
#' landmarks that the fragment has, and is aligned, slid and fitted again. So the fragment's
#' `expected_accuracy` is that of its own landmarks. A curve that is broken ends at its last point.
#'
#' With under three landmarks a specimen gets the prior, and the `flag` `"too few landmarks"`. One that
#' looks `"mirrored"`, `"mislabelled"` or `"outlying"` has that flag, and gives a warning.
#'
#' @param x Shapes from [align_shapes()].
#' @param sex Vector with a label for each specimen, or a column of the landmarks' `"specimens"`. Those of
#'   unknown sex are left out, with a message.
#' @param form Flag: include log centroid size? New specimens must then be in the reference's units. `NULL`
#'   includes it, unless the shapes came from [correct_size()], or from coordinates that were already scaled.
#' @param components Whole number of leading components, or `NULL` to choose it.
#' @param pca String: whether the components are found again for each `"fold"` of a cross-validation or
#'   bootstrap, or are the `"whole"` sample's throughout.
#' @param population Vector with a label for each specimen, or a column as for `sex`, or `NULL`. New specimens are of
#'   an unknown population.
#' @inheritParams sex_model
#' @return A linear discriminant as from [sex_model()], whose measurements are the scores. It has the number of
#'   `components`, and their `loadings`, `scores` and `variance` in `pca`.
#' @inherit align_shapes references
#' @seealso [sex_clusters()], which needs no known sex, and `vignette("skull-shape")`.
#' @examples
#' model <- sex_model(align_shapes(skulls[, , 3:123]), sex)
#' model
#' cross_validate(model)
#'
#' found <- skulls[, , c(1, 2, 124, 125)]
#' found[30:37, , 2:3] <- NA
#' predict(model, found)
#' @export
sex_model.dimorphia_shapes <- function(
  x,
  sex,
  form = NULL,
  components = NULL,
  pca = c("fold", "whole"),
  female = NULL,
  threads = NULL,
  screen = TRUE,
  population = NULL,
  estimator = NULL,
  ...
) {
  check_no_dots(...)
  if (isTRUE(x$allometry$groups > 1L)) {
    abort(
      "argument",
      "These shapes were corrected for size within groups, which may have used their sex.",
      i = "Give the shapes as they were aligned, or use {.fn correct_size} with no groups."
    )
  }
  known <- specimen_table(x)
  origin <- record_inputs(
    `[[<-`(match.call(), 1L, quote(sex_model)),
    list(sex = rlang::enquo(sex), population = rlang::enquo(population)),
    names(known)
  )
  labels <- specimen_values(origin$inputs$sex, "sex", x)
  sex <- read_sex(labels, female)
  groups <- specimen_groups(origin$inputs$population %||% rlang::quo(NULL), "population", x)
  rows <- usable_rows(list("no sex" = is.na(sex), "no population" = is.na(groups %||% 0)))
  male <- sex[rows] == "M"
  check_sexes(matrix(0, length(rows), 0L), male)
  form <- choose_form(form, x)
  if (check_flag(screen, "screen")) {
    screen_specimens(x, rows, known, form)
  }
  found <- principal_components(x, form, rows)
  model <- list(
    format_version = format_version,
    method = "lda",
    estimator = choose_estimator(estimator),
    call = origin$call,
    inputs = origin$inputs[names(origin$inputs) != "x"],
    data = known,
    data_notes = c(character(), attr(labels, "order")),
    shapes = x,
    pca = found,
    reference = list(male = male, rows = rows),
    settings = list(
      components = if (!is.null(components)) {
        check_count(components, "components", 1, length(found$variance))
      },
      pca = check_choice(pca, "pca", c("fold", "whole"))
    )
  )
  model <- with_populations(model, groups[rows])
  report_sex_model(fit_sexes(`class<-`(model, c("dimorphia_shaped", sex_classes(model))), threads))
}

#' Is size to be used? By default it is, if the shapes still have it
#' @param shapes Shapes from `align_shapes()`.
#' @inheritParams sex_model.dimorphia_shapes
#' @noRd
choose_form <- function(form, shapes) {
  if (is.null(form) && lacks_size(shapes)) {
    text <- "The coordinates were scaled already, so only shape is used. For size too, use `align_shapes(size = )`."
    inform(text, "scaled")
    return(FALSE)
  }
  check_flag(form %||% is.null(shapes$allometry), "form")
}

#' @export
refit_plan.dimorphia_shaped <- function(object, formula, changed) {
  plan <- new_refit_plan(object, sex_model.dimorphia_shapes, formula)
  plan$inputs$x <- object$shapes
  plan
}

#' @export
fit_sexes.dimorphia_shaped <- function(model, threads) {
  model$components <- as.integer(run_core(core_count_components, core_study(model)))
  scores <- model$pca$scores[, seq_len(model$components), drop = FALSE]
  model$reference$values <- `rownames<-`(scores, NULL)
  model$traits <- rlang::syms(rlang::set_names(colnames(scores)))
  fitted <- fit_sexes(`class<-`(model, class(model)[-1L]), threads)
  fitted$has_quick_leave_one_out <- FALSE
  `class<-`(fitted, class(model))
}

#' @export
core_study.dimorphia_shaped <- function(model, new = NULL, is_refitted = TRUE, recentre = NULL) {
  ordinated_study(model, new, recentre, is_classic(model))
}

#' @export
latent_study.dimorphia_shaped <- function(model, new = NULL, is_refitted = TRUE, recentre = NULL) {
  ordinated_study(model, new, recentre, FALSE)
}

#' @param is_classic Flag: is the discriminant the classic one?
#' @inheritParams core_study
#' @noRd
ordinated_study <- function(model, new, recentre, is_classic) {
  populations <- model$reference$population
  views <- new$views %||% list(core_view(model$pca, NULL, integer()))
  if (!is.null(recentre) && length(views) > 1L) {
    abort(
      "argument",
      "Recentring needs specimens with all their landmarks.",
      i = "Leave out the fragments, or fit a model to the landmarks that all the specimens have."
    )
  }
  ordinated <- list(
    views = views,
    components = model$settings$components,
    is_fixed = model$settings$pca == "whole",
    populations = c(integer(), populations, if (!is.null(populations)) 0L * new$specimens),
    recentre = recentre,
    is_classic = is_classic,
    is_reference = isTRUE(new$is_reference)
  )
  new_study(list(ordinated = ordinated), model$reference, new)
}

#' The core's `View`
#' @param pca List from `principal_components()`.
#' @param scores Matrix of some new specimens' scores, or `NULL`.
#' @param members Integer vector: which they are.
#' @param outside Numeric vector: the squared length of the part of each that no component holds.
#' @noRd
core_view <- function(pca, scores, members, outside = 0 * members) {
  list(table = core_table(rbind(pca$scores, scores)), members = members, outside = outside)
}

#' @export
most_left_out.dimorphia_shaped <- function(model) {
  if (model$settings$pca == "whole") 1000L else 200L
}

#' @export
sex_title.dimorphia_shaped <- function(model) {
  count <- model$components
  sprintf(
    "Linear discriminant of sex from the %s of %s, on %s %s of its variation",
    if (model$pca$form) "form (shape and size)" else "shape",
    count_of(nrow(model$shapes$coords), "landmark"),
    if (count == 1L) "the first component, which holds" else paste(count, "components that hold"),
    format_percent(sum(model$pca$proportion[seq_len(count)]))
  )
}

#' @export
summary_tables.dimorphia_shaped <- function(model) {
  tables <- NextMethod()
  if (is.null(model$settings$components)) tables[names(tables) != "wilks"] else tables
}

#' @export
draw_traits.dimorphia_shaped <- function(model, male) {
  shapes <- model$shapes
  reference <- model$reference
  check_limit(
    as.double(length(male)) * max(length(shapes$consensus), length(reference$rows)),
    "matrix",
    "numbers"
  )
  forms <- rbind(shape_columns(shapes), log(shapes$size))[, reference$rows, drop = FALSE]
  means <- group_means(forms, factor(reference$male))
  # A normal blend of the reference's deviations has their pooled covariance.
  deviations <- (forms - means[, 1L + reference$male]) / sqrt(ncol(forms) - 2)
  blends <- matrix(stats::rnorm(ncol(forms) * length(male)), ncol(forms))
  drawn <- t(means[, 1L + male, drop = FALSE] + deviations %*% blends)
  log_sizes <- drawn[, ncol(drawn)]
  coords <- drawn[, -ncol(drawn), drop = FALSE]
  if (!is.null(shapes$allometry)) {
    coords <- coords + outer(log_sizes - shapes$allometry$log_size, c(shapes$allometry$slope))
  }
  columns <- lapply(seq_len(ncol(coords)), function(j) coords[, j] * exp(log_sizes))
  stats::setNames(columns, coordinate_names(shapes))[order(row(shapes$consensus))]
}
