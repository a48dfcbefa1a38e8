name: dimorphia
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base=4.5
  # Imports
  - r-cli
  - r-generics
  - r-ggplot2
  - r-mass
  - r-matrix
  - r-nlme
  - r-reformulas
  - r-rlang
  # Suggests
  - r-bayesplot
  - r-boot
  - r-car
  - r-emmeans
  - r-estimability
  - r-jsonlite
  - r-knitr
  - r-lattice
  - r-lme4
  - r-lmertest
  - r-loo
  - r-posterior
  - r-rmarkdown
  - r-testthat
  - r-withr
  # Development. roxygen2 is pinned because its version shows in man/, which is checked for drift.
  - pandoc
  - qpdf
  - r-lintr
  - r-pkgbuild
  - r-pkgload
  - r-roxygen2=8.1.0
