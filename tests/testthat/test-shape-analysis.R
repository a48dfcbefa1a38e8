test_that("the components are prcomp's, with more specimens than coordinates or fewer", {
  for (shapes in list(skull_shapes, align_shapes(vaults))) {
    found <- shape_pca(shapes, form = TRUE)
    expected <- prcomp(cbind(as.matrix(shapes), log(shapes$size)))
    expect_equal(found$variance, expected$sdev[seq_along(found$variance)]^2)
    expect_alike(abs(found$scores[, 1:10]), abs(expected$x[, 1:10]), 1e-8)
    expect_gt(found$loadings["log_size", 1], 0.9)
  }
  expect_length(shape_pca(align_shapes(skulls, NULL))$variance, 2 * 37 - 4)
  expect_length(shape_pca(align_shapes(vaults))$variance, 39)
  expect_refusal(
    shape_pca(align_shapes(seeded(repose(skulls[,, c(1, 1, 1)])), NULL)),
    "data",
    "do not vary"
  )
})

test_that("p-values are those of every permutation, or every change of sign, of the residuals", {
  shapes <- align_shapes(skulls[,, c(1:3, 60:62)])
  data <- data.frame(age = c(1, 5, 2, 4, 9, 3), site = c("a", "b", "b", "c", "a", "c"))
  y <- as.matrix(shapes)
  fits <- lapply(c(~1, ~age, ~ age + site), function(formula) qr(model.matrix(formula, data)))
  orders <- Filter(
    function(order) !anyDuplicated(order),
    asplit(as.matrix(expand.grid(rep(list(1:6), 6))), 1)
  )
  signs <- asplit(as.matrix(expand.grid(rep(list(c(-1, 1)), 6))), 1)
  exact <- function(term, equal_scatter) {
    ratio <- function(y) {
      sum((qr.resid(fits[[term]], y) - qr.resid(fits[[term + 1]], y))^2) /
        sum(qr.resid(fits[[3]], y)^2)
    }
    left <- qr.resid(fits[[term]], y)
    all <- if (equal_scatter) {
      lapply(orders, function(order) left[order, ])
    } else {
      lapply(signs, function(sign) left * c(sign))
    }
    mean(vapply(all, ratio, 1) >= ratio(y) - 1e-9)
  }
  for (equal_scatter in c(TRUE, FALSE)) {
    found <- seeded(shape_anova(shapes, ~ age + site, data, 40000, equal_scatter))
    expect_near(found$p_value[1:2], c(exact(1, equal_scatter), exact(2, equal_scatter)), 0.008)
  }
})

test_that("the seed decides a test, whatever the threads, and effect sizes follow from the table", {
  found <- seeded(shape_anova(skull_shapes, ~ log(size) * sex, threads = 1))
  expect_identical(seeded(shape_anova(skull_shapes, ~ log(size) * sex, threads = 2)), found)
  expect_equal(found$term, c("log(size)", "sex", "log(size):sex", "Residuals", "Total"))
  expect_equal(found$r_squared[1:4], found$ss[1:4] / found$ss[5])
  expect_near(found$z[2:3], qnorm(1 - found$p_value[2:3]), 0.2)
  expect_match(printed(found), "log(size) 2.9% (p = 0.00", fixed = TRUE)
})

test_that("specimens' data are matched by name, and their sexes read as sexes", {
  expected <- shape_anova(skull_shapes, ~sex)$ss
  data <- data.frame(id = dimnames(skulls)[[3]], sex = skull_sex)
  expect_message(found <- shape_anova(skull_shapes, ~sex, data[125:1, ]), "matched by name")
  expect_equal(found$ss, expected)
  data$sex[1:3] <- c("female", " f", "\u2640")
  expect_equal(shape_anova(skull_shapes, ~sex, data)$ss, expected)
  data$sex[4] <- "?"
  expect_message(
    found <- shape_anova(skull_shapes, ~sex, data),
    "Dropped 1 row with missing values: 4"
  )
  expect_equal(found$df, c(1, 122, 123))
  expect_message(shape_anova(skull_shapes, ~size, data.frame(size = 1:125)), "own column")

  expect_refusal(shape_anova(skull_shapes, ~sex, data[-1, ]), "names", "no match for \"skull001\"")
  expect_refusal(
    shape_anova(skull_shapes, ~sex, data.frame(sex = skull_sex[-1])),
    "data",
    "125 specimens, not 124"
  )
  expect_refusal(shape_anova(skull_shapes, ~Sex), "formula", "Upper and lower case")
  expect_refusal(shape_anova(skull_shapes, ~id, data), "too_few_rows", "none is left over")
  expect_refusal(shape_anova(skull_shapes, ~ size + I(2 * size)), "empty_term", "I\\(2 \\* size\\)")
  expect_refusal(shape_anova(skull_shapes, ~1), "formula", "one or more terms")
  expect_refusal(shape_anova(skull_shapes, ~sex, permutations = 1e12), "argument", "1,000,000")
  expect_refusal(shape_anova(skulls, ~sex), "argument", "align_shapes")
})

