test_that("the default recovers the alligators' ratio, sexes and sex ratio", {
  answer <- dimorphism(mixture_fit)
  expect_equal(
    dimnames(answer),
    list(c("ratio", "difference"), c("estimate", "lower", "upper", "p_dimorphic"))
  )
  expect_covers(answer["ratio", ], 3.79 / 2.78)
  expect_covers(answer["difference", ], 1.01)
  expect_gt(answer$p_dimorphic[1], 0.95)
  expect_covers(sex_ratio(mixture_fit), 0.5)
  expect_covers(dimorphism(mixture_fit, age = 20)["ratio", ], 2.903 / 2.383)

  adult <- two_sexes$age > 25
  guess <- predict(mixture_fit, type = "sex")
  expect_gt(mean((guess$p_larger > 0.5)[adult] == (two_sexes$sex == "M")[adult]), 0.9)
  expect_true(all(is.na(guess$p_female)))
})

test_that("the likelihood and the sex probabilities are the documented model's", {
  size <- two_sexes$size
  reference <- exp(mean(log(size)))
  weighted_density <- function(draw, sex, share) {
    own <- draw[paste0(c("L", "A", "K"), "_", sex)]
    centre <- own[[1]] * (1 - own[[2]] * exp(-own[[3]] * two_sexes$age))
    scale <- draw[["sigma"]] * (sqrt(centre^2 + (min(size) / 2)^2) / reference)^draw[["power"]]
    tail <- draw[["tail"]]
    skew <- draw[["skew"]]
    # Johnson's own form, in which asinh() of a linear function of size is normal.
    x <- (tail * (size - centre) / scale + skew * exp(tail^2 / 2)) / sqrt(1 - skew^2)
    share * dnorm((asinh(x) - atanh(skew)) / tail) / sqrt((1 + x^2) * (1 - skew^2)) / scale
  }
  fit <- mixture_fit
  fit$draws <- head(fit$draws[fit$draws[, ".fault"] == 0, ], 300)
  draws <- as.matrix(fit)
  large <- apply(draws, 1, function(draw) weighted_density(draw, "large", draw[["share_large"]]))
  small <- apply(draws, 1, function(draw) {
    weighted_density(draw, "small", 1 - draw[["share_large"]])
  })
  expect_near(log_likelihood(fit), t(log(large + small)), 1e-5)
  p_larger <- large / (large + small)
  p_larger[, draws[, "dimorphic"] == 0] <- 0.5
  expect_near(predict(fit, two_sexes, "sex")$p_larger, rowMeans(p_larger), 1e-5)
  expect_equal(draws[, "ratio"], draws[, "L_large"] / draws[, "L_small"])
})

test_that("the explanations are the whole of the prior and of the probability", {
  table <- explanations(mixture_fit)
  expect_equal(names(table)[1:4], c("explanation", "dimorphic", "prior", "probability"))
  expect_equal(colSums(table[c("prior", "probability")]), c(prior = 1, probability = 1))
  expect_equal(sum(table$prior[table$dimorphic]), 0.5)
  expect_equal(sum(table$probability[table$dimorphic]), mixture_fit$p_dimorphic)
  expect_match(printed(mixture_fit), "leading explanation is one sex larger")
  expect_match(printed(table), sprintf("%.3f +0.250 +one sex larger", table$probability[[1]]))
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(table))$x, table$probability)
  expect_refusal(explanations(split_fit), "argument", "assumes that the sexes differ")
})

test_that("each fault of the records is named, and not taken for two sexes", {
  fish <- function(age) 50 * (1 - exp(-0.3 * (age + 0.4))) * rnorm(length(age), 1, 0.04)
  samples <- seeded({
    age <- sample(1:8, 150, TRUE)
    list(
      timing = data.frame(age, size = fish(age + c(0.1, 0.7))),
      misaged = data.frame(age = age + sample(-1:1, 150, TRUE, c(1, 3, 1)), size = fish(age)),
      cut_off = subset(simulate_growth(250, 0), size > 2.5),
      departure = data.frame(age, size = fish(age) * rep(c(0.97, 1.03), 4)[age])
    )
  })
  for (fault in names(samples)) {
    fit <- seeded(growth_dimorphism(size ~ age, samples[[fault]]))
    expect_equal(explanations(fit)$fault[[1]], fault)
    expect_lt(fit$p_dimorphic, 0.75)
  }
})

