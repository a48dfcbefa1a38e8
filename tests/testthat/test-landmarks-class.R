triangles <- array(as.double(1:24), c(3, 2, 4), list(NULL, NULL, letters[1:4]))
wide_triangles <- function(names) {
  cbind(
    id = letters[1:4],
    sex = c("F", "M"),
    setNames(as.data.frame(t(matrix(triangles, 6))), names)
  )
}
long_triangles <- data.frame(
  specimen = rep(letters[1:4], each = 3),
  landmark = 1:3,
  x = c(triangles[, 1, ]),
  y = c(triangles[, 2, ]),
  sex = rep(c("F", "M"), each = 3)
)

test_that("arrays, matrices and lists become the same thing", {
  x <- as_landmarks(triangles)
  expect_identical(x, structure(triangles, class = c("dimorphia_landmarks", "array")))
  expect_identical(as_landmarks(x), x)
  expect_identical(as_landmarks(array(1:24, dim(x), dimnames(x))), x)
  expect_identical(as_landmarks(lapply(asplit(triangles, 3), identity)), x)
  expect_identical(as_landmarks(asplit(triangles, 3)), x)
  expect_identical(
    as_landmarks(triangles[,, 1]),
    as_landmarks(unname(triangles))[,, 1, drop = FALSE]
  )
  expect_identical(as_landmarks(t(apply(triangles, 3, t)), dimensions = 2), x)
  expect_true(all(is.na(as_landmarks(array(NA, c(3, 2, 1))))))
  expect_identical(c(as_landmarks(matrix(1e308, 3, 2))), rep(1e308, 6))
})

test_that("a landmark is missing in all its coordinates", {
  expect_message(x <- as_landmarks(replace(triangles, 11, NaN)), "landmark 2 of \"b\"")
  expect_identical(c(x), replace(c(triangles), c(8, 11), NA))
})

test_that("wide data are read by their names, in any order", {
  axes <- rep(c("x", "y"), each = 3)
  styles <- list(
    paste0(axes, 1:3),
    paste0(toupper(axes), ".", 1:3),
    paste0("LM", 9:11, "_", axes),
    paste0("X", 1:3, ".", axes)
  )
  for (names in styles) {
    x <- as_landmarks(wide_triangles(names)[seeded(sample(8))])
    expect_identical(bare_coordinates(x), unname(triangles))
    expect_equal(dimnames(x)[[3]], letters[1:4])
    expect_equal(attr(x, "specimens"), data.frame(sex = c("F", "M", "F", "M")))
  }
  named <- as_landmarks(cbind(
    X = 1:4,
    wide_triangles(paste0(c("nasion", "apex", "glabella"), toupper(axes)))
  ))
  expect_equal(rownames(named), c("nasion", "apex", "glabella"))
  expect_equal(
    dimnames(as_landmarks(data.frame(id = 1e5, x1 = 1, y1 = 2, x2 = NA, y2 = NA)))[[3]],
    "100000"
  )
})

test_that("long data are read in any order of rows", {
  expected <- as_landmarks(wide_triangles(paste0(rep(c("x", "y"), each = 3), 1:3)))
  expect_identical(as_landmarks(long_triangles), expected)
  expect_identical(as_landmarks(long_triangles[seeded(sample(12)), ])[,, letters[1:4]], expected)
  expect_identical(as_landmarks(long_triangles[order(long_triangles$landmark), -2]), expected)
  renamed <- setNames(long_triangles, c("skull", "spot", "X", "Y", "sex"))
  expect_identical(as_landmarks(renamed, id = "skull", landmark = "spot"), expected)
  expect_message(x <- as_landmarks(long_triangles[-5, ]), "no row")
  expect_equal(which(is.na(x)), c(8, 11))
  expect_message(as_landmarks(cbind(long_triangles, error = 1:12)), "error")
})

test_that("whatever is wrong or ambiguous is refused by name", {
  refused <- function(x, message, ...) expect_landmark_fault(as_landmarks(x, ...), message, "data")
  wide <- wide_triangles(paste0(rep(c("x", "y"), each = 3), 1:3))
  refused(replace(triangles, 12, -Inf), "landmark 3 of \"b\"")
  refused(aperm(triangles, c(1, 3, 2)), "3 by 4 by 2")
  refused(triangles[,, 0], "no specimens")
  refused(matrix(1:12, 2), "dimensions = 2")
  refused(list(a = diag(2), "{b}" = diag(3)), "\\{b\\}")
  refused(list(rbind(a = 1:2, b = 3:4), rbind(b = 1:2, a = 3:4)), "same order")
  refused(wide[0, ], "no specimens")
  refused(wide[-8], "x3")
  refused(cbind(wide, z1 = 0), "x2")
  refused(cbind(wide, X1 = 0), "X1")
  refused(cbind(wide, site_x = 0, site_y = 0), "site_x")
  refused(cbind(wide, specimen = 1:4), "specimen")
  refused(transform(wide, y2 = "1,5"), "y2.*dec")
  refused(wide[1:2], "which columns")
  refused(long_triangles[c(1:12, 2), ], "rows 2 and 13")
  refused(long_triangles[-5, -2], "\"b\" has 2")
  refused(setNames(long_triangles[c(1, 3, 4)], c("skull", "x", "y")), "skull")
  refused(structure(triangles, curves = rbind(2:4)), "1 to 3")
  expect_landmark_fault(as_landmarks("skulls.tps"), "read_landmarks", "argument")
  expect_landmark_fault(as_landmarks(matrix(0, 20001, 2)), "limit", "limit")
  caller <- function(x) as_landmarks(x, call = environment())
  expect_equal(conditionCall(expect_error(caller(NULL))), quote(caller(NULL)))
  expect_equal(conditionCall(expect_error(as_landmarks(NULL))), quote(as_landmarks(NULL)))
})

test_that("choosing specimens or landmarks keeps the attributes in step", {
  x <- array(1:60, c(5, 3, 4), list(NULL, NULL, letters[1:4]))
  x <- structure(
    x,
    curves = rbind(1:3, 3:5),
    links = rbind(1:2, 4:5),
    specimens = data.frame(age = 1:4),
    system = "RAS"
  )
  x <- as_landmarks(x)
  for (chosen in list(c(2, 4), c("b", "d"), c(FALSE, TRUE), -c(1, 3), factor(c(2, 4), 1:4))) {
    expect_identical(attr(x[,, chosen], "specimens"), data.frame(age = c(2L, 4L)))
  }
  expect_equal(c(attr(x[-1, , ], "curves")), 2:4)
  expect_equal(c(attr(x[5:2, , ], "links")), 2:1)
  expect_null(attr(x[-3, , ], "curves"))
  expect_null(attr(x[, 1:2, ], "system"))
  expect_identical(x[], x)
  expect_identical(x[,,], x)
  expect_identical(x[,, 1], matrix(as.double(1:15), 5))
  expect_identical(x[x > 58], c(59, 60))
  expect_identical(x[cbind(1, 2, 3)], 36)
  expect_identical(x[, 1, , drop = FALSE], unclass(x)[, 1, , drop = FALSE])
  calls <- 0
  once <- x[,, (calls <- calls + 1) + 0:1]
  expect_equal(attr(once, "specimens")$age, 1:2)
})

test_that("printing is short", {
  expect_equal(
    capture.output(read_landmark_text(landmark_samples$tps)),
    c(
      "2 specimens of 5 landmarks in 2D",
      "Specimens: \"Peña 1\" and \"b\"",
      "Missing: 1 landmark, in 1 specimen",
      "Curves: 1 sliding point",
      "In attr(x, \"specimens\"): image, scale and file"
    )
  )
})
