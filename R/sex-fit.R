#' Estimate sex from a reference sample
#'
#' Learns how the sexes differ from specimens of known sex, so that [predict()][predict.dimorphia_sex_model]
#' can sex others, [sex_ratio()][sex_ratio.dimorphia_sex_model] can count them, and [cross_validate()] can
#' say how often it will be right.
#'
#' @section Which method:
#' Ordered factors get the probit model, and numbers the linear discriminant. Where the numbers are all
#' whole and small, as scores are, `method` must say which they are. Every method copes with gaps, in the
#' reference and in new specimens.
#'
#' @section Discriminants:
#' `"lda"` takes each sex's measurements to be normal with one covariance, and `"qda"` gives each sex its
#' own. On complete data they give the probabilities of [MASS::lda()] and [MASS::qda()] at the same prior.
#' Specimens with gaps join the reference by EM, which assumes that a gap does not depend on the missing
#' value, and a new specimen is sexed from the margin of whatever it has.
#'
#' With under three degrees of freedom for each of a specimen's measurements, the correlations are shrunk
#' towards zero by the share that should sex new specimens best, and the odds are scaled to stay
#' calibrated. If either sex has under two, `"qda"` pools the covariances. Just above those limits the
#' plain odds are still too bold, and a `shrinkage` of about 0.3 usually does better.
#'
#' @section The network:
#' `"network"` has one hidden layer of tanh units, and is trained by Levenberg-Marquardt. By default it
#' maximises a likelihood under priors whose strengths are learnt from the data (MacKay 1992). The inputs
#' also reach the output directly, and the hidden units are kept only if the evidence favours a curved
#' boundary. It needs no tuning, and uses no random numbers of R's.
#'
#' `protocol = "paper"` is that of Kandemir Çavaş et al. (2018): 20 units, squared error, a random split of
#' 70% for training, 15% for validation and 15% for testing, and a stop after six epochs in which the
#' validation error has not improved. It overfits, and its probabilities are too bold.
#'
#' For the network, and for logistic regression on a reference with gaps in its measurements, a gap is filled
#' by its within-sex regression on the specimen's other measurements. A network with hidden units averages
#' its answer over what a new specimen's gaps might hold.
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
#' `method = "logistic"` regresses sex on measurements, or on scores numbered from 1 and any covariates.
#' Each pattern of missing scores gets an equation of its own, from the reference specimens that have those
#' traits, and so does each pattern of measurements if the reference is complete. Under separation a weak
#' prior keeps it finite. Without selection, it needs more specimens than measurements.
#'
#' `select = "bic"` keeps the traits with the least BIC on the complete specimens. It tries every subset of
#' up to eight traits, and beyond that adds and drops one at a time, from none and from all.
#'
#' @param x Formula, or [shapes][sex_model.dimorphia_shapes].
#' @param formula Formula such as `sex ~ arc + concavity`, or `sex ~ .`.
#' @param data Data frame. Measurements are numbers. Scores are ordered factors, or whole numbers with
#'   `method = "probit"`, or text with `levels`. Beside scores, a number that is fractional or has over 12
#'   values is a covariate. Rows with no sex, no trait or a missing covariate are dropped, with a message.
#' @param method String: `"probit"`, `"lda"`, `"qda"`, `"logistic"` or `"network"`. `NULL` lets the data say.
#' @param covariates One-sided formula such as `~ age`, or `NULL`. It is for `"probit"` and `"logistic"`.
#' @param levels Vector of the scores from lowest to highest, or a named list with one for each trait that
#'   needs it, or `NULL`.
#' @param female The one value that means female, if sex is not coded as F and M or as female and male.
#' @param select String: `"none"`, or for logistic regression `"bic"`.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param shrinkage Number from 0 to 1: the share by which a discriminant's correlations are drawn towards
#'   zero. `NULL` shrinks them only if need be, and 0 only if they are singular.
#' @param protocol String, for the network: `"bayesian"`, which `NULL` means, or `"paper"`.
#' @param hidden Whole number of hidden units. `NULL` means 20 for the paper's protocol, and otherwise 8, or
#'   as few as 3 with many measurements.
#' @inheritParams growth_dimorphism
#' @param ... Must be empty.
#' @return A list of class `dimorphia_sex_model`, with its `coefficients`: see `?"sex-methods"`.
#' * A probit model has `thresholds` and `correlation`.
#' * A logistic one with selection has each subset's BIC in `selection`.
#' * A model of measurements has each sex's `means`, its covariance in `within`, and the `shrinkage` used.
#' * A linear discriminant has its `equation` and `expected_accuracy`.
#' * The default network has `effective_weights` and `p_curved`, the weight of evidence for hidden units.
#' * The paper's has each specimen's `outputs`, and each part's R and mean squared error in `performance`.
#' @references Konigsberg, L. W. and Frankenberg, S. R. (2019). Multivariate ordinal probit analysis in the
#'   skeletal assessment of sex. *American Journal of Physical Anthropology*.
#'
#'   Kandemir Çavaş, Ç., Kumlutaş, Y., Candan, K. and Ilgaz, Ç. (2018). Sexual dimorphism prediction of
#'   *Darevskia bithynica* from northwestern Anatolia, Turkey by using artificial neural network.
#'   *Hacettepe Journal of Biology and Chemistry* 46(4).
#'
#'   MacKay, D. J. C. (1992). The evidence framework applied to classification networks. *Neural Computation*.
#' @seealso [sex_model.dimorphia_shapes()] for landmarks, and [published_sex_model()], which needs no
#'   reference sample.
#' @examples
#' model <- sex_model(sex ~ FL + RW + CL + CW + BD, MASS::crabs)
#' model
#' predict(model, data.frame(FL = c(14.1, NA), RW = c(12.9, 11), CL = 30.2, CW = NA, BD = NA))
#' cross_validate(update(model, method = "qda"))
#'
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
  abort(
    "formula",
    "The first argument must be a formula, such as {.code sex ~ arc + concavity}, or aligned shapes.",
    i = if (!missing(x) && is.array(x)) "Pass landmarks through {.fn align_shapes} first."
  )
}

