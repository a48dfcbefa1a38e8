heads <- seeded(data.frame(
  sex = rep(c("F", "M"), each = 100),
  head = rnorm(200, rep(c(41, 48), each = 100), 2.3),
  site = rep(letters[1:5], 40),
  age = runif(200, 1, 30)
))
heads$shaft <- seeded(heads$head^0.8 * exp(rnorm(200, sd = 0.03)), 2)
heads$size <- seeded(3 - 2.5 * exp(-heads$age / 8) + rnorm(200, sd = 0.1), 3)
heads$arc <- seeded(ordered(findInterval(heads$head + rnorm(200, sd = 3), c(42, 47))), 4)
heads$notch <- seeded(ordered(findInterval(heads$head + rnorm(200, sd = 3), c(42, 47))), 5)
males <- 101:200

sample_terms <- alist(
  scale(head),
  base::scale(head, TRUE, 2),
  as.numeric(scale(head)),
  scale(head)[, 1],
  I(head - mean(head)),
  log(head / max(head) + 1),
  I((head - median(head)) / mad(head)),
  ecdf(head)(head),
  rank(head),
  I(head - ave(head, site))
)

test_that("a term that depends on the sample is replayed as fitted, in every family", {
  for (term in sample_terms) {
    fits <- quietly(eval(bquote(list(
      sex_model(sex ~ .(term), heads),
      sex_model(sex ~ arc, heads, covariates = ~ .(term)),
      allometry(shaft ~ .(term), heads, log = FALSE, screen = FALSE),
      lmer(shaft ~ .(term) + (1 | site), heads),
      mvord(MMO2(arc, notch) ~ 0 + .(term), heads)
    ))))
    for (fit in fits) {
      first <- function(found) unname(if (is.data.frame(found)) found[[1]] else found)
      expected <- first(predict(fit))[males]
      expect_equal(first(quietly(predict(fit, heads[males, ]))), expected, label = deparse1(term))
      expect_equal(first(predict(fit, heads[101, ])), expected[[1]], label = deparse1(term))
    }
  }
  grown <- growth_dimorphism(
    I(size / mean(size)) ~ I(age - mean(age)),
    heads,
    method = "least_squares"
  )
  expect_equal(predict(grown, heads[1:3, ])$estimate, predict(grown)$estimate[c(1:3, 201:203)])
  adults <- size_dimorphism(I(head / mean(head)) ~ sex, heads)
  plain <- size_dimorphism(head ~ sex, heads)
  expect_equal(predict(adults, heads[males, ]), predict(plain, heads[males, ]))
})

test_that("a term with no meaning for a new value is refused there", {
  fit <- lmer(
    shaft ~ rank(head) + (1 | site),
    heads,
    control = lmerControl(check.conv.singular = "ignore")
  )
  expect_refusal(
    predict(fit, data.frame(head = 45, site = "a")),
    "formula",
    "depends on the other rows"
  )
})

test_that("whatever is.na() calls missing is missing", {
  skip_if_not_installed("haven")
  coded <- gappy <- heads
  gappy$head[c(3, 150)] <- NA
  coded$head <- haven::labelled_spss(replace(heads$head, c(3, 150), 50), na_values = 50)
  coded$sex <- haven::labelled_spss(replace(1 + (heads$sex == "M"), 7, 9), na_values = 9)
  gappy$sex <- replace(1 + (heads$sex == "M"), 7, NA)
  shapes <- align_shapes(skulls[,, 1:120])
  calls <- alist(
    allometry(shaft ~ head, data),
    allometry(log(shaft) ~ log(head), data, log = FALSE),
    size_dimorphism(data$head, data$sex, female = 1, method = "mean"),
    growth_dimorphism(size ~ head, data, ~ a * age / (b + age), method = "least_squares"),
    sex_model(sex ~ head + shaft, data, female = 1),
    lmer(shaft ~ head + sex + (1 | site), data),
    mvord(MMO2(arc, notch) ~ 0 + head, data),
    shape_anova(shapes, ~ head + sex, data[1:120, ], 9),
    intraclass_correlation(data[c("head", "shaft")])
  )[-4]
  for (call in calls) {
    on <- function(data) tidy(seeded(quietly(eval(call, list(data = data)))))
    expect_equal(on(coded), on(gappy), label = deparse1(call))
  }
})

