skip_if_not_installed("readr")
skip_if_not_installed("readxl")

read_text <- function(lines, encoding = "UTF-8", ending = "\n") {
  path <- withr::local_tempfile(fileext = ".csv")
  writeBin(iconv(paste(lines, collapse = ending), "UTF-8", encoding, toRaw = TRUE)[[1]], path)
  suppressMessages(read_spreadsheet(path))
}
clean <- data.frame(
  id = c("007", "Bj\u00f6rk", "=1+1"),
  LFHD = c(41.5, 47.25, NA),
  RFML = c(402, NA, 455.5)
)
commas <- c("id,LFHD,RFML", "007,41.5,402", "Bj\u00f6rk,47.25,", "=1+1,NA,455.5")
semicolons <- chartr(",.", ";,", commas)

test_that("files as people save them give the clean table", {
  expect_equal(read_text(commas), clean)
  expect_equal(read_text(c(paste0("\ufeff", commas[1]), commas[-1]), ending = "\r\n"), clean)
  expect_equal(read_text(semicolons, "CP1252", "\r\n"), clean)
  expect_equal(read_text(chartr(";", "\t", semicolons), ending = "\r"), clean)
  expect_equal(
    read_text(c("North cemetery, 2024", "Measured in May, in mm", "", semicolons)),
    clean
  )
  expect_equal(
    read_text(c("sep=;", "Year;2024;;", ";;;", paste0(semicolons, ";"), ";;;", "")),
    clean
  )
  expect_equal(read_text(append(commas, c("", ",,"), 2)), clean)
  expect_equal(read_text(c(",LFHD,RFML", "007,\"41,5\", 402 ", commas[3:4])), clean)
  expect_equal(read_text(paste0(commas, c(",note", rep(",worn; broken", 3))))[1:3], clean)
  expect_equal(read_text(c("VA,SPC", "F,?", "F,M?")), data.frame(VA = "F", SPC = c("?", "M?")))
  expect_equal(read_text(c("id,a", "\"x, \"\"y\"\"\",1"))$id, "x, \"y\"")
})

test_that("so does a workbook", {
  path <- test_path("fixtures", "graves.xlsx")
  expect_message(
    expect_message(found <- read_spreadsheet(path), "first of 2 sheets"),
    "Skipped 1 row"
  )
  expect_equal(found, clean)
  expect_refusal(read_spreadsheet(path, "Notes"), "file", "no rows")
  expect_alike(read_spreadsheet(readxl::readxl_example("datasets.xls"), "mtcars"), mtcars)
})

test_that("numbers come back from any mix of delimiter, decimal mark and title", {
  withr::local_seed(1)
  for (round in 1:20) {
    values <- replace(round(rlnorm(24, 3), sample(0:2, 1)), sample(24, 3), NA)
    table <- data.frame(id = letters[1:6], matrix(values, 6))
    delimiter <- sample(c(",", ";", "\t"), 1)
    mark <- if (delimiter == ",") "." else sample(c(".", ","), 1)
    lines <- capture.output(write.table(
      table,
      sep = delimiter,
      dec = mark,
      na = "",
      row.names = FALSE
    ))
    expect_equal(read_text(c(rep("A title", sample(0:2, 1)), lines)), table)
  }
})

test_that("what can't be read safely is refused or left as text, with the cause", {
  expect_refusal(read_text(commas, "UTF-16LE"), "file", "UTF-16")
  expect_refusal(read_text(c("RFHD", "41,5", "42")), "file", "decimal marks")
  expect_refusal(
    read_text(c(",LFHD,RFML", "007, \"41,5\" ,402", commas[3:4])),
    "file",
    "decimal marks"
  )
  expect_refusal(read_text(c("id,a", "\"x,1", "y,2")), "file", "quotation mark")
  expect_refusal(read_text(c("a,a", "1,2")), "file", "2 columns named `a`")
  expect_refusal(read_text(c("1,2", "3,4")), "file", "names")
  expect_refusal(read_text(""), "file", "no rows")
  expect_refusal(read_text("id,a"), "file", "no rows")
  expect_refusal(read_text("PK\003\004 is how a zip file begins"), "file", "Excel")
  expect_refusal(read_text(strrep("1", 1e7 + 1)), "limit", "bytes")
  expect_equal(read_text(c("id,mass", "a,\"1,250\"", "b,900"))$mass, c("1,250", "900"))
  expect_equal(read_text(c("id;mass", "a;1.250", "b;9,5"))$mass, c("1.250", "9,5"))
  expect_equal(read_text(c("id;mass", "a;1,250", "b;9"))$mass, c(1.25, 9))
  noted <- read_text(c("id;RFHD", "a;41,5", "b;c. 40"))
  expect_refusal(predict(reference_model("goldman"), noted), "data", "Row 2 is \"c. 40\"")
})

test_that("the rest of a sheet says which mark is for thousands", {
  expect_equal(read_text(c("id;a;mass", "x;41,5;1.250", "y;42;900"))$mass, c("1.250", "900"))
  expect_equal(read_text(c("id;a;mass", "x;41.5;1,250", "y;42;900"))$mass, c("1,250", "900"))
  expect_equal(read_text(c("id\ta\tmass", "x\t41,5\t1,250", "y\t42\t9"))$mass, c(1.25, 9))
  expect_equal(
    read_text(c("id;a;mass", "1.5;\u22124,5;1,250", "2.5;NaN;9"))[-1],
    data.frame(a = c(-4.5, NA), mass = c(1.25, 9))
  )
})

test_that("totals and means are not cases", {
  expect_equal(read_text(c(commas, "Total,88.75,857.5")), clean)
  expect_equal(read_text(c(commas, "Mean,44.4,", "SD,4.07,37.8", "n,2,2")), clean)
  expect_equal(
    read_text(c("age,mass", "1,2", "3,4", "Total,6")),
    data.frame(age = c(1, 3), mass = c(2, 4))
  )
  expect_equal(read_text(c(commas, "Max,47.25,455.5"))$id[4], "Max")
  expect_equal(nrow(read_text(c("a,b,c,d", rep("1,1,1,1", 3), "3,3,3,3"))), 4)
})

test_that("no text in a written sheet can become a formula", {
  path <- withr::local_tempfile()
  write_spreadsheet(list("=a" = c("=1+1", "+1", "-1", "@x", " =1", "a=b"), n = -1:4), path)
  found <- readr::read_csv(path, col_types = "ci", trim_ws = FALSE)
  expect_equal(c(found), list("'=a" = c("'=1+1", "'+1", "'-1", "'@x", "' =1", "a=b"), n = -1:4))
})
