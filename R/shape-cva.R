#' Canonical variates of shape, and classification
#'
#' Canonical variate analysis (Campbell and Atchley 1981) finds the axes that best separate some groups, beside the
#' variation within them. They are the eigenvectors of \eqn{W^{-1} B}, the pooled covariance within groups and the
#' covariance between them, with each group weighted by its size. Scores have a variance of 1 within groups.
#'
#' With many landmarks, canonical variates separate even random groups. So they are taken from the leading principal
#' components: by default, at most a third as many as there are specimens less groups. Trust the cross-validated
#' accuracy over the plot.
#'
#' Each specimen is classified by the linear discriminant of all the others. The alignment and the components, which do
#' not use the groups, are those of the whole sample. For sex, [sex_model()] also gives calibrated probabilities, and
#' takes fragments.
#'
#' @param components Whole number of principal components, or `NULL`.
#' @param prior Positive numbers with one for each group, or `NULL` for the groups' shares of the sample.
#' @param x,object The result.
#' @param newdata Landmarks of further specimens, as digitised, or `NULL` for the cross-validated classes.
#' @param variates One or two whole numbers: the axes to plot.
#' @param variate Whole number.
#' @inheritParams shape_anova
#' @inheritParams compare_groups.dimorphia_shapes
#' @inheritParams shape_pca
#' @inheritParams shape_change
#' @return A list with these among its parts:
#'
#'   * `scores`, and the groups' `means` of them.
#'   * `variates`: a data frame of each one's `variance` between groups and its `proportion`, which `tidy()` gives too.
#'   * `distances`: the Mahalanobis distances between the groups' means.
#'   * `classification`: a data frame of each `specimen`, its `group`, and the group that is `predicted` with it left
#'     out, with that one's `probability`. `posterior` has those of every group.
#'   * `confusion` and `accuracy`, from those.
#'
#'   `predict()` gives such a data frame for new specimens, with their scores. [shape_change()] shows what a variate
#'   means, by the regression of shape on it within groups.
#' @references Campbell, N. A. and Atchley, W. R. (1981). The geometry of canonical variate analysis. *Systematic
#'   Zoology* 30, 268-280.
#' @examples
#' sexes <- shape_cva(align_shapes(skulls), sex)
#' sexes
#' plot(sexes)
#' @export
shape_cva <- function(shapes, groups, components = NULL, prior = NULL, data = NULL, screen = TRUE) {
  check_shapes(shapes)
  shapes <- with_specimen_data(shapes, data)
  design <- grouped_design(
    shapes,
    list(needed_groups(rlang::enquo(groups), "groups", shapes)),
    NULL,
    screen
  )
  groups <- design$groups[[1L]]
  check_group_sizes(groups, 2L, 2L)
  df <- length(groups) - nlevels(groups)
  check_limit(min(length(groups), length(shapes$consensus)), "components", "principal components")
  request <- list(
    groups = as.integer(groups) - 1L,
    priors = group_priors(prior, groups),
    most_components = check_count(components %||% max(1L, df %/% 3L), "components", 1, df - 1L)
  )
  job <- list(values = shapes$coords[,, design$rows, drop = FALSE], request = request)
  explain <- list(
    exact_fit = "The specimens do not vary within their groups, along some component."
  )
  found <- run_core(core_shape_cva, job, explain = explain)
  if (length(found$variance) == 0L) {
    abort("data", "The groups have exactly the same mean shape.")
  }
  methods <- c(
    sprintf(
      "Canonical variates were taken from %s, and each specimen was classified with itself left out.",
      count_of(found$components, "principal component")
    ),
    rows_sentence(length(groups), length(shapes$size) - length(groups))
  )
  fields <- canonical_fields(found, groups, shapes[design$rows])
  new_shape_result(
    c(fields, list(prior = request$priors)),
    "shape_cva",
    shapes,
    methods,
    design$notes
  )
}

#' @param groups Factor.
#' @inheritParams shape_cva
#' @noRd
group_priors <- function(prior, groups) {
  weights <- check_numbers(prior %||% tabulate(groups), "prior")
  if (!is.null(names(prior))) {
    weights <- weights[match_labels(levels(groups), names(prior))]
  }
  if (length(weights) != nlevels(groups) || !isTRUE(all(weights > 0))) {
    abort(
      "argument",
      "{.arg prior} needs a positive number for each of {first_few(levels(groups), quote = TRUE)}."
    )
  }
  weights / sum(weights)
}

