unit_skulls <- function() sweep(skulls, 3, skull_shapes$size, "/")
noisy_skulls <- function(deviations) {
  quietly(align_shapes(array(c(skulls[,, 1]) + deviations, c(37, 2, ncol(deviations)))))
}
noise <- function(count, sd = 1) matrix(rnorm(74 * count, sd = rep(sd, each = 74)), 74)
level_of <- function(p_values) mean(p_values <= 0.05)

test_that("scaled coordinates have no size to use, until one is given", {
  baseline <- function(shape) {
    z <- complex(real = shape[, 1], imaginary = shape[, 2])
    z <- (z - z[1]) / (z[2] - z[1])
    cbind(Re(z), Im(z))
  }
  bookstein <- array(apply(skulls, 3, baseline), dim(skulls))
  for (x in list(skull_shapes$coords, round(unit_skulls(), 4), 100 * unit_skulls(), bookstein)) {
    expect_message(shapes <- align_shapes(x), class = "dimorphia_message_scaled")
    expect_refusal(shape_anova(shapes, ~ log(size)), "scaled", "size = ")
    expect_refusal(correct_size(shapes), "scaled", "scaled already")
    expect_refusal(shape_pca(shapes[1:50], form = TRUE), "scaled", "form = FALSE")
    expect_refusal(shape_allometry(shapes), "scaled", "scaled already")
    expect_refusal(compare_groups(shapes, skull_sex, ~size), "scaled", "scaled already")
    expect_refusal(sex_model(shapes, skull_sex, form = TRUE), "scaled", "scaled already")
    expect_message(model <- sex_model(shapes, skull_sex), "only shape is used")
    expect_equal(coef(model), coef(sex_model(shapes, skull_sex, form = FALSE)))
    expect_match(printed(quietly(sex_clusters(shapes))), "By their shape.*low on PC1")
    expect_true(all(is.na(tidy(shapes)$size)))
    expect_equal(shape_anova(shapes, ~skull_sex, permutations = 9)$df[1], 1)
  }
  sized <- expect_silent(align_shapes(unit_skulls(), size = skull_shapes$size))
  expect_equal(shape_anova(sized, ~ log(size))$ss, shape_anova(skull_shapes, ~ log(size))$ss)
  expect_equal(update(sized[1:9])$size, skull_shapes$size[1:9])
  expect_silent(align_shapes(skulls / 287))
  expect_refusal(align_shapes(unit_skulls(), size = c(0, 1:124)), "data", "skull001")

  form <- shape_pca(sized, form = TRUE)
  expect_refusal(quietly(predict(form, unit_skulls()[,, 1:2])), "scaled", "scaled already")
  expect_equal(predict(sized, unit_skulls()[,, 1:2], size = 7:8)$size, 7:8)
})

test_that("geomorph's results come in with their sizes, and ours go out", {
  theirs <- as_geomorph(skull_shapes)
  expect_equal(names(theirs), c("coords", "Csize", "sex"))
  for (x in list(theirs, structure(theirs[1:2], class = "gpagen"))) {
    back <- expect_silent(align_shapes(x))
    expect_equal(back$coords, skull_shapes$coords)
    expect_equal(back$size, skull_shapes$size)
  }
  expect_equal(
    shape_anova(back, ~ log(Csize) + sex, theirs)$ss,
    shape_anova(skull_shapes, ~ log(size) + sex)$ss
  )
  theirs$Csize <- sqrt(colSums(theirs$coords^2, dims = 2))
  expect_refusal(shape_anova(quietly(align_shapes(theirs)), ~Csize), "scaled", "scaled already")
})

