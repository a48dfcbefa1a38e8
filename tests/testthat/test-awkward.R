every_call <- c(family_calls, other_calls)

test_that("every exported function is tried", {
  tried <- c(
    unlist(lapply(every_call, all.names)),
    "tidy",
    "glance",
    "augment",
    "negative.binomial"
  )
  expect_equal(setdiff(getNamespaceExports("dimorphia"), tried), character())
})

test_that("awkward data give numbers or one of our errors", {
  withr::local_seed(1)
  variants <- awkward_variants(awkward_sample)
  for (family in names(family_calls)) {
    faults <- lapply(variants, function(data) {
      misconduct({
        result <- eval(family_calls[[family]])
        if (is.data.frame(result)) result else use_result(result, data)
      })
    })
    expect_null(unlist(faults), label = family)
  }
})

test_that("awkward new data give numbers or one of our errors", {
  # A NaN in new data is a missing value, and may be handed back as one.
  variants <- Filter(
    function(data) !any(is.nan(c(data$size, data$age))),
    awkward_variants(awkward_sample)
  )
  for (family in setdiff(names(family_calls), c("shapes", "warps", "shaped"))) {
    if (!is.null(method_of(call("predict", as.name(family)), family_fits))) {
      faults <- lapply(variants, function(data) misconduct(predict(family_fits[[family]], data)))
      expect_null(unlist(faults), label = family)
    }
  }
  for (family in c("shapes", "warps", "shaped")) {
    faults <- lapply(variants, function(data) {
      misconduct(predict(family_fits[[family]], landmark_columns(data)))
    })
    expect_null(unlist(faults), label = family)
  }
})

test_that("junk in any argument is accepted, or gets one of our errors", {
  withr::local_seed(1)
  withr::local_dir(withr::local_tempdir())
  withr::local_pdf(NULL)
  calls <- c(every_call, unlist(lapply(names(family_calls), method_calls)))
  expect_equal(unlist(quietly(lapply(calls, junk_faults, 3)), use.names = FALSE), character())
})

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

sampled <- c("mixture", "split", "nls", "adults", "classic_adults", "paper_network")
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

test_that("every family gives the same in forked workers", {
  skip_on_os("windows")
  estimate <- function(family) estimates_of(family, awkward_sample)
  expected <- lapply(names(family_calls), estimate)
  expect_identical(parallel::mclapply(names(family_calls), estimate, mc.cores = 2), expected)
})
