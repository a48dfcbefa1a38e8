# Reading and writing landmarks beside geomorph, on simulated TPS files. One thread.

library(dimorphia)
source("bench/timing.R")
options(dimorphia.threads = 1, cli.progress_show_after = Inf)
set.seed(5)
if (!requireNamespace("geomorph", quietly = TRUE)) {
  message("geomorph is not installed, so landmarks.R is skipped.")
  quit()
}

# As tpsDig saves them.
simulate_file <- function(n, p, k) {
  points <- do.call(paste, replicate(k, sprintf("%.5f", runif(n * p, 0, 2000)), simplify = FALSE))
  lines <- rbind(
    paste0(if (k == 3) "LM3=" else "LM=", p),
    matrix(points, p),
    paste0("IMAGE=skull", seq_len(n), ".jpg"),
    paste0("ID=", seq_len(n)),
    sprintf("SCALE=%.6f", runif(n, 0.01, 0.02))
  )
  path <- tempfile(fileext = ".tps")
  writeLines(lines, path)
  path
}

peer_read <- function(path) {
  capture.output(x <- geomorph::readland.tps(path, specID = "ID", warnmsg = FALSE))
  x
}

compare <- function(n, p, k) {
  path <- simulate_file(n, p, k)
  copy <- tempfile(fileext = ".tps")
  x <- read_landmarks(path)
  write_landmarks(x, copy)
  for (peer in list(peer_read(path), peer_read(copy))) {
    stopifnot(all.equal(c(peer), c(x), tolerance = 1e-14), dimnames(peer)[[3]] == dimnames(x)[[3]])
  }
  ours <- c(seconds(read_landmarks(path)), seconds(write_landmarks(x, copy)))
  theirs <- c(seconds(peer_read(path)), seconds(geomorph::writeland.tps(x, copy)))
  data.frame(
    job = c("read", "write"),
    specimens = n,
    landmarks = p,
    dimensions = k,
    dimorphia = signif(ours, 3),
    geomorph = signif(theirs, 3),
    speedup = signif(theirs / ours, 3)
  )
}

results <- rbind(
  compare(125, 37, 2),
  compare(5000, 12, 2),
  compare(5000, 37, 2),
  compare(5000, 100, 3)
)
save_results(results, "landmarks.csv")
