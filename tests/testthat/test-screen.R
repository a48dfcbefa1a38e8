crabs <- MASS::crabs[c("sex", "FL", "RW", "CL", "CW")]
crabs$age <- seeded(crabs$CL / 4 + runif(200))
crab_shapes <- align_shapes(skulls)

screened_calls <- alist(
  allometry(RW ~ CL, data),
  allometry(CL ~ RW, data, method = "sma", group = sex),
  allometry(log10(RW) ~ log10(CL), data, log = FALSE),
  growth_dimorphism(RW ~ age, data, ~ a * age / (b + age), method = "least_squares"),
  bayes_nls(RW ~ a * CL^b, data, list(a = prior_normal(1, 1), b = prior_normal(1, 1)), draws = 100),
  size_dimorphism(RW ~ sex, data),
  size_dimorphism(data$RW, method = "mean"),
  sex_model(sex ~ FL + RW + CL, data),
  sex_model(sex ~ RW, data, "logistic"),
  intraclass_correlation(data[c("RW", "FL")])
)
screened <- function(call, rw, ...) {
  data <- replace(crabs, "RW", list(rw))
  seeded(eval(as.call(c(as.list(call), ...)), list(data = data)))
}

test_that("a code for missing is an error with its rows, in every family that screens", {
  for (call in screened_calls) {
    for (code in c(99, 999, 9999)) {
      coded <- replace(crabs$RW, c(4, 90), code)
      expect_refusal(screened(call, coded), "missing_code", paste("Rows 4 and 90 are", code))
    }
    for (code in c(0, -9, -99)) {
      expect_refusal(
        quietly(screened(call, replace(crabs$RW, c(4, 90), code))),
        "data",
        "Rows 4 and 90"
      )
    }
  }
  aged <- transform(two_sexes, age = replace(age, 1:3, -99))
  expect_refusal(growth_dimorphism(size ~ age, aged), "missing_code", "Rows 1, 2 and 3 are -99")
  table <- data.frame(mass = replace(seeded(rnorm(125, 60, 5)), 8, 999))
  expect_refusal(shape_anova(crab_shapes, ~ log(mass), table), "missing_code", "Row 8")
  model <- sex_model(sex ~ FL + RW, crabs)
  expect_refusal(predict(model, data.frame(FL = 15, RW = 999)), "missing_code", "`RW`")
  expect_refusal(sex_ratio(model, data.frame(FL = 15, RW = c(12, 0))), "missing_code", "Row 2")
  expect_refusal(predict(size_dimorphism(crabs$RW, crabs$sex), 999), "missing_code", "999")
  coded <- skulls
  coded[3, , 5] <- -9999
  expect_refusal(align_shapes(coded), "missing_code", "Landmark 3 is at -9999")
})

test_that("a value that only equals a code is data", {
  expect_no_error(size_dimorphism(c(99, seeded(rnorm(40, 90, 5))), method = "mean"))
  hatchlings <- seeded(simulate_growth(60, ages = 0:12))
  expect_no_error(growth_dimorphism(size ~ age, hatchlings, method = "least_squares"))
  coded <- transform(crabs, RW = replace(RW, 4, 999))
  expect_equal(nobs(quietly(allometry(replace(RW, RW == 999, NA) ~ CL, coded))), 199)
  expect_equal(nobs(quietly(lmer(RW ~ CL + (1 | sex), coded))), 200)
})

test_that("a tenfold slip is named and refused, unless the user keeps it", {
  for (call in screened_calls) {
    slipped <- replace(crabs$RW, 40, 10 * crabs$RW[40])
    expect_refusal(screened(call, slipped), "slip", "Row 40 is")
    expect_no_error(quietly(tryCatch(
      screened(call, slipped, screen = FALSE),
      dimorphia_error_no_asymptote = identity
    )))
  }
  for (call in screened_calls[c(1:5, 8, 10)]) {
    expect_refusal(screened(call, replace(crabs$RW, 40, crabs$RW[40] / 10)), "slip", "Row 40 is")
  }
})

test_that("a lone hatchling is not a slip, unless it is too large", {
  older <- seeded(simulate_growth(30, 0, sigma = 0.1, ages = c(8, 50)))[c("age", "size")]
  fit <- function(age, size) {
    growth_dimorphism(size ~ age, rbind(older, c(age, size)), method = "least_squares")
  }
  expect_equal(nobs(fit(0.2, 0.25)), 31)
  expect_refusal(fit(0.2, 25), "slip", "Row 31")
  expect_refusal(fit(9, 0.17), "slip", "Row 31")
})

