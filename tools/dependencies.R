# Installs from CRAN the packages that a purpose needs and this R lacks. tools/with-r.sh calls it.

listed <- function(field) {
  trimws(sub("[(].*", "", strsplit(read.dcf("DESCRIPTION", field), ",")[[1L]]))
}
needed <- c(
  listed("Imports"),
  switch(
    commandArgs(trailingOnly = TRUE),
    develop = c(listed("Suggests"), "lintr", "pkgbuild", "pkgdown", "pkgload", "roxygen2"),
    bench = c(
      "ape",
      "broom.mixed",
      "emmeans",
      "future.apply",
      "glmmTMB",
      "lavaan",
      "lme4",
      "lmerTest",
      "mnormt",
      "nnet",
      "pbkrtest",
      "phylolm",
      "posterior",
      "psych",
      "readr",
      "readxl",
      "rgl"
    )
  )
)
lacking <- function() {
  needed[!nzchar(vapply(needed, function(name) system.file(package = name), ""))]
}

if (length(lacking()) > 0L) {
  if (identical(unname(getOption("repos")["CRAN"]), "@CRAN@")) {
    utils::chooseCRANmirror(ind = 1L, local.only = TRUE)
  }
  utils::install.packages(lacking())
}
if (length(lacking()) > 0L) {
  stop("These R packages could not be installed: ", toString(lacking()), call. = FALSE)
}
