test_that("fits saved under every format still print, plot and predict", {
  files <- list.files(test_path("fixtures"), "^saved-format-", full.names = TRUE)
  expect_length(files, format_version)
  for (saved in lapply(files, readRDS)) {
    # A table of sexes has gained columns and a class since format 1.
    columns <- function(table, saved) {
      if (is.data.frame(saved) && "p_female" %in% names(saved)) c(table)[names(saved)] else table
    }
    expect_equal(
      Map(columns, saved_predictions(saved$fits, saved$data), saved$predictions),
      Map(columns, saved$predictions, saved$predictions),
      tolerance = 1e-6
    )
    for (fit in saved$fits) {
      expect_gt(nchar(printed(fit)), 40)
      if (
        !is.null(method_of(
          quote(autoplot(fit)),
          list2env(list(fit = fit, autoplot = ggplot2::autoplot))
        ))
      ) {
        expect_no_error(ggplot2::ggplot_build(ggplot2::autoplot(fit)))
      }
    }
  }
})

test_that("today's fits have the fields of the present format", {
  saved <- readRDS(test_path("fixtures", paste0("saved-format-", format_version, ".rds")))
  for (family in names(family_calls)) {
    expect_setequal(names(family_fits[[family]]), names(saved$fits[[family]]))
  }
})
