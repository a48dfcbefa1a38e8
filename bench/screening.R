# How often screening refuses a sound sample, and how often it catches one misrecorded value.

source("bench/study.R")
set.seed(2027)

adults <- function(n) data.frame(sex = rep_len(c("F", "M"), n), y = rnorm(n, c(41, 50), 3))
fossils <- function(n, ...) {
  with(simulate_allometry(n, ...), data.frame(x = skull, y = snout, crushed))
}
growing <- function(n, ...) with(simulate_growth(n, ...), data.frame(x = age, y = size))
line <- quote(allometry(y ~ x, data, crushed))
curve <- quote(growth_dimorphism(y ~ x, data, method = "least_squares"))
designs <- list(
  adults = list(adults, quote(size_dimorphism(y ~ sex, data))),
  allometry = list(function(n) fossils(n, 0, residual_sd = 0.05), line),
  distorted = list(fossils, line),
  species = list(function(n) fossils(n, 0, residual_sd = 0.3, size_sd = 1), line),
  growth = list(growing, curve),
  heavy_tailed = list(function(n) growing(n, scatter = "heavy_tailed"), curve)
)

is_refused <- function(call, data) {
  outcome <- tryCatch(suppressWarnings(eval(call)), dimorphia_error = identity)
  inherits(outcome, c("dimorphia_error_slip", "dimorphia_error_missing_code"))
}
rates <- function(design, n) {
  refused <- run_replicates(180, function(i) {
    data <- designs[[design]][[1]](n)
    call <- designs[[design]][[2]]
    sound <- setdiff(seq_len(n), which(as.logical(data$crushed)))
    row <- if (length(sound) > 0) sound[sample.int(length(sound), 1)] else sample.int(n, 1)
    # An error takes longer than a fit, so each sample gets one of the faults.
    faults <- c(code = 9999, tenfold = 10 * data$y[row], tenth = data$y[row] / 10)
    fault <- i %% 3 + 1
    caught <- is_refused(call, `[<-`(data, row, "y", faults[[fault]]))
    c(sound = is_refused(call, data), replace(faults * NA, fault, caught))
  })
  average(refused, na.rm = TRUE)
}
cells <- expand.grid(n = c(12, 50, 300), design = names(designs), stringsAsFactors = FALSE)
cells <- cbind(cells, round(t(mapply(rates, cells$design, cells$n, USE.NAMES = FALSE)), 3))
print(cells)
write.csv(cells, "bench/results/screening.csv", row.names = FALSE)
