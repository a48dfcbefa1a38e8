layer_with <- function(plot, geom) {
  ggplot2::layer_data(
    plot,
    which(vapply(plot$layers, function(layer) inherits(layer$geom, geom), TRUE))[1]
  )
}

test_that("the curves plot shows every specimen and the predicted curves", {
  for (fit in list(mixture_fit, split_fit, least_squares_fit)) {
    plot <- ggplot2::autoplot(fit)
    expect_equal(layer_with(plot, "GeomPoint")$y, two_sexes$size)
    lines <- layer_with(plot, "GeomLine")
    expect_equal(lines$y, predict(fit, data.frame(age = unique(lines$x)))$estimate)
  }
  expect_gt(length(unique(layer_with(ggplot2::autoplot(mixture_fit), "GeomPoint")$fill)), 50)
})

test_that("predictive bands hold the data, and the prior's are the wider", {
  for (fit in list(mixture_fit, split_fit, enzyme_fit)) {
    width <- function(type) {
      band <- layer_with(seeded(ggplot2::autoplot(fit, type)), "GeomRibbon")
      expect_true(
        min(band$ymin) < min(fit$data$.response) &&
          max(band$ymax) > quantile(fit$data$.response, 0.95)
      )
      mean(band$ymax - band$ymin)
    }
    expect_gt(width("prior_check"), 1.3 * width("posterior_check"))
  }
})

test_that("taxa are compared by their own intervals, under their own names", {
  plot <- plot_dimorphism("{a} 5%" = mixture_fit, split_fit)
  expect_equal(
    layer_with(plot, "GeomPointrange")$xmax,
    c(ratio_of(mixture_fit)$upper, ratio_of(split_fit)$upper)
  )
  expect_equal(
    sub("\n.*", "", ggplot2::layer_scales(plot)$y$get_labels()),
    c("{a} 5%", "split_fit")
  )
  differences <- plot_dimorphism(list(a = mixture_fit), measure = "difference")
  expect_equal(
    layer_with(differences, "GeomPointrange")$x,
    dimorphism(mixture_fit)["difference", "estimate"]
  )
  expect_refusal(plot_dimorphism(least_squares_fit), "argument", "no posterior draws")
})

test_that("every plot draws without complaint", {
  withr::local_pdf(NULL)
  withr::local_seed(1)
  priors <- list(a = prior_lognormal(-6, 2), b = prior_normal(2, 1), c = prior_normal(1, 1))
  timber <- bayes_nls(Volume ~ a * Girth^b * Height^c, trees, priors, "lognormal")
  one_sex <- growth_dimorphism(size ~ age, simulate_growth(80, 0), sex = sex)
  for (type in c("curves", "dimorphism", "age", "prior_check", "posterior_check")) {
    expect_silent(plot(one_sex, type = type))
  }
  expect_silent(plot(least_squares_fit, type = "age"))
  expect_silent(plot(enzyme_fit))
  expect_silent(plot(timber))
  expect_silent(plot(growth_power(n = 20, effect = 0:1, samples = 2)))
})
