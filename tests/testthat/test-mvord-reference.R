estimates_of <- function(fit) c(unlist(thresholds(fit)), coef(fit), attr(fit$error.struct, "par"))
errors_of <- function(fit) c(unlist(fit$setheta), fit$sebeta, fit$seerror.struct)
references <- ordinal_fixture("fits.json")

for (peer in references[1:4]) {
  test_that(paste("the reference fit to", peer$data, "matches"), {
    dat <- ordinal_fixture(peer$data)
    fit <- suppressMessages(eval(str2lang(peer$call)))
    expect_near(estimates_of(fit), unlist(peer[c("thresholds", "coefficients", "error_par")]), 1e-5)
    expect_near(
      errors_of(fit) / unlist(peer[c("thresholds_se", "coefficients_se", "error_par_se")]),
      1,
      1e-4
    )
    expect_equal(rownames(vcov(fit)), peer$vcov_names)
    expect_equal(lapply(thresholds(fit), names), lapply(peer$thresholds, names))
    expect_alike(error_structure(fit)[[1]], peer$distinct_sigmas[1, , ], 1e-5)
    # mvord counts the subjects who have no score.
    size <- length(peer$vcov_names)
    df <- peer$effective_df * (1 - size / peer$nobs) / (1 - size / nobs(fit))
    expect_near(c(AIC(fit), BIC(fit)), -2 * peer$logPL + c(2, log(nobs(fit))) * df, 1e-4)
    expect_equal(nobs(fit) + length(fit$dropped), peer$nobs)
  })
}

for (peer in references[5:7]) {
  test_that(
    paste(
      "the long reference fit matches, once the covariates are centred as mvord does:",
      peer$call
    ),
    {
      dat <- ordinal_fixture(peer$data)
      stated <- eval(str2lang(peer$call))
      for (name in if (length(coef(stated)) == 2) c("male", "age") else "age") {
        means <- tapply(dat[[name]], dat$session, mean)
        sds <- tapply(dat[[name]], dat$session, sd)
        dat[[name]] <- dat[[name]] - c(means - means[[1]] * sds / sds[[1]])[dat$session]
      }
      fit <- eval(str2lang(peer$call))
      expect_near(
        estimates_of(fit),
        unlist(peer[c("thresholds", "coefficients", "error_par")]),
        1e-5
      )
      expect_near(logLik(fit), peer$logPL, 1e-6)
      expect_equal(rownames(vcov(fit)), peer$vcov_names)
    }
  )
}

test_that("a long fit is the maximum of the stated likelihood", {
  long <- ordinal_fixture("e_long.csv")
  fit <- mvord(
    MMO(y) ~ 0 + male + age,
    long,
    cor_equi(),
    coef.constraints = c(1, 1, 1),
    threshold.constraints = c(1, 1, 1)
  )
  pairs <- merge(long, long, by = "id")
  alone <- pairs$id %in% names(which(table(long$id) == 1))
  pairs <- pairs[pairs$session.x < pairs$session.y | alone, ]
  likelihood <- function(p) {
    cuts <- function(shift) {
      limits <- cbind(
        c(-Inf, p[1:4], Inf)[as.integer(pairs$y.x) + shift],
        c(-Inf, p[1:4], Inf)[as.integer(pairs$y.y) + shift]
      )
      limits <- limits - p[[5]] * pairs$male.x - p[[6]] * pairs$age.x
      replace(limits, cbind(FALSE, pairs$session.x == pairs$session.y), c(-Inf, Inf)[shift + 1])
    }
    sum(rectangle_probability(
      cuts(0),
      cuts(1),
      diag(1 - tanh(p[[7]]), 2) + tanh(p[[7]]),
      log = TRUE
    ))
  }
  expect_near(likelihood(fit$estimates), logLik(fit), 1e-8)
  expect_near(
    apply(diag(1e-5, 7), 1, function(step) {
      likelihood(fit$estimates + step) - likelihood(fit$estimates - step)
    }),
    0,
    1e-8
  )
})

for (peer in ordinal_fixture("options.json")) {
  test_that(paste("mvord's options and predictions match:", peer$call), {
    dat <- ordinal_fixture("options.csv")
    fit <- suppressMessages(eval(str2lang(peer$call)))
    expect_near(estimates_of(fit), peer$estimates, 1e-4)
    if (!grepl("cov_general", peer$call)) {
      expect_alike(errors_of(fit), peer$errors, 1e-3)
    }
    expect_equal(rownames(vcov(fit)), peer$vcov_names)
    expect_near(c(logLik(fit), AIC(fit)), c(peer$logPL, peer$CLAIC), c(1e-5, 0.01))
    ids <- c(1, 40, 41)
    expect_near(predict(fit, subjectID = ids), peer$prob, 1e-3)
    expect_near(predict(fit, type = "cum.prob", subjectID = ids), peer$cum_prob, 1e-3)
    expect_near(
      marginal_predict(fit, type = "all.prob", subjectID = ids)[[2]],
      c(peer$all_prob),
      1e-4
    )
  })
}

