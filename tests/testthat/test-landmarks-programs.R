read_case <- function(name, ...) {
  read_landmarks(test_path("fixtures", "landmarks", "cases", name), ...)
}
triangles_2d <- point_by_point(c(0, 0, 4, 0, 1, 2, 0, 0, 4.4, 0, 1, 2.1), 2, 3)

test_that("Slicer's quirks are read, and its semilandmarks slide", {
  expect_equal(read_case("slicer_cr_in_row.fcsv")[, 1, 1], c(p1 = 1, p2 = 2, p3 = 3))
  expect_message(ruled <- read_case("slicer_ruler.mrk.json"), "Line")
  expect_equal(c(ruled), c(read_case("slicer_nan.mrk.json")))
  expect_equal(sum(!is.na(read_case("slicer_upper_case.mrk.json"))), 15)
  semi <- read_case("slicer_semi.mrk.json")
  expect_equal(attr(semi, "surfaces"), 4:5)
  expect_equal(attr(semi[-1, , , drop = FALSE], "surfaces"), 3:4)
  quoted <- '{"markups": [{"controlPoints": [{"label": "a \\" NaN", "position": [NaN, NaN, NaN]}]}]}'
  expect_equal(read_landmark_text(quoted)[, 1, 1], NA_real_, ignore_attr = TRUE)
  expect_equal(rownames(read_landmark_text(quoted)), 'a " NaN')

  path <- withr::local_tempfile()
  write_landmarks(structure(vaults, surfaces = 22:80), path)
  expect_equal(
    align_shapes(read_landmarks(path))$coords,
    align_shapes(vaults, surfaces = 22:80)$coords,
    ignore_attr = TRUE
  )
})

test_that("fixed widths, MorphoJ's and ImageJ's tables, blanks and totals are read", {
  expect_equal(read_case("nts_fixed_width.nts")[2, , 1], c(-0.3, 0.4))
  export <- read_case("morphoj_export.txt")
  expect_equal(bare_coordinates(export), triangles_2d)
  expect_equal(
    as.list(attr(export, "specimens")[1:2]),
    list(Sex = c("F", "M"), "Centroid Size" = c(3.4, 3.7))
  )
  expect_message(coded <- read_case("morphoj_9999.txt"), "9999")
  expect_equal(which(is.na(coded)), c(9, 12))
  expect_false(anyNA(read_case("morphoj_9999.txt", missing = NA)))
  for (name in c("imagej_results.csv", "blank_and_total_rows.csv")) {
    x <- quietly(read_case(name))
    expect_equal(dim(x), c(3, 2, 2))
    expect_equal(
      c(x),
      c(quietly(as_landmarks(read.csv(test_path("fixtures", "landmarks", "cases", name)))))
    )
  }
  expect_equal(bare_coordinates(x), triangles_2d)
  german <- c(
    "id;x1;y1;x2;y2;x3;y3",
    "a;0;0;4;0;1;2",
    "b;0;0;4,4;0;1;2,1",
    "c;1;1;1;2;3;4",
    "Summe;1;1;9,4;2;5;8,1"
  )
  expect_message(x <- read_landmark_text(german), "totals")
  expect_equal(bare_coordinates(x[,, 1:2]), triangles_2d)
  expect_landmark_fault(read_landmark_text(sub("a;0;", "a;", german)), "row 1 has 6")
  expect_landmark_fault(read_landmark_text(sub("a;0;", "a;o;", german)), "sample.txt.*x1")

  flat <- t(matrix(aperm(skull_shapes$coords[1:36, , ], c(2, 1, 3)), 72))
  table <- data.frame(Centroid.Size = skull_shapes$size, ProcCoord = flat)
  names(table) <- sub("Coord.", "Coord", names(table), fixed = TRUE)
  expect_refusal(as_landmarks(table), "data", "2D or 3D")
  whole <- data.frame(
    Centroid.Size = skull_shapes$size,
    t(matrix(aperm(skull_shapes$coords, c(2, 1, 3)), 74))
  )
  names(whole)[-1] <- paste0("ProcCoord", 1:74)
  expect_message(expect_equal(align_shapes(whole)$size, skull_shapes$size), "Centroid.Size")
})

program_samples <- list(
  pts = c("Version 1.0", "3", "S000 1.0e+000 2 3", "S001  4 5 6", "S002 9999 9999 9999"),
  avizo = c(
    "# Avizo 3D ASCII 2.0",
    "define Markers 3",
    "Parameters {",
    "    NumSets 1,",
    "    ContentType \"LandmarkSet\"",
    "}",
    "Markers { float[3] Coordinates } @1",
    "# Data section follows",
    "@1",
    "1 2 3 ",
    "4 5 6",
    "nan nan nan"
  ),
  meshlab = c(
    "<!DOCTYPE PickedPoints>",
    "<PickedPoints>",
    ' <point name="a &amp; b" y="2" active="1" x="1" z="3"/>',
    ' <point x="4" y="5" z="6" name="c" active="1"/>',
    ' <point x="0" y="0" z="0" name="d" active="0"/>',
    "</PickedPoints>"
  ),
  checkpoint = c(
    "Version 5",
    "[Landmarks]",
    "NumberOfPoints: 3",
    "Units: mm",
    '0: S N 0 1 2 3 0 0 1 "a"',
    '1: S N 0 4 5 6 0 0 1 "left b"',
    '2: S M 0 7 8 9 0 0 1 "c"'
  ),
  stereomorph = c(
    "<shapes type=list>",
    "\t<landmarks type=matrix rownames=TRUE colnames=TRUE nrow=3 ncol=3 as.numeric=TRUE >",
    "\t\t\tx\ty\tz",
    "\t\ta\t1\t2\t3",
    "\t\tleft b\t4\t5\t6",
    "\t\tc\tNA\tNA\tNA",
    "\t</landmarks>",
    "</shapes>"
  )
)

