# A family's estimates from some data, perhaps with its columns renamed.
estimates_of <- function(family, data, renamed = list()) {
  call <- do.call(substitute, list(family_calls[[family]], lapply(renamed, as.name)))
  names(data)[match(names(renamed), names(data))] <- unlist(renamed)
  result <- seeded(quietly(eval(call)))
  printout <- quietly(printed(result))
  table <- if (is.data.frame(result)) result else tidy(result)
  structure(unlist(Filter(is.numeric, table), use.names = FALSE), printout = printout)
}

test_that("tibbles and integer columns change nothing", {
  integers <- tibble::as_tibble(rapply(awkward_sample, as.integer, "numeric", how = "replace"))
  for (family in names(family_calls)) {
    expect_equal(
      estimates_of(family, integers),
      estimates_of(family, awkward_sample),
      label = family
    )
  }
})

test_that("names with spaces, accents, percent signs and braces stay text", {
  odd <- list(
    size = "tama\u00f1o {stop()} %s",
    width = "100% {width}",
    age = "\u00e2ge (y)",
    arc = "arc {}"
  )
  has_formula <- vapply(family_calls, function(call) rlang::is_call(call[[2]], "~"), TRUE)
  for (family in names(family_calls)[has_formula]) {
    found <- estimates_of(family, awkward_sample, odd)
    expect_alike(found, estimates_of(family, awkward_sample), 1e-10)
  }
})

sampled <- c(
  "mixture",
  "marks",
  "misread",
  "split",
  "nls",
  "random_nls",
  "adults",
  "classic_adults",
  "paper_network"
)
by_specimen <- c("shapes", "clusters", "shape_anova")

test_that("the order of the rows changes nothing", {
  shuffled <- awkward_sample[seeded(sample(60)), ]
  for (family in setdiff(names(family_calls), c(sampled, by_specimen))) {
    found <- estimates_of(family, shuffled)
    expect_equal(
      found,
      estimates_of(family, awkward_sample),
      tolerance = 1e-4,
      ignore_attr = TRUE,
      label = family
    )
  }
})

test_that("what has no units does not depend on them", {
  unitless <- alist(
    mixture = dimorphism(fit)["ratio", ],
    least_squares = dimorphism(fit)["ratio", "estimate"],
    adults = dimorphism(fit)["ratio", ],
    known_adults = dimorphism(fit)["ratio", ],
    classic_adults = dimorphism(fit)["ratio", 1:3],
    lmer = coef(summary(fit))[, "t value"],
    glmer = c(logLik(fit), fitted(fit)),
    allometry = confint(fit)["slope", ],
    mvord = logLik(fit),
    probit = predict(fit)$p_female,
    logistic = predict(fit)$p_female,
    linear = predict(fit)[c("p_female", "typicality")],
    quadratic = predict(fit)[c("p_female", "typicality")],
    network = predict(fit)$p_female,
    agreement = fit$estimate
  )
  for (family in names(unitless)) {
    in_units <- function(scale) {
      data <- transform(
        awkward_sample,
        size = size * scale,
        width = width * scale,
        age = age * 12 / sqrt(scale)
      )
      unlist(eval(unitless[[family]], list(fit = seeded(quietly(eval(family_calls[[family]]))))))
    }
    # A sampler's path is chaotic, so rounding moves its answer by its Monte Carlo error.
    tolerance <- if (family %in% c("mixture", "adults")) 0.05 else 1e-5
    expect_equal(in_units(1e-12), in_units(1), tolerance = tolerance, label = family)
    expect_equal(in_units(1e12), in_units(1), tolerance = tolerance, label = family)
  }
})

test_that("every function gives the same numbers on any threads", {
  withr::local_dir(withr::local_tempdir())
  withr::local_pdf(NULL)
  numbers <- function(x) {
    if (is.list(x)) {
      lapply(unclass(x), numbers)
    } else if (is.numeric(x)) {
      c(x)
    }
  }
  on_threads <- function(call, threads) {
    withr::local_options(dimorphia.threads = threads)
    capture.output(found <- seeded(quietly(eval(call, family_fits))))
    numbers(found)
  }
  # Each call of view_3d() gives the number of a new window.
  for (call in Filter(
    function(call) !rlang::is_call(call, "view_3d"),
    c(family_calls, other_calls)
  )) {
    expect_identical(on_threads(call, 2), on_threads(call, 1), label = deparse1(call))
  }
})

test_that("every family gives the same in forked workers", {
  skip_on_os("windows")
  estimate <- function(family) estimates_of(family, awkward_sample)
  expected <- lapply(names(family_calls), estimate)
  expect_identical(parallel::mclapply(names(family_calls), estimate, mc.cores = 2), expected)
})