test_that("the standard errors of a covariance structure follow from numerical scores", {
  dat <- ordinal_fixture("options.csv")
  fit <- suppressMessages(mvord(MMO2(A, B) ~ x, dat, error.structure = cov_general(~g)))
  rows <- function(p) {
    group <- as.integer(dat$g)
    limits <- function(shift) {
      cuts <- cbind(
        c(-Inf, 0, 1, p[[1]], Inf)[as.integer(dat$A) + shift],
        c(-Inf, 0, 1, p[[2]], Inf)[as.integer(dat$B) + shift]
      )
      standard <- (cuts - cbind(1, dat$x) %*% rbind(p[3:4], p[5:6])) /
        rbind(p[9:10], p[11:12])[group, ]
      replace(standard, is.na(standard), c(-Inf, Inf)[shift + 1])
    }
    each <- sapply(p[7:8], function(rho) {
      rectangle_probability(limits(0), limits(1), diag(1 - rho, 2) + rho, log = TRUE)
    })
    each[cbind(1:250, group)]
  }
  scores <- apply(diag(1e-6, 12), 1, function(step) {
    (rows(fit$estimates + step) - rows(fit$estimates - step)) / 2e-6
  })
  expect_alike(vcov(fit), solve(crossprod(scores)) * 250 / (250 - 12), 1e-6)
})

test_that("a lag of one leaves the neighbouring pairs, which share one correlation", {
  dat <- ordinal_fixture("options.csv")
  lagged <- mvord(MMO2(A, B, C) ~ 0 + x, dat, cor_ar1(~o), PL.lag = 1)
  expect_equal(vcov(lagged), vcov(update(lagged, error.structure = cor_equi(~o))))
  expect_equal(
    vcov(lagged),
    vcov(update(lagged, PL.lag = NULL, control = mvord.control(combis = list(1:2, 3:2))))
  )
})

test_that("rectangles match quadrature, in the centre and far into the tails", {
  cases <- read.csv(test_path("fixtures", "ordinal", "mvn_rectangles.csv"))
  numbers <- function(text) scan(text = text, quiet = TRUE)
  one <- function(dim, lower, upper, correlation) {
    rectangle_probability(
      numbers(lower),
      numbers(upper),
      correlation_matrix(numbers(correlation), seq_len(dim)),
      log = TRUE
    )
  }
  logs <- mapply(one, cases$dim, cases$lower, cases$upper, cases$corr_lower_by_column)
  exact <- ifelse(is.na(cases$p_quadrature), log(cases$p_mvtnorm), cases$log_p_quadrature)
  expect_near(exp(logs), exp(exact), ifelse(cases$dim == 2, 1e-13, 1e-4))
  expect_near(logs, exact, 0.002)
  expect_alike(
    rectangle_probability(100, Inf, diag(4), log = TRUE),
    4 * pnorm(-100, log.p = TRUE),
    1e-7
  )
  expect_equal(
    rectangle_probability(rbind(c(-Inf, -Inf, -Inf), c(0, 1, -Inf)), c(Inf, 1, Inf), diag(3)),
    c(pnorm(1), 0)
  )
  expect_refusal(
    rectangle_probability(0, 1, correlation_matrix(c(0.9, 0.9, -0.9), 1:3)),
    "argument",
    "positive definite"
  )
})

test_that("rectangles match one-factor quadrature at random", {
  for (seed in 1:40) {
    size <- 3 + seed %% 6
    case <- seeded(
      list(
        loading = runif(size, -0.98, 0.98),
        edge = rnorm(size, sd = 1 + seed %% 3),
        width = rexp(size) * sample(c(1, 99), size, TRUE)
      ),
      seed
    )
    lower <- case$edge - case$width * (case$edge > 0)
    upper <- lower + case$width
    z <- seq(-14, 14, by = 0.01)
    given <- function(j) {
      ends <- outer(-case$loading[[j]] * z, c(lower[[j]], upper[[j]]), "+") /
        sqrt(1 - case$loading[[j]]^2)
      ifelse(
        ends[, 1] > 0,
        pnorm(-ends[, 1]) - pnorm(-ends[, 2]),
        pnorm(ends[, 2]) - pnorm(ends[, 1])
      )
    }
    exact <- 0.01 * sum(Reduce(`*`, lapply(seq_len(size), given), dnorm(z)))
    found <- rectangle_probability(lower, upper, `diag<-`(tcrossprod(case$loading), 1))
    expect_near(found, exact, min(1e-4, 0.005 * exact))
  }
})
