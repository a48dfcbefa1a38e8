# Lints all R code, the tests, tools, benchmarks and vignettes included.

suppressPackageStartupMessages(library(testthat))
library(dimorphia)
invisible(source_test_helpers("tests/testthat", globalenv()))

lints <- lintr::lint_dir(exclusions = list(".build", "src"))
print(lints)
quit(status = as.integer(length(lints) > 0L))
