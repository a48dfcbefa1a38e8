#' How the mixed models differ from lme4's
#'
#' A script for lme4 runs with `library(dimorphia)` in its place, and gives the same answers, except as
#' listed here. The comparisons are with lme4 2.0.6.
#'
#' @section Different results:
# nolint start: line_length_linter. A table's row can't wrap.
#' | Case | lme4 | dimorphia |
#' |---|---|---|
#' | `nAGQ` above 1 | The log-likelihood loses a constant: cbpp's goes from -92.0 to -50.0 | It stays on one scale, -91.98, so AIC can compare any two fits |
#' | `Gamma`, `inverse.gaussian`, and `gaussian` with a link | The estimates are not the maximum of the likelihood, and a random effect's sd can be out by a factor of two | Maximum likelihood, as in glmmTMB. A weight divides the variance, as in [glm()] |
#' | `offset =` with `predict(newdata)` | The offset is dropped | It is applied |
#' | `simulate()` and `bootMer()` of a weighted `lmer()` | The weights are ignored | They are used |
#' | `predict(se.fit = TRUE)` with crossed terms | The standard errors can be wrong by a quarter or more | They follow from the mixed-model equations |
#' | Predictors on large or distant scales | The optimum can be missed, with warnings | The fit does not depend on units or origins, and nor does [isSingular()] |
#' | `I(x - mean(x))` and its like in `predict()` | The mean is the new data's | It is the fitted data's |
#' | `update()` | It uses whatever the workspace now holds under the data's name | It uses the fit's own data, unless given `data` |
#' | Convergence warnings | Given at some true optima | Given only when the search has not converged |
#' | A new level of a fixed factor in `predict()` | "non-conformable arguments" | The error names the variable and the level |
#' | One random effect for each row, as in `(0 + crushed | specimen)` | Refused unless checks are switched off | Fitted whenever it is identified |
#' | Variances that are not identified, and separation | Often fitted without remark | Named, in a warning or an error: see [lmer()] |
#' | Fractional counts, and proportions with no trials | Fitted, with warnings | An error |
#' | `glmer.nb()`'s standard errors | They take `theta` as known | They allow for its uncertainty |
#' | `predict(se.fit = TRUE, re.form = NA)` of a `glmer()` | It takes the variances as known | It uses [vcov()], as emmeans does |
# nolint end
#'
#' @section Additions:
#' * `summary()` and `anova()` of a linear model have Satterthwaite's p-values, without lmerTest.
#'   `anova()` keeps lme4's sequential tests. For lmerTest's default table, use `type = 3`.
#' * Rows that are dropped for missing values are reported, unless `na.action` is given. So are rows that are
#'   exact copies: see `?"data-input"`.
#'
#' @section Different objects:
#' * A fit is a plain list, not a `merMod`. Packages that look for that class do not know it. emmeans,
#'   `car::Anova()`, `boot::boot.ci()` and the broom generics do.
#' * The formula's environment holds only what the formula uses. The data are in `fit$inputs$data`.
#' * `vcov()` is an ordinary matrix, and the plots are ggplots.
#' * The example data stay in lme4: use `data(sleepstudy, package = "lme4")`.
#'
#' @section Not supported:
#' Each of these is an error: the structures `cs()`, `ar1()` and `diag()`, for the last of which `||` will
#' do; `devFunOnly`, `mustart` and `etastart`; `newparams` in `predict()`; quasi families and links of your
#' own; and Kenward-Roger tests. There is no `nlmer()`, `lmList()`, `allFit()` or `influence()`, no
#' `simulate()` of a bare formula, and none of the modular functions such as `lFormula()`.
#' [lmerControl()] says which settings have an effect.
#' @examples
#' # The fit does not depend on the units of age.
#' jaws <- as.data.frame(nlme::Orthodont)
#' logLik(lmer(distance ~ age + (age | Subject), jaws, REML = FALSE))
#' logLik(lmer(distance ~ age + (age | Subject), transform(jaws, age = age * 365), REML = FALSE))
#' @name lme4-differences
NULL
