test_that("the summaries agree with the draws", {
  draws <- as.matrix(mixture_fit)
  expect_equal(coef(mixture_fit), apply(draws, 2, median))
  expect_equal(
    unname(confint(mixture_fit, "L_large", 0.8)[1, ]),
    unname(quantile(draws[, "L_large"], c(0.1, 0.9)))
  )
  both <- list(draws[, "ratio"], mixture_fit$if_dimorphic[, "ratio"])
  expect_equal(
    unname(confint(mixture_fit, "ratio", 0.8)[1, ]),
    range(sapply(both, quantile, c(0.1, 0.9)))
  )
  expect_equal(
    dimorphism(mixture_fit, level = 0.8)["ratio", "upper"],
    confint(mixture_fit, "ratio", 0.8)[[2]]
  )
  expect_equal(tidy(mixture_fit)$std.error, unname(apply(draws, 2, sd)))
  expect_equal(as.array(mixture_fit)[, 2, "ratio"], draws[1001:2000, "ratio"])
  expect_equal(dimorphism(mixture_fit, age = 1e6)$estimate, dimorphism(mixture_fit)$estimate)
  expect_equal(
    glance(mixture_fit)[c("nobs", "divergences")],
    data.frame(nobs = 150L, divergences = 0)
  )
})

test_that("simulated samples look like the data", {
  for (fit in list(mixture_fit, split_fit, enzyme_fit)) {
    samples <- simulate(fit, 200, seed = 1)
    observed <- fit$data$.response
    expect_equal(dim(samples), c(nobs(fit), 200))
    # A statistic that the model fits should be central among the simulated ones.
    expect_near(
      c(mean(colMeans(samples) > mean(observed)), mean(sapply(samples, sd) > sd(observed))),
      0.5,
      0.4
    )
    expect_identical(simulate(fit, 200, seed = 1), samples)
  }
})

test_that("a saved fit opens whole", {
  path <- withr::local_tempfile()
  for (fit in list(mixture_fit, split_fit, least_squares_fit, enzyme_fit)) {
    saveRDS(fit, path)
    opened <- readRDS(path)
    expect_identical(opened$format_version, 2L)
    expect_identical(predict(opened), predict(fit))
    expect_identical(printed(summary(opened)), printed(summary(fit)))
  }
})

test_that("prediction replays the formula's transformations", {
  fit <- seeded(growth_dimorphism(I(size * 100) ~ I(age * 12), two_sexes))
  new <- data.frame(age = c(30, NA, 10), size = c(3.3, 1, 1.8))
  expect_equal(predict(fit, new)$estimate, 100 * predict(mixture_fit, new)$estimate)
  expect_equal(predict(fit, new, type = "sex"), predict(mixture_fit, new, type = "sex"))
  # New specimens are judged alone, so they match the fitted ones only without a shared departure.
  fit$draws <- fit$draws[fit$draws[, ".fault"] == 0, ]
  expect_equal(predict(fit, two_sexes, type = "sex"), list2DF(sex_probabilities(fit)))
  expect_equal(is.na(predict(split_fit, new, type = "sex")$p_larger), c(FALSE, TRUE, FALSE))
  expect_equal(nrow(predict(fit, new[0, ], type = "sex")), 0)
})

test_that("prediction reuses the centre and scale of the data that were fitted", {
  fit <- growth_dimorphism(size ~ scale(age), two_sexes, method = "least_squares")
  new <- data.frame(age = c(10, 20))
  expect_equal(
    predict(fit, new)$estimate,
    predict(least_squares_fit, new)$estimate,
    tolerance = 1e-6
  )
})

test_that("residuals are from each specimen's own sex's curve", {
  fit <- growth_dimorphism(size ~ age, two_sexes, sex = sex, method = "least_squares")
  females <- nls(size ~ SSasymp(age, top, birth, rate), two_sexes, subset = sex == "F")
  expect_near(residuals(fit)[two_sexes$sex == "F"], c(residuals(females)), 1e-5)
})

test_that("what a fit can't give is refused", {
  expect_refusal(confint(least_squares_fit), "argument", "no posterior draws")
  expect_refusal(as.matrix(least_squares_fit), "argument", "no posterior draws")
  expect_refusal(sex_ratio(split_fit), "argument", "can't estimate the sex ratio")
  expect_refusal(confint(mixture_fit, "Linf"), "argument", "no parameter")
  expect_refusal(dimorphism(mixture_fit, ages = 3), "argument", "`ages` is not an argument")
  expect_refusal(dimorphism(mixture_fit, level = 95), "argument", "below 1")
  expect_refusal(dimorphism(enzyme_fit), "argument", "growth_dimorphism")
})

test_that("a least-squares printout is as pinned", {
  expect_snapshot(summary(least_squares_fit))
})
