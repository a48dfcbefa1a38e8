# Four latent traits with correlations of a half, of which the first two may be cut into scores.
gaps <- c(1.4, 1, 1.6, 0.8)
within <- 0.5 + diag(0.5, 4)
cuts <- c(0, 0.7, 1.4)
simulate_latent <- function(n, share = 0.5, shift = 0, scores = 1:2) {
  sex <- rep(c("F", "M"), c(round(n * share), n - round(n * share)))
  z <- matrix(rnorm(4 * n), n) %*% chol(within) + outer(sex == "M", gaps) + rep(shift, each = n)
  bones <- data.frame(sex, z)
  bones[1 + scores] <- lapply(bones[1 + scores], function(x) ordered(findInterval(x, cuts), 0:3))
  bones
}

# The true log ratio: a normal density for the measurements, and a rectangle for the scores given them.
true_ratio <- function(bones) {
  slopes <- within[1:2, 3:4] %*% solve(within[3:4, 3:4])
  rest <- within[1:2, 1:2] - slopes %*% within[3:4, 1:2]
  of_sex <- function(mean) {
    apart <- sweep(as.matrix(bones[4:5]), 2, mean[3:4])
    centre <- sweep(apart %*% t(slopes), 2, mean[1:2], "+")
    end <- function(step) {
      (sapply(bones[2:3], function(x) c(-Inf, cuts, Inf)[as.integer(x) + step]) - centre) /
        sqrt(rest[1])
    }
    rectangle_probability(end(0), end(1), cov2cor(rest), log = TRUE) -
      mahalanobis(apart, 0:1 * 0, within[3:4, 3:4]) / 2
  }
  of_sex(0 * gaps) - of_sex(gaps)
}

mixed <- seeded(simulate_latent(400))
joint <- sex_model(sex ~ ., mixed)

test_that("a large reference with gaps gives back the model and its odds", {
  withr::local_seed(1)
  large <- simulate_latent(12000)
  large[-1] <- lapply(large[-1], function(x) replace(x, runif(12000) < 0.2, NA))
  model <- quietly(sex_model(sex ~ ., large))
  expect_equal(model$method, "joint")
  expect_near(coef(model), gaps, 0.07)
  expect_near(model$correlation, within, 0.03)
  expect_near(unlist(thresholds(model)), c(cuts, cuts), 0.06)
  expect_near(predict(model, mixed)$p_female, plogis(true_ratio(mixed)), 0.04)
  again <- sex_model(sex ~ ., simulate(model, 1, 1, 3000, 3000))
  expect_near(coef(again), coef(model), 0.1)
})

test_that("the special cases are the discriminants, the probit and logistic regression", {
  withr::local_seed(2)
  numbers <- simulate_latent(8000, scores = NULL)
  for (method in c("lda", "qda", "logistic")) {
    both <- lapply(c("bayes", "classic"), function(estimator) {
      predict(sex_model(sex ~ ., numbers, method, estimator = estimator), numbers[1:200 * 40, ])
    })
    expect_near(both[[1]]$p_female, both[[2]]$p_female, if (method == "qda") 0.06 else 0.01)
  }
  scores <- sex_model(sex ~ X1 + X2, simulate_latent(3000))
  expect_near(tidy(scores)$estimate, tidy(update(scores, estimator = "classic"))$estimate, 0.02)
})

test_that("a measurement beside scores is evidence, and only a covariate is not", {
  skulls <- sexed_bones("howells")
  skulls <- skulls[skulls$population %in% c("NORSE", "ZALAVAR", "BERG"), ]
  skulls$glabella <- cut(skulls$GLS, c(0:4, Inf), ordered_result = TRUE)
  skulls$mastoid <- cut(skulls$MDH, c(0, 23, 26, 29, 32, Inf), ordered_result = TRUE)
  model <- sex_model(sex ~ glabella + mastoid + ZYB, skulls)
  faces <- data.frame(glabella = "(2,3]", mastoid = "(26,29]", ZYB = c(142, 118))
  expect_equal(predict(model, faces)$sex, c("M", "F"))
  loss <- function(...) seeded(cross_validate(update(model, ...), "kfold", repeats = 1))$log_loss
  expect_lt(loss(), min(loss(. ~ ZYB), loss(. ~ . - ZYB)) - 0.03)
  expect_lt(loss(), loss(method = "logistic") + 0.01)

  only <- data.frame(glabella = NA, mastoid = NA, ZYB = 142)
  expect_equal(predict(update(model, covariates = ~ZYB), only, 0.3)$p_female, 0.3)
})

