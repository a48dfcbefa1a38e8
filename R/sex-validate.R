#' How often a sex model is right
#'
#' Classifies reference specimens by models that were fitted without them. Everything is done again for
#' each of those, the selection of traits included.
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
#' @param scheme String: see above. `NULL` means `"group"` if there are `groups`, or else `"loo"` for up to
#'   1,000 specimens and `"kfold"` for more.
#' @param folds,repeats,times Whole numbers.
#' @param groups Column of the model's data, or a vector with an element for each of its rows, or `NULL`.
#' @param prior_female Number between 0 and 1: the prior that the specimens are classified under.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param x,object The result.
#' @param ... Must be empty.
#' @return A list of `accuracy`, `accuracy_female`, `accuracy_male`, `sex_bias` (the second less the third),
#'   `log_loss` and `brier`, with the held-out `predictions`. `glance()` gives the measures as a row,
#'   `tidy()` the predictions, and `plot()` their calibration.
#' @examples
#' pubes <- simulate(terry_model(), females = 150, males = 150, seed = 1)
#' cross_validate(sex_model(sex ~ ., pubes))
#' logistic <- sex_model(sex ~ ., pubes, method = "logistic", select = "bic")
#' plot(cross_validate(logistic, "kfold"))
#' @export
cross_validate <- function(
  model,
  scheme = NULL,
  folds = 10,
  repeats = 5,
  groups = NULL,
  times = 50,
  prior_female = 0.5,
  threads = NULL
) {
  reference <- check_reference(model, "cross_validate")$reference
  count <- length(reference$male)
  groups <- reference_groups(rlang::enquo(groups), model, environment())
  default <- if (!is.null(groups)) {
    "group"
  } else if (count <= 1000L && missing(folds) && missing(repeats)) {
    "loo"
  } else {
    "kfold"
  }
  scheme <- check_choice(scheme %||% default, "scheme", c("loo", "kfold", "group", "632plus"))
  if (is.null(groups) == (scheme == "group")) {
    abort("{.code scheme = \"group\"} and {.arg groups} go together.", "argument")
  }
  shift <- stats::qlogis(check_number(prior_female, "prior_female", 0, 1))
  splits <- switch(
    scheme,
    loo = "leave_one_out",
    kfold = list(
      folds = list(
        folds = check_count(folds, "folds", 2, count),
        repeats = check_count(repeats, "repeats", 1, 1000)
      )
    ),
    group = list(groups = groups),
    "632plus" = list(bootstrap = check_count(times, "times", 2, 10000))
  )
  check_limit(
    as.double(count) * switch(scheme, kfold = repeats, "632plus" = times, 1),
    "numbers",
    "predictions"
  )
  seed <- if (scheme %in% c("kfold", "632plus")) draw_seed()
  log_odds <- shift +
    matrix(
      run_core(
        core_validate_sex,
        list(study = core_study(model), scheme = splits),
        seed,
        threads,
        "Validating"
      ),
      count
    )
  failed <- sum(is.infinite(log_odds))
  held_out <- which(is.finite(log_odds))
  if (failed > 0L) {
    action <- if (length(held_out) == 0L) "stop" else "warning"
    act(
      action,
      paste(
        failed,
        "predictions are left out, since the rest of the sample could not be fitted. It may lack a sex."
      ),
      "failed",
      environment()
    )
  }
  log_odds[-held_out] <- NA
  measures <- validation_measures(log_odds, reference$male)
  if (scheme == "632plus") {
    measures <- blend_632plus(
      measures,
      shift + log(predict(model, threads = threads)$likelihood_ratio),
      reference$male
    )
  }
  specimens <- row(log_odds)[held_out]
  predictions <- data.frame(
    row = reference$rows[specimens],
    round = col(log_odds)[held_out],
    sex = c("F", "M")[1L + reference$male[specimens]],
    p_female = stats::plogis(log_odds[held_out])
  )
  description <- switch(
    scheme,
    loo = "leave-one-out cross-validation",
    kfold = paste0(folds, "-fold cross-validation, repeated ", repeats, " times"),
    group = paste("leaving out each of", max(groups), "groups"),
    "632plus" = paste("the .632+ bootstrap, with", times, "samples")
  )
  about <- list(
    predictions = predictions,
    scheme = scheme,
    description = description,
    nobs = count,
    failed = failed,
    format_version = format_version
  )
  structure(c(as.list(measures), about), class = "dimorphia_validation")
}

