#' The measurements that a table or formula names, and the data that hold them, or `NULL` for one plain size
#' @inheritParams size_dimorphism
#' @param sexes Character vector: the columns that `sex` is made from.
#' @return A list of the `variables`, their `env` and the `data`.
#' @noRd
table_variables <- function(x, data, reference, method, covariates = NULL, sexes = NULL) {
  if (inherits(x, "formula")) {
    variables <- if (length(x) == 3L) listed_parts(x[[2L]])
    if (length(variables) < 2L && is.null(reference) && !is_geometric(method)) {
      return(NULL)
    }
    check_formula(x, "cbind(femur, humerus) ~ sex", "x")
    check_data(data)
    return(list(variables = named_parts(variables), env = environment(x), data = data))
  }
  if (!is.null(data) || (length(dim(x)) < 2L && is.null(reference) && !is_geometric(method))) {
    return(NULL)
  }
  data <- measurement_frame(x, "x")
  if (
    length(dim(x)) < 2L && is.data.frame(reference) && length(measurement_names(reference)) == 1L
  ) {
    names(data) <- measurement_names(reference)
  }
  used <- c(sex_column(data), if (inherits(covariates, "formula")) all.vars(covariates), sexes)
  names <- setdiff(measurement_names(data), used)
  if (length(names) == 0L) {
    abort("data", "{.arg x} has no column of measurements.")
  }
  unused <- setdiff(names(data), c(names, used))
  if (length(unused) > 0L) {
    inform(
      sprintf("These columns are not measurements, and are not used: %s.", first_names(unused)),
      "unused"
    )
  }
  list(variables = rlang::syms(rlang::set_names(names)), env = baseenv(), data = data)
}

#' @param x Data frame, matrix or vector.
#' @param name String: the argument's name.
#' @noRd
measurement_frame <- function(x, name) {
  if (length(dim(x)) < 2L) {
    return(size_table(x, name))
  }
  x <- if (is.matrix(x)) as.data.frame(x) else x
  check_data(x, name)
  x
}

# What a table of specimens often records as numbers, beside their measurements.
context_columns <- c(
  c("age", "year", "month", "day", "date", "observer", "side"),
  c("species", "subspecies", "taxon", "population", "pop", "group", "sample"),
  c("site", "locality", "location", "region", "cemetery", "grave", "burial", "level", "layer"),
  c("latitude", "lat", "longitude", "lon", "altitude", "elevation")
)

#' The columns that hold numbers, even as text or only as gaps, and that are not names, sexes or context
#' @param data Data frame.
#' @noRd
measurement_names <- function(data) {
  has_numbers <- function(x) {
    text <- if (is.character(x) || is.factor(x)) trimws(stats::na.omit(as_text(as.character(x))))
    is.numeric(x) ||
      all(is.na(x)) ||
      isTRUE(mean(grepl("^[0-9]+([.,][0-9]+)?$", text[nzchar(text)])) > 0.5)
  }
  is_other <- is_id_column(names(data)) |
    is_row_label(data) |
    names(data) %in% sex_column(data) |
    label_key(names(data)) %in% context_columns
  names(data)[vapply(data, has_numbers, TRUE) & !is_other]
}

#' The name of a table's column of sexes, or `NULL`
#' @inheritParams measurement_names
#' @noRd
sex_column <- function(data) {
  Find(function(name) label_key(name) %in% c("sex", "gender"), names(data))
}

#' Read a table of adults, as far as their logs
#' @param table List from `table_variables()`.
#' @inheritParams size_sample
#' @return A list as from `size_sample()`, with the `measurements`: their `blueprint` and `logs`.
#' @noRd
table_sample <- function(table, x, sex, female, screen, covariates) {
  check_limit(length(table$variables), "traits", "measurements")
  if (inherits(x, "formula")) {
    sex <- formula_sex(x, sex)
  } else if (is.null(sex) && !is.null(sex_column(table$data))) {
    sex <- rlang::new_quosure(as.name(sex_column(table$data)), baseenv())
  }
  read <- read_logs(table$variables, table$data, table$env, screen)
  rough <- exp(rowMeans(read$logs, na.rm = TRUE))
  sample <- list(
    data = data.frame(.response = rough, .age = numeric(length(rough))),
    blueprint = list()
  )
  # A reference may code its sexes, while the sample has none.
  female <- if (!is.null(sex) && !rlang::quo_is_null(sex)) female
  sample <- with_sexes(sample, table$data, sex, female, screen, covariates)
  read$logs <- read$logs[sample$rows, , drop = FALSE]
  rare <- colnames(read$logs)[colSums(!is.na(read$logs)) < 2L]
  if (length(rare) > 0L) {
    abort(
      "data",
      "No two specimens share {.var {rare}}, so {?it says/they say} nothing of their sizes.",
      i = "Leave {cli::qty(rare)}{?it/them} out."
    )
  }
  is_flat <- function(logs) sum(!is.na(logs)) >= 10L && diff(range(logs, na.rm = TRUE)) == 0
  flat <- colnames(read$logs)[apply(read$logs, 2L, is_flat)]
  if (length(flat) > 0L) {
    abort(
      "data",
      "{.var {flat}} {?is/are} the same in every specimen.",
      i = "Leave {cli::qty(flat)}{?it/them} out."
    )
  }
  c(sample, list(measurements = read))
}

