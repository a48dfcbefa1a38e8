#' Read the specimens of each measurement
#' @inheritParams allometry
#' @param distorted,group Quosures, or `NULL`.
#' @return A named list with, for each measurement, its `formula`, `labels` and `notes`, and what `keep_rows()` gives.
#' @noRd
allometry_samples <- function(formula, data, distorted, group, log, screen) {
  size <- formula[[3L]]
  if (has_several_terms(size) || length(all.vars(size)) == 0L) {
    abort(
      "formula",
      "The right side of {.arg formula} must be one measure of size.",
      i = "Give sexes or species as {.arg group}, and put arithmetic inside {.fn I}."
    )
  }
  if (
    log &&
      any(c("log", "log10", "log2", "log1p") %in% setdiff(all.names(formula), all.vars(formula)))
  ) {
    abort(
      "formula",
      "{.arg formula} takes a logarithm, which would then be taken again.",
      i = "Remove it, or add {.code log = FALSE}."
    )
  }
  responses <- listed_parts(formula[[2L]])
  check_limit(length(responses), "measurements", "measurements")
  labels <- ifelse(
    nzchar(rlang::names2(responses)),
    names(responses),
    vapply(responses, name_of, "")
  )
  flags <- read_flag_columns(distorted, data, length(responses))
  read <- function(variables, kinds) {
    read_columns(variables, data, environment(formula), kinds, screen)
  }
  kind <- if (log) "size" else "number"
  shared <- read(c(x = size, group = group), c(kind, "group"))
  check_limit(nlevels(shared$data$group), "groups", "groups")

  one <- function(response, label, flags) {
    sample <- shared
    sample$data$y <- read(list(y = response), kind)$data$y
    sample$data$distorted <- flags
    is_measured <- !is.na(sample$data$x + sample$data$y)
    if (anyNA(flags[is_measured]) && all(flags[is_measured], na.rm = TRUE)) {
      abort(
        "data",
        "{.arg distorted} marks no specimen of {.var {label}} as undistorted, and is missing for some.",
        i = "If a blank means undistorted, write {.code FALSE} or 0 there."
      )
    }
    fault <- paste0("missing values", if (length(responses) > 1L) paste(", for", label))
    sample <- keep_rows(sample, usable_rows(stats::setNames(list(has_gaps(sample$data)), fault)))
    rownames(sample$data) <- NULL
    sample$labels <- c(x = name_of(size), y = label)
    sample$notes <- c(character(), if (screen) sample_repeats(sample, data))
    if (log) {
      sample$data$x <- log10(sample$data$x)
      sample$data$y <- log10(sample$data$y)
    }
    if (screen) {
      screen_line(sample, log)
    }
    c(sample, list(formula = `[[<-`(formula, 2L, response), group = sample$blueprint$group$label))
  }
  stats::setNames(Map(one, responses, labels, flags), make.unique(labels))
}

