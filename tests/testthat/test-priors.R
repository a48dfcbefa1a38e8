test_that("impossible priors are refused with their cause", {
  expect_refusal(prior_normal(0, -1), "prior", "`sd` must be a positive number, not -1")
  expect_refusal(prior_normal(NA, 1), "prior", "`mean` must be a finite number")
  expect_refusal(prior_gamma("2", 1), "prior", "`shape`")
  expect_refusal(
    prior_uniform(3, 1),
    "prior",
    "lower bound, 3, must be a number below the upper, 1"
  )
  expect_refusal(prior_normal(0, 1, lower = 50), "prior", "no probability")
  expect_refusal(prior_beta(1, 1, lower = 2, upper = 3), "prior", "no probability")
})

test_that("a prior must suit its parameter and name a real one", {
  split <- function(priors) {
    growth_dimorphism(size ~ age, two_sexes, method = "split", priors = priors)
  }
  expect_refusal(
    split(list(sigma = prior_uniform(-2, -1))),
    "prior",
    "prior of `sigma`.*impossible"
  )
  expect_refusal(split(list(L = prior_normal(-100, 1))), "prior", "prior of `L`.*impossible")
  expect_refusal(
    split(list(Linf = prior_normal(3, 1))),
    "prior",
    "`Linf`, which is not a parameter"
  )
  expect_refusal(split(list(L = 3)), "prior", "must come from")
  expect_refusal(split(prior_normal(3, 1)), "prior", "names each parameter once")
  expect_refusal(split(list(prior_normal(3, 1))), "prior", "names each parameter once")
  expect_refusal(
    growth_dimorphism(size ~ age, two_sexes, priors = list(q = prior_normal(0, 1))),
    "prior",
    "`q`"
  )
})

test_that("priors print with their bounds", {
  expect_equal(format(prior_normal(3.2, 0.5)), "normal(3.2, 0.5)")
  expect_output(print(prior_gamma(2, 0.1, lower = 1)), "gamma(2, 0.1) from 1 to Inf", fixed = TRUE)
})
