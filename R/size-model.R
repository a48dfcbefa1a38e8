#' Dimorphism from several measurements with gaps
#'
#' How [size_dimorphism()] fits a table. Each specimen's measurements first give its overall size, with a standard
#' error. Those sizes then go to the finite mixture of [growth-model], so a specimen has one sex, and `p_dimorphic`
#' weighs the same explanations as for one measurement. Only size can show two unknown sexes: groups that differ in
#' shape alone, as those of two sites or two observers may, are no evidence.
#'
#' @section Overall size:
#' The \eqn{p} log measurements are multivariate normal, \eqn{y_i \sim N(\mu, \Sigma)}{y ~ N(mu, Sigma)}, and gaps are
#' taken to be missing at random. Overall size is their geometric mean, whose log \eqn{t_i = 1'y_i / p}{t = mean(y)} has
#' variance \eqn{T}. A complete specimen's is known. For another, let \eqn{b} be the coefficients of the regression of
#' \eqn{t} on the measurements that it has, and \eqn{R} the share of \eqn{T} that they explain. Then
#' \deqn{\hat t_i = 1'\mu / p + b'(y_i - \mu) / R, \qquad v_i = T (1 - R) / R}{t = mean(mu) + b'(y - mu) / R,
#'   v = T (1 - R) / R}
#' is unbiased at any size, with variance \eqn{v_i}{v} (classical calibration). \eqn{\mu}{mu} is estimated by
#' generalised least squares, without the specimen's own size, and the variance which that adds is counted in
#' \eqn{v_i}{v}. So is a quarter of the squared step of any measurement that is coarsely rounded. In the mixture,
#' \eqn{v_i}{v} times the squared mean is added to the specimen's squared scale. The errors of different specimens are
#' treated as independent.
#'
#' \eqn{\Sigma}{Sigma} is the mode of its restricted likelihood, by the EM algorithm, under an inverse Wishart prior
#' that centres on \eqn{T 11' + c \Psi}{T 11' + c Psi}. That is isometric size and a covariance of shape
#' \eqn{\Psi}{Psi}, with \eqn{T} and \eqn{c} learnt from the sample. Without a reference, \eqn{\Psi}{Psi} has each
#' measurement depart from overall size by 4%, independently, and the prior counts as 10 specimens.
#'
#' @section A reference:
#' Its covariance within each sex of each taxon is estimated in the same way, and lends two things.
#'
#' * \eqn{\Psi}{Psi} is its covariance of shape, and counts as up to 30 specimens.
#' * With probability 0.9, the log of `sigma` is normal about the log of its sd of overall size, with variance
#'   \eqn{0.25^2 + 1 / (2 \nu)}{0.25^2 + 1 / (2 nu)} for \eqn{\nu}{nu} degrees of freedom. Otherwise it is N(-1.9, 1).
#'
#' Its sizes, its proportions and its own dimorphism are not used. A sample that varies far more than one sex of its
#' relatives then counts as evidence of two, and that is how twenty specimens can be informative. But a sample that
#' spans much time, or two species, varies more too.
#'
#' @section Each measurement's ratio:
#' Its log is \eqn{r + d_j}{r + d[j]}, where \eqn{r} is the overall log ratio and the \eqn{d_j}{d[j]} sum to zero. Their
#' prior is normal with variance \eqn{(r / 4)^2 + 0.01 k}, if a share \eqn{k} of the sexes is known. Their likelihood is
#' that of the regression of each specimen's shape on its probability of being the larger sex. A measurement that few
#' specimens have therefore stays near the overall ratio.
#' @references
#' Dempster, Laird and Rubin (1977). Maximum likelihood from incomplete data via the EM algorithm. *Journal of the Royal
#' Statistical Society B* 39, 1-38.
#' @seealso `vignette("fossil-dimorphism")`. `bench/README.md` in the package's source has the rates of false claims and
#'   of coverage.
#' @examples
#' # Simulated bones, of which half the measurements are lost.
#' set.seed(1)
#' size <- rlnorm(30, c(0, 0.25), 0.05)
#' bones <- size %o% c(femur = 40, tibia = 55, radius = 24) * rlnorm(90, 0, 0.02)
#' bones[sample(90, 45)] <- NA
#' size_dimorphism(bones)
#' @name size-model
NULL
