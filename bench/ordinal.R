# Ordinal models beside lavaan, mnormt and, if it is installed, mvord. One thread, standard errors included.

library(dimorphia)
source("bench/timing.R")
source("bench/samples.R")
options(dimorphia.threads = 1, cli.progress_show_after = Inf)
set.seed(4)

model_of <- function(traits, right) {
  reformulate(c("0", right), str2lang(paste0("MMO2(", toString(traits), ")")))
}
time_mvord <- function(formula, data) {
  if (!requireNamespace("mvord", quietly = TRUE)) {
    return(NA)
  }
  with_mvord(seconds(getExportedValue("mvord", "mvord")(formula, data)))
}
time_lavaan <- function(traits, right, data, ...) {
  pairs <- apply(combn(traits, 2), 2, paste, collapse = " ~~ ")
  model <- c(paste(traits, "~", paste(right, collapse = " + ")), pairs)
  seconds(lavaan::sem(paste(model, collapse = "\n"), data, ordered = traits, ...))
}

repeat {
  pubes <- transform(
    simulate(terry_model(2), females = 347, males = 427),
    male = as.double(sex == "M")
  )
  # mvord refuses a score that no one has.
  if (all(table(pubes$SPC) > 0, table(pubes$VA) > 0)) break
}
five <- simulate_scores(1000, 5)
eight <- simulate_scores(5000, 8)
jobs <- list(
  "2 traits, n = 774" = list(c("VA", "SPC"), "male", pubes),
  "5 traits and age, n = 1,000" = list(paste0("V", 1:5), c("male", "age"), five),
  "8 traits and age, n = 5,000" = list(paste0("V", 1:8), "age", eight)
)
time_job <- function(job) {
  formula <- model_of(job[[1]], job[[2]])
  c(
    ours = seconds(dimorphia::mvord(formula, job[[3]])),
    mvord = if (length(job[[1]]) < 8) time_mvord(formula, job[[3]]) else NA,
    dwls = time_lavaan(job[[1]], job[[2]], job[[3]])
  )
}
times <- t(vapply(jobs, time_job, double(3)))
print(times, digits = 3)
write.csv(signif(times, 3), "bench/results/ordinal.csv")

model <- sex_model(male ~ ., five, covariates = ~age, female = 0, estimator = "classic")
new <- simulate_scores(1000, 5)
limits <- function(male, shift) {
  cuts <- mapply(
    function(cuts, score) c(-Inf, cuts, Inf)[as.integer(score) + shift],
    model$thresholds,
    new[-(1:2)]
  )
  asplit(cuts - cbind(male, new$age) %*% t(coef(model)), 1)
}
rectangles <- lapply(0:1, function(male) list(limits(male, 0), limits(male, 1)))
posteriors <- function(...) {
  one <- function(lower, upper) mnormt::sadmvn(lower, upper, double(5), model$correlation, ...)
  each <- lapply(rectangles, function(sex) mapply(one, sex[[1]], sex[[2]]))
  each[[1]] / (each[[1]] + each[[2]])
}
exact <- posteriors(maxpts = 2e5, abseps = 0, releps = 1e-6)
errors <- abs(cbind(ours = predict(model, new)$p_female, sadmvn = posteriors()) - exact)
accuracy <- cbind(
  seconds = c(seconds(predict(model, new)), seconds(posteriors())),
  mean_error = colMeans(errors),
  worst_error = apply(errors, 2, max)
)
print(accuracy, digits = 3)
write.csv(signif(accuracy, 3), "bench/results/posteriors.csv")

path <- tempfile()
saveRDS(
  list(model_of(paste0("V", 1:30), c("male", "age")), simulate_scores(1e5, 30)),
  path,
  compress = FALSE
)
code <- sprintf("do.call(dimorphia::mvord, c(readRDS('%s'), threads = 1))", path)
print(c(seconds = system.time(memory <- peak_memory(code))[["elapsed"]], megabytes = memory))
