tps_case <- function(name, ...) {
  read_landmarks(test_path("fixtures", "landmarks", paste0(name, ".tps")), ...)
}

test_that("real files give the values that stand in them, or an error at the right place", {
  folder <- file.path(Sys.getenv("DIMORPHIA_DATA"), "landmarks")
  skip_if_not(dir.exists(folder), "DIMORPHIA_DATA does not point to the real data")
  read <- function(name) suppressMessages(read_landmarks(file.path(folder, name)))
  expected <- jsonlite::read_json(file.path(folder, "expected_coordinates.json"))
  expected <- expected[!endsWith(names(expected), ".csv")]
  for (name in setdiff(names(expected), c("curves_unequal.tps", "lm_count_differs.tps"))) {
    x <- expect_no_warning(read(name))
    values <- lapply(unlist(unlist(expected[[name]], FALSE), FALSE), function(value) value %||% NA)
    wanted <- point_by_point(unlist(values), ncol(x), length(expected[[name]][[1]]))
    expect_equal(bare_coordinates(x), wanted, tolerance = 1e-14, label = name)
  }
  expect_landmark_fault(read("curves_unequal.tps"), "specimen 1 .*line 1\\..*LM=12.* 107 points")
  expect_landmark_fault(read("lm_count_differs.tps"), "specimen 2 .*line 115\\..* 12.* 10")
  expect_equal(nrow(attr(read("curves_scale.tps"), "curves")), 95 - 2 * 4)
  sexes <- attr(read("thylacine_morphologika.txt"), "specimens")$Sex
  expect_equal(c(table(sexes)), c(F = 7, M = 7))
  gorilla <- read(c("gorilla_ras.fcsv", "gorilla_lps.json"))
  expect_equal(gorilla[,, 1], gorilla[,, 2])
})

test_that("the quirks of TPS files change nothing", {
  points <- point_by_point(rep(c(10.5, 20, 30, 21.5, 25, 40, 12, 35), 2), 2, 4)
  cases <- c(
    "decimal_comma",
    "leading_space",
    "lowercase_scale",
    "image_has_SCALE",
    "image_has_ID",
    "id_has_LM"
  )
  for (name in cases) {
    expect_identical(bare_coordinates(expect_silent(tps_case(name))), points * 0.1)
  }
  expect_equal(dimnames(tps_case("image_has_ID"))[[3]], c("s1", "s2"))
  expect_equal(
    dimnames(tps_case("image_has_ID", names = "image"))[[3]],
    c("HOMINID_1", "HOMINID_2")
  )
  expect_identical(bare_coordinates(tps_case("scale_on_some", scale = FALSE)), points)
  expect_identical(bare_coordinates(tps_case("minus_one")), replace(points * 0.1, c(2, 6), NA))
})

test_that("units are never mixed", {
  expect_landmark_fault(tps_case("empty_scale"), "specimen 1, line 8.*scale = FALSE", "scale")
  expect_landmark_fault(tps_case("scale_on_some"), "\"2\" \\(specimen 2, line 9.*SCALE=", "scale")
  for (scale in c("0", "-1", "1 mm", "NA", "1e999")) {
    expect_landmark_fault(
      read_landmark_text(c("LM=1", "1 2", paste0("SCALE=", scale))),
      "line 3",
      "scale"
    )
  }
  scaled <- landmark_file("LM=1", "1 2", "SCALE=2", name = "a.tps")
  expect_landmark_fault(
    read_landmarks(c(scaled, landmark_file("LM=1", "1 2", name = "b.tps"))),
    "b.tps",
    "scale"
  )
  microns <- landmark_file(sub("mm", "um", landmark_samples$json), name = "small.json")
  expect_landmark_fault(
    read_landmarks(c(landmark_file(landmark_samples$fcsv), microns)),
    "small.json",
    "scale"
  )
  expect_landmark_fault(read_landmark_text(c("LM=1", "1e300 2", "SCALE=1e300")), "finite", "data")
})

test_that("a code for a missing landmark is used only where it is sure", {
  lines <- c("LM=3", "-1 -1", "-2 4", "5 6")
  expect_warning(
    x <- read_landmark_text(lines),
    "missing = -1",
    class = "dimorphia_warning_missing_code"
  )
  expect_false(anyNA(x))
  expect_equal(which(is.na(read_landmark_text(lines, missing = -1))), c(1, 4))
  expect_false(anyNA(expect_silent(read_landmark_text(c("LM=2", "-1 -1", "1 2"), missing = NA))))
  expect_false(anyNA(expect_silent(read_landmark_text(c("LM=2", "-1 3", "1 2")))))
  expect_warning(
    read_landmark_text(c("LM=1", "9999 9999")),
    class = "dimorphia_warning_missing_code"
  )
})

