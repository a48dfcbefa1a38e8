# How well each method sexes the real skulls and skeletons that DIMORPHIA_DATA points to, and a simulated
# sample with a curved boundary. Run it through `make calibration`.

source("bench/study.R")
if (!dir.exists(file.path(Sys.getenv("DIMORPHIA_DATA"), "osteometrics"))) {
  message("DIMORPHIA_DATA does not point to the real data, so sex-accuracy.R is skipped.")
  quit()
}
set.seed(6)

read_bones <- function(name) {
  bones <- read.csv(file.path(Sys.getenv("DIMORPHIA_DATA"), "osteometrics", name))
  bones[bones$sex != "", ]
}
howells <- read_bones("howells.csv")
goldman <- read_bones("goldman.csv")
cranial <- c("GOL", "XCB", "BBH", "ZYB", "NPH", "MDH", "OBH", "NLB", "FRC")
limb <- c("LHML", "LHEB", "LHHD", "LRML", "LFML", "LFEB", "LFHD", "LTML", "BIB")

# The boundary is a circle in two of the nine measurements.
ring <- data.frame(matrix(rnorm(5000 * 9), 5000))
ring$sex <- ifelse(runif(5000) < plogis(3 * (ring$X1^2 + ring$X2^2 - 1.4)), "F", "M")

# The means over 200 samples of 115, by 10-fold cross-validation.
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
    average(run_replicates(200, seed = 1, function(i) {
      bones <- sources[[source]][sample(nrow(sources[[source]]), 115), ]
      model <- suppressMessages(do.call(sex_model, c(list(sex ~ ., bones), settings)))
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
    flags <- suppressWarnings(predict(sex_model(sex ~ ., bones[known, ]), new)$flag)
    c(flagged = "unlike sample" %in% flags)
  }
  data.frame(source, n, share_female = share, t(average(run_replicates(50, one))))
}
cases <- expand.grid(
  source = names(whole),
  n = c(10, 100),
  share = c(0, 0.5, 1),
  stringsAsFactors = FALSE
)
save_results(do.call(rbind, unname(do.call(Map, c(false_alarms, cases)))), "measurements-flags.csv")

model <- sex_model(reformulate(cranial, "sex"), howells)
travel <- function(recentre) {
  found <- suppressMessages(cross_validate(model, groups = howells$population, recentre = recentre))
  data.frame(recentre, all = found$accuracy, found$by_group[found$by_group$group == "ANDAMAN", ])
}
save_results(rbind(travel(FALSE), travel(TRUE)), "measurements-recentring.csv")