#' @rdname sex_model
#' @export
sex_model.formula <- function(
  formula,
  data,
  method = NULL,
  covariates = NULL,
  levels = NULL,
  female = NULL,
  select = c("none", "bic"),
  threads = NULL,
  shrinkage = NULL,
  protocol = NULL,
  hidden = NULL,
  screen = TRUE,
  ...
) {
  check_no_dots(...)
  check_formula(formula, "sex ~ arc + concavity")
  check_data(data)
  if (!is.null(covariates)) {
    check_formula(covariates, "~ age", name = "covariates")
  }
  origin <- record_inputs(`[[<-`(match.call(), 1L, quote(sex_model)), known = names(data))
  inputs <- origin$inputs
  chosen <- if (!is.null(method)) check_choice(method, "method", sex_methods)
  screen <- check_flag(screen, "screen")
  model <- sex_reference(inputs$formula, data, chosen, inputs$covariates, levels, female, screen)
  model[c("call", "inputs")] <- list(origin$call, inputs[names(inputs) != "data"])
  model$select <- check_choice(select, "select", c("none", "bic"))
  model$settings <- sex_settings(model, shrinkage, protocol, hidden)
  report_sex_model(fit_sexes(model, threads))
}

#' The settings that only some methods have
#' @inheritParams fit_sexes
#' @inheritParams sex_model
#' @noRd
sex_settings <- function(model, shrinkage, protocol, hidden) {
  owners <- c(
    select = "logistic",
    shrinkage = "discriminant",
    protocol = "network",
    hidden = "network"
  )
  is_given <- c(model$select != "none", lengths(list(shrinkage, protocol, hidden)) > 0L)
  is_owned <- inherits(model, paste0("dimorphia_", owners), which = TRUE) > 0L
  for (name in names(owners)[is_given & !is_owned]) {
    abort(
      "argument",
      "{.arg {name}} is for {kind_names[[owners[[name]]]]}, and the method is {.val {model$method}}."
    )
  }
  if (inherits(model, "dimorphia_network")) {
    network_settings(protocol, hidden, model$reference$values)
  } else if (!is.null(shrinkage)) {
    list(shrinkage = check_share(shrinkage, "shrinkage"))
  }
}

kind_names <- c(
  logistic = "logistic regression",
  discriminant = "a discriminant",
  network = "the network"
)

#' Signal a model's notes, and give it back. A weak prior or a penalty leaves its predictions sound
#' @inheritParams fit_sexes
#' @noRd
report_sex_model <- function(model) {
  report_notes(model, c(separation = "message", boundary = "message", sparse = "message"))
}

#' @export
notes_of.dimorphia_sex_model <- function(x) {
  c(x[["notes"]], x$data_notes, dropped_note(NROW(x$data) - length(x$reference$rows)))
}

#' @export
refit_plan.dimorphia_sex_model <- function(object, formula, changed) {
  plan <- new_refit_plan(check_reference(object, "update"), sex_model.formula, formula)
  plan$inputs$data <- object$data
  plan
}

#' @export
from_format_1.dimorphia_sex_model <- function(fit) {
  if (!is.null(fit$formula)) {
    kinds <- ifelse(vapply(fit$levels, is.null, TRUE), "measurement", "raw")
    env <- environment(fit$formula)
    fit$blueprint <- if (is.null(fit$data)) {
      recover_blueprint(fit$traits, env, kinds)
    } else {
      read_columns(fit$traits, fit$data, env, kinds)$blueprint
    }
    fit$covariates <- recover_covariates(fit$covariates)
  }
  fit
}

sex_errors <- list(
  one_sex = c(
    "The reference specimens that have all the traits needed are of one sex, or there are none.",
    i = "The probit method can use specimens with gaps."
  )
)

#' Refuse what only a model with a reference sample can do
#' @param action String: the function's name.
#' @noRd
check_reference <- function(model, action) {
  if (!inherits(model, "dimorphia_sex_model")) {
    abort("argument", "{.arg model} must come from {.fn sex_model}, not be {describe(model)}.")
  }
  if (is.null(model$reference)) {
    abort("argument", "{.fn {action}} needs a reference sample, and a published model has none.")
  }
  model
}
