delayedAssign("peer", shape_fixture("study"))
delayedAssign("apes", attr(ape_shapes$landmarks, "specimens"))
delayedAssign("random_tree", seeded(ape::rtree(20, tip.label = as.character(1:20))))

test_that("pairs of means, trajectories and slopes are RRPP's", {
  pairs <- seeded(compare_groups(ape_shapes, species, ~ log(size) + sex))
  # RRPP leaves each group its own mix of a factor, so only a numeric covariate has the same definition there.
  expect_alike(compare_groups(ape_shapes, species, ~ log(size))$distance, peer$distances, 1e-5)
  effects <- coef(lm(as.matrix(ape_shapes) ~ species + log(ape_shapes$size) + sex, apes))[2:3, ]
  expect_equal(pairs$distance, c(dist(rbind(0, effects))))
  expect_equal(pairs$first, c("chimpanzee", "chimpanzee", "gorilla"))
  expect_equal(pairs$p_adjusted, rep(0.003, 3))
  paths <- shape_trajectories(ape_shapes, sex, species)
  expect_alike(paths$groups$length, peer$path_lengths, 1e-5)
  expect_alike(paths$pairs$angle, peer$path_angles, 1e-5)
  expect_equal(shape_change(paths, "gorilla")$distance, paths$groups$length[2])
  slopes <- shape_allometry(ape_shapes, species)
  expect_alike(slopes$groups$length, peer$slope_lengths, 1e-5)
  expect_alike(slopes$pairs$angle, peer$slope_angles, 1e-5)
  expect_refusal(
    compare_groups(ape_shapes, species, ~ I(species == "gorilla")),
    "aliased",
    "gorilla"
  )
  expect_refusal(shape_trajectories(ape_shapes, species, sex), "argument", "two values")
  expect_refusal(compare_groups(ape_shapes, rep(1, 167)), "data", "2 or more groups")
})

test_that("a pair's test is that of its own two groups", {
  groups <- replace(skull_sex, 101:125, "other")
  among <- seeded(compare_groups(skull_shapes, groups, permutations = 20000))
  alone <- seeded(shape_anova(skull_shapes[1:100], ~sex, permutations = 20000))
  expect_near(among$p_value[1], alone$p_value[1], 0.015)
})

test_that("lengths and directions are told apart, and error does not lengthen a vector", {
  withr::local_seed(2)
  sex <- rep(c("F", "M"), 90)
  groups <- rep(c("a", "longer", "turned"), each = 60)
  along <- qr.Q(qr(matrix(rnorm(148), 74))) * 8
  effects <- cbind(along[, 1], 2 * along[, 1], along[, 2])[, factor(groups)] *
    rep(sex == "M", each = 74)
  shapes <- quietly(align_shapes(array(c(skulls[,, 1]) + effects + rnorm(74 * 180), c(37, 2, 180))))
  found <- shape_trajectories(shapes, sex, groups)
  expect_equal(found$pairs$p_length < 0.01, c(TRUE, FALSE, TRUE))
  expect_equal(found$pairs$p_angle < 0.01, c(FALSE, TRUE, TRUE))
  expect_near(found$groups$corrected_length * mean(shapes$size), c(8, 16, 8), 0.7)
})

test_that("regression scores and predicted shapes are those of lm()", {
  found <- shape_allometry(skull_shapes, sex)
  y <- as.matrix(skull_shapes)
  size <- skull_shapes$size
  slope <- coef(lm(y ~ log(size) + skull_sex))[2, ]
  expect_alike(found$scores$score, c(scale(y, scale = FALSE) %*% slope) / sqrt(sum(slope^2)), 1e-8)
  expected <- predict(
    lm(y ~ log(size) * skull_sex),
    data.frame(size = c(280, 300), skull_sex = "M")
  )
  expect_alike(c(predict(found, c(280, 300), "M")), c(t(expected)), 1e-8)
  expect_equal(found$anova$ss, shape_anova(skull_shapes, ~ log(size) * sex)$ss)
  expect_warning(predict(found, 28), class = "dimorphia_warning_extrapolation")
})

