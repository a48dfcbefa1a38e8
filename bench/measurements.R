# Times cross-validation and the network on one thread, beside MASS, glm() and nnet. Run it through `make bench`.

library(dimorphia)
source("bench/timing.R")
source("bench/samples.R")
options(dimorphia.threads = 1, cli.progress_show_after = Inf)
set.seed(6)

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
save_results(transform(speed, ratio = peer_ms / ours_ms), "measurements-speed.csv")
