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
#' | `offset =` with `simulate()` of a formula | The offset is dropped | It is applied |
#' | `ls_means()` of a column of text | It is left out | It counts as a factor |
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
#' | Column 3 of `coef(summary(fit))` for `lmer()` | The t value | The degrees of freedom, as in lmerTest. Index by name, or give `ddf = "lme4"` |
#' | `negative.binomial(2)`, with `theta` given | `theta` counts as a parameter | It does not, so AIC is 2 lower |
#' | Standard errors of a singular `glmer()` | They come from finite differences on the boundary, or take the variances as known | They come from the exact gradient, and are mostly glmmTMB's. About a fifth of small singular fits differ |
#' | Type III test of the first factor, with no intercept | lmerTest tests its means at the first level of the other factors | It tests its means averaged over them, whatever the coding |
#' | Type II test of a factor `f` beside `f:x`, for a number `x` | lmerTest tests it at `x = 0`, as type III does | It is tested without `f:x`, as in car, and does not depend on the origin of `x` |
#' | Type II test of a term that another implies, as sites do their regions | lmerTest tests the columns that happened to be kept | Only what the term adds is tested, which may be nothing |
#' | `hatvalues()` and `cooks.distance()` of a `glmer()` | The leverages are not those of the weighted equations | They use the working weights, as in [glm()] |
#' | Kenward-Roger with `diag()` | pbkrtest takes the term as unstructured | It keeps its structure |
#' | `lmList()` with `weights` | The pooled residual sd ignores them | It uses them |
#' | `poly(x, 2)` and its like in `lmList()` and `influence()` | Each group or refit has its own basis | They share one, so their coefficients can be compared |
#' | `confint()` of `lmList()` with a `family` | Profile limits | Wald's limits |
#' | `predict(newdata)` of `lmList()` | The values can come in the order of the groups | They are in that of the rows |
#' | Kenward-Roger with `weights` | pbkrtest ignores the weights | They are used |
#' | emmeans' Kenward-Roger for a fit by maximum likelihood | The degrees of freedom mix that fit with one by REML | They are those of the fit by REML |
#' | A factor that is both fixed and random, by REML | Its variance stays near wherever the search began | It is zero, with a warning |
#' | Fixed terms such as `Asym:sex` in `nlmer()` | They are ignored | They are fitted |
#' | `allFit()` | It tries several optimisers | It tries several starts |
#' | The profile of a covariance, with `prof.scale = "varcov"` | It can be lost, or too narrow | Its limits raise the deviance by the right amount |
#' | Profile limits | They are read from a spline, to about five digits | Each is solved for |
# nolint end
#'
#' @section Additions:
#' * `summary()` and `anova()` of a linear model have Satterthwaite's p-values, without lmerTest.
#'   `anova()` keeps lme4's sequential tests. For lmerTest's default table, use `type = 3`.
#' * Kenward and Roger's tests, [ranova()], [step()], [ls_means()] and [contest()] need no other package.
#' * `nlmer()` starts a self-starting model by itself, and takes a curve with no gradient.
#' * Rows that are dropped for missing values are reported, unless `na.action` is given. So are rows that are
#'   exact copies: see `?"data-input"`.
#'
#' @section Different objects:
#' * A fit is a plain list, not a `merMod`. `?"mixed-packages"` lists the packages that take it as it is, and
#'   [as_merMod()] serves the rest.
#' * The formula's environment holds only what the formula uses. The data are in `fit$inputs$data`.
#' * `vcov()` is an ordinary matrix, and the plots are ggplots.
#' * R keeps one method of `simulate()` for formulas. If lme4 is loaded later, R says that lme4's has taken its place.
#' * The example data stay in lme4: use `data(sleepstudy, package = "lme4")`.
#'
#' @section Not supported:
#' Each of these is an error:
#' * Quasi families, links of your own, `mustart` and `etastart`, and an `offset` in `nlmer()`.
#' * Nested groups such as `a / b` in `lmList()`, where `a:b` serves, and `se.fit` in its `predict()`.
#' * Type III tests when aliased columns were dropped, as with an empty cell.
#' * `lattice::splom()` of a profile, and `simulate()` that keeps part of a random term.
#' * lme4's internals: `devFunOnly`, `fit@pp`, the derivatives in `fit@optinfo`, the modular functions such as
#'   `lFormula()`, its classes, optimisers and quadrature rules, and its helpers for printing, for templates and for
#'   converting covariances. Call those from lme4, on [as_merMod()] of a fit.
#'
#' [lmerControl()] says which settings have an effect.
#' @examples
#' # The fit does not depend on the units of age.
#' jaws <- as.data.frame(nlme::Orthodont)
#' logLik(lmer(distance ~ age + (age | Subject), jaws, REML = FALSE))
#' logLik(lmer(distance ~ age + (age | Subject), transform(jaws, age = age * 365), REML = FALSE))
#' @name lme4-differences
NULL
