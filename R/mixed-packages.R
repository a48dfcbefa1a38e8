#' Mixed models in other packages
#'
#' These packages take our fits, and give what they give for lme4's. Most are handed [as_merMod()] of the fit, and
#' so need lme4 to be installed. For any other package, call `as_merMod()` yourself.
#'
# nolint start: line_length_linter. A table's row can't wrap.
#' | Package | Functions |
#' |---|---|
#' | emmeans | `emmeans()`, `emtrends()` and the rest |
#' | car | `Anova()`, `vif()`, `linearHypothesis()`, `deltaMethod()`, `Confint()`, `outlierTest()`, `influencePlot()`, `powerTransform()`, and `infIndexPlot()` of [influence()][influence.dimorphia_mixed] |
#' | insight, parameters | `model_parameters()`, and the `find_` and `get_` functions |
#' | performance | `r2()`, `icc()`, `model_performance()`, `check_model()`, `check_overdispersion()` and other checks |
#' | ggeffects, effects, marginaleffects | `ggpredict()`, `ggemmeans()`, `Effect()`, `allEffects()`, `predictions()`, `avg_slopes()` and their like |
#' | multcomp | `glht()` |
#' | MuMIn | `model.sel()`, `dredge()`, `model.avg()` and `r.squaredGLMM()` |
#' | mice | `pool()` |
#' | pbkrtest | `KRmodcomp()`, `SATmodcomp()`, `PBmodcomp()` and `vcovAdj()` |
#' | modelsummary, texreg | Their tables |
# nolint end
#'
#' emmeans obeys `lmer.df`, as an argument or in `emm_options()`. Its default is Kenward and Roger's method, or
#' Satterthwaite's above `pbkrtest.limit` rows. Neither needs another package.
#'
#' `car::compareCoefs()` and `lmerTest::ranova()` have no way to learn of a new class, so they need `as_merMod()`.
#' `MuMIn::dredge()` can't tell that a fit used REML, so fit its model with `REML = FALSE`.
#' @examplesIf requireNamespace("performance", quietly = TRUE) && requireNamespace("lme4", quietly = TRUE)
#' performance::icc(lmer(distance ~ age + (1 | Subject), nlme::Orthodont))
#' @name mixed-packages
NULL

# The generics that are simply given lme4's object, each with the name of its first argument.
twin_generics <- list(
  insight = c(
    find_algorithm = "x",
    find_formula = "x",
    find_parameters = "x",
    find_statistic = "x",
    find_transformation = "x",
    get_datagrid = "x",
    find_weights = "x",
    get_data = "x",
    get_deviance = "x",
    get_df = "x",
    get_dispersion = "x",
    get_loglikelihood = "x",
    get_modelmatrix = "x",
    get_parameters = "x",
    get_predicted = "x",
    get_simulated = "x",
    get_statistic = "x",
    get_variance = "x",
    is_converged = "x",
    model_info = "x",
    n_parameters = "x",
    null_model = "model"
  ),
  performance = c(
    check_model = "model",
    check_normality = "x",
    check_overdispersion = "x",
    check_predictions = "object",
    check_singularity = "x",
    model_performance = "model",
    performance_aic = "x",
    performance_aicc = "x",
    r2 = "model",
    check_residuals = "x"
  ),
  parameters = c(
    bootstrap_model = "model",
    model_parameters = "model",
    p_value = "model",
    simulate_model = "model",
    standard_error = "model",
    standardize_parameters = "model"
  ),
  bayestestR = c(ci = "x", equivalence_test = "x"),
  ggeffects = c(get_predictions = "model"),
  multcomp = c(modelparm = "model"),
  MuMIn = c(r.squaredGLMM = "object", coefTable = "model"),
  car = c(
    deltaMethod = "object",
    linearHypothesis = "model",
    matchCoefs = "model",
    vif = "mod",
    Confint = "object",
    outlierTest = "model",
    influencePlot = "model",
    powerTransform = "object"
  ),
  pbkrtest = c(vcovAdj = "object"),
  datawizard = c(standardize = "x")
)

#' A method such as `function(x, ...) insight::get_df(twin_of(x), ...)`
#' @param package,generic,argument Strings.
#' @noRd
twin_method <- function(package, generic, argument) {
  rlang::new_function(
    rlang::rep_named(c(argument, "..."), list(rlang::missing_arg())),
    bquote(.(call("::", as.name(package), as.name(generic)))(twin_of(.(as.name(argument))), ...)),
    topenv()
  )
}

