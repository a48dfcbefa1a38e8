#' @export
print.dimorphia_nls <- function(x, ...) {
  print_answer(x, 0.95)
  print_parameters(x$parameters, 0.95, diagnostics = FALSE)
  print_provenance(x)
  invisible(x)
}

#' @export
print_answer.dimorphia_nls <- function(fit, level) {
  text <- sprintf("Bayesian fit of %s, with %s scatter.", deparse1(fit$formula), scatter_name(fit))
  say(paragraph(text, random_sentence(fit)))
}

#' @inheritParams scatter_name
#' @noRd
random_sentence <- function(fit) {
  random <- fit$model$random
  if (!is.null(random)) {
    count <- count_of(nlevels(fit$data$.individual), "level")
    sprintf(
      "Each of %s of %s has its own %s.",
      count,
      random$individual,
      first_few(random$parameters)
    )
  }
}

#' @param fit List of class `dimorphia_nls`.
#' @noRd
scatter_name <- function(fit) {
  sub("student_t", "Student t", fit$model$likelihood, fixed = TRUE)
}

#' @export
method_sentences.dimorphia_nls <- function(fit) {
  text <- "A Bayesian nonlinear regression, %s, was fitted with %s errors."
  by <- fit$model$groups[["sigma"]]
  c(
    sprintf(text, deparse1(fit$formula), scatter_name(fit)),
    if (!is.na(by)) sprintf("Each level of %s had its own sigma.", by),
    random_sentence(fit),
    if (!is.null(fit$model$random)) {
      c(
        "These normal random effects, with an LKJ(2) prior on any correlations, were integrated out by Laplace's",
        "approximation (Lindstrom and Bates 1990)."
      )
    },
    sampling_sentences(fit, "row")
  )
}

#' Predict from a nonlinear regression
#'
#' @param object,x A fit from [bayes_nls()].
#' @param newdata Data frame, or `NULL` for the rows fitted. A row with a missing value gives `NA`.
#' @param interval String: `"confidence"` for the curve, or `"prediction"` for a new observation,
#'   which is simulated.
#' @param level Number: the probability in the interval.
#' @param population Flag, for a fit with `random`. A row that names a fitted individual gets that one's own curve,
#'   unless this is `TRUE`. Any other gets the population's curve, or a new individual's observation.
#' @param data Data frame that was fitted.
#' @param ... Must be empty.
#' @return A data frame of `estimate`, `lower` and `upper`, from up to 4,000 evenly
#'   spaced draws. `augment()` gives the data with `.fitted` and `.resid`.
#' @examples
#' fit <- bayes_nls(
#'   rate ~ top * conc / (half + conc), Puromycin,
#'   priors = list(top = prior_normal(200, 50), half = prior_lognormal(log(0.1), 1))
#' )
#' predict(fit, data.frame(conc = c(0.1, 1)), interval = "prediction")
#' @export
predict.dimorphia_nls <- function(
  object,
  newdata = NULL,
  interval = c("confidence", "prediction"),
  level = 0.95,
  population = FALSE,
  ...
) {
  check_no_dots(...)
  is_curve <- check_choice(interval, "interval", c("confidence", "prediction")) == "confidence"
  data <- object$data
  if (!is.null(newdata)) {
    blueprint <- migrate(object)$blueprint[-1L]
    is_named <- all(blueprint$.individual$columns %in% names(newdata))
    data <- replay_columns(blueprint[is_named | names(blueprint) != ".individual"], newdata)
  }
  if (check_flag(population, "population")) {
    data$.individual <- NULL
  }
  rows <- which(!has_gaps(data[names(data) != ".individual"]))
  quantity <- if (is_curve) "curve" else "response"
  results <- fit_intervals(
    object,
    quantity,
    level,
    data[rows, , drop = FALSE],
    seed = if (!is_curve) draw_seed()
  )
  pad_rows(results, rows, nrow(data))
}

#' @rdname curve-methods
#' @export
fitted.dimorphia_nls <- function(object, ...) {
  check_no_dots(...)
  stats::setNames(predict(object)$estimate, object$rows)
}

#' @rdname predict.dimorphia_nls
#' @export
augment.dimorphia_nls <- function(x, data = x$inputs$data, ...) {
  check_no_dots(...)
  augment_rows(data, list(.fitted = fitted(x), .resid = residuals(x)), x)
}