test_that("both kinds of symmetry have geomorph's sums of squares, from either hand", {
  faces <- seeded(simulate_faces(12))
  object <- seeded(shape_symmetry(faces, face_pairs, rep(1:12, 2)))
  expect_alike(object$anova$ss, peer$object, 1e-5)
  expect_equal(object$anova$df, c(11, 1, 11, 24))
  expect_lt(max(object$anova$p_value, na.rm = TRUE), 0.01)
  side <- rep(c("L", "R"), each = 6, times = 2)
  for (hand in c(1, -1)) {
    faces[, 1, side == "R"] <- hand * faces[, 1, side == "R"]
    expect_alike(
      quietly(shape_symmetry(faces, NULL, rep(1:6, 4), side))$anova$ss,
      peer$matching,
      1e-5
    )
  }
  expect_message(
    lopsided <- suppressWarnings(shape_symmetry(
      faces[,, -c(1, 13, 2)],
      NULL,
      rep(1:6, 4)[-c(1, 13, 2)],
      side[-c(1, 13, 2)]
    )),
    "no other side"
  )
  expect_equal(lopsided$anova$df, c(4, 1, 4, 9))
  expect_refusal(shape_symmetry(faces), "argument", "pairs")
  expect_refusal(
    shape_symmetry(faces, face_pairs, surfaces = 1),
    "argument",
    "does not slide alike"
  )
})

test_that("the tests of asymmetry hold their level", {
  withr::local_seed(4)
  p_values <- replicate(200, {
    faces <- simulate_faces(12, 2, directional = 0, fluctuating = 0)
    quietly(shape_symmetry(faces, face_pairs, rep(1:12, 2), permutations = 99))$anova$p_value[2:3]
  })
  expect_near(rowMeans(p_values <= 0.05), 0.05, 0.04)
  expect_near(rowMeans(p_values), 0.5, 0.06)
})

test_that("symmetric shapes are symmetric, lose a shear, and go on into other analyses", {
  faces <- seeded(simulate_faces(20, directional = 0))[,, 1:20]
  symmetric <- shape_symmetry(faces, face_pairs)$symmetric
  lengths <- as.matrix(dist(symmetric$coords[,, 1]))
  expect_alike(lengths[1:5, 11:13], lengths[6:10, 11:13], 1e-8)
  sheared <- faces[,, 1] %*% rbind(c(1, 0.1, 0), diag(3)[2:3, ])
  gap <- function(shapes) {
    sqrt(sum((quietly(predict(shapes, sheared))$coords - shapes$coords[,, 1, drop = FALSE])^2))
  }
  expect_lt(gap(symmetric), gap(align_shapes(faces)) / 5)
  expect_equal(shape_anova(symmetric, ~ log(size))$df, c(1, 18, 19))
  expect_equal(nrow(predict(sex_model(symmetric, rep(c("F", "M"), 10)), faces[,, 1:2])), 2)
})

test_that("partial least squares is the SVD of the covariances, and is tested by it", {
  expect_alike(shape_pls(ape_shapes, block = 1:3)$correlation, peer$r_pls, 1e-5)
  withr::local_seed(5)
  for (width in c(1, 12, 60)) {
    shapes <- skull_shapes[1:30]
    y <- as.matrix(shapes)
    other <- matrix(rnorm(30 * width), 30)
    r_of <- function(other) {
      axes <- svd(cov(y, other), 1, 1)
      c(cor(y %*% axes$u, other %*% axes$v))
    }
    found <- shape_pls(shapes, other, permutations = 9999, screen = FALSE)
    expect_equal(found$correlation, r_of(other))
    expect_equal(found$axes$singular_value, head(svd(cov(y, other))$d, nrow(found$axes)))
    expect_alike(scale(y, scale = FALSE) %*% found$vectors[[1]], found$scores[[1]], 1e-6)
    expect_near(
      found$p_value,
      mean(replicate(600, r_of(other[sample(30), , drop = FALSE])) >= r_of(other)),
      0.06
    )
  }
  named <- data.frame(id = rownames(y), a = other[, 1], b = replace(other[, 2], 3, NA))
  expect_equal(
    quietly(shape_pls(shapes, named[30:1, ], screen = FALSE))$correlation,
    shape_pls(shapes[-3], other[-3, 1:2], screen = FALSE)$correlation
  )
  expect_refusal(shape_pls(shapes, rep(1, 30)), "constant", "second block")
})

