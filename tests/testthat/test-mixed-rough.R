# Gaps, a level that no row has, a column on a distant scale, and rows in no order.
rough <- transform(
  graves,
  period = factor(period, c("none", levels(period))),
  days = 365 * age + 2e4,
  noise = replace(sin(seq_along(age)), c(7, 9, 60), NA),
  length = replace(length, c(3, 40), NA)
)[seeded(sample(240)), ]
gappy <- lmer(
  length ~ days + period + noise + (1 | site),
  rough,
  weights = precision,
  offset = exposure / 10,
  na.action = na.exclude
)

test_that("as_merMod() has the rows, response and weights that were fitted", {
  skip_if_not_installed("lme4")
  carious <- glmer(cbind(carious, teeth - carious) ~ age + (1 | site), rough, binomial)
  trees <- nlmer(circumference ~ SSlogis(age, Asym, xmid, scal) ~ (Asym | Tree), Orange)
  logged <- lmer(log(mass) ~ age + (1 | site), rough, subset = age > 2)
  fits <- c(
    lapply(list(gappy, carious, trees, logged), function(fit) refit(fit, simulate(fit, seed = 1))),
    list(refit(logged, newweights = rough$precision[rough$age > 2]), get_model(step(gappy)))
  )
  for (fit in fits) {
    twin <- as_merMod(fit)
    expect_alike(residuals(twin, "pearson"), residuals(fit, "pearson"))
    expect_alike(c(logLik(twin), sigma(twin)), c(logLik(fit), sigma(fit)))
  }
  named <- with(rough, {
    names(mass) <- 240:1
    site[5] <- NA
    lmer(mass ~ (1 | site), weights = as.double(age > 2), na.action = na.omit)
  })
  twin <- as_merMod(named)
  expect_alike(c(logLik(twin), fitted(twin)), c(logLik(named), fitted(named)))
  through_lme4 <- bootMer(gappy, function(fit) c(sigma(fit), sigma(as_merMod(fit))), 3, seed = 1)
  expect_alike(through_lme4$t[, 2], through_lme4$t[, 1])
})

test_that("tests of terms are lmerTest's, and influence is that of refitting", {
  skip_if_not_installed("lmerTest")
  theirs <- suppressWarnings(lmerTest::lmer(
    length ~ days + period + noise + (1 | site),
    rough,
    weights = precision,
    offset = exposure / 10
  ))
  for (type in 1:3) {
    expect_alike(anova(gappy, type = type), anova(theirs, type = type))
  }
  expect_alike(ls_means(gappy), lmerTest::ls_means(theirs)[names(ls_means(gappy))])
  expect_alike(
    dfbeta(gappy, groups = "site")["c", ],
    fixef(update(gappy, subset = site != "c")) - fixef(gappy)
  )
})

test_that("a type II test is of what a term adds to those that do not contain it", {
  # With no variance between its groups, a mixed model has the tests of lm().
  flat <- transform(
    rough[complete.cases(rough), ],
    region = site %in% letters[1:5],
    late = period == "late"
  )
  flat <- rbind(cbind(flat, copy = 1), cbind(flat, copy = 2))
  formulas <- c(length ~ sex * days, length ~ region + site + age, length ~ period + late + days)
  for (formula in formulas) {
    fit <- suppressMessages(lmer(update(formula, . ~ . + (1 | copy)), flat))
    table <- anova(fit, type = 2)
    labels <- rownames(table)
    for (label in labels) {
      others <- c("1", labels[!grepl(label, labels, fixed = TRUE)])
      nested <- lapply(list(others, c(others, label)), function(right) {
        lm(reformulate(right, "length"), flat)
      })
      added <- do.call(anova, nested)[2, ]
      expect_equal(table[label, "NumDF"], added$Df)
      expect_alike(table[label, "Sum Sq"], if (added$Df > 0) added$`Sum of Sq` else NA_real_)
    }
    expect_alike(drop1(fit, ddf = "Satterthwaite"), table[drop.scope(formula), ])
  }
})

test_that("Kenward and Roger's method keeps a diagonal structure", {
  skip_if_not_installed("pbkrtest")
  theirs <- lme4::lmer(length ~ age + sex + (age || site), rough)
  ours <- suppressMessages(lmer(length ~ age + sex + diag(age | site), rough))
  expect_alike(summary(ours, ddf = "Kenward-Roger")$vcov, as.matrix(pbkrtest::vcovAdj(theirs)))
})

test_that("lmList() pools as one model with every group's own coefficients does", {
  for (family in list(NULL, Gamma("log"))) {
    fits <- lmList(
      length ~ age + sex | site,
      rough,
      family,
      weights = precision,
      offset = exposure / 10,
      na.action = na.exclude
    )
    whole <- glm(
      length ~ 0 + site / (age + sex),
      family %||% gaussian,
      rough,
      precision,
      offset = exposure / 10,
      na.action = na.exclude
    )
    expect_alike(coef(summary(fits))[,, "age"], coef(summary(whole))[15:28, ])
    expect_alike(sigma(fits)^2, summary(whole)$dispersion)
    expect_alike(fitted(fits), fitted(whole))
    expect_alike(predict(fits, rough, "response"), predict(whole, rough, "response"))
  }
  own <- lm(length ~ age + sex, rough, site == "c", precision, offset = exposure / 10)
  linear <- update(fits, family = NULL)$c
  for (method in c(anova, hatvalues, logLik, model.matrix, function(fit) summary(fit)$r.squared)) {
    expect_equal(method(linear), method(own))
  }
})

test_that("with no variance between groups, a generalised model has the leverages of glm()", {
  twice <- rbind(cbind(graves, copy = 1), cbind(graves, copy = 2))
  fit <- suppressMessages(glmer(lesions ~ age + (1 | copy), twice, poisson))
  expect_alike(hatvalues(fit), hatvalues(glm(lesions ~ age, poisson, twice)))
})

test_that("lmList() names a group that lacks a level, or has no weight", {
  expect_warning(
    fits <- lmList(length ~ . | sex, graves[c("length", "age", "sex")], weights = 1 * (sex == "M")),
    "could not be fitted: \"F\""
  )
  expect_alike(coef(summary(fits))["M", , ], t(coef(summary(lm(length ~ age, graves, sex == "M")))))
  lacking <- subset(graves, observer != 2 | period != "early")
  expect_warning(fits <- lmList(length ~ period | observer, lacking), "estimated in \"2\"")
  expect_equal(sum(is.na(tidy(fits)$std.error)), 1)
})

test_that("no result depends on the threads", {
  scores <- ordinal_fixture("options.csv")
  results <- lapply(1:2, function(threads) {
    withr::local_options(dimorphia.threads = threads)
    counts <- glmer.nb(lesions ~ age + (1 | site) + (1 | observer), graves)
    ordinal <- mvord(MMO2(A, B, C) ~ 0 + x, scores)
    list(
      coef(summary(counts)),
      coef(summary(gappy)),
      coef(summary(gappy, ddf = "Kenward-Roger")),
      confint(gappy),
      dfbetas(gappy, groups = "site"),
      vcov(ordinal),
      predict(ordinal),
      predict(ordinal, scores[1:9, ], "class")
    )
  })
  expect_identical(results[[1]], results[[2]])
})
