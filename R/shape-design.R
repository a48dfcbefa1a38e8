#' Read a formula in what is known of the specimens
#' @param is_known Logical vector: whether each specimen has whatever else the analysis needs.
#' @inheritParams shape_anova
#' @return A list of the usable `rows`, their model matrix `x`, its `terms`, each row's unit in the `groupings`, those
#'   with fewer units first, and `notes` on the data.
#' @noRd
shape_design <- function(shapes, formula, screen, is_known = TRUE) {
  check_limit(length(all.names(formula)), "formula", "names and operations")
  data <- formula_table(shapes, formula)
  bars <- grouping_variables(formula)
  sample <- read_frame(
    if (length(bars) > 0L) reformulas::subbars(formula) else formula,
    data,
    screen
  )
  terms <- attr(sample$data, "terms")
  if (!is.null(attr(terms, "offset")) || attr(terms, "response") > 0L) {
    abort("formula", "The formula needs one or more terms, and no offset or response.")
  }
  if (length(bars) > 0L) {
    terms <- read_terms(`[[<-`(formula, 2L, reformulas::nobars(formula[[2L]])), data = data)
  }
  for (name in names(Filter(function(x) is.character(x) || is.factor(x), sample$data))) {
    is_term <- name %in% names(term_variables(terms))
    if (is_term) {
      check_not_misread(sample$data[[name]], name)
    }
    sample$data[[name]] <- read_groups(sample$data[[name]], is_term)
  }
  rows <- usable_rows(list("missing values" = has_gaps(sample$data), "no group" = !is_known))
  sample <- keep_rows(sample, rows)
  check_testable(length(rows))
  groupings <- Map(grouping_units, bars, names(bars), MoreArgs = list(frame = sample$data))
  x <- design_matrix(`attr<-`(terms, "intercept", 1L), sample$data, NULL)
  if (screen) {
    for (name in names(Filter(is_plain_number, data[names(data) %in% all.vars(terms)]))) {
      screen_slips(as.matrix(data[rows, name, drop = FALSE]), rows)
    }
    screen_specimens(shapes, rows, data, FALSE, c(sample$data, groupings))
  }
  list(
    x = x,
    rows = rows,
    terms = attr(terms, "term.labels"),
    groupings = groupings[order(vapply(groupings, max, 1L))],
    notes = c(attr(data, "order"), dropped_note(length(sample$dropped)))
  )
}

#' What is known of the specimens, with any vector that a formula finds outside that
#' @inheritParams shape_anova
#' @noRd
formula_table <- function(shapes, formula) {
  data <- specimen_table(shapes)
  notes <- attr(data, "order")
  for (name in setdiff(free_names(formula), names(data))) {
    values <- get0(name, environment(formula))
    if (is.atomic(values) && is.null(dim(values)) && length(values) >= nrow(data)) {
      data[[name]] <- by_specimen(values, list(names(values)), name, shapes)
      notes <- c(notes, attr(data[[name]], "order"))
    }
  }
  check_size_use(all.vars(formula), data, shapes)
  if ("size" %in% all.vars(formula) && !isTRUE(all.equal(unname(data$size), shapes$size))) {
    inform("`size` is the data's own column, not the centroid size.", "own_size")
  }
  structure(data, order = notes)
}

#' For each grouping such as `(1 | family)`, the names of its columns in the model frame
#' @inheritParams shape_anova
#' @noRd
grouping_variables <- function(formula) {
  if (!any(c("|", "||") %in% all.names(formula))) {
    return(list())
  }
  bars <- reformulas::findbars(formula)
  for (bar in bars) {
    if (!identical(bar[[2L]], 1) && !identical(bar[[2L]], 1L)) {
      abort(
        "formula",
        "A grouping must be written as {.code (1 | group)}, not as {.code ({deparse1(bar)})}.",
        i = "For an effect that differs between blocks, use {.code (1 | block/treatment)}."
      )
    }
  }
  variables <- function(bar) {
    names(term_variables(read_terms(stats::as.formula(call("~", bar[[3L]])))))
  }
  stats::setNames(lapply(bars, variables), vapply(bars, function(bar) name_of(bar[[3L]]), ""))
}

#' Each row's unit, from 1
#' @param columns Character vector.
#' @param name String: the grouping.
#' @param frame Data frame.
#' @noRd
grouping_units <- function(columns, name, frame) {
  keys <- row_keys(frame[columns])
  units <- match(keys, unique(keys))
  if (max(units) == 1L || max(units) == length(units)) {
    abort(
      "data",
      "{.var {name}} must have two or more units, and some unit must have two or more specimens.",
      x = "It has {max(units)} for {length(units)} specimens."
    )
  }
  check_limit(max(units), "units", "units in a grouping")
  units
}

#' The design of an analysis of some groups
#' @param groups List of factors, with a value for each specimen.
#' @param covariates One-sided formula, or `NULL`.
#' @inheritParams shape_anova
#' @return A design, as from `shape_design()`, whose `x` has only the covariates, centred. It has the `groups` too.
#' @noRd
grouped_design <- function(shapes, groups, covariates, screen) {
  if (!is.null(covariates)) {
    check_formula(covariates, "~ log(size)")
    if (length(grouping_variables(covariates)) > 0L) {
      abort(
        "formula",
        "{.arg covariates} can't hold a grouping such as {.code (1 | family)}.",
        i = "Average each unit with {.fn mean_shapes}, or give a block as an ordinary covariate."
      )
    }
  }
  is_known <- stats::complete.cases(groups)
  design <- shape_design(shapes, covariates %||% ~1, check_flag(screen, "screen"), is_known)
  design$x <- scale(design$x[, -1L, drop = FALSE], scale = FALSE)
  design$groups <- lapply(groups, function(own) droplevels(own[design$rows]))
  design$notes <- c(unlist(lapply(unname(groups), attr, "order")), design$notes)
  design$adjusted <- if (ncol(design$x) > 0L) {
    paste(", after allowing for", first_few(design$terms))
  } else {
    ""
  }
  design
}

#' @param groups Factor with no gaps.
#' @param fewest,least Whole numbers: the groups that there must be, and the specimens in each.
#' @noRd
check_group_sizes <- function(groups, fewest, least) {
  if (nlevels(groups) < fewest) {
    abort("data", "This needs {fewest} or more groups, not {nlevels(groups)}.")
  }
  check_limit(nlevels(groups), "groups", "groups")
  small <- levels(groups)[tabulate(groups, nlevels(groups)) < least]
  if (length(small) > 0L) {
    abort(
      "data",
      "Each group needs {least} or more specimens.",
      x = "See {first_few(small, quote = TRUE)}.",
      i = "To leave a group out, make it {.code NA}."
    )
  }
}

#' @param groups Factor.
#' @param name String: the argument's name.
#' @noRd
check_two_groups <- function(groups, name) {
  if (nlevels(groups) != 2L) {
    abort(
      "argument",
      "{.arg {name}} must have two values, not {nlevels(groups)}. Make any others {.code NA}."
    )
  }
}
