# Each study's result, and where it leaves R's generator.
every_study <- function(like, threads = NULL) {
  mixed <- lmer(distance ~ age + (1 | Subject), nlme::Orthodont)
  noisy <- function(fit) c(fixef(fit), noise = runif(1))
  withr::with_seed(
    1,
    list(
      growth_power(n = c(20, 30), effect = 1, samples = 2, draws = 100, threads = threads),
      growth_power(like, n = 20, ratio = 1.3, samples = 2, draws = 100, threads = threads),
      allometry_study(c(12, 6), times = 5, threads = threads),
      bootMer(mixed, noisy, 9, threads = threads)$t,
      run_replicates(5, function(i, by) by * i + rnorm(1), by = 10, threads = threads),
      runif(1)
    )
  )
}

local_workers <- function(env = parent.frame()) {
  testthat::skip_if_not_installed("future")
  before <- future::plan("multisession", workers = 2)
  withr::defer(future::plan(before), env)
}

fussy <- function(i) if (i %% 3 == 0) stop("no {luck} at 100%") else i

test_that("a replicate's numbers follow from the seed and its index alone", {
  draws <- function(times, FUN, seed = 1) unlist(run_replicates(times, FUN, seed = seed))
  first <- draws(300, function(i) runif(1))
  expect_identical(draws(3, function(i) runif(i)[1]), first[1:3])
  expect_length(intersect(draws(300, function(i) runif(1), 2), first), 0)
  expect_gt(ks.test(first, "punif")$p.value, 0.01)
})

test_that("R's generator is left as it was, even by a study that stops", {
  withr::local_seed(3)
  before <- .Random.seed
  run_replicates(2, function(i) runif(1), seed = 1)
  expect_identical(.Random.seed, before)
  expect_refusal(growth_power(sigma = -1), "argument", "sigma")
  expect_equal(RNGkind()[1], "Mersenne-Twister")
  rm(".Random.seed", envir = globalenv())
  run_replicates(2, function(i) runif(1), seed = 1)
  expect_equal(RNGkind()[1], "Mersenne-Twister")
})

test_that("failures keep their places, and are counted", {
  expect_warning(found <- run_replicates(7, fussy), "2 of 7", class = "dimorphia_warning_failed")
  expect_equal(found, list(1, 2, NULL, 4, 5, NULL, 7), ignore_attr = TRUE)
  expect_equal(
    attr(found, "failures"),
    data.frame(replicate = c(3, 6), reason = "no {luck} at 100%")
  )
  expect_warning(
    study <- growth_power(n = 20, effect = 0, samples = 3, scatter = function(n) stop("broken")),
    "broken",
    class = "dimorphia_warning_failed_samples"
  )
  expect_equal(study$failed, 3)
  expect_refusal(run_replicates(1e9, fussy), "argument", "times")
  expect_refusal(run_replicates(3, 1), "argument", "FUN")
})

test_that("a study does not load future", {
  code <- "x <- dimorphia::allometry_study(10, times = 2); cat(isNamespaceLoaded('future'))"
  expect_equal(
    system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(code)), stdout = TRUE),
    "FALSE"
  )
})

test_that("results are identical in sequence, on threads and on two workers", {
  in_sequence <- every_study(mixture_fit, 1)
  expect_identical(every_study(mixture_fit, 2), in_sequence)
  failing <- suppressWarnings(run_replicates(7, fussy))
  local_workers()
  expect_identical(expect_no_warning(every_study(mixture_fit)), in_sequence)
  expect_warning(expect_identical(run_replicates(7, fussy), failing), "2 of 7")
  expect_refusal(growth_power(sigma = -1), "argument", "sigma")
})

test_that("workers get the user's variables and one thread each, and their loss is counted", {
  local_workers()
  withr::local_options(dimorphia.threads = 8)
  rlang::local_bindings(spread_of_study = 0.2, .env = globalenv())
  scatter <- rlang::new_function(alist(n = ), quote(rnorm(n, 0, spread_of_study)), globalenv())
  expect_equal(
    growth_power(n = 20, effect = 0, samples = 2, scatter = scatter, draws = 100)$failed,
    0
  )

  seen <- do.call(
    rbind,
    run_replicates(4, function(i) {
      inner <- run_replicates(1, function(j) Sys.getpid())[[1]]
      c(Sys.getpid(), inner, dimorphia:::count_threads(NULL))
    })
  )
  expect_length(setdiff(seen[, 1], Sys.getpid()), 2)
  expect_equal(seen[, 2], seen[, 1])
  expect_equal(seen[, 3], rep(1, 4))
  expect_equal(future::value(future::future(dimorphia:::count_threads(NULL))), 1)

  expect_warning(
    found <- run_replicates(4, function(i) if (i == 2) quit("no") else i),
    "worker was lost"
  )
  expect_equal(unlist(found), c(1, 3, 4))
  expect_equal(attr(found, "failures")$replicate, 2)
})
