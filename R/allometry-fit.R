#' Allometry that keeps distorted specimens
#'
#' Fits the line `log10(y) = intercept + slope * log10(x)`. Distorted measurements stay in, and count
#' for less, by as much as the data say that they should. The result is shown beside least squares on
#' all the specimens, and on the undistorted alone.
#'
#' @section The default method:
#' This is Equation 2 of Wynd, Uyeda and Nesbitt (2021): each distorted specimen has a random deviation
#' of its own, as well as the residual. The estimates are those of
#' `lmer(y ~ x + (0 + distorted | specimen))`, by REML.
#'
#' Wald intervals for that model are too short in small samples, since they take the two scatters as
#' known. Our intervals and tests do not. For each ratio of the undistorted to the distorted sd, a
#' coefficient has a t distribution, and these are averaged over the REML likelihood, with a uniform
#' prior on the ratio. An interval therefore need not be centred on its estimate.
#'
#' The model takes `x` to be undistorted, and distortion to be as likely up as down. If crushing works
#' one way, [test_distortion()] can show it, and `shift = TRUE` fits it. With no distorted specimens, or
#' no others, the fit is least squares.
#'
#' @section Major axes:
#' `"ma"` and `"sma"` treat the two measurements alike, and follow Warton et al. (2006). They can't
#' give a specimen less weight, and distortion would steepen them, so their answer is the line through
#' the undistorted specimens.
#'
#' @param formula Formula such as `snout ~ skull`. For many measurements against one size, use
#'   `cbind(snout, orbit) ~ skull`.
#' @param data Data frame. A row that lacks a value is dropped, with a message, for that measurement alone.
#' @param distorted Column that marks the distorted measurements: logical, 0 and 1, or yes and no. For
#'   many measurements, one column for all, or one each, as in `cbind(snout_crushed, orbit_crushed)`.
#'   `NULL` means that none is distorted.
#' @param log Flag: take base-10 logarithms? Use `FALSE` if they are already taken.
#' @param method String: `"mixed"`, `"ma"` for the major axis, or `"sma"` for the standardised (reduced)
#'   major axis.
#' @param group Column of sexes or other groups, which each get a line, or `NULL`. They share their
#'   scatter under the default method. See [compare_groups()].
#' @param common_slope Flag: give the groups one slope?
#' @param shift Flag: let the distorted specimens lie above or below the line on average?
#' @param isometry Number: the slope at which shape does not change with size. It is 1 for a length
#'   against a length, and 3 for a mass against a length. For many measurements, one for all or one each.
#' @inheritParams growth_dimorphism
#' @return A list of class `dimorphia_allometry`, or for many measurements a named list of them, of
#'   class `dimorphia_allometries`. See `?"allometry-methods"`, [test_isometry()], [resample()] and
#'   [plot.dimorphia_allometry()].
#' @references
#' Wynd, B. M., Uyeda, J. C. and Nesbitt, S. J. (2021). Including distorted specimens in allometric
#' studies: linear mixed models account for deformation. *Integrative Organismal Biology*.
#'
#' Warton, D. I., Wright, I. J., Falster, D. S. and Westoby, M. (2006). Bivariate line-fitting methods
#' for allometry. *Biological Reviews*.
#' @examples
#' set.seed(1)
#' fossils <- simulate_allometry(25, distortion_sd = 0.2)
#' fit <- allometry(snout ~ skull, fossils, distorted = crushed)
#' fit
#' confint(fit)["slope", ]
#'
#' allometry(cbind(FL, RW, BD) ~ CL, MASS::crabs, method = "sma")
#' @export
allometry <- function(
  formula,
  data,
  distorted = NULL,
  log = TRUE,
  method = c("mixed", "ma", "sma"),
  group = NULL,
  common_slope = FALSE,
  shift = FALSE,
  isometry = 1,
  screen = TRUE
) {
  check_formula(formula, "snout ~ skull")
  check_data(data)
  origin <- record_inputs(
    match.call(),
    rlang::enquos(distorted = distorted, group = group),
    names(data)
  )
  inputs <- origin$inputs
  settings <- list(
    format_version = format_version,
    call = origin$call,
    method = check_choice(method, "method", c("mixed", "ma", "sma")),
    log = check_flag(log, "log"),
    common_slope = check_flag(common_slope, "common_slope"),
    shift = check_flag(shift, "shift")
  )
  distorted <- given_variable(inputs, "distorted")
  group <- given_variable(inputs, "group")
  samples <- allometry_samples(
    inputs$formula,
    data,
    distorted,
    group,
    log,
    check_flag(screen, "screen")
  )
  if (!length(check_numbers(isometry, "isometry")) %in% c(1L, length(samples))) {
    abort("argument", "{.arg isometry} must have one slope, or one for each measurement.")
  }
  fit_one <- function(sample, slope) {
    new_allometry(c(settings, sample, isometry = as.double(slope)))
  }
  fits <- Map(fit_one, samples, isometry)
  if (!rlang::is_call(formula[[2L]], "cbind")) {
    return(report_notes(replace(fits[[1L]], "inputs", list(inputs))))
  }
  fits <- lapply(fits, with_own_inputs, inputs)
  class <- "dimorphia_allometries"
  report_notes(structure(
    fits,
    call = origin$call,
    inputs = inputs,
    format_version = format_version,
    class = class
  ))
}

