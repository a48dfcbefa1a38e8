# Tables as programs and people save them.

# The columns' names are looked for below this many lines of titles.
most_titles <- 20L

# A number whose mark could be for decimals or for thousands.
thousands_pattern <- "^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

#' Whether some names are those of a table with a row for each point, or with columns for three or more
#' @param header Character vector.
#' @noRd
names_landmarks <- function(header) {
  named <- axis_columns(header)
  sum(named$style == "bare") >= 2L || nrow(named) + length(morphoj_columns(header)) >= 6L
}

#' A file as a data frame, or `NULL` if it is no table of coordinates
#' @param bytes Raw vector.
#' @param path String.
#' @param request List from `reading_request()`.
#' @noRd
read_sheet <- function(bytes, path, request) {
  read <- function(skip, is_header_only) {
    parse <- function(request, context) core_read_table(request, context, bytes)
    job <- list(reading = request, skip = skip, is_header_only = is_header_only)
    run_core(parse, job, threads = 1L, label = "Reading")
  }
  skip <- Find(function(skip) names_landmarks(read(skip, TRUE)$cells), 0:most_titles)
  if (is.null(skip)) {
    return(NULL)
  }
  if (skip > 0L) {
    inform(sprintf("Skipped %s above the columns' names.", count_of(skip, "row")), "title")
  }
  found <- read(skip, FALSE)
  width <- found$widths[[1L]]
  header <- found$cells[seq_len(width)]
  rows <- rep(seq_along(found$widths), found$widths)
  places <- sequence(found$widths)
  # A row may stop short only if it is blank, and run on only with blanks.
  is_filled <- nzchar(found$cells)
  ragged <- c(rows[is_filled & (places > width | found$widths[rows] < max(which(nzchar(header))))])
  if (length(ragged) > 0L) {
    abort(
      "file",
      "Can't read {.file {path}}.",
      x = "Its header has {width} columns, but row {ragged[[1L]] - 1L} has {found$widths[[ragged[[1L]]]]}."
    )
  }
  is_coordinate <- places %in% c(axis_columns(header)$place, morphoj_columns(header))
  for (text in grep(thousands_pattern, found$cells[is_coordinate & found$is_text], value = TRUE)) {
    abort(
      "file",
      "Can't read {.file {path}}.",
      x = "The mark in {.val {text}} could be for decimals or for thousands.",
      i = "Save the numbers with one decimal mark, and none for thousands."
    )
  }
  count <- length(found$widths) - 1L
  cells <- split(which(rows > 1L), factor(places[rows > 1L], seq_len(width)))
  column <- function(own, name) {
    text <- replace(found$cells[own], found$cells[own] %in% c("", "NA"), NA)
    # Only plain numbers are converted: "007" is a name.
    is_text <- any(found$is_text[own]) || is_id_column(name)
    values <- if (is_text) text else found$numbers[own]
    values[match(seq_len(count), rows[own] - 1L)]
  }
  table <- list2DF(stats::setNames(Map(column, cells, header), header), count)
  table[nzchar(header) | !vapply(table, function(x) all(is.na(x)), TRUE)]
}

#' The landmarks of some files' tables
#' @param tables List of data frames.
#' @param paths Character vector.
#' @inheritParams read_sheet
#' @noRd
landmarks_of_sheets <- function(tables, paths, request) {
  code <- if (request$customary) 9999 else request$missing %||% NA
  one <- function(table, path) {
    x <- withCallingHandlers(
      as_landmarks(
        landmarks_of_table(table, NULL, NULL, request$dimensions, code),
        dimensions = request$dimensions
      ),
      dimorphia_error_data = function(error) {
        abort(c("file", "data"), "Can't read {.file {path}}.", x = "{conditionMessage(error)}")
      }
    )
    if (identical(dimnames(x)[[3L]], "1")) {
      dimnames(x)[[3L]] <- file_stem(as_text(path))
    }
    x
  }
  parts <- unname(Map(one, tables, paths))
  if (length(parts) == 1L) {
    return(parts[[1L]])
  }
  specimens <- unlist(lapply(parts, asplit, 3L), recursive = FALSE)
  names(specimens) <- distinct_names(names(specimens))
  known <- lapply(parts, attr, "specimens")
  shared <- Reduce(intersect, lapply(known, names))
  known <- if (length(shared) > 0L) do.call(rbind, lapply(known, `[`, shared))
  as_landmarks(structure(landmarks_of_list(specimens), specimens = known))
}

#' @param x Data frame.
#' @noRd
without_blank_rows <- function(x) {
  rows <- seq_len(nrow(x))
  for (column in x) {
    values <- if (is.atomic(column) && is.null(dim(column))) column[rows] else "a value"
    rows <- rows[is.na(values) | (!is.numeric(values) & values %in% c("", " "))]
  }
  if (length(rows) == 0L || ncol(x) == 0L || names_only_coordinates(x)) {
    return(x)
  }
  inform(
    sprintf("Left out %s: %s.", count_of(length(rows), "blank row"), first_few(rows)),
    "dropped"
  )
  x[-rows, , drop = FALSE]
}

#' Whether a table is one specimen's points, where a blank row is a missing landmark
#' @inheritParams without_blank_rows
#' @noRd
names_only_coordinates <- function(x) {
  all(tolower(names(x)) %in% c("x", "y", "z"))
}

