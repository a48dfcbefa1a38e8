# Builds the site in .build/site from the installed package, with no network. A warning fails it.
#
# pkgdown would download its search and navigation scripts, and ask where other packages' sites are. This preview
# does without. .github/workflows/pkgdown.yaml builds the site whole.

globalCallingHandlers(warning = function(warning) {
  # pkgdown warns of each example that is only for interactive use.
  if (!grepl("@examplesIf", conditionMessage(warning), fixed = TRUE)) stop(warning)
})
Sys.setenv(RGL_USE_NULL = "true")
assignInNamespace("cached_dependency", function(...) NULL, "pkgdown")
assignInNamespace("cran_link", function(...) NULL, "pkgdown")
assignInNamespace("package_urls", function(...) character(), "downlit")

unlink(".build/site", recursive = TRUE)
pkgdown::build_site(
  override = list(destination = ".build/site"),
  preview = FALSE,
  new_process = FALSE,
  install = FALSE
)
