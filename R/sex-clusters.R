#' Split specimens into two groups, with no use of their sex
#'
#' Two-group k-means on the leading principal components of form or shape, from 100 random starts, as in
#' Gonzalez et al. (2009). It needs no reference sample. But k-means splits any sample in two, so the groups
#' are the sexes only if sex is the largest source of variation. Any known sexes say whether it is.
#'
#' @param x Shapes from [align_shapes()], or their model from [sex_model()][sex_model.dimorphia_shapes],
#'   whose sexes, space and components are then the defaults. For the methods, the result.
#' @param sex Vector with a label for each specimen, or a column of the landmarks' `"specimens"`, or `NULL`.
#' @param form Flag: include log centroid size? `NULL` means as for [sex_model()][sex_model.dimorphia_shapes].
#' @param components Whole number of leading components. `NULL` means two, or a model's.
#' @inheritParams sex_model
#' @param object The result.
#' @param ... Must be empty.
#' @return A list with each specimen's `cluster`, which is 1 for the group of smaller specimens (with no sizes, that
#'   lower on the first component), and the `within_ss`.
#'   With known sexes it has their `table` by cluster; the number `correct` and the `agreement`,
#'   when the clusters are paired with the sexes in the better way; and the `p_value` of Fisher's exact test.
#'   `glance()` gives those figures, and `tidy()` a row for each specimen.
#' @inherit align_shapes references
#' @examples
#' clusters <- sex_clusters(align_shapes(skulls), sex)
#' clusters
#' plot(clusters)
#' @export
sex_clusters <- function(
  x,
  sex = NULL,
  form = NULL,
  components = NULL,
  female = NULL,
  screen = TRUE
) {
  model <- if (!missing(x) && inherits(x, "dimorphia_shaped")) x
  shapes <- model$shapes %||% x
  check_shapes(shapes)
  given <- rlang::enquo(sex)
  labels <- if (!rlang::quo_is_null(given)) specimen_values(given, "sex", shapes)
  sex <- rep(NA_character_, length(shapes$size))
  if (!is.null(labels)) {
    sex <- read_sex(labels, female)
  } else if (!is.null(model)) {
    sex[model$reference$rows] <- reference_sexes(model)
  }
  form <- choose_form(form %||% model$pca$form, shapes)
  screen_sizes(shapes, check_flag(screen, "screen") && form && is.null(model))
  scores <- principal_components(shapes, form, NULL)$scores
  components <- components %||% model$components %||% min(2L, ncol(scores))
  scores <- scores[, seq_len(check_count(components, "components", 1, ncol(scores))), drop = FALSE]
  if (nrow(scores) < 3L) {
    abort("data", "Clustering needs three or more specimens.")
  }
  found <- stats::kmeans(scores, 2L, iter.max = 100L, nstart = 100L)
  rank <- if (lacks_size(shapes)) scores[, 1L] else shapes$size
  cluster <- match(found$cluster, order(tapply(rank, found$cluster, mean)))
  clusters <- list(
    cluster = cluster,
    sex = sex,
    scores = scores,
    within_ss = found$tot.withinss,
    form = form,
    notes = c(character(), attr(labels, "order"), scaled_note(shapes), doubts_of(shapes)),
    methods = method_sentences(shapes),
    format_version = format_version
  )
  structure(c(clusters, cluster_agreement(cluster, sex)), class = "dimorphia_sex_clusters")
}

#' What tells the two clusters apart
#' @param clusters A result of `sex_clusters()`.
#' @noRd
cluster_names <- function(clusters) {
  if ("scaled" %in% names(clusters$notes)) {
    c("Low on PC1", "High on PC1")
  } else {
    c("Smaller", "Larger")
  }
}

#' @param cluster Integer vector of ones and twos.
#' @param sex Character vector from `read_sex()`.
#' @noRd
cluster_agreement <- function(cluster, sex) {
  if (all(is.na(sex))) {
    return(list(correct = NA_integer_, agreement = NA_real_, p_value = NA_real_))
  }
  counts <- table(cluster = factor(cluster, 1:2), sex = factor(sex, c("F", "M")))
  correct <- max(sum(diag(counts)), sum(counts) - sum(diag(counts)))
  list(
    table = counts,
    correct = correct,
    agreement = correct / sum(counts),
    p_value = min(1, stats::fisher.test(counts, conf.int = FALSE)$p.value)
  )
}

#' @export
print.dimorphia_sex_clusters <- function(x, ...) {
  sizes <- paste(
    format_count(tabulate(x$cluster, 2L)),
    sub("^(.)", "\\L\\1", cluster_names(x), perl = TRUE)
  )
  space <- if (x$form) "form" else "shape"
  agreement <- if (is.null(x$table)) {
    "Any sample splits in two, so nothing here says that these are the sexes."
  } else {
    c(
      sprintf(
        "That agrees with %d of the %d known sexes (%s),",
        x$correct,
        sum(x$table),
        format_percent(x$agreement)
      ),
      sprintf(
        "which is %s than chance would give (%s).",
        if (x$p_value < 0.05) "more" else "no more",
        format_p(x$p_value)
      )
    )
  }
  split <- sprintf(
    "By their %s, the specimens fall into %s.",
    space,
    paste(sizes, collapse = " and ")
  )
  say(paragraph(split, agreement))
  if (!is.null(x$table)) {
    print(x$table)
  }
  print_notes(notes_of(x))
  invisible(x)
}

#' @export
method_sentences.dimorphia_sex_clusters <- function(fit) {
  text <- "They were split by two-group k-means, from 100 starts, on %s of %s (Gonzalez et al. 2009)."
  c(
    fit$methods,
    sprintf(
      text,
      count_of(ncol(fit$scores), "principal component"),
      if (fit$form) "form" else "shape"
    )
  )
}

#' @export
summary.dimorphia_sex_clusters <- function(object, ...) {
  glance(object, ...)
}

#' @rdname sex_clusters
#' @export
glance.dimorphia_sex_clusters <- function(x, ...) {
  check_no_dots(...)
  glance_row(
    x,
    nobs = length(x$cluster),
    components = ncol(x$scores),
    x[c("within_ss", "correct", "agreement", "p_value")]
  )
}

#' @rdname sex_clusters
#' @export
tidy.dimorphia_sex_clusters <- function(x, ...) {
  check_no_dots(...)
  data.frame(specimen = rownames(x$scores), x[c("cluster", "sex")], `rownames<-`(x$scores, NULL))
}

#' @rdname sex_clusters
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_sex_clusters <- function(object, ...) {
  specimens <- tidy(object, ...)
  specimens$PC2 <- specimens[["PC2"]] %||% 0
  specimens$sex <- factor(specimens$sex, c("F", "M", NA), c("F", "M", "Unknown"), exclude = NULL)
  ggplot2::ggplot(specimens, ggplot2::aes(.data$PC1, .data$PC2)) +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$sex, shape = factor(.data$cluster, 1:2, cluster_names(object))),
      size = point_size(nrow(specimens))
    ) +
    ggplot2::scale_shape_manual("Cluster", values = c(1L, 17L)) +
    ggplot2::scale_colour_manual(
      "Known sex",
      values = c(F = plot_colours[[1L]], M = plot_colours[[2L]], Unknown = "grey50")
    ) +
    ggplot2::coord_equal() +
    plot_theme(doubts_of(object))
}
