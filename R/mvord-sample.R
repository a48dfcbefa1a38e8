#' Read the left side of a formula
#' @param formula Any value.
#' @param data Data frame.
#' @param call Environment or call to name in errors.
#' @return A list of the `responses`, as expressions, and in the long form the `subject` and `trait`.
#' @noRd
read_layout <- function(formula, data, call) {
  check_formula(formula, "MMO2(arc, concavity) ~ 0 + male", call)
  left <- formula[[2L]]
  parts <- if (rlang::is_call(left, c("MMO", "MMO2"))) as.list(left)[-1L]
  if (rlang::is_call(left, "MMO2") && length(parts) > 0L) {
    check_limit(length(parts), "traits", "traits", call)
    return(list(responses = stats::setNames(parts, make.unique(vapply(parts, name_of, "")))))
  }
  if (!length(parts) %in% c(1L, 3L) || ncol(data) < 3L) {
    abort(
      "The left side of {.arg formula} must be {.code MMO2(first, second, ...)} or {.code MMO(score, subject, trait)}.",
      "formula",
      call
    )
  }
  parts <- c(parts, lapply(names(data)[1:2], as.name))
  list(responses = parts[1L], subject = parts[[2L]], trait = parts[[3L]])
}

#' Which row of the data holds each subject's each trait
#' @param layout List from `read_layout()`.
#' @param env Environment of the formula.
#' @param traits Character vector: the fitted traits, or `NULL` to find them.
#' @inheritParams read_layout
#' @return An integer matrix with a row for each subject, and `NA` where there is no row.
#' @noRd
locate_rows <- function(layout, data, env, traits, call) {
  if (is.null(layout$subject)) {
    labels <- list(rownames(data), names(layout$responses))
    return(matrix(seq_len(nrow(data)), nrow(data), length(labels[[2L]]), dimnames = labels))
  }
  subject <- evaluate_column(layout$subject, data, env, call)
  trait <- evaluate_column(layout$trait, data, env, call)
  placed <- which(!is.na(subject) & !is.na(trait) & nzchar(as.character(trait)))
  if (length(placed) < nrow(data)) {
    report_dropped(setdiff(seq_len(nrow(data)), placed), "no subject or no trait")
  }
  subjects <- unique(subject[placed])
  traits <- traits %||% as.character(sort(unique(trait[placed])))
  check_limit(length(traits), "traits", "traits", call)
  column <- match_fitted(trait[placed], factor(traits, traits), name_of(layout$trait), call)
  places <- match(subject[placed], subjects) + (as.integer(column) - 1L) * length(subjects)
  repeated <- anyDuplicated(places)
  if (repeated > 0L) {
    abort(
      "Row {placed[repeated]} repeats a trait of subject {.val {subject[placed[repeated]]}}.",
      "data",
      call
    )
  }
  rows <- matrix(
    NA_integer_,
    length(subjects),
    length(traits),
    dimnames = list(as.character(subjects), traits)
  )
  replace(rows, places, placed)
}

#' Each trait's column of scores, with an element for every row of the data
#' @param rows Matrix from `locate_rows()`.
#' @inheritParams locate_rows
#' @noRd
response_columns <- function(layout, data, env, rows, call) {
  columns <- lapply(layout$responses, evaluate_column, data, env, call)
  if (is.null(layout$subject)) {
    return(columns)
  }
  own <- function(j) replace(columns[[1L]], !seq_len(nrow(data)) %in% rows[, j], NA)
  stats::setNames(lapply(seq_len(ncol(rows)), own), colnames(rows))
}

#' Each trait's scale
#' @param columns List from `response_columns()`.
#' @param given Any value: `response.levels`.
#' @param groups Integer vector from `threshold_groups()`.
#' @inheritParams locate_rows
#' @noRd
response_scales <- function(columns, given, groups, layout, call) {
  given <- scales_for(given, names(columns), "response.levels", call)
  is_long <- !is.null(layout$subject)
  seen <- if (is_long) lapply(columns, function(x) unique(as.character(x[!is.na(x)])))
  one <- function(j) {
    x <- columns[[j]]
    if (is.numeric(x)) {
      x <- c(x, unlist(Filter(is.numeric, columns[groups == groups[[j]]])))
    } else if (is_long && is.factor(x)) {
      # One column holds all the traits' scores, and some traits may have labels of their own.
      foreign <- unlist(seen[!vapply(seen, function(labels) any(labels %in% seen[[j]]), TRUE)])
      x <- factor(x, setdiff(levels(x), foreign), ordered = is.ordered(x))
    }
    score_scale(x, names(columns)[[j]], given[[j]], "response.levels", call)
  }
  stats::setNames(lapply(seq_along(columns), one), names(columns))
}

