#' Read a table from a CSV or Excel file
#'
#' Reads a sheet as people save it, with readr or readxl. It is what [casework()] does with an upload.
#'
#' * Text may be parted by commas, semicolons or tabs, and be in UTF-8 or Western European Windows encoding.
#' * Empty rows and columns are dropped. So are titles above the columns' names, and rows that the first column calls
#'   totals or means, with a message.
#' * Decimal marks may be points or commas. Where a mark might part thousands, as in `1,250`, and the rest of the sheet
#'   does not settle it, the column stays text.
#' * An empty cell, `NA`, `NaN`, `n/a`, `#N/A` or `-` is missing.
#' * A column with any other text stays text, so that a model names the cell. So does an `id` or the like.
#'
#' A file of over 10 MB or 2,000,000 cells is refused.
#'
#' @param path String: a `.csv`, `.txt`, `.xlsx` or `.xls` file.
#' @param sheet String or whole number: the sheet of a workbook. `NULL` means the first.
#' @return A data frame of numbers and text.
#' @examplesIf rlang::is_installed(c("readr", "readxl"))
#' path <- tempfile(fileext = ".csv")
#' writeLines(c("North cemetery;;", "", "id;LFHD;RFHD", "007;41,5;", "008;47,25;47"), path)
#' read_spreadsheet(path)
#' @export
read_spreadsheet <- function(path, sheet = NULL) {
  rlang::check_installed(c("readr", "readxl"), "to read a spreadsheet.")
  if (missing(path) || !rlang::is_string(path) || !utils::file_test("-f", path)) {
    abort("argument", "{.arg path} must name a file that exists.")
  }
  check_limit(file.size(path), "sheet_bytes", "bytes")
  format <- readxl::format_from_signature(path)
  sheet_table(if (is.na(format)) text_cells(path) else workbook_cells(path, format, sheet))
}

#' A character matrix of a workbook's cells
#' @param format String: `"xlsx"` or `"xls"`.
#' @inheritParams read_spreadsheet
#' @noRd
workbook_cells <- function(path, format, sheet) {
  explained <- function(code) {
    withCallingHandlers(code, error = function(error) {
      abort(
        "file",
        "The file can't be read as an Excel workbook.",
        i = "Save it as .xlsx or CSV, with no password."
      )
    })
  }
  if (format == "xlsx") {
    # A cell takes about 50 bytes once it is unpacked.
    check_limit(
      round(sum(explained(utils::unzip(path, list = TRUE))$Length) / 50),
      "sheet_cells",
      "cells"
    )
  }
  sheets <- explained(readxl::excel_sheets(path))
  if (is.null(sheet) && length(sheets) > 1L) {
    inform(
      sprintf(
        "Read %s, the first of %d sheets.",
        first_few(sheets[[1L]], quote = TRUE),
        length(sheets)
      ),
      "sheet"
    )
  }
  sheet <- if (is.character(sheet)) {
    check_choice(sheet, "sheet", sheets)
  } else {
    check_count(sheet %||% 1L, "sheet", 1, length(sheets))
  }
  reader <- if (format == "xlsx") readxl::read_xlsx else readxl::read_xls
  read <- function(rows) {
    explained(reader(
      path,
      sheet,
      col_names = FALSE,
      col_types = "text",
      n_max = rows,
      progress = FALSE,
      .name_repair = "minimal"
    ))
  }
  # A stray cell far below would otherwise be read with all the empty rows above it.
  cells <- read(limits$sheet_cells %/% max(1L, ncol(read(100L))) + 1)
  check_limit(prod(dim(cells)), "sheet_cells", "cells")
  as.matrix(cells)
}

#' A character matrix of a text file's cells, with its `"delimiter"`
#' @inheritParams read_spreadsheet
#' @noRd
text_cells <- function(path) {
  bytes <- readBin(path, "raw", file.size(path))
  if (any(bytes == 0L)) {
    abort(
      "file",
      "The file is not plain text, or is in UTF-16.",
      i = "Save it as \"CSV UTF-8\", or as .xlsx."
    )
  }
  lines <- strsplit(sub("^\ufeff", "", as_text(rawToChar(bytes))), "\r\n|\r|\n", perl = TRUE)[[1L]]
  delimiter <- find_delimiter(lines)
  marks <- max(0L, nchar(lines) - nchar(gsub(delimiter, "", lines, fixed = TRUE)))
  check_limit((marks + 1) * length(lines), "sheet_cells", "cells")
  check_limit(marks + 1, "columns", "columns")
  # readr takes the width from the first line, which may be only a title. It warns of each shorter one.
  text <- paste0(c(paste0("x", strrep(delimiter, marks)), lines, ""), collapse = "\n")
  cells <- as.matrix(suppressWarnings(readr::read_delim(
    I(text),
    delimiter,
    col_names = FALSE,
    col_types = readr::cols(.default = "c"),
    na = character(),
    progress = FALSE
  )))[-1L, , drop = FALSE]
  for (cell in cells[grepl(
    paste0("(?s)", delimiter, ".*\n.*", delimiter, "|\n$"),
    cells,
    perl = TRUE
  )]) {
    abort(
      "file",
      "A quotation mark is not closed, before {first_few(substr(cell, 1, 20), quote = TRUE)}."
    )
  }
  structure(cells, delimiter = delimiter)
}

