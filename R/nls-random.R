#' Read the `random` argument
#' @param random Formula such as `L + K ~ 1 | id`.
#' @param model List from `nls_model()`.
#' @return A list of the `parameters` that vary, and the name of the `individual`'s column.
#' @noRd
read_random <- function(random, model) {
  right <- if (inherits(random, "formula") && length(random) == 3L) random[[3L]]
  is_plain <- rlang::is_call(right, "|") &&
    identical(right[[2L]], 1) &&
    is.name(right[[3L]]) &&
    all(setdiff(all.names(random[[2L]]), all.vars(random[[2L]])) == "+")
  if (!is_plain) {
    abort(
      "formula",
      "{.arg random} must name parameters and one grouping column, as in {.code L + K ~ 1 | id}."
    )
  }
  parameters <- all.vars(random[[2L]])
  known <- setdiff(names(model$groups), c("sigma", "df"))
  if (!all(parameters %in% known) || !length(parameters) %in% 1:4) {
    abort(
      "formula",
      "{.arg random} must name one to four of the curve's parameters: {.var {known}}.",
      x = "It has {.var {parameters}}."
    )
  }
  if (model$likelihood == "student_t") {
    abort("argument", "{.arg random} needs a normal or lognormal {.arg likelihood}.")
  }
  check_parameter_names(c(known, model$columns), paste0("sd_", parameters))
  list(parameters = parameters, individual = as.character(right[[3L]]))
}

#' The default prior of each effect's standard deviation, scaled as its parameter's prior is
#' @inheritParams read_random
#' @param priors Named list of priors.
#' @noRd
random_priors <- function(model, priors) {
  spread <- function(prior) {
    prior_student_t(3, 0, diff(prior_quantile(prior, c(0.16, 0.84))) / 2, lower = 0)
  }
  stats::setNames(
    lapply(priors[model$random$parameters], spread),
    sprintf("sd_%s", model$random$parameters)
  )
}

#' All the rows as one segment, in Rust's form. Columns pick out each group's parameter, and the last take the effects
#' @inheritParams nls_cells
#' @noRd
random_segment <- function(model, data) {
  columns <- as.list(data[c(model$columns, intersect(".response", names(data)))])
  terms <- list()
  for (name in names(model$groups)) {
    group <- model$groups[[name]]
    own <- lapply(term_name(name, group, model$levels), as.name)
    if (!is.na(group)) {
      flags <- sprintf(".is_%d_%d", match(group, model$factors), seq_along(own))
      columns[flags] <- lapply(seq_along(own), function(level) {
        as.double(as.integer(data[[group]]) == level)
      })
      own <- Map(function(term, flag) call("*", term, as.name(flag)), own, flags)
    }
    terms[[name]] <- sum_of(own)
  }
  for (name in model$random$parameters) {
    columns[[paste0(".own_", name)]] <- numeric(nrow(data))
    terms[[name]] <- call("+", terms[[name]], as.name(paste0(".own_", name)))
  }
  component <- list(curve = replace_names(model$curve, terms), sigma = terms$sigma, share = 1)
  segment <- new_segment(
    seq_len(nrow(data)),
    columns,
    setdiff(names(columns), ".response"),
    list(component),
    model$likelihood
  )
  segments_request(list(segment), names(nls_terms(model)))[[1L]]
}

#' The columns of a draw as Rust reads it, followed by the `correlations`
#' @inheritParams read_random
#' @noRd
random_columns <- function(model) {
  varying <- model$random$parameters
  pairs <- outer(varying, varying, paste, sep = "_")[upper.tri(diag(length(varying)))]
  list(
    draw = c(names(nls_terms(model)), sprintf("sd_%s", varying), sprintf(".partial_%s", pairs)),
    correlations = sprintf("cor_%s", pairs)
  )
}

#' Sample a regression whose individuals have their own parameters
#' @inheritParams nls_cells
#' @inheritParams sample_regression
#' @param prior_only Flag: leave the likelihood out?
#' @noRd
sample_random <- function(
  model,
  data,
  priors,
  sampling,
  start = NULL,
  threads = NULL,
  prior_only = FALSE
) {
  if (nlevels(data$.individual) < 2L || !anyDuplicated(data$.individual)) {
    abort(
      "data",
      "{.arg random} needs at least two individuals, and several rows of some.",
      x = "{.var {model$random$individual}} has {nlevels(data$.individual)} in {nrow(data)} rows."
    )
  }
  terms <- nls_terms(model)
  check_limit(length(terms), "levels", "parameters beside random effects")
  check_limit(100 * sampling$chains * sampling$draws, "numbers", "numbers in the draws")
  data <- data[order(data$.individual), ]
  request <- list(
    population = list(
      priors = lapply(priors[terms], prior_request),
      segments = list(random_segment(model, data)),
      start = start %||% vector("list", length(terms)),
      sampling = sampling
    ),
    sd_priors = lapply(priors[sprintf("sd_%s", model$random$parameters)], prior_request),
    individual = as.integer(data$.individual) - 1L,
    prior_only = prior_only
  )
  result <- run_core(
    core_fit_random,
    request,
    draw_seed(),
    threads,
    "Sampling",
    regression_failures
  )
  list(
    draws = do.call(cbind, stats::setNames(result$columns, unlist(random_columns(model)))),
    sampler = c(sampling[c("chains", "draws")], result["effective_size"])
  )
}

#' Rows with a fitted `.individual` follow its own curve. Others follow the population's, or for a response are
#' each of a new individual. So are the fitted rows' responses, as in [simulate()].
#' @noRd
#' @export
fit_values.dimorphia_nls <- function(
  fit,
  quantity,
  reduction = "none",
  data = NULL,
  draws = fit$draws,
  seed = NULL
) {
  model <- fit$model
  if (is.null(model$random)) {
    return(over_draws(nls_segments(model, data %||% fit$data), draws, quantity, reduction, seed))
  }
  fitted <- fit$data[order(fit$data$.individual), ]
  rows <- data %||% fitted[order(order(fit$data$.individual)), ]
  count <- nlevels(fitted$.individual)
  owners <- as.integer(rows$.individual %||% rep(NA, nrow(rows))) - 1L
  owners[is.na(owners)] <- if (quantity == "response") {
    count + seq_len(sum(is.na(owners))) - 1L
  } else {
    -1L
  }
  request <- list(
    fitted = random_segment(model, fitted),
    individual = as.integer(fitted$.individual) - 1L,
    dimension = length(nls_terms(model)),
    effects = length(model$random$parameters),
    draws = t(draws[, random_columns(model)$draw, drop = FALSE]),
    quantity = quantity,
    reduction = reduction,
    rows = random_segment(model, rows),
    owners = owners + if (is.null(data) && quantity == "response") count else 0L
  )
  size <- if (quantity %in% c("curve", "response")) nrow(rows) else 4 * count
  reduced_values(core_predict_random, request, nrow(draws), size, seed %||% effects_seed)
}

#' @rdname individual-effects
#' @export
ranef.dimorphia_nls <- function(object, level = 0.95, ...) {
  check_no_dots(...)
  if (is.null(object$model$random)) {
    abort("argument", "This fit has no random effects.", i = "Give them in {.arg random}.")
  }
  labels <- list(
    individual = levels(object$data$.individual),
    term = object$model$random$parameters
  )
  labels <- expand.grid(labels, KEEP.OUT.ATTRS = FALSE, stringsAsFactors = FALSE)
  with_doubts(cbind(labels, fit_intervals(object, "effects", level)), object)
}
