test_that("on real samples of 115 the network matches the linear discriminant", {
  withr::local_seed(1)
  sources <- list(sexed_bones("howells")[c("sex", cranial)], sexed_bones("goldman")[c("sex", limb)])
  for (bones in lapply(sources, na.omit)) {
    gaps <- replicate(12, {
      rows <- sample(nrow(bones), 115)
      measures <- function(method) {
        model <- suppressWarnings(sex_model(sex ~ ., bones[rows, ], method))
        found <- suppressWarnings(predict(model, bones[-rows, ]))
        c(mean(found$sex == bones$sex[-rows]), log_loss(found$p_female, bones$sex[-rows]))
      }
      measures("network") - measures("lda")
    })
    expect_gt(mean(gaps[1, ]), -0.01)
    expect_lt(mean(gaps[2, ]), 0.03)
  }
})

test_that("on a curved boundary it wins, with calibrated probabilities", {
  withr::local_seed(2)
  ring <- simulate_ring(300)
  new <- simulate_ring(4000)
  model <- sex_model(sex ~ ., ring, "network")
  found <- predict(model, new)
  expect_match(printed(model), "curved boundary")
  expect_gt(mean(found$sex == new$sex), 0.83)
  expect_lt(mean(predict(sex_model(sex ~ ., ring), new)$sex == new$sex), 0.6)
  slope <- coef(glm(new$sex == "F" ~ qlogis(found$p_female), binomial))[[2]]
  expect_near(slope, 1, 0.3)
  expect_near(found$expected_accuracy[1], mean(found$sex == new$sex), 0.05)
})

test_that("the default network uses none of R's random numbers", {
  ring <- seeded(simulate_ring(100))
  expect_identical(
    coef(seeded(sex_model(sex ~ ., ring, "network"), 1)),
    coef(seeded(sex_model(sex ~ ., ring, "network"), 2))
  )
})

test_that("the paper's protocol has its layout, its split and its measures", {
  lizards <- seeded(simulate_bones(115, 9))
  fit <- function(seed) seeded(sex_model(sex ~ ., lizards, "network", protocol = "paper"), seed)
  model <- fit(1)
  expect_length(coef(model), 221)
  expect_equal(model$performance$n, c(81, 17, 17, 115))
  test <- subset(model$outputs, part == "test")
  expect_alike(
    unlist(model$performance["test", c("R", "MSE")]),
    c(cor(test$target, test$output), mean((test$target - test$output)^2))
  )
  expect_equal(model$epochs - model$best_epoch, 6)
  expect_identical(coef(fit(1)), coef(model))
  expect_false(identical(coef(fit(2)), coef(model)))

  # The weights, run by hand on inputs scaled to [-1, 1], give the predictions.
  inputs <- apply(lizards[-1], 2, function(x) 2 * (x - min(x)) / diff(range(x)) - 1)
  units <- tanh(cbind(1, inputs) %*% matrix(coef(model)[1:200], 10))
  expect_alike(predict(model)$p_female, plogis(c(cbind(units, 1) %*% coef(model)[201:221])), 1e-9)
  expect_no_warning(ggplot2::ggplot_build(ggplot2::autoplot(model)))
})

test_that("a setting of another method is refused", {
  bones <- seeded(simulate_bones())
  expect_refusal(sex_model(sex ~ ., bones, hidden = 4), "argument", "for the network")
  expect_refusal(sex_model(sex ~ ., bones, "network", hidden = 1e6), "argument", "hidden")
})
