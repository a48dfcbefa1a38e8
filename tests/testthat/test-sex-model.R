paper <- ordinal_fixture("paper_downstream.json")
terry <- transform(
  ordinal_fixture("b_terry3_missing.csv"),
  sex = c("female", "Male")[male + 1],
  male = NULL
)
model <- suppressMessages(sex_model(sex ~ ., terry, estimator = "classic"))
weak <- published_sex_model(list(T1 = c(0, 0.25, 0.35, 0.6), T2 = c(0, 0.25, 0.35, 0.6)), 0.6, 0.5)

test_that("the Terry model gives the paper's posteriors under every pattern of gaps", {
  cases <- paper$posterior_prior_half
  bones <- as.data.frame(sapply(c("VA", "SPC", "MA"), function(trait) {
    sapply(cases, function(case) case[[trait]] %||% NA)
  }))
  found <- predict(terry_model(), bones)
  expect_near(found$p_female, sapply(cases, `[[`, "p_female"), 1e-4)
  expect_near(
    found$likelihood_ratio / sapply(cases, function(case) case$lik_F / case$lik_M),
    1,
    5e-4
  )
  expect_equal(found$sex[c(1, 2, 12)], c("F", "M", NA))
  expect_equal(
    predict(terry_model(), c(VA = "f? ", SPC = "M?", MA = "")),
    found[6, ],
    ignore_attr = TRUE
  )
  expect_equal(predict(terry_model(2), bones[6, ]), found[6, ])
  expect_equal(predict(terry_model(), read.csv(text = "VA,SPC,MA\nF,F,F")), found[1, ])
  odds <- found$likelihood_ratio / 9
  expect_equal(predict(terry_model(), bones, prior_female = 0.1)$p_female, odds / (1 + odds))
  expect_equal(
    predict(terry_model(), bones[1:3, ], threshold = 0.95)$sex,
    c("F", "M", "indeterminate")
  )
  expect_message(predict(terry_model(), bones[1:2]), "no column for `MA`")
  expect_refusal(predict(terry_model(), c(VA = 9, SPC = 1, MA = 1)), "new_score", "`VA`.*is 9")
  expect_refusal(predict(terry_model(), c(VA = 1, spc = 1)), "formula", "Upper and lower case")
})

test_that("a classic probit is mvord's, and the same as one built from its figures", {
  peer <- ordinal_fixture("fits.json")$b_terry3_missing
  expect_near(
    tidy(model)$estimate,
    unlist(peer[c("thresholds", "coefficients", "error_par")]),
    1e-5
  )
  rebuilt <- published_sex_model(
    lapply(thresholds(model), `+`, 1),
    coef(model)[3:1, 1] + 1,
    model$correlation[3:1, 3:1],
    female_means = 1
  )
  expect_equal(c(predict(rebuilt, terry))[1:4], c(predict(model, terry))[1:4], tolerance = 1e-6)
  expect_equal(
    predict(unserialize(serialize(model, NULL)))[TRUE, ],
    predict(model, terry)[model$reference$rows, ]
  )
  expect_refusal(published_sex_model(list(a = 2:1), 1), "argument", "rising order")
  expect_refusal(
    published_sex_model(list(a = 0, b = 0, c = 0), 1, c(0.9, 0.9, -0.9)),
    "argument",
    "positive definite"
  )
  expect_refusal(cross_validate(rebuilt), "argument", "published model")
})

