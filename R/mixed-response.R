# The core's name for each family, and the links that it can have.
mixed_families <- list(
  binomial = list("binomial", c("logit", "probit", "cloglog", "cauchit", "log")),
  poisson = list("poisson", c("log", "sqrt", "identity")),
  "Negative Binomial" = list("negative_binomial", c("log", "sqrt", "identity")),
  Gamma = list("gamma", c("log", "inverse", "identity")),
  inverse.gaussian = list("inverse_gaussian", c("log", "inverse", "identity", "1/mu^2")),
  gaussian = list("gaussian", c("log", "inverse", "identity"))
)

link_powers <- c(identity = 1, sqrt = 0.5, inverse = -1, "1/mu^2" = -2)

#' Read `family` as a family object that the core has
#' @param env Environment in which to look up a name.
#' @noRd
read_family <- function(family, env) {
  found <- family
  if (rlang::is_string(found) && nzchar(found)) {
    found <- get0(found, env, mode = "function")
  }
  if (is.function(found)) {
    found <- tryCatch(found(), error = function(error) NULL)
  }
  if (!inherits(found, "family")) {
    abort(
      "argument",
      "{.arg family} must be a family, such as {.code binomial} or {.code Gamma(\"log\")}, not {describe(family)}."
    )
  }
  links <- mixed_families[[family_name(found)]][[2L]]
  if (!found$link %in% links) {
    abort(
      "unsupported",
      "The {found$family} family with the {found$link} link is not supported.",
      i = if (is.null(links)) {
        "For overdispersion, use {.fn glmer.nb} or a random effect for each row."
      },
      i = if (!is.null(links)) "Its links are {.val {links}}."
    )
  }
  found
}

#' A family's name, without the `theta` of a negative binomial
#' @param family Family object, or `NULL` for a linear model.
#' @noRd
family_name <- function(family) {
  name <- family$family %||% "gaussian"
  if (startsWith(name, "Negative Binomial")) "Negative Binomial" else name
}

#' Whether a model has a residual scale, which `sigma()` gives
#' @param fit A mixed model.
#' @noRd
has_scale <- function(fit) {
  family_name(fit$family) %in% c("gaussian", "Gamma", "inverse.gaussian")
}

#' A model's family, as the core reads it
#' @inheritParams has_scale
#' @noRd
core_family <- function(fit) {
  name <- family_name(fit$family)
  link <- fit$family$link %||% "identity"
  is_given <- name == "Negative Binomial" && is.null(fit$estimates_theta)
  list(
    distribution = mixed_families[[name]][[1L]],
    link = if (link %in% names(link_powers)) list(power = link_powers[[link]]) else link,
    # The variance is mu + mu^2 / theta.
    known_dispersion = if (is_given) fit$family$variance(1) - 1
  )
}

#' The response `y`, with its `weights`, `offset` and binomial `trials`
#' @param frame The model frame, whose first column is the response.
#' @param family Family object, or `NULL` for a linear model.
#' @noRd
mixed_response <- function(frame, family) {
  name <- names(frame)[[1L]]
  response <- frame[[1L]]
  weights <- frame_weights(frame)
  offset <- frame_offset(frame)

  kind <- family_name(family)
  read <- if (kind == "binomial") {
    binomial_response(response, name, weights, frame)
  } else {
    list(y = frame_numbers(response, name, frame), weights = weights, trials = double())
  }
  y <- read$y
  if (kind %in% c("poisson", "Negative Binomial")) {
    rule <- c(
      "{.var {name}} must be counts.",
      i = "For a rate, use the count, and the log exposure as an offset."
    )
    refuse_rows(y < 0 | is_fractional(y), y, rule, rownames(frame))
    read$y <- round(y)
  } else if (kind %in% c("Gamma", "inverse.gaussian")) {
    refuse_rows(y <= 0, y, "{.var {name}} must be positive in the {kind} family.", rownames(frame))
  }
  used <- y[read$weights > 0]
  if (length(used) == 0L) {
    abort("data", "Every row has a weight of zero.")
  }
  if (all(used == used[[1L]]) && (used[[1L]] == 0 || kind == "binomial" || all(offset == 0))) {
    abort("data", "{.var {name}} is the same in every row, so there is nothing to explain.")
  }
  c(read, list(offset = offset))
}

#' A model frame's prior weights
#' @inheritParams mixed_response
#' @noRd
frame_weights <- function(frame) {
  weights <- frame_numbers(frame[["(weights)"]] %||% rep(1, nrow(frame)), "weights", frame)
  refuse_rows(weights < 0, weights, "{.arg weights} must not be negative.", rownames(frame))
  weights
}

#' The sum of a model frame's offsets
#' @inheritParams mixed_response
#' @noRd
frame_offset <- function(frame) {
  offset <- double(nrow(frame))
  for (j in c(attr(attr(frame, "terms"), "offset"), which(names(frame) == "(offset)"))) {
    offset <- offset + frame_numbers(frame[[j]], names(frame)[[j]], frame)
  }
  offset
}

#' @param x Numeric vector.
#' @noRd
is_fractional <- function(x) {
  abs(x - round(x)) > 1e-7 * (1 + abs(x))
}

#' A binomial response in any of its three forms, as proportions
#' @param response Vector, factor or two-column matrix.
#' @param weights Numeric vector.
#' @inheritParams frame_numbers
#' @noRd
binomial_response <- function(response, name, weights, frame) {
  if (NCOL(response) == 2L) {
    counts <- lapply(1:2, function(j) frame_numbers(response[, j], name, frame))
    least <- pmin(counts[[1L]], counts[[2L]])
    rule <- c("{.var {name}} must not be negative.", i = "Its columns are successes and failures.")
    refuse_rows(least < 0, least, rule, rownames(frame))
    trials <- counts[[1L]] + counts[[2L]]
    y <- ifelse(trials > 0, counts[[1L]] / trials, 0)
    weights <- weights * trials
  } else {
    if (is.character(response)) {
      abort(
        "data",
        "{.var {name}} is text.",
        i = "Make it a factor whose first level is failure, or a logical."
      )
    }
    if (nlevels(response) > 2L) {
      text <- "Every level of `%s` but \"%s\" counts as a success."
      inform(sprintf(text, name, levels(response)[[1L]]), "levels")
    }
    y <- frame_numbers(
      if (is.factor(response)) as.integer(response) > 1L else response,
      name,
      frame
    )
    rule <- c(
      "{.var {name}} must be from 0 to 1.",
      i = "For counts, use {.code cbind(successes, failures)}."
    )
    refuse_rows(y < 0 | y > 1, y, rule, rownames(frame))
    trials <- weights
  }
  rule <- c(
    "{.var {name}} must be whole numbers of successes.",
    i = "Give proportions their numbers of trials as {.arg weights}."
  )
  if (all(trials == 1)) {
    refuse_rows(y > 0 & y < 1, y, rule, rownames(frame))
  } else if (any(y < 1 & is_fractional(y * trials))) {
    warn("fractional", "The successes in {.var {name}} are not all whole numbers.", rule[2L])
  }
  list(y = y, weights = weights, trials = trials)
}