test_that("slips are found in either measurement of an allometry, and sound samples pass", {
  withr::local_seed(5)
  named <- function(fossils) {
    tryCatch(
      class(allometry(snout ~ skull, fossils, crushed)),
      dimorphia_error_slip = function(error) sub("^`(\\w+)`.*", "\\1", conditionMessage(error))
    )
  }
  found <- replicate(40, {
    fossils <- simulate_allometry(30, 10, residual_sd = 0.05)
    slip <- function(name, row) {
      `[<-`(fossils, row, name, fossils[row, name] * sample(c(0.1, 10), 1))
    }
    c(named(fossils), named(slip("snout", 20)), named(slip("skull", 20)))
  })
  expect_equal(found, matrix(c("dimorphia_allometry", "snout", "skull"), 3, 40))
  hatchling <- rbind(crabs, transform(crabs[1, ], RW = 1.1, CL = 2.1))
  expect_no_error(allometry(RW ~ CL, hatchling))
  expect_no_error(allometry(brain ~ body, MASS::mammals))
})

test_that("real measurements pass the screen", {
  for (name in c("howells", "goldman", "ape_limbs")) {
    data <- real_data(name, "osteometrics")
    numbers <- Filter(function(x) is.numeric(x) && length(unique(x)) > 6, data)
    numbers <- numbers[!is_id_column(names(numbers))]
    sample <- read_columns(
      rlang::syms(rlang::set_names(names(numbers))),
      data,
      baseenv(),
      "measurement",
      TRUE
    )
    expect_no_error(screen_slips(as.matrix(sample$data)))
    expect_length(copied_rows(sample$data), 0)
  }
})

test_that("sexes coded 1, 2 and 9 are not fitted as a slope", {
  sex <- replace(1 + (skull_sex == "M"), 1:4, 9)
  expect_refusal(shape_anova(crab_shapes, ~sex, data.frame(sex)), "data", "codes 1, 2, and 9")
  expect_refusal(shape_anova(crab_shapes, ~s, data.frame(s = sex)), "data", "as a slope")
  expect_refusal(
    shape_anova(crab_shapes, ~Sex, data.frame(Sex = pmin(sex, 3))),
    "data",
    "as a slope"
  )
})

test_that("copied rows and repeated names are noticed in every family", {
  twice <- crabs[c(1:200, 1:200), ]
  partly <- rbind(two_sexes, two_sexes[1:5, ])
  named <- cbind(crabs, Specimen = paste0("C", c(1:199, 7)))
  for (call in screened_calls[c(1, 4:8)]) {
    expect_warning(
      fit <- seeded(eval(call, list(data = twice))),
      class = "dimorphia_warning_repeats"
    ) |>
      suppressWarnings()
    expect_match(glance(fit)$doubt, "counted twice")
  }
  expect_warning(
    growth_dimorphism(size ~ age, partly, method = "least_squares"),
    "5 rows: 151, 152"
  )
  expect_warning(sex_model(sex ~ FL + RW, named), "`Specimen` repeats \"C7\"")
  expect_message(lmer(RW ~ CL + (1 | sex), twice), class = "dimorphia_message_repeats")
  scores <- simulate(terry_model(), females = 100, males = 100, seed = 1)
  expect_message(
    mvord(MMO2(VA, SPC) ~ 0 + sex, rbind(scores, scores)),
    class = "dimorphia_message_repeats"
  )
})

test_that("ties from rounding are not taken for copies", {
  withr::local_seed(2)
  for (step in c(0.01, 0.1, 0.5)) {
    for (n in c(20, 100, 1000)) {
      sample <- simulate_growth(n)
      rounded <- data.frame(age = ceiling(sample$age), size = step * ceiling(sample$size / step))
      expect_length(copied_rows(rounded), 0)
    }
  }
})

test_that("tests of shape refuse specimens that are there twice", {
  x <- skulls[,, rep(41:60, 2)]
  again <- x + seeded(rnorm(length(x), sd = 0.1))
  copied <- `dimnames<-`(x, list(NULL, NULL, paste0("s", 1:40)))
  suffixed <- `dimnames<-`(again, dimnames(copied))
  attr(suffixed, "specimens")$id <- rep(1:20, 2)
  for (landmarks in list(again, copied, suffixed)) {
    expect_message(shapes <- align_shapes(landmarks), class = "dimorphia_message_repeats")
    expect_refusal(shape_anova(shapes, ~sex), "repeats", "more than once")
    expect_refusal(shape_disparity(shapes, sex), "repeats", "more than once")
    expect_refusal(sex_model(shapes, sex), "repeats", "more than once")
    expect_no_condition(shape_anova(shapes, ~sex, permutations = 9, screen = FALSE))
    expect_no_condition(shape_anova(shapes[1:20], ~sex, permutations = 9))
  }
  expect_no_error(shape_anova(quietly(align_shapes(suffixed)), ~ factor(id), permutations = 9))
  renumbered <- skulls[,, 41:60]
  attr(renumbered, "specimens")$id <- rep(1:10, 2)
  expect_no_condition(align_shapes(renumbered))
})
