# How well each method sexes the real skulls and skeletons that DIMORPHIA_DATA points to, and a simulated
# sample with a curved boundary. Run it through `make calibration`.

source("bench/study.R")
source("bench/real-bones.R")
set.seed(6)

# The boundary is a circle in two of the nine measurements.
ring <- data.frame(matrix(rnorm(5000 * 9), 5000))
ring$sex <- ifelse(runif(5000) < plogis(3 * (ring$X1^2 + ring$X2^2 - 1.4)), "F", "M")

# The means over 30 samples of 115, by 10-fold cross-validation.
sources <- list(
  howells = howells[c("sex", cranial)],
  goldman = na.omit(goldman[c("sex", limb)]),
  ring = ring
)
methods <- list(
  lda = list(method = "lda"),
  qda = list(method = "qda"),
  logistic = list(method = "logistic"),
  network = list(method = "network"),
  "paper's network" = list(method = "network", protocol = "paper")
)
small_samples <- function(source) {
  # Every method gets the same samples.
  of_method <- function(settings) {
    average(run_replicates(30, seed = 1, function(i) {
      bones <- sources[[source]][sample(nrow(sources[[source]]), 115), ]
      model <- suppressMessages(do.call(
        sex_model,
        c(list(sex ~ ., bones, screen = FALSE), settings)
      ))
      unlist(cross_validate(model, folds = 10, repeats = 1)[c("accuracy", "log_loss")])
    }))
  }
  data.frame(source, method = names(methods), t(sapply(methods, of_method)), row.names = NULL)
}
save_results(do.call(rbind, lapply(names(sources), small_samples)), "measurements-accuracy.csv")

# Every measurement of every specimen, gaps and all.
whole <- list(howells = howells[-c(1, 3, 4)], goldman = goldman[-c(1, 2, 4)])

# How often a sample from the reference's own source is flagged as unlike it.
false_alarms <- function(source, n, share) {
  bones <- whole[[source]]
  one <- function(i) {
    known <- sample(nrow(bones), 500)
    rest <- bones[-known, ]
    new <- rest[sample(nrow(rest), n, prob = ifelse(rest$sex == "F", share, 1 - share)), ]
    flags <- suppressWarnings(predict(sex_model(sex ~ ., bones[known, ], screen = FALSE), new)$flag)
    c(flagged = "unlike sample" %in% flags)
  }
  data.frame(source, n, share_female = share, t(average(run_replicates(5, one))))
}
cases <- expand.grid(
  source = names(whole),
  n = c(10, 100),
  share = c(0, 0.5, 1),
  stringsAsFactors = FALSE
)
save_results(do.call(rbind, unname(do.call(Map, c(false_alarms, cases)))), "measurements-flags.csv")
