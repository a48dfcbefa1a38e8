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
    !random.only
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
#' @param re.form Any value.
#' @param call Environment or call to name in errors.
#' @noRd
chosen_terms <- function(fit, re.form, call = parent.frame()) {
  if (is.null(re.form)) {
    return(seq_along(fit$random))
  }
  if (!inherits(re.form, "formula")) {
    if (length(re.form) != 1L || !is.na(re.form)) {
      abort(
        "{.arg re.form} must be {.code NULL}, {.code NA} or a formula, not {describe(re.form)}.",
        "argument",
        call
      )
    }
    return(integer())
  }
  # (1 + x | a:b) is (x | b:a).
  meaning <- function(bar) {
    left <- attributes(stats::terms(eval(call("~", bar[[2L]]))))
    toString(c(left$intercept, sort(left$term.labels), "|", sort(all.vars(bar[[3L]]))))
  }
  bars <- separate_bars(re.form[[length(re.form)]], call)$bars
  places <- match(
    vapply(bars, meaning, ""),
    vapply(fit$random, function(term) meaning(term$bar), "")
  )
  if (anyNA(places)) {
    abort(
      c(
        "{.code ({deparse1(bars[is.na(places)][[1]])})} is not a term of the model.",
        i = "Its terms are {.code {term_labels(fit)}}."
      ),
      "argument",
      call
    )
  }
  unique(places)
}

#' The design of the fitted rows or of new ones
#' @inheritParams chosen_terms
#' @inheritParams predict.dimorphia_mixed
#' @param used Integer vector: the random terms that are needed.
#' @param with_fixed Flag: are the fixed effects needed?
#' @return A list of `x`, `offset` and, for each term used, `z` and each row's `level`. New levels are
#'   numbered after the fitted ones.
#' @noRd
mixed_rows <- function(
  fit,
  newdata,
  used,
  allow.new.levels,
  with_fixed = TRUE,
  call = parent.frame()
) {
  if (!is.null(newdata)) {
    newdata <- if (is.list(newdata) && !is.data.frame(newdata)) list2DF(newdata) else newdata
    check_data(newdata, "newdata", call)
  }
  count <- if (is.null(newdata)) length(fit$y) else nrow(newdata)
  rows <- if (!with_fixed) {
    list(x = matrix(0, count, length(fit$beta)), offset = double(count))
  } else if (is.null(newdata)) {
    fit[c("x", "offset")]
  } else {
    new_fixed_rows(fit, newdata, call)
  }
  rows$terms <- vector("list", length(fit$random))
  for (j in used) {
    term <- fit$random[[j]]
    group <- fit$groups[[names(fit$random)[[j]]]]
    rows$terms[[j]] <- if (is.null(newdata)) {
      list(z = term$z, level = as.integer(group))
    } else {
      frame <- replay_frame(term$terms, fit, newdata, call)
      list(
        z = stats::model.matrix(attr(frame, "terms"), frame, attr(term$z, "contrasts")),
        level = new_levels(term$bar[[3L]], group, fit, newdata, allow.new.levels, call)
      )
    }
  }
  rows
}

#' @inheritParams mixed_rows
#' @noRd
new_fixed_rows <- function(fit, newdata, call) {
  frame <- replay_frame(stats::delete.response(fit$fixed), fit, newdata, call)
  x <- stats::model.matrix(attr(frame, "terms"), frame, attr(fit$x, "contrasts"))
  dropped <- attr(fit$x, "col.dropped")
  offset <- (stats::model.offset(frame) %||% 0) + replay_argument(fit, "offset", newdata, 0, call)
  list(x = if (is.null(dropped)) x else x[, -dropped, drop = FALSE], offset = offset)
}

#' Evaluate the variables of some terms on new data, with the fitted bases and levels
#' @param terms Terms object: one part of the model.
#' @param keep_levels Flag: must factors have only the levels that were fitted?
#' @inheritParams mixed_rows
#' @noRd
replay_frame <- function(terms, fit, newdata, call, keep_levels = TRUE) {
  terms <- replayable(terms, fit$frame)
  for (name in setdiff(all.vars(attr(terms, "predvars")), names(newdata))) {
    found <- get0(name, environment(terms))
    if (is.null(found) || is.function(found) || NROW(found) >= length(fit$y)) {
      hint <- if (!keep_levels) {
        c(i = "To predict without random effects, use {.code re.form = NA}.")
      }
      abort_unknown_column(name, newdata, call, hint)
    }
  }
  frame <- withCallingHandlers(
    stats::model.frame(terms, newdata, na.action = stats::na.pass),
    simpleError = function(error) explain_frame_error(error, terms, newdata, call)
  )
  for (name in if (keep_levels) names(frame)) {
    frame[[name]] <- match_fitted(frame[[name]], fit$frame[[name]], name, call)
  }
  frame
}