test_that("each program's file gives the same points, and is refused if it is cut short", {
  for (lines in program_samples) {
    for (ending in c("\n", "\r\n")) {
      x <- expect_silent(read_landmarks(landmark_file(lines, ending = ending)))
      expect_equal(bare_coordinates(x), point_by_point(c(1:6, NA, NA, NA), 3, 3))
    }
    expect_landmark_fault(read_landmark_text(head(lines, -1)), "sample.txt")
  }
  expect_landmark_fault(
    read_landmark_text(sub("3D ASCII", "BINARY", program_samples$avizo)),
    "as ASCII"
  )
  labels <- c("S000", paste0("C000-00", 0:2), paste0("P000-00", 0:1))
  x <- read_landmark_text(c("Version 1.0", "6", paste(labels, 1:6, 0, 0)), resample = 5)
  expect_equal(attr(x, "curves")[, "slide"], 3:5)
  expect_equal(attr(x, "surfaces"), 7:8)
})

test_that("StereoMorph's landmarks are matched by name, and its curves are resampled", {
  shapes <- function(landmarks, curve) {
    c(
      "<shapes type=list>",
      "<landmarks.pixel type=matrix rownames=TRUE colnames=FALSE >",
      landmarks,
      "</landmarks.pixel>",
      "<curves.pixel type=list>",
      "<rim type=matrix rownames=FALSE colnames=FALSE >",
      paste0(curve, "\t1"),
      "</rim>",
      "</curves.pixel>",
      "</shapes>"
    )
  }
  paths <- c(
    landmark_file(shapes("b\t7\t8", c(0, 1, 8)), name = "one.txt"),
    landmark_file(shapes(c("a\t1\t2", "b\t3\t4"), 0:4), name = "two.txt")
  )
  expect_landmark_fault(read_landmarks(paths), "resample = 20")
  x <- read_landmarks(paths, resample = 3)
  expect_equal(x[, 1, "one"], c(a = NA, b = 7, rim_1 = 0, rim_2 = 4, rim_3 = 8))
})

test_that("curves are resampled at equal steps along their length", {
  corner <- cbind(c(0, 0, 0, 1, 3), c(0, 3, 3, 3, 3))
  expect_equal(resample_curves(corner, 4), cbind(c(0, 0, 1, 3), c(0, 2, 3, 3)))
  ring <- resample_curves(list(a = cbind(c(0, 2, 2, 0), c(0, 0, 2, 2))), 8, closed = TRUE)
  expect_equal(ring[, 1, 1], c(0, 1, 2, 2, 2, 1, 0, 0))
  expect_equal(nrow(attr(ring, "curves")), 8)
  specimen <- function(points) {
    c("LM=1", "9 9", "CURVES=1", paste0("POINTS=", length(points)), points)
  }
  lines <- c(
    specimen(paste(corner[, 1], corner[, 2])),
    specimen(c("0 0", "6 0")),
    specimen(c("0 0", "-1 -1", "6 0"))
  )
  x <- read_landmark_text(lines, resample = 4)
  expect_equal(unname(x[, 1, ]), cbind(c(9, 0, 0, 1, 3), c(9, 0, 2, 4, 6), c(9, NA, NA, NA, NA)))
  expect_landmark_fault(read_landmark_text(lines, resample = c(4, 5)), "for 2 curves")
})

test_that("a name that holds a keyword breaks no reader of a written file", {
  names <- c("palm=1", "Lm3=2", "100%3D SCALE")
  path <- withr::local_tempfile()
  expect_warning(
    write_landmarks(setNames(rep(list(diag(2)), 3), names), path),
    class = "dimorphia_warning_names"
  )
  expect_length(grep("LM3?=|SCALE", readLines(path), ignore.case = TRUE), 3)
  expect_equal(dimnames(read_landmarks(path))[[3]], names)
})

test_that("a table's titles and summaries are passed over, and doubtful thousands are refused", {
  read <- function(...) suppressMessages(read_landmarks(landmark_file(..., name = "a.csv")))
  rows <- c("id;x1;y1;x2;y2;x3;y3", "a;10,5;20;1530;21;25;40", "b;11,5;19;1610;22;24;42")
  expected <- c(10.5, 1530, 25, 20, 21, 40, 11.5, 1610, 24, 19, 22, 42)
  expect_equal(c(read("sep=;", "Wings, May", "", rows)), expected)
  expect_equal(
    c(read(rows, "Mean;11;19,5;1570;21,5;24,5;41", "Max;11,5;20;1610;22;25;42")),
    expected
  )
  expect_refusal(read(sub("1530", "1.530", rows)), "file", "1.530.*thousands")
  expect_refusal(read(sub("1530", "1,530", chartr(",;", ".\t", rows))), "file", "1,530.*thousands")
})