#' Some measurements' `blueprint`, and a matrix of their `logs`
#' @inheritParams read_columns
#' @noRd
read_logs <- function(variables, data, env, screen) {
  read <- read_columns(variables, data, env, "size", screen)
  logs <- log(as.matrix(read$data, rownames.force = FALSE))
  if (screen && nrow(logs) > 0L) {
    # A column of a few values is judged with the rest, each about its own middle.
    centred <- sweep(logs, 2L, apply(logs, 2L, stats::median, na.rm = TRUE)) / log(10)
    excess <- matrix(find_slips(c(centred)), nrow(logs))
    Map(refuse_slips, read$data, asplit(excess, 2L), colnames(logs))
  }
  list(blueprint = read$blueprint, logs = logs)
}

#' @param logs Numeric matrix, with a column for each measurement.
#' @noRd
core_logs <- function(logs) {
  lapply(seq_len(ncol(logs)), function(j) core_gaps(logs[, j]))
}

#' Give each specimen its overall size, and that estimate's error
#' @param sample List from `table_sample()`.
#' @param relatives List from `read_relatives()`, or `NULL`.
#' @inheritParams size_dimorphism
#' @noRd
with_overall_sizes <- function(sample, relatives, precision) {
  logs <- sample$measurements$logs
  request <- list(
    logs = core_logs(logs),
    relatives = if (!is.null(relatives)) {
      list(logs = core_logs(relatives$logs), cell = relatives$cell)
    },
    precision = if (!is.null(precision)) {
      check_number(precision, "precision", 0, exp(max(logs, na.rm = TRUE)))
    }
  )
  found <- run_core(core_fit_overall_sizes, request, label = "Sizing")
  sample$measurements$proportions <- found$proportions
  sample$measurements$reference <- if (!is.null(relatives)) {
    list(count = nrow(relatives$logs), taxa = relatives$taxa, scatter = found$scatter)
  }
  if (isTRUE(found$scatter[1L] > log(0.25))) {
    text <- "The reference's size varies by %s within a sex. If it holds several taxa, give it a `species` column."
    sample$notes <- c(
      sample$notes,
      wide_reference = sprintf(text, format_percent(exp(found$scatter[[1L]])))
    )
  }
  # One measurement is its own size, and the mixture reads its rounding.
  if (ncol(logs) > 1L) {
    sample$data[c(".response", ".size_error")] <- size_columns(found$sizes)
  }
  sample
}

#' @param sizes Numeric vector from the core: each specimen's log size and its error.
#' @noRd
size_columns <- function(sizes) {
  sizes <- matrix(replace(sizes, is.nan(sizes), NA), 2L)
  list(.response = exp(sizes[1L, ]), .size_error = sizes[2L, ])
}

#' The overall sizes of new specimens, as a data frame
#' @param measurements List: those of a fit.
#' @param newdata Data frame or matrix, which may lack some of them.
#' @noRd
replay_sizes <- function(measurements, newdata) {
  columns <- unlist(lapply(measurements$blueprint, `[[`, "columns"))
  is_plain <- length(dim(newdata)) < 2L && length(columns) == 1L
  newdata <- measurement_frame(newdata, "newdata")
  newdata <- fill_absent(columns, if (is_plain) stats::setNames(newdata, columns) else newdata)
  if (setequal(attr(newdata, "absent"), columns)) {
    abort("data", "{.arg newdata} has none of the measurements: {.var {columns}}.")
  }
  read <- replay_columns(measurements$blueprint, newdata)
  if (ncol(read) == 1L) {
    return(data.frame(.response = read[[1L]]))
  }
  request <- list(
    logs = core_logs(log(do.call(cbind, read))),
    proportions = measurements$proportions
  )
  list2DF(size_columns(run_core(core_place_specimens, request)))
}

#' Add each measurement's ratio to a mixture's draws
#' @param result List from `fit_mixture()`.
#' @param measurements List: those of the sample.
#' @noRd
with_measurement_ratios <- function(result, measurements) {
  fit <- c(result$fields, result["data"])
  side <- if (names_sexes(fit)) sign(0.5 - fit$p_female_larger + 1e-12)
  first <- if (is.null(side)) {
    pmin(pmax(0.5 + (fit$data$p_larger - 0.5) / max(fit$p_dimorphic, 1e-6), 0), 1)
  } else {
    0.5 + side * (0.5 - fit$data$p_female)
  }
  add <- function(draws) {
    request <- list(
      logs = core_logs(measurements$logs),
      proportions = measurements$proportions,
      first = first,
      log_ratios = if (is.null(side)) {
        draws[, "log_ratio"]
      } else {
        side * draws[, "log_male_over_female"]
      },
      share_known = mean(!is.na(fit$data$sex))
    )
    terms <- measurement_terms(measurements)
    found <- run_core(core_measurement_ratios, request, draw_seed())
    ratios <- matrix(exp(found), ncol = length(terms), byrow = TRUE, dimnames = list(NULL, terms))
    cbind(draws[, 1:2, drop = FALSE], ratios, draws[, -(1:2), drop = FALSE])
  }
  result$posterior$draws <- add(result$posterior$draws)
  result$fields$if_dimorphic <- add(result$fields$if_dimorphic)
  result
}

#' @inheritParams with_measurement_ratios
#' @noRd
measurement_terms <- function(measurements) {
  paste0("ratio_", colnames(measurements$logs))
}

#' Each measurement's count and ratio, as a data frame, or `NULL` for a fit of one
#' @inheritParams size_estimates
#' @noRd
measurement_table <- function(fit, level = 0.95) {
  logs <- fit$measurements$logs
  if (NCOL(logs) > 1L) {
    table <- size_estimates(fit, level)
    table <- table[
      match(measurement_terms(fit$measurements), table$term),
      c("estimate", "lower", "upper")
    ]
    data.frame(term = colnames(logs), n = colSums(!is.na(logs)), table, row.names = NULL)
  }
}