#' Give a new column the type and levels of the fitted one
#' @param new,fitted Vectors or matrices.
#' @param name String: the column's name.
#' @inheritParams mixed_rows
#' @noRd
match_fitted <- function(new, fitted, name, call) {
  if (!is.factor(fitted) && !is.character(fitted) && !is.logical(fitted)) {
    if (!inherits(fitted, c("Date", "POSIXct", "difftime"))) {
      check_numeric(new, name, call)
    }
    return(if (is.logical(new)) new + 0 else new)
  }
  known <- if (is.logical(fitted)) c("FALSE", "TRUE") else levels(as.factor(fitted))
  unknown <- setdiff(as.character(new[!is.na(new)]), known)
  if (length(unknown) > 0L) {
    abort(
      c(
        "{.var {name}} has a level that the model was not fitted with: {first_few(unknown, quote = TRUE)}.",
        i = "Its levels are {first_few(known, quote = TRUE)}."
      ),
      "new_level",
      call
    )
  }
  factor(as.character(new), known)
}

#' Evaluate the `offset` or `weights` of the fitting call on new data
#' @param name String: the argument's name.
#' @param default Number, for a fit that had no such argument.
#' @inheritParams mixed_rows
#' @noRd
replay_argument <- function(fit, name, newdata, default, call) {
  fitted <- fit$frame[[paste0("(", name, ")")]]
  if (is.null(fitted)) {
    return(rep(default, nrow(newdata)))
  }
  expression <- fit$call[[name]]
  if (
    any(all.vars(expression) %in% names(newdata)) &&
      !any(c("$", "[[", "[") %in% all.names(expression))
  ) {
    return(read_numbers(expression, newdata, environment(fit$formula), call = call))
  }
  # A vector from outside the data belongs to the fitted rows alone.
  shared <- intersect(names(newdata), names(fit$frame))
  if (
    nrow(newdata) == length(fitted) &&
      identical(as.list(newdata)[shared], as.list(fit$frame)[shared])
  ) {
    return(fitted)
  }
  abort(
    c(
      "Can't work out the model's {.arg {name}} for {.arg newdata}.",
      i = "Fit with {.arg {name}} written in terms of columns, and give {.arg newdata} those columns."
    ),
    "data",
    call
  )
}

#' Each new row's level of a grouping factor
#' @param expression Name or call: the right side of a bar.
#' @param group Factor: the fitted one.
#' @inheritParams mixed_rows
#' @noRd
new_levels <- function(expression, group, fit, newdata, allow.new.levels, call) {
  terms <- stats::terms(eval(call("~", expression), environment(fit$formula)))
  frame <- replay_frame(terms, fit, newdata, call, keep_levels = FALSE)
  # Group the new rows together with one fitted row of each level, so that no label is compared.
  known <- match(seq_len(nlevels(group)), as.integer(group))
  join <- function(fitted, new) {
    if (is.numeric(fitted) && is.numeric(new)) {
      c(fitted[known], new)
    } else {
      c(as.character(fitted[known]), as.character(new))
    }
  }
  joint <- grouping_factor(expression, Map(join, fit$frame[names(frame)], frame), call)
  codes <- as.integer(joint)
  levels <- match(codes, unique(codes[!is.na(codes)]))[-seq_along(known)]
  unknown <- unique(as.character(joint[-seq_along(known)][which(levels > length(known))]))
  if (length(unknown) > 0L && !allow.new.levels) {
    abort(
      c(
        "{.var {name_of(expression)}} has new levels: {first_few(unknown, quote = TRUE)}.",
        i = "To give them an effect of zero, use {.code allow.new.levels = TRUE}."
      ),
      "new_level",
      call
    )
  }
  if (allow.new.levels) {
    levels[is.na(levels)] <- max(levels, length(known), na.rm = TRUE) + seq_len(sum(is.na(levels)))
  }
  levels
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
