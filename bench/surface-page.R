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
    clean <- runs[runs$kind == "clean", ]
    usual <- runs[runs$n == family$sizes[[2L]], ]
    last <- clean[nrow(clean), ]
    ratios <- function(x) {
      if (nzchar(last$peer)) paste(three_figures(signif(x, 2L)), collapse = " / ") else ""
    }
    cells <- c(
      last$job,
      three_figures(c(clean$median_ms, usual$median_ms[-1L], max(usual$ninetieth_ms))),
      last$peer,
      ratios(clean$times_the_peer),
      ratios(usual$times_the_peer[-1L]),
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
      "| Rough | No effect | 90th | Peer | Times the peer | Rough / no effect | MB | Two threads |"
    ),
    paste0(strrep("|---", 12L), "|"),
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
    "Times are medians in milliseconds on one thread, for the whole R call. The first three are of clean samples: 3,",
    "10 and 2 at the three sizes. The next three are at the middle size: of ten rough samples, which are rounded and",
    "lopsided and have gaps; of ten with no effect; and the highest 90th percentile of the three kinds.",
    "`results/surface.csv` has each kind at every size.",
    "",
    "The ratios are the peer's time on one sample over ours, with a dash where the peer fails or would take too long.",
    "At the largest size, MB is how far the call raises the peak memory of a running R, and the last column is the",
    "gain from a second thread."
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
