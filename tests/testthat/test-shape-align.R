handedness <- function(a, b) {
  sign(det(crossprod(scale(a, scale = FALSE), scale(b, scale = FALSE))))
}

test_that("shapes do not depend on pose, units, order or threads, and are never mirrored", {
  withr::local_seed(1)
  runs <- list(
    list(skulls),
    list(skulls, slide = "distance"),
    list(vaults, vault_curves, 22:80),
    list(vaults)
  )
  for (run in runs) {
    x <- run[[1]]
    shapes <- do.call(align_shapes, c(run, threads = 1))
    expect_identical(do.call(align_shapes, c(run, threads = 2))$coords, shapes$coords)
    for (scale in c(1e-20, 1, 1e20)) {
      order <- sample(dim(x)[3])
      other <- do.call(align_shapes, replace(run, 1, list(repose(x[,, order], scale))))
      expect_near(other$coords, c(shapes$coords[,, order]), 1e-8)
      expect_equal(other$size / scale, shapes$size[order])
    }
    expect_equal(handedness(shapes$coords[,, 1], x[,, 1]), 1)
    x[, 1, ] <- -x[, 1, ]
    expect_equal(
      handedness(do.call(align_shapes, replace(run, 1, list(x)))$consensus, shapes$consensus),
      -1
    )
  }
})

test_that("sliding by distance moves points only along their digitised tangents, and leaves no residual there", {
  shapes <- align_shapes(skulls, slide = "distance")
  curves <- attr(skulls, "curves")
  complex_of <- function(shape) complex(real = shape[, 1], imaginary = shape[, 2])
  target <- complex_of(matrix(shapes$frame$target, 37))
  centre <- complex_of(shapes$consensus)
  for (i in 1:5) {
    digitised <- complex_of(skulls[,, i])
    # Off the tangent plane, and then back to the digitised frame by the fixed landmarks.
    slid <- complex_of(shapes$coords[,, i]) - (1 - cos(shapes$distance[i])) * centre
    slid <- c(cbind(1, slid) %*% qr.solve(cbind(1, slid)[1:12, ], digitised[1:12]))
    fitted <- c(cbind(1, target) %*% qr.solve(cbind(1, target), slid))
    tangents <- digitised[curves[, 3]] - digitised[curves[, 1]]
    expect_gt(max(Mod(slid - digitised)), 0.5)
    expect_near(Im((slid - digitised)[curves[, 2]] / tangents), 0, 1e-9)
    expect_near(Re((slid - fitted)[curves[, 2]] / tangents), 0, 1e-9)
  }
})

test_that("sliding removes spacing along a straight edge, and says how far points leave a bent one", {
  withr::local_seed(2)
  edge <- replicate(20, cbind(c(0, 6, 3, 1:5 + runif(5, -0.3, 0.3)), c(0, 0, 4, rep(0, 5))))
  ring <- replicate(20, {
    angles <- (1:16 + runif(16, -0.3, 0.3)) * pi / 8
    cbind(c(cos(angles), 0, 0.5, 0), c(sin(angles), 0, 0, 0.5))
  })
  for (slide in c("bending", "distance")) {
    shapes <- quietly(align_shapes(edge, list(c(1, 4:8, 2)), slide = slide))
    expect_lt(max(shapes$distance, shapes$sliding$off_curve), 1e-8)
    round <- quietly(align_shapes(ring, list(c(16, 1:16, 1)), slide = slide))
    expect_true(round$converged)
    expect_near(mean(round$sliding$off_curve), 0.014, 0.006)
  }
})

test_that("coincident points and flat specimens slide", {
  doubled <- align_shapes(unclass(skulls)[c(1:37, 1), , ], attr(skulls, "curves"))
  expect_true(doubled$converged)
  expect_gt(cor(doubled$distance, skull_shapes$distance), 0.99)
  flat <- array(0, c(37, 3, 125))
  flat[, 1:2, ] <- skulls
  flat <- align_shapes(seeded(repose(flat)), attr(skulls, "curves"), slide = "distance")
  expect_near(flat$distance, align_shapes(skulls, slide = "distance")$distance, 1e-8)
})

test_that("mirrored, mislabelled and outlying specimens are named, and left as they are", {
  for (x in list(skulls, vaults, ape_skulls("gorilla"))) {
    dimnames(x)[[3]][c(1, 7, 9)] <- c("left {side}", "100% swapped", "crushed")
    x[, 1, 1] <- -x[, 1, 1]
    x[c(2, 5), , 7] <- x[c(5, 2), , 7]
    x[,, 9] <- x[,, 9] + seeded(rnorm(length(x[,, 9]), sd = 20))
    expect_warning(shapes <- align_shapes(x), "left {side}\" looks mirrored", fixed = TRUE)
    expect_equal(shapes$suspects$index, c(1, 7, 9))
    expect_equal(shapes$suspects$problem, c("mirrored", "mislabelled", "outlying"))
    expect_match(printed(shapes), "\"100% swapped\" (landmarks 2 and 5 swapped)", fixed = TRUE)
    expect_gt(shapes$distance[1], 0.3)
  }
  x <- skulls
  x[, 1, 1:60] <- -x[, 1, 1:60]
  expect_equal(quietly(align_shapes(x, NULL))$suspects$index, 1:60)
  expect_warning(predict(skull_shapes, x[,, 1]), "mirrored", class = "dimorphia_warning_suspect")
})

