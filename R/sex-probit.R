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

#' @export
fit_sexes.dimorphia_probit <- function(model, threads) {
  sample <- probit_sample(model, model$reference)
  plan <- ordinal_plan(sample)
  settings <- probit_settings(plan, sample)
  found <- estimate_ordinal(plan, sample, settings, threads, needs_errors = FALSE)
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
  with_latent(model, threads)
}

#' @export
keep_estimates.dimorphia_probit <- function(model, found) {
  model$thresholds <- latent_thresholds(model, found)
  model$coefficients <- found$effects
  model$correlation <- stats::cov2cor(found$covariances$F)
  # The thresholds and correlations have no standard errors here.
  count <- length(probit_parameters(model))
  places <- sum(lengths(model$thresholds)) + seq_along(found$effects)
  model$covariance <- `[<-`(matrix(NA_real_, count, count), places, places, found$covariance)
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

#' @export
core_study.dimorphia_probit <- function(model, new = NULL, is_refitted = TRUE, recentre = NULL) {
  reference <- if (is_refitted) model$reference
  new <- guess_covariates(new, model$reference$covariates)
  rows <- list(
    values = rbind(reference$values, new$values),
    covariates = do.call(rbind, c(reference["covariates"], new["covariates"])),
    male = c(reference$male, logical(length(new$specimens)))
  )
  sample <- probit_sample(model, rows)
  plan <- ordinal_plan(sample)
  probit <- list(
    model = core_ordinal(plan, sample),
    parameters = probit_parameters(model),
    # Every fold takes its starting point, and the units of its weak prior, from the whole sample.
    settings = if (is_refitted) probit_settings(plan, probit_sample(model, reference))
  )
  new_study(list(probit = probit), reference, new)
}

# A specimen with an unknown covariate is tried with this many of the reference sample's values.
covariate_guesses <- 15L

#' @param new List from `read_specimens()`, or `NULL`.
#' @param known Matrix: the reference sample's covariates.
#' @noRd
guess_covariates <- function(new, known) {
  if (anyNA(new$covariates)) {
    ranks <- ceiling(stats::ppoints(covariate_guesses) * nrow(known))
    guesses <- known[do.call(order, unname(as.data.frame(known)))[ranks], , drop = FALSE]
    copies <- ifelse(is.na(rowSums(new$covariates)), covariate_guesses, 1L)
    new$specimens <- rep(new$specimens, copies)
    new$values <- new$values[new$specimens, , drop = FALSE]
    covariates <- new$covariates[new$specimens, , drop = FALSE]
    covariates[is.na(covariates)] <- guesses[sequence(copies), , drop = FALSE][is.na(covariates)]
    new$covariates <- covariates
  }
  new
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

#' @export
draw_traits.dimorphia_probit <- function(model, male) {
  donors <- draw_covariates(model, length(male))
  scores <- draw_scores(probit_latent(model, male, donors$x), NULL)
  c(scores_table(scores, model["levels"]), donors$columns)
}

#' The covariates of random reference specimens, as the model matrix `x` and as `columns`, or `NULL`
#' @param count Whole number.
#' @inheritParams probit_sample
#' @noRd
draw_covariates <- function(model, count) {
  reference <- model$reference
  variables <- intersect(all.vars(model$covariates$terms), names(model$data))
  if (length(variables) > 0L) {
    donors <- sample.int(length(reference$male), count, replace = TRUE)
    columns <- lapply(model$data[variables], `[`, reference$rows[donors])
    list(x = reference$covariates[donors, , drop = FALSE], columns = columns)
  }
}

#' @export
sex_title.dimorphia_probit <- function(model) {
  paste("Ordinal probit model of sex from", first_few(names(model$traits)))
}

#' @export
print_estimates.dimorphia_probit <- function(model) {
  writeLines("Each trait's latent shifts, in residual sds, and its thresholds:")
  cuts <- format_thresholds(model$thresholds)
  print_first_rows(data.frame(
    signif(model$coefficients, 4L),
    thresholds = cuts,
    check.names = FALSE
  ))
}

#' @param thresholds List of numeric vectors.
#' @noRd
format_thresholds <- function(thresholds) {
  format(vapply(thresholds, function(cuts) paste(sprintf("%6.3f", cuts), collapse = " "), ""))
}

#' "male VA" and the like, for a model whose coefficients have a row for each trait
#' @inheritParams probit_sample
#' @noRd
effect_names <- function(model) {
  paste(rep(colnames(model$coefficients), each = length(model$traits)), names(model$traits))
}

#' @export
summary_tables.dimorphia_probit <- function(model) {
  c(NextMethod(), list(correlation = model$correlation))
}

#' @export
tidy_estimates.dimorphia_probit <- function(model, level) {
  traits <- names(model$levels)
  empty <- list(
    values = matrix(0, 0L, length(traits)),
    covariates = model$coefficients[0L, -1L, drop = FALSE],
    male = logical()
  )
  plan <- ordinal_plan(probit_sample(model, empty))
  estimates <- stats::setNames(probit_parameters(model, identity), plan$names)
  names(estimates)[plan$parts == "coefficient"] <- effect_names(model)
  tidy_ordinal(estimates, model$covariance %||% diag(NA_real_, length(estimates)), plan, level)
}

#' @export
sex_plots.dimorphia_probit <- function(model) {
  c(list(traits = traits_plot), NextMethod())
}

#' @inheritParams probit_sample
#' @noRd
traits_plot <- function(model) {
  reference <- model$reference
  male <- reference$male %||% c(FALSE, TRUE)
  cuts <- probit_latent(model, male, reference$covariates)$cuts
  one <- function(j, is_male) {
    scale <- model$levels[[j]]
    codes <- reference$values[male == is_male, j]
    data.frame(
      trait = factor(names(model$levels)[[j]], names(model$levels)),
      key = paste(j, seq_along(scale)),
      score = scale,
      sex = if (is_male) "M" else "F",
      expected = diff(c(0, colMeans(stats::pnorm(cuts[[j]][male == is_male, , drop = FALSE])), 1)),
      found = if (is.null(codes)) NA_real_ else tabulate(codes, length(scale)) / sum(!is.na(codes))
    )
  }
  data <- do.call(rbind, Map(one, rep(seq_along(cuts), each = 2L), c(FALSE, TRUE)))
  data$key <- factor(data$key, unique(data$key))
  dodge <- ggplot2::position_dodge(0.8)
  ggplot2::ggplot(data, ggplot2::aes(.data$key, .data$expected, fill = .data$sex)) +
    ggplot2::geom_col(position = dodge, width = 0.8) +
    ggplot2::geom_point(
      ggplot2::aes(y = .data$found),
      position = dodge,
      size = 1.2,
      na.rm = TRUE,
      show.legend = FALSE
    ) +
    ggplot2::scale_x_discrete(labels = stats::setNames(data$score, data$key)) +
    ggplot2::facet_wrap("trait", scales = "free_x") +
    ggplot2::labs(
      x = "Score",
      y = "Share of the sex",
      subtitle = if (!is.null(reference)) {
        "The bars are the model, and the points the reference sample"
      }
    )
}

#' @export
thresholds.dimorphia_probit <- function(object, ...) {
  object$thresholds
}
