# One simulated sample that every family can take, and a call of each on it.
awkward_sample <- withr::with_seed(
  7,
  local({
    data <- simulate_growth(60, 2)[c("age", "size", "sex")]
    data$age <- ceiling(data$age)
    data$size <- round(100 * data$size) + 20
    data$width <- round(data$size^0.8 * exp(rnorm(60, sd = 0.1)))
    data$site <- rep(letters[1:6], 10)
    data$count <- rpois(60, exp(rnorm(6, 1.5, 0.6))) + 0
    data$crushed <- rep(c(TRUE, FALSE, FALSE, FALSE), 15)
    score <- function() ordered(findInterval(rnorm(60, data$sex == "M"), c(0, 1)))
    cbind(data, arc = score(), notch = score())
  })
)
site_tree <- structure(
  list(
    edge = cbind(c(7, 7, 8, 8, 8, 9, 9, 9), c(8, 9, 1:6)),
    edge.length = 1:8,
    tip.label = letters[1:6],
    Nnode = 3
  ),
  class = "phylo"
)
landmark_columns <- function(data) {
  x <- array(skulls[1:5, , 1], c(5, 2, nrow(data)))
  x[1, 1, ] <- data$size / 10
  x[2, 2, ] <- data$width
  x
}

family_calls <- alist(
  mixture = growth_dimorphism(size ~ age, data, chains = 2, draws = 300),
  split = growth_dimorphism(size ~ age, data, method = "split", chains = 2, draws = 300),
  least_squares = growth_dimorphism(size ~ age, data, method = "least_squares", sex = sex),
  nls = bayes_nls(
    size ~ a * age^b,
    data,
    list(a = prior_lognormal(4, 2), b = prior_normal(0.5, 1)),
    chains = 2,
    draws = 300
  ),
  marks = growth_dimorphism(size ~ age, data, individual = site, chains = 2, draws = 300),
  misread = growth_dimorphism(
    size ~ age,
    data,
    age_error = 1,
    covariates = ~width,
    chains = 2,
    draws = 300
  ),
  random_nls = bayes_nls(
    size ~ a * age^b,
    data,
    list(a = prior_lognormal(4, 2), b = prior_normal(0.5, 1)),
    random = a ~ 1 | site,
    chains = 2,
    draws = 300
  ),
  lmer = lmer(size ~ age + (1 | site), data),
  glmer = glmer(count ~ size + (1 | site), data, poisson),
  glmer_nb = glmer.nb(count ~ size + (1 | site), data),
  allometry = allometry(width ~ size, data, crushed),
  related = allometry(width ~ size + age, data, crushed, tree = site_tree, species = site),
  major_axis = allometry(width ~ size, data, method = "sma", group = sex),
  mvord = mvord(MMO2(arc, notch) ~ 0 + size, data),
  probit = sex_model(sex ~ arc + notch, data, covariates = ~size),
  joint = sex_model(sex ~ arc + size, data, population = site),
  logistic = sex_model(sex ~ size + width, data, method = "logistic"),
  linear = sex_model(sex ~ size + width + age, data),
  quadratic = sex_model(sex ~ size + width, data, method = "qda"),
  network = sex_model(sex ~ size + width, data, method = "network"),
  paper_network = sex_model(sex ~ size + width, data, method = "network", protocol = "paper"),
  shaped = sex_model(align_shapes(landmark_columns(data)), data$sex),
  clusters = sex_clusters(align_shapes(landmark_columns(data)), data$sex),
  adults = size_dimorphism(size ~ 1, data, chains = 2, draws = 300),
  fragments = size_dimorphism(
    cbind(size, width) ~ 1,
    data,
    chains = 2,
    draws = 300,
    reference = data
  ),
  known_adults = size_dimorphism(size ~ sex, data),
  classic_adults = size_dimorphism(data$size, method = "binomial", resamples = 100),
  shapes = align_shapes(landmark_columns(data)),
  warps = shape_pca(align_shapes(landmark_columns(data)), form = TRUE),
  shape_anova = shape_anova(align_shapes(skulls[,, seq_len(nrow(data))]), ~ width + sex, data, 99),
  agreement = intraclass_correlation(data[c("size", "width")])
)

