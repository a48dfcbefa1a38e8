library(testthat)
library(dimorphia)

test_check("dimorphia")