test_that("the covariance ratio is near geomorph's, whatever the pose, and finds true modules", {
  expect_alike(shape_modularity(ape_shapes, rep(1:2, c(3, 5)))$CR, peer$CR, 0.01)
  withr::local_seed(6)
  modules <- rep(1:2, length.out = 36)
  effects <- matrix(rnorm(72), 72, 2) * outer(c(modules, modules), 1:2, "==")
  x <- array(
    c(skulls[1:36, , 1]) + effects %*% matrix(rnorm(120), 2) + rnorm(72 * 60, sd = 0.5),
    c(36, 2, 60)
  )
  shapes <- quietly(align_shapes(x))
  found <- shape_modularity(shapes, split(1:36, modules))
  expect_equal(found$p_value, 0.001)
  shapes$coords[] <- apply(shapes$coords, 3, `%*%`, cbind(c(0.6, 0.8), c(-0.8, 0.6)))
  expect_equal(shape_modularity(shapes, modules)$CR, found$CR)
  expect_refusal(shape_modularity(shapes, list(1:3, 3:6)), "argument", "only one module")
})

test_that("canonical variates and their cross-validation are those of lda()", {
  groups <- interaction(apes$species, apes$sex)
  found <- shape_cva(ape_shapes, groups)
  scores <- shape_pca(ape_shapes)$scores
  expected <- MASS::lda(scores, groups, tol = 1e-8)
  expect_equal(found$variates$variance, expected$svd^2)
  expect_alike(abs(found$scores), abs(predict(expected)$x), 1e-8)
  expect_alike(found$posterior, MASS::lda(scores, groups, CV = TRUE, tol = 1e-8)$posterior, 1e-8)
  new <- quietly(predict(found, ape_shapes$landmarks[,, 1:9]))
  expect_alike(new$probability, apply(predict(expected)$posterior[1:9, ], 1, max), 1e-6)
  chance <- seeded(replicate(20, shape_cva(skull_shapes[1:40], sample(rep(1:2, 20)))$accuracy))
  expect_near(mean(chance), 0.5, 0.07)
  expect_refusal(shape_cva(ape_shapes, sex, prior = c(F = 1, X = 2)), "argument", "prior")
})

test_that("K is geomorph's, regression on a tree is GLS, and tips are matched by name", {
  shapes <- ape_shapes[1:20]
  expect_alike(phylogenetic_signal(shapes, random_tree)$K, peer$K, 1e-5)
  expect_equal(
    phylogenetic_signal(shapes[20:1], random_tree)$K,
    phylogenetic_signal(shapes, random_tree)$K
  )
  white <- solve(t(chol(ape::vcv(random_tree)[paste(1:20), paste(1:20)])))
  left <- function(x) sum(qr.resid(qr(white %*% x), white %*% as.matrix(shapes))^2)
  expected <- c(left(cbind(1, log(shapes$size))), left(rep(1, 20)))
  for (equal_scatter in list(NULL, TRUE)) {
    found <- shape_anova(shapes, ~ log(size), tree = random_tree, equal_scatter = equal_scatter)
    expect_equal(found$ss[2:3], expected)
  }
  branches <- ggplot2::layer_data(ggplot2::autoplot(shape_pca(shapes), tree = random_tree))
  first <- shape_pca(shapes)$scores[, 1]
  expect_equal(branches$x[1], qr.coef(qr(white %*% rep(1, 20)), white %*% first)[[1]])
  expect_refusal(phylogenetic_signal(ape_shapes[1:21], random_tree), "tree", "no tip for \"21\"")
  expect_refusal(phylogenetic_signal(shapes, random_tree, rep(1:10, 2)), "repeats", "mean_shapes")
})

