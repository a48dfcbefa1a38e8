#' Evaluate the right side of a formula, keeping the rows with gaps
#' @param formula Formula, whose left side is ignored.
#' @param data Data frame.
#' @param call Environment or call to name in errors.
#' @noRd
covariate_frame <- function(formula, data, call) {
  formula <- formula[c(1L, length(formula))]
  withCallingHandlers(
    stats::model.frame.default(formula, data, na.action = NULL),
    simpleError = function(error) explain_frame_error(error, formula, data, call)
  )
}

#' Whether each row of a frame has every value
#' @param frame Data frame, perhaps of no columns.
#' @noRd
is_complete <- function(frame) {
  if (anyNA(frame, recursive = TRUE)) stats::complete.cases(frame) else rep(TRUE, nrow(frame))
}

#' The model matrix `x` and the `offset` of some rows, with what is needed to make them for new data
#' @param frame Data frame from `covariate_frame()`.
#' @param rows Integer vector.
#' @param intercept Flag: keep the intercept? Factors are coded as if it were there in any case.
#' @inheritParams design_matrix
#' @noRd
fit_covariates <- function(frame, rows, intercept, contrasts, call) {
  if (length(rows) < nrow(frame)) {
    frame <- frame[rows, , drop = FALSE]
  }
  for (j in which(vapply(frame, is.factor, TRUE))) {
    if (any(tabulate(frame[[j]], nlevels(frame[[j]])) == 0L)) {
      frame[[j]] <- droplevels(frame[[j]])
    }
  }
  terms <- `attr<-`(attr(frame, "terms"), "intercept", 1L)
  x <- design_matrix(terms, frame, contrasts, call)
  offset <- stats::model.offset(frame)
  list(
    terms = terms,
    frame = frame,
    contrasts = attr(x, "contrasts"),
    intercept = intercept,
    x = x[, intercept | attr(x, "assign") > 0L, drop = FALSE],
    offset = if (!is.null(offset)) frame_numbers(offset, "offset", frame, call)
  )
}

#' The same for new data, with `NA` in the rows that have gaps
#' @param fitted List from `fit_covariates()`.
#' @inheritParams replay_frame
#' @noRd
replay_covariates <- function(fitted, newdata, call) {
  frame <- replay_frame(fitted$terms, fitted, newdata, call)
  x <- stats::model.matrix(attr(frame, "terms"), frame, fitted$contrasts)
  list(
    x = x[, fitted$intercept | attr(x, "assign") > 0L, drop = FALSE],
    offset = stats::model.offset(frame)
  )
}
