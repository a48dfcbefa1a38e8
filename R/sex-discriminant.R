#' @export
core_learner.dimorphia_discriminant <- function(model) {
  model$method
}

#' @export
keep_estimates.dimorphia_discriminant <- function(model, found) {
  if (!is_classic(model)) {
    return(keep_posterior(model, found))
  }
  linear <- found$linear
  if (is.null(linear)) {
    model$coefficients <- quadratic_equation(model$means, model$within)
  } else {
    model <- with_equation(model, linear)
    if (model$shrinkage == 0) {
      model$covariance <- equation_covariance(model, found$counts)
    }
  }
  model$notes <- c(
    pooled = if (model$method == "qda" && !is.null(linear)) {
      paste(
        "One sex has too few specimens, or too little variation, for a covariance of its own.",
        "The two are pooled, so the discriminant is linear for complete specimens."
      )
    },
    shrinkage = if (model$shrinkage > 0 && !isTRUE(model$settings$shrinkage > 0)) {
      text <- "There are too many measurements for the sample, so their correlations are shrunk by %s."
      sprintf(text, format_percent(model$shrinkage))
    }
  )
  model
}

#' @param found List from `latent_estimates()`.
#' @inheritParams fit_sexes
#' @noRd
keep_posterior <- function(model, found) {
  model <- with_discriminant(model, found)
  counts <- 1 / rowMeans(1 / rowsum(1 * !is.na(model$reference$values), model$reference$male))
  is_ample <- sum(counts) - 2 >= 3 * length(model$traits)
  if (model$method == "lda" && is.null(model[["population"]]) && is_ample) {
    model$covariance <- equation_covariance(model, unname(counts))
  }
  model
}

#' Add each sex's distribution under the latent normal model, and the equation that parts them
#' @inheritParams keep_posterior
#' @noRd
with_discriminant <- function(model, found) {
  model[c("means", "within")] <- found[c("means", "covariances")]
  if (model$method == "qda") {
    model$coefficients <- quadratic_equation(model$means, model$within)
    return(model)
  }
  slopes <- -drop(precision_of(model$within$F) %*% found$effects)
  typical <- specimens_to_sex(model$means[1L, , drop = FALSE], NULL, 1L)
  found <- run_core(core_predict_sex, latent_study.default(model, typical, FALSE))
  linear <- list(slopes = slopes, at_midpoint = 0, accuracy = found$expected_accuracy)
  with_equation(model, linear)
}

#' @param linear List of the log odds' `slopes`, their value `at_midpoint`, and the `accuracy` to expect.
#' @inheritParams fit_sexes
#' @noRd
with_equation <- function(model, linear) {
  slopes <- stats::setNames(linear$slopes, colnames(model$means))
  constant <- linear$at_midpoint - sum(slopes * colMeans(model$means))
  model$coefficients <- c("(Intercept)" = constant, slopes)
  model$expected_accuracy <- linear$accuracy
  model$equation <- canonical_equation(model)
  model
}

#' The inverse of a covariance, whatever its columns' units
#' @param covariance Positive definite matrix.
#' @noRd
precision_of <- function(covariance) {
  chol2inv(chol(covariance))
}

#' The coefficients of the log odds of being female, when each sex has its own covariance
#' @param means Matrix with a row for each sex.
#' @param within List of their covariances.
#' @noRd
quadratic_equation <- function(means, within) {
  traits <- colnames(means)
  pairs <- which(upper.tri(within$F, diag = TRUE), arr.ind = TRUE)
  is_square <- pairs[, 1L] == pairs[, 2L]
  log_density <- function(sex) {
    precision <- precision_of(within[[sex]])
    slopes <- drop(precision %*% means[sex, ])
    constant <- -(sum(slopes * means[sex, ]) + determinant(within[[sex]])$modulus) / 2
    c(constant, slopes, -precision[pairs] / (1 + is_square))
  }
  products <- paste0(traits[pairs[, 1L]], ifelse(is_square, "^2", paste0(":", traits[pairs[, 2L]])))
  stats::setNames(log_density("F") - log_density("M"), c("(Intercept)", traits, products))
}

#' The linear discriminant as it is usually published
#'
#' Scores have a within-sex sd of 1 and a mean of 0, and rise towards the males.
#'
#' @inheritParams fit_sexes
#' @noRd
canonical_equation <- function(model) {
  slopes <- model$coefficients[-1L]
  scale <- max(sqrt(sum(slopes * model$within$F %*% slopes)), .Machine$double.xmin)
  weights <- -slopes / scale
  centroids <- drop(model$means %*% weights)
  constant <- -stats::weighted.mean(centroids, pmax(sex_counts(model), 1L))
  list(
    coefficients = weights,
    constant = constant,
    centroids = centroids + constant,
    sectioning_point = model$coefficients[[1L]] / scale + constant
  )
}

