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
  fit <- function(method, estimator) sex_model(sex ~ ., bones, method, estimator = estimator)
  row <- function(job, peer, ours, theirs, classic = NA) {
    data.frame(
      n,
      job,
      peer,
      ours_ms = 1000 * ours,
      classic_ms = 1000 * classic,
      peer_ms = 1000 * theirs
    )
  }
  timed <- function(method, scheme) {
    models <- suppressMessages(lapply(c("bayes", "classic"), fit, method = method))
    vapply(models, function(model) seconds(cross_validate(model, scheme)), 1)
  }
  resampled <- function(scheme, j) {
    ours <- timed(c("lda", "lda", "logistic")[[j]], scheme)
    row(scheme, names(peers)[[j]], ours[[1]], seconds(peer_loop(n, scheme, peers[[j]])), ours[[2]])
  }
  loo <- timed("lda", "loo")
  rbind(
    do.call(rbind, unname(Map(resampled, rep(c("kfold", "632plus"), each = 3), 1:3))),
    row("loo", "lda, matrix", loo[[1]], seconds(MASS::lda(x, bones$sex, CV = TRUE)), loo[[2]]),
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
save_results(
  transform(speed, ratio = peer_ms / ours_ms, classic_ratio = peer_ms / classic_ms),
  "measurements-speed.csv"
)
