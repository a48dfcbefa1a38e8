# Simulated adults. Males are larger by `ratio` overall, and most of all in the canine.
bones <- function(n, ratio = 1.25, scale = 1, sd = 0.05) {
  is_male <- seq_len(n) %% 2 == 0
  logs <- outer(is_male * log(ratio), c(0.8, 0.9, 1, 1.3)) +
    rnorm(n, 0, sd) +
    rnorm(4 * n, 0, 0.025)
  sizes <- scale * exp(logs) %*% diag(c(40, 55, 24, 12))
  colnames(sizes) <- c("femur", "tibia", "radius", "canine")
  data.frame(sizes, sex = ifelse(is_male, "M", "F"))
}
broken <- function(data, share = 0.5) {
  gaps <- matrix(runif(4 * nrow(data)) < share, ncol = 4)
  gaps[cbind(seq_len(nrow(data)), sample(4, nrow(data), TRUE))] <- FALSE
  replace(data[1:4], gaps, NA)
}
whole <- seeded(bones(80))
fragments <- seeded(broken(whole))
relatives <- seeded(rbind(
  cbind(bones(40, 1.05), species = "a"),
  cbind(bones(40, 1.3, 2), species = "b")
))
fit <- seeded(size_dimorphism(fragments))

test_that("a complete table is the mixture of its geometric means", {
  table <- seeded(size_dimorphism(whole[1:4]))
  means <- seeded(size_dimorphism(exp(rowMeans(log(whole[1:4])))))
  expect_equal(dimorphism(table), dimorphism(means), tolerance = 1e-6)
  expect_equal(explanations(table), explanations(means), tolerance = 1e-6)
  expect_equal(
    dimorphism(seeded(size_dimorphism(whole["femur"]))),
    dimorphism(seeded(size_dimorphism(whole$femur)))
  )
})

test_that("fragments give the overall ratio, each measurement's, and each specimen's sex", {
  expect_gt(fit$p_dimorphic, 0.9)
  expect_covers(dimorphism(fit)["ratio", ], 1.25)
  own <- paste0("ratio_", names(fragments))
  expect_near(coef(fit)[own], 1.25^c(0.8, 0.9, 1, 1.3), 0.05)
  expect_gt(coef(fit)[["ratio_canine"]], coef(fit)[["ratio_femur"]] + 0.04)
  expect_equal(rowMeans(log(as.matrix(fit)[, own])), log(as.matrix(fit)[, "ratio"]))
  expect_gt(mean((predict(fit)$p_larger > 0.5) == (whole$sex == "M")), 0.9)
  found <- augment(fit)
  scores <- (log(found$.size) - rowMeans(log(whole[1:4]))) / found$.size_error
  expect_near(sd(scores[found$.size_error > 0]), 1, 0.25)
  expect_equal(round(predict(fit, data.frame(canine = c(11.5, NA, 17)))$p_larger), c(0, NA, 1))
  expect_match(printed(summary(fit)), "canine +[0-9]+ +1.[23]")
  expect_equal(
    ggplot2::layer_data(ggplot2::autoplot(fit, "measurements"), 3)$x,
    unname(coef(fit)[own])
  )
})

test_that("the answer ignores order, units and how the table is given", {
  moved <- transform(fragments[80:1, 4:1], femur = femur / 25.4)
  expect_near(ratio_of(seeded(size_dimorphism(moved))), unlist(ratio_of(fit)), 0.02)
  expect_equal(coef(seeded(size_dimorphism(as.matrix(fragments)))), coef(fit))
  expect_equal(
    coef(seeded(size_dimorphism(cbind(femur, tibia, radius, canine) ~ 1, fragments))),
    coef(fit)
  )
  labelled <- cbind(specimen = 1:80, site = "quarry", fragments)
  expect_message(named <- seeded(size_dimorphism(labelled)), "`specimen` and `site`")
  expect_equal(coef(named), coef(fit))
  expect_message(padded <- seeded(update(fit, x = rbind(fragments, NA))), "Dropped 1 row")
  expect_equal(predict(padded)[1:80, ], predict(fit))
})

test_that("a table's covariates and coded sexes are not measurements", {
  coded <- cbind(fragments, year = 1:80 %% 7, code = 1 + (whole$sex == "M"))
  adjusted <- seeded(size_dimorphism(coded, code, female = 1, covariates = ~year))
  expect_equal(colnames(adjusted$measurements$logs), names(fragments))
  expect_covers(dimorphism(adjusted)["ratio", ], 1.25)
})

