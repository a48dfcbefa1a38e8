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
