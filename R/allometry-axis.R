# The major axis and the standardised major axis, after Warton, Wright, Falster and Westoby (2006).
# A slope is right when the residuals about its line are uncorrelated with the scores along it, and
# every test and interval here follows from that correlation.

#' The count `n`, means `x` and `y`, and (co)variances `xx`, `xy` and `yy` of each group
#' @param data Data frame of `x`, `y` and perhaps `group`.
#' @noRd
group_moments <- function(data) {
  one <- function(rows) {
    spread <- stats::cov(cbind(data$x[rows], data$y[rows]))
    c(length(rows), mean(data$x[rows]), mean(data$y[rows]), spread[c(1L, 2L, 4L)])
  }
  moments <- vapply(
    split(seq_len(nrow(data)), data$group %||% 1L),
    one,
    double(6L),
    USE.NAMES = FALSE
  )
  stats::setNames(lapply(1:6, function(j) moments[j, ]), c("n", "x", "y", "xx", "xy", "yy"))
}

#' The variances of each group's `residual` and `score` about a slope, and their squared correlation
#' @param moments List from `group_moments()`.
#' @param slope Numeric vector: one slope, or one for each group.
#' @param method String: `"ma"` or `"sma"`.
#' @noRd
axis_scores <- function(moments, slope, method) {
  covariance <- function(x1, y1, x2, y2) {
    x1 * x2 * moments$xx + (x1 * y2 + x2 * y1) * moments$xy + y1 * y2 * moments$yy
  }
  along <- if (method == "ma") list(1, slope) else list(slope, 1)
  residual <- covariance(-slope, 1, -slope, 1)
  score <- covariance(along[[1L]], along[[2L]], along[[1L]], along[[2L]])
  shared <- covariance(-slope, 1, along[[1L]], along[[2L]])
  list(residual = residual, score = score, r_squared = pmin(shared^2 / (residual * score), 1))
}

#' Each group's own slope, with its variance, limits and test
#' @inheritParams axis_scores
#' @inheritParams allometry_lines
#' @noRd
own_slopes <- function(moments, method, level, isometry) {
  degrees <- moments$n - 2
  unexplained <- 1 - moments$xy^2 / (moments$xx * moments$yy)
  critical <- stats::qf(level, 1, degrees) / degrees
  if (method == "sma") {
    slope <- sign(moments$xy) * sqrt(moments$yy / moments$xx)
    stretch <- (sqrt(1 + critical * unexplained) + sqrt(critical * unexplained))^sign(slope)
    limits <- list(slope / stretch, slope * stretch)
  } else {
    angle <- atan2(2 * moments$xy, moments$xx - moments$yy) / 2
    elongation <- (moments$xx - moments$yy)^2 + 4 * moments$xy^2
    turn <- asin(pmin(2 * sqrt(critical * unexplained * moments$xx * moments$yy / elongation), 1)) /
      2
    slope <- tan(angle)
    # A nearly round cloud rules out no direction, and an interval that passes the vertical has no end.
    limits <- lapply(c(-1, 1), function(side) {
      ifelse(
        turn >= pi / 4 | abs(angle + side * turn) >= pi / 2,
        side * Inf,
        tan(angle + side * turn)
      )
    })
  }
  r_squared <- axis_scores(moments, isometry, method)$r_squared
  list(
    estimate = slope,
    std_error = sqrt(slope_variances(moments, slope, method)),
    lower = limits[[1L]],
    upper = limits[[2L]],
    p_value = stats::pf(degrees * r_squared / (1 - r_squared), 1, degrees, lower.tail = FALSE)
  )
}

#' The variance of each group's estimate of a slope
#' @inheritParams axis_scores
#' @noRd
slope_variances <- function(moments, slope, method) {
  if (method == "sma") {
    return(slope^2 * (1 - moments$xy^2 / (moments$xx * moments$yy)) / (moments$n - 2))
  }
  scores <- axis_scores(moments, slope, method)
  ratio <- scores$score / scores$residual
  (1 + slope^2)^2 / ((ratio + 1 / ratio - 2) * (moments$n - 2))
}

