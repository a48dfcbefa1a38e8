#' Read the specimens of each measurement
#' @inheritParams allometry
#' @param distorted,group Quosures.
#' @param call Environment or call to name in errors.
#' @return A named list with, for each measurement, its `formula`, `labels` and what `drop_missing()` gives.
#' @noRd
allometry_samples <- function(formula, data, distorted, group, log, call) {
  check_formula(formula, "snout ~ skull", call)
  check_data(data, call = call)
  size <- formula[[3L]]
  if (rlang::is_call(size, c("+", "*", ":", "|", "-", "/", "^")) || length(all.vars(size)) == 0L) {
    abort(
      c(
        "The right side of {.arg formula} must be one measure of size.",
        i = "Give sexes or species as {.arg group}, and put arithmetic inside {.fn I}."
      ),
      "formula",
      call
    )
  }
  if (
    log &&
      any(c("log", "log10", "log2", "log1p") %in% setdiff(all.names(formula), all.vars(formula)))
  ) {
    abort(
      c(
        "{.arg formula} takes a logarithm, which would then be taken again.",
        i = "Remove it, or add {.code log = FALSE}."
      ),
      "formula",
      call
    )
  }
  read <- function(expression) {
    values <- read_numbers(expression, data, environment(formula), positive = log, call = call)
    check_magnitudes(stats::setNames(list(values), name_of(expression)), call)
    if (log) log10(values) else values
  }
  responses <- listed_parts(formula[[2L]])
  check_limit(length(responses), "measurements", "measurements", call)
  flags <- read_flag_columns(distorted, data, length(responses), call)
  shared <- list(x = read(size), group = read_group(group, data, call))

  one <- function(response, label, flags) {
    columns <- Filter(Negate(is.null), c(shared, list(y = read(response), distorted = flags)))
    measured <- !is.na(columns$x) & !is.na(columns$y)
    if (anyNA(flags[measured]) && all(flags[measured], na.rm = TRUE)) {
      abort(
        c(
          "{.arg distorted} marks no specimen of {.var {label}} as undistorted, and is missing for some.",
          i = "If a blank means undistorted, write {.code FALSE} or 0 there."
        ),
        "data",
        call
      )
    }
    sample <- drop_missing(
      columns,
      lacking = if (length(responses) > 1L) paste0("missing values, for ", label)
    )
    if (!is.null(shared$group)) {
      sample$data$group <- droplevels(sample$data$group)
    }
    formula[[2L]] <- response
    c(
      sample,
      list(
        formula = formula,
        labels = c(x = name_of(size), y = label),
        group = rlang::quo_get_expr(group)
      )
    )
  }
  labels <- ifelse(
    nzchar(rlang::names2(responses)),
    names(responses),
    vapply(responses, name_of, "")
  )
  stats::setNames(Map(one, responses, labels, flags), make.unique(labels))
}

#' The arguments of `cbind()`, or else the one expression
#' @param expression Name, call or constant.
#' @noRd
listed_parts <- function(expression) {
  if (rlang::is_call(expression, "cbind") && length(expression) > 1L) {
    as.list(expression)[-1L]
  } else {
    list(expression)
  }
}

#' A list of one logical vector for each measurement
#' @param count Whole number of measurements.
#' @inheritParams allometry_samples
#' @noRd
read_flag_columns <- function(distorted, data, count, call) {
  # cbind() itself would turn factors into their codes.
  parts <- lapply(
    listed_parts(rlang::quo_get_expr(distorted)),
    rlang::new_quosure,
    rlang::quo_get_env(distorted)
  )
  columns <- unlist(lapply(parts, evaluate_given, data, call), recursive = FALSE)
  if (!length(columns) %in% c(1L, count)) {
    abort(
      "{.arg distorted} must have one column, or one for each of the {count} measurements.",
      "argument",
      call
    )
  }
  lapply(columns, function(values) read_distorted(values %||% FALSE, nrow(data), call))
}

distortion_words <- list(
  yes = c("true", "t", "yes", "y", "1", "distorted"),
  no = c("false", "f", "no", "n", "0", "undistorted"),
  unknown = c("", "na", "?")
)