test_that("the default p-value is that of its documented statistic, under every change of sign", {
  shapes <- align_shapes(skulls[,, c(1:3, 60:65)])
  data <- data.frame(age = c(1, 5, 2, 4, 9, 3, 7, 7, 6), site = rep(c("a", "b"), c(3, 6)))
  hats <- lapply(c(~1, ~age, ~ age + site), function(own) {
    tcrossprod(qr.Q(qr(model.matrix(own, data))))
  })
  signs <- t(expand.grid(c(1, rep(list(c(1, -1)), 8))))
  exact <- function(term) {
    own <- hats[[term + 1]] - hats[[term]]
    reduced <- diag(9) - hats[[term]]
    full <- diag(9) - hats[[3]]
    weights <- full %*% (diag(own) / diag(full) * full)
    products <- tcrossprod(reduced %*% as.matrix(shapes))
    variances <- diag(products) / diag(reduced)
    centred <- (products - reduced %*% (variances * reduced)) / sqrt(tcrossprod(diag(reduced)))
    diag(centred) <- variances
    form <- function(matrix) colSums(signs * (matrix * centred) %*% signs)
    observed <- sum(own * products) / sum(weights * products)
    mean(c(TRUE, (form(own) >= observed * form(weights))[-1]))
  }
  found <- seeded(shape_anova(shapes, ~ age + site, data, 40000))
  expect_near(found$p_value[1:2], c(exact(1), exact(2)), 0.008)
})

test_that("the default holds its level where a small group scatters more", {
  withr::local_seed(16)
  data <- data.frame(group = rep(c("a", "b"), c(8, 42)), age = rnorm(50))
  p_values <- replicate(300, {
    shapes <- noisy_skulls(noise(50, ifelse(data$group == "a", 1.2, 1)))
    shape_anova(shapes, ~ group * age, data, 99, screen = FALSE)$p_value[c(1, 3)]
  })
  expect_near(apply(p_values, 1, level_of), 0.05, 0.03)
})

test_that("error strata are those of aov(), and whole families are randomised", {
  withr::local_seed(3)
  data <- expand.grid(copy = 1:2, id = 1:2, family = 1:12)
  data <- transform(
    data,
    treatment = family > 6,
    sex = id == 1,
    copy = factor(copy),
    id = factor(id)
  )
  data$family <- factor(data$family)
  shapes <- noisy_skulls(
    noise(12)[, data$family] + noise(24)[, rep(1:24, each = 2)] + noise(48, 0.3)
  )
  names(data)[2] <- "animal"
  found <- shape_anova(shapes, ~ copy + treatment + sex + (1 | family / animal), data)
  ss <- rowSums(apply(as.matrix(shapes), 2, function(y) {
    strata <- summary(aov(y ~ copy + treatment + sex + Error(family / animal), data))
    unlist(lapply(strata, function(table) table[[1]][["Sum Sq"]]))
  }))
  expect_alike(found$ss[1:6], ss[c(5, 1, 3, 2, 4, 6)], 1e-9)
  expect_equal(found$df, c(1, 1, 1, 10, 11, 23, 47))
  expect_equal(found$error[1:5], found$term[c(6, 4, 5, 5, 6)])
  expect_equal(found$statistic[2], found$ss[2] / (found$ss[4] / 10))
  expect_lt(max(found$p_value[4:5]), 0.01)
  crossed <- shape_anova(
    shapes,
    ~ treatment + (1 | family) + (1 | copy),
    data,
    equal_scatter = TRUE
  )
  expect_alike(crossed$ss[1:3], ss[c(1, 5, 2)], 1e-9)
  expect_equal(crossed$error[1:3], c("family", "Residuals", "Residuals"))

  data <- data.frame(family = rep(1:12, rep(3:5, 4)))
  data$treatment <- data$family > 5
  p_values <- replicate(200, {
    shapes <- noisy_skulls(noise(12)[, data$family] + noise(48))
    shape_anova(shapes, ~ treatment + (1 | family), data, 99, screen = FALSE)$p_value[1]
  })
  expect_near(level_of(p_values), 0.05, 0.035)
  few <- shape_anova(shapes, ~ I(four > 1) + (1 | four), data.frame(four = rep(0:3, 12)))
  expect_match(printed(few), "only 4 units")
  expect_refusal(
    shape_anova(shapes, ~ factor(family) + (1 | family), data),
    "like_fixed",
    "too few units"
  )
  expect_refusal(shape_anova(shapes, ~ (treatment | family), data), "formula", "must be written")
  expect_refusal(
    shape_anova(shapes, ~ (1 | each), data.frame(each = 1:48)),
    "data",
    "two or more specimens"
  )
})

