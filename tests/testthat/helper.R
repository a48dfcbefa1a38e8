# Real data are other people's, and live outside the package.
real_data <- function(name) {
  path <- file.path(Sys.getenv("DIMORPHIA_DATA"), "growth", paste0(name, ".csv"))
  skip_if_not(file.exists(path), "DIMORPHIA_DATA does not point to the real data")
  read.csv(path)
}

seeded <- function(code, seed = 1) {
  withr::with_seed(seed, code)
}

expect_near <- function(actual, expected, within) {
  expect_lte(max(abs(unname(unlist(actual)) - expected) / within), 1)
}

expect_covers <- function(row, truth) {
  expect_lte(row$lower, truth)
  expect_gte(row$upper, truth)
}

expect_refusal <- function(code, cause, message) {
  expect_error(code, message, class = paste0("dimorphia_error_", cause))
}

ratio_of <- function(fit) {
  dimorphism(fit)["ratio", ]
}

printed <- function(x) {
  gsub("\\s+", " ", paste(capture.output(print(x)), collapse = " "))
}

# Fits that several files share, each made when it is first used.
two_sexes <- seeded(simulate_growth(150))
delayedAssign("mixture_fit", seeded(growth_dimorphism(size ~ age, two_sexes)))
delayedAssign("split_fit", seeded(growth_dimorphism(size ~ age, two_sexes, method = "split")))
delayedAssign(
  "least_squares_fit",
  growth_dimorphism(size ~ age, two_sexes, method = "least_squares")
)

enzyme_priors <- list(top = prior_normal(200, 100), half = prior_lognormal(log(0.1), 2))
delayedAssign(
  "enzyme_fit",
  seeded(bayes_nls(rate ~ top[state] * conc / (half + conc), Puromycin, enzyme_priors))
)