test_that("a covariate is regressed out, and integrated over where it is unknown", {
  withr::local_seed(3)
  bones <- transform(simulate_latent(6000, scores = NULL), age = rnorm(6000, 40, 10))
  bones$X3 <- bones$X3 + 0.1 * bones$age
  model <- sex_model(sex ~ X3, bones, covariates = ~age)
  peer <- coef(summary(lm(X3 ~ sex + age, bones)))[-1, 1:2]
  expect_near(as.matrix(tidy(model)[c("estimate", "std.error")]), peer, 2e-3)
  new <- data.frame(X3 = 4:6, age = NA)
  expect_near(predict(model, new)$p_female, predict(sex_model(sex ~ X3, bones), new)$p_female, 0.01)
})

test_that("sure calls from a small real reference are seldom wrong", {
  withr::local_seed(4)
  populations <- split(sexed_bones("howells")[c("sex", cranial)], sexed_bones("howells")$population)
  populations <- Filter(
    function(one) sum(one$sex == "F") > 45 && sum(one$sex == "M") > 45,
    populations
  )
  odds <- function(...) {
    seeded(unlist(lapply(rep(populations, 3), function(one) {
      rows <- unlist(lapply(split(seq_len(nrow(one)), one$sex), sample, 16))
      found <- quietly(predict(sex_model(sex ~ ., one[rows, ], ...), one[-rows, ]))
      log(found$likelihood_ratio) * ifelse(one$sex[-rows] == "F", 1, -1)
    })))
  }
  for (method in c("lda", "qda", "logistic")) {
    found <- odds(method)
    expect_lt(mean(found[abs(found) > qlogis(0.95)] < 0), 0.025)
    expect_gt(mean(found > qlogis(0.95)), 0.05)
    expect_lt(
      -mean(plogis(found, log.p = TRUE)),
      -mean(plogis(odds(method, estimator = "classic"), log.p = TRUE))
    )
  }
})

test_that("the likelihood ratio's interval covers the truth, and typicality is uniform", {
  withr::local_seed(5)
  new <- simulate_latent(60)
  truth <- exp(true_ratio(new))
  found <- do.call(
    rbind,
    replicate(30, quietly(predict(sex_model(sex ~ ., simulate_latent(100)), new)), FALSE)
  )
  expect_gt(mean(found$lr_lower < truth & truth < found$lr_upper), 0.9)
  expect_true(all(
    found$lr_lower <= found$likelihood_ratio & found$likelihood_ratio <= found$lr_upper
  ))

  new <- simulate_latent(3000)
  found <- predict(joint, new)
  expect_lt(mean(found$flag %in% "atypical"), 0.015)
  expect_near(found$expected_accuracy[[1]], mean(found$sex == new$sex), 0.03)
})

test_that("populations' shifts are those of a mixed model, and a lone case carries their spread", {
  withr::local_seed(6)
  sites <- lapply(1:25, function(site) {
    cbind(simulate_latent(40, runif(1, 0.2, 0.8), rnorm(1), NULL), site)
  })
  bones <- do.call(rbind, sites)
  model <- sex_model(sex ~ X3, bones, population = site)
  peer <- lmer(X3 ~ 0 + sex + (1 | site), bones)
  expect_near(model$means, fixef(peer), 0.01)
  expect_near(summary(model)$shifts, ranef(peer)$site[[1]], 0.02)
  expect_alike(model$latent$within[[1]], sigma(peer)^2, 0.01)

  cases <- data.frame(X3 = 2, site = c(NA, 99, 1))
  found <- log(predict(model, cases)$likelihood_ratio)
  ratio <- function(shift, variance) {
    -diff(dnorm(2, fixef(peer) + shift, sqrt(variance), log = TRUE))
  }
  unknown <- ratio(0, sigma(peer)^2 + VarCorr(peer)$site[[1]])
  expect_near(found, c(unknown, unknown, ratio(ranef(peer)$site[1, 1], sigma(peer)^2)), 0.15)
  expect_equal(names(sex_model(sex ~ ., bones, population = "site")$traits), paste0("X", 1:4))
})

test_that("the sex ratio of a shifted population is covered, unless it is said to be the same", {
  withr::local_seed(7)
  covers <- replicate(40, {
    share <- sample(c(0.2, 0.5, 0.8), 1)
    site <- simulate_latent(80, share, 0.75 * drop(rnorm(4) %*% chol(within)))
    ratios <- quietly(rbind(sex_ratio(joint, site), sex_ratio(joint, site, same_population = TRUE)))
    ratios$lower <= share & share <= ratios$upper
  })
  expect_gte(mean(covers[1, ]), 0.875)
  expect_lt(mean(covers[2, ]), 0.7)
})

test_that("recentring helps populations that the reference has not seen", {
  model <- sex_model(reformulate(cranial, "sex"), sexed_bones("howells"), population = population)
  plain <- cross_validate(model, groups = population)
  expect_gt(
    cross_validate(model, groups = population, recentre = TRUE)$accuracy,
    plain$accuracy + 0.02
  )
  skulls <- subset(sexed_bones("howells"), population == "DOGON")[cranial]
  expect_message(moved <- predict(model, skulls, recentre = TRUE), "Recentred")
  expect_equal(c(moved), c(attr(sex_ratio(model, skulls), "cases")))
})