test_that("curves slide between fixed ends, unless they are closed", {
  sliders <- function(...) unname(attr(read_landmark_text(c("LM=1", "9 9", ...)), "curves"))
  square <- c("0 0", "1 0", "1 1", "0 1")
  expect_equal(sliders("CURVES=2", "POINTS=2", square[1:2], "POINTS=4", square), rbind(4:6, 5:7))
  expect_equal(sliders("OUTLINES=1", "POINTS=4", square), cbind(c(5, 2:4), 2:5, c(3:5, 2)))
  expect_equal(sliders("CURVES=1", "POINTS=5", square, "0 0"), cbind(c(5, 2:5), 2:6, c(3:6, 3)))
  uneven <- c(
    "LM=1",
    "9 9",
    "OUTLINES=1",
    "POINTS=4",
    square,
    "LM=1",
    "8 8",
    "OUTLINES=1",
    "POINTS=3",
    square[-1]
  )
  expect_landmark_fault(
    read_landmark_text(uneven),
    "specimen 2, line 9.*3 points, but 4.*curves = FALSE"
  )
  expect_equal(c(read_landmark_text(uneven, curves = FALSE)), c(9, 9, 8, 8))
  expect_message(sliders("OUTLINES=1", "CHAIN=4", "0 2 4 6"), "CHAIN")
})

test_that("what a TPS file says of its specimens is kept", {
  one <- function(...) c("LM=1", "1 2", ...)
  x <- read_landmark_text(c(
    one("ID=NA", "COMMENT=LM=3", "COMMENT={b}"),
    one("IMAGE=C:\\x\\b.tif", "VARIABLES=a=1")
  ))
  expect_identical(dimnames(x)[[3]], c("NA", "b"))
  expect_equal(attr(x, "specimens")$comment, c("LM=3; {b}", NA))
  expect_equal(attr(x, "specimens")$variables, c(NA, "a=1"))
  expect_message(
    x <- read_landmark_text(rep(one("ID=7"), 2)),
    class = "dimorphia_message_repeated_names"
  )
  expect_equal(dimnames(x)[[3]], c("7", "7.1"))
  expect_equal(attr(x, "specimens")$id, c("7", "7"))
})

test_that("NTS files are read with any placing of labels", {
  x <- read_landmark_text(landmark_samples$nts)
  expect_identical(bare_coordinates(x), point_by_point(c(1.5, 2:9, NA, NA, NA), 3, 2))
  forms <- list(
    c("1 2B 4 0", "a 1 2 3 4", "b 5 6 7 8"),
    c("1 2E 4 0", "1 2 3 4 a", "5 6 7 8 b"),
    c("1 2L 4L 0 Dim = 2", "a b", "p q r s", "1.0,2.0,3.0,4.0", "5 6 7 8"),
    c("1 2L 4L 0", "a b x1 x2 y1 y2", "1 3 2 4", "5 7 6 8")
  )
  for (form in forms) {
    x <- read_landmark_text(form)
    expect_identical(bare_coordinates(x), point_by_point(1:8, 2, 2))
    expect_equal(dimnames(x)[[3]], c("a", "b"))
  }
  spaced <- read_landmark_text(c("1 2L 4 0", "USNM 1", "USNM 2", "1 2 3 4", "5 6 7 8"))
  expect_equal(dimnames(spaced)[[3]], c("USNM 1", "USNM 2"))
  expect_equal(dim(read_landmark_text(c("1 2 3 0", "1 2 3", "4 5 6"))), c(2, 3, 1))
})

test_that("an NTS file without DIM= is never guessed at", {
  flat <- c("1 1 6 0", "1 2 3 4 5 6")
  expect_landmark_fault(read_landmark_text(flat), "dimensions = 2")
  expect_equal(dim(read_landmark_text(flat, dimensions = 3)), c(2, 3, 1))
  expect_equal(dim(read_landmark_text(c("1 1 6 0", "1 2", "3 4", "5 6"))), c(3, 2, 1))
  expect_equal(dim(read_landmark_text(c("1 1 6L 0", "x1 y1 z1 x2 y2 z2", flat[2]))), c(2, 3, 1))
  expect_landmark_fault(read_landmark_text(landmark_samples$nts, dimensions = 2), "in 3D")
})

