#' @export
print.dimorphia_nls <- function(x, ...) {
  say(nls_heading(x))
  print_parameters(x$parameters, 0.95, diagnostics = FALSE)
  print_provenance(x)
  invisible(x)
}

#' @param fit List of class `dimorphia_nls`.
#' @noRd
nls_heading <- function(fit) {
  scatter <- sub("student_t", "Student t", fit$model$likelihood, fixed = TRUE)
  paste0("Bayesian fit of ", deparse1(fit$formula), ", with ", scatter, " scatter.")
}

#' Predict from a nonlinear regression
#'
#' @param object A fit from [bayes_nls()].
#' @param newdata Data frame, or `NULL` for the rows fitted. A row with a missing value gives `NA`.
#' @param interval String: `"confidence"` for the curve, or `"prediction"` for a new observation,
#'   which is simulated.
#' @param level Number: the probability in the interval.
#' @param ... Must be empty.
#' @return A data frame of `estimate`, `lower` and `upper`, from up to 4,000 evenly
#'   spaced draws.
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
  data <- if (is.null(newdata)) object$data else nls_newdata(object$model, newdata)
  rows <- which(Reduce(`&`, lapply(data, Negate(is.na)), rep(TRUE, nrow(data))))
  results <- interval_over_draws(
    model_segments(object, data[rows, , drop = FALSE]),
    object$draws,
    if (is_curve) "curve" else "response",
    level,
    if (!is_curve) draw_seed()
  )
  pad_rows(results, rows, nrow(data))
}

#' New data, with the levels that the model was fitted to
#' @param model List from `nls_model()`, with its `levels`.
#' @param newdata Any value.
#' @param call Environment or call to name in errors.
#' @noRd
nls_newdata <- function(model, newdata, call = parent.frame()) {
  check_data(newdata, "newdata", call)
  data <- nls_columns(model, newdata, call)
  for (name in model$factors) {
    given <- data[[name]]
    data[[name]] <- factor(given, model$levels[[name]])
    unseen <- is.na(data[[name]]) & !is.na(given)
    if (any(unseen)) {
      abort(
        c(
          "{.var {name}} has levels that the fit has not seen.",
          x = "{rows_are(given, unseen)}.",
          i = "It knows {.val {model$levels[[name]]}}."
        ),
        "data",
        call
      )
    }
  }
  list2DF(data, nrow(newdata))
}
