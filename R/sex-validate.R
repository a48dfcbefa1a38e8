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
#'   that is quick and `"kfold"` where it is not. It is taken for up to 1,000 specimens, or 200 where each
#'   fit is slower: with scores, gaps, populations, landmarks, a network or many measurements.
#' @param folds,repeats,times Whole numbers.
#' @param groups Column of the model's data, or a vector with an element for each of its rows, or `NULL`.
#' @param prior_female Number between 0 and 1: the prior that the specimens are classified under.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param recentre Flag: recentre each of the `groups` before it is classified, as
#'   [predict()][predict.dimorphia_sex_model] does? Unless `prior_female` is given, each estimates its own sex ratio.
#' @param threshold Number from 0.5 to 1. A specimen is left indeterminate unless one sex is at least this probable.
#' @param case One specimen, as for [predict()][predict.dimorphia_sex_model], or `NULL`. The reference specimens that
#'   have all its traits are then judged on those alone.
#' @param x,object The result.
#' @param ... Must be empty.
#' @return A list of `accuracy`, `accuracy_female`, `accuracy_male`, `sex_bias` (the second less the third),
#'   `log_loss` and `brier`; the share left `indeterminate`, and the `error` among the rest; the held-out
#'   `predictions`; and with `groups` each one's accuracy in `by_group`. `accuracy_lower`, `accuracy_upper`,
#'   `error_lower` and `error_upper` are 95% Jeffreys intervals, which take the specimens as independent.
#'   `glance()` gives the measures as a row, `tidy()` the predictions, and `plot()` their calibration, with the
#'   sexes weighted to match `prior_female`.
#' @examples
#' pubes <- simulate(terry_model(), females = 150, males = 150, seed = 1)
#' cross_validate(sex_model(sex ~ ., pubes))
#' logistic <- sex_model(sex ~ ., pubes, method = "logistic", select = "bic")
#' plot(cross_validate(logistic, "kfold"))
#'
#' crabs <- sex_model(sex ~ FL + RW + CW, MASS::crabs)
#' cross_validate(crabs, threshold = 0.95, case = c(FL = 14, RW = 12, CW = NA))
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
  recentre = FALSE,
  threshold = 0.5,
  case = NULL
) {
  model <- migrate(check_reference(model, "cross_validate"))
  count <- nobs(model)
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
  moves <- if (check_flag(recentre, "recentre")) {
    if (is.null(groups)) {
      abort("argument", "{.arg recentre} needs {.arg groups}: it moves each as a whole.")
    }
    check_recentring(tabulate(groups))
    recentring(if (!missing(prior_female)) prior)
  }
  new <- if (!is.null(case)) stand_ins(model, case)
  request <- list(
    study = (if (uses_latent(model, moves)) latent_study else core_study)(model, new, TRUE, moves),
    scheme = plan$scheme,
    prior = stats::qlogis(prior),
    threshold = check_threshold(threshold),
    stand_ins = c(integer(), new$places)
  )
  seed <- if (scheme %in% c("kfold", "632plus")) draw_seed()
  found <- run_core(core_validate_sex, request, seed, threads, "Validating")
  if (found$failed > 0L) {
    text <- "predictions are left out, since the rest of the sample could not be fitted. It may lack a sex."
    action <- if (length(found$specimens) == 0L) "stop" else "warning"
    act(action, paste(found$failed, text), "failed")
  }
  description <- paste0(
    plan$description,
    if (recentre) " and recentring it",
    if (!is.null(case)) ", on the traits that the case has"
  )
  validation <- new_validation(found, model, scheme, description, groups, threshold)
  validation$prior_female <- if (!recentre || !missing(prior_female)) prior
  validation
}