test_that("rounding and errors in age are kept out of the scatter", {
  data <- seeded(simulate_growth(300, 0, sigma = 0.2, ages = c(3, 50)))
  fit <- seeded(growth_dimorphism(round(size * 2) / 2 ~ age, data))
  expect_equal(fit$precision, 0.5)
  expect_lt(fit$p_dimorphic, 0.75)
  expect_near(coef(fit)[["sigma"]], 0.2, 0.025)
  expect_match(printed(fit), "steps of 0.5")

  data <- seeded(simulate_growth(300, 0, sigma = 0.03, ages = c(1, 30)))
  data$age <- data$age + seeded(rnorm(300, 0, 0.5), 2)
  fit <- seeded(growth_dimorphism(size ~ age, data, age_error = 0.5))
  expect_near(coef(fit)[["sigma"]], 0.03, 0.012)
  expect_equal(coef(seeded(update(fit, data = cbind(data, sd = 0.5), age_error = sd))), coef(fit))
  expect_refusal(update(fit, age_error = -1), "argument", "negative")
  expect_refusal(update(fit, method = "split"), "argument", "Only the default method")
})

test_that("covariates keep two lakes from passing for two sexes", {
  data <- seeded(simulate_growth(120, 0, sigma = 0.05, power = 1))
  data$lake <- c("north", "south")
  data$size <- data$size * c(1, 1.3)
  expect_gt(seeded(growth_dimorphism(size ~ age, data))$p_dimorphic, 0.95)
  fit <- seeded(growth_dimorphism(size ~ age, data, covariates = ~lake))
  expect_lt(fit$p_dimorphic, 0.75)
  expect_near(coef(fit)[["effect_lakesouth"]], log(1.3), 0.025)
  sizes <- predict(fit, data.frame(age = 40, lake = c("north", "south")))$estimate
  expect_near(sizes[1:2] / (2.78 * (1 - 0.91 * exp(-0.0926 * 40))), c(1, 1.3), 0.04)
  expect_near(sd(residuals(fit) / fitted(fit)), 0.05, 0.01)

  expect_refusal(update(fit, covariates = ~ I(0 * age)), "data", "same in every row")
  expect_refusal(update(fit, sex = rep(c("F", "M"), 60)), "data", "match the known sexes")
})

test_that("a season's amplitude and peak are recovered", {
  age <- seeded(runif(200, 0.3, 5))
  bent <- age + 0.8 * sin(2 * pi * (age - 0.3)) / (2 * pi)
  data <- data.frame(age, size = 50 * (1 - 0.9 * exp(-0.5 * bent)) * seeded(rnorm(200, 1, 0.02), 2))
  fit <- seeded(growth_dimorphism(size ~ age, data, seasonal = TRUE))
  expect_near(coef(fit)[c("season_amplitude", "season_peak")], c(0.8, 0.3), c(0.15, 0.03))
  expect_near(sd(residuals(fit) / fitted(fit)), 0.02, 0.003)
  expect_refusal(update(fit, . ~ round(age)), "data", "times of year")
})

test_that("known sexes have their own parameters, in a formula too", {
  data <- seeded(simulate_growth(300, sigma = 0.1))
  own <- function(sex) {
    start <- list(L = 3, K = 0.1, t0 = -1)
    coef(nls(size ~ L * (1 - exp(-K * (age - t0))), data[data$sex == sex, ], start))
  }
  for (curve in list("von_bertalanffy", ~ L * (1 - exp(-K * (age - t0))))) {
    found <- coef(seeded(growth_dimorphism(size ~ age, data, curve, sex)))
    expect_near(found[c("L_female", "K_female", "t0_female")], own("F"), c(0.01, 0.002, 0.1))
    expect_near(found[c("L_male", "K_male", "t0_male")], own("M"), c(0.02, 0.002, 0.1))
    expect_false("share_large" %in% names(found))
  }
})

test_that("one sex gives few claims, whatever the scatter", {
  scatters <- list(
    list(),
    list(sigma = 0.12, power = 1),
    list(scatter = "skewed"),
    list(scatter = "heavy_tailed")
  )
  studies <- seeded(lapply(scatters, function(scatter) {
    do.call(growth_power, c(list(n = 60, effect = 0, samples = 25), scatter))
  }))
  studies <- do.call(rbind, studies)
  expect_lte(mean(studies$claims), 0.05)
  expect_gte(mean(studies$coverage), 0.95)
})