test_that("repeated digitisations are tested as their means are", {
  twice <- quietly(align_shapes(seeded(skulls[,, rep(31:70, 2)] + rnorm(74 * 80, sd = 0.2))))
  skull <- rep(1:40, 2)
  expect_refusal(shape_anova(twice, ~sex), "repeats", "mean_shapes")
  nested <- shape_anova(twice, ~ log(size) + sex + (1 | skull))
  means <- shape_anova(mean_shapes(twice, skull), ~ log(size) + sex)
  expect_equal(nested$error[1:2], c("skull", "skull"))
  expect_equal(nested$statistic[1:2], means$statistic[1:2], tolerance = 1e-4)
})

test_that("a numbered family does not pass for the specimens' names", {
  shapes <- align_shapes(`dimnames<-`(skulls[,, 1:20], list(NULL, NULL, c(1:9, 11:21))))
  expect_equal(shape_anova(shapes, ~family, data.frame(family = factor(rep(13:14, 10))))$df[1], 1)
})

test_that("a group of one is said to be beyond the default test", {
  fossil <- data.frame(group = rep(c("fossil", "living"), c(1, 124)))
  expect_match(printed(shape_anova(skull_shapes, ~group, fossil)), "group of one specimen")
  expect_no_match(
    printed(shape_anova(skull_shapes, ~group, fossil, equal_scatter = TRUE)),
    "group of one"
  )
})

test_that("crowded points on a rough surface converge", {
  x <- seeded({
    spots <- cbind(runif(120), runif(120))
    replicate(4, {
      own <- spots + rnorm(240, sd = 0.04)
      cbind(own, 0.1 * sin(25 * own[, 1]) * sin(25 * own[, 2]))
    })
  })
  for (slide in c("bending", "distance")) {
    expect_true(quietly(align_shapes(x, surfaces = 21:120, slide = slide))$converged)
  }
})

test_that("whatever uses size refuses one specimen's wrong scale", {
  slipped <- align_shapes(skulls * rep(replace(rep(1, 125), 7, 10), each = 74))
  calls <- alist(
    correct_size(slipped),
    shape_pca(slipped, form = TRUE),
    sex_clusters(slipped),
    mean_shapes(slipped, skull_sex),
    shape_allometry(slipped, permutations = 9),
    shape_pls(skull_shapes, slipped$size, permutations = 9)
  )
  for (call in calls) {
    expect_refusal(eval(call), "slip", "7.* is 2821")
    call$screen <- FALSE
    expect_no_error(eval(call))
  }
  expect_equal(shape_pca(slipped)$variance, shape_pca(skull_shapes)$variance)
})

test_that("a column of ids or row numbers is no rater, variable or trait", {
  ratings <- data.frame(a = c(41, 45, 48, 39, 44, 50), b = c(42, 45, 47, 40, 46, 49))
  crabs <- MASS::crabs[order(MASS::crabs$sex), c("sex", "FL", "RW")]
  for (name in c("id", "X", "specimen_no")) {
    numbered <- function(table) `[[<-`(table, name, value = 1000 + seq_len(nrow(table)))
    expect_message(found <- intraclass_correlation(numbered(ratings)), "only labels the rows")
    expect_equal(found, intraclass_correlation(ratings))
    expect_message(model <- sex_model(sex ~ ., numbered(crabs)), "only labels the rows")
    expect_equal(coef(model), coef(sex_model(sex ~ FL + RW, crabs)))
    blocks <- shape_pls(
      skull_shapes,
      numbered(data.frame(size = skull_shapes$size)),
      permutations = 9
    )
    expect_equal(rownames(blocks$vectors[[2]]), "size")
  }
  expect_named(sex_model(sex ~ ., transform(crabs, ID = FL^2 / 9, FL = NULL))$traits, c("RW", "ID"))
  expect_named(
    sex_model(sex ~ . + id, cbind(crabs, id = c(1:199 * 2, 1)))$traits,
    c("FL", "RW", "id")
  )
})
