# What each kind of sex model supplies. predict(), sex_ratio(), cross_validate() and the other public
# methods are written once, on top of these.

#' Add the estimates to a model that holds its reference sample
#' @param model A sex model.
#' @param threads Whole number, or `NULL`.
#' @noRd
fit_sexes <- function(model, threads) {
  UseMethod("fit_sexes")
}

#' A model with its rows, as the core reads them: see `new_study()`
#' @inheritParams fit_sexes
#' @param new List from `read_specimens()`, or `NULL`.
#' @param is_refitted Flag: will the core train on the reference sample?
#' @param recentre List from `recentring()`, or `NULL` if the new specimens are not one assemblage.
#' @noRd
core_study <- function(model, new = NULL, is_refitted = TRUE, recentre = NULL) {
  UseMethod("core_study")
}

#' Read specimens of unknown sex
#' @inheritParams fit_sexes
#' @param newdata Any value. `NULL` stands for the reference sample.
#' @return A list with the `specimens` that the core's rows belong to, each specimen's `labels` and count of
#'   `observed` traits, and whatever `core_study()` needs. It may have a `flag` for each specimen.
#' @noRd
read_specimens <- function(model, newdata) {
  UseMethod("read_specimens")
}

#' The size of reference sample up to which leave-one-out is quick enough to be the default
#' @inheritParams fit_sexes
#' @noRd
most_left_out <- function(model) {
  UseMethod("most_left_out")
}

#' The first sentence of the printout, without its full stop
#' @inheritParams fit_sexes
#' @noRd
sex_title <- function(model) {
  UseMethod("sex_title")
}

#' Print the estimates, below the headline
#' @inheritParams fit_sexes
#' @noRd
print_estimates <- function(model) {
  UseMethod("print_estimates")
}

#' A named list of the tables that `summary()` adds. `summary_titles` heads them
#' @inheritParams fit_sexes
#' @noRd
summary_tables <- function(model) {
  UseMethod("summary_tables")
}

#' A row for each parameter, as `tidy()` gives them
#' @inheritParams fit_sexes
#' @param level Number: the confidence level.
#' @noRd
tidy_estimates <- function(model, level) {
  UseMethod("tidy_estimates")
}

#' A named list of the functions that plot a model, with the default first
#' @inheritParams fit_sexes
#' @noRd
sex_plots <- function(model) {
  UseMethod("sex_plots")
}

#' A list of columns for simulated specimens
#' @inheritParams fit_sexes
#' @param male Logical vector: their sexes.
#' @noRd
draw_traits <- function(model, male) {
  UseMethod("draw_traits")
}

#' @param method Named list of one element: a variant of the core's `Method`.
#' @param reference List with `male`, or `NULL`.
#' @inheritParams core_study
#' @noRd
new_study <- function(method, reference, new) {
  list(method = method, male = as.logical(reference$male), specimens = as.integer(new$specimens))
}

#' The core's `Table`
#' @param values Numeric matrix, with a row for each specimen.
#' @noRd
core_table <- function(values) {
  list(values = core_gaps(t(values)), columns = ncol(values))
}