test_that("a covariate is allowed for, and averaged over where it is unknown", {
  skulls <- ordinal_fixture("d_five_age.csv")
  aged <- sex_model(male ~ ., skulls, covariates = ~age, female = 0, estimator = "classic")
  peer <- ordinal_fixture("fits.json")$d_five_age
  expect_near(coef(aged), unlist(peer$coefficients), 1e-5)
  as_numbers <- as.data.frame(lapply(skulls, function(x) as.double(as.character(x))))
  expect_equal(coef(update(aged, data = as_numbers, method = "probit")), coef(aged))
  expect_equal(sex_model(male ~ ., as_numbers, "probit", female = 0)$method, "joint")
  partly <- transform(skulls, orbit = as.integer(orbit))
  expect_refusal(sex_model(male ~ ., partly, female = 0), "argument", "`orbit` are ordinal")
  expect_refusal(
    sex_model(male ~ age, skulls, "probit", female = 0),
    "data",
    "needs ordinal scores"
  )
  logged <- sex_model(male ~ nuchal, skulls, covariates = ~ log(age), female = 0)
  expect_equal(
    dimnames(coef(update(logged, . ~ . + orbit))),
    list(c("nuchal", "orbit"), c("male", "log(age)"))
  )
  one <- skulls[2, ]
  expect_refusal(predict(aged, transform(one, age = 1e300)), "data", "`age` is infinite or extreme")
  likelihood <- function(male, age) {
    cuts <- function(shift) {
      mapply(
        function(cuts, score) c(-Inf, cuts, Inf)[as.integer(score) + shift],
        thresholds(aged),
        one[3:7]
      )
    }
    means <- cbind(male, age) %*% t(coef(aged))
    mean(rectangle_probability(
      -sweep(means, 2, cuts(0)),
      -sweep(means, 2, cuts(1)),
      aged$correlation
    ))
  }
  expect_alike(
    predict(aged, one)$likelihood_ratio,
    likelihood(0, one$age) / likelihood(1, one$age),
    1e-6
  )
  expect_alike(
    predict(aged, transform(one, age = NA))$likelihood_ratio,
    likelihood(0, skulls$age) / likelihood(1, skulls$age),
    0.01
  )
  expect_near(
    coef(sex_model(sex ~ ., simulate(aged, 1, 1, 5000, 5000), covariates = ~age))[, 1],
    coef(aged)[, 1],
    0.08
  )
})

test_that("small samples, separation and duplicates give finite, sound models", {
  every <- expand.grid(VA = 1:5, SPC = 1:5, MA = 1:5)
  every[] <- lapply(every, function(code) c("F", "F?", "?", "M?", "M")[code])
  for (seed in 1:40) {
    few <- simulate(terry_model(), females = 3 + seed, males = 3 + seed, seed = seed)
    if (seed %% 4 == 0) {
      few$MA <- few$SPC
    }
    for (method in c("probit", "logistic")) {
      estimator <- if (seed %% 3 == 0) "classic"
      small <- expect_no_warning(suppressMessages(sex_model(
        sex ~ .,
        few,
        method,
        estimator = estimator
      )))
      found <- suppressWarnings(predict(small, every))
      expect_true(all(is.finite(log(found$likelihood_ratio))) && max(abs(coef(small))) < 30)
      expect_equal(found$sex[c(1, 125)], c("F", "M"))
    }
    expect_gt(min(eigen(suppressMessages(sex_model(sex ~ ., few))$correlation)$values), 0.009)
  }
  lacking <- simulate(terry_model(2), females = 347, males = 427, seed = 1)
  lacking <- lacking[lacking$SPC != "?", ]
  expect_message(classic <- sex_model(sex ~ ., lacking, estimator = "classic"), "No subject scores")
  for (full in list(classic, sex_model(sex ~ ., lacking))) {
    middle <- predict(full, data.frame(VA = NA, SPC = c("F?", "?", "M?")))$p_female
    expect_true(!is.unsorted(rev(middle)) && abs(middle[[2]] - 0.44) < 0.2)
  }
})

test_that("logistic regression is glm's, with the paper's selection by BIC", {
  numbers <- data.frame(lapply(terry[1:3], as.integer), female = terry$sex == "female")
  chosen <- suppressMessages(sex_model(
    sex ~ .,
    terry,
    "logistic",
    select = "bic",
    estimator = "classic"
  ))
  expect_near(
    chosen$selection$BIC,
    unlist(paper$b_complete_cases_BIC)[chosen$selection$traits],
    1e-5
  )
  expect_alike(coef(chosen), coef(glm(female ~ SPC + MA, binomial, numbers)), 1e-5)
  alone <- glm(female ~ MA, binomial, numbers)
  found <- predict(chosen, data.frame(VA = 1, SPC = NA, MA = 3), prior_female = mean(alone$y))
  expect_alike(found$p_female, predict(alone, data.frame(MA = 3), type = "response"), 1e-5)
})

