#' How often a sex model is right
#'
#' Classifies reference specimens by models that were fitted without them. Everything is done again for
#' each of those: the selection of traits or components, the filling of gaps, shrinkage, scaling and regularisation.
#'
#' | `scheme` | Holds out |
#' |---|---|
#' | `"loo"` | Each specimen in turn |
#' | `"kfold"` | Each of `folds` parts, which share each sex evenly, for `repeats` shuffles |
#' | `"group"` | Each of `groups` in turn, to show how the model travels to another collection |
#' | `"632plus"` | Those not in each of `times` bootstrap samples |
#'
#' The last is Efron and Tibshirani's (1997) .632+, which blends the held-out error with the error on the
#' reference itself. The weight that it finds for the error rate is used for every measure.
#'
#' @param model A model from [sex_model()].
#' @param scheme String: see above. `NULL` means `"group"` if there are `groups`, or else `"loo"` where
#'   that is quick and `"kfold"` where it is not. It is quick for any unshrunken discriminant of complete
#'   specimens. Otherwise it is taken for up to 1,000 specimens: 500 if measurements have gaps, and 200 for a
#'   network, for landmarks whose components are found again, or for over 100 measurements.
#' @param folds,repeats,times Whole numbers.
#' @param groups Column of the model's data, or a vector with an element for each of its rows, or `NULL`.
#' @param prior_female Number between 0 and 1: the prior that the specimens are classified under.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param recentre Flag, for measurements and landmarks: recentre each of the `groups` before it is classified? That
#'   assumes roughly equal sexes in each, or the share `prior_female`: see
#'   [predict()][predict.dimorphia_sex_model].
#' @param x,object The result.
#' @param ... Must be empty.
#' @return A list of `accuracy`, `accuracy_female`, `accuracy_male`, `sex_bias` (the second less the third),
#'   `log_loss` and `brier`, with the held-out `predictions`, and with `groups` each one's accuracy in
#'   `by_group`. `glance()` gives the measures as a row,
#'   `tidy()` the predictions, and `plot()` their calibration.
#' @examples
#' pubes <- simulate(terry_model(), females = 150, males = 150, seed = 1)
#' cross_validate(sex_model(sex ~ ., pubes))
#' logistic <- sex_model(sex ~ ., pubes, method = "logistic", select = "bic")
#' plot(cross_validate(logistic, "kfold"))
#'
#' crabs <- sex_model(sex ~ FL + RW + CW, MASS::crabs)
#' cross_validate(crabs, groups = sp)$by_group
#' cross_validate(crabs, groups = sp, recentre = TRUE)$by_group
#' @export
cross_validate <- function(
  model,
  scheme = NULL,
  folds = 10,
  repeats = 5,
  groups = NULL,
  times = 50,
  prior_female = 0.5,
  threads = NULL,
  recentre = FALSE
) {
  reference <- check_reference(model, "cross_validate")$reference
  count <- length(reference$male)
  groups <- if (!missing(groups)) reference_groups(rlang::enquo(groups), model)
  default <- if (!is.null(groups)) {
    "group"
  } else if (count <= most_left_out(model) && missing(folds) && missing(repeats)) {
    "loo"
  } else {
    "kfold"
  }
  scheme <- check_choice(scheme %||% default, "scheme", c("loo", "kfold", "group", "632plus"))
  plan <- validation_plan(scheme, count, folds, repeats, groups, times)
  prior <- check_number(prior_female, "prior_female", 0, 1)
  share <- if (check_flag(recentre, "recentre")) {
    if (is.null(groups)) {
      abort("argument", "{.arg recentre} needs {.arg groups}: it moves each as a whole.")
    }
    check_recentring(model, tabulate(groups), prior)
  }
  study <- core_study(model, recentre = share)
  request <- list(study = study, scheme = plan$scheme, prior = stats::qlogis(prior))
  seed <- if (scheme %in% c("kfold", "632plus")) draw_seed()
  found <- run_core(core_validate_sex, request, seed, threads, "Validating")
  if (found$failed > 0L) {
    text <- "predictions are left out, since the rest of the sample could not be fitted. It may lack a sex."
    action <- if (length(found$specimens) == 0L) "stop" else "warning"
    act(action, paste(found$failed, text), "failed")
  }
  description <- paste0(plan$description, if (recentre) " and recentring it")
  new_validation(found, model, scheme, description, groups)
}

#' @export
most_left_out.dimorphia_sex_model <- function(model) {
  1000L
}

#' The core's `Scheme`, and its description
#' @param count Whole number of specimens.
#' @param groups Factor from `reference_groups()`, or `NULL`.
#' @inheritParams cross_validate
#' @noRd
validation_plan <- function(scheme, count, folds, repeats, groups, times) {
  if (is.null(groups) == (scheme == "group")) {
    abort("argument", "{.code scheme = \"group\"} and {.arg groups} go together.")
  }
  check_rounds <- function(rounds, name, least, most) {
    rounds <- check_count(rounds, name, least, most)
    check_limit(as.double(count) * rounds, "numbers", "predictions")
    rounds
  }
  switch(
    scheme,
    loo = list(scheme = "leave_one_out", description = "leave-one-out cross-validation"),
    kfold = list(
      scheme = list(
        folds = list(
          folds = check_count(folds, "folds", 2, count),
          repeats = check_rounds(repeats, "repeats", 1, 1000)
        )
      ),
      description = paste0(
        folds,
        "-fold cross-validation",
        if (repeats > 1) paste(", repeated", repeats, "times")
      )
    ),
    group = list(
      scheme = list(groups = as.integer(groups)),
      description = paste("leaving out each of", nlevels(groups), "groups")
    ),
    "632plus" = list(
      scheme = list(bootstrap = check_rounds(times, "times", 2, 10000)),
      description = paste("the .632+ bootstrap, with", times, "samples")
    )
  )
}