test_that("a sample without dimorphism has an interval that starts at no difference", {
  fit <- seeded(growth_dimorphism(size ~ age, simulate_growth(100, effect = 0)))
  expect_identical(dimorphism(fit)$lower, c(1, 0))
  expect_gt(ratio_of(fit)$upper, 1.03)
  expect_near(mean(fit$draws[, "dimorphic"]), fit$p_dimorphic, 0.01)
  expect_match(
    printed(fit),
    "(No evidence that|cannot tell whether) the sexes differ.*could still grow"
  )
})

test_that("flat-topped scatter is not taken for two sexes, however large the sample", {
  data <- seeded(simulate_growth(3000, 0, sigma = 0.08, power = 1, scatter = function(n) {
    rnorm(n, c(-0.8, 0.8))
  }))
  fit <- suppressWarnings(
    seeded(growth_dimorphism(size ~ age, data, chains = 2, draws = 500)),
    classes = "dimorphia_warning"
  )
  expect_gt(diff(fit$hypotheses$log_evidence[1:2]), 2)
  expect_lt(fit$p_dimorphic, 0.75)
})

test_that("a curve of the wrong shape is not taken for two sexes", {
  age <- seeded(runif(200, 1, 40))
  data <- data.frame(
    age,
    size = (3 * (1 - exp(-0.5 * age)) + 0.04 * age) * seeded(rlnorm(200, 0, 0.03), 2)
  )
  expect_warning(
    fit <- suppressWarnings(
      seeded(growth_dimorphism(size ~ age, data)),
      classes = "dimorphia_warning_mixing"
    ),
    class = "dimorphia_warning_misfit"
  )
  expect_lt(fit$p_dimorphic, 0.25)
  expect_match(printed(fit), "cannot tell.*wrong shape")
})

test_that("units, the origin of age and the order of rows change nothing", {
  changed <- transform(two_sexes, size = size * 3280.84, age = age * 365.25 + 70)[150:1, ]
  fit <- seeded(growth_dimorphism(size ~ age, changed))
  expect_equal(
    dimorphism(fit)[1:3] / c(1, 3280.84),
    dimorphism(mixture_fit)[1:3],
    tolerance = 1e-10
  )
  expect_equal(rev(fit$data$p_larger), mixture_fit$data$p_larger, tolerance = 1e-8)
  for (unit in c(1e-45, 1e45)) {
    fit <- seeded(growth_dimorphism(I(size * unit) ~ I(age * unit), two_sexes))
    expect_equal(ratio_of(fit), ratio_of(mixture_fit), tolerance = 1e-10)
    expect_equal(fit$data$p_larger, mixture_fit$data$p_larger, tolerance = 1e-8)
  }
})

test_that("every built-in curve, and a formula, recovers its own ratio", {
  cases <- list(
    list("logistic", c(L = 2000, q = 2.2, k = -0.46)),
    list("richards", c(L = 2000, A = 4, K = 0.3, nu = 0.4)),
    list("gompertz", c(L = 2000, A = 3, K = 0.25)),
    list(~ top * age / (half + age), c(top = 2000, half = 3)),
    list(~ top * (1 - exp(-(age / scale)^shape)), c(top = 2000, scale = 8, shape = 1.5))
  )
  for (case in cases) {
    male <- replace(case[[2]], 1, 3000)
    data <- seeded(simulate_growth(
      100,
      1,
      case[[1]],
      case[[2]],
      male,
      sigma = 0.07,
      power = 1,
      ages = c(0.5, 35)
    ))
    fit <- seeded(growth_dimorphism(size ~ age, data, case[[1]]))
    answer <- dimorphism(fit, level = 0.99)
    expect_covers(answer["ratio", ], 1.5)
    expect_covers(answer["difference", ], 1000)
    expect_gt(answer["ratio", "lower"], 1.3)
  }
})

