# Sex from measurements: speed beside MASS, glm() and nnet on one thread, and then how well the methods do
# on the real data that DIMORPHIA_DATA points to. `Rscript bench/measurements.R speed` runs the first alone.

library(dimorphia)
source("bench/timing.R")
source("bench/samples.R")
options(dimorphia.threads = 1, cli.progress_show_after = Inf)
set.seed(6)

record <- function(table, name) {
  print(table, digits = 3)
  write.csv(
    format(table, digits = 3, trim = TRUE),
    file.path("bench/results", name),
    row.names = FALSE
  )
}

# Each peer makes 50 fits, and predicts the rows that each left out.
peer_loop <- function(n, scheme, fit_and_predict) {
  if (scheme == "632plus") {
    for (time in 1:50) {
      kept <- sample(n, replace = TRUE)
      fit_and_predict(kept, -kept)
    }
  } else {
    for (round in 1:5) {
      for (held in split(sample(n), rep_len(1:10, n))) {
        fit_and_predict(-held, held)
      }
    }
  }
}

time_validation <- function(n) {
  bones <- simulate_bones(n)
  x <- as.matrix(bones[-1])
  peers <- list(
    "lda, formula" = function(kept, held) predict(MASS::lda(sex ~ ., bones[kept, ]), bones[held, ]),
    "lda, matrix" = function(kept, held) predict(MASS::lda(x[kept, ], bones$sex[kept]), x[held, ]),
    glm = function(kept, held) predict(glm(sex ~ ., binomial, bones[kept, ]), bones[held, ])
  )
  linear <- sex_model(sex ~ ., bones)
  models <- list(linear, linear, suppressMessages(sex_model(sex ~ ., bones, "logistic")))
  row <- function(job, peer, ours, theirs) {
    data.frame(n, job, peer, ours_ms = 1000 * ours, peer_ms = 1000 * theirs)
  }
  resampled <- function(scheme, j) {
    ours <- seconds(cross_validate(models[[j]], scheme))
    row(scheme, names(peers)[[j]], ours, seconds(peer_loop(n, scheme, peers[[j]])))
  }
  loo <- seconds(cross_validate(linear, "loo"))
  rbind(
    do.call(rbind, unname(Map(resampled, rep(c("kfold", "632plus"), each = 3), 1:3))),
    row("loo", "lda, formula", loo, seconds(MASS::lda(sex ~ ., bones, CV = TRUE))),
    row("loo", "lda, matrix", loo, seconds(MASS::lda(x, bones$sex, CV = TRUE))),
    if (n == 115) {
      scaled <- data.frame(sex = bones$sex, scale(x))
      row(
        "9-20-1 network",
        "nnet",
        seconds(sex_model(sex ~ ., bones, "network", protocol = "paper")),
        seconds(nnet::nnet(sex ~ ., scaled, size = 20, trace = FALSE))
      )
    }
  )
}
speed <- rbind(time_validation(115), time_validation(2500))
record(transform(speed, ratio = peer_ms / ours_ms), "measurements-speed.csv")
if ("speed" %in% commandArgs(TRUE)) {
  quit()
}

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

# The means over 50 samples of 115, by 10-fold cross-validation.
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
  samples <- replicate(50, sources[[source]][sample(nrow(sources[[source]]), 115), ], FALSE)
  of_method <- function(settings) {
    one <- function(bones) {
      model <- suppressMessages(do.call(sex_model, c(list(sex ~ ., bones), settings)))
      unlist(cross_validate(model, folds = 10, repeats = 1)[c("accuracy", "log_loss")])
    }
    rowMeans(sapply(samples, one))
  }
  data.frame(source, method = names(methods), t(sapply(methods, of_method)), row.names = NULL)
}
record(do.call(rbind, lapply(names(sources), small_samples)), "measurements-accuracy.csv")

# Every measurement of every specimen, gaps and all, with the default cross-validation.
whole <- list(howells = howells[-c(1, 3, 4)], goldman = goldman[-c(1, 2, 4)])
in_full <- function(source, method) {
  model <- suppressWarnings(sex_model(sex ~ ., whole[[source]], method))
  time <- system.time(found <- cross_validate(model))[["user.self"]]
  data.frame(source, method, found[c("accuracy", "log_loss")], seconds = time)
}
full <- Map(in_full, rep(names(whole), each = 4), c("lda", "qda", "logistic", "network"))
record(do.call(rbind, unname(full)), "measurements-whole.csv")

# How often a sample from the reference's own source is flagged as unlike it.
false_alarms <- function(source, n, share) {
  bones <- whole[[source]]
  one <- function() {
    known <- sample(nrow(bones), 500)
    rest <- bones[-known, ]
    new <- rest[sample(nrow(rest), n, prob = ifelse(rest$sex == "F", share, 1 - share)), ]
    suppressWarnings("unlike sample" %in% predict(sex_model(sex ~ ., bones[known, ]), new)$flag)
  }
  data.frame(source, n, share_female = share, flagged = mean(replicate(50, one())))
}
cases <- expand.grid(
  source = names(whole),
  n = c(10, 100),
  share = c(0, 0.5, 1),
  stringsAsFactors = FALSE
)
record(do.call(rbind, unname(do.call(Map, c(false_alarms, cases)))), "measurements-flags.csv")

model <- sex_model(reformulate(cranial, "sex"), howells)
travel <- function(recentre) {
  found <- suppressMessages(cross_validate(model, groups = howells$population, recentre = recentre))
  data.frame(recentre, all = found$accuracy, found$by_group[found$by_group$group == "ANDAMAN", ])
}
record(rbind(travel(FALSE), travel(TRUE)), "measurements-recentring.csv")
