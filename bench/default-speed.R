# Times the default growth model beside CmdStan, in processor time on one thread, and checks its
# individuals against Stan's. Writes bench/results/default-speed.csv and individuals-*.csv.

library(dimorphia)
source("bench/timing.R")
options(cli.progress_show_after = Inf)
set.seed(20270120)
models <- lapply(c(split = "split", individuals = "individuals"), function(name) {
  cmdstanr::cmdstan_model(sprintf("bench/%s.stan", name), dir = tempdir())
})

processor_time <- function(code) {
  sum(system.time(code, gcFirst = FALSE)[1:2])
}

# Stan's time is its own clock for warm-up and sampling.
stan <- function(model, data) {
  fit <- models[[model]]$sample(
    data,
    chains = 4,
    parallel_chains = 1,
    refresh = 0,
    show_messages = FALSE,
    show_exceptions = FALSE,
    diagnostics = NULL
  )
  list(seconds = sum(fit$time()$chains$total), draws = fit$draws())
}

specimens <- function(n, fits) {
  ours <- function(effect) {
    one <- function(i) {
      data <- simulate_growth(n, effect)
      time <- processor_time(
        fit <- suppressWarnings(growth_dimorphism(size ~ age, data, threads = 1))
      )
      c(time, fit$sampler$effective_size < 400)
    }
    found <- vapply(seq_len(fits), one, numeric(2L))
    data.frame(
      n,
      effect,
      fits,
      median_s = median(found[1L, ]),
      slowest_tenth_s = quantile(found[1L, ], 0.9),
      warned = sum(found[2L, ])
    )
  }
  data <- simulate_growth(n)
  data <- c(
    data[order(data$sex == "F"), c("age", "size")],
    list(
      n = n,
      n_large = n / 2,
      logistic = 0,
      prior_mean = c(3.2, 0.9, 0.08, 0.25),
      prior_sd = c(0.5, 0.025, 0.05, 0.05)
    )
  )
  cbind(rbind(ours(0), ours(1)), stan_s = stan("split", data)$seconds)
}
# The first fit loads the packages that the rest use.
invisible(growth_dimorphism(length ~ age, alligators))
save_results(do.call(rbind, Map(specimens, c(20, 100, 2000), c(30, 30, 8))), "default-speed.csv")

bones <- function(n, marks = 9) {
  small <- c(L = 100, A = 0.9, K = 0.25)
  simulate_growth(
    n,
    1,
    ,
    small,
    replace(small, "L", 120),
    0.03,
    1,
    ages = c(1, marks),
    marks = marks
  )
}

race <- function(animals) {
  data <- bones(animals)
  data$male <- as.double(data$sex == "M")
  theirs <- stan(
    "individuals",
    c(
      data[c("age", "size", "individual")],
      list(N = nrow(data), J = animals, male = data$male[!duplicated(data$individual)])
    )
  )
  seconds <- processor_time(
    fit <- growth_dimorphism(size ~ age, data, sex = "sex", individual = "individual", threads = 1)
  )
  # Stan's model and priors, but for a correlation between the two effects.
  priors <- list(
    log_L = prior_normal(log(max(data$size)), 1),
    log_K = prior_normal(log(3 / 9), 1),
    A = prior_uniform(0, 1),
    log_ratio = prior_normal(0, 0.3),
    log_rate_ratio = prior_normal(0, 0.3),
    sigma = prior_normal(0, 0.2),
    sd_log_L = prior_normal(0, 0.3),
    sd_log_K = prior_normal(0, 0.3)
  )
  curve <- size ~ exp(log_L + log_ratio * male) *
    (1 - A * exp(-exp(log_K + log_rate_ratio * male) * age))
  same <- bayes_nls(curve, data, priors, "lognormal", random = log_L + log_K ~ 1 | individual)
  stans <- posterior::as_draws_matrix(theirs$draws)[, c(names(priors)[1:6], "tau[1]", "tau[2]")]
  ours <- as.matrix(same)[, names(priors)]
  data.frame(
    animals,
    stan_per_s = posterior::ess_bulk(posterior::extract_variable_matrix(
      theirs$draws,
      "log_ratio"
    )) /
      theirs$seconds,
    ours_per_s = posterior::ess_bulk(as.array(fit)[,, "ratio"]) / seconds,
    nls_worst_mean_in_sds = max(abs(colMeans(ours) - colMeans(stans)) / apply(stans, 2L, sd)),
    nls_worst_sd_ratio = max(abs(apply(ours, 2L, sd) / apply(stans, 2L, sd) - 1))
  )
}
save_results(do.call(rbind, lapply(c(12, 12, 12, 100), race)), "individuals-speed.csv")

# The peak memory is that of this whole process, so it is an upper bound. Reading it needs Linux.
data <- bones(2000, 10)
seconds <- processor_time(growth_dimorphism(
  size ~ age,
  data,
  sex = sex,
  individual = individual,
  threads = 1
))
peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
save_results(
  data.frame(animals = 2000, seconds, peak_mb = as.double(gsub("[^0-9]", "", peak)) / 1024),
  "individuals-memory.csv"
)
