# How often sex_ratio()'s intervals cover the truth, in the second simulation of Konigsberg and
# Frankenberg (2019): two weak traits, a reference of 500 and 500, and an assemblage of 680 and 320.

source("bench/study.R")
set.seed(2019)

cuts <- c(0, 0.25, 0.35, 0.6)
truth <- published_sex_model(list(first = cuts, second = cuts), male_means = 0.6, correlation = 0.5)
one <- function(i) {
  model <- sex_model(sex ~ ., simulate(truth, females = 500, males = 500))
  assemblage <- simulate(truth, females = 680, males = 320)
  ratios <- rbind(
    sex_ratio(model, assemblage, same_population = TRUE),
    sex_ratio(model, assemblage, interval = "normed_likelihood")
  )
  c(ratios$lower <= 0.68 & 0.68 <= ratios$upper, ratios$upper - ratios$lower)
}
means <- unname(average(run_replicates(2000, one)))
table <- data.frame(
  interval = c("posterior", "normed_likelihood"),
  coverage = means[1:2],
  width = signif(means[3:4], 3),
  failed = means[[5]]
)
print(table)
write.csv(table, "bench/results/sex-ratio.csv", row.names = FALSE)
