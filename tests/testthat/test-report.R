goldman <- reference_model("goldman")

report_html <- function(...) {
  path <- withr::local_tempfile(fileext = ".html")
  expect_equal(withVisible(case_report(..., file = path)), list(value = path, visible = FALSE))
  paste(readLines(path, encoding = "UTF-8"), collapse = "\n")
}
report_text <- function(...) {
  gsub("\\s+", " ", gsub("(?s)<style>.*</style>|<[^>]*>", " ", report_html(...), perl = TRUE))
}
expect_says <- function(text, ...) {
  for (phrase in c(...)) {
    expect_match(text, phrase, fixed = TRUE)
  }
}

test_that("a case's report has predict()'s figures, its records, its methods and its date", {
  case <- data.frame(RFHD = 37.5, left_humerus_epicondylar_breadth = 50)
  found <- predict(goldman, case, prior_female = 0.6, level = 0.9)
  chances <- plogis(log(unlist(found[c("likelihood_ratio", "lr_lower", "lr_upper")])) + qlogis(0.6))
  expect_says(
    report_text(goldman, case, name = "Grave 7", prior_female = 0.6, level = 0.9),
    "Grave 7",
    "Female The probability",
    do.call(sprintf, c("%.3f (%.3f to %.3f)", as.list(unname(chances)))),
    paste("Likelihood ratio", signif(found$likelihood_ratio, 3)),
    "90% intervals",
    "Prior probability female 0.6",
    sprintf("In %.0f%% of cases", 100 * (1 - found$expected_accuracy)),
    sprintf("Typicality %.3f", found$typicality),
    "Right femur head diameter (RFHD) 37.5 mm 32 to 58",
    "Missing: LFHD, LFML",
    describe_methods(goldman),
    format(Sys.Date())
  )
  html <- report_html(goldman, case)
  expect_match(html, "<svg.*<circle")
  expect_no_match(html, "src=|href=|url\\(|@import|<script")
})

test_that("it says when there is no answer, or a doubtful one", {
  expect_says(report_text(goldman, c(RFHD = 42)), "Indeterminate", "falls short of the 0.95")
  expect_says(
    report_text(goldman, c(RFHD = 50, RFML = 300)),
    "with doubt",
    "atypical of both sexes"
  )
  expect_says(report_text(goldman, c(RFHD = NA)), "No estimate", "None of the reference's traits")
  expect_warning(text <- report_text(goldman, c(RFHD = 4.1)), "other units")
  expect_says(text, "No estimate", "10 times too small", "4.1 mm")
  expect_no_match(text, "Probability female")
  expect_warning(
    text <- report_text(reference_model("walker"), c(glabella = 1, mastoid = 2, mental = NA)),
    "every trait"
  )
  expect_says(text, "No estimate", "Missing: Mental eminence")
  expect_says(
    report_text(terry_model(), c(VA = "F", SPC = "F", MA = "F")),
    "over 0.999",
    "F = female",
    "taken as exact"
  )
})

test_that("a model with rows is cross-validated on the case's traits, and R's seed is left alone", {
  model <- sex_model(sex ~ FL + RW + CW, MASS::crabs)
  case <- c(FL = 14, RW = 12, CW = NA)
  expect_says(
    report_text(model, case),
    trimws(printed(cross_validate(model, threshold = 0.95, case = case)))
  )
  withr::local_seed(1)
  before <- .Random.seed
  for (family in c("probit", "joint", "logistic", "network", "shaped")) {
    cases <- if (family == "shaped") landmark_columns(awkward_sample) else awkward_sample
    few <- if (family == "shaped") cases[,, 1, drop = FALSE] else cases[1, ]
    expect_says(suppressWarnings(report_text(family_fits[[family]], few)), "sexed correctly")
    expect_says(
      suppressWarnings(report_text(family_fits[[family]], cases)),
      "Sex ratio:",
      "Of 60 cases"
    )
  }
  expect_identical(.Random.seed, before)
})

test_that("several rows are an assemblage, with its sex ratio", {
  graves <- round(simulate(goldman, females = 25, males = 10, seed = 1)[c("RFHD", "LHEB")], 1)
  graves$grave <- paste("North", 1:35)
  ratio <- 100 * sex_ratio(goldman, graves)
  expect_says(
    report_text(goldman, graves),
    sprintf(
      "Sex ratio: %.0f%% female The 95%% interval is %.0f%% to %.0f%%.",
      ratio$estimate,
      ratio$lower,
      ratio$upper
    ),
    sprintf(
      "%d indeterminate",
      sum(predict(goldman, graves, threshold = 0.95)$sex == "indeterminate")
    ),
    sprintf("North 35 RFHD %s mm; LHEB %s mm", graves$RFHD[35], graves$LHEB[35])
  )
  graves$RFHD[2] <- 4
  expect_says(
    suppressWarnings(report_text(goldman, graves)),
    "no sex ratio until",
    "North 2 No estimate"
  )
})

test_that("separate models are set side by side, and are not multiplied", {
  case <- data.frame(RFHD = 54, VA = 1, SPC = 1, MA = 2)
  models <- list(Limbs = goldman, Pubis = reference_model("klales"))
  expect_says(report_text(models, case), "Limbs Male", "Pubis Female", "disagree", "not combined")
  expect_says(report_text(models, rbind(case, case)), "2 Male Female", "disagree on 1 and 2")
})

test_that("names stay text", {
  odd <- "<script>alert(1)</script> {stop()} 100%s & Bj\u00f6rk"
  crabs <- setNames(MASS::crabs[c("sex", "RW", "CW")], c("sex", odd, "CW"))
  model <- sex_model(sex ~ ., crabs)
  for (rows in list(1, c(1, 150))) {
    html <- report_html(
      setNames(list(model, model), c(odd, "")),
      cbind(crabs[rows, ], id = odd),
      name = odd
    )
    expect_no_match(html, "<script")
    expect_says(
      html,
      "<h1>&lt;script&gt;alert(1)&lt;/script&gt; {stop()} 100%s &amp; Bj\u00f6rk</h1>"
    )
  }
})

test_that("bad requests are refused", {
  case <- data.frame(RFHD = 41)
  expect_refusal(case_report(goldman, case, file.path(tempfile(), "a.html")), "argument", "folder")
  expect_refusal(report_html(lm(RW ~ CW, MASS::crabs), case), "argument", "sex model")
  expect_refusal(report_html(goldman, case[0, , drop = FALSE]), "data", "no rows")
  expect_refusal(report_html(goldman, case[rep(1, 5001), , drop = FALSE]), "limit", "5,000")
})

test_that("a probability that falls short of the threshold is not rounded up to it", {
  model <- published_sex_model(equation = c(a = 1, constant = 0), positive = "F")
  path <- case_report(model, c(a = qlogis(0.9497)), withr::local_tempfile())
  expect_match(readLines(path), "is just under 0.95, which falls short", all = FALSE)
})
