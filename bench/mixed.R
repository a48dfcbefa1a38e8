# Mixed models and allometry beside lme4, lmerTest and glmmTMB, on one thread, from formula to fitted object.

source("bench/timing.R")
options(dimorphia.threads = 1, cli.progress_show_after = Inf)
data(sleepstudy, Penicillin, InstEval, cbpp, grouseticks, VerbAgg, package = "lme4")
set.seed(3)

simulate_nested <- function(n) {
  rows <- data.frame(pupil = sample(n / 10, n, TRUE), x = rnorm(n))
  rows$school <- rows$pupil %/% 50
  effects <- rnorm(n / 10)[rows$pupil] + 0.3 * rnorm(n / 10)[rows$pupil] * rows$x
  rows$y <- rows$x + effects + rnorm(n / 500 + 1)[rows$school + 1] + rnorm(n)
  rows$passed <- rbinom(n, 1, plogis(rows$y / 2))
  rows
}
simulate_crossed <- function(n, first, second) {
  rows <- data.frame(a = sample(first, n, TRUE), b = sample(second, n, TRUE), x = rnorm(n))
  rows$y <- rows$x + rnorm(first)[rows$a] + 0.5 * rnorm(second)[rows$b] + rnorm(n)
  rows$passed <- rbinom(n, 1, plogis(rows$y))
  rows
}
nested <- y ~ x + (x | pupil) + (1 | school)

fits <- list(
  sleepstudy = list(Reaction ~ Days + (Days | Subject), sleepstudy),
  Penicillin = list(diameter ~ (1 | plate) + (1 | sample), Penicillin),
  "Oats, singular" = list(yield ~ nitro + (nitro | Block / Variety), as.data.frame(nlme::Oats)),
  "ar1, sleepstudy" = list(
    Reaction ~ day + ar1(0 + day | Subject),
    transform(sleepstudy, day = factor(Days))
  ),
  InstEval = list(y ~ service + (1 | s) + (1 | d) + (1 | dept), InstEval),
  cbpp = list(cbind(incidence, size - incidence) ~ period + (1 | herd), cbpp, binomial),
  grouseticks = list(
    TICKS ~ YEAR + scale(HEIGHT) + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION),
    grouseticks,
    poisson
  ),
  VerbAgg = list(r2 ~ Anger + Gender + btype + situ + (1 | id) + (1 | item), VerbAgg, binomial),
  "nested, 50,000 rows" = list(nested, simulate_nested(5e4)),
  "binary, 10,000 rows" = list(
    passed ~ x + (1 | pupil) + (1 | school),
    simulate_nested(1e4),
    binomial
  ),
  "crossed, 1,500 by 1,500" = list(y ~ x + (1 | a) + (1 | b), simulate_crossed(15000, 1500, 1500)),
  "crossed, binary, 1,000 by 500" = list(
    passed ~ x + (1 | a) + (1 | b),
    simulate_crossed(10000, 1000, 500),
    binomial
  )
)
time_fit <- function(name) {
  message(name)
  arguments <- fits[[name]]
  is_linear <- length(arguments) == 2
  one <- function(package) {
    fitter <- if (package == "glmmTMB") {
      package
    } else if (is_linear) {
      "lmer"
    } else {
      "glmer"
    }
    fit <- getExportedValue(package, fitter)
    if (is_linear) {
      seconds(fit(arguments[[1]], arguments[[2]], REML = TRUE))
    } else {
      seconds(fit(arguments[[1]], arguments[[2]], arguments[[3]]))
    }
  }
  vapply(c(ours = "dimorphia", lme4 = "lme4", glmmTMB = "glmmTMB"), one, 1)
}
times <- t(vapply(names(fits), time_fit, double(3)))

