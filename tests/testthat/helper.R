# Real data are other people's, and live outside the package.
real_data <- function(name, folder = "growth") {
  path <- file.path(Sys.getenv("DIMORPHIA_DATA"), folder, paste0(name, ".csv"))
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

# The data that the mixed models are tried on are lme4's, and stay in that package.
peer_data <- function(name, package = "lme4") {
  skip_if_not_installed(package)
  found <- new.env()
  data(list = name, package = package, envir = found)
  data.frame(as.list(found[[name]]), check.names = FALSE)
}

expect_alike <- function(actual, expected, tolerance = 1e-4) {
  expect_equal(actual, expected, tolerance = tolerance, ignore_attr = TRUE)
}

# Simulated and unbalanced: 14 sites with a slope each, crossed with 6 observers.
simulate_graves <- function(n = 240) {
  graves <- data.frame(
    site = factor(sample(letters[1:14], n, TRUE, 14:1 + 6)),
    observer = sample(6, n, TRUE),
    sex = sample(c("F", "M"), n, TRUE),
    period = factor(
      sample(c("early", "middle", "late"), n, TRUE, 3:1),
      c("early", "middle", "late")
    ),
    age = runif(n, 1, 5),
    precision = runif(n, 0.5, 3),
    exposure = runif(n, 1, 4),
    teeth = sample(4:12, n, TRUE)
  )
  eta <- 0.3 * graves$age - 1 + 0.5 * (graves$sex == "M") + rnorm(6, sd = 0.6)[graves$observer]
  eta <- eta +
    rnorm(14, sd = 0.7)[graves$site] +
    rnorm(14, sd = 0.35)[graves$site] * (graves$age - 3)
  graves$length <- 10 + eta + rnorm(n, sd = 0.6 / sqrt(graves$precision))
  graves$lesions <- rpois(n, graves$exposure * exp(eta / 2))
  graves$carious <- rbinom(n, graves$teeth, plogis(eta))
  graves$healed <- factor(runif(n) < plogis(eta), labels = c("no", "yes"))
  graves$mass <- rgamma(n, 8, 8 / exp(eta / 2))
  graves
}
graves <- seeded(simulate_graves())

# Simulated scores, as ordered factors, and what other programs make of them.
ordinal_fixture <- function(name) {
  path <- test_path("fixtures", "ordinal", name)
  if (endsWith(name, ".json")) {
    return(jsonlite::read_json(path, simplifyVector = TRUE, simplifyDataFrame = FALSE))
  }
  data <- read.csv(path, stringsAsFactors = TRUE)
  is_score <- vapply(data, is.integer, TRUE) &
    !names(data) %in% c("id", "session", "male", "age", "dim")
  replace(data, is_score, lapply(data[is_score], ordered))
}
