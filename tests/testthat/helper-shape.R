shape_fixture <- function(name) {
  jsonlite::read_json(test_path("fixtures", "shape", paste0(name, ".json")), simplifyVector = TRUE)
}

# The real skulls belong to the shapes package, and stay there.
ape_skulls <- function(taxon) {
  skip_if_not(nzchar(system.file(package = "shapes")), "shapes is not installed")
  found <- new.env()
  sets <- paste0(
    c(gorilla = "gor", chimpanzee = "pan", orangutan = "pongo", macaque_3d = "mac")[[taxon]],
    c("f.dat", "m.dat")
  )
  data(list = sets, package = "shapes", envir = found)
  counts <- vapply(mget(sets, found), function(x) dim(x)[3], 1L)
  x <- array(unlist(mget(sets, found)), c(dim(found[[sets[1]]])[1:2], sum(counts)))
  as_landmarks(structure(x, specimens = data.frame(sex = rep(c("F", "M"), counts))))
}

# Each specimen turned, moved and perhaps resized at random.
repose <- function(x, scale = 1) {
  for (i in seq_len(dim(x)[3])) {
    turn <- qr.Q(qr(matrix(rnorm(ncol(x)^2), ncol(x))))
    turn[, 1] <- turn[, 1] * det(turn)
    x[,, i] <- scale * sweep(x[,, i] %*% turn, 2, rnorm(ncol(x), sd = 100), "+")
  }
  x
}

quietly <- function(code) {
  suppressMessages(suppressWarnings(code))
}

skull_sex <- attr(skulls, "specimens")$sex
delayedAssign("skull_shapes", align_shapes(skulls))
delayedAssign("vaults", as_landmarks(read.csv(test_path("fixtures", "shape", "vaults3d.csv"))))
vault_curves <- lapply(1:4, function(arc) c(arc, 1 + 4 * arc + 1:4, arc %% 4 + 1))
