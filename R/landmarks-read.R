#' Read landmarks from a digitiser's files
#'
#' Reads TPS, NTS and DTA, Morphologika, the fcsv and JSON markups of 3D Slicer, the files of StereoMorph, Landmark
#' Editor, Avizo, MeshLab and Checkpoint, and tables such as MorphoJ's and ImageJ's. A file's format is known by what it
#' holds, whatever it is called.
#'
#' @section TPS:
#' Keywords may be in any case, and numbers may have decimal commas. Coordinates are multiplied by
#' `SCALE=`. A scale that is empty, or that only some specimens have, is an error.
#'
#' The points of `CURVES=` and `OUTLINES=` follow the landmarks, and the `"curves"` attribute says how
#' they slide. The two ends of a curve stay fixed, unless it is closed: an outline, or a curve that ends
#' exactly where it began. `IMAGE=`, `COMMENT=`, `VARIABLES=` and any other keyword go to the
#' `"specimens"` attribute. Chain codes and radii are passed over, with a message.
#'
#' `-1 -1` is a missing landmark if no other coordinate in its file is negative. If another is, it is
#' read as a point, with a warning: set `missing` to settle it.
#'
#' @section NTS and DTA:
#' Each row is a specimen, except that a matrix of two or three columns is a single one. The header's
#' code for missing values is honoured. Without `DIM=`, the dimensions come from column labels such as
#' `x1`, from the number of columns, or from each point having a line to itself. If none of these
#' tells, set `dimensions`.
#'
#' @section Morphologika:
#' Labels and groups go to the `"specimens"` attribute, and the wireframe to `"links"`.
#'
#' @section 3D Slicer:
#' Each file is a specimen. Its point lists and curves are joined in their order, and a point that was
#' skipped or never placed is missing. Slicer saves in one of two systems, RAS and LPS, which differ in
#' the signs of x and y. The `"system"` attribute records which the result is in.
#'
#' Points that SlicerMorph describes as "Semi" go to the `"surfaces"` attribute, and so slide. A ruler or an angle
#' beside the landmarks is passed over.
#'
#' @section Other digitisers:
#' Each file is a specimen.
#'
#' * **StereoMorph:** the coordinates in 3D, or else the scaled ones, or else the pixels. Landmarks are matched by name,
#'   and one that a file lacks is missing. Curves follow in the order of their names, and most need `resample`.
#' * **Landmark Editor** (`.pts`): the points of curves and patches slide, and 9999 is missing.
#' * **Avizo and Amira** (`.landmarkAscii`): ASCII only. A file of two sets is two specimens.
#' * **MeshLab** (`.pp`): a point that is not active is missing.
#' * **Checkpoint** (`.ckpt`): every point, as a fixed landmark. Give any curves to [align_shapes()].
#'
#' @section Tables:
#' Columns may be parted by tabs, semicolons or commas, and their names must give their axes. [as_landmarks()] has the
#' layouts, which include MorphoJ's and ImageJ's. Titles above the names are passed over, with a message.
#'
#' @section Many files:
#' All must have the same landmarks, curves and units. A file that states its scale or units is not
#' joined to one that does not, unless `scale = FALSE`.
#'
#' @param path Character vector of files or folders. A folder stands for its `.tps`, `.nts`, `.dta`,
#'   `.fcsv` and `.json` files. With none of those, it stands for its `.pts`, `.pp`, `.ckpt` and `.landmarkAscii` files,
#'   else its `.txt` files, and else its `.csv` files.
#' @param names String: name the specimens by their `"id"`, `"image"` or `"file"`. One with no ID takes
#'   the name of its image, or of its file if it is alone there, or else its number. A repeated name gets
#'   a suffix, with a message.
#' @param scale Flag: apply each specimen's scale, and insist on one unit? With `FALSE`, coordinates
#'   stay as they stand, and sizes may not be comparable.
#' @param curves Flag: read the points of curves and outlines?
#' @param missing Number that marks a missing landmark when every coordinate equals it; `NA` to take all
#'   numbers as coordinates; or `NULL` to follow the format. The text `NA` is always missing.
#' @param dimensions 2 or 3, for an NTS file or a table that does not say.
#' @param system `"RAS"` or `"LPS"`, for Slicer's files. By default they keep their own, or are brought
#'   to LPS if they differ.
#' @param encoding String, such as `"windows-1252"`. A byte-order mark overrides it.
#' @param resample Whole number of points to give every curve, or one for each curve, or `NULL`. They are spaced
#'   equally along the digitised line, as by [resample_curves()]. A curve with a missing point is missing altogether.
#' @inherit as_landmarks return
#' @seealso [write_landmarks()]
#' @examples
#' path <- tempfile(fileext = ".tps")
#' writeLines(c(
#'   "LM=3", "10 20", "30 21", "25 40", "ID=left", "SCALE=0.1",
#'   "LM=3", "11 19", "-1 -1", "24 42", "ID=right", "SCALE=0.1"
#' ), path)
#' x <- read_landmarks(path)
#' x
#' x[, , "right"]
#' @export
read_landmarks <- function(
  path,
  names = c("id", "image", "file"),
  scale = TRUE,
  curves = TRUE,
  missing = NULL,
  dimensions = NULL,
  system = NULL,
  encoding = "UTF-8",
  resample = NULL
) {
  paths <- landmark_files(if (!base::missing(path)) path)
  names <- check_choice(names, "names", c("id", "image", "file"))
  if (!is.null(system)) {
    system <- check_choice(system, "system", c("RAS", "LPS"))
  }
  request <- reading_request(scale, curves, missing, dimensions, encoding, resample)
  files <- lapply(paths, read_bytes)
  parse <- function(request, context) core_read_landmarks(request, context, files)
  read <- run_core(parse, request, threads = 1L, label = "Reading")
  if (identical(read$fault$kind, "format") && read$fault$file == 1L) {
    tables <- Map(read_sheet, files, paths, MoreArgs = list(request = request))
    if (all(lengths(tables) > 0L)) {
      return(landmarks_of_sheets(tables, paths, request))
    }
  }
  if (!is.null(read$fault)) {
    abort_landmark_fault(read$fault, paths, encoding)
  }
  assemble_landmarks(read, paths, names, scale, system)
}