#' @evalNamespace twin_directives()
local({
  for (package in names(twin_generics)) {
    for (generic in names(twin_generics[[package]])) {
      method <- twin_method(package, generic, twin_generics[[package]][[generic]])
      assign(paste0(generic, ".dimorphia_mixed"), method, topenv())
    }
  }
})

#' The directives of NAMESPACE for those methods
#' @noRd
twin_directives <- function() {
  packages <- rep(names(twin_generics), lengths(twin_generics))
  sprintf("S3method(%s::%s,dimorphia_mixed)", packages, unlist(lapply(twin_generics, names)))
}

#' @exportS3Method pbkrtest::KRmodcomp
KRmodcomp.dimorphia_mixed <- function(largeModel, smallModel, ...) {
  pbkrtest::KRmodcomp(twin_of(largeModel), twin_of(smallModel), ...)
}

#' @exportS3Method pbkrtest::SATmodcomp
SATmodcomp.dimorphia_mixed <- function(largeModel, smallModel, ...) {
  pbkrtest::SATmodcomp(twin_of(largeModel), twin_of(smallModel), ...)
}

#' @exportS3Method pbkrtest::PBmodcomp
PBmodcomp.dimorphia_mixed <- function(largeModel, smallModel, ...) {
  pbkrtest::PBmodcomp(twin_of(largeModel), twin_of(smallModel), ...)
}

# insight takes a list for empty if any of its elements is "NULL" as text, as a linear model's family would be.
#' @export
as.character.dimorphia_mixed <- function(x, ...) {
  deparse1(x$formula)
}

# effectsize would otherwise use the sequential table, where it uses lmerTest's for lme4's fits.
#' @rawNamespace S3method(effectsize::.anova_es, dimorphia_mixed, effect_sizes)
#' @inheritParams as_marginal_model
#' @noRd
effect_sizes <- function(model, ...) {
  do.call(".anova_es", list(twin_of(model), ...), envir = asNamespace("effectsize"))
}

#' @exportS3Method effects::Effect
Effect.dimorphia_mixed <- function(focal.predictors, mod, ...) {
  effects::Effect(focal.predictors, twin_of(mod), ...)
}

# marginaleffects goes on with whatever this gives.
#' @rawNamespace S3method(marginaleffects::sanitize_model_specific, dimorphia_mixed, as_marginal_model)
#' @param model A mixed model.
#' @param ... What marginaleffects passes on.
#' @noRd
as_marginal_model <- function(model, ...) {
  utils::getFromNamespace("sanitize_model_specific", "marginaleffects")(twin_of(model), ...)
}

#' @exportS3Method MuMIn::coeffs
coeffs.dimorphia_mixed <- function(model) {
  model$beta
}

# The arguments of each of dredge()'s models, to which the random terms must be put back.
#' @rawNamespace S3method(MuMIn::makeArgs, dimorphia_mixed, dredged_arguments)
#' @param obj A mixed model.
#' @param termNames Character vector of fixed terms.
#' @param opt List from MuMIn.
#' @param ... What MuMIn passes on.
#' @noRd
dredged_arguments <- function(obj, termNames, opt, ...) {
  arguments <- NextMethod()
  right <- call("+", arguments$formula[[3L]], sum_of_bars(lapply(obj$random, written_bar)))
  arguments$formula[[3L]] <- right
  arguments
}

#' Give texreg's S4 generic a method, now or whenever texreg is loaded
#' @noRd
teach_texreg <- function() {
  teach <- function(...) {
    home <- new.env(parent = asNamespace("texreg"))
    methods::setPackageName("dimorphia", home)
    for (class in c("dimorphia_lmer", "dimorphia_glmer", "dimorphia_nlmer")) {
      methods::setOldClass(class, where = home)
      methods::setMethod(texreg::extract, class, texreg_extract, where = home)
    }
  }
  if (isNamespaceLoaded("texreg")) {
    teach()
  }
  setHook(packageEvent("texreg", "onLoad"), teach)
}

#' @inheritParams as_marginal_model
#' @noRd
texreg_extract <- function(model, ...) {
  texreg::extract(twin_of(model), ...)
}

.onLoad <- function(libname, pkgname) {
  teach_texreg()
}
