#' A fit's model for some rows of data
#'
#' Each segment is a list for rows that follow the same curve, or mixture of two curves:
#' * `rows`: their places in `data`;
#' * `response`, and a named list of `columns`;
#' * `components`: one or two lists of expressions for `curve`, `sigma` and `share`;
#' * `noise`: `"normal"`, `"lognormal"`, or a list that describes a skewed t.
#'
#' Expressions are in terms of the `columns` and the columns of the fit's draws.
#'
#' @param fit List of class `dimorphia_curve`.
#' @param data Data frame laid out as `fit$data`. The response may be absent.
#' @noRd
model_segments <- function(fit, data) {
  UseMethod("model_segments")
}

#' @param rows Integer vector.
#' @param data Data frame.
#' @param columns Character vector: the columns of `data` that the curves use.
#' @param components,noise Lists, as `model_segments()` describes.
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
#' @param segments List from `model_segments()`.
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
#' @param segments List from `model_segments()`.
#' @param draws Numeric matrix with named columns.
#' @param quantity String: `"curve"`, `"log_likelihood"`, `"membership"` or `"response"`.
#' @param reduction `"none"`, `"mean"`, or `list(interval = level)` for a median and its interval.
#' @inheritParams run_core
#' @return A matrix with a column for each row of the data, in their order.
#' @noRd
over_draws <- function(segments, draws, quantity, reduction = "none", seed = NULL, threads = NULL) {
  rows <- unlist(lapply(segments, `[[`, "rows"))
  height <- if (is.list(reduction)) 3L else c(mean = 1L, none = nrow(draws))[[reduction]]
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

#' A median and interval for each row
#' @inheritParams over_draws
#' @param level Number: the probability in the interval.
#' @return A data frame of `estimate`, `lower` and `upper`. One draw gives no interval.
#' @noRd
interval_over_draws <- function(segments, draws, quantity, level, seed = NULL) {
  reduction <- list(interval = check_number(level, "level", 0, 1))
  values <- over_draws(segments, thin(draws), quantity, reduction, seed)
  values[is.nan(values) | (nrow(draws) == 1L & row(values) > 1L)] <- NA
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