#' A tab or a semicolon, if most lines have one and the columns' names are not parted by commas, or else a comma
#' @param lines Character vector.
#' @noRd
find_delimiter <- function(lines) {
  unquoted <- gsub("\"[^\"]*\"", "", lines[grepl("\\S", lines)])
  has_comma <- grepl(",", unquoted, fixed = TRUE)
  parts_cells <- function(mark) {
    has_mark <- grepl(mark, unquoted, fixed = TRUE)
    sum(has_mark) >= max(2, length(unquoted) / 2) &&
      (any(has_mark & !has_comma) || all(has_mark[has_comma]))
  }
  Find(parts_cells, c("\t", ";")) %||% ","
}

#' @param cells Character matrix, with any `"delimiter"`.
#' @noRd
sheet_table <- function(cells) {
  delimiter <- attr(cells, "delimiter") %||% ""
  cells <- matrix(trimws(cells, whitespace = "[\\h\\v]"), nrow(cells), ncol(cells))
  is_filled <- !is.na(cells) & cells != ""
  cells <- replace(cells, !is_filled, NA)[rowSums(is_filled) > 0L, , drop = FALSE]
  top <- header_row(cells[, colSums(is_filled) > 0L, drop = FALSE])
  if (top > 1L) {
    inform(sprintf("Skipped %s above the columns' names.", count_of(top - 1L, "row")), "title")
  }
  cells <- cells[top:nrow(cells), , drop = FALSE]
  cells <- cells[, colSums(!is.na(cells)) > 0L, drop = FALSE]
  body <- cells[-1L, , drop = FALSE]
  names <- column_names(cells[1L, ], body, delimiter)
  columns <- lapply(stats::setNames(seq_along(names), names), function(j) body[, j])
  is_id <- is_id_column(names)
  doubted <- doubted_marks(body[, !is_id], delimiter)
  columns[!is_id] <- lapply(columns[!is_id], read_cells, doubted)
  # A summary's own name may be all that makes the first column text, so that is read again.
  values <- matrix(as.double(unlist(Filter(is.numeric, columns), use.names = FALSE)), nrow(body))
  is_summary <- summary_rows(data.frame(label = body[, 1L]), values, FALSE)
  columns <- lapply(columns, `[`, !is_summary)
  if (any(is_summary) && !is_id[[1L]]) {
    columns[[1L]] <- read_cells(body[!is_summary, 1L], doubted)
  }
  list2DF(columns)
}

number_pattern <- "^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?$"

#' The row of the columns' names: the first that has no number, and is nearly as full as any such
#' @param cells Character matrix with no empty row or column.
#' @noRd
header_row <- function(cells) {
  if (nrow(cells) < 2L) {
    abort("file", "The sheet has no rows of data.")
  }
  first <- utils::head(cells, min(20L, nrow(cells) - 1L))
  counts <- rowSums(!is.na(first))
  # A column of row names may have no name of its own.
  counts <- counts + (is.na(first[, 1L]) & counts > 1L)
  counts[rowSums(matrix(grepl(number_pattern, first), nrow(first))) > 0L] <- 0L
  if (max(counts) == 0L) {
    abort(
      "file",
      "The sheet has no row of columns' names.",
      i = "Name each column, in words, above its values."
    )
  }
  which(counts >= 0.75 * max(counts))[[1L]]
}

#' @param names Character vector: the header's cells.
#' @param body Character matrix of the cells below it.
#' @param delimiter String.
#' @noRd
column_names <- function(names, body, delimiter) {
  if (is.na(names[[1L]]) && !"id" %in% names) {
    names[[1L]] <- "id"
  }
  for (j in which(is.na(names))) {
    remedy <- c(
      i = if (delimiter == ",") {
        "If commas are decimal marks, save the file with semicolons, or as .xlsx."
      }
    )
    refuse_rows(
      !is.na(body[, j]),
      body[, j],
      c("Column {j} has values but no name.", remedy),
      cause = "file"
    )
  }
  for (name in names[duplicated(names)]) {
    abort("file", "The sheet has {sum(names == name)} columns named {.var {name}}.")
  }
  names
}

#' The marks that might part thousands in a sheet
#' @param cells Character vector or matrix.
#' @inheritParams column_names
#' @noRd
doubted_marks <- function(cells, delimiter) {
  decimals <- function(mark) {
    grep(number_pattern, grep(mark, cells, fixed = TRUE, value = TRUE), value = TRUE, perl = TRUE)
  }
  is_sure <- function(numbers) !all(grepl(thousands_pattern, numbers, perl = TRUE))
  commas <- decimals(",")
  if (length(commas) == 0L) {
    return(character())
  }
  has_decimal_commas <- (is_sure(commas) || delimiter == ";") && !is_sure(decimals("."))
  c(if (!has_decimal_commas) ",", if (has_decimal_commas || is_sure(commas)) ".")
}

#' Cells as numbers if they all are, and otherwise as text, where those that are have decimal points
#' @param x Character vector.
#' @param doubted Character vector from `doubted_marks()`.
#' @noRd
read_cells <- function(x, doubted = ",") {
  x[tolower(x) %in% c("", "na", "nan", "n/a", "#n/a", "-")] <- NA
  signed <- chartr("\u2212", "-", x)
  is_number <- grepl(number_pattern, signed, perl = TRUE)
  for (mark in doubted) {
    marked <- signed[is_number & grepl(mark, x, fixed = TRUE)]
    if (length(marked) > 0L && all(grepl(thousands_pattern, marked))) {
      return(x)
    }
  }
  x[is_number] <- chartr(",", ".", signed[is_number])
  if (all(is_number | is.na(x))) as.double(x) else x
}
