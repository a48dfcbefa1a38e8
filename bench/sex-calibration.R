# How often sure calls are wrong on real held-out skeletons, for each default method and its classic
# estimator. The traits are drawn afresh for each reference. Run it through `make calibration`.

source("bench/study.R")
source("bench/real-bones.R")

measured <- names(howells)[5:49]
populations <- split(howells[c("sex", measured)], howells$population)
populations <- Filter(function(one) min(table(factor(one$sex, c("F", "M")))) >= 45, populations)
# One large population: each of Howells's, less the midpoint of its sexes.
centred <- do.call(
  rbind,
  lapply(populations, function(one) {
    midpoint <- colMeans(rowsum(one[-1], one$sex) / c(table(one$sex)))
    replace(one, -1, Map(`-`, one[-1], midpoint))
  })
)

# Each source gives a pool of specimens, large enough for a reference of the given sexes.
skulls <- function(counts) {
  pool <- if (max(counts) <= 30) sample(populations, 1)[[1]] else centred
  pool[c("sex", sample(measured, 10))]
}
sources <- list(
  skulls = skulls,
  "skulls, 4 of 10 scored" = function(counts) {
    pool <- skulls(counts)
    score <- function(x) ordered(findInterval(x, quantile(x, 1:4 / 5)), 0:4)
    replace(pool, 2:5, lapply(pool[2:5], score))
  },
  hips = function(counts) hips,
  limbs = function(counts) {
    pool <- na.omit(goldman[c("sex", sample(names(goldman)[5:47], 9))])
    if (min(table(pool$sex)) >= max(counts) + 30) pool else sources$limbs(counts)
  }
)
methods <- list(
  skulls = c("lda", "qda", "logistic", "network"),
  "skulls, 4 of 10 scored" = c("joint", "logistic"),
  hips = c("probit", "logistic"),
  limbs = "lda"
)
designs <- list(c(10, 10), c(16, 16), c(30, 30), c(3, 30), c(20, 200), c(250, 250))

# The log odds that each held-out specimen gets for its own sex. A fit that is refused gives none.
own_odds <- function(fit, new, sex) {
  found <- tryCatch(quietly(predict(fit(), new)), dimorphia_error = function(error) NULL)
  if (!is.null(found)) log(found$likelihood_ratio) * ifelse(sex == "F", 1, -1)
}
draw <- function(sex, counts) unlist(Map(sample, split(seq_along(sex), sex), counts))

figures <- function(odds) {
  sure <- function(p) odds[abs(odds) >= qlogis(p)]
  data.frame(
    cases = length(odds),
    log_loss = -mean(plogis(c(odds, double()), log.p = TRUE)),
    calls_95 = length(sure(0.95)),
    wrong_95 = sum(sure(0.95) < 0),
    calls_999 = length(sure(0.999)),
    wrong_999 = sum(sure(0.999) < 0)
  )
}

# `one` gives the odds of one replicate under an estimator. Both estimators get the same samples.
compare <- function(one, times, estimators) {
  of_estimator <- function(estimator) {
    found <- lapply(seq_len(times), function(seed) {
      set.seed(7000 + seed)
      one(estimator)
    })
    data.frame(estimator, references = sum(lengths(found) > 0), figures(c(double(), unlist(found))))
  }
  do.call(rbind, lapply(estimators, of_estimator))
}

cell <- function(source, method, counts, gaps) {
  one <- function(estimator) {
    pool <- sources[[source]](counts)
    rows <- draw(pool$sex, sample(counts))
    known <- pool[rows, ]
    known[-1] <- lapply(known[-1], function(x) replace(x, runif(length(x)) < gaps, NA))
    rest <- pool[-rows, ]
    rest <- rest[draw(rest$sex, min(table(rest$sex), 100)), ]
    fit <- function() sex_model(sex ~ ., known, method, estimator = estimator, screen = FALSE)
    own_odds(fit, rest, rest$sex)
  }
  has_classic <- !method %in% c("joint", "network")
  found <- compare(one, if (sum(counts) > 100) 12 else 40, c("bayes", if (has_classic) "classic"))
  data.frame(source, method, reference = paste(counts, collapse = " + "), gaps, found)
}

apes <- function(taxon, form) {
  found <- new.env()
  sets <- paste0(taxon, c("f.dat", "m.dat"))
  data(list = sets, package = "shapes", envir = found)
  sex <- rep(c("F", "M"), vapply(mget(sets, found), function(x) dim(x)[3], 1L))
  x <- array(unlist(mget(sets, found)), c(8, 2, length(sex)))
  one <- function(estimator) {
    rows <- draw(sex, 10)
    fit <- function() {
      sex_model(align_shapes(x[,, rows]), sex[rows], form, estimator = estimator, screen = FALSE)
    }
    own_odds(fit, x[,, -rows], sex[-rows])
  }
  method <- if (form) "form" else "shape"
  data.frame(
    source = taxon,
    method,
    reference = "10 + 10",
    gaps = 0,
    compare(one, 40, c("bayes", "classic"))
  )
}

rows <- list()
for (source in names(sources)) {
  for (method in methods[[source]]) {
    for (gaps in c(0, 0.3)) {
      rows <- c(rows, lapply(designs, cell, source = source, method = method, gaps = gaps))
    }
  }
}
if (requireNamespace("shapes", quietly = TRUE)) {
  rows <- c(
    rows,
    unname(Map(apes, rep(c("gor", "pan", "pongo"), 2), rep(c(TRUE, FALSE), each = 3)))
  )
}
save_results(do.call(rbind, rows), "sex-calibration.csv")
