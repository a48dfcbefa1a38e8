test_that("requests past a limit are refused at once, in 2 GB", {
  skip_on_os(c("windows", "mac"))
  header <- withr::local_tempfile(lines = c("LM=1000000000", "1 2"), fileext = ".tps")
  ntsys <- withr::local_tempfile(
    lines = c("1 1000000000 1000000000 0 DIM=2", "1 2"),
    fileext = ".nts"
  )
  requests <- bquote({
    jaws <- lmer(distance ~ age + (1 | Subject), nlme::Orthodont)
    crabs <- sex_model(sex ~ FL + RW, MASS::crabs)
    shapes <- align_shapes(skulls)
    line <- allometry(FL ~ RW, MASS::crabs)
    ids <- data.frame(y = sin(1:1e5), id = factor(1:1e5), site = 1:10)
    requests <- alist(
      read_landmarks(.(header)),
      read_landmarks(.(ntsys)),
      growth_dimorphism(length ~ age, alligators, draws = 1e12),
      size_dimorphism(1:20, method = "mean", resamples = 1e12),
      size_dimorphism(1:1e9),
      simulate_growth(1e12),
      simulate_allometry(1e12),
      growth_power(n = 1e12),
      allometry_study(1e9),
      run_replicates(1e12, sqrt),
      resample(line, 1e12),
      simulate(line, 1e9),
      lmer(y ~ id + (1 | site), ids),
      lmer(y ~ (id | site), ids),
      simulate(jaws, 1e9),
      bootMer(jaws, fixef, 1e12),
      lmList(y ~ 1 | id, data.frame(y = 1:100001, id = 1:100001)),
      simulate(mvord(MMO2(cyl, gear) ~ 0, mtcars), 1e9),
      rectangle_probability(0, 1, diag(51)),
      mvord(MMO2(id, site) ~ 1, transform(ids, id = ordered(id), site = ordered(site))),
      sex_model(sex ~ FL + RW, MASS::crabs, "network", hidden = 4000),
      cross_validate(crabs, repeats = 1e12),
      sex_ratio(crabs, MASS::crabs, times = 1e12),
      simulate(crabs, 1e5, females = 1e6),
      align_shapes(array(sin(1:240000), c(40000, 3, 2))),
      align_shapes(array(sin(1:60000), c(10000, 3, 2)), surfaces = 5:10000),
      shape_anova(shapes, ~sex, permutations = 1e12),
      compare_groups(shapes, 1:125 %/% 2, permutations = 1e6),
      shape_disparity(shapes, sex, permutations = 1e12),
      shape_allometry(shapes, permutations = 1e12),
      shape_pls(shapes, block = 1:9, permutations = 1e12),
      shape_cva(shapes, 1:125),
      shape_modularity(
        align_shapes(array(sin(1:36000) * 1:36000, c(6000, 2, 3))),
        1:6000 %% 2,
        screen = FALSE
      ),
      shape_change(matrix(sin(1:12000), 6000), matrix(cos(1:12000), 6000)),
      resample_curves(diag(3), 1e9),
      case_report(crabs, data.frame(FL = 1:1e5), tempfile())
    )
    for (request in requests) {
      took <- system.time(found <- try(eval(request), silent = TRUE), gcFirst = FALSE)
      is_refused <- inherits(attr(found, "condition"), "dimorphia_error") && took[["user.self"]] < 2
      if (!is_refused) writeLines(c(deparse1(request), if (is.character(found)) found))
    }
    writeLines("all tried")
  })
  script <- withr::local_tempfile(
    lines = c("library(dimorphia, warn.conflicts = FALSE)", deparse(requests))
  )
  rscript <- shQuote(file.path(R.home("bin"), "Rscript"))
  expect_equal(
    system(
      paste("ulimit -v 2000000; OPENBLAS_NUM_THREADS=1", rscript, shQuote(script), "2>&1"),
      TRUE
    ),
    "all tried"
  )
})

test_that("Ctrl-C stops each long job within a second, and R carries on", {
  skip_on_os("windows")
  skip_on_cran()
  withr::local_seed(1)
  growth <- simulate_growth(1e5)
  marks <- simulate_growth(500, marks = 8)
  bones <- simulate_bones(5000, 30)
  linear <- sex_model(sex ~ ., bones)
  fossils <- allometry(snout ~ skull, simulate_allometry(2e4, 5000), crushed)
  many <- simulate_graves(2e4)
  mixed <- lmer(length ~ age + (age | site), many)
  noise <- array(rnorm(3000) + rnorm(6e6, sd = 0.05), c(1000, 3, 2000))
  shapes <- align_shapes(noise)
  small <- align_shapes(skulls)
  tree <- ape::rtree(125, tip.label = dimnames(skulls)[[3]])
  limits <- matrix(rnorm(8e5), ncol = 8)
  scored <- MMO2(V1, V2, V3, V4, V5, V6) ~ 0 + V7 + V8 + seq_along(V1)
  jobs <- alist(
    growth_dimorphism(size ~ age, growth, draws = 1e5),
    growth_dimorphism(size ~ age, marks, individual = individual, draws = 1e4, screen = FALSE),
    growth_power(samples = 1000),
    allometry_study(50, times = 1e5),
    predict(fossils, data.frame(skull = runif(3e5, 100, 500)), "prediction"),
    size_dimorphism(growth$size, method = "binomial", resamples = 1e5),
    run_replicates(1e5, function(i) Sys.sleep(0.01)),
    resample(fossils, 1e5),
    matched_test(bones[1:2000, 1:9], bones[-(1:2000), ], resamples = 1e5, screen = FALSE),
    bootMer(mixed, fixef, 1e5),
    influence(mixed),
    lmList(healed ~ age | pair, transform(many, pair = seq_len(2e4) %/% 2), binomial),
    mvord(scored, as.data.frame(pmin(round(abs(limits)), 2)), link = mvlogit()),
    rectangle_probability(limits, limits + 2, 0.5 + diag(0.5, 8)),
    sex_model(sex ~ ., bones, "network", hidden = 60),
    cross_validate(linear, folds = 1000, repeats = 1000),
    sex_ratio(linear, bones, interval = "bootstrap", times = 1e5),
    align_shapes(noise[,, 1:500], surfaces = 11:1000),
    shape_pca(shapes),
    shape_anova(shapes, ~ log(size), permutations = 99999),
    shape_trajectories(small, sex, 1:125 %% 3, permutations = 1e6),
    shape_symmetry(skulls[,, 1:124], NULL, 0:123 %/% 2, 0:123 %% 2, permutations = 1e6),
    shape_pls(small, block = 1:12, permutations = 1e6),
    shape_modularity(shapes, 1:1000 %% 2, permutations = 1e6),
    phylogenetic_signal(small, tree, permutations = 1e6)
  )
  withr::defer(setTimeLimit())
  for (job in jobs) {
    # Where interrupts are ignored, as in a shell's background, this fails the test in place of hanging it.
    setTimeLimit(elapsed = 20, transient = TRUE)
    system(paste0("(sleep 0.5; kill -INT ", Sys.getpid(), ")"), wait = FALSE)
    took <- system.time(gcFirst = FALSE, {
      # The wait keeps a job that ends early from leaving its interrupt to another test.
      outcome <- tryCatch(list(eval(job), Sys.sleep(5)), interrupt = function(condition) "stopped")
    })
    expect_identical(outcome, "stopped")
    expect_lt(took[["elapsed"]], 1.5, label = deparse1(job))
  }
  expect_equal(nobs(sex_model(sex ~ ., bones)), 5000)
})