#' Each reference specimen's group, from 1, or `NULL`
#' @param groups Quosure.
#' @inheritParams cross_validate
#' @param call Environment or call to name in errors.
#' @noRd
reference_groups <- function(groups, model, call) {
  values <- evaluate_given(groups, model$data, call)[[1L]]
  if (is.null(values)) {
    return(NULL)
  }
  values <- if (length(values) == nrow(model$data)) values[model$reference$rows]
  if (anyNA(values) || length(unique(values)) < 2L) {
    abort(
      "{.arg groups} must give a group for each row of the model's data, and two or more in all.",
      "argument",
      call
    )
  }
  match(values, unique(values))
}

#' The measures of some predictions, in which each specimen counts once
#' @param log_odds Matrix of the log odds of being female, with a row for each specimen. It may have gaps.
#' @param male Logical vector.
#' @noRd
validation_measures <- function(log_odds, male) {
  for_truth <- cbind(log_odds) * ifelse(male, -1, 1)
  average <- function(values, rows = TRUE) mean(rowMeans(values, na.rm = TRUE)[rows], na.rm = TRUE)
  # A toss-up is half right.
  correct <- (sign(for_truth) + 1) / 2
  c(
    accuracy = average(correct),
    accuracy_female = average(correct, !male),
    accuracy_male = average(correct, male),
    sex_bias = average(correct, !male) - average(correct, male),
    log_loss = average(-stats::plogis(for_truth, log.p = TRUE)),
    brier = average(stats::plogis(-for_truth)^2)
  )
}

#' Blend the held-out measures with the apparent ones, the more towards the first the more the model overfits
#' @param held_out Numeric vector from `validation_measures()`.
#' @param log_odds Numeric vector: the model's own, for its reference sample.
#' @inheritParams validation_measures
#' @noRd
blend_632plus <- function(held_out, log_odds, male) {
  apparent <- validation_measures(log_odds, male)
  called_female <- mean((sign(log_odds) + 1) / 2)
  chance <- mean(!male) * called_female + mean(male) * (1 - called_female)
  capped <- max(held_out[["accuracy"]], chance)
  overfit <- if (apparent[["accuracy"]] > capped) {
    (apparent[["accuracy"]] - capped) / (apparent[["accuracy"]] - chance)
  } else {
    0
  }
  weight <- 0.632 / (1 - 0.368 * overfit)
  blend <- (1 - weight) * apparent + weight * held_out
  blend[["accuracy"]] <- blend[["accuracy"]] + (weight - 0.632) * (capped - held_out[["accuracy"]])
  blend
}

#' @export
print.dimorphia_validation <- function(x, ...) {
  percent <- function(share) sprintf("%.1f%%", 100 * share)
  say(paste0(
    percent(x$accuracy),
    " of ",
    format_count(x$nobs),
    " specimens are sexed correctly, by ",
    x$description,
    ": ",
    percent(x$accuracy_female),
    " of the females and ",
    percent(x$accuracy_male),
    " of the males. The log loss is ",
    format_size(x$log_loss),
    ", where a guess gives 0.693.",
    if (x$failed > 0L) paste0(" ", x$failed, " predictions could not be made.")
  ))
  invisible(x)
}

#' @rdname cross_validate
#' @export
glance.dimorphia_validation <- function(x, ...) {
  check_no_dots(...)
  list2DF(x[c(
    "scheme",
    "nobs",
    "accuracy",
    "accuracy_female",
    "accuracy_male",
    "sex_bias",
    "log_loss",
    "brier"
  )])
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
#' @export
plot.dimorphia_validation <- function(x, ...) {
  draw(ggplot2::autoplot(x, ...))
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
  limit <- function(tail) stats::qbeta(tail, totals[, 3L] + 0.5, totals[, 1L] - totals[, 3L] + 0.5)
  bins <- data.frame(
    count = totals[, 1L],
    predicted = totals[, 2L] / totals[, 1L],
    female = totals[, 3L] / totals[, 1L],
    lower = limit(0.025),
    upper = limit(0.975)
  )
  ggplot2::ggplot(bins, ggplot2::aes(.data$predicted, .data$female)) +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = plot_colours[[6L]]
    ) +
    ggplot2::geom_point(ggplot2::aes(size = .data$count), colour = plot_colours[[2L]]) +
    ggplot2::scale_size("Specimens", range = c(1.5, 5)) +
    ggplot2::coord_equal(xlim = 0:1, ylim = 0:1) +
    ggplot2::labs(
      x = "Held-out probability of being female",
      y = "Share female (95% interval)"
    ) +
    plot_theme()
}