test_that("size correction is the residual from lm, with the slope within groups if they are given", {
  y <- as.matrix(skull_shapes)
  centred <- log(skull_shapes$size) - mean(log(skull_shapes$size))
  expect_alike(
    as.matrix(correct_size(skull_shapes)),
    y - outer(centred, coef(lm(y ~ centred))[2, ]),
    1e-10
  )
  within <- coef(lm(y ~ centred + skull_sex))[2, ]
  expect_alike(as.matrix(correct_size(skull_shapes, sex)), y - outer(centred, within), 1e-10)
  expect_refusal(
    correct_size(align_shapes(sweep(skulls, 3, skull_shapes$size, "/"))),
    "data",
    "scaled already"
  )
})

test_that("disparity is the summed variance, and its test keeps its size in unequal groups", {
  found <- shape_disparity(skull_shapes, sex)
  y <- as.data.frame(as.matrix(skull_shapes))
  expect_alike(
    found$disparity,
    vapply(split(y, skull_sex), function(group) sum(diag(var(group))), 1),
    1e-10
  )
  withr::local_seed(5)
  groups <- rep(c("a", "b"), c(5, 30))
  noisy <- function(sd) {
    align_shapes(array(skulls[,, 1], c(37, 2, 35)) + rnorm(74 * 35, sd = rep(sd, each = 74)))
  }
  tables <- replicate(150, shape_disparity(noisy(1), groups, permutations = 99), simplify = FALSE)
  expect_lte(mean(vapply(tables, function(table) table$p_value[1] <= 0.05, TRUE)), 0.09)
  truth <- 70 / skull_shapes$size[1]^2
  expect_near(
    mean(vapply(tables, function(table) table$lower[2] < truth && truth < table$upper[2], TRUE)),
    0.95,
    0.05
  )
  expect_lt(shape_disparity(noisy(ifelse(groups == "a", 1.4, 1)), groups)$p_value[1], 0.01)
  expect_refusal(shape_disparity(skull_shapes, rep(1:2, c(2, 123))), "data", "3 or more")
})

test_that("a change along a component has its length, and an affine one bends nothing", {
  warps <- shape_pca(skull_shapes)
  expect_equal(shape_change(warps, 2, c(-1, 2))$distance, 3 * sqrt(warps$variance[2]))
  sheared <- shape_change(skulls[,, 1], skulls[,, 1] %*% cbind(c(1, 0.2), 0:1))
  expect_lt(sheared$bending_energy, 1e-20)
  grid <- ggplot2::layer_data(ggplot2::autoplot(sheared, magnify = 1))
  expect_lt(
    max(vapply(split(grid[c("x", "y")], grid$group), function(line) prcomp(line)$sdev[2], 1)),
    1e-8
  )
  expect_refusal(shape_change(skull_shapes, rep(1:5, 25)), "argument", "two values, not 5")
})

test_that("an ellipse holds its share of a normal group", {
  scores <- seeded(matrix(rnorm(8000), ncol = 2) %*% cbind(c(2, 1), 0:1))
  edge <- ggplot2::layer_data(ordination_plot(scores, factor(rep("a", 4000)), 0.68))[c("x", "y")]
  reach <- mahalanobis(edge, colMeans(scores), var(scores))
  expect_near(mean(mahalanobis(scores, colMeans(scores), var(scores)) < mean(reach)), 0.68, 0.015)
})

test_that("every shape plot draws, and every result prints and tidies", {
  withr::local_pdf(NULL)
  for (shapes in list(skull_shapes, align_shapes(vaults))) {
    warps <- shape_pca(shapes)
    change <- shape_change(shapes, sex)
    expect_silent(plot(shapes$landmarks, specimen = 2))
    expect_silent(plot(shapes, groups = sex))
    expect_silent(plot(warps, groups = sex, components = 2:3))
    for (type in c("grid", "wireframe", "displacement")) {
      expect_silent(plot(change, type))
    }
    for (result in list(shapes, warps, change)) {
      expect_output(print(summary(result)))
      expect_equal(nrow(glance(result)), 1)
    }
    expect_equal(augment(warps)$PC1, unname(warps$scores[, 1]))
    expect_equal(tidy(shapes)$sex, attr(shapes$landmarks, "specimens")$sex)
  }
  expect_snapshot(print(skull_shapes))
})
