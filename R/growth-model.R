#' The default growth model
#'
#' What [growth_dimorphism()] fits when `method = "mixture"`, why, and how well it does.
#'
#' @section Units:
#' Sizes are divided by their geometric mean. Ages run from 0 at the youngest specimen to 1 at the
#' 90th percentile of the others. Every default prior is set in these units, so the ratio does not
#' depend on the data's units or on the origin of age. With a built-in curve and the same seed, the
#' draws are the same too, in whatever order the rows come.
#'
#' @section The population's curve:
#' A built-in curve is made to rise and level off, through three numbers that the data fix almost
#' independently:
#'
#' | Number | Normal prior |
#' |---|---|
#' | Log size at age 1 | mean: the log of the oldest sixth's mean size; sd 1 |
#' | Logit of size at age 0 over size at age 1 | mean -1.5, sd 3; half of each for von Bertalanffy |
#' | Log rate (logistic: its excess over the mean rate of log growth) | mean log 3, sd 1 |
#'
#' A formula curve, or a built-in one with any of its parameters in `priors`, is sampled in its own
#' parameters. Those without a prior get one around the least-squares estimate: lognormal with sd 1
#' if the parameter's sign decides where the curve levels off, and otherwise normal with the
#' information of one specimen.
#'
#' @section The sexes:
#' Each sex's curve is the population's with its size scaled, and its age shifted and stretched. For
#' the built-in curves, that lets all three parameters differ.
#'
#' * `log_ratio`, the log of the ratio of asymptotes, is 0, or else half Student t with 5 degrees of
#'   freedom and scale 0.3. One sex is then over 24% larger with probability a half.
#' * The larger sex's delay, and the log of its slowing, are each normal with `log_ratio` as both mean
#'   and sd. They are measured in the shift, and the stretch, that change size by up to a factor of e.
#'   So the prior expects the sexes to grow alike when young, and the larger to go on for longer.
#' * Known sexes can reveal differences of timing alone. So each of those variances gains 0.04 times
#'   the share of specimens whose sex is known, whether or not `log_ratio` is 0.
#' * `share_large`, the larger sex's share of the unsexed specimens, is beta(8, 8). Known sexes do
#'   not inform it, because a sign such as medullary bone reveals only one sex.
#'
#' `priors` can replace those of `log_ratio` and `share_large`. Do so for a sample that is known to be
#' lopsided, which the default is slow to call dimorphic.
#'
#' @section The scatter:
#' Scatter that fans out, leans or has outliers would pass for two sexes, so both hypotheses allow all
#' three. A size is its sex's curve plus a two-piece Student t with mean zero:
#'
#' | Parameter | Meaning | Prior |
#' |---|---|---|
#' | `sigma` | The scale at the geometric mean size | lognormal, with median 0.12 of that size and sd 1 |
#' | `power` | The scale grows as size to this power | beta(0.5, 0.5) from -0.2 to 1.2 |
#' | `skew` | The sides are `1 + skew` and `1 - skew` wide | normal(0, 0.3) from -0.9 to 0.9 |
#' | `df` | Degrees of freedom | `1 / df` is beta(0.7, 2.5) from 1/200 to 1/2 |
#'
#' To keep the scale positive, it uses the hypotenuse of the curve and half the smallest size.
#'
#' @section The evidence:
#' "The same asymptote" and "one sex is larger" start with equal probability. With known sexes, the
#' latter is shared between females and males. Each hypothesis is sampled apart and weighed by bridge
#' sampling, and the reported draws mix them in proportion. A hypothesis whose chains diverge or mix
#' poorly is sampled again, with chains up to six times as long, and if that nearly suffices, up to four
#' times longer still. The diagnostics in the printout are the worst of the hypotheses' own.
#'
#' Two curves can fit better than one for reasons other than sex. Each dimorphic draw therefore hands
#' part of its probability to two rivals, and less as known sexes agree with its groups:
#'
#' * **The shape of the scatter.** Groups under about two standard deviations apart make one hump,
#'   which one sex's scatter could make too. They get odds of only 2.8 on being sexes. So without
#'   known sexes they never reach a claim (`p_dimorphic > 0.75`), however large the sample.
#' * **A curve of the wrong shape.** Two such curves follow the data by taking turns with age, whereas
#'   sexes mix at every age. If that explains the groups, the fit warns, and `fit$p_misfit` says how
#'   surely.
#'
#' @section How well it does:
#' In simulations of one sex, with each built-in curve, 20 to 500 specimens and four kinds of scatter,
#' it claims dimorphism in at most 3% of samples. It finds the alligators' dimorphism in 89% of
#' samples of 100. `bench/README.md` in the package's source has the whole study, and
#' [growth_power()] runs one for a sample like yours.
#'
#' @section Limits:
#' * Adults alone determine no curve. [size_dimorphism()] fits this model to them with a flat one.
#' * Two species, populations or cohorts in one sample look just like two sexes.
#' * Ages are taken as exact, and specimens as independent. Several growth marks from one bone are not.
#' * A curve that is only slightly wrong can escape the check above, and give a false claim in a large
#'   and precise sample. Look at `plot(fit)`, and see whether a claim survives another curve.
#' @examples
#' set.seed(1)
#' # Simulated alligators whose sexes do not differ. Only the split finds two sexes.
#' alike <- simulate_growth(100, effect = 0)
#' dimorphism(growth_dimorphism(size ~ age, alike))
#' dimorphism(growth_dimorphism(size ~ age, alike, method = "split"))
#' @name growth-model
NULL
