# The mean seconds of some quoted code, run this many times.
batch_seconds <- function(code, env, times) {
  start <- Sys.time()
  suppressWarnings(suppressMessages(
    for (i in seq_len(times)) {
      eval(code, env)
    }
  ))
  as.double(Sys.time() - start, units = "secs") / times
}

# The median seconds of some code, over enough batches to outlast the clock's grain. A run of over five
# seconds is timed once.
seconds <- function(code, batch = 0.15) {
  code <- substitute(code)
  env <- parent.frame()
  timed <- function(times) {
    gc()
    batch_seconds(code, env, times)
  }
  first <- timed(1)
  if (first > 5) {
    return(first)
  }
  second <- timed(1)
  if (second > 1) min(first, second) else median(replicate(3, timed(ceiling(batch / second))))
}

# The peak memory of a new R process that runs some code, in MB. It needs Linux.
peak_memory <- function(code) {
  report <- "cat(gsub('[^0-9]', '', grep('VmHWM', readLines('/proc/self/status'), value = TRUE)))"
  arguments <- c("-e", shQuote(paste0("invisible({", code, "})")), "-e", shQuote(report))
  as.double(system2(file.path(R.home("bin"), "Rscript"), arguments, stdout = TRUE)) / 1024
}

# mvord looks for its helpers on the search path.
with_mvord <- function(code) {
  suppressMessages(attachNamespace("mvord"))
  on.exit(detach("package:mvord"))
  code
}

# The packages that some code calls with `::`.
packages_in <- function(code) {
  names <- all.names(code)
  unique(names[which(names == "::") + 1L])
}

save_results <- function(table, name) {
  is_fractional <- vapply(table, function(x) is.double(x) && any(x != round(x), na.rm = TRUE), TRUE)
  table[is_fractional] <- signif(table[is_fractional], 4L)
  print(table, row.names = FALSE)
  write.csv(table, file.path("bench", "results", name), row.names = FALSE)
}
