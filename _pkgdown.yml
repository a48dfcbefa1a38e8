template:
  bootstrap: 5
  math-rendering: katex

code:
  width: 76

llm-docs: false

news:
  cran_dates: false

reference:
  - title: How different are the sexes in size?
    contents:
      - growth_dimorphism
      - size_dimorphism
      - dimorphism
      - explanations
      - compare_dimorphism
      - matched_test
      - individual-effects
      - sex_ratio
      - growth-model
      - size-model
      - predict.dimorphia_growth
      - plot.dimorphia_growth
      - plot.dimorphia_size
      - plot_dimorphism
      - curve-methods
      - size-methods
  - title: How different are they in shape?
    contents:
      - read_landmarks
      - as_landmarks
      - write_landmarks
      - resample_curves
      - align_shapes
      - shape-methods
      - shape_pca
      - shape_anova
      - compare_groups
      - compare_groups.dimorphia_shapes
      - shape_trajectories
      - shape_allometry
      - shape_symmetry
      - shape_pls
      - shape_modularity
      - shape_cva
      - phylogenetic_signal
      - mean_shapes
      - shape_change
      - correct_size
      - shape_disparity
      - intraclass_correlation
      - shape-geomorph
  - title: Surface meshes
    contents:
      - read_mesh
      - place_semilandmarks
      - slide_on_meshes
      - warp_mesh
      - view_3d
  - title: Which sex is this specimen?
    contents:
      - sex_model
      - sex_model.dimorphia_shapes
      - reference_model
      - published_sex_model
      - case_report
      - casework
      - read_spreadsheet
      - predict.dimorphia_sex_model
      - cross_validate
      - sex_ratio.dimorphia_sex_model
      - sex_clusters
      - sex-model
      - sex-methods
  - title: How do parts scale?
    contents:
      - allometry
      - test_isometry
      - resample
      - allometry-model
      - allometry-methods
      - plot.dimorphia_allometry
  - title: What could my sample detect?
    contents:
      - growth_power
      - simulate_growth
      - simulate_allometry
      - studies
  - title: How do I fit some other curve?
    contents:
      - bayes_nls
      - priors
      - predict.dimorphia_nls
      - plot.dimorphia_nls
      - curve-draws
  - title: How do I run my lme4 script?
    contents:
      - lmer
      - nlmer
      - lme4-differences
      - mixed-packages
      - as_merMod
      - lmerControl
      - ends_with(".dimorphia_mixed")
      - ranef
      - getME
      - bootMer
      - mixed-methods
      - contest
      - ranova
      - allFit
      - lmList
      - logProf
      - dummy
  - title: How do I run my mvord script?
    contents:
      - mvord
      - mvord-differences
      - cor_general
      - marginal_predict
      - mvord-methods
      - polycor
      - rectangle_probability
  - title: Data in, and results out
    contents:
      - data-input
      - describe_methods
      - update-methods
      - result-tables
  - title: Simulated data
    contents:
      - alligators
      - skulls

articles:
  - title: One paper at a time
    navbar: ~
    contents:
      - dimorphia
      - growth-dimorphism
      - growth-marks
      - fossil-dimorphism
      - allometry
      - skull-shape
      - shape-study
      - measurements-sex
      - ordinal-sex
      - casework
      - from-lme4
