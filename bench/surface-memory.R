# Prints how far each job of one family raises R's peak memory, in MB. surface.R runs it. It needs Linux.

library(dimorphia)
source("bench/samples.R")
source("bench/surface-jobs.R")
options(dimorphia.threads = 1L, cli.progress_show_after = Inf, rgl.useNULL = TRUE)

kilobytes <- function(field) {
  as.double(gsub("[^0-9]", "", grep(field, readLines("/proc/self/status"), value = TRUE)))
}

family <- families[[commandArgs(trailingOnly = TRUE)]]
inputs <- inputs_at(family, max(family$sizes))
for (one in family$jobs) {
  run <- function() suppressWarnings(suppressMessages(eval(one$ours, inputs)))
  # The first run makes the inputs, and loads whatever the job needs.
  run()
  gc()
  writeLines("5", "/proc/self/clear_refs")
  before <- kilobytes("VmRSS")
  run()
  writeLines(format((kilobytes("VmHWM") - before) / 1024))
}