#' The matrix of codes
#' @param levels Named list of scales.
#' @inheritParams response_scales
#' @inheritParams response_columns
#' @noRd
response_codes <- function(columns, levels, rows, call) {
  codes <- function(j) score_codes(columns[[j]], levels[[j]], names(levels)[[j]], call)[rows[, j]]
  scores <- matrix(
    unlist(lapply(seq_along(levels), codes)),
    ncol = length(levels),
    dimnames = list(NULL, names(levels))
  )
  replace(scores, is.na(scores), 0L)
}

#' Lay out values for the rows of the data as a list: one element for all the traits, or one for each
#' @param values Vector or matrix, or `NULL`.
#' @param shared Flag: do the traits share their rows?
#' @param absent Number for a trait that has no row.
#' @inheritParams response_columns
#' @noRd
by_trait <- function(values, rows, shared, absent = 0) {
  one <- function(j) {
    taken <- cbind(values, deparse.level = 0L)[rows[, j], , drop = FALSE]
    taken[is.na(rows[, j]), ] <- absent
    `rownames<-`(taken, NULL)
  }
  lapply(
    seq_len(
      if (is.null(values)) {
        0L
      } else if (shared) {
        1L
      } else {
        ncol(rows)
      }
    ),
    one
  )
}

#' The values of a row that belong to its subject as a whole
#' @param name String: what they are.
#' @inheritParams by_trait
#' @inheritParams response_columns
#' @noRd
by_subject <- function(values, rows, name, call) {
  values <- cbind(values, deparse.level = 0L)
  first <- rows[cbind(seq_len(nrow(rows)), max.col(!is.na(rows), "first"))]
  present <- which(!is.na(rows) & rows != first)
  if (any(values[rows[present], ] != values[first[row(rows)[present]], ], na.rm = TRUE)) {
    abort("{name} must be the same in all of a subject's rows.", "data", call)
  }
  `rownames<-`(values[first, , drop = FALSE], NULL)
}

#' Add the `offset` argument to the formula's offsets, and give one column for each trait
#' @param offsets List from `by_trait()`.
#' @param given Any value.
#' @param count Whole number of rows in the data.
#' @inheritParams response_columns
#' @noRd
add_offsets <- function(offsets, given, rows, count, call) {
  if (is.null(given)) {
    return(offsets)
  }
  is_sound <- function(x, size) is.numeric(x) && length(x) == size && !any(is.infinite(x))
  if (is_sound(given, count)) {
    given <- by_trait(given, rows, FALSE)
  } else if (
    !is.list(given) ||
      length(given) != ncol(rows) ||
      !all(vapply(given, is_sound, TRUE, nrow(rows)))
  ) {
    abort(
      "An offset must have a number for each row, or be a list with one for each subject for each trait.",
      "argument",
      call
    )
  }
  Map(
    function(own, more) cbind(own + as.double(more)),
    if (length(offsets) > 0L) offsets else list(0),
    given
  )
}

#' The covariates of an error structure, as a frame
#' @inheritParams pairs_used
#' @inheritParams read_layout
#' @noRd
error_frame <- function(structure, data, call) {
  frame <- covariate_frame(if (structure$fixed) ~1 else structure$formula, data, call)
  if (endsWith(structure$name, "general") && ncol(frame) > 0L) {
    if (ncol(frame) > 1L || nlevels(as.factor(frame[[1L]])) > 30L) {
      abort("{.fn {structure$name}} takes one factor, of at most 30 levels.", "formula", call)
    }
    frame[[1L]] <- as.factor(frame[[1L]])
  }
  frame
}

#' The matrix that an error structure depends on: for a general one, a column for each group
#' @param x Model matrix with an intercept.
#' @param part List from `fit_covariates()`.
#' @inheritParams pairs_used
#' @noRd
error_columns <- function(x, part, structure) {
  if (!endsWith(structure$name, "general") || ncol(x) == 1L) {
    return(x)
  }
  x[, 1L] <- 1 - rowSums(x[, -1L, drop = FALSE])
  `colnames<-`(x, paste0(names(part$frame), levels(part$frame[[1L]])))
}

