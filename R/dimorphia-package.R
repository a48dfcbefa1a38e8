#' @section Where to start:
#' `vignette("dimorphia")` is a short tour.
#'
#' [growth_dimorphism()] measures dimorphism from ages and sizes, and [growth_power()] says what a
#' sample could detect. [size_dimorphism()] is for adults. [bayes_nls()] fits any other curve.
#'
#' [allometry()] fits how one measurement scales with another, and keeps distorted specimens.
#' [lmer()] and [glmer()] fit mixed models in place of lme4.
#'
#' [read_landmarks()], [align_shapes()] and [shape_anova()] lead from a digitiser's file to a test of shape.
#'
#' [sex_model()] estimates sex from measurements, scores, both, or landmarks, and [reference_model()] does so
#' with no reference sample of your own. [case_report()] writes a case up, and [casework()] is a page that needs no
#' code. [mvord()] fits multivariate ordinal regressions in place of mvord.
#'
#' `?"data-input"` says how data are read and screened, and [describe_methods()] writes up any fit.
#'
#' @section Seeds and threads:
#' [set.seed()] decides every result, whatever the number of threads. Processors with different
#' vector instructions round differently, so their draws agree only within Monte Carlo error.
#'
#' `threads` defaults to `getOption("dimorphia.threads")`, and else to every available core. Long
#' jobs show a progress bar, and stop on Ctrl-C. [Studies][studies] also run on a cluster.
#'
#' @section Conditions:
#' Every error has the class `dimorphia_error` and every warning `dimorphia_warning`, each with a
#' subclass for its cause, such as `dimorphia_error_data` or `dimorphia_warning_divergence`.
#'
#' @section Size limits:
#' A request past one of these is refused at once.
#'
#' | What | Limit |
#' |---|---|
#' | Rows of data | 2,000,000 |
#' | The largest value in a column | 1e-50 to 1e50 in size |
#' | Parameters, counting each group's | 500 |
#' | Combinations of groups | 2,000 |
#' | Names, numbers and operations in a formula | 300 |
#' | The same in a mixed model's formula | 1,000 |
#' | Variances and covariances in a mixed model | 500 |
#' | Columns of a model matrix; numbers in it | 5,000; 250,000,000 |
#' | Numbers in the factor of the random effects, which grows with how crossed they are | 100,000,000 |
#' | Groups in an allometry; measurements in one call | 100; 1,000 |
#' | Ordinal traits; scores of one; parameters of their model | 50; 50; 3,000 |
#' | Measurements in a sex model; weights of a network | 1,000; 5,000 |
#' | Landmarks of a specimen; coordinates in all | 20,000; 100,000,000 |
#' | Landmarks in a thin-plate spline (bending energy, gaps, grids) | 5,000 |
#' | Principal components, which are the fewer of specimens and coordinates | 5,000 |
#' | Units of a grouping in `shape_anova()` | 1,000 |
#' | Species in a test of phylogenetic signal; configurations in one of symmetry | 5,000 each |
#' | Landmarks in a test of modularity | 5,000 |
#' | Groups or modules in an analysis of shape | 100 |
#' | Triangles or vertices of a mesh; bytes of its file | 10,000,000; 2,000,000,000 |
#' | Bytes of landmark files read in one call | 3,200,000,000 |
#' | Chains; threads | 100; 1,024 |
#' | Draws, and warm-up draws, over all chains | 1,000,000 each |
#' | Numbers in a matrix of draws or simulations | 50,000,000 |
#' | Samples in a study; refits in `bootMer()` or `influence()`; groups in `lmList()` | 100,000 |
#' | Cases in a report | 5,000 |
#' | Bytes of a spreadsheet; its cells | 10,000,000; 2,000,000 |
#'
#' @examples
#' set.seed(1)
#' growth_dimorphism(length ~ age, alligators)
#' cross_validate(sex_model(sex ~ FL + RW + CW, MASS::crabs))
#' @useDynLib dimorphia, .registration = TRUE
#' @importFrom stats anova coef confint cooks.distance deviance df.residual drop1 extractAIC family
#' @importFrom stats fitted formula hatvalues logLik model.frame model.matrix na.action nobs predict
#' @importFrom stats getCall profile residuals sigma simulate terms update vcov weights
#' @keywords internal
"_PACKAGE"

utils::globalVariables(".data")

limits <- list(
  rows = 2e6,
  parameters = 500,
  cells = 2000,
  formula = 300,
  mixed_formula = 1000,
  columns = 5000,
  matrix = 2.5e8,
  groups = 100,
  measurements = 1000,
  traits = 50,
  levels = 50,
  ordinal = 3000,
  landmarks = 20000,
  coordinates = 1e8,
  spline = 5000,
  components = 5000,
  units = 1000,
  pairwise = 5000,
  triangles = 1e7,
  mesh_bytes = 2e9,
  chains = 100,
  threads = 1024,
  draws = 1e6,
  numbers = 5e7,
  samples = 1e5,
  cases = 5000,
  sheet_bytes = 1e7,
  sheet_cells = 2e6
)

# Base R has this only from 4.4.
`%||%` <- function(x, fallback) if (is.null(x)) fallback else x # nolint: object_name_linter.

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' Simulated alligators
#'
#' Two hundred simulated American alligators of unrecorded sex. They follow the growth curves in
#' Campbell (2024), which are the defaults of [simulate_growth()]. The males' asymptote is 3.79 m
#' and the females' 2.78 m, so the true ratio is 1.363.
#'
#' @format A data frame with `age`, in years, and `length`, in metres.
#' @examples
#' plot(length ~ age, alligators)
"alligators"

#' Simulated skulls
#'
#' The side views of 50 female and 75 male skulls, simulated with the layout of Gonzalez et al. (2009): 12
#' landmarks, and 25 semilandmarks on the glabella, the frontal and zygomatic processes, the malar and the
#' mastoid. The males are about 5% larger, and their glabella and mastoid stand out a little more.
#'
#' @format Landmarks in millimetres, as from [read_landmarks()], with their `"curves"`, and each skull's `sex`
#'   in `"specimens"`.
#' @examples
#' skulls
#' plot(skulls)
"skulls"
