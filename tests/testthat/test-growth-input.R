fit_with <- function(..., rows = 1:150) {
  growth_dimorphism(size ~ age, transform(two_sexes, ...)[rows, ])
}

test_that("bad values are reported with their column, rows and remedy", {
  expect_snapshot(error = TRUE, {
    fit_with(size = replace(size, c(4, 9), 0))
    fit_with(age = replace(age, 2, Inf))
    fit_with(size = replace(round(size, 1), 3, "c. 40"))
    fit_with(size = sub(".", ",", round(size, 1), fixed = TRUE))
    fit_with(rows = 1:4)
    fit_with(age = 7)
    growth_dimorphism(mass ~ age, two_sexes)
    growth_dimorphism(size ~ age, two_sexes, sex = rep(0:1, 75))
  })
})

test_that("samples that can't give a curve are refused", {
  expect_refusal(fit_with(size = -size), "data", "must be positive")
  expect_refusal(fit_with(size = factor(size)), "data", "numbers, not text")
  expect_refusal(fit_with(age = Sys.Date()), "data", "must be numbers")
  expect_refusal(fit_with(size = 2), "data", "Every specimen has size 2")
  expect_refusal(fit_with(age = rep(1:2, 75)), "data", "3 different ages")
  expect_refusal(fit_with(age = 60 - age), "data", "Size falls with age")
  expect_refusal(fit_with(size = replace(size, 1, 1e30)), "data", "mixed units")
  expect_refusal(fit_with(age = age * 1e-300), "data", "`age` reaches .* too extreme")
  expect_refusal(fit_with(rows = 0), "data", "too few")
  expect_refusal(suppressMessages(fit_with(size = NA)), "data", "too few")
})

test_that("faults in the call are named", {
  fit <- function(formula = size ~ age, ...) growth_dimorphism(formula, two_sexes, ...)
  expect_refusal(fit(~age), "formula", "two sides")
  expect_refusal(fit(size ~ age + sex), "formula", "must be one age")
  expect_refusal(fit(length ~ age), "formula", "`length` is not a column")
  expect_refusal(fit(Size ~ age), "formula", "lower case")
  expect_refusal(fit(size ~ 1), "formula", "one value for each row")
  expect_refusal(fit(curve = "weibull"), "argument", "von_bertalanffy")
  expect_refusal(fit(curve = ~ L * (1 - exp(-K * years))), "formula", "formula of `age`")
  expect_refusal(fit(curve = ~ sigma * age / (b + age)), "formula", "`sigma` for something else")
  expect_refusal(fit(sex = Sex), "argument", "Can't find `sex`")
  expect_refusal(fit(sex = two_sexes$Sex), "argument", "is `NULL`")
  expect_refusal(fit(sex = c("F", "M")), "argument", "one value for each row")
  expect_refusal(fit(scatter_by_sex = TRUE), "argument", "split")
  expect_refusal(
    fit(method = "least_squares", priors = list(L = prior_normal(3, 1))),
    "argument",
    "no `priors`"
  )
  expect_refusal(growth_dimorphism(size ~ age, as.matrix(two_sexes)), "argument", "data frame")
  expect_refusal(
    growth_dimorphism(size ~ age, read.csv(text = "age;size\n1;2")),
    "formula",
    "read.csv2"
  )
})

test_that("a curve that never levels off is refused by every method", {
  for (method in c("mixture", "split", "least_squares")) {
    for (curve in c(~ a * age^b, ~ a + b * age, ~ a + b * log(age))) {
      expect_refusal(
        growth_dimorphism(size ~ age, two_sexes, curve, method = method),
        "no_asymptote",
        "never levels off"
      )
    }
  }
})

test_that("missing ages and sizes are dropped, counted and kept in place", {
  gappy <- rbind(data.frame(age = c(NA, 5), size = c(2, NaN), sex = "F"), two_sexes)
  expect_message(
    fit <- seeded(growth_dimorphism(size ~ age, gappy)),
    "Dropped 2 rows with missing values: 1 and 2"
  )
  expect_identical(fit$draws, mixture_fit$draws)
  expect_match(printed(fit), "150 rows used; 2 dropped")
  expect_identical(predict(fit, type = "sex")$p_larger, c(NA, NA, mixture_fit$data$p_larger))
  expect_named(augment(fit, gappy), c(names(gappy), ".p_larger", ".p_female"))
})

test_that("sex labels are read as people type them, and never guessed", {
  labels <- c(
    "F",
    " f",
    "Female ",
    "\u2640",
    "M",
    "MALE",
    "\u00a0m",
    "\u2642",
    "",
    "?",
    "Unknown",
    NA
  )
  expect_identical(read_sex(labels), rep(c("F", "M", NA), each = 4))
  expect_identical(read_sex(factor(labels)), read_sex(labels))
  expect_identical(read_sex(c(1, 0, NA), female = 1), c("F", "M", NA))
  expect_identical(read_sex(c("Hembra", "macho ", "?"), female = "hembra"), c("F", "M", NA))
  expect_refusal(read_sex(c("F", "juv")), "data", "Row 2 is \"juv\"")
  expect_refusal(read_sex(1:3, female = 1), "data", "one code for male")
  expect_refusal(read_sex(read.csv(text = "id,sex\n1,F\n2,")$sex), "data", "female = FALSE")
})

test_that("sex may be bare, quoted or a vector", {
  fit <- function(...) growth_dimorphism(size ~ age, two_sexes, method = "least_squares", ...)$draws
  expect_identical(fit(sex = "sex"), fit(sex = sex))
  expect_identical(fit(sex = two_sexes$sex == "F", female = TRUE), fit(sex = sex))
})

test_that("awkward samples give a finite answer", {
  samples <- seeded(list(
    tiny = simulate_growth(5),
    adults = data.frame(age = runif(40, 1000, 1001), size = rnorm(40, 10)),
    integers = data.frame(
      age = rep(1:10, 5),
      size = as.integer(pmin(rep(1:10, 5), 6) * 10 + rpois(50, 4))
    ),
    duplicated = simulate_growth(12)[rep(1:12, 4), ],
    exact = data.frame(age = 1:30, size = 3 * (1 - 0.9 * exp(-0.1 * (1:30)))),
    mostly_one_age = data.frame(age = c(rep(0, 40), 5, 20), size = c(rlnorm(40, 0, 0.1), 5, 9))
  ))
  for (name in names(samples)) {
    for (curve in c("von_bertalanffy", "logistic", "gompertz")) {
      fit <- suppressWarnings(
        seeded(growth_dimorphism(size ~ age, samples[[name]], curve, draws = 200)),
        classes = "dimorphia_warning"
      )
      expect_true(
        all(is.finite(c(unlist(quietly(dimorphism(fit))), fit$data$p_larger))),
        label = paste(name, curve)
      )
      expect_match(printed(fit), "Ratio of asymptotes")
    }
  }
})
