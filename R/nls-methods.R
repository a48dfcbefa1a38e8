#' @export
print.dimorphia_nls <- function(x, ...) {
  print_answer(x, 0.95)
  print_parameters(x$parameters, 0.95, diagnostics = FALSE)
  print_provenance(x)
  invisible(x)
}

#' @export
print_answer.dimorphia_nls <- function(fit, level) {
  say(sprintf("Bayesian fit of %s, with %s scatter.", deparse1(fit$formula), scatter_name(fit)))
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
    sampling_sentences(fit)
  )
}

#' Predict from a nonlinear regression
#'
#' @param object,x A fit from [bayes_nls()].
#' @param newdata Data frame, or `NULL` for the rows fitted. A row with a missing value gives `NA`.
#' @param interval String: `"confidence"` for the curve, or `"prediction"` for a new observation,
#'   which is simulated.
#' @param level Number: the probability in the interval.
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
  ...
) {
  check_no_dots(...)
  is_curve <- check_choice(interval, "interval", c("confidence", "prediction")) == "confidence"
  data <- if (is.null(newdata)) {
    object$data
  } else {
    replay_columns(migrate(object)$blueprint[-1L], newdata)
  }
  rows <- which(!has_gaps(data))
  results <- interval_over_draws(
    model_segments(object, data[rows, , drop = FALSE]),
    object$draws,
    if (is_curve) "curve" else "response",
    level,
    if (!is_curve) draw_seed()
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