#' Give one of many measurements the arguments that would fit it alone, with only the columns that it uses
#' @param inputs List from `record_inputs()`, for them all.
#' @inheritParams allometry_lines
#' @noRd
with_own_inputs <- function(fit, inputs) {
  if (!is.null(inputs$distorted) && !rlang::quo_is_symbol(inputs$distorted)) {
    inputs$distorted <- pad_rows(fit$data["distorted"], fit$rows, nrow(inputs$data))[[1L]]
  }
  used <- unlist(lapply(
    Filter(is.call, list(fit$formula, inputs$group, inputs$distorted)),
    all.vars
  ))
  inputs$data <- inputs$data[names(inputs$data) %in% used]
  inputs[c("formula", "isometry")] <- fit[c("formula", "isometry")]
  fit$call$formula <- fit$formula
  replace(fit, "inputs", list(inputs))
}

#' @export
refit_plan.dimorphia_allometry <- function(object, formula, changed) {
  new_refit_plan(object, allometry, formula)
}

#' @export
refit_plan.dimorphia_allometries <- function(object, formula, changed) {
  whole <- list(
    call = attr(object, "call"),
    inputs = attr(object, "inputs"),
    formula = formula(object)
  )
  new_refit_plan(whole, allometry, formula)
}

#' @export
notes_of.dimorphia_allometries <- function(x) {
  notes <- unlist(unname(lapply(x, notes_of)))
  notes[!duplicated(names(notes))]
}

#' @export
from_format_1.dimorphia_allometry <- function(fit) {
  variables <- c(x = fit$formula[[3L]], group = if (!is.null(fit$data$group)) list(fit$group))
  kinds <- c(if (fit$log) "size" else "number", "group")[seq_along(variables)]
  fit$blueprint <- recover_blueprint(
    variables,
    environment(fit$formula),
    kinds,
    fit$data[names(variables)]
  )
  fit
}

#' Fit one measurement
#' @param fit List of the settings and the sample.
#' @noRd
new_allometry <- function(fit) {
  check_lines(fit)
  fit <- c(fit, allometry_lines(fit, 0.95))
  structure(fit, class = "dimorphia_allometry")
}

#' Every fit's coefficients, as `lines`, and for the default method its `scatter`
#' @param fit An allometry, with or without its results.
#' @param level Number: the confidence level.
#' @param isometry Number that the slopes are tested against.
#' @noRd
allometry_lines <- function(fit, level, isometry = fit$isometry) {
  terms <- allometry_terms(fit)
  if (fit$method != "mixed") {
    return(list(lines = axis_lines(fit, terms, level, isometry)))
  }
  found <- infer_lines(fit, diag(length(terms)), isometry * is_slope(terms), level)
  found$lines$term <- terms
  list(lines = found$lines[!is.na(found$lines$estimate), c(1L, 7L, 2:6)], scatter = found$scatter)
}

