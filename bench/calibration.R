# How often the default method claims dimorphism, and how often its interval holds the truth.
# Writes bench/results/calibration.csv and fish.csv. All samples but the fish are simulated.
#
#   Rscript bench/calibration.R [samples in each cell]

source("bench/study.R")
samples <- as.integer(c(commandArgs(trailingOnly = TRUE), 500L)[[1L]])
set.seed(20270102)

# Each curve's population. Constant scatter is about a tenth of the asymptote, as in the alligators.
populations <- list(
  von_bertalanffy = list(
    female = c(L = 2.78, A = 0.91, K = 0.0926),
    ages = c(1, 50),
    constant = 0.25
  ),
  logistic = list(female = c(L = 2600, q = 2.2, k = -0.46), ages = c(0.5, 30), constant = 200),
  gompertz = list(female = c(L = 10, A = 2.5, K = 0.2), ages = c(0.5, 30), constant = 0.7)
)

scatters <- function(constant) {
  list(
    constant = list(sigma = constant),
    proportional = list(sigma = 0.12, power = 1),
    # Lognormal, which the model's own skewed t only approximates.
    skewed = list(sigma = 1, power = 1, scatter = function(n) exp(rnorm(n, 0, 0.25)) - 1),
    heavy_tailed = list(sigma = constant, scatter = "heavy_tailed")
  )
}

study <- function(curve, case, ...) {
  cells <- growth_power(curve = curve, samples = samples, ...)
  message(curve, ", ", case, ": claims in ", toString(cells$claims))
  cbind(curve = curve, case = case, as.data.frame(cells))
}

# The many one-sex cells get growth_power()'s short chains. The alligators get a default fit's.
results <- NULL
for (curve in names(populations)) {
  population <- populations[[curve]]
  for (case in names(scatters(1))) {
    settings <- c(population[c("female", "ages")], scatters(population$constant)[[case]])
    results <- rbind(
      results,
      do.call(study, c(list(curve, case, n = c(20, 50, 100, 500), effect = 0), settings))
    )
  }
}
results <- rbind(
  results,
  study(
    "von_bertalanffy",
    "alligators",
    n = c(50, 100),
    effect = c(0, 0.5, 1, 2),
    chains = 4,
    draws = 1000
  )
)

save_results(results, "calibration.csv")

# Real fish of known sex: each sex alone, then both with the sexes hidden, and with them known.
files <- file.path(
  Sys.getenv("DIMORPHIA_DATA"),
  "growth",
  c("black_drum", "ocean_perch", "white_grunt", "croaker")
)
if (all(file.exists(paste0(files, ".csv")))) {
  fish <- lapply(files, function(file) {
    data <- read.csv(paste0(file, ".csv"))
    fits <- list(
      females = growth_dimorphism(size ~ age, data[data$sex == "F", ]),
      males = growth_dimorphism(size ~ age, data[data$sex == "M", ]),
      hidden = growth_dimorphism(size ~ age, data),
      known = growth_dimorphism(size ~ age, data, sex = "sex")
    )
    ratios <- do.call(rbind, lapply(fits, function(fit) dimorphism(fit)["ratio", ]))
    cbind(fish = basename(file), sexes = names(fits), n = vapply(fits, nobs, 1L), ratios)
  })
  save_results(do.call(rbind, fish), "fish.csv")
}
