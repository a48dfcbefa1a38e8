# The jobs of surface.R. A family's inputs are simulated afresh for each size `n` and each kind of sample.

# A rough sample is rounded, has gaps, and has lopsided sexes or groups. In one with no effect, estimates lie on the
# edges of their ranges.
kinds <- list(
  clean = list(effect = 1, is_rough = FALSE),
  rough = list(effect = 1, is_rough = TRUE),
  no_effect = list(effect = 0, is_rough = FALSE)
)

job <- function(name, ours, peer = NULL, peer_name = NULL) {
  list(name = name, ours = substitute(ours), peer = substitute(peer), peer_name = peer_name)
}

# The objects that a family's jobs use, each made only if a job asks for it.
inputs_at <- function(family, n, kind = kinds$clean) {
  inputs <- list2env(c(kind, n = n))
  inputs$sex <- factor(rep_len(if (kind$is_rough) c("F", "M", "M", "M", "M") else c("F", "M"), n))
  # Rounds the named columns to their units, and blanks a twentieth of each.
  inputs$recorded <- function(data, units) {
    for (name in if (kind$is_rough) names(units)) {
      unit <- units[[name]]
      values <- if (is.na(unit)) data[[name]] else unit * ceiling(data[[name]] / unit)
      data[[name]] <- replace(values, sample(n, n %/% 20), NA)
    }
    data
  }
  for (name in names(family$inputs)) {
    making <- bquote(suppressWarnings(suppressMessages(.(family$inputs[[name]]))))
    do.call(delayedAssign, list(name, making, inputs, inputs))
  }
  inputs
}

# These only build settings, or read what a fit already holds.
not_computing <- c(
  grep(
    "^(prior_|cor_|cov_|is[A-Z]|mv(probit|logit))|[cC]ontrol$",
    getNamespaceExports("dimorphia"),
    value = TRUE
  ),
  c(
    ".makeCC",
    "dummy",
    "logProf",
    "varianceProf",
    "REMLcrit",
    "constraints",
    "fixef",
    "getME",
    "glance",
    "names_constraints",
    "negative.binomial"
  ),
  c("describe_methods", "ngrps", "published_sex_model", "terry_model", "thresholds"),
  c("casework", "reference_models")
)

simulate_panel <- function(n, effect, is_rough) {
  shares <- if (is_rough) rlnorm(n / 10)
  rows <- data.frame(subject = factor(sample(n / 10, n, TRUE, shares)), x = rnorm(n), z = rnorm(n))
  eta <- effect * with(rows, 0.5 * x + rnorm(n / 10)[subject] + 0.5 * rnorm(n / 10)[subject] * x)
  cbind(
    rows,
    y = eta + rnorm(n),
    passed = rbinom(n, 1, plogis(eta)),
    count = rnbinom(n, 3, mu = exp(eta / 2))
  )
}

# As sex_model() does for shapes, with one regression to choose the number of components.
discriminant_by_aic <- function(x, sex) {
  pca <- prcomp(x, rank. = max(1L, (nrow(x) - 2L) %/% 3L), tol = 1e-6)
  fit <- lm(as.double(sex) ~ pca$x)
  gains <- effects(fit)[-1L]^2
  counts <- seq_len(ncol(pca$x))
  kept <- seq_len(which.min(nrow(x) * log(sum(gains) - cumsum(gains)[counts]) + 2 * counts))
  list(pca = pca, kept = kept, lda = MASS::lda(pca$x[, kept, drop = FALSE], sex))
}