test_that("cross-validation refits without what it holds out", {
  sample <- cbind(simulate(weak, females = 25, males = 20, seed = 3), site = 1:3)
  for (method in c("probit", "logistic")) {
    fitted <- suppressMessages(sex_model(
      sex ~ T1 + T2,
      sample,
      method,
      select = if (method == "logistic") "bic" else "none"
    ))
    without <- function(rows) {
      predict(suppressMessages(update(fitted, data = sample[-rows, ])), sample[rows, ])$p_female
    }
    loo <- cross_validate(fitted)
    by_hand <- vapply(1:45, without, 1)
    expect_near(loo$predictions$p_female, by_hand, 1e-4)
    expect_near(loo$log_loss, -mean(log(ifelse(sample$sex == "F", by_hand, 1 - by_hand))), 1e-4)
    expect_near(
      loo$accuracy_male,
      mean(
        (by_hand < 0.5 - 1e-9) +
          (abs(by_hand - 0.5) < 1e-9) / 2 +
          0 * ifelse(sample$sex == "M", 1, NA),
        na.rm = TRUE
      ),
      1e-9
    )
    expect_near(
      cross_validate(fitted, groups = site)$predictions$p_female,
      unsplit(lapply(split(1:45, sample$site), without), sample$site),
      1e-4
    )
    expect_equal(seeded(cross_validate(fitted, folds = 45, repeats = 2))$log_loss, loo$log_loss)
    expect_identical(
      seeded(cross_validate(fitted, "632plus", threads = 1)),
      seeded(cross_validate(fitted, "632plus", threads = 2))
    )
  }
  expect_refusal(cross_validate(fitted, groups = sex), "failed", "lack a sex")

  pubes <- ordinal_fixture("a_terry2.csv")
  logistic <- sex_model(male ~ ., pubes, "logistic", female = 0, estimator = "classic")
  expected <- paper$a_terry2_logistic_accuracy
  expect_near(cross_validate(logistic, prior_female = 347 / 774)$accuracy, expected$loo, 1e-8)
  expect_near(
    seeded(cross_validate(logistic, "632plus", prior_female = 347 / 774))$accuracy,
    expected$e632plus,
    4 * expected$e632plus_sd
  )
})

test_that("selection among many traits of pure noise is reported as chance", {
  accuracies <- vapply(
    1:6,
    function(seed) {
      noise <- seeded(data.frame(sex = c("F", "M"), matrix(sample(5, 60 * 20, TRUE), 60)), seed)
      seeded(cross_validate(
        suppressMessages(sex_model(sex ~ ., noise, "logistic", select = "bic")),
        folds = 5,
        repeats = 1
      ))$accuracy
    },
    1
  )
  expect_near(mean(accuracies), 0.5, 0.06)
})

test_that("the sex ratio is the paper's, and by default allows for the reference sample", {
  assemblage <- ordinal_fixture("c_weak_test.csv")
  exact <- sex_ratio(weak, assemblage, same_population = TRUE)
  expect_near(exact, unlist(paper$c_weak_test_true_parameters), c(1e-6, 0.002, 0.002))
  expect_equal(attr(exact, "cases"), predict(weak, assemblage, prior_female = exact$estimate))
  fitted <- sex_model(male ~ ., ordinal_fixture("c_weak.csv"), female = 0)
  wide <- seeded(sex_ratio(fitted, assemblage, interval = "bootstrap", threads = 1))
  narrow <- sex_ratio(fitted, assemblage, interval = "normed_likelihood")
  expect_identical(wide, seeded(sex_ratio(fitted, assemblage, interval = "bootstrap", threads = 2)))
  # Coverage of 87% where 95% was meant implies an interval 1.96 / 1.51 times too short.
  expect_near((wide$upper - wide$lower) / (narrow$upper - narrow$lower), 1.3, 0.15)
  # Laplace's method and the bootstrap are two routes to the same interval.
  expect_near(sex_ratio(fitted, assemblage, same_population = TRUE), unlist(wide), 0.05)

  certain <- published_sex_model(list(trait = 20), 40)
  expect_near(
    sex_ratio(certain, data.frame(trait = rep(2, 30)), same_population = TRUE),
    c(0, 0, qbeta(0.95, 1, 31)),
    1e-3
  )
  expect_near(
    sex_ratio(certain, data.frame(trait = rep(1:2, 15)), same_population = TRUE),
    c(0.5, qbeta(c(0.025, 0.975), 16, 16)),
    1e-3
  )
  expect_refusal(sex_ratio(weak, data.frame(T1 = NA, T2 = NA)), "data", "No specimen")
})