#' @param found List from the core.
#' @inheritParams group_priors
#' @noRd
canonical_fields <- function(found, groups, shapes) {
  variates <- paste0("CV", seq_along(found$variance))
  specimens <- dimnames(shapes$coords)[[3L]]
  named <- function(values, rows, ...) {
    matrix(values, length(rows), dimnames = list(rows, variates), ...)
  }
  means <- named(found$means, levels(groups), byrow = TRUE)
  posterior <- matrix(
    found$posteriors,
    length(groups),
    byrow = TRUE,
    dimnames = list(specimens, levels(groups))
  )
  classification <- data.frame(specimen = specimens, group = groups, likeliest_groups(posterior))
  list(
    scores = named(found$scores, specimens),
    means = means,
    variates = data.frame(
      variate = variates,
      variance = found$variance,
      proportion = found$variance / sum(found$variance)
    ),
    distances = stats::dist(means),
    classification = classification,
    posterior = posterior,
    confusion = table(classification[c("group", "predicted")]),
    accuracy = mean(classification$predicted == groups),
    components = found$components,
    kept = found$kept,
    centre = found$centre,
    coefficients = named(found$coefficients, coordinate_names(shapes)),
    patterns = named(found$patterns, coordinate_names(shapes))
  )
}

#' @param posterior Matrix of specimens by groups.
#' @noRd
likeliest_groups <- function(posterior) {
  best <- max.col(posterior, "first")
  data.frame(
    predicted = factor(colnames(posterior)[best], colnames(posterior)),
    probability = posterior[cbind(seq_along(best), best)]
  )
}

#' @rdname shape_cva
#' @export
predict.dimorphia_shape_cva <- function(object, newdata = NULL, threads = NULL, ...) {
  check_no_dots(...)
  if (is.null(newdata)) {
    return(cbind(object$classification, `rownames<-`(object$scores, NULL)))
  }
  placed <- predict(object$shapes, newdata, threads)
  scores <- crossprod(shape_columns(placed) - object$centre, object$coefficients)
  logs <- sweep(
    tcrossprod(scores, object$means),
    2L,
    log(object$prior) - rowSums(object$means^2) / 2,
    "+"
  )
  weights <- exp(logs - apply(logs, 1L, max))
  data.frame(
    specimen = dimnames(placed$coords)[[3L]],
    likeliest_groups(weights / rowSums(weights)),
    scores
  )
}

#' @export
print.dimorphia_shape_cva <- function(x, ...) {
  counts <- rowSums(x$confusion)
  text <- c(
    sprintf(
      "Left out in turn, %s of %s were put in their own group. Always guessing the largest group would get %s.",
      format_percent(x$accuracy),
      count_of(sum(counts), "specimen"),
      format_percent(max(counts) / sum(counts))
    ),
    sprintf(
      "This uses %s, with %s of the variation.",
      count_of(x$components, "principal component"),
      format_percent(x$kept)
    )
  )
  confusion <- data.frame(
    names(counts),
    unclass(x$confusion),
    format_percent(diag(x$confusion) / counts)
  )
  names(confusion) <- make.unique(c("group", paste("as", names(counts)), "right"))
  print_result(x, text, confusion, if (nrow(x$variates) > 1L) utils::head(x$variates))
}

#' @export
main_table.dimorphia_shape_cva <- function(x) {
  x$variates
}

#' @export
glance.dimorphia_shape_cva <- function(x, ...) {
  glance_row(
    x,
    nobs = nrow(x$scores),
    groups = nrow(x$means),
    components = x$components,
    accuracy = x$accuracy
  )
}

#' @rdname shape_cva
#' @export
shape_change.dimorphia_shape_cva <- function(x, variate = 1, scores = c(-2, 2), ...) {
  check_no_dots(...)
  variate <- check_count(variate, "variate", 1, ncol(x$scores))
  step <- x$patterns[, variate] * stats::sd(x$scores[, variate])
  change_along(x$centre, step, scores, paste0("CV", variate), x$shapes)
}

#' @rdname shape_cva
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_shape_cva <- function(object, variates = NULL, level = 0.68, ...) {
  check_no_dots(...)
  variates <- variates %||% seq_len(min(2L, ncol(object$scores)))
  if (!length(variates) %in% 1:2) {
    abort("argument", "{.arg variates} must be one or two numbers.")
  }
  variates <- vapply(variates, check_count, 1L, "variates", 1, ncol(object$scores))
  titles <- paste0("CV", variates, " (", format_percent(object$variates$proportion[variates]), ")")
  groups <- object$classification$group
  plot <- if (length(variates) == 2L) {
    ordination_plot(object$scores[, variates], groups, check_number(level, "level", 0, 1))
  } else {
    scores <- data.frame(score = unname(object$scores[, variates]), group = groups)
    ggplot2::ggplot(scores, ggplot2::aes(.data$score, fill = .data$group)) +
      ggplot2::geom_histogram(bins = 25L, position = "identity", alpha = 0.6) +
      group_scale(nlevels(groups), aesthetics = "fill")
  }
  subtitle <- paste0(
    "Cross-validated accuracy ",
    format_percent(object$accuracy),
    if (length(variates) == 2L) ellipse_text(level)
  )
  plot +
    ggplot2::labs(x = titles[[1L]], y = c(titles, "Specimens")[[2L]], subtitle = subtitle) +
    plot_theme(doubts_of(object))
}