test_that("known sexes sharpen the answer and name the larger sex", {
  known <- seeded(growth_dimorphism(size ~ age, two_sexes, sex = sex))
  expect_covers(ratio_of(known), 3.79 / 2.78)
  expect_match(printed(known), "males grow about")
  expect_identical(known$data$p_female, as.double(two_sexes$sex == "F"))

  # Only some adult females are recognised, as medullary bone would have it.
  partial <- transform(two_sexes, sex = ifelse(sex == "F" & age > 42, "F", NA))
  fit <- seeded(growth_dimorphism(size ~ age, partial, sex = sex))
  expect_equal(glance(fit)$larger_sex, "M")
  expect_equal(rownames(sex_ratio(fit)), "female")
  expect_covers(sex_ratio(fit), 0.5)
  expect_near(fit$data$p_female, 1 - fit$data$p_larger, 0.01)
  sizes <- predict(fit, data.frame(age = 40))
  expect_covers(sizes[sizes$sex == "male", ], 3.79 * (1 - 0.94 * exp(-0.0695 * 40)))

  flipped <- seeded(growth_dimorphism(
    size ~ age,
    two_sexes,
    sex = as.integer(sex == "M"),
    female = 1
  ))
  expect_match(printed(flipped), "females grow about")
})

test_that("one sexed hatchling leaves the ratio as it was, and the larger sex open", {
  data <- transform(two_sexes, sex = ifelse(age == min(age), "F", NA))
  fit <- seeded(growth_dimorphism(size ~ age, data, sex = sex))
  expect_near(ratio_of(fit), unlist(ratio_of(mixture_fit)), 0.03)
  expect_match(printed(fit), "do not settle which is the larger")
})

test_that("sexes that differ only in timing keep a ratio of one", {
  data <- seeded(simulate_growth(300, male = c(L = 2.78, A = 0.91, K = 0.14), sigma = 0.1))
  fit <- seeded(growth_dimorphism(size ~ age, data, sex = sex))
  expect_covers(ratio_of(fit), 1)
  expect_lt(dimorphism(fit, age = 10)$p_dimorphic[1], 0.5)
  expect_match(printed(fit), "do differ while they grow")
})

test_that("a sample that stops short of the asymptote says so", {
  young <- seeded(simulate_growth(80, effect = 0, sigma = 0.08, ages = c(1, 10)))
  fit <- seeded(growth_dimorphism(size ~ age, young))
  expect_match(printed(fit), "does not reach the asymptote")
  expect_false(glance(fit)$reaches_asymptote)
  expect_true(glance(mixture_fit)$reaches_asymptote)

  informed <- seeded(growth_dimorphism(
    size ~ age,
    young,
    priors = list(L = prior_uniform(2.7, 2.9))
  ))
  expect_near(confint(informed, "L_small"), 2.78, 0.35)
})

test_that("priors on the ratio and the share are used", {
  priors <- list(log_ratio = prior_uniform(0.2, 0.25), share_large = prior_beta(900, 600))
  draws <- as.matrix(seeded(growth_dimorphism(size ~ age, two_sexes, priors = priors)))
  expect_near(log(draws[draws[, "dimorphic"] == 1, "ratio"]), 0.225, 0.025 + 1e-12)
  expect_near(mean(draws[, "share_large"]), 0.6, 0.02)
})

test_that("real fish of one sex give at most one claim, and hidden sexes agree with known ones", {
  known <- list(
    black_drum = c(1.001, 1.051),
    ocean_perch = c(1.06, 1.088),
    white_grunt = c(1.091, 1.145),
    croaker = c(1.038, 1.404)
  )
  claims <- 0
  for (name in names(known)) {
    fish <- real_data(name)
    hidden <- ratio_of(seeded(growth_dimorphism(size ~ age, fish)))
    expect_true(hidden$lower <= known[[name]][2] && hidden$upper >= known[[name]][1], label = name)
    for (one_sex in split(fish, fish$sex)) {
      claims <- claims + (seeded(growth_dimorphism(size ~ age, one_sex))$p_dimorphic > 0.75)
    }
  }
  expect_lte(claims, 1)
})

test_that("hauls neither make the bonito dimorphic nor hide the pinfish's sexes", {
  ratio <- function(fish) suppressWarnings(ratio_of(seeded(growth_dimorphism(size ~ age, fish))))
  expect_lt(ratio(real_data("bonito"))$p_dimorphic, 0.75)
  expect_covers(
    ratio(transform(real_data("pinfish"), size = size * ifelse(sex %in% "F", 1.2, 1))),
    1.17
  )
})

test_that("the dinosaurs fit cleanly, and none is shown to be dimorphic", {
  for (name in c("maiasaura", "psittacosaurus", "tyrannosaurus")) {
    expect_no_warning(
      fit <- seeded(growth_dimorphism(
        mass ~ age,
        real_data(name)[c("age", "mass")],
        curve = "logistic"
      ))
    )
    expect_covers(ratio_of(fit), 1)
    expect_gt(ratio_of(fit)$upper, 1.2)
  }
})