#' Which rows total or otherwise summarise the rest, with a message
#' @param labels Data frame of the columns in which such a row might be named.
#' @param values Numeric matrix.
#' @param may_be_unnamed Flag: is a last row a total if it only adds up?
#' @noRd
summary_rows <- function(labels, values, may_be_unnamed = TRUE) {
  is_called <- function(words) {
    pattern <- paste0("^\\s*(grand )?(", words, ")s?:?\\s*$")
    texts <- Filter(function(column) is.character(column) || is.factor(column), labels)
    Reduce(
      `|`,
      lapply(texts, grepl, pattern = pattern, ignore.case = TRUE, useBytes = TRUE),
      logical(nrow(values))
    )
  }
  is_total <- is_called("total|sum")
  is_mean <- is_called("mean|average")
  # Max may be a specimen, so these count only beside a true mean.
  is_other <- is_called(
    "sd|se|st[d. ]*dev|standard deviation|min|minimum|max|maximum|median|n|count"
  ) &
    any(is_mean)
  rest <- values[!is_total & !is_mean & !is_other, , drop = FALSE]
  matches <- function(row, expected) {
    gaps <- stats::na.omit(abs(values[row, ] - expected))
    length(gaps) > 0L && max(gaps) < 0.005 * max(abs(expected), na.rm = TRUE)
  }
  is_mean[is_mean] <- vapply(which(is_mean), matches, TRUE, colMeans(rest, na.rm = TRUE))
  # A last row in any language is a total if it adds up. One point may do that by chance.
  last <- nrow(values)
  is_summary <- is_total | is_mean | (is_other & any(is_mean))
  if (
    may_be_unnamed &&
      last > 3L &&
      ncol(values) > 3L &&
      !is_summary[[last]] &&
      !anyNA(values[last, ])
  ) {
    is_summary[[last]] <- matches(last, colSums(rest, na.rm = TRUE) - values[last, ])
  }
  is_summary <- is_summary & nrow(rest) > 0L
  if (any(is_summary)) {
    rows <- first_few(rownames(labels)[is_summary])
    inform(
      sprintf("Left out %s of totals or means: %s.", count_of(sum(is_summary), "row"), rows),
      "dropped"
    )
  }
  is_summary
}

#' Make missing the landmarks that have a code on every axis, with a message
#' @param values Matrix with a column for every x, then every y, and then any z.
#' @param dimensions 2 or 3.
#' @param code Number or `NA`.
#' @noRd
without_code <- function(values, dimensions, code) {
  coded <- which(rowSums(matrix(values == code, ncol = dimensions)) == dimensions)
  if (length(coded) > 0L) {
    inform(
      sprintf("Took %s at %s on every axis as missing.", count_of(length(coded), "landmark"), code),
      "coded"
    )
    values[c(outer(coded, length(values) / dimensions * (seq_len(dimensions) - 1L), "+"))] <- NA
  }
  values
}

#' The places of MorphoJ's coordinates, in their order
#' @param names Character vector of columns' names.
#' @noRd
morphoj_columns <- function(names) {
  places <- grep("^(Proc|Raw)Coord[0-9]+$", names, useBytes = TRUE)
  # Raw coordinates keep their sizes, so they are the ones to use.
  raw <- places[startsWith(names[places], "Raw")]
  places <- if (length(raw) > 0L) raw else places
  places[order(as.double(sub("^.*Coord", "", names[places])))]
}

#' A table with MorphoJ's numbered coordinates named by their axes
#' @inheritParams without_blank_rows
#' @inheritParams as_landmarks
#' @noRd
from_morphoj <- function(x, dimensions) {
  places <- morphoj_columns(names(x))
  count <- length(places)
  if (count == 0L) {
    return(x)
  }
  choices <- Filter(function(axes) count %% axes == 0L && count >= 3L * axes, dimensions %||% 2:3)
  if (length(choices) > 1L && all(vapply(x[places], is.numeric, TRUE))) {
    # Procrustes coordinates are centred on each axis.
    means <- colMeans(x[places], na.rm = TRUE)
    is_centred <- function(axes) {
      isTRUE(max(abs(rowMeans(matrix(means, axes)))) < 1e-4 * max(abs(means)))
    }
    choices <- Filter(is_centred, choices)
  }
  if (length(choices) != 1L) {
    abort(
      "data",
      "Can't tell whether MorphoJ's {count} coordinates are in 2D or 3D.",
      i = "Check that none is lost, and set {.code dimensions = 2} or {.code dimensions = 3}."
    )
  }
  steps <- seq_len(count) - 1L
  unused <- setdiff(grep("^ProcCoord[0-9]+$", names(x), useBytes = TRUE), places)
  names(x)[places] <- paste0(c("x", "y", "z")[steps %% choices + 1L], steps %/% choices + 1L)
  x[!seq_along(x) %in% unused]
}

#' ImageJ's results as long data: without their row numbers, and with an `id`
#' @inheritParams without_blank_rows
#' @inheritParams as_landmarks
#' @noRd
from_imagej <- function(x, id) {
  # The column of row numbers has a blank name, which each reader fills in its own way.
  is_numbered <- ncol(x) > 2L &&
    all(c("X", "Y") %in% names(x)[-1L]) &&
    grepl("^( ?|X[.]?1?|[.]{3}1|V1)$", names(x)[[1L]], useBytes = TRUE) &&
    is.numeric(x[[1L]])
  if (is_numbered) {
    x <- x[-1L]
  }
  has_id <- !is.null(id) || any(is_id_column(names(x)))
  if (has_id || !all(c("X", "Y") %in% names(x)) || !(is_numbered || "Slice" %in% names(x))) {
    return(x)
  }
  # A label that differs in every row names a point, not an image.
  is_key <- function(column) length(unique(column)) > 1L && anyDuplicated(column) > 0L
  keys <- Filter(is_key, x[intersect(c("Label", "Slice", "Frame"), names(x))])
  if (length(keys) > 1L && nrow(unique(keys)) == length(unique(keys[[1L]]))) {
    keys <- keys[1L]
  }
  x$id <- if (length(keys) > 0L) do.call(paste, lapply(unname(keys), key_text)) else "1"
  x
}