test_that("no label becomes male by being left over", {
  unknown <- c("U", "u", "I", "indet", "Indeterminate", "undetermined", "N/A", "-")
  expect_identical(read_sex(c("F", "M", unknown)), c("F", "M", rep(NA, 8)))
  expect_identical(read_sex(c("F", unknown), female = "F"), c("F", rep(NA, 8)))
  for (female in list(NULL, "F")) {
    probable <- c("F?", "?f", "M?", "probable male")
    expect_message(found <- read_sex(probable, female), "count as that sex")
    expect_identical(found, c("F", "F", "M", "M"))
  }
  expect_refusal(read_sex(c("F", "X"), female = "F"), "data", "Row 2 is \"X\"")
  expect_refusal(read_sex(c(1, 9), female = 1), "data", "one code for male")
  expect_refusal(read_sex(c("W", "W?"), female = "W"), "data", "one code for male")
  expect_identical(read_sex(c("F", "H"), female = "F"), c("F", "M"))
  expect_message(read_sex(c("doe", "buck"), female = "doe"), "\"buck\" is taken to mean male")
})

test_that("specimens are matched by name, despite case, spaces, encoding and leading zeros", {
  x <- skulls[,, seq(1, 120, 3)]
  sex <- attr(x, "specimens")$sex
  attr(x, "specimens") <- NULL
  order <- seeded(sample(40))
  statistic <- function(names, ids) {
    dimnames(x)[[3]] <- names
    table <- data.frame(number = ids, sex = sex)[order, ]
    quietly(shape_anova(align_shapes(x), ~sex, table, 9))$statistic[[1]]
  }
  expected <- quietly(shape_anova(align_shapes(x), ~sex, data.frame(sex), 9))$statistic[[1]]
  names <- paste0("Cr\u00e2ne ", 1:40)
  variants <- list(
    replace(names, 3, "Cr\u00e2ne 3 "),
    toupper(names),
    iconv(names, "UTF-8", "latin1"),
    `Encoding<-`(iconv(names, "UTF-8", "latin1"), "unknown"),
    sub("\u00e2", "a\u0302", names)
  )
  for (ids in variants) {
    expect_equal(statistic(names, ids), expected)
  }
  numbers <- seq(1e5, by = 7, length.out = 40)
  expect_equal(statistic(sprintf("%07d", numbers), numbers), expected)
  expect_refusal(statistic(names, replace(names, 5, "Crane V")), "names", "ne 5.*Crane V")

  dimnames(x)[[3]] <- names
  shapes <- align_shapes(x)
  named <- stats::setNames(sex, names)[order]
  expect_equal(coef(quietly(sex_model(shapes, named))), coef(sex_model(shapes, sex)))
  expect_equal(quietly(shape_anova(shapes, ~named, permutations = 9))$statistic[[1]], expected)
  names(named)[[2]] <- "lost"
  expect_refusal(sex_model(shapes, named), "names", "lost")
  expect_match(printed(sex_model(shapes, sex)), "taken in order")
  expect_match(printed(shape_anova(shapes, ~sex, data.frame(sex), 9)), "taken in order")
})

test_that("Latin-1 labels work", {
  sites <- c("C\u00f3rdoba", "M\u00e1laga", "Le\u00f3n", "Ja\u00e9n", "C\u00e1diz")
  clean <- transform(heads, site = rep(sites, 40))
  bytes <- transform(clean, site = `Encoding<-`(iconv(site, "UTF-8", "latin1"), "unknown"))
  calls <- alist(
    allometry(shaft ~ head, data, group = site),
    lmer(shaft ~ head + (1 | site), data),
    lmer(shaft ~ site + (1 | arc), data),
    sex_model(sex ~ arc, data, covariates = ~site),
    mvord(MMO2(arc, notch) ~ 0 + site, data)
  )
  for (call in calls) {
    fit <- function(data) quietly(eval(call, list(data = data)))
    expect_equal(printed(fit(bytes)), printed(fit(clean)))
    expect_equal(predict(fit(clean), bytes[1:5, ]), predict(fit(bytes), clean[1:5, ]))
  }
})