families <- list(
  growth = list(
    title = "Growth curves, of n specimens",
    sizes = c(30, 100, 1000),
    inputs = alist(
      data = recorded(
        simulate_growth(n, effect, share_female = mean(sex == "F")),
        c(age = 1, size = 0.1)
      ),
      fit = growth_dimorphism(size ~ age, data),
      priors = list(a = prior_lognormal(0, 2), b = prior_normal(0.5, 1)),
      curve = bayes_nls(size ~ a * age^b, data, priors),
      marks = recorded(simulate_growth(n / 5, effect, sigma = 0.05, marks = 5), c(size = 0.05))
    ),
    jobs = list(
      job("growth_dimorphism", growth_dimorphism(size ~ age, data)),
      job("growth_dimorphism, split", growth_dimorphism(size ~ age, data, method = "split")),
      job(
        "growth_dimorphism, least squares",
        growth_dimorphism(size ~ age, data, sex = sex, method = "least_squares"),
        lapply(split(data, data$sex), function(rows) {
          try(nls(size ~ SSasymp(age, top, birth, rate), rows), TRUE)
        }),
        "nls"
      ),
      job("growth_dimorphism, age_error", growth_dimorphism(size ~ age, data, age_error = 1)),
      job(
        "growth_dimorphism, five marks each",
        growth_dimorphism(size ~ age, marks, individual = individual)
      ),
      job("bayes_nls", bayes_nls(size ~ a * age^b, data, priors)),
      job(
        "bayes_nls, random",
        bayes_nls(size ~ a * age^b, marks, priors, random = a ~ 1 | individual)
      ),
      job("summary", summary(fit)),
      job("dimorphism, sex_ratio", list(dimorphism(fit), sex_ratio(fit))),
      job("explanations", explanations(fit)),
      job("confint", confint(fit)),
      job("predict", predict(fit, data)),
      job("predict, sex", predict(fit, data, type = "sex")),
      job("augment", augment(fit)),
      job("simulate, 100", simulate(fit, 100)),
      job("log_likelihood", log_likelihood(curve)),
      job("plot_dimorphism", plot_dimorphism(fit)),
      job("simulate_growth", simulate_growth(n)),
      job("growth_power, 8 samples", growth_power(n = n, effect = effect, samples = 8))
    )
  ),
  mixed = list(
    title = "Mixed models, of n rows in groups of ten",
    sizes = c(200, 2000, 20000),
    peer = "lme4",
    inputs = alist(
      data = recorded(simulate_panel(n, effect, is_rough), c(y = 1, passed = 1, count = 1)),
      complete = na.omit(data),
      slopes = y ~ x + z + (x | subject),
      fit = lmer(slopes, data),
      small = lmer(y ~ x + (1 | subject), data),
      signed = update(small, . ~ . + I(z > 0)),
      theirs = lme4::lmer(slopes, data),
      their_small = lme4::lmer(y ~ x + (1 | subject), data)
    ),
    jobs = list(
      job("lmer", lmer(slopes, data), lme4::lmer(slopes, data)),
      job(
        "glmer",
        glmer(passed ~ x + (1 | subject), data, binomial),
        glmmTMB::glmmTMB(passed ~ x + (1 | subject), data, binomial),
        "glmmTMB"
      ),
      job(
        "glmer.nb",
        glmer.nb(count ~ x + (1 | subject), data),
        glmmTMB::glmmTMB(count ~ x + (1 | subject), data, glmmTMB::nbinom2),
        "glmmTMB"
      ),
      job("summary", summary(fit), summary(lmerTest::as_lmerModLmerTest(theirs)), "lmerTest"),
      job("anova", anova(small, fit), anova(their_small, theirs)),
      job("drop1", drop1(fit), drop1(theirs)),
      job("confint", confint(small), confint(their_small)),
      job("predict", predict(fit, complete), predict(theirs, complete)),
      job(
        "predict, se.fit",
        predict(fit, complete, se.fit = TRUE),
        predict(theirs, complete, se.fit = TRUE)
      ),
      job("simulate, 100", simulate(fit, 100), simulate(theirs, 100)),
      job("ranef", ranef(fit), lme4::ranef(theirs)),
      job(
        "VarCorr, rePCA",
        list(VarCorr(fit), rePCA(fit)),
        list(lme4::VarCorr(theirs), lme4::rePCA(theirs))
      ),
      job("hatvalues", hatvalues(fit), hatvalues(theirs)),
      job(
        "tidy",
        tidy(fit),
        broom.mixed::tidy(lmerTest::as_lmerModLmerTest(theirs)),
        "broom.mixed"
      ),
      job("refit", refit(fit, data$y + rnorm(n)), lme4::refit(theirs, data$y + rnorm(n))),
      job(
        "Kenward-Roger",
        summary(fit, ddf = "Kenward-Roger"),
        summary(lmerTest::as_lmerModLmerTest(theirs), ddf = "Kenward-Roger"),
        "lmerTest"
      ),
      job("ranova", ranova(fit), lmerTest::ranova(theirs), "lmerTest"),
      job("step, get_model", get_model(step(fit))),
      job("contest", contest(fit, diag(3)), lmerTest::contest(theirs, diag(3)), "lmerTest"),
      job("contestMD, contest1D", list(contestMD(fit, diag(3)), contest1D(fit, c(0, 1, 0)))),
      job("ls_means, difflsmeans", list(ls_means(signed), difflsmeans(signed))),
      job("fortify.merMod", fortify.merMod(fit)),
      job("influence, 20 cases", influence(fit, "case", cbind(data, case = seq_len(n) %% 20))),
      job("allFit", allFit(fit)),
      job("as_merMod", as_merMod(fit)),
      job("lmList", lmList(y ~ x | subject, data), lme4::lmList(y ~ x | subject, data)),
      job("nlmer", nlmer(y ~ a + exp(b * x) ~ (a | subject), data, start = c(a = 0, b = 0))),
      job(
        "lmer, cs()",
        lmer(y ~ x + cs(x + z | subject), data),
        lme4::lmer(y ~ x + cs(x + z | subject), data)
      ),
      job("refitML", refitML(fit), lme4::refitML(theirs)),
      job("bootMer, 50", bootMer(fit, fixef, 50), lme4::bootMer(theirs, fixef, 50))
    )
  ),
  allometry = list(
    title = "Allometry, of n specimens",
    sizes = c(15, 50, 500),
    inputs = alist(
      data = recorded(
        cbind(simulate_allometry(n, n %/% 3, distortion_sd = 0.4 * effect), sex, specimen = 1:n),
        c(skull = 5, snout = 5)
      ),
      fit = allometry(snout ~ skull, data, crushed),
      grouped = allometry(snout ~ skull, data, crushed, group = sex),
      tree = ape::rtree(n, tip.label = rownames(data)),
      lenient = lme4::lmerControl(check.nobs.vs.nlev = "ignore", check.nobs.vs.nRE = "ignore")
    ),
    jobs = list(
      job(
        "allometry",
        allometry(snout ~ skull, data, crushed),
        lme4::lmer(
          log10(snout) ~ log10(skull) + (0 + as.double(crushed) | specimen),
          data,
          control = lenient
        ),
        "lme4"
      ),
      job(
        "allometry, with a tree",
        allometry(true_snout ~ skull, data, tree = tree, species = specimen),
        phylolm::phylolm(log10(true_snout) ~ log10(skull), data, tree, "lambda"),
        "phylolm"
      ),
      job("summary", summary(fit)),
      job("confint", confint(fit, level = 0.9)),
      job("predict", predict(fit, data, interval = "prediction")),
      job("simulate, 100", simulate(fit, 100)),
      job("resample", resample(fit)),
      job("test_isometry", test_isometry(fit, 1)),
      job("test_distortion", test_distortion(fit)),
      job("compare_groups", compare_groups(grouped)),
      job("simulate_allometry", simulate_allometry(n)),
      job("allometry_study, 200", allometry_study(n, n %/% 3, 200, distortion_sd = 0.4 * effect))
    )
  ),
  ordinal = list(
    title = "Ordinal models, of n subjects and three traits",
    sizes = c(100, 500, 5000),
    peer = "mvord",
    peer_sizes = c(100, 500),
    inputs = alist(
      data = recorded(simulate_scores(n, 3, effect, as.integer(sex == "M")), c(V1 = NA, V2 = NA)),
      scores = MMO2(V1, V2, V3) ~ 0 + male + age,
      fit = mvord(scores, data),
      small = mvord(MMO2(V1, V2, V3) ~ 0 + male, data),
      theirs = with_mvord(mvord::mvord(scores, data)),
      lower = matrix(rnorm(n * 4), n),
      correlation = 0.5 + diag(0.5, 4)
    ),
    jobs = list(
      job("mvord", mvord(scores, data), with_mvord(mvord::mvord(scores, data))),
      job("summary", capture.output(summary(fit)), capture.output(summary(theirs))),
      job("confint", confint(fit)),
      job("anova", anova(small, fit)),
      job("predict", predict(fit, type = "prob"), predict(theirs, type = "prob")),
      job("marginal_predict", marginal_predict(fit), mvord::marginal_predict(theirs)),
      job(
        "joint_probabilities",
        joint_probabilities(fit, 1:3),
        mvord::joint_probabilities(theirs, 1:3)
      ),
      job("error_structure", error_structure(fit), mvord::error_structure(theirs)),
      job("pseudo_R_squared", pseudo_R_squared(fit), with_mvord(mvord::pseudo_R_squared(theirs))),
      job("polycor", polycor(data$V1, data$V2), with_mvord(mvord::polycor(data$V1, data$V2))),
      job("simulate, 100", simulate(fit, 100)),
      job(
        "rectangle_probability",
        rectangle_probability(lower, lower + 2, correlation),
        apply(lower, 1L, function(from) mnormt::sadmvn(from, from + 2, double(4), correlation)),
        "mnormt"
      )
    )
  ),
  adults = list(
    title = "Size dimorphism, of n adults",
    sizes = c(20, 200, 2000),
    inputs = alist(
      x = round(rnorm(n, 40 + 8 * effect * (sex == "M"), 2), if (is_rough) 0 else 10),
      fit = size_dimorphism(x),
      whole = as.data.frame(x * matrix(rlnorm(10 * n, 0, 0.03), n)),
      fragments = replace(whole, cbind(FALSE, matrix(runif(9 * n) < 0.5, n)), NA),
      known = size_dimorphism(x, sex)
    ),
    jobs = list(
      job("size_dimorphism", size_dimorphism(x)),
      job("size_dimorphism, 10 with gaps", size_dimorphism(fragments)),
      job(
        "size_dimorphism, with a reference",
        size_dimorphism(fragments, reference = cbind(whole, sex))
      ),
      job("matched_test", matched_test(fragments, whole)),
      job("compare_dimorphism", compare_dimorphism(fit, known)),
      job("size_dimorphism, known", size_dimorphism(x, sex)),
      job(
        "size_dimorphism, mean",
        size_dimorphism(x, method = "mean"),
        replicate(2000, {
          drawn <- sample(x, replace = TRUE)
          mean(drawn[drawn > mean(drawn)]) / mean(drawn[drawn < mean(drawn)])
        }),
        "an R loop"
      ),
      job("summary", summary(fit)),
      job("predict", predict(fit)),
      job("simulate, 100", simulate(fit, 100)),
      job(
        "run_replicates",
        run_replicates(n, function(i) rnorm(1)),
        future.apply::future_lapply(seq_len(n), function(i) rnorm(1), future.seed = TRUE),
        "future.apply"
      )
    )
  ),
  sex = list(
    title = "Sex estimation, from nine measurements or five scores of n specimens",
    sizes = c(50, 500, 5000),
    peer = "MASS",
    inputs = alist(
      data = recorded(simulate_bones(n, effect, sex), c(X1 = 1, X2 = 1, X3 = 1)),
      gappy = replace(data, col(data) > 1L & runif(10 * n) < 0.1, NA),
      scaled = data.frame(data[1L], scale(data[-1L])),
      fit = sex_model(sex ~ ., data),
      theirs = MASS::lda(sex ~ ., data),
      scores = recorded(
        cbind(sex, simulate_scores(n, 5, effect, as.integer(sex == "M"))[-(1:2)]),
        c(V1 = NA, V2 = NA)
      ),
      probit = sex_model(sex ~ ., scores),
      sheet = {
        path <- tempfile(fileext = ".csv")
        write.csv(data, path, row.names = FALSE)
        path
      }
    ),
    jobs = list(
      job("sex_model", sex_model(sex ~ ., data), MASS::lda(sex ~ ., data)),
      job("sex_model, qda", sex_model(sex ~ ., data, "qda"), MASS::qda(sex ~ ., data)),
      job("sex_model, gaps", sex_model(sex ~ ., gappy)),
      job(
        "sex_model, logistic",
        sex_model(sex ~ ., data, "logistic"),
        glm(sex ~ ., binomial, data),
        "glm"
      ),
      job(
        "sex_model, network",
        sex_model(sex ~ ., data, "network"),
        for (decay in c(0.1, 1, 10)) {
          for (fold in 0:4) {
            nnet::nnet(
              sex ~ .,
              scaled[seq_len(n) %% 5 != fold, ],
              size = 8,
              decay = decay,
              trace = FALSE
            )
          }
        },
        "nnet, trying 3 decays in 5 folds"
      ),
      job(
        "sex_model, the paper's network",
        sex_model(sex ~ ., data, "network", protocol = "paper"),
        nnet::nnet(sex ~ ., scaled, size = 20, trace = FALSE),
        "nnet"
      ),
      job("sex_model, probit", sex_model(sex ~ ., scores)),
      job("sex_model, joint", sex_model(sex ~ ., cbind(scores, data[-1L]))),
      job(
        "sex_model, 7 populations",
        sex_model(sex ~ ., cbind(data, site = factor(1:n %% 7)), population = site)
      ),
      job("summary", summary(fit)),
      job("confint", confint(fit)),
      job("predict", predict(fit, data), predict(theirs, data)),
      job("predict, gaps", predict(fit, gappy)),
      job(
        "predict, reference_model",
        predict(reference_model("goldman"), data.frame(RFHD = data$X4 - 8))
      ),
      job("predict, probit", predict(probit, scores)),
      job("simulate, 100", simulate(fit, 100)),
      job("cross_validate", cross_validate(fit)),
      job(
        "cross_validate, leave-one-out",
        cross_validate(fit, "loo"),
        MASS::lda(sex ~ ., data, CV = TRUE)
      ),
      job("cross_validate, probit", cross_validate(probit)),
      job("case_report", case_report(fit, data[1L, ], tempfile())),
      job("read_spreadsheet", read_spreadsheet(sheet)),
      job("sex_ratio", sex_ratio(fit, data)),
      job("sex_ratio, probit", sex_ratio(probit, scores))
    )
  ),
  shape = list(
    title = "Shape, of n specimens with 37 points",
    sizes = c(20, 125, 1250),
    peer = "geomorph",
    inputs = alist(
      x = as_landmarks(round(
        simulate_skulls(n, 1 + 0.04 * effect * (sex == "M")),
        if (is_rough) 0 else 10
      )),
      plain = unclass(x),
      gappy = replace(plain, slice.index(x, 1L) > 34L & slice.index(x, 3L) %% 4L == 0L, NA),
      table = as.data.frame(geomorph::two.d.array(plain, sep = ".")),
      path = tempfile(fileext = ".tps"),
      written = {
        write_landmarks(x, path)
        path
      },
      shapes = align_shapes(x, skull_curves),
      data = data.frame(sex),
      theirs = geomorph::geomorph.data.frame(
        coords = shapes$coords,
        size = shapes$size,
        sex = data$sex
      ),
      flat = as.matrix(shapes),
      model = sex_model(shapes, data$sex),
      tree = ape::rtree(n, tip.label = dimnames(x)[[3L]]),
      pyramid = rbind(0, diag(3), c(0.2, 0.3, 0)),
      solids = array(pyramid, c(5L, 3L, n)),
      mesh = local({
        path <- tempfile(fileext = ".obj")
        writeLines(
          c("v 0 0 0", "v 1 0 0", "v 0 1 0", "v 0 0 1", "f 1 3 2", "f 1 2 4", "f 2 3 4", "f 3 1 4"),
          path
        )
        path
      }),
      ratings = matrix(effect * rnorm(n) + rnorm(3 * n), n)
    ),
    jobs = list(
      job("write_landmarks", write_landmarks(x, path), geomorph::writeland.tps(plain, path)),
      job(
        "read_landmarks",
        read_landmarks(written),
        capture.output(y <- geomorph::readland.tps(written, "ID"))
      ),
      job("as_landmarks", as_landmarks(table, dimensions = 2), geomorph::arrayspecs(table, 37, 2)),
      job("align_shapes", align_shapes(x), geomorph::gpagen(plain, print.progress = FALSE)),
      job(
        "align_shapes, sliding",
        align_shapes(x, skull_curves),
        geomorph::gpagen(plain, skull_curves, print.progress = FALSE)
      ),
      job(
        "align_shapes, gaps",
        align_shapes(gappy),
        geomorph::gpagen(geomorph::estimate.missing(gappy), print.progress = FALSE)
      ),
      job("predict", predict(shapes, x)),
      job("summary", summary(shapes)),
      job("shape_pca", shape_pca(shapes), prcomp(flat), "prcomp"),
      job(
        "shape_anova",
        shape_anova(shapes, ~ log(size) + sex, data),
        anova(geomorph::procD.lm(coords ~ log(size) + sex, data = theirs, print.progress = FALSE))
      ),
      job("correct_size", correct_size(shapes), residuals(lm(flat ~ log(shapes$size))), "lm"),
      job(
        "shape_disparity",
        shape_disparity(shapes, data$sex),
        geomorph::morphol.disparity(coords ~ sex, ~sex, data = theirs, print.progress = FALSE)
      ),
      job(
        "sex_model",
        sex_model(shapes, data$sex),
        discriminant_by_aic(flat, data$sex),
        "prcomp, MASS"
      ),
      job(
        "cross_validate",
        cross_validate(model, "kfold"),
        for (fold in rep(0:9, 5)) {
          held <- seq_len(n) %% 10 == fold
          fit <- discriminant_by_aic(flat[!held, ], data$sex[!held])
          predict(fit$lda, predict(fit$pca, flat[held, ])[, fit$kept, drop = FALSE])
        },
        "prcomp, MASS"
      ),
      job("predict, sex of fragments", predict(model, gappy)),
      job(
        "compare_groups",
        compare_groups(shapes, data$sex),
        summary(RRPP::pairwise(
          geomorph::procD.lm(coords ~ sex, data = theirs, print.progress = FALSE),
          groups = data$sex
        ))
      ),
      job("shape_trajectories", shape_trajectories(shapes, data$sex, seq_len(n) > n / 2)),
      job("shape_allometry", shape_allometry(shapes, data$sex)),
      job(
        "shape_symmetry",
        shape_symmetry(x, NULL, (seq_len(n) - 1) %/% 2, rep_len(c("L", "R"), n))
      ),
      job(
        "shape_pls",
        shape_pls(shapes, block = 1:12),
        geomorph::integration.test(shapes$coords, partition.gp = 1:37 > 12, print.progress = FALSE)
      ),
      job(
        "shape_modularity",
        shape_modularity(shapes, 1:37 > 12),
        geomorph::modularity.test(
          shapes$coords,
          1 + (1:37 > 12),
          opt.rot = FALSE,
          print.progress = FALSE
        )
      ),
      job("shape_cva", shape_cva(shapes, data$sex)),
      job(
        "phylogenetic_signal",
        phylogenetic_signal(shapes, tree),
        geomorph::physignal(shapes$coords, tree, print.progress = FALSE)
      ),
      job("mean_shapes", mean_shapes(shapes, data$sex)),
      job("as_geomorph", as_geomorph(shapes)),
      job("resample_curves", resample_curves(asplit(plain, 3L), 20)),
      job("read_mesh", read_mesh(mesh)),
      job("place_semilandmarks", place_semilandmarks(solids[1:4, , ], rep(mesh, n), pyramid)),
      job("slide_on_meshes", slide_on_meshes(solids, rep(mesh, n), surfaces = 5)),
      job("warp_mesh", warp_mesh(mesh, pyramid, 2 * pyramid)),
      job("view_3d", rgl::close3d(view_3d(solids))),
      job("sex_clusters", sex_clusters(shapes, data$sex)),
      job("shape_change", shape_change(shapes, data$sex)),
      job(
        "intraclass_correlation",
        intraclass_correlation(ratings),
        psych::ICC(ratings, lmer = FALSE),
        "psych"
      ),
      job("observer_error", observer_error(shapes, (seq_len(n) - 1) %/% 5, seq_len(n) %% 5))
    )
  )
)
