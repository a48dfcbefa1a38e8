test_that("the seed decides the result, whatever the threads", {
  for (method in c("mixture", "split")) {
    fit <- function(threads, seed = 1) {
      seeded(growth_dimorphism(size ~ age, two_sexes, method = method, threads = threads), seed)[c(
        "draws",
        "data"
      )]
    }
    expect_identical(fit(1), fit(2))
    expect_false(identical(fit(1), fit(1, seed = 2)))
  }
})

test_that("what needs no random numbers leaves the seed and the options alone", {
  force(mixture_fit)
  withr::local_seed(1)
  before <- list(.Random.seed, options())
  capture.output(print(summary(mixture_fit)))
  predict(mixture_fit, two_sexes, type = "sex")
  simulate(mixture_fit, seed = 3)
  growth_dimorphism(size ~ age, two_sexes, method = "least_squares")
  expect_identical(list(.Random.seed, options()), before)
})

test_that("a panic in Rust becomes a classed error, and R carries on", {
  segment <- list(
    response = 1,
    columns = list(),
    noise = "normal",
    components = list(list(
      curve = list(parameter = 9),
      sigma = list(constant = 1),
      share = list(constant = 1)
    ))
  )
  request <- list(
    predictor = list(segments = list(segment), draws = 1, dimension = 1),
    quantity = "curve",
    reduction = "none"
  )
  expect_refusal(run_core(core_predict, request), "internal", "a parameter that the model lacks")
  request$quantity <- "95% {stop('evaluated')} %s"
  expect_refusal(run_core(core_predict, request), "internal", "95% \\{stop\\('evaluated'\\)\\} %s")
  expect_equal(nobs(mixture_fit), 150)
})

test_that("a time limit stops a long fit with R's own error", {
  big <- seeded(simulate_growth(1e4))
  withr::defer(setTimeLimit())
  limited <- function() {
    setTimeLimit(elapsed = 0.5, transient = TRUE)
    growth_dimorphism(size ~ age, big, draws = 1e5)
  }
  expect_error(limited(), "time limit")
})

test_that("a long job reports its progress", {
  withr::local_options(cli.progress_show_after = 0, cli.progress_handlers_only = "logger")
  big <- seeded(simulate_growth(20000))
  expect_output(
    seeded(growth_dimorphism(size ~ age, big, method = "split", draws = 3000, threads = 1)),
    "[0-9]+/12800 updated"
  )
})

test_that("fits work in forked workers after the parent has used threads", {
  skip_on_os("windows")
  expected <- mixture_fit$draws
  forked <- parallel::mclapply(
    1:2,
    function(i) seeded(growth_dimorphism(size ~ age, two_sexes))$draws,
    mc.cores = 2
  )
  expect_identical(forked, list(expected, expected))
})

test_that("requests past a limit are refused", {
  expect_refusal(
    growth_dimorphism(size ~ age, two_sexes, draws = 1e12),
    "argument",
    "`draws`.*250,000"
  )
  expect_refusal(growth_dimorphism(size ~ age, two_sexes, threads = 0), "argument", "`threads`")
  expect_refusal(simulate(mixture_fit, 1e6), "limit", "50,000,000")
  expect_refusal(growth_power(samples = 1e5), "limit", "800,000 samples")
  many <- data.frame(y = 1:600, id = 1:600)
  expect_refusal(
    bayes_nls(y ~ a[id], many, list(a = prior_normal(0, 1))),
    "limit",
    "600 parameters"
  )
})
