#' Some specimens as an ordinal sample, in which sex is the first covariate
#' @param model A probit sex model.
#' @param rows List of `values`, `covariates` and `male`.
#' @noRd
probit_sample <- function(model, rows) {
  scores <- replace(rows$values, is.na(rows$values), 0)
  storage.mode(scores) <- "integer"
  list(
    scores = scores,
    levels = model$levels,
    designs = list(cbind(male = as.double(rows$male), rows$covariates)),
    offsets = list(),
    errors = matrix(1, nrow(scores), 1L),
    weights = rep(1, nrow(scores))
  )
}

#' A nearly singular matrix would make a specimen that breaks the pattern look impossible
#' @inheritParams core_ordinal
#' @noRd
probit_settings <- function(plan, sample) {
  ordinal_settings(plan, sample, least_eigenvalue = 0.02, barriers = 1)
}

#' @inheritParams probit_sample
#' @inheritParams run_core
#' @noRd
fit_probit <- function(model, threads, call) {
  if (model$select != "none") {
    abort(
      "{.arg select} is for logistic regression. The probit model weighs every trait.",
      "argument",
      call
    )
  }
  sample <- probit_sample(model, model$reference)
  plan <- ordinal_plan(sample)
  found <- estimate_ordinal(
    plan,
    sample,
    probit_settings(plan, sample),
    threads,
    call,
    needs_errors = FALSE
  )
  traits <- names(model$levels)
  part <- function(name) unname(found$estimates[plan$parts == name])
  model$thresholds <- Map(
    function(fixed, places) replace(fixed, TRUE, part("threshold")[places]),
    plan$thresholds$values,
    plan$thresholds$places
  )
  model$coefficients <- matrix(
    part("coefficient"),
    length(traits),
    dimnames = list(traits, colnames(sample$designs[[1L]]))
  )
  model$correlation <- correlation_matrix(part("error"), traits)
  model[c("covariance", "notes")] <- found[c("covariance", "notes")]
  model
}

#' The parameters, in the order of `ordinal_plan()`
#' @inheritParams probit_sample
#' @param link Function for the correlations: the core's scale by default.
#' @noRd
probit_parameters <- function(model, link = atanh) {
  c(
    unlist(model$thresholds, use.names = FALSE),
    model$coefficients,
    link(model$correlation[lower.tri(model$correlation)])
  )
}

#' @inheritParams probit_sample
#' @param trainable Flag: do the rows begin with the reference sample?
#' @noRd
core_probit <- function(model, rows, trainable) {
  sample <- probit_sample(model, rows)
  plan <- ordinal_plan(sample)
  # Every fold takes its starting point, and the units of its weak prior, from the whole sample.
  settings <- if (trainable) probit_settings(plan, probit_sample(model, model$reference))
  list(
    model = core_ordinal(plan, sample),
    parameters = probit_parameters(model),
    settings = settings
  )
}

#' The latent values of some females and males, with the covariates of reference specimens
#' @inheritParams probit_sample
#' @param male Logical vector.
#' @param covariates Matrix with a row for each.
#' @noRd
probit_latent <- function(model, male, covariates) {
  values <- matrix(NA_real_, length(male), length(model$levels))
  sample <- probit_sample(model, list(values = values, covariates = covariates, male = male))
  latent_values(ordinal_plan(sample), sample, probit_parameters(model))
}

#' @rdname sex-methods
#' @export
simulate.dimorphia_probit <- function(
  object,
  nsim = 1,
  seed = NULL,
  females = NULL,
  males = NULL,
  ...
) {
  check_no_dots(...)
  reference <- object$reference
  if (is.null(reference) && (is.null(females) || is.null(males))) {
    abort("Say how many {.arg females} and {.arg males} to simulate.", "argument")
  }
  counts <- c(
    check_count(females %||% sum(!reference$male), "females", 0, limits$rows),
    check_count(males %||% sum(reference$male), "males", 0, limits$rows)
  )
  check_limit(check_count(nsim, "nsim", 1, limits$samples) * as.double(sum(counts)), "rows", "rows")
  male <- rep(rep(c(FALSE, TRUE), counts), nsim)
  variables <- intersect(all.vars(object$covariates$terms), names(object$data))
  with_seed(seed, {
    donors <- if (length(variables) > 0L) {
      sample.int(length(reference$male), length(male), replace = TRUE)
    }
    latent <- probit_latent(
      object,
      male,
      if (length(variables) > 0L) reference$covariates[donors, , drop = FALSE]
    )
    list2DF(c(
      if (nsim > 1L) list(sample = rep(seq_len(nsim), each = sum(counts))),
      list(sex = factor(male, c(FALSE, TRUE), c("F", "M"))),
      scores_table(draw_scores(latent, NULL), object["levels"]),
      lapply(object$data[variables], `[`, reference$rows[donors])
    ))
  })
}