test_that("Morphologika gives its labels, groups and wireframe", {
  x <- read_landmark_text(landmark_samples$morphologika)
  expect_identical(bare_coordinates(x), point_by_point(c(1.5, 2:12), 2, 3))
  expect_equal(dimnames(x)[[3]], c("Peña 1", "b"))
  expect_equal(
    attr(x, "specimens")[1:4],
    data.frame(Sex = "F", Age = c(30, 41.5), Tag = c("007", "8"), group = c("north", "south"))
  )
  expect_identical(attr(x, "links"), cbind(from = 1:2, to = 2:3))
})

test_that("Slicer's files keep their system alone, and share one together", {
  ras <- landmark_file(landmark_samples$fcsv, name = "a.1.fcsv")
  lps <- landmark_file(landmark_samples$json, name = "b.mrk.json")
  points <- c(1.5, NA, 4, 2, NA, 5, 3, NA, 6)
  turned <- points * rep(c(-1, 1), c(6, 3))
  expect_identical(c(read_landmarks(ras)), points)
  expect_identical(c(read_landmarks(lps)), turned)
  expect_equal(attr(read_landmarks(ras), "system"), "RAS")
  expect_message(both <- read_landmarks(c(ras, lps)), "LPS")
  expect_identical(c(both), rep(turned, 2))
  expect_equal(dimnames(both), list(c("nasión, left", "b", "c"), NULL, c("a.1", "b")))
  expect_identical(c(read_landmarks(c(lps, ras), system = "RAS")), rep(points, 2))
  expect_landmark_fault(
    read_landmark_text(landmark_samples$tps, system = "RAS"),
    "Slicer",
    "argument"
  )
  shuffled <- landmark_file(landmark_samples$fcsv[c(1:3, 6:4)])
  expect_warning(read_landmarks(c(ras, shuffled)), class = "dimorphia_warning_landmark_order")
  sliders <- function(type) {
    attr(read_landmark_text(sub("Fiducial", type, landmark_samples$json)), "curves")
  }
  expect_equal(c(sliders("Curve")), 1:3)
  expect_equal(unname(sliders("ClosedCurve")), cbind(c(3, 1, 2), 1:3, c(2, 3, 1)))
})

test_that("a folder stands for its landmark files", {
  folder <- dirname(landmark_file("notes", name = "README.txt"))
  writeLines(c("LM=1", "3 4", "ID=0"), file.path(folder, "é {b} 5%.TPS"))
  writeLines(c("LM=1", "1 2", "ID=0"), file.path(folder, "a.tps"))
  x <- read_landmarks(folder, names = "file")
  expect_equal(c(x), 1:4)
  expect_equal(dimnames(x)[[3]], c("a", "é {b} 5%"))
  writeLines(c("LM=2", "1 2", "3 4"), file.path(folder, "c.tps"))
  expect_landmark_fault(read_landmarks(folder), "c.tps.* specimen 1, line 1")
  expect_landmark_fault(read_landmarks(withr::local_tempdir()), "no landmark files")
  expect_landmark_fault(read_landmarks("absent{x}.tps"), "absent\\{x\\}")
  expect_landmark_fault(read_landmarks(), "path", "argument")
})

test_that("line ends, marks, encodings, spaces and decimal commas change nothing", {
  essence <- function(path, ...) {
    x <- expect_silent(read_landmarks(path, ...))
    list(bare_coordinates(x), dimnames(x))
  }
  for (format in names(landmark_samples)) {
    lines <- landmark_samples[[format]]
    expected <- essence(landmark_file(lines))
    encoded <- function(to, mark = "") {
      landmark_file(
        iconv(paste0(mark, paste(lines, collapse = "\r\n")), "UTF-8", to, toRaw = TRUE)[[1]],
        env = parent.frame()
      )
    }
    for (ending in c("\r\n", "\r", " \t\n\n  ")) {
      expect_identical(essence(landmark_file(lines, ending = ending)), expected)
    }
    for (to in c("UTF-8", "UTF-16LE", "UTF-16BE")) {
      path <- encoded(to, "\ufeff")
      expect_identical(essence(path), expected)
    }
    path <- encoded("latin1")
    expect_identical(essence(path, encoding = "windows-1252"), expected)
    expect_warning(x <- read_landmarks(path), "encoding", class = "dimorphia_warning_encoding")
    expect_identical(bare_coordinates(x), expected[[1]])
    if (!format %in% c("fcsv", "json")) {
      expect_identical(essence(landmark_file(gsub("[.]5", ",5", lines))), expected)
    }
  }
  expect_landmark_fault(read_landmark_text("LM=0", encoding = "none"), "encoding", "argument")
})

