bones <- withr::with_seed(1, simulate_bones())
others <- withr::with_seed(2, simulate_bones(40))
linear <- sex_model(sex ~ ., bones, estimator = "classic")

test_that("the classic discriminants equal MASS's, fitted and left out, at any prior", {
  for (method in c("lda", "qda")) {
    model <- sex_model(sex ~ ., bones, method, estimator = "classic")
    peer <- getExportedValue("MASS", method)
    for (prior in c(0.5, 0.2)) {
      priors <- c(prior, 1 - prior)
      expected <- predict(peer(sex ~ ., bones, prior = priors), others)$posterior[, "F"]
      expect_alike(predict(model, others, prior)$p_female, expected, 1e-9)
    }
    refit <- function(i) {
      predict(peer(sex ~ ., bones[-i, ], prior = c(0.5, 0.5)), bones[i, ])$posterior[, "F"]
    }
    expect_alike(cross_validate(model)$predictions$p_female, sapply(1:120, refit), 1e-9)
  }
  expect_equal(linear$method, "lda")
  expect_equal(
    coef(update(linear, . ~ X1)),
    coef(sex_model(formula = sex ~ X1, data = bones, shrinkage = 0))
  )
})

test_that("the summary's tests and equation are the textbook's", {
  found <- summary(linear)
  wilks <- summary(manova(as.matrix(bones[-1]) ~ bones$sex), test = "Wilks")$stats[1, ]
  expect_alike(unlist(found$wilks[c("lambda", "F", "df1", "df2", "p_value")]), wilks[2:6], 1e-9)

  covariances <- lapply(split(bones[-1], bones$sex), var)
  pooled <- (39 * covariances$F + 79 * covariances$M) / 118
  m <- 118 * log(det(pooled)) - 39 * log(det(covariances$F)) - 79 * log(det(covariances$M))
  expect_alike(found$bartlett$chisq, m * (1 - (1 / 39 + 1 / 79 - 1 / 118) * 64 / 36), 1e-9)
  expect_equal(found$bartlett$df, 15)

  equation <- found$equation
  expect_alike(abs(equation$coefficients), abs(MASS::lda(sex ~ ., bones)$scaling[, 1]), 1e-9)
  scores <- as.matrix(others[-1]) %*% equation$coefficients + equation$constant
  expect_equal(c(ifelse(scores > found$sectioning_point, "M", "F")), predict(linear, others)$sex)

  males <- bones$X2[bones$sex == "M"]
  row <- subset(found$descriptives, measurement == "X2" & sex == "M")
  expect_alike(
    unlist(row[c("n", "mean", "min", "max", "sd")]),
    c(80, mean(males), range(males), sd(males))
  )
})

test_that("logistic regression equals glm, and stays finite under separation", {
  model <- update(linear, method = "logistic")
  peer <- glm(sex == "F" ~ ., binomial, bones)
  expect_alike(coef(model), coef(peer), 1e-6)
  expect_alike(predict(model, others, 1 / 3)$p_female, predict(peer, others, "response"), 1e-6)

  apart <- transform(bones, X1 = X1 + 30 * (sex == "M"))
  expect_message(model <- update(model, data = apart), "Separation")
  expect_lt(max(abs(coef(model)[-1])), 5)
  expect_equal(predict(model)$sex, bones$sex)
})

test_that("a specimen with gaps is sexed from its margin", {
  for (method in c("lda", "qda", "logistic")) {
    model <- sex_model(sex ~ ., bones, method, estimator = "classic")
    few <- predict(update(model, . ~ X2 + X5), others)
    gappy <- predict(model, transform(others, X1 = NA, X3 = NA, X4 = NA))
    expect_equal(gappy[1:7], few[1:7], ignore_attr = TRUE)
  }
})

test_that("a reference with gaps has the maximum-likelihood means", {
  # With gaps in one column the likelihood factors, so a regression gives the answer.
  gappy <- transform(bones[1:3], X2 = replace(X2, X1 > 51, NA))
  regression <- lm(X2 ~ X1 + sex, gappy)
  expected <- predict(regression, aggregate(X1 ~ sex, gappy, mean))
  model <- sex_model(sex ~ ., gappy, estimator = "classic")
  expect_alike(model$means[, "X2"], expected, 1e-7)
  expect_equal(nobs(model), 120)
})

test_that("typicality is Hotelling's, and the expected accuracy comes true", {
  pooled <- linear$within$F
  tail <- function(sex, n) {
    distance <- mahalanobis(others[-1], linear$means[sex, ], pooled) * n / (n + 1)
    pf(distance * 114 / (118 * 5), 5, 114, lower.tail = FALSE)
  }
  expect_alike(predict(linear, others)$typicality, pmax(tail("F", 40), tail("M", 80)), 1e-9)

  withr::local_seed(3)
  new <- transform(simulate_bones(3000), X5 = NA)
  both <- replicate(40, {
    found <- predict(sex_model(sex ~ ., simulate_bones(60)), new)
    c(found$expected_accuracy[1], mean(tapply(found$sex == new$sex, new$sex, mean)))
  })
  expect_near(mean(both[1, ]), mean(both[2, ]), 0.025)
})