#' The large-sample covariance of a linear discriminant's coefficients, under normality
#' @inheritParams fit_sexes
#' @param counts Two numbers: the females and the males.
#' @noRd
equation_covariance <- function(model, counts) {
  slopes <- model$coefficients[-1L]
  midpoint <- colMeans(model$means)
  distance <- sum(slopes * (model$means["F", ] - model$means["M", ]))
  degrees <- sum(counts) - 2
  of_slopes <- (sum(1 / counts) * degrees + distance) * precision_of(model$within$F)
  of_slopes <- (of_slopes + tcrossprod(slopes)) / (degrees - length(slopes) + 1)
  # About the midpoint, the constant varies only with the error in the midpoint itself.
  shared <- slopes * diff(1 / counts) / 2
  centred <- rbind(c(distance * sum(1 / counts) / 4, shared), cbind(shared, of_slopes))
  centred[1L, ] <- centred[1L, ] - drop(midpoint %*% centred[-1L, , drop = FALSE])
  centred[, 1L] <- centred[, 1L] - drop(centred[, -1L, drop = FALSE] %*% midpoint)
  `dimnames<-`(centred, rep(list(names(model$coefficients)), 2L))
}

#' @export
sex_title.dimorphia_discriminant <- function(model) {
  name <- c(lda = "Linear", qda = "Quadratic")[[model$method]]
  paste(name, "discriminant of sex from", first_few(names(model$traits)))
}

#' @export
print_estimates.dimorphia_discriminant <- function(model) {
  equation <- model$equation
  if (is.null(equation)) {
    writeLines("Each sex's means and sds. For the equation, use coef().")
    sds <- lapply(model$within, function(covariance) sqrt(diag(covariance)))
    table <- cbind(model$means["F", ], sds$F, model$means["M", ], sds$M)
    print_first_rows(`colnames<-`(signif(table, 4L), c("F mean", "F sd", "M mean", "M sd")))
    return(invisible())
  }
  if (length(equation$coefficients) > most_printed) {
    say(sprintf("Its score has %d terms, which are in `$equation`.", length(model$traits)), NULL)
  } else {
    writeLines(c(equation_lines(equation), ""))
  }
  points <- sprintf("%.3f", round(c(equation$sectioning_point, equation$centroids), 3L) + 0)
  text <- paste(
    "A score above the sectioning point, %s, is male. Females average %s and males %s.",
    "Expect about %s of complete specimens like the reference to be sexed correctly."
  )
  say(
    sprintf(
      text,
      points[[1L]],
      points[[2L]],
      points[[3L]],
      format_accuracy(model$expected_accuracy)
    ),
    NULL
  )
}

#' A percentage that is never rounded to certainty
#' @param x Number.
#' @noRd
format_accuracy <- function(x) {
  if (x > 0.99) "99% or more" else format_percent(x)
}

#' "Score = 0.1 x - 0.2 y + 3", broken between its terms
#' @param equation List from `canonical_equation()`.
#' @noRd
equation_lines <- function(equation) {
  values <- c(equation$coefficients, round(equation$constant, 9L))
  sizes <- vapply(abs(values), format, "", digits = 5L, scientific = 3L)
  terms <- paste0(
    ifelse(values < 0, "- ", "+ "),
    sizes,
    c(paste0(" ", names(values)[-length(values)]), "")
  )
  lines <- paste("Score =", sub("^- ", "-", sub("^[+] ", "", terms[[1L]])))
  for (term in terms[-1L]) {
    last <- length(lines)
    if (nchar(lines[[last]], "width") + nchar(term, "width") < min(getOption("width"), 90L)) {
      lines[[last]] <- paste(lines[[last]], term)
    } else {
      lines <- c(lines, paste("       ", term))
    }
  }
  lines
}

#' @export
summary_tables.dimorphia_discriminant <- function(model) {
  equation <- model$equation
  c(NextMethod(), list(equation = equation, sectioning_point = equation$sectioning_point))
}

#' @export
draw_traits.dimorphia_discriminant <- function(model, male) {
  as.list(as.data.frame(draw_normal(model, male), optional = TRUE))
}

#' A matrix of normal traits, from each sex's `means` and its covariance in `within`
#' @inheritParams draw_traits
#' @noRd
draw_normal <- function(model, male) {
  means <- `rownames<-`(model$means, NULL)[1L + male, , drop = FALSE]
  noise <- `dim<-`(stats::rnorm(length(means)), dim(means))
  deviations <- noise %*% chol(model$within$F)
  if (!identical(model$within$F, model$within$M)) {
    deviations[male, ] <- noise[male, , drop = FALSE] %*% chol(model$within$M)
  }
  means + deviations
}
