reference <- jsonlite::read_json(test_path("fixtures", "mixed.json"))$models

fit_reference <- function(model) {
  place <- strsplit(model$dataset, "::")[[1]]
  d <- peer_data(place[[2]], place[[1]])
  if (!is.null(model$prep)) {
    d <- eval(str2lang(model$prep), list(d = d))
  }
  options <- model$options
  arguments <- list(as.formula(model$formula), d, REML = options$REML, nAGQ = options$nAGQ)
  arguments$weights <- if (!is.null(options$weights)) str2lang(options$weights)
  fitter <- if (is.null(options$family)) {
    lmer
  } else if (is.null(options$nAGQ)) {
    glmer.nb
  } else {
    glmer
  }
  if (!is.null(options$nAGQ)) {
    arguments$family <- call(options$family, options$link)
  }
  suppressMessages(do.call(fitter, Filter(Negate(is.null), arguments)))
}

for (model in reference) {
  test_that(paste("the reference model", model$id, "matches"), {
    skip_if(
      model$dataset == "MASS::epil" && sum(MASS::epil$y) != 1950,
      "older MASS has other counts"
    )
    fit <- expect_no_warning(fit_reference(model))
    # lme4's Gamma fit is not the maximum of the likelihood.
    target <- if (model$id == "sleep_gamma") model$glmmTMB else model
    expect_near(-2 * logLik(fit), model$criterion_full_scale %||% target$criterion, 1e-4)
    expect_named(fixef(fit), names(target$fixef))
    expect_near(fixef(fit), unlist(target$fixef), 0.001 * unlist(target$se))
    expect_near(sqrt(diag(vcov(fit))), unlist(target$se), 0.001 * unlist(target$se))
    expect_equal(attr(logLik(fit), "df"), model$npar)
    expect_equal(ngrps(fit), unlist(model$groups))
    expect_equal(isSingular(fit), model$singular)
    expect_equal(sigma(fit), target$sigma, tolerance = 1e-5)
    if (model$id == "sleep_gamma") {
      return(expect_near(attr(VarCorr(fit)$Subject, "stddev"), unlist(target$re_sd), 1e-5))
    }
    expect_equal(getME(fit, "theta"), unlist(model$theta), tolerance = 1e-4)
    expect_alike(head(fitted(fit)), unlist(model$fitted_head))
    expect_alike(as.data.frame(VarCorr(fit))$sdcor, vapply(model$varcomp, `[[`, 1, "sdcor"))
    if (isLMM(fit)) {
      expect_alike(coef(summary(fit))[, "df"], unlist(model$satterthwaite_df))
    } else {
      expect_alike(
        sqrt(diag(vcov(fit, use.hessian = FALSE))),
        unlist(model$se_conditional_on_theta),
        1e-3
      )
    }
    if (!is.null(model$nb_theta)) {
      expect_near(getME(fit, "glmer.nb.theta"), model$nb_theta, 0.001)
    }
  })
}

test_that("quadrature gives the integral itself, in every family", {
  few <- droplevels(graves[graves$site %in% letters[1:5], ])
  densities <- list(
    list(
      cbind(carious, teeth - carious) ~ age + (1 | site),
      binomial("cloglog"),
      function(rows, mean, fit) {
        dbinom(rows$carious, rows$teeth, mean, log = TRUE)
      }
    ),
    list(lesions ~ age + (1 | site), negative.binomial(3), function(rows, mean, fit) {
      dnbinom(rows$lesions, 3, mu = mean, log = TRUE)
    }),
    list(mass ~ age + (1 | site), Gamma("log"), function(rows, mean, fit) {
      dgamma(rows$mass, sigma(fit)^-2, scale = mean * sigma(fit)^2, log = TRUE)
    }),
    list(mass ~ age + (1 | site), gaussian("log"), function(rows, mean, fit) {
      dnorm(rows$mass, mean, sigma(fit), log = TRUE)
    }),
    list(mass ~ age + (1 | site), inverse.gaussian("log"), function(rows, mean, fit) {
      spread <- sigma(fit) * sqrt(rows$mass)
      dnorm(rows$mass / mean, 1, spread, log = TRUE) - log(rows$mass)
    })
  )
  for (case in densities) {
    fit <- glmer(case[[1]], few, case[[2]], nAGQ = 25)
    effects <- seq(-8, 8, by = 0.02)
    one_site <- function(rows) {
      eta <- predict(fit, rows, re.form = NA)
      given <- function(u) {
        sum(case[[3]](rows, case[[2]]$linkinv(eta + u * sqrt(VarCorr(fit)$site[[1]])), fit))
      }
      log(sum(exp(vapply(effects, given, 1)) * dnorm(effects) * 0.02))
    }
    expect_near(logLik(fit), sum(vapply(split(few, few$site), one_site, 1)), 1e-6)
  }
})