test_that("row numbers, catalogue numbers and context are not measurements", {
  others <- data.frame(X = 1:80, No. = 180:101, museum_no = 7 * 1:80, Year = 1951:2030, site = 1:4)
  expect_message(fit <- seeded(quick_size(cbind(others, fragments))), "not measurements")
  expect_equal(dimorphism(fit), dimorphism(seeded(quick_size(fragments))))
  # Measurements that only share those names are kept.
  named <- seeded(quick_size(stats::setNames(whole[c("femur", "tibia")], c("X", "index"))))
  expect_equal(colnames(named$measurements$logs), c("X", "index"))
})

test_that("known sexes give each measurement's own ratio, even against the trend", {
  pelvic <- transform(
    whole,
    notch = femur * ifelse(sex == "F", 1.35, 1) * seeded(rlnorm(80, 0, 0.03))
  )
  known <- seeded(size_dimorphism(pelvic))
  for (name in c("canine", "notch")) {
    expected <- coef(size_dimorphism(pelvic[[name]], pelvic$sex))[["male_over_female"]]
    expect_near(coef(known)[[paste0("ratio_", name)]], expected, 0.03)
  }
  expect_equal(glance(known)$larger_sex, "M")
})

test_that("one sex is seldom claimed, whether rounded, broken or of two shapes", {
  p <- unlist(run_replicates(40, seed = 1, function(i) {
    data <- bones(24, 1)
    if (i %% 4 == 1) {
      data[1:4] <- Map(function(x, step) step * round(x / step), data[1:4], c(2, 5, 1, 0.5))
    }
    if (i %% 4 == 2) {
      data[1:2] <- data[1:2] * exp(outer(data$sex == "M", c(0.1, -0.1)))
    }
    quick_size(
      broken(data, i %% 3 / 3),
      reference = if (i > 20) relatives,
      screen = FALSE
    )$p_dimorphic
  }))
  expect_length(p, 40)
  expect_lte(mean(p > 0.75), 0.05)
})

test_that("relatives lend their scatter within each sex of each taxon", {
  few <- seeded(bones(20, 1.22), 3)[1:4]
  lent <- seeded(size_dimorphism(few, reference = relatives))
  expect_gt(lent$p_dimorphic, max(0.75, seeded(size_dimorphism(few))$p_dimorphic))
  within <- sigma(lm(rowMeans(log(relatives[1:4])) ~ species * sex, relatives))
  expect_near(exp(lent$measurements$reference$scatter[1]) / within, 1, 0.01)
  expect_match(describe_methods(lent), "80 sexed specimens from 2 taxa")
  typed <- setNames(
    transform(relatives, sex = c(F = "female", M = " Male")[sex]),
    c(toupper(names(relatives)[1:5]), "kind")
  )
  for (other in list(typed, split(relatives[1:5], relatives$species))) {
    expect_equal(
      coef(suppressMessages(seeded(update(lent, reference = other)))),
      coef(lent),
      tolerance = 1e-6
    )
  }
  expect_gt(
    seeded(size_dimorphism(femur ~ 1, whole[1:30, ], reference = relatives))$p_dimorphic,
    0.75
  )
})

test_that("a table or a reference that can't be used is named", {
  refused <- function(cause, text, x = fragments, ...) {
    expect_refusal(size_dimorphism(x, ...), cause, text)
  }
  refused("data", "share `ulna`", cbind(fragments, ulna = c(20, rep(NA, 79))))
  refused("data", "share `ulna`", cbind(fragments, ulna = NA))
  refused("data", "`ulna` is the same", cbind(fragments, ulna = 20))
  expect_warning(seeded(size_dimorphism(fragments, reference = relatives[1:5])), "several taxa")
  refused(
    "data",
    "`tibia` must be numbers",
    transform(fragments, tibia = sub(".", ",", tibia, fixed = TRUE))
  )
  refused("slip", "`radius`", transform(fragments, radius = replace(radius, 7, 2.4)))
  refused("missing_code", "`femur`", transform(fragments, femur = replace(femur, 7, 999)))
  refused("units", "`tibia` in other units", reference = transform(relatives, tibia = tibia / 25.4))
  refused("units", "`femur`, `tibia`", reference = cbind(relatives[1:4] * 10, relatives[5:6]))
  refused("data", "no column for `radius`", reference = relatives[-3])
  refused("data", "column called `sex`", reference = relatives[-5])
  refused("data", "too few sexed", reference = relatives[1:4, ])
  refused("argument", "takes one measurement", method = "cv")
  expect_refusal(predict(fit, data.frame(ulna = 3)), "data", "none of the measurements")
})