#' @inheritParams read_landmarks
#' @noRd
reading_request <- function(scale, curves, missing, dimensions, encoding, resample) {
  if (!rlang::is_string(encoding)) {
    abort("argument", "{.arg encoding} must be a string, not {describe(encoding)}.")
  }
  has_code <- !is.null(missing) && !(is.atomic(missing) && isTRUE(is.na(missing)))
  list(
    encoding = enc2utf8(encoding),
    dimensions = if (!is.null(dimensions)) check_count(dimensions, "dimensions", 2, 3),
    curves = check_flag(curves, "curves"),
    resample = if (is.null(resample)) integer() else check_curve_points(resample, "resample"),
    scale = check_flag(scale, "scale"),
    missing = if (has_code) check_number(missing, "missing"),
    customary = is.null(missing),
    most_landmarks = as.integer(limits$landmarks),
    most_coordinates = as.integer(limits$coordinates)
  )
}

#' The files that some paths stand for
#' @inheritParams read_landmarks
#' @noRd
landmark_files <- function(path) {
  if (!is.character(path) || length(path) == 0L || anyNA(path)) {
    abort("argument", "{.arg path} must name files or folders, not {describe(path)}.")
  }
  absent <- !file.exists(path)
  if (any(absent)) {
    abort("file", "Can't find {first_few(path[absent], quote = TRUE)}.")
  }
  paths <- as.list(path)
  is_folder <- dir.exists(path)
  paths[is_folder] <- lapply(path[is_folder], function(folder) {
    all <- list.files(folder, full.names = TRUE)
    all <- all[!dir.exists(all)]
    endings <- c(
      "[.](tps|nts|dta|fcsv|json)$",
      "[.](pts|pp|ckpt|landmarkascii)$",
      "[.]txt$",
      "[.]csv$"
    )
    found <- Find(length, lapply(endings, grep, all, ignore.case = TRUE, useBytes = TRUE))
    if (is.null(found)) {
      abort("file", "The folder {.file {folder}} has no landmark files.")
    }
    # The order must not depend on the locale.
    all[found][order(as_text(all[found]), method = "radix")]
  })
  paths <- unlist(paths, use.names = FALSE)
  # No format needs more than this for coordinates within the limit.
  if (sum(file.size(paths), na.rm = TRUE) > 32 * limits$coordinates) {
    abort("limit", "The files are over the limit of {32 * limits$coordinates / 1e9} GB.")
  }
  paths
}

#' @param path String.
#' @noRd
read_bytes <- function(path) {
  refuse <- function(problem) {
    abort("file", "Can't read {.file {path}}.", x = "{conditionMessage(problem)}")
  }
  # The full path keeps a file called "stdin" or "clipboard" a file.
  bytes <- tryCatch(
    readBin(normalizePath(path), "raw", file.size(path)),
    warning = identity,
    error = identity
  )
  if (is.raw(bytes)) bytes else refuse(bytes)
}
