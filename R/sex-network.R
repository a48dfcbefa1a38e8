#' The settings of a network
#' @inheritParams sex_model
#' @param values Matrix: the reference sample.
#' @noRd
network_settings <- function(protocol, hidden, values) {
  choices <- c("bayesian", "paper")
  protocol <- check_choice(protocol %||% choices, "protocol", choices)
  inputs <- ncol(values)
  default <- if (protocol == "paper") 20L else max(3L, min(8L, 160L %/% (inputs + 2L)))
  hidden <- check_count(hidden %||% default, "hidden", 1, limits$columns)
  weights <- (hidden + 1) * (inputs + 2)
  check_limit(weights, "columns", "weights")
  check_limit(weights * nrow(values), "matrix", "derivatives, of each specimen in each weight")
  # The default's starting weights are fixed, so that the same data always give the same network.
  list(
    protocol = protocol,
    hidden = hidden,
    seed = if (protocol == "paper") draw_seed()[[1L]] else 0
  )
}

#' @export
core_learner.dimorphia_network <- function(model) {
  list(network = c(model$settings[c("protocol", "hidden", "seed")], list(trained = model$network)))
}

#' @export
keep_estimates.dimorphia_network <- function(model, found) {
  model$network <- found$trained
  layout <- found$trained$layout
  inputs <- c("(Intercept)", colnames(model$means))
  units <- sprintf("h%d", seq_len(layout$hidden))
  terms <- c(
    sprintf("%s -> %s", inputs, rep(units, each = length(inputs))),
    sprintf("%s -> output", c(units, inputs[seq_len(layout$direct)]))
  )
  model$coefficients <- stats::setNames(found$trained$weights, terms)
  record <- found$record
  if (model$settings$protocol == "bayesian") {
    model[c("effective_weights", "p_curved")] <- list(
      record$effective_weights,
      stats::plogis(record$curved_log_odds)
    )
  } else {
    parts <- structure(record$parts, levels = c("training", "validation", "test"), class = "factor")
    model$outputs <- list2DF(list(
      part = parts,
      target = 1 - model$reference$male,
      output = record$outputs
    ))
    model$performance <- performance_of(model$outputs)
    model[c("epochs", "best_epoch", "stopped_by")] <- record[c("epochs", "best_epoch", "stop")]
  }
  model
}

#' Is it a network that has hidden units?
#' @inheritParams fit_sexes
#' @noRd
is_curved <- function(model) {
  isTRUE(model[["network"]]$layout$hidden > 0L)
}

#' The correlation and mean squared error of outputs and targets, in each part and in all
#' @param outputs Data frame of `part`, `target` and `output`.
#' @noRd
performance_of <- function(outputs) {
  target <- outputs$target
  output <- outputs$output
  rows <- c(split(seq_along(target), outputs$part), list(all = seq_along(target)))
  of_part <- function(rows) {
    x <- target[rows] - mean(target[rows])
    y <- output[rows] - mean(output[rows])
    # A part that is all of one sex has no correlation.
    spread <- sqrt(sum(x^2) * sum(y^2))
    c(if (spread > 0) sum(x * y) / spread else NA, mean((output[rows] - target[rows])^2))
  }
  found <- vapply(unname(rows), of_part, double(2L))
  table <- list(part = names(rows), n = unname(lengths(rows)), R = found[1L, ], MSE = found[2L, ])
  structure(table, row.names = names(rows), class = "data.frame")
}

#' @export
sex_title.dimorphia_network <- function(model) {
  paste0(
    "Neural network for sex from ",
    first_few(names(model$traits)),
    if (model$settings$protocol == "paper") {
      ", stopped early as in the paper"
    } else {
      ", with Bayesian regularisation"
    }
  )
}

#' @export
print_estimates.dimorphia_network <- function(model) {
  wrap <- function(...) say(paste0(...), NULL)
  size <- paste0(length(model$traits), "-", model$settings$hidden, "-1")
  weights <- length(model$coefficients)
  if (model$settings$protocol == "bayesian") {
    wrap(
      if (is_curved(model)) {
        sprintf(
          "The evidence favours a curved boundary, so the %s network keeps its hidden units.",
          size
        )
      } else {
        "The evidence favours a straight boundary, so the hidden units are dropped."
      },
      sprintf(" The data decide about %.1f of its %d weights.", model$effective_weights, weights)
    )
    return(invisible())
  }
  counts <- model$performance$n
  wrap(
    sprintf(
      "The %s network has %d weights, for %d training specimens. ",
      size,
      weights,
      counts[[1L]]
    ),
    sprintf("These are from epoch %d of %d:", model$best_epoch, model$epochs)
  )
  print(model$performance, digits = 3L, row.names = FALSE)
  writeLines("")
  wrap(
    "Only the test part played no role in training, and it has ",
    counts[[3L]],
    " specimens. Another seed gives another split, and other figures."
  )
}

#' @export
summary_tables.dimorphia_network <- function(model) {
  c(NextMethod(), list(performance = model$performance))
}

#' The paper's plots of output against target
#' @inheritParams fit_sexes
#' @noRd
regression_plot <- function(model) {
  data <- model$outputs
  if (is.null(data)) {
    output <- predict(model)$p_female
    data <- data.frame(part = "training", target = 1 - model$reference$male, output = output)
  }
  found <- performance_of(data)
  if (nrow(found) > 2L) {
    data <- rbind(data, `[[<-`(data, "part", value = "all"))
  }
  labels <- sprintf("%s: R = %.2f, MSE = %.3f", found$part, found$R, found$MSE)
  data$part <- factor(data$part, found$part, sub("^(.)", "\\U\\1", labels, perl = TRUE))
  data$sex <- c("M", "F")[1L + data$target]
  ggplot2::ggplot(data, ggplot2::aes(.data$target, .data$output)) +
    ggplot2::geom_abline(colour = "grey50", linetype = "dotted") +
    ggplot2::stat_summary(fun = mean, geom = "line", colour = "grey20") +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$sex),
      shape = 1L,
      size = point_size(nrow(data))
    ) +
    ggplot2::facet_wrap("part") +
    ggplot2::scale_x_continuous(breaks = 0:1, expand = ggplot2::expansion(0.1)) +
    ggplot2::labs(
      x = "Target: 1 is female",
      y = "Output",
      subtitle = "The solid line is the regression, and the dotted line a perfect network"
    )
}
