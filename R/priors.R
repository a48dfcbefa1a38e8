#' Prior distributions
#'
#' Priors for [bayes_nls()] and [growth_dimorphism()]. The arguments are those of R's own density
#' functions. Each prior can be cut off at bounds, and a parameter that must be positive, such as
#' `sigma`, is cut off at zero without being told.
#'
#' @param mean,sd Numbers: the normal's mean and standard deviation.
#' @param meanlog,sdlog Numbers: the mean and standard deviation of the logarithm.
#' @param df,location,scale Numbers: the Student t's degrees of freedom, centre and scale.
#' @param rate,shape Positive numbers. The gamma's mean is `shape / rate`.
#' @param shape1,shape2 Positive numbers. The beta's mean is `shape1 / (shape1 + shape2)`.
#' @param min,max Finite numbers: the ends of the uniform.
#' @param lower,upper Numbers: where to cut the distribution off.
#' @return A list of class `dimorphia_prior`.
#' @examples
#' prior_normal(3.2, 0.5)
#' prior_student_t(3, 0, 1, lower = 0)
#' @name priors
NULL

#' @rdname priors
#' @export
prior_normal <- function(mean, sd, lower = -Inf, upper = Inf) {
  new_prior("normal", list(mean = mean, sd = sd), lower, upper)
}

#' @rdname priors
#' @export
prior_lognormal <- function(meanlog, sdlog, lower = 0, upper = Inf) {
  new_prior("lognormal", list(meanlog = meanlog, sdlog = sdlog), lower, upper, c(0, Inf))
}

#' @rdname priors
#' @export
prior_student_t <- function(df, location = 0, scale = 1, lower = -Inf, upper = Inf) {
  new_prior("student_t", list(df = df, location = location, scale = scale), lower, upper)
}

#' @rdname priors
#' @export
prior_exponential <- function(rate, lower = 0, upper = Inf) {
  new_prior("exponential", list(rate = rate), lower, upper, c(0, Inf))
}

#' @rdname priors
#' @export
prior_gamma <- function(shape, rate, lower = 0, upper = Inf) {
  new_prior("gamma", list(shape = shape, rate = rate), lower, upper, c(0, Inf))
}

#' @rdname priors
#' @export
prior_beta <- function(shape1, shape2, lower = 0, upper = 1) {
  new_prior("beta", list(shape1 = shape1, shape2 = shape2), lower, upper, c(0, 1))
}

#' @rdname priors
#' @export
prior_uniform <- function(min, max) {
  new_prior("uniform", list(min = min, max = max), min, max)
}

#' @export
format.dimorphia_prior <- function(x, ...) {
  bounds <- if (x$lower > x$support[[1L]] || x$upper < x$support[[2L]]) {
    paste0(" from ", format_size(x$lower), " to ", format_size(x$upper))
  }
  paste0(
    x$family,
    "(",
    toString(format_size(unlist(x$arguments))),
    ")",
    if (x$family != "uniform") bounds
  )
}

#' @export
print.dimorphia_prior <- function(x, ...) {
  writeLines(paste("Prior:", format(x)))
  invisible(x)
}

#' @param family String.
#' @param arguments Named list of numbers.
#' @param lower,upper Numbers: the bounds asked for.
#' @param support Two numbers: the family's own bounds.
#' @noRd
new_prior <- function(family, arguments, lower, upper, support = c(-Inf, Inf)) {
  for (name in names(arguments)) {
    above <- if (name %in% c("mean", "meanlog", "location", "min", "max")) -Inf else 0
    if (!is_number(arguments[[name]]) || arguments[[name]] <= above) {
      kind <- if (above == 0) "positive" else "finite"
      abort(
        "prior",
        paste("{.arg {name}} must be a", kind, "number, not {describe(arguments[[name]])}.")
      )
    }
  }
  bounds <- c(lower, upper)
  if (!is.numeric(bounds) || length(bounds) != 2L || !isTRUE(lower < upper)) {
    abort(
      "prior",
      "The lower bound, {describe(lower)}, must be a number below the upper, {describe(upper)}."
    )
  }
  prior <- structure(
    list(
      family = family,
      arguments = lapply(arguments, as.double),
      lower = lower,
      upper = upper,
      support = support
    ),
    class = "dimorphia_prior"
  )
  bound_prior(prior, support)
}

