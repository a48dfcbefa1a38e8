# What the simulation studies share. They run on threads, or on the workers of a future plan:
#
#   R_FUTURE_PLAN=multisession Rscript bench/adults.R

library(dimorphia)
source("bench/timing.R")
options(cli.progress_show_after = Inf, warn = 1)
if (nzchar(Sys.getenv("R_FUTURE_PLAN"))) {
  future::plan(Sys.getenv("R_FUTURE_PLAN"))
}

# The mean of each number that the replicates give, and how many of them failed.
average <- function(replicates, ...) {
  c(colMeans(do.call(rbind, replicates), ...), failed = nrow(attr(replicates, "failures")))
}