#' @param found List: the core's `Validation`.
#' @param model A sex model.
#' @param scheme,description Strings.
#' @inheritParams validation_plan
#' @noRd
new_validation <- function(found, model, scheme, description, groups) {
  reference <- model$reference
  measures <- replace(found$measures, is.nan(found$measures), NA)
  specimens <- found$specimens
  predictions <- data.frame(
    row = reference$rows[specimens],
    round = found$rounds,
    sex = c("F", "M")[1L + reference$male][specimens],
    p_female = found$p_female
  )
  predictions$group <- groups[specimens]
  validation <- list(
    accuracy = measures[[1L]],
    accuracy_female = measures[[2L]],
    accuracy_male = measures[[3L]],
    sex_bias = measures[[2L]] - measures[[3L]],
    log_loss = measures[[4L]],
    brier = measures[[5L]],
    predictions = predictions,
    by_group = if (!is.null(groups)) accuracy_by_group(predictions),
    scheme = scheme,
    description = description,
    nobs = length(reference$male),
    failed = found$failed,
    notes = c(character(), doubts_of(model)),
    methods = method_sentences(model),
    format_version = format_version
  )
  `class<-`(validation, "dimorphia_validation")
}

#' @param predictions Data frame of `group`, `sex` and `p_female`.
#' @noRd
accuracy_by_group <- function(predictions) {
  is_female <- predictions$sex == "F"
  right <- (1 + sign(predictions$p_female - 0.5) * (2 * is_female - 1)) / 2
  by_group <- function(values, rows, summary, none) {
    as.vector(tapply(values[rows], predictions$group[rows], summary, default = none))
  }
  data.frame(
    group = levels(predictions$group),
    females = by_group(is_female, TRUE, sum, 0L),
    males = by_group(!is_female, TRUE, sum, 0L),
    accuracy = by_group(right, TRUE, mean, NA),
    accuracy_female = by_group(right, is_female, mean, NA),
    accuracy_male = by_group(right, !is_female, mean, NA)
  )
}

#' Each reference specimen's group as a factor, or `NULL`
#' @param groups Quosure.
#' @inheritParams cross_validate
#' @noRd
reference_groups <- function(groups, model) {
  groups <- settle_argument(groups, names(model$data))
  if (rlang::quo_is_null(groups)) {
    return(NULL)
  }
  values <- read_column(groups, model$data, NULL, "label", name = "groups")[model$reference$rows]
  if (anyNA(values) || length(unique(values)) < 2L) {
    abort(
      "argument",
      "{.arg groups} must give a group for each row of the model's data, and two or more in all."
    )
  }
  factor(values, unique(values))
}

#' @export
print.dimorphia_validation <- function(x, ...) {
  shares <- sprintf("%.1f%%", 100 * c(x$accuracy, x$accuracy_female, x$accuracy_male))
  say(paragraph(
    sprintf(
      "%s of %s specimens are sexed correctly, by %s:",
      shares[[1L]],
      format_count(x$nobs),
      x$description
    ),
    sprintf("%s of the females and %s of the males.", shares[[2L]], shares[[3L]]),
    sprintf("The log loss is %s, where a guess gives 0.693.", format_size(x$log_loss)),
    if (x$failed > 0L) paste(x$failed, "predictions could not be made."),
    doubts_of(x)
  ))
  invisible(x)
}

#' @export
method_sentences.dimorphia_validation <- function(fit) {
  source <- if (fit$scheme == "632plus") " (Efron and Tibshirani 1997)" else ""
  c(
    fit$methods,
    sprintf(
      "Accuracy was estimated by %s%s, with the whole model refitted each time.",
      fit$description,
      source
    )
  )
}

#' @rdname cross_validate
#' @export
glance.dimorphia_validation <- function(x, ...) {
  check_no_dots(...)
  measures <- c("accuracy", "accuracy_female", "accuracy_male", "sex_bias", "log_loss", "brier")
  glance_row(x, x[c("scheme", "nobs", measures)])
}

#' @export
summary.dimorphia_validation <- function(object, ...) {
  glance(object, ...)
}

#' @rdname cross_validate
#' @export
tidy.dimorphia_validation <- function(x, ...) {
  check_no_dots(...)
  x$predictions
}

#' @rdname cross_validate
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_validation <- function(object, ...) {
  check_no_dots(...)
  predictions <- object$predictions
  # A specimen that was held out many times still counts once.
  share <- 1 / stats::ave(predictions$row, predictions$row, FUN = length)
  bin <- findInterval(predictions$p_female, c(0.05, 0.2, 0.4, 0.6, 0.8, 0.95))
  totals <- rowsum(share * cbind(1, predictions$p_female, predictions$sex == "F"), bin)
  bins <- proportion_interval(totals[, 3L], totals[, 1L], 0.95)
  bins[c("count", "predicted")] <- list(totals[, 1L], totals[, 2L] / totals[, 1L])
  ggplot2::ggplot(bins, ggplot2::aes(.data$predicted, .data$estimate)) +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = plot_colours[[6L]]
    ) +
    ggplot2::geom_point(ggplot2::aes(size = .data$count), colour = plot_colours[[2L]]) +
    ggplot2::scale_size("Specimens", range = c(1.5, 5)) +
    ggplot2::coord_equal(xlim = 0:1, ylim = 0:1) +
    ggplot2::labs(x = "Held-out probability of being female", y = "Share female (95% interval)") +
    plot_theme(doubts_of(object))
}
