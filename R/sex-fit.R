#' Estimate sex from a reference sample
#'
#' Learns how the sexes differ from specimens of known sex, so that [predict()][predict.dimorphia_sex_model]
#' can sex others, [sex_ratio()][sex_ratio.dimorphia_sex_model] can count them, and [cross_validate()] can
#' say how often it will be right.
#'
#' @section Which method:
#' Everything in the formula is evidence of sex, and only `covariates` are not. Numbers get the linear discriminant,
#' ordered factors the probit, and a mixture the joint model. Those three are one latent normal model, which
#' `?"sex-model"` gives as equations. Where numbers are whole and small, as scores are, `method` must say which they
#' are. Every method copes with gaps, in the reference and in new specimens.
#'
#' By default each method learns how much to shrink its estimates, and its probabilities carry what is still
#' uncertain. So a small reference gives cautious odds.
#'
#' @section Populations:
#' A model of one population can be far out in another. With `population`, it learns how populations differ. A new
#' specimen is then of an unknown one and carries their spread, unless its data have that column with a label that
#' the reference has. [sex_ratio()][sex_ratio.dimorphia_sex_model] and `predict(recentre = TRUE)` estimate an
#' assemblage's own shift.
#'
#' @section Left and right:
#' `sides` makes two columns one trait. The formula's side is used where it was recorded, and the other where it was
#' not, in the reference and in new specimens. If the formula has both, the first of the pair stands for them. Give
#' each skeleton one row.
#'
#' @section The classic estimators:
#' `estimator = "classic"` takes its estimates as exact, which with a small reference is far too bold.
#'
#' * `"lda"` and `"qda"` then give the probabilities of [MASS::lda()] and [MASS::qda()], with EM for gaps. With under
#'   three degrees of freedom for each measurement, the correlations are shrunk and the odds scaled. If either sex
#'   has under two, `"qda"` pools the covariances.
#' * `"probit"` is the pairwise likelihood of Konigsberg and Frankenberg (2019), as from
#'   `mvord(MMO2(...) ~ 0 + male)`. A weak prior holds the effects under separation, and a penalty holds the
#'   correlations if an eigenvalue falls under 0.02.
#' * `"logistic"` is maximum likelihood, with a weak prior under separation. Without selection, it needs more
#'   specimens than measurements.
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
#' @section Logistic regression:
#' `method = "logistic"` regresses sex on measurements, scores numbered from 1, and any covariates.
#'
#' For it and for the network, a gap in the reference is filled by its within-sex regression on the specimen's other
#' traits. With covariates, or with the classic estimator of scores, each pattern of gaps instead gets an equation of
#' its own, from the reference specimens that have those traits. A network with hidden units averages its answer over
#' what a new specimen's gaps might hold.
#'
#' `select = "bic"` keeps the traits with the least BIC. It tries every subset of
#' up to eight traits, and beyond that adds and drops one at a time, from none and from all.
#'
#' @param x Formula, or [shapes][sex_model.dimorphia_shapes].
#' @param formula Formula such as `sex ~ arc + concavity`, or `sex ~ .`, which leaves out any column of ids or
#'   row numbers.
#' @param data Data frame. Measurements are numbers. Scores are ordered factors, or whole numbers with
#'   `method = "probit"`, or text with `levels`. Rows with no sex, trait, covariate or population are dropped, with
#'   a message.
#' @param method String: `"lda"`, `"probit"`, `"joint"`, `"qda"`, `"logistic"` or `"network"`. `NULL` lets the data say.
#' @param covariates One-sided formula such as `~ age`, or `NULL`. A covariate shifts the traits, and is not evidence
#'   in itself. The network and the classic discriminants take none.
#' @param levels Vector of the scores from lowest to highest, or a named list with one for each trait that
#'   needs it, or `NULL`.
#' @param female The one value that means female, if sex is not coded as F and M or as female and male.
#' @param select String: `"none"`, or for logistic regression `"bic"`.
#' @param threads Whole number, or `NULL` for the default: see [dimorphia-package].
#' @param shrinkage Number from 0 to 1: a fixed share by which a classic discriminant's correlations are drawn
#'   towards zero. 0 shrinks them only if they are singular.
#' @param estimator String: `"bayes"` or `"classic"`. `NULL` means the first, unless `shrinkage` or the paper's
#'   `protocol` is given.
#' @param population Column of the data, or a vector with an element for each row, or `NULL`.
#' @param sides Named character vector that pairs columns, such as `c(left_femur = "right_femur")`, or `NULL`.
#' @param protocol String, for the network: `"bayesian"`, which `NULL` means, or `"paper"`.
#' @param hidden Whole number of hidden units. `NULL` means 20 for the paper's protocol, and otherwise 8, or
#'   as few as 3 with many measurements.
#' @inheritParams growth_dimorphism
#' @param ... Must be empty.
#' @return A list of class `dimorphia_sex_model`, with its `coefficients`: see `?"sex-methods"`.
#' * Every model has the parameters of its `latent` normal model, which hold no specimen.
#' * A probit or joint model has `thresholds` and `correlation`.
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
#' @seealso `?"sex-model"` for the equations, [sex_model.dimorphia_shapes()] for landmarks, and
#'   [reference_model()] and [published_sex_model()], which need no reference sample.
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
#'
#' # A score beside a measurement, in two populations.
#' crabs <- MASS::crabs
#' crabs$rear <- cut(crabs$RW / crabs$CL, 3, c("narrow", "mid", "wide"), ordered_result = TRUE)
#' sex_model(sex ~ rear + BD, crabs, population = sp)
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
  population = NULL,
  sides = NULL,
  estimator = NULL,
  ...
) {
  check_no_dots(...)
  check_formula(formula, "sex ~ arc + concavity")
  check_data(data)
  if (!is.null(covariates)) {
    check_formula(covariates, "~ age", name = "covariates")
  }
  call <- `[[<-`(match.call(), 1L, quote(sex_model))
  origin <- record_inputs(call, list(population = rlang::enquo(population)), names(data))
  inputs <- origin$inputs
  chosen <- if (!is.null(method)) check_choice(method, "method", sex_methods)
  screen <- check_flag(screen, "screen")
  model <- sex_reference(inputs, data, chosen, levels, female, read_sides(sides), screen)
  model$estimator <- choose_estimator(estimator, shrinkage, protocol)
  class(model) <- sex_classes(model)
  model[c("call", "inputs")] <- list(origin$call, inputs[names(inputs) != "data"])
  model$select <- check_choice(select, "select", c("none", "bic"))
  model$settings <- sex_settings(model, shrinkage, protocol, hidden)
  report_sex_model(fit_sexes(model, threads))
}

