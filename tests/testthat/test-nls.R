test_that("a linear model has its closed-form posterior", {
  wide <- prior_normal(0, 1e4)
  # A wide lognormal is flat in log sigma, which makes the coefficients Student t.
  fit <- seeded(bayes_nls(
    dist ~ a + b * speed,
    cars,
    list(a = wide, b = wide, sigma = prior_lognormal(0, 100)),
    draws = 10000
  ))
  exact <- lm(dist ~ speed, cars)
  errors <- sqrt(diag(vcov(exact)))
  expect_near(coef(fit)[1:2], coef(exact), 0.03 * errors)
  expect_near(confint(fit)[1:2, ], confint(exact), 0.08 * errors)

  new <- data.frame(speed = c(5, 20))
  for (interval in c("confidence", "prediction")) {
    bounds <- predict(exact, new, interval = interval)
    expect_near(seeded(predict(fit, new, interval)), c(bounds), 0.05 * (bounds[, 3] - bounds[, 2]))
  }
  expect_near(residuals(fit), residuals(exact), 0.3)
})

test_that("each function of a formula agrees with R's", {
  x <- c(0.3, 1, 2.5)
  curves <- expression(
    a * x^b,
    (x - 5)^2 / a,
    (-x)^3 - a,
    x^-2 + b,
    sqrt(a + x),
    exp(-b * x),
    expm1(b * x),
    log(a * x),
    log1p(x / a),
    log2(a * x),
    log10(a * x),
    abs(1 - a * x),
    sin(pi * x * b),
    cos(a * x),
    atan(a * x),
    tanh(b * x),
    plogis(a - x),
    +I(a * x),
    a^x
  )
  for (curve in curves) {
    segment <- new_segment(
      1:3,
      list(x = x),
      "x",
      list(list(curve = curve, sigma = 1, share = 1)),
      "normal"
    )
    ours <- over_draws(list(segment), cbind(a = 1.7, b = 0.6), "curve")
    expect_equal(
      drop(ours),
      eval(curve, list(a = 1.7, b = 0.6)),
      tolerance = 1e-13,
      label = deparse(curve)
    )
  }
})

test_that("each likelihood is R's density, row by row in the data's order", {
  data <- Puromycin[seeded(sample(23)), ]
  densities <- list(
    normal = function(mean, sigma, draw) dnorm(data$rate, mean, sigma, log = TRUE),
    lognormal = function(mean, sigma, draw) dlnorm(data$rate, log(mean), sigma, log = TRUE),
    student_t = function(mean, sigma, draw) {
      dt((data$rate - mean) / sigma, draw[["df"]], log = TRUE) - log(sigma)
    }
  )
  for (likelihood in names(densities)) {
    fit <- seeded(bayes_nls(
      rate ~ top[state] * conc / (half + conc),
      data,
      enzyme_priors,
      likelihood,
      scatter_by = state
    ))
    draw <- as.matrix(fit)[77, ]
    own <- function(name) unname(draw[paste0(name, "[", data$state, "]")])
    mean <- own("top") * data$conc / (draw[["half"]] + data$conc)
    expect_equal(
      log_likelihood(fit)[77, ],
      densities[[likelihood]](mean, own("sigma"), draw),
      tolerance = 1e-10
    )
  }
})

test_that("grouped parameters sit at nls()'s estimates", {
  classic <- summary(nls(
    rate ~ top[state] * conc / (half + conc),
    Puromycin,
    list(top = c(200, 160), half = 0.05)
  ))
  expect_named(coef(enzyme_fit), c("top[treated]", "top[untreated]", "half", "sigma"))
  expect_near(coef(enzyme_fit)[1:3], coef(classic)[, 1], 0.2 * coef(classic)[, 2])
})

test_that("a Student t likelihood shrugs off an outlier", {
  data <- seeded(data.frame(y = c(rnorm(40, 5), 500)))
  fit <- seeded(bayes_nls(y ~ centre, data, list(centre = prior_normal(0, 100)), "student_t"))
  expect_near(coef(fit)[["centre"]], mean(data$y[1:40]), 0.2)
})

test_that("vague priors in awkward units still find the curve", {
  data <- transform(two_sexes, days = 365 * age, mm = 1000 * size)
  priors <- list(
    L = prior_normal(0, 1e4, lower = 0),
    A = prior_uniform(0, 2),
    K = prior_lognormal(-7, 3)
  )
  fit <- seeded(bayes_nls(mm ~ L * (1 - A * exp(-K * days)), data, priors))
  expect_near(coef(fit)[1:3] / c(1000, 1, 1 / 365) / split_fit$pooled, 1, 0.02)
})

test_that("predictions follow level names, and keep rows with gaps", {
  new <- data.frame(
    conc = c(1, NA, 1),
    state = factor(c("untreated", "treated", "treated"), c("untreated", "treated"))
  )
  draws <- as.matrix(enzyme_fit)
  expected <- unname(apply(draws[, 2:1] / (draws[, "half"] + 1), 2, median))
  expect_equal(predict(enzyme_fit, new)$estimate, c(expected[1], NA, expected[2]))
  expect_equal(nrow(predict(enzyme_fit, new[0, ])), 0)
  expect_refusal(
    predict(enzyme_fit, data.frame(conc = 1, state = "boiled")),
    "data",
    "Row 1 is \"boiled\""
  )
  expect_refusal(predict(enzyme_fit, new["state"]), "formula", "`conc` is not a column")
})

test_that("names are only text", {
  data <- stats::setNames(Puromycin, c("dose {1+1}", "rate %s", "état"))
  levels(data$état) <- c("{stop('a')}", "100%d")
  fit <- seeded(bayes_nls(
    `rate %s` ~ top[état] * `dose {1+1}` / (half + `dose {1+1}`),
    data,
    enzyme_priors
  ))
  expect_identical(unname(coef(fit)), unname(coef(enzyme_fit)))
  expect_match(printed(fit), "top[{stop('a')}]", fixed = TRUE)
  data[1, 1] <- Inf
  expect_error(update(fit, data = data), "dose {1+1}", fixed = TRUE)
})

test_that("faults in a formula are named", {
  fit <- function(formula, priors = enzyme_priors, ...) bayes_nls(formula, Puromycin, priors, ...)
  expect_refusal(fit(rate ~ top * conc / (half + dose)), "formula", "`dose` is not a column")
  expect_refusal(fit(rate ~ top * conc), "prior", "`half`, which is not a parameter")
  expect_refusal(fit(rate ~ top * gamma(half * conc)), "formula", "Can't use `gamma")
  expect_refusal(fit(rate ~ top[state] * half + top), "formula", "how `top` is grouped")
  expect_refusal(fit(rate ~ top[1] * half), "formula", "parameter\\[column\\]")
  expect_refusal(fit(rate ~ top[site] * half), "formula", "`site` is not a column")
  expect_refusal(fit(rate ~ top * half * state), "data", "`state` must be numbers")
  expect_refusal(
    fit(rate ~ conc, list(conc = prior_normal(0, 1))),
    "formula",
    "both a parameter and a column"
  )
  expect_refusal(fit(rate ~ top * half + log(-conc)), "no_start", "not finite")
  expect_refusal(fit(rate ~ top * half, start = list(tip = 1)), "argument", "`start`")
  expect_refusal(fit(rate - 100 ~ top * half, likelihood = "lognormal"), "data", "must be positive")
  expect_refusal(bayes_nls(rate ~ top * conc, Puromycin), "formula", "give it a prior")
})
