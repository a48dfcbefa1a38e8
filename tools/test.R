# Runs the R tests on the installed package. Under CI, a skipped test is a failure.

Sys.setenv(NOT_CRAN = "true")
options(cli.progress_show_after = Inf)
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  package = "dimorphia",
  load_package = "installed",
  reporter = "check",
  stop_on_failure = FALSE
))
failed <- sum(results$failed > 0L | results$error | results$warning > 0L)
skipped <- sum(results$skipped)
cat(sprintf(
  "%d passed, %d failed, %d skipped\n",
  nrow(results) - failed - skipped,
  failed,
  skipped
))
if (failed > 0L || (skipped > 0L && nzchar(Sys.getenv("CI")))) {
  quit(status = 1L)
}