test_that("new specimens are placed as the sample's were", {
  gappy <- skulls
  gappy[c(3, 20, 33), , 1:10] <- NA
  for (run in list(
    list(skulls),
    list(gappy, slide = "distance"),
    list(vaults, vault_curves, 22:80),
    list(vaults)
  )) {
    shapes <- quietly(do.call(align_shapes, run))
    new <- seeded(repose(run[[1]]))
    expect_near(quietly(predict(shapes, new))$coords, c(shapes$coords), 1e-8)
    form <- shape_pca(shapes, form = TRUE)
    expect_near(quietly(predict(form, new[,, 3])), form$scores[3, ], 1e-8)
  }
  corrected <- correct_size(skull_shapes, sex)
  expect_equal(predict(corrected, skulls[,, 1:2])$coords, corrected$coords[,, 1:2])
  expect_refusal(predict(skull_shapes, skulls[-1, , ]), "data", "37 landmarks in 2D, not 36")
})

test_that("a spline restores an affine copy's landmarks, though no specimen is complete", {
  x <- seeded(repose(replicate(37, skulls[,, 1])))
  whole <- align_shapes(x)
  for (i in 1:37) {
    x[i, , i] <- NA
  }
  expect_message(shapes <- align_shapes(x), "Estimated 37 missing landmarks")
  expect_equal(unname(shapes$estimated), diag(37) == 1)
  expect_near(shapes$coords, c(whole$coords), 1e-7)
  sheared <- skulls[,, 1] %*% cbind(c(1.02, 0.03), c(0, 0.97))
  found <- quietly(predict(shapes, replace(sheared, c(32:37, 69:74), NA)))
  expect_near(found$coords, c(quietly(predict(shapes, sheared))$coords), 1e-7)
})

test_that("mirroring restores a symmetric specimen's whole side", {
  withr::local_seed(3)
  for (dimensions in 2:3) {
    base <- matrix(runif(9 * dimensions, 1, 5), 9)
    x <- repose(replicate(12, {
      half <- base + rnorm(length(base), sd = 0.2)
      half[6:9, 1] <- 0
      rbind(half, cbind(-half[1:5, 1], half[1:5, -1]))
    }))
    gappy <- x
    gappy[1:5, , 1:6] <- gappy[10, , 7:12] <- NA
    shapes <- quietly(align_shapes(gappy, pairs = cbind(1:5, 10:14)))
    expect_near(shapes$coords, c(align_shapes(x)$coords), 1e-8)
    expect_equal(sum(shapes$estimated), 36)
    expect_error(align_shapes(gappy, pairs = cbind(1:2, 10:11)), "far from its mirror image")
  }
})

test_that("estimated landmarks make no difference between groups", {
  withr::local_seed(4)
  groups <- data.frame(sex = rep(c("F", "M"), c(30, 95)))
  # The worst case: a spline that reaches far from noisy points, in every specimen of the smaller group.
  p_values <- replicate(200, {
    x <- array(skulls[,, 1], dim(skulls)) + rnorm(length(skulls))
    x[c(1:2, 13:18), , 1:30] <- NA
    shape_anova(quietly(align_shapes(x)), ~sex, groups, permutations = 99)$p_value[1]
  })
  expect_near(mean(p_values <= 0.05), 0.045, 0.035)
  x <- skulls
  x[30:37, , 1:30] <- NA
  expect_lt(shape_anova(quietly(align_shapes(x, NULL)), ~sex)$statistic[1], 3.33)
})

test_that("bad landmarks and settings are refused by name", {
  with_specimen <- function(values) {
    x <- skulls
    x[,, 4] <- values
    x
  }
  expect_refusal(align_shapes(skulls[,, 1]), "data", "two or more specimens")
  expect_refusal(align_shapes(with_specimen(0.1)), "no_size", "skull004")
  expect_refusal(align_shapes(with_specimen(skulls[,, 4] * 1e300)), "no_size", "skull004")
  expect_refusal(align_shapes(with_specimen(skulls[,, 4] * 1e-300)), "no_size", "skull004")
  expect_refusal(align_shapes(with_specimen(NA)), "fragment", "skull004")
  expect_refusal(align_shapes(with_specimen(c(1, 2, rep(NA, 35)))), "fragment", "skull004")
  unseen <- skulls
  unseen[6, , ] <- NA
  expect_refusal(align_shapes(unseen), "unplaced", "Landmark 6")
  expect_refusal(align_shapes(skulls, cbind(0, 1, 2)), "argument", "from 1 to 37, not 0")
  expect_refusal(align_shapes(skulls, rbind(1:3, c(4, 2, 5))), "argument", "See landmark 2")
  expect_refusal(align_shapes(skulls, cbind(1, 2, 1)), "argument", "no tangent")
  expect_refusal(align_shapes(skulls, 1:5), "argument", "three columns")
  expect_refusal(align_shapes(skulls, surfaces = 1), "argument", "in 3D")
  expect_refusal(align_shapes(array(1, c(6000, 3, 2)), surfaces = 1), "limit", "5,000")
  table <- as.data.frame(attr(skulls, "curves"))
  expect_equal(
    align_shapes(skulls, setNames(table[c(2, 1, 3)], c("Slide", "Before", "After")))$coords,
    skull_shapes$coords
  )
})
