# Times every function that computes, at a small, a usual and ten times the usual size, on clean and rough samples and
# ones with no effect, beside the fastest peer that is installed. The jobs are in surface-jobs.R, and the table goes to
# SPEED.md.
#
#   Rscript bench/surface.R [FAMILY...]

library(dimorphia)
source("bench/timing.R")
source("bench/samples.R")
source("bench/surface-jobs.R")
source("bench/surface-page.R")
options(dimorphia.threads = 1L, cli.progress_show_after = Inf, rgl.useNULL = TRUE)

# A peer that takes longer than this many seconds is not run at the next size.
patience <- 2.5
# The samples of each kind, at the three sizes.
samples <- c(3L, 10L, 2L)

is_installed <- function(code) {
  all(vapply(packages_in(code), function(name) nzchar(system.file(package = name)), TRUE))
}

# The seconds of one call, or NA if it fails. A quick call is repeated, which also leaves out the loading of packages.
timed <- function(code, inputs, threads = 1L) {
  old <- options(dimorphia.threads = threads)
  on.exit(options(old))
  tryCatch(
    {
      mget(intersect(all.vars(code), names(inputs)), inputs)
      first <- batch_seconds(code, inputs, 1L)
      if (first > 1) first else min(first, batch_seconds(code, inputs, ceiling(0.01 / first)))
    },
    error = function(error) {
      message(deparse1(code), " failed at n = ", inputs$n, ": ", conditionMessage(error))
      NA
    }
  )
}

# Each job's memory at the largest size. These settings make malloc give back what is freed, so that a job
# can't hide in what an earlier one left.
job_memory <- function(name) {
  settings <- c("MALLOC_MMAP_THRESHOLD_=32768", "MALLOC_TRIM_THRESHOLD_=32768")
  script <- c("bench/surface-memory.R", name)
  as.double(system2(file.path(R.home("bin"), "Rscript"), script, stdout = TRUE, env = settings))
}

time_family <- function(family, name) {
  is_patient <- rep(TRUE, length(family$jobs))
  can_race <- function(job) {
    needs <- c(job$peer, family$inputs[intersect(all.vars(job$peer), names(family$inputs))])
    !is.null(job$peer) && all(vapply(needs, is_installed, TRUE))
  }
  one_sample <- function(sample, kind, n) {
    inputs <- inputs_at(family, n, kinds[[kind]])
    is_raced <- sample == 1L && n %in% (family$peer_sizes %||% n)
    is_threaded <- sample == 1L && kind == "clean" && n == max(family$sizes)
    one <- function(job, is_patient) {
      ours <- timed(job$ours, inputs)
      theirs <- if (is_raced && is_patient && can_race(job)) timed(job$peer, inputs) else NA
      data.frame(
        family = name,
        job = job$name,
        n,
        kind,
        seconds = ours,
        peer = if (is.null(job$peer)) "" else c(job$peer_name, family$peer)[[1L]],
        peer_seconds = theirs,
        two_threads = if (is_threaded) ours / timed(job$ours, inputs, 2L) else NA
      )
    }
    do.call(rbind, Map(one, family$jobs, is_patient))
  }
  at_size <- function(n, count) {
    plan <- expand.grid(sample = seq_len(count), kind = names(kinds), stringsAsFactors = FALSE)
    runs <- Map(one_sample, plan$sample, plan$kind, n)
    is_patient <<- is_patient & !(runs[[1L]]$peer_seconds > patience) %in% TRUE
    do.call(rbind, runs)
  }
  runs <- do.call(rbind, Map(at_size, family$sizes, samples))
  table <- summarise_runs(runs)
  table$megabytes <- job_memory(name)[match(table$job, unique(runs$job))]
  writeLines(family_table(table, family))
  table
}

# A row for each job, size and kind of sample.
summarise_runs <- function(runs) {
  one <- function(cell) {
    times <- 1000 * quantile(cell$seconds, c(0.5, 0.9), na.rm = TRUE, names = FALSE)
    cbind(
      cell[1L, c("family", "job", "n", "kind", "peer")],
      refused = sum(is.na(cell$seconds)),
      median_ms = times[[1L]],
      ninetieth_ms = times[[2L]],
      times_the_peer = cell$peer_seconds[[1L]] / (times[[1L]] / 1000),
      two_threads = cell$two_threads[[1L]]
    )
  }
  cells <- lapply(runs[c("kind", "n", "job")], function(x) factor(x, unique(x)))
  do.call(rbind, lapply(unname(split(runs, cells)), one))
}

called <- unlist(lapply(families, function(family) {
  lapply(family$jobs, function(job) all.names(job$ours))
}))
untimed <- setdiff(getNamespaceExports("dimorphia"), c(called, not_computing))
if (length(untimed) > 0L) {
  warning("No job times ", toString(untimed), call. = FALSE, immediate. = TRUE)
}

chosen <- commandArgs(trailingOnly = TRUE)
wanted <- if (length(chosen) > 0L) families[chosen] else families
results <- do.call(rbind, Map(time_family, wanted, names(wanted)))
# The families that were not timed keep their last figures.
earlier <- if (length(chosen) > 0L) read.csv("bench/results/surface.csv")
results <- rbind(earlier[!earlier$family %in% chosen, ], results)
results <- results[order(match(results$family, names(families))), ]
write_page(results, families, "bench/SPEED.md")
capture.output(save_results(results, "surface.csv"), file = nullfile())