# Every method that a result has, of those that need no further argument.
use_result <- function(result, data) {
  has <- function(generic) {
    any(paste0(generic, ".", class(result)) %in% ls(asNamespace("dimorphia")))
  }
  capture.output(print(result), print(summary(result)))
  generics <- Filter(
    has,
    c("tidy", "glance", "coef", "fitted", "residuals", "simulate", "predict", "confint")
  )
  lapply(stats::setNames(nm = generics), function(generic) {
    tryCatch(match.fun(generic)(result), dimorphia_error_argument = function(error) NULL)
  })
}

# What is wrong with how some code ends, or NULL if it gives numbers or one of our own errors.
misconduct <- function(code, seconds = 20) {
  foreign <- NULL
  setTimeLimit(elapsed = seconds, transient = TRUE)
  on.exit(setTimeLimit())
  outcome <- withCallingHandlers(
    tryCatch(code, error = identity),
    message = function(message) invokeRestart("muffleMessage"),
    warning = function(warning) {
      if (!inherits(warning, "dimorphia_warning")) {
        foreign <<- conditionMessage(warning)
      }
      invokeRestart("muffleWarning")
    }
  )
  if (inherits(outcome, "error")) {
    is_ours <- inherits(outcome, "dimorphia_error") &&
      !inherits(outcome, "dimorphia_error_internal")
    return(if (!is_ours) paste("error:", conditionMessage(outcome)))
  }
  has_nan <- function(x) {
    if (is.list(x)) any(vapply(unclass(x), has_nan, TRUE)) else is.double(x) && any(is.nan(x))
  }
  if (!is.null(foreign)) {
    paste("warning:", foreign)
  } else if (has_nan(outcome)) {
    "a NaN"
  }
}

awkward_variants <- function(data) {
  with_column <- function(change) {
    columns <- c("size", "age", "width")
    stats::setNames(
      lapply(columns, function(name) replace(data, name, list(change(data[[name]])))),
      columns
    )
  }
  c(
    list(no_rows = data[0, ], one_row = data[1, ], two_rows = data[1:2, ], five_rows = data[1:5, ]),
    list(
      one_row_repeated = data[rep(1, 30), ],
      two_repeated = data[rep(1:2, 15), ],
      doubled = data[rep(1:30, 2), ]
    ),
    list(
      all_missing = data[rep(NA_integer_, 20), ],
      one_sex = data[data$sex == "F", ],
      same = replace(data, "width", data["size"])
    ),
    missing = with_column(function(x) x * NA),
    nan = with_column(function(x) replace(x, 3, NaN)),
    infinite = with_column(function(x) replace(x, 3, Inf)),
    negative = with_column(function(x) -x),
    zero = with_column(function(x) 0 * x),
    constant = with_column(function(x) 0 * x + 7),
    tiny = with_column(function(x) x * 1e-300),
    huge = with_column(function(x) x * 1e300),
    one_tiny = with_column(function(x) replace(x, 3, 1e-300)),
    one_huge = with_column(function(x) replace(x, 3, 1e300)),
    one_large = with_column(function(x) replace(x, 3, 1e30))
  )
}

# The fits of `family_calls`, each made when it is first used.
family_fits <- list2env(list(data = awkward_sample), parent = environment())
for (family in names(family_calls)) {
  fitting <- bquote(withr::with_seed(
    1,
    suppressMessages(suppressWarnings(.(family_calls[[family]])))
  ))
  do.call(delayedAssign, list(family, fitting, list2env(list(data = awkward_sample)), family_fits))
}

delayedAssign("landmark_file", assign.env = family_fits, {
  path <- tempfile(fileext = ".tps")
  write_landmarks(skulls[,, 1:2], path)
  path
})

delayedAssign(
  "tip_tree",
  withr::with_seed(1, ape::rtree(60, tip.label = as.character(1:60))),
  assign.env = family_fits
)
delayedAssign("pyramid", rbind(0, diag(3), c(0.2, 0.3, 0)), assign.env = family_fits)
delayedAssign("pyramid_file", assign.env = family_fits, {
  path <- tempfile(fileext = ".obj")
  writeLines(
    c("v 0 0 0", "v 1 0 0", "v 0 1 0", "v 0 0 1", "f 1 3 2", "f 1 2 4", "f 2 3 4", "f 3 1 4"),
    path
  )
  path
})