#' Read the sample of [mvord()]
#' @param arguments Environment: the frame of [mvord()].
#' @return A list of the `sample`, what is needed to read new data alike, and the threshold `groups`.
#' @noRd
mvord_sample <- function(arguments) {
  data <- arguments$data
  structure <- arguments$error.structure
  layout <- read_layout(arguments$formula, data, arguments)
  env <- environment(arguments$formula)
  rows <- locate_rows(layout, data, env, NULL, arguments)
  columns <- response_columns(layout, data, env, rows, arguments)
  groups <- threshold_groups(arguments$threshold.constraints, ncol(rows), arguments)
  levels <- response_scales(columns, arguments$response.levels, groups, layout, arguments)
  scores <- response_codes(columns, levels, rows, arguments)
  weights <- subject_weights(arguments$weights.name, data, arguments)

  others <- setdiff(
    names(data),
    unlist(lapply(layout, function(part) all.vars(as.call(c(quote(c), part)))))
  )
  frame <- covariate_frame(
    arguments$formula,
    if ("." %in% all.vars(arguments$formula)) data[others] else data,
    arguments
  )
  errors <- error_frame(structure, data, arguments)
  complete <- is_complete(frame) & is_complete(errors) & !is.na(weights)
  gappy <- unique(rows[scores > 0L & !complete[rows]])
  if (length(gappy) > 0L) {
    report_dropped(sort(gappy), "missing covariates")
  }
  unscored <- which(rowSums(scores > 0L) == 0L)
  if (length(unscored) > 0L) {
    inform(
      paste0(
        "Dropped ",
        length(unscored),
        " of ",
        nrow(rows),
        " subjects for having no score: ",
        first_few(rownames(rows)[unscored]),
        "."
      ),
      "dropped"
    )
  }
  scores[which(!complete[rows] | weights[rows] == 0)] <- 0L
  kept <- which(rowSums(scores > 0L) > 0L)
  check_scores_vary(scores, arguments)

  # From here a row is numbered among those that are used.
  used <- sort(unique(rows[scores > 0L]))
  places <- replace(rows, TRUE, match(rows, used))
  shared <- is.null(layout$subject)
  has_intercept <- function(frame) attr(attr(frame, "terms"), "intercept") == 1L
  covariates <- fit_covariates(frame, used, has_intercept(frame), arguments$contrasts, arguments)
  is_general <- endsWith(structure$name, "general")
  coding <- if (is_general && ncol(errors) > 0L) {
    stats::setNames(list("contr.treatment"), names(errors))
  }
  error_part <- fit_covariates(errors, used, is_general || has_intercept(errors), coding, arguments)
  offsets <- add_offsets(
    by_trait(covariates$offset, places, shared),
    arguments$offset,
    rows,
    nrow(data),
    arguments
  )
  sample <- list(
    scores = scores,
    levels = levels,
    designs = by_trait(covariates$x, places, shared),
    offsets = Map(scored_offset, offsets, seq_along(offsets), list(scores), list(arguments)),
    errors = if (structure$fixed) {
      fixed_errors(structure, ncol(rows), nrow(rows), arguments)
    } else {
      by_subject(
        error_columns(error_part$x, error_part, structure),
        places,
        "The error structure's covariates",
        arguments
      )
    },
    weights = c(by_subject(weights[used], places, "The weights", arguments)),
    ids = rownames(rows)
  )
  covariates$x <- error_part$x <- NULL
  list(
    sample = sample_rows(sample, kept),
    layout = layout,
    covariates = covariates,
    error_part = error_part,
    groups = groups,
    dropped = rownames(rows)[-kept]
  )
}

#' An offset, which may be missing only where its trait is
#' @param offset One-column matrix.
#' @param trait Whole number.
#' @inheritParams check_scores_vary
#' @noRd
scored_offset <- function(offset, trait, scores, call) {
  if (anyNA(offset[scores[, trait] > 0L])) {
    abort(
      "The offset of {.var {colnames(scores)[trait]}} is missing where it has a score.",
      "data",
      call
    )
  }
  replace(offset, is.na(offset), 0)
}

#' @param name Any value: `weights.name`.
#' @inheritParams read_layout
#' @noRd
subject_weights <- function(name, data, call) {
  if (is.null(name)) {
    return(rep(1, nrow(data)))
  }
  if (!rlang::is_string(name) || !nzchar(name)) {
    abort(
      "{.arg weights.name} must be the name of a column, not {describe(name)}.",
      "argument",
      call
    )
  }
  weights <- read_numbers(as.name(name), data, emptyenv(), call = call)
  refuse_rows(
    weights < 0 & !is.na(weights),
    weights,
    "{.var {name}} must not be negative.",
    data,
    call
  )
  check_magnitudes(stats::setNames(list(weights), name), call)
  weights
}