#' Cut a prior off at a parameter's own bounds, and check that some of it is left
#' @param prior List of class `dimorphia_prior`.
#' @param bounds Two numbers.
#' @param name String: the parameter, or `NULL` before there is one.
#' @noRd
bound_prior <- function(prior, bounds, name = NULL) {
  bounded <- prior
  bounded$lower <- as.double(max(prior$lower, bounds[[1L]]))
  bounded$upper <- as.double(min(prior$upper, bounds[[2L]]))
  if (bounded$lower >= bounded$upper || prior_mass(bounded) < 1e-10) {
    message <- if (is.null(name)) {
      "The prior {format(prior)} has no probability within its bounds."
    } else {
      c(
        "The prior of {.var {name}}, {format(prior)}, is impossible.",
        i = "{.var {name}} must lie between {bounds[1]} and {bounds[2]}."
      )
    }
    abort("prior", message)
  }
  bounded
}

#' The probability between a prior's bounds, before it is cut off
#' @param prior List of class `dimorphia_prior`.
#' @noRd
prior_mass <- function(prior) {
  diff(unbounded_prior(prior, "p", c(prior$lower, prior$upper)))
}

#' @inheritParams prior_mass
#' @param probabilities Numeric vector.
#' @noRd
prior_quantile <- function(prior, probabilities) {
  unbounded_prior(
    prior,
    "q",
    unbounded_prior(prior, "p", prior$lower) + probabilities * prior_mass(prior)
  )
}

#' A prior's distribution function or quantile function, without its bounds
#' @inheritParams prior_mass
#' @param kind String: `"p"` or `"q"`.
#' @param x Numeric vector.
#' @noRd
unbounded_prior <- function(prior, kind, x) {
  given <- prior$arguments
  if (prior$family == "student_t") {
    return(
      if (kind == "p") {
        stats::pt((x - given$location) / given$scale, given$df)
      } else {
        given$location + given$scale * stats::qt(x, given$df)
      }
    )
  }
  stems <- c(
    normal = "norm",
    lognormal = "lnorm",
    exponential = "exp",
    gamma = "gamma",
    beta = "beta",
    uniform = "unif"
  )
  do.call(getExportedValue("stats", paste0(kind, stems[[prior$family]])), c(list(x), given))
}

#' Check a named list of priors, and cut each off at its parameter's bounds
#' @param bounds Named list with two numbers for each parameter that may have a prior.
#' @noRd
check_priors <- function(priors, bounds) {
  check_prior_list(priors)
  unknown <- setdiff(names(priors), names(bounds))
  if (length(unknown) > 0L) {
    abort(
      "prior",
      "{.arg priors} names {.var {unknown}}, which {?is not a parameter/are not parameters} of this model.",
      i = "Priors can be set for {.var {names(bounds)}}."
    )
  }
  priors <- as.list(priors)
  for (name in names(priors)) {
    priors[[name]] <- bound_prior(priors[[name]], bounds[[name]], name)
  }
  priors
}

#' @inheritParams check_priors
#' @noRd
check_prior_list <- function(priors) {
  labels <- names(priors)
  is_named <- length(labels) == length(priors) && all(nzchar(labels)) && !anyDuplicated(labels)
  if (!is_named || is.object(priors) || !(is.null(priors) || is.list(priors))) {
    abort(
      "prior",
      "{.arg priors} must be a list that names each parameter once.",
      i = "For example, {.code list(L = prior_normal(3, 0.5))}."
    )
  }
  wrong <- labels[!vapply(priors, inherits, TRUE, "dimorphia_prior")]
  if (length(wrong) > 0L) {
    abort("prior", "The prior{?s} of {.var {wrong}} must come from {.fn prior_normal} or its like.")
  }
}

#' A prior as Rust reads it
#' @param prior List of class `dimorphia_prior`, or `NULL`.
#' @noRd
prior_request <- function(prior) {
  if (!is.null(prior)) {
    distribution <- stats::setNames(list(prior$arguments), prior$family)
    list(distribution = distribution, lower = prior$lower, upper = prior$upper)
  }
}

#' Check the user's starting values
#' @param start Named list or vector of numbers, or `NULL`.
#' @param parameters Character vector.
#' @noRd
check_start <- function(start, parameters) {
  start <- as.list(start)
  if (
    sum(unique(names(start)) %in% parameters) != length(start) ||
      !all(vapply(start, is_number, TRUE))
  ) {
    abort(
      "argument",
      "{.arg start} must give one number each for some of {.var {parameters}}, by name."
    )
  }
  lapply(start, as.double)
}

any_value <- c(-Inf, Inf)
positive <- c(0, Inf)