# With those, a sound call of every exported function, and of each method that takes arguments.
other_calls <- alist(
  allFit(lmer),
  allometry_study(10, 4, 5),
  as_landmarks(skulls),
  as_merMod(lmer),
  bootMer(lmer, fixef, 3),
  case_report(joint, data[1, ], tempfile()),
  casework(),
  compare_groups(major_axis),
  compare_dimorphism(known_adults, adults),
  constraints(mvord),
  contest(lmer, 0:1),
  contest1D(lmer, 0:1),
  contestMD(lmer, 0:1),
  cor_ar1(~1),
  cor_equi(~1),
  cor_general(~1),
  cov_general(~1),
  correct_size(shapes),
  cross_validate(probit, "kfold", repeats = 1),
  cross_validate(linear, groups = site, recentre = TRUE),
  cross_validate(shaped, "632plus", times = 3),
  describe_methods(lmer),
  dimorphism(mixture),
  explanations(mixture),
  dimorphism(known_adults),
  run_replicates(2, sqrt),
  sex_ratio(adults),
  sex_ratio(linear, data, interval = "bootstrap", times = 20),
  predict(joint, data, recentre = TRUE),
  cross_validate(joint, "kfold", repeats = 1, threshold = 0.9, case = data[1, ]),
  difflsmeans(update(lmer, . ~ . + sex)),
  dummy(awkward_sample$sex),
  error_structure(mvord),
  fixef(lmer),
  fortify.merMod(lmer),
  get_model(step(lmer)),
  getME(lmer, "theta"),
  glmerControl(),
  growth_power(n = 20, effect = 1, samples = 2, chains = 1, draws = 100),
  isGLMM(lmer),
  influence(lmer, "site"),
  isLMM(lmer),
  isNLMM(lmer),
  isREML(lmer),
  isSingular(lmer),
  joint_probabilities(mvord, c("0", "1")),
  lmerControl(),
  lmList(size ~ age | site, awkward_sample),
  logProf(profile(lmer, 1)),
  ls_means(update(lmer, . ~ . + sex)),
  log_likelihood(nls),
  marginal_predict(mvord),
  matched_test(data[1:8, c("size", "width")], data, resamples = 100),
  mvlogit(),
  mvord.control(),
  mvprobit(),
  .makeCC("warning", 1e-3),
  names_constraints(MMO2(arc, notch) ~ size, data),
  ngrps(lmer),
  nlmer(size ~ a * age^b ~ (a | site), awkward_sample, start = c(a = 100, b = 0.3)),
  nlmerControl(),
  observer_error(shapes, rep(1:30, 2), rep(1:2, each = 30)),
  plot_dimorphism(mixture),
  polycor(data$arc, data$notch),
  prior_beta(2, 2),
  prior_exponential(1),
  prior_gamma(2, 1),
  prior_lognormal(0, 1),
  prior_normal(0, 1),
  prior_student_t(3, 0, 1),
  prior_uniform(0, 1),
  pseudo_R_squared(mvord),
  published_sex_model(list(a = 0:1, b = 0:1), 1),
  published_sex_model(equation = c(a = 1, constant = 0), positive = "F"),
  published_sex_model(equation = c(a = 1, constant = 0), centroids = c(F = -1, M = 1)),
  published_sex_model(means = list(F = c(a = 1), M = c(a = 2)), covariance = 1),
  ranef(lmer),
  read_spreadsheet(readxl::readxl_example("datasets.xlsx")),
  reference_model("klales"),
  reference_models("klales"),
  ranova(lmer),
  rectangle_probability(c(0, 0), c(1, 1), diag(2)),
  refit(lmer),
  refitML(lmer),
  REMLcrit(lmer),
  rePCA(lmer),
  resample(allometry, 50),
  sex_ratio(probit, data),
  sex_ratio(mixture),
  shape_change(shapes, data$sex),
  shape_change(warps),
  shape_disparity(shapes, data$sex, permutations = 9),
  compare_groups(shapes, data$site, permutations = 9),
  shape_trajectories(shapes, data$sex, data$crushed, permutations = 9),
  shape_allometry(shapes, data$sex, permutations = 9),
  shape_symmetry(skulls[1:6, , 1:9], rbind(1:2, 3:4), permutations = 9),
  shape_pls(shapes, data$age, permutations = 9),
  shape_modularity(shapes, c(1, 1, 2, 2, 2), 9),
  shape_cva(shapes, data$site),
  phylogenetic_signal(shapes, tip_tree, permutations = 9),
  mean_shapes(shapes, data$site),
  as_geomorph(shapes),
  resample_curves(skulls[,, 1], 5),
  read_mesh(pyramid_file),
  place_semilandmarks(pyramid[1:4, ], pyramid_file, pyramid),
  slide_on_meshes(list(pyramid, pyramid), rep(pyramid_file, 2), surfaces = 5),
  warp_mesh(pyramid_file, pyramid, 2 * pyramid),
  view_3d(pyramid),
  simulate_allometry(10),
  simulate_growth(10),
  terry_model(),
  test_distortion(allometry),
  test_isometry(allometry, 1),
  step(lmer),
  thresholds(mvord),
  VarCorr(lmer),
  varianceProf(profile(lmer, 1)),
  read_landmarks(landmark_file),
  write_landmarks(skulls[,, 1:2], tempfile())
)
method_calls <- function(family) {
  generics <- c(
    "predict",
    "confint",
    "simulate",
    "tidy",
    "augment",
    "residuals",
    "summary",
    "anova",
    "drop1",
    "profile"
  )
  calls <- lapply(generics, function(generic) call(generic, as.name(family)))
  Filter(function(call) !is.null(method_of(call, family_fits)), calls)
}

