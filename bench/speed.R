# Times dimorphia beside CmdStan, on simulated samples that are new in each run.
# Writes bench/results/speed.csv and scaling.csv. Run it through `make bench`, on an idle machine.

library(dimorphia)
options(cli.progress_show_after = Inf)
stan_model <- cmdstanr::cmdstan_model("bench/split.stan", dir = tempdir())
repeats <- 9L

timed_once <- function(code) {
  start <- Sys.time()
  force(code)
  as.double(Sys.time() - start, units = "secs")
}

# Both samplers are judged by posterior's bulk ESS, at its least over the same variables.
least_ess <- function(draws) {
  min(posterior::summarise_draws(draws, ess = posterior::ess_bulk)$ess)
}

designs <- list(
  von_bertalanffy = list(
    simulate = simulate_growth,
    formula = ~ L * (1 - A * exp(-K * age)),
    sigma = 0.25,
    sd = c(0.5, 0.025, 0.05, 0.05)
  ),
  logistic = list(
    simulate = function(n) {
      small <- c(L = 2000, q = 2.2, k = -0.46)
      simulate_growth(
        n,
        1,
        "logistic",
        small,
        replace(small, "L", 3000),
        sigma = 200,
        ages = c(0.5, 30)
      )
    },
    formula = ~ L / (1 + exp(q + k * age)),
    sigma = 200,
    sd = c(500, 0.4, 0.0125, 50)
  )
)

# Ours is the whole R call. Stan's is its own clock for warm-up and sampling.
race <- function(curve, n) {
  design <- designs[[curve]]
  data <- design$simulate(n)
  halves <- growth_dimorphism(size ~ age, data, curve, method = "split")
  centres <- c(halves$pooled, sigma = design$sigma)
  ours <- function(shape) {
    priors <- Map(prior_normal, centres, design$sd)
    time <- timed_once(
      fit <- growth_dimorphism(
        size ~ age,
        data,
        shape,
        method = "split",
        priors = priors,
        scatter_by_sex = curve != "logistic",
        threads = 1
      )
    )
    c(time, least_ess(posterior::as_draws(fit)) / time)
  }
  rows <- order(!halves$data$is_large)
  stan <- stan_model$sample(
    list(
      n = n,
      age = data$age[rows],
      size = data$size[rows],
      n_large = sum(halves$data$is_large),
      logistic = as.integer(curve == "logistic"),
      prior_mean = centres,
      prior_sd = design$sd
    ),
    chains = 4,
    parallel_chains = 1,
    refresh = 0,
    show_messages = FALSE,
    show_exceptions = FALSE,
    diagnostics = NULL
  )
  stan_time <- sum(stan$time()$chains$total)
  stan_draws <- stan$draws(c("L", "a", "b", "sigma", "difference", "ratio"))
  stats::setNames(
    c(
      stan_time,
      least_ess(stan_draws) / stan_time,
      ours(curve),
      ours(design$formula)
    ),
    c(
      "stan_s",
      "stan_ess_per_s",
      "split_s",
      "split_ess_per_s",
      "formula_s",
      "formula_ess_per_s"
    )
  )
}

cells <- expand.grid(
  n = c(20, 46, 100, 200, 2000),
  curve = names(designs),
  stringsAsFactors = FALSE
)
medians <- t(mapply(
  function(curve, n) apply(replicate(repeats, race(curve, n)), 1, median),
  cells$curve,
  cells$n
))
speed <- data.frame(cells[2:1], signif(medians, 3), row.names = NULL)
speed$speedup <- round(speed$split_ess_per_s / speed$stan_ess_per_s)
print(speed)
write.csv(speed, "bench/results/speed.csv", row.names = FALSE, quote = FALSE)

# Each long fit has a process of its own, so that its peak memory is its own. That needs Linux.
long_fit <- function(n, method, threads, seed) {
  code <- bquote({
    library(dimorphia)
    options(cli.progress_show_after = Inf)
    set.seed(.(seed))
    data <- simulate_growth(.(n))
    time <- system.time(growth_dimorphism(
      size ~ age,
      data,
      method = .(method),
      threads = .(threads)
    ))[["elapsed"]]
    peak <- grep("VmHWM", readLines("/proc/self/status"), value = TRUE)
    cat(time, as.double(gsub("[^0-9]", "", peak)) / 1024)
  })
  script <- tempfile()
  writeLines(deparse(code), script)
  scan(text = system2("Rscript", script, stdout = TRUE), quiet = TRUE)
}

scaling <- expand.grid(
  n = c(10000L, 100000L),
  method = "split",
  stringsAsFactors = FALSE
)[2:1]
seed <- sample.int(1e6, 1L)
one <- mapply(long_fit, scaling$n, scaling$method, 1L, seed)
two <- mapply(long_fit, scaling$n, scaling$method, 2L, seed)
scaling[c("one_thread_s", "two_threads_s", "gain", "peak_mb")] <-
  signif(cbind(one[1, ], two[1, ], one[1, ] / two[1, ], pmax(one[2, ], two[2, ])), 3)
print(scaling)
write.csv(scaling, "bench/results/scaling.csv", row.names = FALSE, quote = FALSE)
cat(R.version.string, "; CmdStan ", cmdstanr::cmdstan_version(), "\n", sep = "")
