# Simulated adults, of whom males are `ratio` times as large.
simulate_adults <- function(n, ratio = 1.3, cv = 0.05) {
  sex <- rep_len(c("F", "M"), n)
  data.frame(size = rnorm(n, 40, 40 * cv) * ifelse(sex == "M", ratio, 1), sex = sex)
}
adults <- withr::with_seed(1, simulate_adults(60))
delayedAssign("adult_fit", seeded(size_dimorphism(adults$size)))

# Chains this short warn that they are short.
quick_size <- function(x, ...) {
  suppressWarnings(
    size_dimorphism(x, ..., chains = 2, draws = 300, threads = 1),
    "dimorphia_warning"
  )
}
