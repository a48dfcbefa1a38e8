# How often screening refuses a sound sample, and how often it catches one misrecorded value.

source("bench/study.R")
set.seed(2027)

adults <- function(n) data.frame(sex = rep_len(c("F", "M"), n), y = rnorm(n, c(41, 50), 3))
fossils <- function(n, ...) with(simulate_allometry(n, ...), data.frame(x = skull, y = snout, crushed))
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
  refused <- run_replicates(300, function(i) {
    data <- designs[[design]][[1]](n)
    call <- designs[[design]][[2]]
    sound <- which(!data$crushed %in% TRUE | logical(n))
    row <- if (length(sound) > 0) sound[sample.int(length(sound), 1)] else sample.int(n, 1)
    with_value <- function(value) is_refused(call, `[<-`(data, row, "y", value))
    c(
      sound = is_refused(call, data),
      code = with_value(9999),
      tenfold = with_value(10 * data$y[row]),
      tenth = with_value(data$y[row] / 10)
    )
  })
  average(refused)
}
cells <- expand.grid(n = c(12, 50, 300), design = names(designs), stringsAsFactors = FALSE)
cells <- cbind(cells, round(t(mapply(rates, cells$design, cells$n, USE.NAMES = FALSE)), 3))
print(cells)
write.csv(cells, "bench/results/screening.csv", row.names = FALSE)