#' @inheritParams sex_model
#' @noRd
choose_estimator <- function(estimator, shrinkage = NULL, protocol = NULL) {
  implied <- if (!is.null(shrinkage) || identical(protocol, "paper")) "classic"
  estimator <- check_choice(estimator %||% implied %||% "bayes", "estimator", c("bayes", "classic"))
  if (estimator != (implied %||% estimator)) {
    abort(
      "argument",
      "A fixed {.arg shrinkage} and the paper's {.arg protocol} are classic estimators."
    )
  }
  estimator
}

#' The classes of a model, which say how it is fitted and how it is shown
#' @inheritParams fit_sexes
#' @noRd
sex_classes <- function(model) {
  method <- model$method
  has_covariates <- length(model$reference$covariates) > 0L
  is_normal <- !method %in% c("logistic", "network")
  is_joint <- method == "joint" || (has_covariates && method %in% c("lda", "qda"))
  if (has_covariates && method == "network") {
    abort("argument", "The network takes no {.arg covariates}.", i = "Use another {.arg method}.")
  }
  if (is_classic(model) && (is_joint || (is_normal && !is.null(model[["population"]])))) {
    abort(
      "argument",
      "No classic estimator takes populations, or measurements with scores or covariates.",
      i = "Leave out {.arg estimator} and {.arg shrinkage}."
    )
  }
  values <- model$reference$values
  is_scored <- !all(is_measurement(model)) || looks_like_scores(values)
  fills_gaps <- !has_covariates && (!is_scored || (!is_classic(model) && anyNA(values)))
  kinds <- switch(
    if (is_joint) "joint" else method,
    lda = ,
    qda = c("measured", method, "discriminant"),
    logistic = c(if (fills_gaps) "measured", method),
    network = c("measured", method),
    joint = "joint",
    probit = method
  )
  paste0("dimorphia_", c(if (is_normal && !is_classic(model)) "latent", kinds, "sex_model"))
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
    protocol <- protocol %||% if (is_classic(model)) "paper"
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
  fit$estimator <- "classic"
  if (!is.null(fit[["network"]])) {
    fit$network[c("root", "tail")] <- list(double(), 0)
  }
  if (is.null(fit$reference)) `[[<-`(fit, "latent", exact_latent(fit)) else with_latent(fit)
}

sex_errors <- list(
  one_sex = c(
    "The reference specimens that have all the traits needed are of one sex, or there are none.",
    i = "The default method can use specimens with gaps."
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
    abort(
      "argument",
      "{.fn {action}} needs a reference sample, and a published model has none.",
      i = if (!is.null(model[["about"]])) "{model$about$accuracy}"
    )
  }
  model
}
