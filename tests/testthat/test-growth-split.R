expect_matches_stan <- function(name, data, curve, formula = NULL) {
  skip_if_not_installed("jsonlite")
  reference <- jsonlite::fromJSON(test_path("fixtures", "split.json"))[[name]]
  names(data)[ncol(data)] <- "size"
  fit <- seeded(growth_dimorphism(
    size ~ age,
    data,
    if (is.null(formula)) curve else formula,
    method = "split",
    priors = Map(prior_normal, reference$prior_mean, reference$prior_sd),
    scatter_by_sex = if (!is.null(formula)) curve != "logistic",
    draws = 10000
  ))
  expect_equal(sum(fit$data$is_large), reference$n_large)
  expect_equal(fit$pooled, unlist(reference$prior_mean[1:3]), tolerance = 1e-4)

  stan <- reference$posterior
  ours <- fit$parameters
  expect_equal(ours$term, stan$variable)
  # Four Monte Carlo standard errors. A 2.5% quantile's is 2.7 times a mean's at the same sample size.
  expect_near(ours$mean, stan$mean, 4 * sqrt(stan$mcse_mean^2 + ours$sd^2 / ours$ess_bulk))
  tail_error <- 2.7 * stan$sd * sqrt(1 / ours$ess_tail + 2 / stan$ess_bulk)
  expect_near(ours[c("lower", "upper")], c(stan$q2.5, stan$q97.5), 4 * tail_error)
  expect_near(ours$sd / stan$sd, 1, 0.025)
}

test_that("the split's posterior is Stan's for the alligators, from a built-in curve or a formula", {
  data <- read.csv(test_path("fixtures", "alligators.csv"))
  expect_matches_stan("alligators", data, "von_bertalanffy")
  expect_matches_stan("alligators", data, "von_bertalanffy", ~ L * (1 - A * exp(-K * age)))
})

test_that("the split's posterior is Stan's for the dinosaurs", {
  for (name in c("Maiasaura", "Psittacosaurus", "Tyrannosaurus")) {
    expect_matches_stan(name, real_data(tolower(name))[c("age", "mass")], "logistic")
  }
  expect_matches_stan(
    "Maiasaura",
    real_data("maiasaura"),
    "logistic",
    mass ~ L / (1 + exp(q + k * age))
  )
})

test_that("least squares gives Saitta's ratios", {
  ratio <- function(name) {
    ratio_of(growth_dimorphism(
      mass ~ age,
      real_data(name)[c("age", "mass")],
      "logistic",
      method = "least_squares"
    ))$estimate
  }
  expect_near(
    lapply(c("maiasaura", "psittacosaurus", "tyrannosaurus"), ratio),
    c(1.4743, 1.2072, 1.1262),
    5e-5
  )
})

test_that("least squares on known sexes gives the published ratios of the fish", {
  fits <- lapply(c("black_drum", "ocean_perch", "white_grunt", "croaker"), function(name) {
    growth_dimorphism(size ~ age, real_data(name), sex = sex, method = "least_squares")
  })
  expect_near(
    lapply(fits, function(fit) ratio_of(fit)$estimate),
    c(1.026, 1.074, 1.118, 1.207),
    1e-3
  )
  expect_equal(vapply(fits, larger_sex, ""), c("F", "F", "M", "F"))
})

test_that("least squares names the known sex that is too few", {
  few <- two_sexes[c(which(two_sexes$sex == "M"), which(two_sexes$sex == "F")[1:2]), ]
  expect_refusal(
    growth_dimorphism(size ~ age, few, sex = sex, method = "least_squares"),
    "data",
    "the females have 2"
  )
})

test_that("the pooled fits are those of R's self-starting models", {
  pooled <- function(curve) {
    growth_dimorphism(size ~ age, two_sexes, curve, method = "least_squares")$pooled
  }
  logistic <- coef(nls(size ~ SSlogis(age, L, middle, scale), two_sexes))
  gompertz <- coef(nls(size ~ SSgompertz(age, L, A, decay), two_sexes))
  expect_near(
    pooled("logistic") / c(logistic[1], logistic[2] / logistic[3], -1 / logistic[3]),
    1,
    1e-4
  )
  expect_near(pooled("gompertz") / c(gompertz[1:2], -log(gompertz[3])), 1, 1e-4)
  expect_near(
    pooled(~ top * age / (half + age)) / coef(nls(size ~ SSmicmen(age, top, half), two_sexes)),
    1,
    1e-4
  )
})

test_that("the published methods find dimorphism in one sex, and say so", {
  one_sex <- seeded(simulate_growth(100, effect = 0))
  fit <- seeded(growth_dimorphism(size ~ age, one_sex, method = "split"))
  expect_gt(ratio_of(fit)$lower, 1)
  expect_identical(ratio_of(fit)$p_dimorphic, NA_real_)
  expect_match(printed(fit), "finds dimorphism in single-sex samples too")
  expect_match(printed(least_squares_fit), "finds dimorphism in single-sex samples too")
})

test_that("the published methods give the same ratio in any units", {
  for (curve in c("von_bertalanffy", "logistic")) {
    ratio <- function(method, size_unit = 1, age_unit = 1) {
      ratio_of(seeded(growth_dimorphism(
        I(size * size_unit) ~ I(age * age_unit),
        two_sexes,
        curve,
        method = method
      )))$estimate
    }
    for (units in list(c(1e45, 1e-45), c(1e-45, 1e45), c(1000, 365))) {
      expect_near(ratio("least_squares", units[1], units[2]), ratio("least_squares"), 1e-6)
      expect_near(ratio("split", units[1], units[2]), ratio("split"), 0.004)
    }
  }
})

test_that("a formula's parameters keep the signs that make it level off", {
  fit <- seeded(growth_dimorphism(
    size ~ age,
    two_sexes,
    ~ L * (1 - exp(k * (age - t0))),
    method = "split"
  ))
  bounds <- vapply(fit$priors, function(prior) c(prior$lower, prior$upper), numeric(2))
  expect_equal(bounds, cbind(L = c(0, Inf), k = c(-Inf, 0), t0 = c(-Inf, Inf), sigma = c(0, Inf)))
})

test_that("scatter_by_sex chooses one sigma or two", {
  expect_contains(names(coef(split_fit)), c("sigma_large", "sigma_small"))
  expect_contains(names(coef(seeded(update(split_fit, scatter_by_sex = FALSE)))), "sigma")
})

test_that("a split without an asymptote, or without two groups, is refused", {
  rising <- seeded(data.frame(age = 1:40, size = (1:40)^1.5 + runif(40)))
  expect_refusal(
    growth_dimorphism(size ~ age, rising, method = "split"),
    "no_asymptote",
    "never levels off"
  )
  expect_refusal(
    growth_dimorphism(size ~ age, two_sexes, sex = rep("F", 150), method = "split"),
    "data",
    "one sex"
  )
  few <- data.frame(age = c(1, 4, 9, 20, 40), size = c(1, 2.2, 2.6, 3.3, 3.2))
  expect_refusal(
    growth_dimorphism(size ~ age, few, method = "least_squares"),
    "data",
    "too few specimens"
  )
})
