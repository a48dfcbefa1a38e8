#' @export
print.dimorphia_mvord <- function(x, ...) {
  writeLines(c("", "Call:", deparse(x$call, nlines = 10L), "", "Thresholds:"))
  print(x$theta, ...)
  if (length(x$beta) > 0L) {
    writeLines("Coefficients:")
    print(x$beta, ...)
    writeLines("")
  }
  print(x$error.struct, ...)
  print_notes(notes_of(x))
  invisible(x)
}

#' @rdname mvord-methods
#' @param short Flag: show thresholds that several traits share only once?
#' @param call Flag: show the call?
#' @export
summary.dimorphia_mvord <- function(object, short = TRUE, call = TRUE, ...) {
  check_no_dots(...)
  table <- function(estimates, errors, labels) {
    tests <- wald_table(as.double(estimates), as.double(errors))
    columns <- list(
      Estimate = tests$estimate,
      "Std. Error" = as.double(errors),
      "z value" = tests$statistic,
      "Pr(>|z|)" = tests$p.value
    )
    `rownames<-`(list2DF(columns), labels)
  }
  shown <- !check_flag(short, "short") | !duplicated(object$plan$thresholds$groups)
  theta <- object$theta[shown]
  labels <- paste(rep(names(theta), lengths(theta)), unlist(lapply(theta, names)))
  structure(
    list(
      call = if (check_flag(call, "call")) object$call,
      formula = object$formula,
      info = data.frame(
        link = object$link,
        nsubjects = nobs(object),
        ndim = object$rho$ndim,
        logPL = object$log_likelihood,
        CLAIC = object$rho$claic,
        CLBIC = object$rho$clbic
      ),
      thresholds = table(unlist(theta), unlist(object$setheta[shown]), labels),
      coefficients = table(object$beta, object$sebeta, names(object$beta)),
      error.structure = table(
        attr(object$error.struct, "par"),
        object$seerror.struct,
        attr(object$error.struct, "parnames")
      ),
      notes = notes_of(object),
      dropped = object$dropped
    ),
    class = "dimorphia_mvord_summary"
  )
}

#' @export
print.dimorphia_mvord_summary <- function(x, ...) {
  call <- if (!is.null(x$call)) {
    c(paste("Call:", paste(deparse(x$call, nlines = 10L), collapse = "\n")), "")
  }
  writeLines(c(call, paste("Formula:", deparse1(x$formula)), ""))
  info <- x$info
  info[4:6] <- lapply(info[4:6], sprintf, fmt = "%.2f")
  print(info, row.names = FALSE)
  titles <- c(
    thresholds = "Thresholds",
    coefficients = "Coefficients",
    error.structure = "Error Structure"
  )
  shown <- names(Filter(nrow, x[names(titles)]))
  for (part in shown) {
    writeLines(c("", paste0(titles[[part]], ":")))
    stats::printCoefmat(x[[part]], signif.legend = part == shown[[length(shown)]], ...)
  }
  print_notes(notes_of(x))
  invisible(x)
}