#' @param values Vector.
#' @param count Whole number of rows.
#' @inheritParams allometry_samples
#' @noRd
read_distorted <- function(values, count, call) {
  if (!is.atomic(values) || !length(values) %in% c(1L, count)) {
    abort("{.arg distorted} must have one value for each row of the data.", "argument", call)
  }
  if (!is.logical(values)) {
    words <- tidy_label(values)
    unreadable <- !is.na(values) & !words %in% unlist(distortion_words)
    if (any(unreadable)) {
      abort(
        c(
          "{.arg distorted} must be {.code TRUE} or {.code FALSE}, 1 or 0, or yes or no.",
          x = "{rows_are(values, unreadable)}.",
          i = "A comparison will do, as in {.code distorted = state == \"crushed\"}."
        ),
        "data",
        call
      )
    }
    values <- ifelse(
      is.na(values) | words %in% distortion_words$unknown,
      NA,
      words %in% distortion_words$yes
    )
  }
  rep_len(as.vector(values), count)
}

#' The groups as a factor, or `NULL`. Labels that are all sexes go through the one reader of those
#' @inheritParams allometry_samples
#' @noRd
read_group <- function(group, data, call) {
  columns <- evaluate_given(group, data, call)
  values <- columns[[1L]]
  if (is.null(values)) {
    return(NULL)
  }
  if (length(columns) > 1L || !is.atomic(values) || length(values) != nrow(data)) {
    abort(
      "{.arg group} must be one column, with a value for each row of the data.",
      "argument",
      call
    )
  }
  words <- tidy_label(values)
  if (all(is.na(values) | words %in% c(names(sex_words), sex_signs, unknown_sex_words))) {
    return(factor(read_sex(values, call = call)))
  }
  # Labels that differ only in case or stray spaces are one group, under the first spelling met.
  words[is.na(values) | !nzchar(words)] <- NA
  order <- order(values)
  known <- unique(words[order][!is.na(words[order])])
  check_limit(length(known), "groups", "groups", call)
  factor(words, known, trimws(as.character(values))[match(known, words)])
}

#' Check that each line has the specimens that it needs
#' @inheritParams new_allometry
#' @noRd
check_lines <- function(fit, call) {
  data <- fit$data
  if (fit$shift && (fit$method != "mixed" || !has_both_kinds(fit))) {
    abort(
      "{.arg shift} needs the default method, and both distorted and undistorted specimens.",
      "argument",
      call
    )
  }
  if (fit$common_slope && is.null(data$group)) {
    abort("{.arg common_slope} needs a {.arg group}.", "argument", call)
  }
  is_axis <- fit$method != "mixed"
  used <- if (is_axis && has_both_kinds(fit)) !data$distorted else rep(TRUE, nrow(data))
  kind <- if (all(used)) "specimens" else "undistorted specimens"
  if (nlevels(data$group) == 0L || (!is_axis && fit$common_slope)) {
    return(check_line(fit, which(used), kind, call))
  }
  members <- split(which(used), data$group[used])
  Map(
    check_line,
    list(fit),
    members,
    paste0(kind, " in group \"", names(members), "\""),
    list(call)
  )
}

#' @param rows Integer vector: the specimens of one line.
#' @param kind String that describes them.
#' @inheritParams new_allometry
#' @noRd
check_line <- function(fit, rows, kind, call) {
  if (length(rows) < 3L) {
    abort(
      "A line for {.var {fit$labels[['y']]}} needs at least 3 {kind}, not {length(rows)}.",
      "data",
      call
    )
  }
  is_axis <- fit$method != "mixed"
  for (axis in c("x", if (is_axis) "y")) {
    if (all(fit$data[[axis]][rows] == fit$data[[axis]][[rows[[1L]]]])) {
      abort(
        "{.var {fit$labels[[axis]]}} is the same in all {kind}, so there is no slope to fit.",
        "data",
        call
      )
    }
  }
  strength <- if (is_axis) abs(stats::cor(fit$data$x[rows], fit$data$y[rows])) else 0.5
  if (strength < 1e-13 || strength > 1 - 1e-13) {
    abort("{.var {fit$labels}} are uncorrelated or exactly in line in the {kind}.", "data", call)
  }
}
