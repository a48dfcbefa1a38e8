# Times a joint sex model of 10 scores and 10 measurements, with a fifth of the values missing, beside lavaan's
# DWLS fit of the same means and covariances. The skeletons are simulated. One thread.

library(dimorphia)
source("bench/timing.R")
options(dimorphia.threads = 1, cli.progress_show_after = Inf)
set.seed(13)
if (!requireNamespace("lavaan", quietly = TRUE)) {
  message("lavaan is not installed, so joint.R is skipped.")
  quit()
}

male <- rep(0:1, 250)
bones <- data.frame(
  0.6 * rnorm(500) + matrix(rnorm(10000, sd = 0.8), 500) + outer(male, runif(20, 0.5, 1.5))
)
bones[1:10] <- lapply(bones[1:10], function(x) ordered(findInterval(x, c(-0.4, 0.2, 0.8, 1.4))))
bones[] <- lapply(bones, function(x) replace(x, runif(500) < 0.2, NA))
bones$male <- male

regressions <- paste(names(bones)[1:20], "~ male", collapse = "\n")
ours <- seconds(sex_model(male ~ ., bones, female = 0))
theirs <- seconds(lavaan::sem(
  regressions,
  bones,
  estimator = "DWLS",
  missing = "pairwise",
  se = "none",
  test = "none"
))
save_results(data.frame(dimorphia = ours, lavaan = theirs, ratio = theirs / ours), "joint.csv")