test_that("random scores are flagged, and so is their sex ratio", {
  withr::local_seed(8)
  noise <- as.data.frame(lapply(terry_model()$levels, sample, 60, TRUE))
  fitted <- sex_model(sex ~ ., simulate(terry_model(), females = 200, males = 200))
  for (model in list(terry_model(), fitted, update(fitted, method = "logistic"))) {
    expect_warning(ratio <- sex_ratio(model, noise), class = "dimorphia_warning_unlike")
    expect_match(printed(ratio), "do not resemble")
  }
})

test_that("cross-validation counts what is left indeterminate, for the model or for a case", {
  found <- cross_validate(joint, "loo", threshold = 0.9, case = replace(mixed[1, ], c(2, 4), NA))
  p_female <- found$predictions$p_female
  by_hand <- function(i) {
    predict(update(joint, data = mixed[-i, ]), replace(mixed[i, ], c(2, 4), NA))$p_female
  }
  expect_near(p_female[c(1, 300)], c(by_hand(1), by_hand(300)), 1e-3)
  is_called <- pmax(p_female, 1 - p_female) >= 0.9
  is_wrong <- (p_female > 0.5) != (mixed$sex == "F")
  expect_equal(c(found$indeterminate, found$error), c(mean(!is_called), mean(is_wrong[is_called])))
  ends <- binom.test(sum(!is_wrong), 400)$conf.int
  expect_near(c(found$accuracy_lower, found$accuracy_upper), ends, 0.003)
  expect_match(printed(found), "left indeterminate")
  expect_refusal(cross_validate(joint, case = mixed[1:2, ]), "argument", "one specimen")
})

test_that("a paired bone is one trait, from whichever side it has", {
  both <- transform(mixed, right = X3 + 0.01, other = X1)
  both$X3[1:100] <- NA
  model <- sex_model(sex ~ X1 + X3 + right, both, sides = c(X3 = "right", X1 = "other"))
  expect_equal(names(model$traits), c("X1", "X3"))
  expect_false(anyNA(model$reference$values))
  cases <- data.frame(X1 = c("1", "", "1"), other = "1", X3 = c(1, NA, 1), right = c(NA, 1, 1))
  expect_equal(length(unique(predict(model, cases)$p_female)), 1)
  expect_equal(
    predict(joint, setNames(mixed, c("sex", "X1", "X2", "right", "X4")), sides = c(right = "X3")),
    predict(joint, mixed)
  )
  expect_refusal(predict(joint, mixed, sides = c(a = "b")), "argument", "uses neither")
  expect_refusal(predict(joint, mixed, sides = "X3"), "argument", "must pair")
})

test_that("no answer depends on units, row order, threads or the seed", {
  changed <- transform(seeded(mixed[sample(400), ]), X3 = 1000 * X3 + 5e4)
  found <- predict(sex_model(sex ~ ., changed), transform(mixed, X3 = 1000 * X3 + 5e4))
  expect_near(found$p_female, predict(joint, mixed)$p_female, 1e-4)
  expect_identical(
    seeded(sex_ratio(joint, mixed, threads = 1), 1),
    seeded(sex_ratio(joint, mixed, threads = 2), 2)
  )
})

test_that("the latent model predicts without its reference specimens", {
  bare <- joint
  bare[c("reference", "inputs")] <- NULL
  bare$data <- mixed[0, ]
  expect_equal(predict(bare, mixed), predict(joint, mixed))
  expect_equal(c(sex_ratio(bare, mixed)), c(sex_ratio(joint, mixed)))
})

test_that("a prediction plots each case against the sexes, and long tables are cut short", {
  found <- predict(joint, mixed[c(1, 400), ])
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(found), 4)$x, log10(found$likelihood_ratio))
  expect_no_warning(ggplot2::ggplot_build(ggplot2::autoplot(predict(joint))))
  expect_match(printed(summary(joint)), "^Joint model of sex from X1, X2, X3 and X4.*thresholds")
  wide <- seeded(simulate_bones(120, 30))
  expect_match(printed(sex_model(sex ~ ., wide, "logistic")), "and 11 more[.]")
})

test_that("a request that no model can meet is refused", {
  expect_refusal(update(joint, estimator = "classic"), "argument", "No classic estimator")
  expect_refusal(update(joint, population = rep("a", 400)), "data", "two or more")
  expect_refusal(sex_model(sex ~ X3, mixed, "network", ~X4), "argument", "no `covariates`")
  expect_refusal(
    sex_model(sex ~ X3, mixed, shrinkage = 0.3, estimator = "bayes"),
    "argument",
    "classic"
  )
  expect_refusal(sex_model(sex ~ X3, mixed, covariates = ~X3), "formula", "needs a trait")
  expect_refusal(predict(joint, mixed[1:3, ], recentre = TRUE), "argument", "at least 5")
})
