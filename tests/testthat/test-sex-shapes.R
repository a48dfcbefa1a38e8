delayedAssign("skull_model", sex_model(skull_shapes, sex))

count_correct <- function(model, ...) {
  round(cross_validate(model, ...)$accuracy * nobs(model))
}

test_that("two components give the reference's counts and clusters on real skulls", {
  fixed <- shape_fixture("fixed")$data
  for (taxon in names(fixed)) {
    shapes <- align_shapes(ape_skulls(taxon))
    for (space in c("shape", "form")) {
      model <- sex_model(shapes, sex, space == "form", components = 2, estimator = "classic")
      paper <- update(model, pca = "whole")
      expected <- fixed[[taxon]]$loo_lda_2pc_correct[[space]]
      expect_equal(count_correct(model), expected$equal_priors_pca_in_fold)
      expect_equal(count_correct(paper), expected$equal_priors)
      share <- mean(!model$reference$male)
      expect_equal(count_correct(paper, prior_female = share), expected$sample_priors)
      clusters <- seeded(sex_clusters(model))
      expect_alike(clusters[c("correct", "within_ss")], fixed[[taxon]]$kmeans_2pc[[space]], 1e-5)
    }
  }
})

test_that("each fold finds and chooses its own components", {
  forms <- unname(cbind(as.matrix(skull_shapes), log(skull_shapes$size)))
  by_hand <- function(i) {
    pca <- prcomp(forms[-i, ])
    aicc <- function(k) {
      AIC(lm(skull_sex[-i] == "F" ~ pca$x[, 1:k])) + 2 * (k + 2) * (k + 3) / (124 - k - 3)
    }
    kept <- seq_len(which.min(sapply(1:40, aicc)))
    fit <- MASS::lda(pca$x[, kept], skull_sex[-i], prior = c(0.5, 0.5))
    predict(fit, predict(pca, forms[i, , drop = FALSE])[, kept])$posterior[, "F"]
  }
  rows <- c(2, 37, 80, 125)
  classic <- cross_validate(update(skull_model, estimator = "classic"))
  expect_alike(classic$predictions$p_female[rows], sapply(rows, by_hand), 1e-6)
})

test_that("pure noise is reported as chance", {
  withr::local_seed(1)
  accuracies <- replicate(25, {
    noise <- array(rnorm(300) + rnorm(9000, sd = 0.02), c(150, 2, 30))
    model <- sex_model(quietly(align_shapes(noise)), rep(c("F", "M"), 15))
    sapply(c("loo", "kfold", "632plus"), function(way) cross_validate(model, way)$accuracy)
  })
  expect_near(rowMeans(accuracies), 0.5, 0.06)
})

test_that("raw coordinates in any pose get the reference's own answers", {
  withr::local_seed(2)
  expected <- predict(skull_model)
  found <- predict(skull_model, repose(skulls))
  expect_alike(found$p_female, expected$p_female, 1e-6)
  expect_equal(rownames(found), dimnames(skulls)[[3]])
  expect_alike(predict(skull_model, skulls[,, 7])$p_female, expected$p_female[7], 1e-6)
  shape_only <- sex_model(skull_shapes, sex, form = FALSE)
  resized <- expect_no_warning(predict(shape_only, repose(skulls, 25.4)))
  expect_alike(resized$p_female, predict(shape_only)$p_female, 1e-6)
})

test_that("a fragment is sexed as by a model of its landmarks alone", {
  new <- skulls[,, c(1, 2, 60, 61, 62)]
  lost <- list(NULL, 30:37, 30:37, c(1:4, 15), 3:37)
  for (i in 1:5) {
    new[lost[[i]], , i] <- NA
  }
  found <- predict(skull_model, new)
  for (i in 2:4) {
    alone <- sex_model(align_shapes(skulls[-lost[[i]], , ]), sex)
    expected <- predict(alone, new[-lost[[i]], , i])
    expect_alike(found[i, ], expected, 1e-6)
  }
  expect_equal(found$observed, c(37, 29, 29, 32, 0))
  expect_equal(found$flag[5], "too few landmarks")
  expect_equal(found$p_female[5], 0.5)
})

test_that("any pattern of gaps can be sexed, in 2D and 3D, from a reference with gaps", {
  withr::local_seed(3)
  samples <- list(
    list(x = skulls, curves = attr(skulls, "curves")),
    list(x = vaults, curves = vault_curves, surfaces = 22:80)
  )
  for (sample in samples) {
    x <- sample$x
    x[5:6, , 1:4] <- NA
    model <- quietly(sex_model(align_shapes(x, sample$curves, sample$surfaces), sex))
    new <- sample$x[,, 1:12]
    for (i in 1:12) {
      new[-sample(nrow(x), c(3, 4, 5, 8, 15, 30)[(i + 1) %/% 2]), , i] <- NA
    }
    found <- quietly(predict(model, new))
    expect_true(all(found$p_female > 0 & found$p_female < 1 & found$expected_accuracy >= 0.5))
  }
})