#' The names of the coefficients
#' @inheritParams allometry_lines
#' @noRd
allometry_terms <- function(fit) {
  groups <- if (!is.null(fit$data$group)) paste0("[", levels(fit$data$group), "]")
  c(
    paste0("intercept", groups),
    paste0("slope", if (!fit$common_slope) groups),
    if (fit$shift) "shift"
  )
}

#' @param terms Character vector from `allometry_terms()`.
#' @noRd
is_slope <- function(terms) {
  startsWith(terms, "slope")
}

#' The columns that every fit has: an intercept for each group, then the slopes
#' @param rows List or data frame of `x`, and perhaps `group`.
#' @param common_slope Flag.
#' @noRd
allometry_design <- function(rows, common_slope) {
  members <- if (is.null(rows$group)) {
    rep(1, length(rows$x))
  } else {
    diag(nlevels(rows$group))[rows$group, , drop = FALSE]
  }
  cbind(members, if (common_slope) rows$x else members * rows$x, deparse.level = 0L)
}

#' An allometry's data, as the core reads them
#' @inheritParams allometry_lines
#' @noRd
core_sample <- function(fit) {
  data <- fit$data
  list(
    x = allometry_design(data, fit$common_slope),
    y = data$y,
    distorted = data$distorted,
    shift = fit$shift
  )
}

# The fits that the core makes of each sample, in its order.
line_names <- c("mixed", "all", "undistorted")

#' Estimate and test contrasts of the coefficients
#' @param contrasts Matrix with a row for each.
#' @param nulls Numeric vector: what each is tested against.
#' @param predictive Flag: add the scatter of a new specimen?
#' @param joint Flag: test them all against zero at once?
#' @param samples List of the core's samples.
#' @inheritParams allometry_lines
#' @inheritParams run_core
#' @return A list of two data frames: `scatter`, with a row for each fit of each sample, and `lines`,
#'   with a row for each contrast of each of those.
#' @noRd
infer_lines <- function(
  fit,
  contrasts,
  nulls = double(nrow(contrasts)),
  level = 0.95,
  predictive = FALSE,
  joint = FALSE,
  samples = list(core_sample(fit)),
  threads = NULL
) {
  request <- list(
    samples = samples,
    contrasts = as.double(t(contrasts)),
    nulls = as.double(nulls),
    level = check_number(level, "level", 0, 1),
    predictive = predictive,
    joint = joint
  )
  about <- list(response = fit$labels[["y"]])
  numbers <- run_core(
    core_infer_allometry,
    request,
    NULL,
    threads,
    "Fitting",
    allometry_errors,
    about
  )
  numbers <- matrix(replace(numbers, is.nan(numbers), NA), ncol = 3L * length(samples))
  tabulate <- function(values, columns) {
    values <- matrix(values, length(columns))
    fits <- rep(line_names, each = ncol(values) / ncol(numbers), length.out = ncol(values))
    list2DF(c(
      list(fit = fits),
      stats::setNames(lapply(seq_along(columns), function(j) values[j, ]), columns)
    ))
  }
  list(
    scatter = tabulate(numbers[1:4, ], c("residual_sd", "distortion_sd", "statistic", "p_joint")),
    lines = tabulate(numbers[-(1:4), ], c("estimate", "std_error", "lower", "upper", "p_value"))
  )
}

allometry_errors <- list(
  exact_fit = "{.var {response}} lies exactly on a line, so it has no scatter to judge the slope by.",
  too_few_rows = c(
    "The specimens of {.var {response}} can't determine every coefficient.",
    i = "Each line needs a range of sizes, and a shift needs both kinds of specimen on one line."
  )
)

#' The rows of the fit that is the answer
#' @param lines Data frame from `allometry_lines()`.
#' @inheritParams allometry_lines
#' @noRd
main_lines <- function(fit, lines = fit$lines) {
  lines[lines$fit == main_name(fit), ]
}

#' @inheritParams allometry_lines
#' @noRd
main_name <- function(fit) {
  if (fit$method == "mixed") {
    "mixed"
  } else if (all(fit$data$distorted)) {
    "all"
  } else {
    "undistorted"
  }
}

#' Whether a sample has both distorted and undistorted specimens
#' @inheritParams allometry_lines
#' @noRd
has_both_kinds <- function(fit) {
  any(fit$data$distorted) && !all(fit$data$distorted)
}