test_that("a fit does not depend on units, origins or the order of the rows", {
  fits <- function(data) {
    list(
      lmer(length ~ age + sex + (age | site) + (1 | observer), data, REML = FALSE),
      glmer(lesions ~ age + sex + (age | site), data, poisson)
    )
  }
  plain <- fits(graves)
  for (change in list(c(1000, 0), c(1e-12, 0), c(1, 2000), c(86400, 1.7e9))) {
    moved <- expect_silent(fits(transform(graves[240:1, ], age = age * change[[1]] + change[[2]])))
    for (j in 1:2) {
      expect_near(logLik(moved[[j]]), logLik(plain[[j]]), 1e-6)
      expect_alike(
        coef(summary(moved[[j]]))["age", -(1:2)],
        coef(summary(plain[[j]]))["age", -(1:2)]
      )
      expect_alike(rev(hatvalues(moved[[j]])), hatvalues(plain[[j]]))
    }
  }
  far <- lmer(
    I(1e-20 * (length + 1e7)) ~ age + sex + (age | site) + (1 | observer),
    graves,
    REML = FALSE
  )
  expect_alike(getME(far, "theta"), getME(plain[[1]], "theta"))
  expect_alike(confint(far, 1:4) * c(1e20, 1e20, 1, 1e20), confint(plain[[1]], 1:4), 1e-3)
})

test_that("balanced designs give the analysis-of-variance estimates, however large the ratio", {
  for (ratio in c(1, 100, 1e5)) {
    repeats <- seeded(data.frame(
      bone = gl(20, 2),
      y = rep(rnorm(20, sd = ratio), each = 2) + rnorm(40)
    ))
    squares <- suppressWarnings(anova(lm(y ~ bone, repeats)))[["Mean Sq"]]
    fit <- expect_silent(lmer(y ~ 1 + (1 | bone), repeats))
    expect_near(as.data.frame(VarCorr(fit))$vcov / c(-diff(squares) / 2, squares[[2]]), 1, 1e-5)
    expect_near(coef(summary(fit))[, "df"], 19, 0.01)
  }
})

test_that("on awkward small samples the optimum is lme4's or better, with no false warning", {
  skip_if_not_installed("lme4")
  terms <- c(
    "(age | site)",
    "(age + exposure | site)",
    "(0 + period | site)",
    "(age || site) + (1 | site:sex)"
  )
  for (seed in 1:16) {
    sample <- seeded(simulate_graves(70), seed)
    is_linear <- seed <= 12
    formula <- reformulate(c("age", terms[[seed %% 4 + 1]]), if (is_linear) "length" else "lesions")
    arguments <- c(list(formula, sample), if (!is_linear) list(poisson))
    ours <- expect_no_warning(suppressMessages(do.call(if (is_linear) lmer else glmer, arguments)))
    theirs <- suppressWarnings(suppressMessages(do.call(
      if (is_linear) lme4::lmer else lme4::glmer,
      arguments
    )))
    expect_gte(logLik(ours)[[1]], logLik(theirs)[[1]] - if (is_linear) 1e-6 else 1e-3)
  }
})