ours <- dimorphia::lmer(Reaction ~ Days + (Days | Subject), sleepstudy)
theirs <- lme4::lmer(Reaction ~ Days + (Days | Subject), sleepstudy)
skulls <- dimorphia::simulate_allometry(26, 10)
allometry <- dimorphia::allometry(snout ~ skull, skulls, "crushed", size_distorted = FALSE)
logs <- with(skulls, data.frame(x = log10(skull), y = log10(snout), marked = as.double(crushed)))
lenient <- lme4::lmerControl(check.nobs.vs.nlev = "ignore", check.nobs.vs.nRE = "ignore")
one_resample <- function() {
  rows <- cbind(logs[sample(26, replace = TRUE), ], specimen = 1:26)
  mixed <- lme4::lmer(y ~ x + (0 + marked | specimen), rows, control = lenient)
  c(lme4::fixef(mixed), coef(lm(y ~ x, rows)), coef(lm(y ~ x, rows[rows$marked == 0, ])))
}
tested <- lmerTest::lmer(Reaction ~ Days + (Days | Subject), sleepstudy)
trees <- c(Asym = 200, xmid = 725, scal = 350)
doses <- c(lKe = -2.5, lKa = 0.5, lCl = -3)
time_curves <- function(nlmer) {
  c(
    seconds(nlmer(
      circumference ~ SSlogis(age, Asym, xmid, scal) ~ Asym | Tree,
      Orange,
      start = trees
    )),
    seconds(nlmer(
      conc ~ SSfol(Dose, Time, lKe, lKa, lCl) ~ (lKe + lKa + lCl | Subject),
      Theoph,
      start = doses
    ))
  )
}
curves <- cbind(time_curves(dimorphia::nlmer), time_curves(lme4::nlmer), NA)
times <- rbind(
  times,
  "nlmer, Orange" = curves[1, ],
  "nlmer, Theoph" = curves[2, ],
  "Kenward-Roger summary, beside lmerTest" = c(
    seconds(summary(ours, ddf = "Kenward-Roger")),
    seconds(summary(tested, ddf = "Kenward-Roger")),
    NA
  ),
  "influence of 18 subjects" = c(
    seconds(influence(ours, "Subject")),
    seconds(influence(theirs, "Subject")),
    NA
  ),
  "lmList of 18 subjects" = c(
    seconds(dimorphia::lmList(Reaction ~ Days | Subject, sleepstudy)),
    seconds(lme4::lmList(Reaction ~ Days | Subject, sleepstudy)),
    NA
  ),
  "bootMer, 200 refits" = c(
    seconds(dimorphia::bootMer(ours, nlme::fixef, 200)),
    seconds(lme4::bootMer(theirs, nlme::fixef, 200)),
    NA
  ),
  "profile intervals" = c(seconds(confint(ours)), seconds(confint(theirs)), NA),
  "5,000 case resamples" = c(
    seconds(dimorphia::resample(allometry)),
    10 * seconds(replicate(500, one_resample())),
    NA
  )
)
times <- cbind(
  times,
  ratio = pmin(times[, "lme4"], times[, "glmmTMB"], na.rm = TRUE) / times[, "ours"]
)
print(times, digits = 3)
write.csv(signif(times, 3), "bench/results/mixed.csv")

scaling <- t(vapply(
  c(1e4, 1e5, 1e6),
  function(n) {
    rows <- simulate_nested(n)
    binary <- seconds(dimorphia::glmer(passed ~ x + (1 | pupil) + (1 | school), rows, binomial))
    c(rows = n, linear = seconds(dimorphia::lmer(nested, rows)), binary = binary)
  },
  double(3)
))
print(scaling, digits = 3)
write.csv(signif(scaling, 3), "bench/results/mixed-scaling.csv", row.names = FALSE)

crossed <- "data(InstEval, package = 'lme4'); %s::lmer(y ~ service + (1 | s) + (1 | d) + (1 | dept), InstEval)"
print(vapply(
  c(ours = "dimorphia", lme4 = "lme4"),
  function(package) peak_memory(sprintf(crossed, package)),
  1
))