#' The slope that the groups share, with its limits and test, and the `statistic` against sharing one
#' @inheritParams own_slopes
#' @noRd
shared_slope <- function(moments, method, level, isometry) {
  # Twice the log-likelihood ratio against each group's own slope. Tests take Bartlett's correction.
  misfit <- function(slope, correction = 2.5) {
    -sum((moments$n - correction) * log1p(-axis_scores(moments, slope, method)$r_squared))
  }
  own <- own_slopes(moments, method, level, isometry)
  # The misfit is the same at right angles to a major axis, and for the mirror of a standardised one.
  scale <- if (method == "ma") list(to = atan, from = tan) else list(to = log, from = exp)
  direction <- if (method == "sma" && sum(moments$n * sign(moments$xy)) < 0) -1 else 1
  slope_at <- function(at) direction * scale$from(at)
  places <- scale$to(if (method == "sma") abs(own$estimate) else own$estimate)
  objective <- function(at) misfit(slope_at(at), 0)
  grid <- sort(c(places, seq(min(places) - 1e-6, max(places) + 1e-6, length.out = 50L)))
  nearest <- which.min(vapply(grid, objective, 1))
  best <- stats::optimize(
    objective,
    range(grid[pmin(pmax(nearest + -2:2, 1L), length(grid))]),
    tol = 1e-12
  )
  slope <- slope_at(best$minimum)

  least <- misfit(slope)
  excess <- function(at) misfit(slope_at(at)) - least - stats::qchisq(level, 1)
  limit <- function(side) {
    far <- if (method == "ma") {
      best$minimum + side * min(pi / 4, pi / 2 - side * best$minimum)
    } else {
      best$minimum + side * 10
    }
    if (excess(far) < 0) {
      side * direction * Inf
    } else {
      slope_at(stats::uniroot(excess, sort(c(best$minimum, far)), tol = 1e-12)$root)
    }
  }
  limits <- sort(c(limit(-1), limit(1)))
  list(
    estimate = slope,
    std_error = sum(1 / slope_variances(moments, slope, method))^-0.5,
    lower = limits[[1L]],
    upper = limits[[2L]],
    p_value = stats::pchisq(misfit(isometry) - least, 1, lower.tail = FALSE),
    statistic = least
  )
}

#' The groups' intercepts, and their covariance
#' @param slopes List from `own_slopes()` or `shared_slope()`.
#' @inheritParams axis_scores
#' @noRd
axis_intercepts <- function(moments, slopes, method) {
  residual <- axis_scores(moments, slopes$estimate, method)$residual *
    (moments$n - 1) /
    (moments$n - 2)
  lever <- moments$x * slopes$std_error
  from_slope <- if (length(slopes$estimate) == 1L) outer(lever, lever) else diag(lever^2)
  list(
    estimate = moments$y - slopes$estimate * moments$x,
    covariance = diag(residual / moments$n, length(residual)) + from_slope
  )
}

#' The specimens that an axis fit of this name uses
#' @param name String: `"all"` or `"undistorted"`.
#' @inheritParams allometry_lines
#' @noRd
axis_data <- function(fit, name = main_name(fit)) {
  fit$data[name == "all" | !fit$data$distorted, , drop = FALSE]
}

#' The `lines` of an axis fit
#' @param terms Character vector from `allometry_terms()`.
#' @inheritParams allometry_lines
#' @noRd
axis_lines <- function(fit, terms, level, isometry) {
  one <- function(name) {
    moments <- group_moments(axis_data(fit, name))
    slopes <- (if (fit$common_slope) shared_slope else own_slopes)(
      moments,
      fit$method,
      level,
      isometry
    )
    intercepts <- axis_intercepts(moments, slopes, fit$method)
    error <- sqrt(diag(intercepts$covariance))
    reach <- stats::qt((1 + level) / 2, moments$n - 2) * error
    list2DF(list(
      fit = rep(name, length(terms)),
      term = terms,
      estimate = c(intercepts$estimate, slopes$estimate),
      std_error = c(error, slopes$std_error),
      lower = c(intercepts$estimate - reach, slopes$lower),
      upper = c(intercepts$estimate + reach, slopes$upper),
      p_value = c(2 * stats::pt(-abs(intercepts$estimate) / error, moments$n - 2), slopes$p_value)
    ))
  }
  do.call(rbind, lapply(unique(c(main_name(fit), if (has_both_kinds(fit)) "all")), one))
}

#' The tests of a common slope and a common elevation between groups' axes
#' @inheritParams allometry_lines
#' @noRd
compare_axes <- function(fit, level) {
  moments <- group_moments(axis_data(fit))
  differences <- cbind(-1, diag(length(moments$n) - 1L))
  own <- own_slopes(moments, fit$method, level, fit$isometry)
  shared <- shared_slope(moments, fit$method, level, fit$isometry)
  intercepts <- axis_intercepts(moments, shared, fit$method)
  statistics <- c(
    shared$statistic,
    wald_statistic(differences, intercepts$estimate, intercepts$covariance)
  )
  first <- differences[1L, ]
  estimate <- c(sum(first * own$estimate), sum(first * intercepts$estimate))
  reach <- stats::qnorm((1 + level) / 2) *
    sqrt(c(sum((first * own$std_error)^2), first %*% intercepts$covariance %*% first))
  p_value <- chi_squared_p(statistics, nrow(differences))
  data.frame(
    estimate = estimate,
    lower = estimate - reach,
    upper = estimate + reach,
    p_value = p_value
  )
}
