#' Work something out under each of a fit's draws
#' @param fit List of class `dimorphia_curve`.
#' @param data Data frame laid out as `fit$data`, perhaps without the response, or `NULL` for the rows fitted.
#' @inheritParams over_draws
#' @return A matrix with a column for each row, or for each individual where the likelihood is by individual.
#' @noRd
fit_values <- function(
  fit,
  quantity,
  reduction = "none",
  data = NULL,
  draws = fit$draws,
  seed = NULL
) {
  UseMethod("fit_values")
}

#' The same as a data frame of `estimate`, `lower` and `upper`
#' @inheritParams fit_values
#' @param level Number: the probability in the interval.
#' @noRd
fit_intervals <- function(fit, quantity, level, data = NULL, draws = fit$draws, seed = NULL) {
  reduction <- list(interval = check_number(level, "level", 0, 1))
  interval_table(fit_values(fit, quantity, reduction, data, thin(draws), seed))
}

# Draws of individuals' own effects come from this stream, so that asking twice gives one answer.
effects_seed <- c(0, 1)

#' Some rows of data, and their model
#'
#' A segment is a list for rows that follow the same curve, or mixture of two curves:
#' * `rows`: their places in `data`;
#' * `response`, and a named list of `columns`;
#' * `components`: one or two lists of expressions for `curve`, `sigma` and `share`;
#' * `noise`: `"normal"`, `"lognormal"`, or a list that describes a skewed t.
#'
#' Expressions are in terms of the `columns` and the columns of the fit's draws.
#'
#' @param rows Integer vector.
#' @param data Data frame.
#' @param columns Character vector: the columns of `data` that the curves use.
#' @param components,noise Lists, as `new_segment()` describes.
#' @noRd
new_segment <- function(rows, data, columns, components, noise) {
  data <- unclass(data)
  list(
    rows = rows,
    response = data[[".response"]][rows] %||% rep(1, length(rows)),
    columns = lapply(data[columns], `[`, rows),
    components = components,
    noise = noise
  )
}

#' Segments as Rust reads them
#' @param segments List from `new_segment()`.
#' @param parameters Character vector: the columns of the draws.
#' @noRd
segments_request <- function(segments, parameters) {
  leaves <- if (length(segments) > 0L) formula_leaves(parameters, names(segments[[1L]]$columns))
  lapply(segments, function(segment) {
    noise <- segment$noise
    if (is.list(noise)) {
      shape <- c("df", "skew", "power")
      noise[shape] <- lapply(noise[shape], translate, leaves)
      noise <- list(skew_t = noise)
    }
    list(
      response = segment$response,
      columns = segment$columns,
      noise = noise,
      components = lapply(segment$components, lapply, translate, leaves)
    )
  })
}

#' Work something out for each row under each draw
#' @param segments List from `new_segment()`.
#' @param draws Numeric matrix with named columns.
#' @param quantity String: `"curve"`, `"log_likelihood"`, `"membership"` or `"response"`.
#' @param reduction `"none"`, `"mean"`, or `list(interval = level)` for a median and its interval.
#' @inheritParams run_core
#' @return A matrix with a column for each row of the data, in their order.
#' @noRd
over_draws <- function(segments, draws, quantity, reduction = "none", seed = NULL, threads = NULL) {
  rows <- unlist(lapply(segments, `[[`, "rows"))
  height <- reduced_height(reduction, nrow(draws))
  check_limit(as.double(height) * length(rows), "numbers", "numbers (draws times rows)")
  request <- list(
    predictor = list(
      segments = segments_request(segments, colnames(draws)),
      draws = t(draws),
      dimension = ncol(draws)
    ),
    quantity = quantity,
    reduction = reduction
  )
  values <- run_core(core_predict, request, seed, threads, "Predicting")
  dim(values) <- c(height, length(rows))
  if (is.unsorted(rows)) values[, order(rows), drop = FALSE] else values
}

#' Run a prediction that must hold every draw of its values at once
#' @param entry Function: the core's entry point.
#' @param request List with a `reduction`.
#' @param draws,count Whole numbers: how many draws there are, and at most how many values in each.
#' @inheritParams run_core
#' @noRd
reduced_values <- function(entry, request, draws, count, seed, threads = NULL) {
  if (!identical(request$reduction, "mean")) {
    check_limit(as.double(draws) * count, "numbers", "numbers (draws times rows)")
  }
  values <- if (count > 0L) run_core(entry, request, seed, threads, "Predicting") else double()
  matrix(values, reduced_height(request$reduction, draws))
}

#' @inheritParams reduced_values
#' @inheritParams over_draws
#' @noRd
reduced_height <- function(reduction, draws) {
  if (is.list(reduction)) 3L else c(mean = 1L, none = draws)[[reduction]]
}

#' A data frame of `estimate`, `lower` and `upper`
#' @param values Numeric matrix with those three rows.
#' @noRd
interval_table <- function(values) {
  values[is.nan(values)] <- NA
  list2DF(list(estimate = values[1L, ], lower = values[2L, ], upper = values[3L, ]))
}

#' Evenly spaced draws: enough for an interval, however long the chains
#' @param draws Numeric matrix.
#' @param most Whole number.
#' @noRd
thin <- function(draws, most = 4000L) {
  if (nrow(draws) > most) {
    draws[round(seq(1, nrow(draws), length.out = most)), , drop = FALSE]
  } else {
    draws
  }
}
