#' A profile on another scale
#'
#' `logProf()` takes the logarithms of the sds, on which a profile is often nearly straight, and `varianceProf()`
#' takes their squares. `confint()` and `plot()` of the result are on that scale. `lattice::densityplot()` of a
#' profile draws the density that it implies for each parameter.
#'
#' @param x The `profile()` of a fit from [lmer()] or [glmer()].
#' @param base Number: that of the logarithms.
#' @param ranef Flag: change the random effects' sds, as well as the residual's?
#' @return A profile.
#' @examples
#' sds <- profile(lmer(distance ~ age + (1 | Subject), nlme::Orthodont), "theta_")
#' confint(varianceProf(sds))
#' plot(logProf(sds))
#' @export
logProf <- function(x, base = exp(1), ranef = TRUE) {
  if (inherits(x, "thpr")) {
    return(in_lme4("logProf")(x, base, ranef))
  }
  rescale_profile(x, list(base = check_number(base, "base", 1)), ranef)
}

#' @rdname logProf
#' @export
varianceProf <- function(x, ranef = TRUE) {
  if (inherits(x, "thpr")) in_lme4("varianceProf")(x, ranef) else rescale_profile(x, list(), ranef)
}

#' @param change List with the `base` of a logarithm, or empty for a square.
#' @inheritParams logProf
#' @noRd
rescale_profile <- function(x, change, ranef) {
  if (
    !inherits(x, "dimorphia_profile") ||
      !is.null(attr(x, "change")) ||
      identical(attr(x, "scale"), "varcov")
  ) {
    abort("argument", "{.arg x} must be a mixed model's {.fn profile}, on the scale of sds.")
  }
  focuses <- mixed_focuses(attr(x, "fit"), attr(x, "signames"))
  change$parameters <- names(focuses)[are_sds(focuses, check_flag(ranef, "ranef"))]
  x$.focal <- rescale_values(x$.focal, x$.par, change)
  structure(x, change = change)
}

#' @param values Numeric vector, or matrix with a row for each of `parameters`.
#' @param parameters Character vector or factor: their names.
#' @inheritParams rescale_profile
#' @noRd
rescale_values <- function(values, parameters, change) {
  chosen <- rep_len(parameters %in% change$parameters, length(values))
  replace(
    values,
    chosen,
    if (is.null(change$base)) values[chosen]^2 else log(values[chosen], change$base)
  )
}

#' @param focuses List from `mixed_focuses()`.
#' @inheritParams logProf
#' @noRd
are_sds <- function(focuses, ranef = TRUE) {
  vapply(
    focuses,
    function(focus) identical(focus, "sigma") || (ranef && identical(names(focus), "sd")),
    TRUE
  )
}

#' A curve for each parameter of a profile, in a panel that names its scale
#' @param curves Data frame of `.par`, `.focal` and `height`.
#' @param scales String: see [ggplot2::facet_wrap()].
#' @inheritParams logProf
#' @noRd
profile_panels <- function(x, curves, scales) {
  change <- attr(x, "change")
  labels <- levels(x$.par)
  changed <- sprintf(if (is.null(change$base)) "%s^2" else "log(%s)", labels)
  levels(curves$.par) <- ifelse(labels %in% change$parameters, changed, labels)
  ggplot2::ggplot(curves, ggplot2::aes(.data$.focal, .data$height)) +
    ggplot2::geom_path(colour = plot_colours[[2L]], linewidth = 0.8) +
    ggplot2::facet_wrap(".par", scales = scales) +
    ggplot2::labs(x = NULL) +
    plot_theme()
}

#' @rdname plot.dimorphia_mixed
#' @exportS3Method ggplot2::autoplot
autoplot.dimorphia_profile <- function(object, ...) {
  check_no_dots(...)
  curves <- data.frame(object, height = object$.zeta)[is.finite(object$.focal), ]
  limits <- stats::qnorm(c(0.025, 0.975))
  profile_panels(object, curves, "free_x") +
    ggplot2::geom_hline(yintercept = limits, colour = "grey50", linetype = 2L) +
    ggplot2::labs(
      y = "Signed root of the rise in deviance",
      subtitle = "The dashed lines mark 95% limits"
    )
}

#' @exportS3Method lattice::xyplot
xyplot.dimorphia_profile <- function(x, data, ...) {
  ggplot2::autoplot(x)
}

#' @exportS3Method lattice::densityplot
densityplot.dimorphia_profile <- function(x, data, main = NULL, ...) {
  # The signed root is standard normal, so the density follows from its derivative.
  density <- function(rows) {
    # A value at the end of its range stands for a signed root that was never reached.
    is_end <- rows$.focal %in% c(-1, 0, 1, rows$.focal[duplicated(rows$.focal)])
    rows <- rows[is.finite(rows$.focal) & !is_end, ]
    if (nrow(rows) > 2L) {
      zeta <- stats::splinefun(rows$.focal, rows$.zeta, "monoH.FC")
      grid <- grid_over(rows$.focal)
      height <- stats::dnorm(zeta(grid)) * zeta(grid, 1L)
      data.frame(.par = rows$.par[[1L]], .focal = grid, height = height)
    }
  }
  curves <- do.call(rbind, lapply(split(as.data.frame(x), x$.par), density))
  profile_panels(x, curves, "free") +
    ggplot2::labs(y = "Density implied by the profile", title = main)
}

#' @exportS3Method lattice::splom
splom.dimorphia_profile <- function(x, data, ...) {
  abort(
    "unsupported",
    "Profiles of pairs of parameters are not supported.",
    i = "Use {.code lattice::splom(profile(as_merMod(fit)))}."
  )
}