test_that("a fault is placed by its specimen and line", {
  refused <- function(lines, message) expect_landmark_fault(read_landmark_text(lines), message)
  tps <- landmark_samples$tps
  refused(replace(tps, 13, "2 {x}%s"), "specimen 2 \\(\"b\"\\), line 13.*\\{x\\}%s")
  refused(replace(tps, 13, "2 Inf"), "line 13.*finite")
  refused(replace(tps, 13, "2 3 4"), "line 13.*needs 2")
  refused(replace(tps, 13, "2,345 3"), "line 13.*thousands")
  refused(tps[-12], "specimen 1 .*line 12.*lost `LM=`")
  refused(tps[-6], "line 5.*POINTS=3.* 2 points")
  refused(replace(tps, 4, "CURVES=2"), "line 4.* 1 `POINTS=` line\\.")
  refused(c(tps, "ID=c"), "line 23.*second")
  refused(c(tps, "LM=0", "IMAGE=c.jpg"), "specimen 3, line 23.*no points")
  refused(c("LM3=1", "1 2"), "two coordinates")
  refused(landmark_samples$nts[-6], "specimen 2 \\(\"b\"\\), line 5.*12 numbers.*only 9")
  refused(c(landmark_samples$nts, "1"), "line 7.*beyond")
  refused(rep(landmark_samples$nts, 2), "line 8.*beyond")
  refused(landmark_samples$morphologika[-20], "specimen 1 .*line 21")
  refused(landmark_samples$morphologika[-17], "rawpoints")
  refused(replace(landmark_samples$morphologika, 27, "1 1 4"), "line 27")
  refused(sub("RAS", "IJK", landmark_samples$fcsv), "line 2.*IJK")
  refused(sub("1.5", "1,5", landmark_samples$fcsv), "line 4")
  refused(sub("left\"", "left", landmark_samples$fcsv), "line 4.*quotation")
  refused(landmark_samples$json[-5], "JSON")
  refused(sub("-4, ", "", landmark_samples$json), "point 3")
  refused(c("id,x1,y1", "a,1,2"), "as_landmarks")
  refused(raw(), "no landmarks")
})

test_that("every fault has its wording", {
  for (kind in names(landmark_faults)) {
    fault <- list(
      kind = kind,
      file = 1,
      specimen = 1,
      name = "{a}",
      line = 2,
      text = "{b}",
      expected = 3,
      found = 4
    )
    expect_error(
      abort_landmark_fault(fault, "{c}", "UTF-8"),
      "{c}",
      fixed = TRUE,
      class = "dimorphia_error"
    )
  }
})

test_that("a count past the limits is refused before anything is read", {
  claims <- list(
    "LM=1000000000",
    c("LM=0", "CURVES=1", "POINTS=99999999999999999999999"),
    "1 1000000000 30 0 DIM=3",
    "1 1 3000000000 0",
    c("[individuals]", "1000000000", "[landmarks]", "10", "[dimensions]", "3")
  )
  for (claim in claims) {
    expect_landmark_fault(read_landmark_text(claim), "the limit is", "limit")
  }
})

test_that("damaged files give landmarks or a classed error", {
  withr::local_seed(1)
  path <- withr::local_tempfile()
  for (lines in landmark_samples) {
    bytes <- charToRaw(paste(lines, collapse = "\n"))
    outcomes <- replicate(25, {
      writeBin(
        replace(bytes, sample(length(bytes), 2), as.raw(sample(c(0, 10, 44:57, 233), 2))),
        path
      )
      tryCatch(
        class(suppressMessages(suppressWarnings(
          read_landmarks(path),
          classes = "dimorphia_warning"
        )))[[1]],
        condition = function(condition) class(condition)[[1]]
      )
    })
    expect_in(
      outcomes,
      c("dimorphia_landmarks", paste0("dimorphia_error_", c("file", "scale", "limit", "data")))
    )
  }
})
