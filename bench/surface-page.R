# Writes the results of surface.R as a page.

three_figures <- function(x) {
  ifelse(is.na(x), "-", vapply(signif(x, 3L), format, "", big.mark = ",", scientific = FALSE))
}

machine_line <- function(families) {
  processor <- sub(".*: ", "", grep("model name", readLines("/proc/cpuinfo"), value = TRUE))
  jobs <- unlist(lapply(families, `[[`, "jobs"), recursive = FALSE)
  peers <- Filter(
    function(name) nzchar(system.file(package = name)),
    sort(unique(unlist(lapply(jobs, function(job) packages_in(job$peer)))))
  )
  versions <- vapply(peers, function(name) format(packageVersion(name)), "")
  sprintf(
    "Measured on %d cores of %s, with R %s and %s. The peers: %s.",
    length(processor),
    processor[[1L]],
    getRversion(),
    sub(" [(].*", "", system2("rustc", "--version", stdout = TRUE)),
    toString(paste(peers, versions))
  )
}

family_table <- function(rows, family) {
  one_job <- function(runs) {
    last <- runs[nrow(runs), ]
    cells <- c(
      last$job,
      three_figures(1000 * runs$seconds),
      last$peer,
      if (nzchar(last$peer)) paste(three_figures(signif(runs$ratio, 2L)), collapse = " / ") else "",
      sprintf("%.1f", last$megabytes),
      sprintf("%.1f", last$two_threads)
    )
    paste("|", paste(cells, collapse = " | "), "|")
  }
  sizes <- paste(c("n =", "", ""), three_figures(family$sizes))
  c(
    "",
    paste("##", family$title),
    "",
    paste(
      "| Job |",
      paste(trimws(sizes), collapse = " | "),
      "| Peer | Times the peer | MB | Two threads |"
    ),
    paste0(strrep("|---", 8L), "|"),
    vapply(split(rows, factor(rows$job, unique(rows$job))), one_job, "")
  )
}

write_page <- function(results, families, path) {
  about <- c(
    "`make bench` writes this page, through `surface.R`. The calls are in `surface-jobs.R`, and their inputs are",
    "simulated afresh for each run.",
    machine_line(families)
  )
  key <- c(
    "Times are in milliseconds on one thread, for the whole R call. Each is the median of three batches, or for",
    "a job of over a second one or two runs. The ratios are the peer's time over ours at the three sizes, with a",
    "dash where the peer would take too long. At the largest size, MB is how far the call raises the peak memory of",
    "a running R, and the last column is the gain from a second thread."
  )
  tables <- Map(family_table, split(results, results$family)[names(families)], families)
  writeLines(
    c(
      "# The speed of every function",
      "",
      strwrap(paste(about, collapse = " "), 110L),
      "",
      key,
      unlist(tables)
    ),
    path
  )
}
