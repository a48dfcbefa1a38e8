#' Estimate sex from a reference sample
#'
#' Learns how the sexes differ from specimens of known sex, so that [predict()][predict.dimorphia_sex_model]
#' can sex others, [sex_ratio()][sex_ratio.dimorphia_sex_model] can count them, and [cross_validate()] can
#' say how often it will be right.
#'
#' @section The probit model:
#' This is the model of Konigsberg and Frankenberg (2019). Behind each trait lies a normal variable, which
#' sex and any covariates shift, and a score is where it falls among the trait's thresholds. The traits are
#' correlated, so two that say the same thing do not count twice. Any score may be missing, in the
#' reference or in a new specimen.
#'
#' The estimates are those of `mvord(MMO2(...) ~ 0 + male)`, unless those would be infinite or singular:
#' * Under separation, a weak normal prior holds the effects: see [mvord()].
#' * If an eigenvalue of the correlations falls under 0.02, as it can with few specimens, many traits or
#'   duplicates, they are drawn towards zero by a penalty on their log determinant.
#' * A score that no specimen has keeps a small probability, worth a tenth of a specimen or less.
#'
#' Covariates such as age are taken to be unrelated to sex, so they are not evidence in themselves.
#'
#' @section Logistic regression:
#' `method = "logistic"` regresses sex on the scores, numbered from 1, and on any covariates. It is the
#' method that the paper argues against, and is here for comparison. Each pattern of missing scores gets an
#' equation of its own, from the reference specimens that have those traits. Under separation a weak prior
#' keeps it finite.
#'
#' `select = "bic"` keeps the traits with the least BIC on the complete specimens. It tries every subset of
#' up to eight traits, and beyond that adds and drops one at a time, from none and from all.
#'
#' @param x Formula such as `sex ~ arc + concavity`, or `sex ~ .`.
#' @param data Data frame. Scores are ordered factors, or whole numbers with `method = "probit"`, or text
#'   with `levels`. A number that is fractional or has over 12 values is a covariate.
#'   Rows with no sex, no score or a
#'   missing covariate are dropped, with a message.
#' @param method String: `"probit"` or `"logistic"`. `NULL` means probit, for ordinal scores.
#' @param covariates One-sided formula such as `~ age`, or `NULL`.
#' @param levels Vector of the scores from lowest to highest, or a named list with one for each trait that
#'   needs it, or `NULL`.
#' @param female The one value that means female, if sex is not coded as F and M or as female and male.
#' @param select String: `"none"`, or for logistic regression `"bic"`.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param ... Must be empty.
#' @return A list of class `dimorphia_sex_model`. A probit model has `thresholds`, `coefficients` and
#'   `correlation`. A logistic one has `coefficients`, and with selection each subset's BIC in `selection`.
#'   See `?"sex-methods"`.
#' @references Konigsberg, L. W. and Frankenberg, S. R. (2019). Multivariate ordinal probit analysis in the
#'   skeletal assessment of sex. *American Journal of Physical Anthropology*.
#' @seealso [published_sex_model()], which needs no reference sample.
#' @examples
#' pubes <- simulate(terry_model(), females = 150, males = 150, seed = 1)
#' model <- sex_model(sex ~ VA + SPC + MA, pubes)
#' model
#' predict(model, data.frame(VA = c("F?", "M"), SPC = c("?", NA), MA = c(NA, "M?")))
#' cross_validate(model)
#' @export
sex_model <- function(x, ...) {
  UseMethod("sex_model")
}

#' @export
sex_model.default <- function(x, ...) {
  abort("The first argument must be a formula, such as {.code sex ~ arc + concavity}.", "formula")
}

#' @rdname sex_model
#' @export
sex_model.formula <- function(
  x,
  data,
  method = NULL,
  covariates = NULL,
  levels = NULL,
  female = NULL,
  select = c("none", "bic"),
  threads = NULL,
  ...
) {
  check_no_dots(...)
  call <- environment()
  chosen <- if (!is.null(method)) check_choice(method, "method", c("probit", "logistic"))
  model <- sex_reference(x, data, chosen, covariates, levels, female, call)
  model$call <- `[[<-`(match.call(), 1L, quote(sex_model))
  model$select <- check_choice(select, "select", c("none", "bic"))
  model <- structure(model, class = c(paste0("dimorphia_", model$method), "dimorphia_sex_model"))
  model <- if (model$method == "probit") {
    fit_probit(model, threads, call)
  } else {
    fit_logistic(model, call)
  }
  for (cause in names(model$notes)) {
    act(if (cause == "convergence") "warning" else "message", model$notes[[cause]], cause, call)
  }
  model
}

#' @export
update.dimorphia_sex_model <- function(object, formula., ...) {
  call <- check_reference(object, "update")$call
  if (!missing(formula.)) {
    call$x <- stats::update.formula(object$formula, formula.)
  }
  eval(
    as.call(utils::modifyList(as.list(call), as.list(match.call(expand.dots = FALSE)$...))),
    parent.frame()
  )
}

#' A model with its rows, as the core reads them
#' @param model A sex model.
#' @param new List from `new_specimens_of()`, or `NULL`.
#' @param with_reference Flag: include the reference sample?
#' @noRd
core_study <- function(model, new = NULL, with_reference = TRUE) {
  reference <- if (with_reference || model$method == "logistic") model$reference
  stack <- function(part) do.call(rbind, c(reference[part], new[part]))
  rows <- list(
    values = stack("values"),
    covariates = stack("covariates"),
    male = c(reference$male, logical(length(new$specimens)))
  )
  method <- if (model$method == "probit") {
    core_probit(model, rows, !is.null(reference))
  } else {
    core_logistic(model, rows)
  }
  list(
    method = stats::setNames(list(method), model$method),
    male = as.logical(reference$male),
    specimens = as.integer(new$specimens)
  )
}

sex_errors <- list(
  one_sex = c(
    "The reference specimens that have all the traits needed are of one sex, or there are none.",
    i = "The probit method can use specimens with gaps."
  )
)

#' Refuse what only a model with a reference sample can do
#' @inheritParams core_study
#' @param action String: the function's name.
#' @param call Environment or call to name in errors.
#' @noRd
check_reference <- function(model, action, call = parent.frame()) {
  if (!inherits(model, "dimorphia_sex_model")) {
    abort(
      "{.arg model} must come from {.fn sex_model}, not be {describe(model)}.",
      "argument",
      call
    )
  }
  if (is.null(model$reference)) {
    abort(
      "{.fn {action}} needs a reference sample, and a published model has none.",
      "argument",
      call
    )
  }
  model
}