test_that("every result prints, tidies, plots and describes itself, whatever the threads", {
  withr::local_pdf(NULL)
  calls <- alist(
    compare_groups(ape_shapes, species, threads = threads),
    shape_trajectories(ape_shapes, sex, species, threads = threads),
    shape_allometry(ape_shapes, sex, threads = threads),
    shape_allometry(ape_shapes, threads = threads),
    shape_symmetry(simulate_faces(9), face_pairs, rep(1:9, 2), threads = threads),
    shape_pls(ape_shapes, block = 1:3, threads = threads),
    shape_modularity(ape_shapes, rep(1:2, 4), threads = threads),
    shape_cva(ape_shapes, species),
    shape_cva(ape_shapes, sex),
    phylogenetic_signal(ape_shapes[1:20], random_tree, threads = threads)
  )
  for (call in calls) {
    result <- seeded(quietly(eval(call, list(threads = 1))))
    expect_identical(seeded(quietly(eval(call, list(threads = 2)))), result)
    expect_match(printed(result), "^[A-Z][a-z]+ ")
    expect_s3_class(tidy(result), "data.frame")
    expect_equal(nrow(glance(result)), 1)
    expect_match(describe_methods(result), "Procrustes analysis")
    expect_silent(plot(result))
    if (exists(paste0("shape_change.", class(result)[1]))) {
      expect_gt(shape_change(result)$distance, 0)
    }
  }
})

test_that("a measurement colours a plot by a scale", {
  for (result in list(
    skull_shapes,
    shape_pca(skull_shapes),
    shape_pls(skull_shapes, block = 1:9)
  )) {
    scale <- ggplot2::autoplot(result, groups = size)$scales$get_scales("colour")
    expect_false(scale$is_discrete())
    expect_true(ggplot2::autoplot(result, groups = rep(1:5, 25))$scales$get_scales(
      "colour"
    )$is_discrete())
  }
})

test_that("K and its permutations follow the definition, with more coordinates than species or fewer", {
  for (shapes in list(
    ape_shapes[1:20],
    align_shapes(`dimnames<-`(unclass(skulls)[,, 1:20], NULL))
  )) {
    covariance <- ape::vcv(random_tree)[paste(1:20), paste(1:20)]
    precision <- solve(covariance)
    k <- function(y) {
      r <- sweep(y, 2, colSums(precision %*% y) / sum(precision))
      sum(r^2) / sum(r * precision %*% r) * 19 / (sum(diag(covariance)) - 20 / sum(precision))
    }
    found <- seeded(phylogenetic_signal(shapes, random_tree))
    expect_equal(found$K, k(as.matrix(shapes)))
    direct <- seeded(replicate(500, k(as.matrix(shapes)[sample(20), ])))
    expect_gt(ks.test(found$permuted, direct)$p.value, 0.01)
  }
})

test_that("symmetry keeps the sizes that it is given, and needs every landmark's mirror image", {
  both <- seeded(unclass(skulls)[,, rep(1:8, 2)] + rnorm(74 * 16, sd = 0.5))
  both[, 1, 9:16] <- -both[, 1, 9:16]
  both[5, , 3] <- NA
  data <- data.frame(who = rep(1:8, 2), side = rep(c("L", "R"), each = 8))
  sides <- quietly(shape_symmetry(unname(both), NULL, who, side, data, size = 100 + who))
  expect_equal(sides$symmetric$size, 101:108)
  expect_equal(subset(sides$symmetric, size > 106)$size, 107:108)
  faces <- seeded(simulate_faces(6))[,, 1:6]
  lopsided <- align_shapes(faces, pairs = face_pairs[-1, ], midline = 11:13)
  expect_refusal(shape_symmetry(lopsided), "argument", "Landmark 1 and 6 .*no mirror image")
})

test_that("modules are matched to the landmarks by name, and disparity takes a table", {
  named <- align_shapes(`rownames<-`(unclass(skulls)[1:12, , ], letters[1:12]))
  modules <- setNames(rep(1:2, c(5, 7)), letters[1:12])
  ratio <- function(modules) shape_modularity(named, modules, 9)$CR
  expect_equal(ratio(rev(modules)), ratio(list(1:5, 6:12)))
  table <- data.frame(id = dimnames(skulls)[[3]], group = skull_sex)[125:1, ]
  expect_equal(
    quietly(shape_disparity(skull_shapes, group, data = table))$disparity,
    as.vector(by(as.matrix(skull_shapes), skull_sex, function(own) sum(diag(var(own)))))
  )
})