#' Refuse a slip in either measurement, judged by the other
#'
#' Distortion can change a measurement as much, so a distorted specimen is judged only by its size. One that is
#' small or large in both measurements lies on the line.
#'
#' @param sample List from `keep_rows()`, on the scale of the line, with its `labels`.
#' @inheritParams allometry
#' @noRd
screen_line <- function(sample, log) {
  data <- sample$data
  centre <- function(x) {
    if (is.null(data$group)) x - mean(x) else x - stats::ave(x, data$group, FUN = stats::median)
  }
  x <- centre(data$x)
  y <- centre(data$y)
  sound <- if (all(data$distorted)) 1 else c(1, NA)[1L + data$distorted]
  excess <- cbind(x = find_slips(x * sound, y, TRUE), y = find_slips(y * sound, x, TRUE))
  if (anyNA(sound)) {
    alone <- find_slips(x, NULL, TRUE)
    is_odd <- alone != 0 & abs(y) < abs(x) / 2 & find_slips(x, y, TRUE) != 0
    excess[is_odd, "x"] <- alone[is_odd]
  }
  excess[excess[, "x"] * excess[, "y"] > 0, ] <- 0
  # Where both are out of line, the one that is further from its own centre has slipped.
  axis <- if (sum(abs(x * excess[, "x"])) > sum(abs(y * excess[, "y"]))) "x" else "y"
  values <- function() if (log) signif(10^data[[axis]], 10L) else data[[axis]]
  refuse_slips(values(), excess[, axis], sample$labels[[axis]], sample$rows)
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
read_flag_columns <- function(distorted, data, count) {
  if (is.null(distorted)) {
    return(list(logical(nrow(data))))
  }
  read <- function(part) {
    variable <- rlang::quo_set_expr(distorted, part)
    values <- tryCatch(rlang::eval_tidy(variable, data), error = function(error) {
      read_column(variable, data, NULL)
    })
    if (is.character(values) && length(values) != nrow(data)) {
      return(read_columns(rlang::syms(rlang::set_names(values)), data, baseenv())$data)
    }
    if (is.matrix(values)) {
      asplit(values, 2L)
    } else if (is.list(values)) {
      values
    } else {
      list(values)
    }
  }
  # cbind() itself would turn factors into their codes.
  columns <- unlist(lapply(listed_parts(rlang::quo_get_expr(distorted)), read), recursive = FALSE)
  if (!length(columns) %in% c(1L, count)) {
    abort(
      "argument",
      "{.arg distorted} must have one column, or one for each of the {count} measurements."
    )
  }
  lapply(columns, function(values) read_distorted(plain_column(values), nrow(data)))
}

distortion_words <- list(
  yes = c("true", "t", "yes", "y", "1", "distorted"),
  no = c("false", "f", "no", "n", "0", "undistorted"),
  unknown = c("", "na", "?")
)

#' @param values Vector.
#' @param count Whole number of rows.
#' @noRd
read_distorted <- function(values, count) {
  if (!is.atomic(values) || !length(values) %in% c(1L, count)) {
    abort("argument", "{.arg distorted} must have one value for each row of the data.")
  }
  if (!is.logical(values)) {
    words <- label_key(values)
    unreadable <- !is.na(values) & !words %in% unlist(distortion_words)
    rule <- c(
      "{.arg distorted} must be {.code TRUE} or {.code FALSE}, 1 or 0, or yes or no.",
      i = "A comparison will do, as in {.code distorted = state == \"crushed\"}."
    )
    refuse_rows(unreadable, values, rule)
    values <- ifelse(
      is.na(values) | words %in% distortion_words$unknown,
      NA,
      words %in% distortion_words$yes
    )
  }
  rep_len(as.vector(values), count)
}

#' Check that each line has the specimens that it needs
#' @inheritParams new_allometry
#' @noRd
check_lines <- function(fit) {
  data <- fit$data
  if (fit$shift && (fit$method != "mixed" || !has_both_kinds(fit))) {
    abort(
      "argument",
      "{.arg shift} needs the default method, and both distorted and undistorted specimens."
    )
  }
  if (fit$common_slope && is.null(data$group)) {
    abort("argument", "{.arg common_slope} needs a {.arg group}.")
  }
  is_axis <- fit$method != "mixed"
  used <- if (is_axis && has_both_kinds(fit)) !data$distorted else rep(TRUE, nrow(data))
  kind <- if (all(used)) "specimens" else "undistorted specimens"
  if (nlevels(data$group) == 0L || (!is_axis && fit$common_slope)) {
    return(check_line(fit, which(used), kind))
  }
  members <- split(which(used), data$group[used])
  Map(check_line, list(fit), members, sprintf("%s in group \"%s\"", kind, names(members)))
}

#' @param rows Integer vector: the specimens of one line.
#' @param kind String that describes them.
#' @inheritParams new_allometry
#' @noRd
check_line <- function(fit, rows, kind) {
  if (length(rows) < 3L) {
    abort(
      "data",
      "A line for {.var {fit$labels[['y']]}} needs at least 3 {kind}, not {length(rows)}."
    )
  }
  is_axis <- fit$method != "mixed"
  for (axis in c("x", if (is_axis) "y")) {
    if (all(fit$data[[axis]][rows] == fit$data[[axis]][[rows[[1L]]]])) {
      abort(
        "data",
        "{.var {fit$labels[[axis]]}} is the same in all {kind}, so there is no slope to fit."
      )
    }
  }
  strength <- if (is_axis) abs(stats::cor(fit$data$x[rows], fit$data$y[rows])) else 0.5
  if (strength < 1e-13 || strength > 1 - 1e-13) {
    abort("data", "{.var {fit$labels}} are uncorrelated or exactly in line in the {kind}.")
  }
}
