fit <- lmer(length ~ age + sex + (age | site), graves)

test_that("an offset is applied to new data, however it was given", {
  in_formula <- glmer(lesions ~ age + offset(log(exposure)) + (1 | site), graves, poisson)
  as_argument <- glmer(lesions ~ age + (1 | site), graves, poisson, offset = log(exposure))
  new <- transform(graves[5:1, ], exposure = 10 * exposure)
  for (rates in list(in_formula, as_argument)) {
    expect_equal(predict(rates, new, type = "response"), 10 * fitted(rates)[5:1])
  }
  outside <- glmer(lesions ~ age + (1 | site), graves, poisson, offset = log(graves$exposure))
  expect_equal(predict(outside, graves), predict(in_formula))
  expect_refusal(predict(outside, graves[240:1, ]), "data", "offset")
})

test_that("new data are read by the fitted levels and bases", {
  scaled <- lmer(length ~ scale(age) + period + (scale(age) | site) + (1 | observer:sex), graves)
  new <- transform(
    graves[c(7, 3), ],
    period = as.character(period),
    site = factor(site, rev(letters))
  )
  expect_equal(predict(scaled, new), fitted(scaled)[c(7, 3)])
  expect_equal(
    predict(scaled, transform(new, observer = factor(observer))),
    fitted(scaled)[c(7, 3)]
  )
  expect_equal(
    unname(is.na(predict(scaled, transform(new, age = c(NA, 2)), se.fit = TRUE)$se.fit)),
    c(TRUE, FALSE)
  )
  expect_length(predict(scaled, new[0, ]), 0)
  expect_refusal(predict(fit, transform(new, age = c(2, Inf))), "data", "Row 2 is Inf")
  expect_refusal(
    predict(scaled, transform(new, period = "modern")),
    "new_level",
    "`period`.*\"modern\""
  )
  expect_refusal(predict(scaled, transform(new, site = "z")), "new_level", "`site`.*\"z\"")
  expect_refusal(predict(scaled, new[c("age", "period")]), "formula", "re.form = NA")
  expect_refusal(predict(fit, transform(new, age = "2,5")), "data", "decimal")
  expect_refusal(predict(fit, re.form = ~ (1 | observer)), "argument", "not a term")
})

test_that("simulations have the model's variances, weights included", {
  weighted <- lmer(length ~ age + (1 | site), graves, weights = precision)
  variances <- function(...) apply(as.matrix(simulate(weighted, 4000, seed = 1, ...)), 1, var)
  residual <- sigma(weighted)^2 / graves$precision
  expect_near(variances(use.u = TRUE) / residual, 1, 0.1)
  expect_near(variances() / (residual + VarCorr(weighted)$site[[1]]), 1, 0.1)
  new <- data.frame(age = 2, site = c("a", "new"), precision = 4)
  expected <- 4 * c(0.25, 0.25 + 9)
  found <- variances(
    newdata = new,
    use.u = TRUE,
    allow.new.levels = TRUE,
    newparams = list(theta = 3, sigma = 2)
  )
  expect_near(found / expected, 1, 0.1)

  for (family in list(Gamma("log"), inverse.gaussian("log"), negative.binomial(2))) {
    model <- glmer(ceiling(4 * mass) ~ age + (1 | site), graves, family)
    draws <- as.matrix(simulate(model, 2000, seed = 1, use.u = TRUE))
    expect_near(
      mean((draws - fitted(model))^2 / family$variance(fitted(model))) / sigma(model)^2,
      1,
      0.03
    )
  }
  before <- seeded({
    simulate(fit, seed = 9)
    runif(1)
  })
  expect_equal(before, seeded(runif(1)))
})

test_that("the bootstrap refits what simulate() draws, on any number of threads", {
  healing <- glmer(healed ~ age + (1 | site), graves, binomial)
  for (model in list(fit, healing)) {
    statistic <- function(fit) {
      c(fixef(fit), logLik(fit), sum(residuals(fit)^2), sum(xtfrm(model.frame(fit)[[1]])))
    }
    refits <- bootMer(model, statistic, 6, seed = 2, threads = 2)
    expect_identical(refits$t, bootMer(model, statistic, 6, seed = 2, threads = 1)$t)
    by_hand <- suppressMessages(sapply(simulate(model, 6, seed = 2), function(y) {
      statistic(refit(model, y))
    }))
    expect_alike(refits$t, t(by_hand))
  }
  refits <- bootMer(fit, fixef, 2000, seed = 1)
  expect_near(apply(refits$t, 2, sd) / sqrt(diag(vcov(fit))), 1, 0.06)
  for (type in c("perc", "basic", "norm")) {
    peer <- boot::boot.ci(refits, index = 2, type = type)[[4]]
    expect_alike(c(confint(refits, "age", type = type)), tail(c(peer), 2), 1e-3)
  }
  residual <- bootMer(fit, sigma, 200, seed = 1, use.u = TRUE, type = "semiparametric")
  expect_near(mean(residual$t), sd(residuals(fit)), 0.01)
  fussy <- function(model) if (sigma(model) > sigma(fit)) stop("too wide") else sigma(model)
  expect_warning(
    partial <- bootMer(fit, fussy, 20, seed = 1),
    "too wide",
    class = "dimorphia_warning_failed"
  )
  expect_equal(attr(partial, "bootFail"), sum(is.na(partial$t)))
  expect_match(printed(partial), "Refits that failed")
})

