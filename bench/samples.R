# Simulated samples for the benchmarks and studies.

random_rotation <- function(dimensions) {
  turn <- qr.Q(qr(matrix(rnorm(dimensions^2), dimensions)))
  turn * rep(c(det(turn), rep(1, dimensions - 1L)), each = dimensions)
}

# One specimen: the base bent by a smooth random field, with digitising error, in a random pose.
deformed <- function(base, bend = 1.6, error = 0.2) {
  waves <- cos(sweep(
    base %*% matrix(rnorm(12 * ncol(base), sd = 1 / 45), ncol(base)),
    2L,
    runif(12, 0, 7),
    "+"
  ))
  shape <- base +
    waves %*% matrix(rnorm(12 * ncol(base), sd = bend / sqrt(6)), 12L) +
    rnorm(length(base), sd = error)
  exp(rnorm(1L, sd = 0.04)) *
    shape %*% random_rotation(ncol(base)) +
    rep(runif(ncol(base), 100, 300), each = nrow(base))
}

# Domes whose first five points are landmarks, and whose others lie anywhere near their places on the surface.
simulate_domes <- function(specimens, points) {
  others <- points - 5L
  one <- function() {
    jitter <- function() runif(others, -0.2, 0.2) * sqrt(2 * pi / points)
    around <- c(0:3 * pi / 2, 0, seq_len(others) * pi * (3 - sqrt(5)) + jitter())
    up <- c(0, 0, 0, 0, pi / 2, asin(seq(0.1, 0.98, length.out = others)) + jitter())
    deformed(cbind(90 * cos(up) * cos(around), 70 * cos(up) * sin(around), 60 * sin(up)))
  }
  replicate(specimens, one())
}

# Skulls of one population, unless their heights differ, with the layout of `skulls` and unevenly spaced semilandmarks.
skull_shape <- 290 * dimorphia::align_shapes(dimorphia::skulls, NULL)$consensus
skull_curves <- attr(dimorphia::skulls, "curves")
simulate_skulls <- function(specimens, heights = 1) {
  one <- function(height) {
    base <- skull_shape %*% diag(c(1, height))
    chords <- base[skull_curves[, 3L], ] - base[skull_curves[, 1L], ]
    base[skull_curves[, 2L], ] <- base[skull_curves[, 2L], ] +
      chords * runif(nrow(chords), -0.125, 0.125)
    deformed(base)
  }
  simplify2array(lapply(rep_len(heights, specimens), one))
}

# Ordinal traits of five scores, which sex and age shift.
simulate_scores <- function(n, traits, effect = 1, male = 0:1) {
  data <- data.frame(male, age = runif(n, 18, 90))
  shared <- 0.6 * rnorm(n) + 1.2 * (data$male - 0.5) + 0.006 * (data$age - 54)
  latent <- 0.92 + 0.8 * matrix(rnorm(n * traits), n) + effect * shared
  cbind(
    data,
    lapply(
      as.data.frame(latent),
      cut,
      c(-Inf, -0.3, 0.6, 1.3, 2.1, Inf),
      1:5,
      ordered_result = TRUE
    )
  )
}

# Nine measurements that share a size factor.
simulate_bones <- function(n, effect = 1, sex = factor(sample(c("F", "M"), n, TRUE))) {
  shifts <- effect * outer(sex == "M", seq(0.6, 2, length.out = 9))
  data.frame(sex, 50 + matrix(rnorm(n * 9), n) + 0.8 * rnorm(n) + shifts)
}