test_that("accented names are found in the C locale", {
  data <- stats::setNames(heads, replace(names(heads), 2, "t\u00eate"))
  expected <- list(
    coef(allometry(shaft ~ head, heads)),
    fixef(quietly(lmer(shaft ~ head + (1 | site), heads))),
    coef(sex_model(sex ~ head, heads))
  )
  # A script's names arrive as bytes, and readr's are marked as UTF-8.
  name <- rawToChar(charToRaw("t\u00eate"))
  withr::local_locale(c(LC_CTYPE = "C", LC_COLLATE = "C"))
  term <- as.name(name)
  fits <- eval(bquote(list(
    allometry(shaft ~ .(term), data),
    suppressMessages(lmer(shaft ~ .(term) + (1 | site), data)),
    sex_model(sex ~ .(term), data)
  )))
  expect_alike(list(coef(fits[[1]]), fixef(fits[[2]]), coef(fits[[3]])), expected, 1e-10)
  for (fit in fits) {
    expect_equal(NROW(predict(fit, data[1:3, ])), 3)
  }
})

made_inside <- function(call, data = heads) {
  ballast <- runif(1e6)
  power <- 0.5
  made <- list(bundle = list(ballast = ballast, sex = data$sex), root = function(x) x^power)
  list2env(made, environment())
  seeded(quietly(eval(call)))
}
inside_calls <- alist(
  growth_dimorphism(size ~ root(age), data, sex = bundle$sex, method = "least_squares"),
  growth_dimorphism(size ~ age, data, ~ ballast * age / (b + age), method = "least_squares"),
  bayes_nls(
    size ~ a * age^ballast,
    data,
    list(a = prior_normal(1, 1), ballast = prior_normal(0, 1)),
    draws = 100
  ),
  size_dimorphism(root(head) ~ sex, data),
  size_dimorphism(data$head, bundle$sex),
  allometry(shaft ~ root(head), data, group = sex),
  allometry(cbind(shaft, size) ~ head, data, distorted = age > 20 * power, screen = FALSE),
  lmer(shaft ~ I(head^power) + (1 | site), data, weights = root(age)),
  do.call(lmer, list(shaft ~ head + (1 | site), data)),
  mvord(MMO2(arc, notch) ~ 0 + root(head), data, cor_general(~sex)),
  sex_model(sex ~ arc, data, covariates = ~ root(age)),
  sex_model(align_shapes(skulls[1:8, , 41:60]), bundle$sex[91:110]),
  align_shapes(skulls[1:8, , 41:60], curves = NULL)
)

test_that("a fit keeps only what it needs, and update() uses that after it is reloaded", {
  for (call in inside_calls) {
    fit <- made_inside(call)
    saved <- serialize(fit, NULL)
    expect_lt(length(saved), 5e5, label = deparse1(call))
    data <- heads[1:30, ]
    power <- 2
    again <- seeded(quietly(update(unserialize(saved))))
    expect_equal(tidy(again), tidy(fit), label = deparse1(call))
    expect_equal(deparse(getCall(again)), deparse(getCall(fit)))
    expect_lt(length(serialize(again, NULL)), 5e5)
  }
})

test_that("update() takes what is new from its caller", {
  fit <- made_inside(quote(lmer(shaft ~ I(head^power) + (1 | site), data)))
  few <- heads[1:100, ]
  extra <- heads$size
  expect_equal(nobs(quietly(update(fit, data = few))), 100)
  expect_alike(
    fixef(quietly(update(fit, . ~ . + age + extra))),
    fixef(quietly(lmer(shaft ~ sqrt(head) + age + size + (1 | site), heads)))
  )
  fit <- allometry(shaft ~ head, few)
  few$double <- 2 * few$head
  expect_equal(coef(update(fit, . ~ double))[["slope"]], coef(fit)[["slope"]])
  expect_equal(update(fit, method = "sma", evaluate = FALSE)$data, quote(few))
  several <- allometry(cbind(shaft, size) ~ head, heads, cbind(age > 20, age > 10), screen = FALSE)
  expect_equal(
    coef(update(several$size, shift = TRUE)),
    coef(allometry(size ~ head, heads, age > 10, shift = TRUE, screen = FALSE))
  )
  curved <- seeded(quietly(update(enzyme_fit, . ~ . + 1, draws = 50)))
  expect_equal(curved$formula[[3]], quote(top[state] * conc / (half + conc) + 1))
})
