# Raise this when a saved fit's fields change, and give its class a method of `from_format_1()` or the like.
format_version <- 2L

#' A result in the present format. A method calls it before it uses a field that an older format lacks
#' @param fit A result.
#' @noRd
migrate <- function(fit) {
  if (is.list(fit) && identical(fit[["format_version"]], 1L)) {
    fit <- from_format_1(fit)
    fit$format_version <- 2L
  }
  fit
}

#' Format 1 has no `blueprint`. Nor has it `inputs`, so `update()` looks for its arguments as they were written
#' @inheritParams migrate
#' @noRd
from_format_1 <- function(fit) {
  UseMethod("from_format_1")
}

#' @export
from_format_1.default <- function(fit) {
  fit
}

#' The blueprint of variables whose raw columns were not saved
#'
#' Made-up columns show whether a term depends on its sample. If so its statistics are lost, and it is refused
#' in new data.
#'
#' @param fitted List of what each variable gave, for its levels, or `NULL`.
#' @inheritParams read_columns
#' @noRd
recover_blueprint <- function(variables, env, kinds, fitted = list(NULL)) {
  recover <- function(expression, kind, fitted) {
    is_constant <- function(name) is.call(expression) && length(get0(name, env, "numeric")) == 1L
    columns <- Filter(Negate(is_constant), free_names(expression))
    inputs <- lapply(stats::setNames(nm = columns), function(name) c(1, 2, 4, 8, 16, 32))
    values <- tryCatch(suppressWarnings(eval(expression, inputs, env)), error = function(error) {
      NULL
    })
    variable <- list(expression = expression, env = env, kind = kind, label = name_of(expression))
    trial <- if (is.numeric(values)) record_variable(variable, inputs, values)
    is_lost <- !is.null(trial$lookup) ||
      !isTRUE(all.equal(trial$expression %||% expression, expression))
    lookup <- if (is_lost) list(inputs = lapply(inputs, `[`, 0L), values = double())
    c(variable, list(columns = columns, levels = levels_of(fitted), lookup = lookup))
  }
  Map(recover, variables, kinds, fitted)
}

#' The same for a model frame, whose terms have its bases and scalings
#' @param frame Data frame.
#' @noRd
recover_frame_blueprint <- function(frame) {
  terms <- attr(frame, "terms")
  variables <- stats::setNames(as.list(attr(terms, "predvars"))[-1L], names(term_variables(terms)))
  recover_blueprint(variables, environment(terms), "predictor", frame[names(variables)])
}

#' The same for a list from `fit_covariates()`, or `NULL`
#' @param covariates List with the model `frame`.
#' @noRd
recover_covariates <- function(covariates) {
  if (!is.null(covariates)) {
    covariates$blueprint <- recover_frame_blueprint(covariates$frame)
  }
  covariates
}
