# How often an allometry's slope interval covers the truth, and how often its tests reject a true null.

source("bench/study.R")
set.seed(2021)

cells <- expand.grid(ratio = c(0, 0.5, 1, 2, 4), n = c(10, 15, 25, 50))
coverage <- function(n, ratio) {
  distorted <- switch(as.character(n), "10" = 5, "15" = 10, NA)
  study <- allometry_study(n, distorted, times = 20000, distortion_sd = 0.1 * ratio)
  mixed <- study[study$fit == "mixed", ]
  table <- summary(study)
  data.frame(
    coverage = table$coverage[table$fit == "mixed"],
    wald = mean(abs(mixed$estimate - 0.91) < qnorm(0.975) * mixed$std_error),
    failed = table$failed[table$fit == "mixed"],
    rmse = t(setNames(table$rmse, table$fit))
  )
}
cells <- cbind(cells, do.call(rbind, Map(coverage, cells$n, cells$ratio)))
print(cells, digits = 3)
write.csv(signif(cells, 3), "bench/results/allometry.csv", row.names = FALSE)

nulls <- expand.grid(ratio = c(0, 2), n = c(15, 50))
rejections <- function(n, ratio) {
  rejected <- run_replicates(1000, function(i) {
    skulls <- simulate_allometry(n, n %/% 2, distortion_sd = 0.1 * ratio)
    groups <- allometry(snout ~ skull, skulls, "crushed", group = rep_len(1:3, n))
    c(
      test_distortion(allometry(snout ~ skull, skulls, "crushed"))$p_value,
      compare_groups(groups)$p_value
    ) <
      0.05
  })
  setNames(
    average(rejected, na.rm = TRUE),
    c("scatter", "shift", "slope", "common_slope", "elevation", "failed")
  )
}
nulls <- cbind(nulls, t(mapply(rejections, nulls$n, nulls$ratio)))
print(nulls, digits = 3)
write.csv(signif(nulls, 3), "bench/results/allometry-tests.csv", row.names = FALSE)