test_that("new skulls are sexed as well as promised", {
  withr::local_seed(4)
  new <- simulate(skull_model, females = 400, males = 400)
  both <- replicate(8, {
    known <- simulate(skull_model, females = 50, males = 50)
    model <- sex_model(quietly(align_shapes(known, attr(skulls, "curves"))), known$sex)
    c(mean(quietly(predict(model, new))$sex == new$sex), model$expected_accuracy)
  })
  expect_near(mean(both[2, ]), mean(both[1, ]), 0.04)
  expect_covers(sex_ratio(skull_model, new[351:600, ], same_population = TRUE), 0.2)
})

test_that("doubtful specimens are flagged", {
  new <- skulls[,, 3:5]
  new[, 1, 1] <- -new[, 1, 1]
  expect_warning(
    found <- predict(skull_model, new),
    "mirrored",
    class = "dimorphia_warning_suspect"
  )
  expect_equal(found$flag, c("mirrored", NA, NA))
  new <- skulls[,, 3:5]
  new[,, 2] <- new[,, 2] / 10
  new[1:9, , 2] <- NA
  expect_warning(found <- predict(skull_model, new), "10 times too small")
  expect_equal(found$flag, c(NA, "other units", NA))
})

test_that("shape outside the kept components counts against typicality", {
  model <- sex_model(skull_shapes, sex, FALSE, 2)
  # The mean skull, moved far along a component that the model does not keep.
  moved <- skull_shapes$consensus + 0.15 * model$pca$loadings[, 10]
  expect_lt(quietly(predict(model, moved))$typicality, 0.01)
  expect_gt(quietly(predict(update(model, estimator = "classic"), moved))$typicality, 0.5)
  own <- predict(quietly(sex_model(align_shapes(skulls[,, 1:65]), sex)), skulls[,, 66:125])
  expect_lt(mean(own$typicality < 0.01), 0.06)
})

test_that("a smaller population can be recentred", {
  small <- skulls[,, 1:100] * 0.85
  expect_warning(plain <- predict(skull_model, small), class = "dimorphia_warning_unlike")
  moved <- predict(skull_model, small, prior_female = 0.5, recentre = TRUE)
  expect_lt(mean(plain$sex == skull_sex[1:100]), 0.6)
  expect_gt(mean(moved$sex == skull_sex[1:100]), 0.8)
  expect_covers(quietly(sex_ratio(skull_model, small)), mean(skull_sex[1:100] == "F"))
  small[1, , 1] <- NA
  expect_refusal(quietly(predict(skull_model, small, recentre = TRUE)), "argument", "all their")
})

test_that("unknown sexes are left out, and bad requests refused", {
  expect_message(model <- sex_model(skull_shapes, replace(skull_sex, 1:5, NA)), "no sex")
  expect_equal(cross_validate(model)$predictions$row, 6:125)
  expect_equal(nobs(sex_model(correct_size(skull_shapes), sex)), 125)
  expect_refusal(sex_model(correct_size(skull_shapes, sex), sex), "argument", "within groups")
  expect_refusal(sex_model(skulls, sex), "formula", "align_shapes")
  expect_refusal(sex_model(skull_shapes, rep("F", 125)), "one_sex", "both sexes")
  expect_refusal(sex_model(skull_shapes, skull_sex[-1]), "argument", "125")
  expect_refusal(sex_model(skull_shapes, sex, components = 500), "argument", "components")
  expect_refusal(predict(skull_model, skulls[1:30, , ]), "data", "37 landmarks")
})

test_that("the model and its clusters print and plot", {
  expect_match(printed(skull_model), "form .* 37 landmarks, on 18 components")
  expect_no_match(printed(summary(skull_model)), "Wilks")
  expect_match(printed(seeded(sex_clusters(skull_shapes))), "nothing here says")
  clusters <- seeded(sex_clusters(skull_shapes, replace(skull_sex, 1:5, NA)))
  expect_match(printed(clusters), "of the 120 known sexes")
  for (plot in list(ggplot2::autoplot(skull_model), ggplot2::autoplot(clusters))) {
    expect_no_warning(ggplot2::ggplot_build(plot))
  }
})
