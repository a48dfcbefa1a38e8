#' Predictions from a mixed model
#'
#' Offsets are applied, whether they are in the formula or were given as `offset`. For new data, their
#' variables must be among its columns.
#'
#' Standard errors take the variance parameters as known. They include the uncertainty of each random
#' effect that is used, but not the scatter of a new level or of a new observation. For that, use
#' [simulate.dimorphia_mixed()].
#'
#' @param object A fit from [lmer()] or [glmer()].
#' @param newdata Data frame, or `NULL` for the rows that were fitted.
#' @param re.form The random effects to use: `NULL` for all, `NA` or `~0` for none, or a formula of
#'   some of the model's terms, such as `~ (1 | site)`.
#' @param random.only Flag: leave out the fixed effects and the offset?
#' @param type String: `"link"` for the linear predictor, or `"response"` for the mean.
#' @param allow.new.levels Flag: give a level that was not fitted an effect of zero? If not, it is an error.
#' @param na.action Function, for rows of `newdata` with missing values. By default they give `NA`.
#' @param se.fit Flag: give standard errors too?
#' @param ... Must be empty.
#' @return A named vector, or with `se.fit` a list of `fit` and `se.fit`.
#' @examples
#' fit <- lmer(distance ~ age + (1 | Subject), nlme::Orthodont)
#' predict(fit, data.frame(age = 16, Subject = "M01"), se.fit = TRUE)
#' predict(fit, data.frame(age = 16), re.form = NA)
#' @export
predict.dimorphia_mixed <- function(
  object,
  newdata = NULL,
  re.form = NULL,
  random.only = FALSE,
  type = c("link", "response"),
  allow.new.levels = FALSE,
  na.action = stats::na.pass,
  se.fit = FALSE,
  ...
) {
  check_no_dots(...)
  type <- match_choice(type, "type", c("link", "response"))
  used <- chosen_terms(object, re.form)
  rows <- mixed_rows(
    object,
    newdata,
    used,
    check_flag(allow.new.levels, "allow.new.levels"),
    !check_flag(random.only, "random.only")
  )
  eta <- linear_predictor(object, rows, used)
  family <- family(object)
  results <- list(fit = if (type == "link") eta else family$linkinv(eta))
  if (check_flag(se.fit, "se.fit")) {
    results$se.fit <- sqrt(prediction_variances(object, rows, used, !is.na(eta)))
    results$se.fit <- results$se.fit * if (type == "link") 1 else abs(family$mu.eta(eta))
  }
  results <- lapply(results, function(values) {
    if (is.null(newdata)) {
      return(by_row(object, values))
    }
    values <- match.fun(na.action)(stats::setNames(values, rownames(newdata)))
    stats::napredict(attr(values, "na.action"), c(values))
  })
  if (se.fit) results else results$fit
}

#' The places of the random terms that `re.form` names
#' @param fit A mixed model.
#' @noRd
chosen_terms <- function(fit, re.form) {
  if (is.null(re.form)) {
    return(seq_along(fit$random))
  }
  if (!inherits(re.form, "formula")) {
    if (length(re.form) != 1L || !is.na(re.form)) {
      abort(
        "argument",
        "{.arg re.form} must be {.code NULL}, {.code NA} or a formula, not {describe(re.form)}."
      )
    }
    return(integer())
  }
  unique(match_bars(formula_bars(re.form), lapply(fit$random, `[[`, "bar")))
}

#' @param rows List from `mixed_rows()`.
#' @inheritParams mixed_rows
#' @noRd
linear_predictor <- function(fit, rows, used) {
  eta <- as.vector(rows$x %*% fit$beta) + rows$offset
  for (j in used) {
    term <- rows$terms[[j]]
    effects <- rbind(matrix(fit$effects[[j]], ncol = ncol(term$z)), 0)
    eta <- eta +
      .rowSums(term$z * effects[pmin(term$level, nrow(effects)), ], length(eta), ncol(effects))
  }
  eta
}

#' The variance of each row's linear predictor
#' @param complete Logical vector: the rows that have a prediction.
#' @inheritParams linear_predictor
#' @noRd
prediction_variances <- function(fit, rows, used, complete) {
  if (length(used) == 0L || !any(complete)) {
    return(ifelse(complete, rowSums((rows$x %*% fit$covariance) * rows$x), NA_real_))
  }
  # The rows join the model with no weight, so that its factor covers each pair of levels they use.
  count <- sum(complete)
  model <- core_model(fit)
  model$x <- rbind(model$x, rows$x[complete, , drop = FALSE])
  levels <- lapply(fit$groups, function(group) rep(1L, count))
  for (j in seq_along(fit$random)) {
    z <- matrix(0, count, ncol(fit$random[[j]]$z))
    if (j %in% used) {
      level <- rows$terms[[j]]$level[complete]
      is_fitted <- level <= nlevels(fit$groups[[names(fit$random)[[j]]]])
      z <- rows$terms[[j]]$z[complete, , drop = FALSE] * is_fitted
      levels[[names(fit$random)[[j]]]] <- ifelse(is_fitted, level, 1L)
    }
    model$terms[[j]]$z <- rbind(model$terms[[j]]$z, z)
  }
  model$groups <- unname(Map(function(fitted, new) c(as.integer(fitted), new), fit$groups, levels))
  for (name in c("y", "weights", "offset")) {
    model[[name]] <- c(model[[name]], double(count))
  }
  variances <- rep(NA_real_, length(complete))
  variances[complete] <- utils::tail(inspect_mixed(fit, model)$row_variances, count)
  variances
}