test_that("more measurements than specimens are shrunk, and give honest odds", {
  withr::local_seed(4)
  wide <- simulate_bones(30, 60)
  expect_message(classic <- sex_model(sex ~ ., wide, estimator = "classic"), "shrunk")
  new <- simulate_bones(600, 60)
  for (model in list(classic, sex_model(sex ~ ., wide))) {
    expect_lt(log_loss(suppressWarnings(predict(model, new, 1 / 3))$p_female, new$sex), 0.636)
  }

  noise <- replicate(20, {
    model <- suppressMessages(sex_model(sex ~ ., simulate_bones(30, 60, shift = 0)))
    unlist(cross_validate(model, folds = 5, repeats = 1)[c("accuracy", "log_loss")])
  })
  expect_near(rowMeans(noise), c(0.5, 0.72), 0.08)
})

test_that("no method depends on units or row order, with or without gaps", {
  withr::local_seed(5)
  gappy <- with_gaps(bones, 0.1)
  new <- with_gaps(others)
  rescale <- function(data) transform(data, X1 = X1 * 1000, X2 = X2 / 25.4)
  for (method in c("lda", "qda", "logistic", "network")) {
    expected <- predict(sex_model(sex ~ ., gappy, method), new)$p_female
    changed <- sex_model(sex ~ ., rescale(gappy)[sample(120), ], method)
    expect_alike(predict(changed, rescale(new))$p_female, expected, 1e-4)
  }
})

test_that("another population is flagged, and recentring at its known sex ratio mends it", {
  howells <- sexed_bones("howells")
  is_andaman <- howells$population == "ANDAMAN"
  model <- sex_model(reformulate(cranial, "sex"), howells[!is_andaman, ])
  andaman <- howells[is_andaman, ]
  expect_warning(plain <- predict(model, andaman), class = "dimorphia_warning_unlike")
  expect_false(anyNA(plain$flag))
  moved <- predict(model, andaman, prior_female = 0.5, recentre = TRUE)
  expect_lt(mean(plain$sex == andaman$sex), 0.6)
  expect_gte(mean(moved$sex == andaman$sex), 0.86)
  expect_no_warning(predict(linear, others[others$sex == "M", ]))
})

test_that("the whole of Goldman's skeletons are used", {
  goldman <- sexed_bones("goldman")
  model <- suppressWarnings(suppressMessages(sex_model(reformulate(limb, "sex"), goldman)))
  expect_equal(nobs(model), sum(rowSums(!is.na(goldman[limb])) > 0))
  expect_gt(seeded(cross_validate(model, repeats = 1))$accuracy, 0.85)
})

test_that("the sex ratio of measurements maximises the mixture's likelihood", {
  ratio <- seeded(sex_ratio(linear, others, same_population = TRUE))
  ratios <- predict(linear, others)$likelihood_ratio
  best <- optimize(function(p) sum(log(p * ratios + 1 - p)), 0:1, maximum = TRUE, tol = 1e-9)
  expect_near(ratio$estimate, best$maximum, 1e-6)
  expect_covers(ratio, 1 / 3)
})

test_that("bad measurements get an error or a flag that names the cause", {
  fit <- function(...) sex_model(sex ~ ., transform(bones, ...))
  expect_refusal(
    sex_model(sex ~ ., bones[1:5, ], "logistic", estimator = "classic"),
    "too_few_rows",
    "5 measurements to 5"
  )
  expect_refusal(fit(sex = "F"), "one_sex", "both sexes")
  expect_refusal(fit(X3 = 4.5), "data", "`X3` does not vary")
  expect_refusal(fit(X3 = 4.5 + (sex == "M")), "constant", "`X3` does not vary within")
  expect_refusal(fit(X4 = X2), "aliased", "`X4` is a duplicate of `X2`")
  expect_refusal(fit(X4 = X1 + 2 * X2), "aliased", "`X4` duplicates")
  expect_refusal(fit(X2 = sub(".", ",", round(X2, 1), fixed = TRUE)), "data", "X2")
  expect_refusal(fit(X2 = replace(X2, 7, "c. 40")), "data", "c. 40")
  expect_refusal(fit(X2 = replace(X2, 7, 5.1)), "slip", "Row 7")

  expect_message(found <- predict(linear, others[-2]), "no column for `X1`")
  expect_equal(found$observed, rep(4, 40))
  blank <- predict(linear, rbind(others[1, ], NA), prior_female = 0.3)[2, ]
  expect_equal(
    as.list(blank[c("p_female", "sex", "flag")]),
    list(p_female = 0.3, sex = NA_character_, flag = "nothing measured")
  )
  expect_warning(found <- predict(linear, transform(others, X3 = X3 / 10)), "10 times too small")
  expect_equal(unique(found$flag), "other units")
})

test_that("each method prints, plots, simulates and survives saving", {
  for (method in c("lda", "qda", "logistic", "network")) {
    model <- unserialize(serialize(sex_model(sex ~ ., bones, method), NULL))
    expect_match(printed(summary(model)), "40 females and 80 males.*Wilks")
    for (type in names(sex_plots(model))) {
      expect_no_warning(ggplot2::ggplot_build(ggplot2::autoplot(model, type)))
    }
    drawn <- simulate(model, females = 500, males = 500, seed = 1)
    expect_near(tapply(drawn$X5, drawn$sex, mean), tapply(bones$X5, bones$sex, mean), 0.3)
  }
})