test_that("a profile limit raises the deviance by the right amount, or is the end of its range", {
  model <- lmer(length ~ age + (1 | site), graves, REML = FALSE)
  for (limit in confint(model, "age")) {
    held <- lmer(length ~ 1 + (1 | site), graves, REML = FALSE, offset = limit * age)
    expect_near(deviance(held) - deviance(model), qchisq(0.95, 1), 1e-4)
  }
  expect_equal(confint(profile(model)), confint(model))
  singular <- suppressMessages(lmer(precision ~ 1 + (age | observer), graves))
  limits <- expect_silent(confint(singular, "theta_"))
  expect_equal(unname(c(limits[1:3, 1], limits[3, 2])), c(0, 0, -1, 1))
})

test_that("tidy tables hold the model's own figures", {
  table <- tidy(fit, conf.int = TRUE, conf.method = "profile")
  expect_equal(
    table$term[4:7],
    c("sd__(Intercept)", "sd__age", "cor__(Intercept).age", "sd__Observation")
  )
  expect_alike(table$conf.low, confint(fit)[c(5:7, 1:4), 1])
  expect_alike(table$p.value[1:3], coef(summary(fit))[, 5])
  expect_equal(tidy(fit, "ran_vals")$estimate, unlist(ranef(fit), use.names = FALSE))
  expect_equal(tidy(fit, "ran_coefs")$estimate, unlist(coef(fit), use.names = FALSE))
  rates <- glmer(lesions ~ age + (1 | site), graves, poisson)
  expect_alike(
    tidy(rates, "fixed", exponentiate = TRUE, conf.int = TRUE)$conf.high,
    exp(confint(rates, 2:3, method = "Wald")[, 2])
  )
  expect_equal(glance(fit)$REMLcrit, REMLcrit(fit))
  expect_alike(augment(fit)$.resid, graves$length - fitted(fit))
})

test_that("update() finds the data where the fit was made, and drop1() keeps its rows", {
  local_fit <- (function(rows) lmer(length ~ age + (1 | site), rows))(graves[1:100, ])
  rows <- graves
  expect_equal(nobs(update(local_fit, . ~ . + sex)), 100)
  expect_equal(nobs(update(local_fit, data = rows)), 240)
  gappy <- suppressMessages(lmer(
    length ~ age + sex + (1 | site),
    transform(graves, age = replace(age, 1:9, NA))
  ))
  reduced <- lmer(length ~ sex + (1 | site), graves[-(1:9), ], REML = FALSE)
  expect_equal(drop1(gappy)["age", "AIC"], AIC(reduced))
  expect_refusal(anova(gappy, fit), "data", "different numbers of rows")
  expect_refusal(anova(fit, update(fit, log(.) ~ .)), "data", "different responses")
  expect_refusal(
    anova(fit, update(fit, . ~ . - sex), refit = FALSE),
    "argument",
    "same fixed effects"
  )
})

test_that("a saved fit is whole", {
  path <- withr::local_tempfile()
  saveRDS(fit, path)
  expect_equal(summary(readRDS(path))$coefficients, summary(fit)$coefficients)
  expect_equal(
    predict(readRDS(path), graves[1:3, ], se.fit = TRUE),
    predict(fit, graves[1:3, ], se.fit = TRUE)
  )
})

test_that("the printouts keep their layout", {
  expect_snapshot(summary(
    lmer(distance ~ age * Sex + (age | Subject), nlme::Orthodont),
    correlation = TRUE
  ))
  expect_snapshot(glmer(y ~ trt + (1 | ID), MASS::bacteria, binomial, nAGQ = 9))
})

test_that("each plot shows what it names", {
  points <- function(figure, layer) ggplot2::layer_data(figure, layer)
  expect_alike(points(ggplot2::autoplot(fit), 2)$y, residuals(fit, scaled = TRUE))
  expect_alike(sort(points(ggplot2::autoplot(fit, type = "qq"), 2)$x), qnorm(ppoints(240)))
  expect_alike(
    sort(points(ggplot2::autoplot(fit, type = "effects"), 3)$x),
    sort(unlist(ranef(fit)))
  )
  expect_alike(
    sort(points(ggplot2::autoplot(fit, length ~ fitted(.) | sex), 1)$y),
    sort(graves$length)
  )
  expect_equal(nrow(points(ggplot2::autoplot(fit, site ~ resid(.), abline = 0), 2)), 14)
  expect_equal(nlevels(points(ggplot2::autoplot(profile(fit)), 2)$PANEL), 7)
  expect_named(lattice::dotplot(ranef(fit)), "site")
})