#' The reference specimens that have a case's traits, cut down to those
#' @inheritParams cross_validate
#' @return A list as from `read_specimens()`, with each reference specimen's place in it, or 0, as `places`.
#' @noRd
stand_ins <- function(model, case) {
  case <- read_specimens(model, case)
  if (length(case$labels) != 1L || case$observed == 0L) {
    abort("argument", "{.arg case} must be one specimen, with something recorded.")
  }
  if (!is.null(case$views)) {
    view <- case$views[[length(case$views)]]
    return(list(views = list(replace(view, c("members", "outside"), list(integer(), double())))))
  }
  reference <- model$reference
  values <- reference$values
  values[, is.na(case$values)] <- NA
  rows <- which(count_recorded(values) == case$observed)
  if (length(rows) == 0L) {
    abort("data", "No reference specimen has all the traits of {.arg case}.")
  }
  new <- specimens_to_sex(
    values[rows, , drop = FALSE],
    reference$covariates[rows, , drop = FALSE],
    rows
  )
  # A case of unknown population is stood in for by specimens of unknown population.
  new$population <- if (!is.null(case$population)) {
    reference$population[rows] * (case$population > 0L)
  }
  c(new, list(places = match(seq_len(nobs(model)), rows, 0L)))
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
#' @param threshold Number.
#' @inheritParams validation_plan
#' @noRd
new_validation <- function(found, model, scheme, description, groups, threshold) {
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
  count <- sum(tabulate(specimens) > 0L)
  called <- 1 - measures[[6L]]
  ends <- proportion_interval(count * measures[c(1L, 7L)], count * c(1, called), 0.95)
  ends[c(FALSE, called < 1e-9), ] <- NA
  validation <- list(
    accuracy = measures[[1L]],
    accuracy_lower = min(ends$lower[[1L]], measures[[1L]]),
    accuracy_upper = max(ends$upper[[1L]], measures[[1L]]),
    accuracy_female = measures[[2L]],
    accuracy_male = measures[[3L]],
    sex_bias = measures[[2L]] - measures[[3L]],
    log_loss = measures[[4L]],
    brier = measures[[5L]],
    threshold = threshold,
    indeterminate = measures[[6L]],
    error = ends$estimate[[2L]],
    error_lower = min(ends[2L, c("estimate", "lower")]),
    error_upper = max(ends[2L, c("estimate", "upper")]),
    predictions = predictions,
    by_group = if (!is.null(groups)) accuracy_by_group(predictions),
    scheme = scheme,
    description = description,
    nobs = count,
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
  percent <- function(share) sprintf("%.1f%%", 100 * share)
  with_interval <- function(name) {
    ends <- lapply(paste0(name, c("_lower", "_upper")), function(end) x[[end]] %||% NA)
    format_interval(list(estimate = x[[name]], lower = ends[[1L]], upper = ends[[2L]]), percent)
  }
  say(paragraph(
    sprintf(
      "%s of %s specimens are sexed correctly,",
      with_interval("accuracy"),
      format_count(x$nobs)
    ),
    sprintf("by %s: %s of the females", x$description, percent(x$accuracy_female)),
    sprintf("and %s of the males.", percent(x$accuracy_male)),
    if (isTRUE(x$threshold > 0.5)) {
      sprintf(
        "At a probability of %s, %s are left indeterminate%s.",
        x$threshold,
        percent(x$indeterminate),
        if (is.na(x$error)) "" else paste(", and", with_interval("error"), "of the rest are wrong")
      )
    },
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
  added <- c("accuracy_lower", "accuracy_upper", "indeterminate", "error")
  glance_row(x, x[intersect(c("scheme", "nobs", measures, added), names(x))])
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
  tails <- c(0.001, 0.01, 0.05, 0.2, 0.4)
  bin <- findInterval(predictions$p_female, c(tails, rev(1 - tails)))
  totals <- rowsum(share * cbind(1, predictions$p_female, predictions$sex == "F"), bin)
  bins <- proportion_interval(totals[, 3L], totals[, 1L], 0.95)
  bins[c("count", "predicted")] <- list(totals[, 1L], totals[, 2L] / totals[, 1L])
  # A bin of one sex has no finite log odds, and any point that stood for it would look like a misfit.
  is_mixed <- abs(totals[, 3L] / totals[, 1L] - 0.5) < 0.5 - 1e-9
  shares <- c("predicted", "estimate", "lower", "upper")
  bins[shares] <- lapply(bins[shares], function(x) stats::qlogis(pmin(pmax(x, 1e-4), 1 - 1e-4)))
  # The probabilities suppose the prior's sex ratio, so the shares are moved from the sample's to that.
  if (!is.null(object$prior_female)) {
    found <- sum(totals[, 3L]) / sum(totals[, 1L])
    shift <- stats::qlogis(object$prior_female) - stats::qlogis(found)
    bins[shares[-1L]] <- bins[shares[-1L]] + if (is.finite(shift)) shift else 0
  }
  marks <- c(0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999)
  reach <- c(-1, 1) * max(abs(unlist(bins[shares])), 5)
  ggplot2::ggplot(bins, ggplot2::aes(.data$predicted, .data$estimate)) +
    ggplot2::geom_abline(colour = "grey50") +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = plot_colours[[6L]]
    ) +
    ggplot2::geom_point(
      ggplot2::aes(size = .data$count),
      bins[is_mixed, ],
      colour = plot_colours[[2L]]
    ) +
    ggplot2::scale_size("Specimens", range = c(1.5, 5), breaks = function(ends) {
      unique(round(pretty(ends)))
    }) +
    ggplot2::scale_x_continuous(breaks = stats::qlogis(marks), labels = as.character(marks)) +
    ggplot2::scale_y_continuous(breaks = stats::qlogis(marks), labels = as.character(marks)) +
    ggplot2::coord_cartesian(xlim = reach, ylim = reach) +
    ggplot2::labs(
      x = "Held-out probability of being female",
      y = "Share female (95% interval)",
      subtitle = if (!all(is_mixed)) "A bin that is all of one sex has only its interval"
    ) +
    plot_theme(doubts_of(object))
}