test_that("the real pelvis data are sexed about as well by either method", {
  hips <- real_data("bruzek", "pelvis")
  scales <- lapply(hips[7:17], function(x) if ("0" %in% x) c("F", "0", "M") else c("f", "i", "m"))
  expect_refusal(sex_model(Sex ~ PrSu1 + CArc, hips), "score_order", "`PrSu1`")
  for (method in c("probit", "logistic")) {
    fitted <- suppressMessages(sex_model(
      reformulate(names(scales), "Sex"),
      hips,
      method,
      levels = scales
    ))
    expect_gt(seeded(cross_validate(fitted, "kfold", repeats = 1))$accuracy, 0.95)
  }
})

test_that("a bad reference sample is refused by name", {
  expect_refusal(
    suppressMessages(sex_model(sex ~ ., terry[terry$sex == "Male", ])),
    "one_sex",
    "0 females"
  )
  expect_refusal(
    sex_model(sex ~ VA + one, cbind(terry, one = ordered(1))),
    "data",
    "`one` does not vary"
  )
  expect_refusal(
    suppressMessages(sex_model(sex ~ ., transform(terry, MA = replace(MA, sex == "Male", NA)))),
    "one_sex",
    "`MA` was recorded in one sex"
  )
  expect_refusal(sex_model(sex ~ VA * SPC, terry), "formula", "sum of")
  expect_refusal(sex_model(male ~ ., ordinal_fixture("a_terry2.csv")), "data", "female = 1")
  expect_message(
    sex_model(sex ~ VA, transform(terry[!is.na(terry$VA), ], sex = replace(sex, 2, "?"))),
    "1 row with no sex: 2"
  )
})

test_that("the printouts lead with the answer, and the plots show the model", {
  expect_snapshot(terry_model(2))
  expect_match(
    printed(summary(model)),
    "^Ordinal probit model of sex from VA, SPC and MA.*Residual correlations"
  )
  bars <- ggplot2::layer_data(ggplot2::autoplot(weak), 1)
  expect_alike(
    sort(unique(round(bars$y, 9))),
    sort(unique(round(
      c(
        diff(pnorm(c(-Inf, 0, 0.25, 0.35, 0.6, Inf))),
        diff(pnorm(c(-Inf, 0, 0.25, 0.35, 0.6, Inf), 0.6))
      ),
      9
    )))
  )
  expect_equal(
    sum(ggplot2::layer_data(ggplot2::autoplot(model, "probabilities"), 1)$count),
    nobs(model)
  )
  validation <- cross_validate(
    sex_model(sex ~ ., simulate(weak, females = 3000, males = 3000, seed = 1)),
    "loo"
  )
  expect_match(
    printed(validation),
    "^6[0-9][.][0-9]% \\(6.* to 6.*\\) of 6,000 specimens are sexed correctly"
  )
  points <- ggplot2::layer_data(ggplot2::autoplot(validation), 3)
  expect_near(plogis(points$y), plogis(points$x), 0.03)
  lopsided <- sex_model(sex ~ ., simulate(weak, females = 2000, males = 8000, seed = 1))
  points <- ggplot2::layer_data(ggplot2::autoplot(seeded(cross_validate(lopsided, repeats = 1))), 3)
  expect_near(plogis(points$y), plogis(points$x), 0.03)
})
