# A file of some lines, or of raw bytes, that lasts as long as the test.
landmark_file <- function(..., name = "sample.txt", ending = "\n", env = parent.frame()) {
  content <- c(...)
  if (!is.raw(content)) {
    content <- charToRaw(enc2utf8(paste0(content, ending, collapse = "")))
  }
  path <- file.path(withr::local_tempdir(.local_envir = env), name)
  writeBin(content, path)
  path
}

read_landmark_text <- function(lines, ...) {
  read_landmarks(landmark_file(lines), ...)
}

bare_coordinates <- function(x) {
  array(as.double(x), dim(x))
}

# An array from coordinates given point by point.
point_by_point <- function(values, dimensions, landmarks) {
  count <- length(values) / dimensions / landmarks
  aperm(array(as.double(values), c(dimensions, landmarks, count)), c(2, 1, 3))
}

# cli wraps a message wherever it likes.
expect_landmark_fault <- function(code, message, cause = "file") {
  error <- expect_error(code, class = paste0("dimorphia_error_", cause))
  expect_match(gsub("\\s+", " ", conditionMessage(error)), message)
}

landmark_samples <- list(
  tps = c(
    "LM=2",
    "1.5 2",
    "3 4",
    "CURVES=1",
    "POINTS=3",
    "5 6",
    "7 8",
    "9 10",
    "IMAGE=a.jpg",
    "ID=Peña 1",
    "SCALE=0.5",
    "LM=2",
    "2 3",
    "-1 -1",
    "CURVES=1",
    "POINTS=3",
    "6 7",
    "8 9",
    "10 11",
    "IMAGE=b.jpg",
    "ID=b",
    "SCALE=2"
  ),
  nts = c("\"note", "1 2L 6 1 -999 DIM=3", "Peña b", "1.5 2 3 4 5 6", "7 8 9", "-999 -999 -999"),
  morphologika = c(
    "[Individuals]",
    "2",
    "[landmarks]",
    "3",
    "[dimensions]",
    "2",
    "[names]",
    "Peña 1",
    "b",
    "[labels]",
    "Sex Age Tag",
    "[labelvalues]",
    "F 30 007",
    "F 41.5 8",
    "[groups]",
    "north 1 south 1",
    "[rawpoints]",
    "'#1",
    "1.5 2",
    "3 4",
    "5 6",
    "'#2",
    "7 8",
    "9 10",
    "11 12",
    "[wireframe]",
    "1 1 2",
    "2 2 3",
    "[polygons]",
    "1 2 3"
  ),
  fcsv = c(
    "# Markups fiducial file version = 5.2",
    "# CoordinateSystem = RAS",
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID",
    "1,1.5,2,3,0,0,0,1,1,1,0,\"nasión, left\",,,2,0",
    "2,0,0,0,0,0,0,1,1,1,0,b,,,3,0",
    "3,4,5,6,0,0,0,1,1,1,0,c,,,2,0"
  ),
  json = c(
    '{"markups": [{"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": [',
    '{"label": "nasión, left", "position": [-1.5, -2, 3], "positionStatus": "defined"},',
    '{"label": "b", "position": [0, 0, 0], "positionStatus": "missing"},',
    '{"label": "c", "position": [-4, -5, 6]}',
    "]}]}"
  )
)
