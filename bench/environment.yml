# The peers that bench/speed.R is timed against, apart from what the tests need.
name: dimorphia-bench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-base=4.5
  - r-cli
  - r-generics
  - r-ggplot2
  - r-rlang
  - cmdstan
  - r-cmdstanr
  - r-posterior
