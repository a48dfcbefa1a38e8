round_trip <- function(x) {
  path <- withr::local_tempfile(fileext = ".tps")
  write_landmarks(x, path)
  expect_silent(read_landmarks(path))
}

test_that("coordinates, names, curves, links and system come back exactly", {
  withr::local_seed(2)
  names <- c("Peña 1", "{x} 5% \"a\"", "NA", "007", "a=b#c", "骨", "a.jpg", "NA")
  for (k in 2:3) {
    x <- array(
      rnorm(48 * k) * 10^sample(-300:300, 48 * k, TRUE),
      c(6, k, 8),
      list(NULL, NULL, names)
    )
    x[2, , 3] <- NA
    x[,, 5] <- NA
    x <- as_landmarks(structure(
      x,
      curves = rbind(c(1, 5, 6), c(5, 6, 2)),
      links = rbind(1:2, 4:3),
      system = "RAS"
    ))
    expect_identical(structure(round_trip(x), specimens = NULL), x)
  }
})

test_that("points that look like codes stay points", {
  for (code in c(-1, 9999, -999)) {
    expect_identical(c(round_trip(rbind(code, 1:2, NA))), c(code, 1, NA, code, 2, NA))
  }
})

test_that("a scale is not applied twice, nor claimed where there was none", {
  x <- read_landmark_text(landmark_samples$tps)
  back <- round_trip(x)
  expect_identical(structure(back, specimens = NULL), structure(x, specimens = NULL))
  expect_equal(attr(back, "specimens")[1:2], data.frame(image = c("a.jpg", "b.jpg"), scale = 1))
  expect_null(
    attr(round_trip(read_landmark_text(landmark_samples$tps, scale = FALSE)), "specimens")$scale
  )
})

test_that("Slicer's units and system are remembered, so that later reads do not mix them", {
  original <- landmark_file(landmark_samples$json, name = "a.json")
  copy <- withr::local_tempfile()
  write_landmarks(read_landmarks(original, system = "RAS"), copy)
  both <- suppressMessages(read_landmarks(c(original, copy)))
  expect_identical(both[,, 1], both[,, 2])
  write_landmarks(read_landmark_text(sub("mm", "um", landmark_samples$json)), copy)
  expect_landmark_fault(read_landmarks(c(original, copy)), "units", "scale")
})

test_that("the file is plain TPS", {
  path <- withr::local_tempfile()
  write_landmarks(list(a = rbind(c(0.1, -2, 3), NA)), path)
  expect_equal(readLines(path), c("LM3=2", "0.1 -2.0 3.0", "NA NA NA", "ID=a"))
})

test_that("what cannot be written is refused, and the old file is kept", {
  path <- landmark_file("old")
  for (name in c("a\nLM=1", " a", "a\u00a0")) {
    expect_landmark_fault(
      write_landmarks(setNames(list(diag(2)), name), path),
      "line break",
      "data"
    )
  }
  expect_equal(readLines(path), "old")
  expect_landmark_fault(write_landmarks(diag(2), file.path(path, "below.tps")), "Can't write")
  expect_landmark_fault(write_landmarks(diag(2)), "path", "argument")
  expect_warning(
    write_landmarks(list("SCALE=2" = diag(2)), path),
    class = "dimorphia_warning_names"
  )
  expect_equal(dimnames(read_landmarks(path))[[3]], "SCALE=2")
})

test_that("a comment that no longer fits the file is not believed", {
  lines <- c("LM=3", "1 2", "3 4", "5 6", "COMMENT=dimorphia: landmarks 4; curves 1 2 3")
  expect_warning(x <- read_landmark_text(lines), class = "dimorphia_warning_stale_comment")
  expect_null(attr(x, "curves"))
  expect_landmark_fault(read_landmark_text(sub("4; curves 1", "3; curves", lines)), "damaged")
})
