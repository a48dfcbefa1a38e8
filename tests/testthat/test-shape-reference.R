expect_reference <- function(shapes, expected) {
  pairs <- expected$pairs
  expect_true(shapes$converged)
  expect_near(shapes$size / expected$centroid_size_before_sliding, 1, 1e-7)
  expect_near(
    as.matrix(dist(as.matrix(shapes)))[cbind(pairs$i, pairs$j)] / pairs$tangent_distance,
    1,
    1e-5
  )
  expect_near(shape_pca(shapes)$variance[1:8] / expected$shape_pc_variance, 1, 1e-5)
  expect_near(shape_pca(shapes, form = TRUE)$variance[1:8] / expected$form_pc_variance, 1, 1e-5)
  expect_near(sum(shape_pca(shapes)$variance) / expected$total_variance, 1, 1e-5)
  formulas <- list(sex = ~sex, logcs = ~ log(size), logcs_sex_interaction = ~ log(size) * sex)
  for (name in names(formulas)) {
    table <- shape_anova(shapes, formulas[[name]], permutations = 9)
    wanted <- expected$anova_type1[[name]]
    expect_equal(table$df, wanted$df)
    expect_near(c(table$ss / wanted$SS, na.omit(table$statistic / wanted$F)), 1, 1e-5)
  }
  change <- shape_change(shapes, "sex")
  expect_near(change$distance / expected$sex_mean_distance, 1, 1e-5)
  expect_near(change$bending_energy / expected$bending_energy_female_to_male, 1, 1e-5)
}

test_that("the real ape skulls give geomorph's values", {
  fixed <- shape_fixture("fixed")$data
  for (taxon in names(fixed)) {
    x <- ape_skulls(taxon)
    expect_reference(expect_silent(align_shapes(x)), fixed[[taxon]])
    pairs <- fixed[[taxon]]$pairs
    angles <- mapply(function(i, j) sum(align_shapes(x[,, c(i, j)])$distance), pairs$i, pairs$j)
    expect_near(angles / pairs$kendall_rho, 1, 1e-9)
  }
})

test_that("the simulated samples give geomorph's values, and come near its unconverged sliding", {
  sliding <- shape_fixture("sliding")$data
  samples <- list(
    skulls2d = list(x = skulls, within = 0.05, components = 1:8),
    vaults3d = list(
      x = vaults,
      curves = vault_curves,
      surfaces = 22:80,
      within = 0.1,
      components = 1:5
    )
  )
  for (name in names(samples)) {
    sample <- samples[[name]]
    expect_reference(align_shapes(sample$x, NULL), sliding[[name]]$no_sliding)
    for (slide in c("bending", "distance")) {
      shapes <- expect_silent(align_shapes(
        sample$x,
        sample$curves %||% attr(skulls, "curves"),
        sample$surfaces,
        slide
      ))
      expected <- sliding[[name]][[sub("distance", "procrustes", slide)]]
      variance <- shape_pca(shapes)$variance
      expect_true(shapes$converged)
      expect_lte(shapes$sliding$passes, 10)
      expect_near(sum(variance) / expected$total_variance, 1, sample$within)
      expect_near((variance[1:8] / expected$shape_pc_variance)[sample$components], 1, sample$within)
    }
  }
})

test_that("the intraclass correlations are Shrout and Fleiss's", {
  expected <- shape_fixture("icc")
  found <- intraclass_correlation(expected$table)
  expect_equal(found$type, expected$icc$type)
  expect_alike(
    found[-1],
    expected$icc[c("ICC", "lower.bound", "upper.bound", "F", "df1", "df2", "p")],
    1e-10
  )
  same <- intraclass_correlation(cbind(1:5, 1:5))
  expect_equal(unlist(same[c("estimate", "lower", "upper")], use.names = FALSE), rep(1, 18))
  expect_equal(intraclass_correlation(cbind(1:5, 2:6))$estimate[2:3], c(2.5 / 3, 1))
  expect_message(
    gappy <- intraclass_correlation(rbind(expected$table, c(1, NA, 2, 3))),
    "Dropped 1 row"
  )
  expect_equal(tidy(gappy), tidy(found))
  expect_refusal(intraclass_correlation(cbind(1:5)), "data", "two or more raters")
  expect_refusal(
    intraclass_correlation(data.frame(a = 1:2, b = c("1,5", "2"))),
    "data",
    "decimal marks"
  )
  expect_refusal(intraclass_correlation(matrix(3, 4, 2)), "data", "do not differ")
})

test_that("observer error is the agreement of the relative warps, in any order", {
  withr::local_seed(1)
  specimen <- rep(1:30, 3)
  observer <- rep(c("a", "b", "c"), each = 30)
  x <- skulls[,, specimen] + rnorm(74 * 90, sd = 0.3)
  shapes <- align_shapes(x)
  found <- observer_error(shapes, specimen, observer)
  expect_alike(
    found[7:12, -1],
    intraclass_correlation(matrix(shape_pca(shapes)$scores[, 2], 30)),
    1e-10
  )
  order <- sample(90)
  expect_equal(observer_error(align_shapes(x[,, order]), specimen[order], observer[order]), found)
  expect_message(
    observer_error(align_shapes(x[,, -5]), specimen[-5], observer[-5]),
    "an observer missing: 5"
  )
  expect_refusal(observer_error(shapes, specimen, rep(1, 90)), "data", "no two can share both")
})
