# Times every function that computes, at a small, a usual and ten times the usual size, on new inputs,
# beside the fastest peer that is installed. The jobs are in surface-jobs.R, and the table goes to SPEED.md.
#
#   Rscript bench/surface.R [FAMILY...]

library(dimorphia)
source("bench/timing.R")
source("bench/samples.R")
source("bench/surface-jobs.R")
source("bench/surface-page.R")
options(dimorphia.threads = 1L, cli.progress_show_after = Inf, rgl.useNULL = TRUE)

# A peer that takes longer than this is not run at the next size.
patience <- 2.5

is_installed <- function(code) {
  all(vapply(packages_in(code), function(name) nzchar(system.file(package = name)), TRUE))
}

timed <- function(code, inputs, threads = 1L) {
  old <- options(dimorphia.threads = threads)
  on.exit(options(old))
  mget(intersect(all.vars(code), names(inputs)), inputs)
  do.call(seconds, list(code, 0.05), envir = inputs)
}

# Each job's memory at the largest size. These settings make malloc give back what is freed, so that a job
# can't hide in what an earlier one left.
job_memory <- function(name) {
  settings <- c("MALLOC_MMAP_THRESHOLD_=32768", "MALLOC_TRIM_THRESHOLD_=32768")
  script <- c("bench/surface-memory.R", name)
  as.double(system2(file.path(R.home("bin"), "Rscript"), script, stdout = TRUE, env = settings))
}

time_family <- function(family, name) {
  peer_seconds <- double(length(family$jobs))
  at_size <- function(n) {
    inputs <- inputs_at(family, n)
    one <- function(job, place) {
      ours <- timed(job$ours, inputs)
      needs <- c(job$peer, family$inputs[intersect(all.vars(job$peer), names(inputs))])
      can_race <- !is.null(job$peer) &&
        all(vapply(needs, is_installed, TRUE)) &&
        isTRUE(peer_seconds[[place]] < patience)
      is_wanted <- is.null(family$peer_sizes) || n %in% family$peer_sizes
      peer_seconds[[place]] <<- if (can_race && is_wanted) timed(job$peer, inputs) else NA
      data.frame(
        family = name,
        job = job$name,
        n,
        seconds = ours,
        peer = if (is.null(job$peer)) "" else c(job$peer_name, family$peer)[[1L]],
        peer_seconds = peer_seconds[[place]],
        ratio = peer_seconds[[place]] / ours,
        two_threads = if (n == max(family$sizes)) ours / timed(job$ours, inputs, 2L) else NA
      )
    }
    do.call(rbind, Map(one, family$jobs, seq_along(family$jobs)))
  }
  table <- do.call(rbind, lapply(family$sizes, at_size))
  table <- table[order(match(table$job, table$job)), ]
  table$megabytes <- rep(job_memory(name), each = length(family$sizes))
  writeLines(family_table(table, family))
  table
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
if (length(chosen) == 0L) {
  write_page(results, families, "bench/SPEED.md")
}