test_that("the geometric mean method averages the classic estimators of the logs", {
  # The dimorph package gives these for one measurement, and for a table their geometric mean.
  sizes <- c(20, 23, 25, 31, 32.5)
  expect_near(coef(size_dimorphism(sizes, method = "gmm"))[["ratio"]], 1.406230718, 1e-9)
  table <- data.frame(a = c(sizes, NA), b = c(NA, NA, NA, NA, 10, 12))
  found <- coef(size_dimorphism(table, method = "gmm_binomial"))
  expect_near(
    found[c("ratio", "ratio_a", "ratio_b")],
    c(sqrt(1.375648784 * 1.2), 1.375648784, 1.2),
    1e-9
  )
})

test_that("matched resamples have the fossils' gaps", {
  # Each of the ten sets of three is equally likely.
  living <- data.frame(a = c(10, 11, 13, 14, 17))
  found <- seeded(matched_test(data.frame(a = c(10, 11.9, 14.2)), living, resamples = 20000))
  split <- function(logs) mean(logs[logs > mean(logs)]) - mean(logs[logs < mean(logs)])
  exact <- combn(log(living$a), 3, split)
  own <- split(log(c(10, 11.9, 14.2)))
  expected <- c(
    mean(exact >= own),
    mean(exact <= own),
    mean(abs(exact - mean(exact)) >= abs(own - mean(exact)))
  )
  expect_near(found[c("p_more", "p_less", "p_value")], expected, 0.015)
  expect_equal(seeded(matched_test(fragments[1:20, ], relatives))$term, c("a", "b"))
  expect_refusal(matched_test(fragments, relatives), "data", "replace = TRUE")
})

test_that("the australopiths get the dimorph package's figures", {
  taxa <- real_data("australopiths", "osteometrics")
  afarensis <- taxa[taxa$taxon == "A. afarensis", 4:11]
  ratio <- function(method) coef(size_dimorphism(afarensis, method = method))[["ratio"]]
  expect_near(c(ratio("gmm"), ratio("gmm_binomial")), c(1.280895762, 1.260019437), 1e-8)
  # Its SSDtest() with 1,000 resamples.
  found <- seeded(matched_test(afarensis, taxa[taxa$sex != "U", ], resamples = 10000))
  expect_near(log(found$estimate), c(0.1873, 0.0886, 0.1195), 0.003)
  expect_near(found[c("p_more", "p_value")], c(0.036, 0, 0, 0.061, 0, 0), 0.02)
})

test_that("with the other apes as the reference, twenty gorillas are usually enough", {
  apes <- real_data("ape_limbs", "osteometrics")
  is_gorilla <- apes$species == "Gorilla gorilla"
  p <- run_replicates(10, seed = 1, function(i) {
    quick_size(
      apes[sample(which(is_gorilla), 20), 7:16],
      reference = apes[!is_gorilla, ]
    )$p_dimorphic
  })
  expect_gte(sum(unlist(p) > 0.75), 8)
})

test_that("taxa are compared by their log ratios, however each was fitted", {
  known <- function(data) size_dimorphism(femur ~ sex, data)
  large <- seeded(bones(4000, 1.2))
  small <- seeded(transform(bones(3000, 1.19), sex = rev(sex)), 2)
  found <- compare_dimorphism(large = known(large), small = known(small), level = 0.9)
  parts <- sapply(list(large, small), function(data) {
    coef(summary(lm(log(femur) ~ sex, data)))[2, 1:2]
  })
  apart <- -diff(abs(parts[1, ]))
  error <- sqrt(sum(parts[2, ]^2))
  expect_near(
    found[c("estimate", "lower", "upper")],
    apart + c(0, -1.645, 1.645) * error,
    0.1 * error
  )
  expect_near(found$p_greater, pnorm(apart / error), 0.01)

  alike <- seeded(quick_size(bones(40, 1)$femur))
  growing <- seeded(growth_dimorphism(length ~ age, alligators))
  all <- compare_dimorphism(list(fossil = fit, alike = alike, again = alike, growing = growing))
  expect_equal(paste(all$first, all$second)[c(1, 6)], c("fossil alike", "again growing"))
  expect_gt(all$p_greater[1], 0.95)
  expect_near(all[4, c("estimate", "p_greater")], c(0, all$p_less[4]), 1e-12)
  expect_near(1 - 2 * all$p_less[4], (1 - alike$p_dimorphic)^2, 0.02)
  expect_match(describe_methods(all), "For growing: .* independent draws")
  expect_match(
    printed(compare_dimorphism(fit, size_dimorphism(whole$femur, method = "mean"))),
    "single-sex"
  )
  expect_refusal(compare_dimorphism(fit), "argument", "two or more")

  ridges <- ggplot2::layer_data(plot_dimorphism(fossil = fit, living = known(whole)), 2)
  peak <- ridges[ridges$ymin == 1, ]
  expect_near(peak$x[which.max(peak$ymax)], coef(known(whole))[["ratio"]], 0.005)
})