# The package's own function that a call reaches, or NULL.
method_of <- function(call, env) {
  name <- as.character(call[[1]])
  found <- get(name, env, mode = "function")
  if (!"UseMethod" %in% all.names(body(found))) {
    return(found)
  }
  methods <- mget(
    paste0(name, ".", class(eval(call[[2]], env))),
    asNamespace("dimorphia"),
    ifnotfound = list(NULL)
  )
  Find(is.function, methods)
}

junk <- list(
  NULL,
  NA,
  NaN,
  "95% {stop('evaluated')} %s",
  -1,
  0,
  Inf,
  1e12,
  c(0.5, 2.5),
  character(),
  list(1, "a")
)

# How a call misbehaves when each of its arguments in turn is some of the junk.
junk_faults <- function(call, count, env = family_fits) {
  method <- method_of(call, env)
  is_generic <- !identical(method, get(as.character(call[[1]]), env, mode = "function"))
  call <- match.call(method, call)
  faults <- character()
  for (name in setdiff(
    names(formals(method))[!seq_along(formals(method)) %in% is_generic],
    c("...", "call")
  )) {
    for (value in sample(junk, count)) {
      changed <- as.list(call)
      changed[name] <- list(value)
      if (is_generic) {
        names(changed)[2] <- ""
      }
      fault <- misconduct({
        capture.output(eval(as.call(changed), env))
        NULL
      })
      faults <- c(
        faults,
        if (!is.null(fault)) {
          paste0(call[[1]], "(", name, " = ", substr(deparse1(value), 1, 12), "): ", fault)
        }
      )
    }
  }
  faults
}

# What each of some fits that can predict says of a few specimens.
saved_predictions <- function(fits, data) {
  one <- function(fit, name) {
    new <- switch(
      name,
      shapes = ,
      warps = ,
      shaped = landmark_columns(data[1:5, ]),
      published = c(VA = "F?", SPC = "M"),
      data[1:5, ]
    )
    if (name != "classic_adults" && !is.null(method_of(quote(predict(fit)), environment()))) {
      found <- withr::with_seed(1, suppressMessages(suppressWarnings(predict(fit, newdata = new))))
      if (name == "shapes") found$coords else found
    }
  }
  Map(one, fits, names(fits))
}
