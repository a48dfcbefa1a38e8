# The peers that the benchmarks are timed against, apart from what the tests need.
name: dimorphia-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base=4.5
  - r-cli
  - r-codetools
  - r-generics
  - r-ggplot2
  - r-htmltools
  - r-mass
  - r-matrix
  - r-nlme
  - r-reformulas
  - r-rlang
  - r-utf8
  - cmdstan
  - r-cmdstanr
  - r-fda
  - r-ape
  - r-phylolm
  - r-posterior
  - r-lme4
  - r-glmmtmb
  - r-lavaan
  - r-mnormt
  - r-broom.mixed
  - r-future.apply
  - r-lmertest
  - r-pbkrtest
  - r-nnet
  - r-psych
  # What some of our own jobs need.
  - r-emmeans
  - r-readr
  - r-readxl
  - r-rgl
