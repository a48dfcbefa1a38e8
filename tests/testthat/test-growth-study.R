test_that("simulated alligators follow the paper's curves", {
  data <- seeded(simulate_growth(20000, effect = 2, share_female = 0.25, ages = c(30, 30)))
  male <- 4.8 * (1 - 0.97 * exp(-0.0464 * 30))
  expect_equal(sum(data$sex == "F"), 5000)
  expect_near(
    tapply(data$size, data$sex, mean),
    c(2.78 * (1 - 0.91 * exp(-0.0926 * 30)), male),
    0.012
  )
  expect_near(tapply(data$size, data$sex, sd), 0.25, 0.01)
})

test_that("each scatter has the stated spread, and sizes stay positive", {
  for (scatter in c("normal", "skewed", "heavy_tailed")) {
    size <- seeded(simulate_growth(
      50000,
      0,
      sigma = 0.05,
      power = 1,
      scatter = scatter,
      ages = 200
    ))$size
    expect_near(c(mean(size), sd(size)), c(2.78, 0.139), 0.006)
  }
  expect_gt(min(seeded(simulate_growth(1000, sigma = 3))$size), 0)
  expect_refusal(simulate_growth(10, curve = "logistic"), "argument", "`L`, `q`, and `k`")
  expect_refusal(simulate_growth(10, ages = c(-50, -40)), "argument", "positive at every age")
})

test_that("a study of a fit finds large dimorphism and not none", {
  study <- seeded(growth_power(mixture_fit, n = 60, ratio = c(1, 1.8), samples = 30))
  expect_equal(study$ratio, c(1, 1.8))
  expect_equal(study$claims, c(0, 1))
  expect_near(study$estimate, study$ratio, 0.08)
  expect_equal(study$samples, c(30, 30))
})

test_that("known sexes add power, and threads change nothing", {
  study <- function(...) seeded(growth_power(n = 60, effect = 0.6, samples = 10, ...))
  unsexed <- study(threads = 1)
  expect_equal(unsexed$ratio, (2.78 + 0.6 * 1.01) / 2.78)
  expect_gt(study(sexed = 1)$claims, unsexed$claims + 0.3)
  expect_identical(study(threads = 2), unsexed)
})

test_that("samples that can't be fitted are counted", {
  expect_warning(
    study <- seeded(growth_power(n = 6, effect = 0, samples = 4, ages = 10)),
    class = "dimorphia_warning_failed_samples"
  )
  expect_equal(
    study[c("samples", "failed", "claims")],
    data.frame(samples = 0, failed = 4, claims = NA_real_),
    ignore_attr = TRUE
  )
})

test_that("a study's arguments are never ignored", {
  expect_refusal(growth_power(ratio = 1.2), "argument", "either a fit")
  expect_refusal(growth_power(mixture_fit, sigma = 1), "argument", "either a fit")
  expect_refusal(growth_power(sd = 1), "argument", "can only name")
  expect_refusal(growth_power(split_fit), "argument", "default method")
})
