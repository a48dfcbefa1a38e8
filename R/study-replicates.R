#' Studies on threads, on several processes or on a cluster
#'
#' [growth_power()], [allometry_study()] and [bootMer()] share their work among this machine's threads.
#' After `future::plan()`, they share it among that plan's workers instead. `run_replicates()` does
#' the same for a study of your own.
#'
#' @section Choosing where to run:
#' | Before the study | Where it runs |
#' |---|---|
#' | Nothing, or `future::plan("sequential")` | In this process, on `threads` threads |
#' | `future::plan("multisession", workers = 4)` | In four R processes on this machine |
#' | `future::plan("cluster", workers = c("node1", "node2"))` | On other machines |
#'
#' Any other plan serves too. Each worker needs the same version of dimorphia. Threads start sooner than
#' workers, so on one machine a plan helps only where much of the time goes to R code, as it can in
#' `FUN`. dimorphia never loads future itself.
#'
#' Each worker uses one thread, so that the workers do not compete for cores. If each has a machine to
#' itself, set `threads` in the call, and each uses that many. The option `dimorphia.threads` does not
#' apply to workers.
#'
#' @section The same results everywhere:
#' Each replicate has its own stream of random numbers, which follows from [set.seed()] and the
#' replicate's number alone. So the results are identical in sequence, on threads and on workers, and R's
#' generator is left in the same state. `bootMer()` draws its responses before it shares them out, so
#' that they are those of `simulate()`. Processors with different vector instructions round
#' differently, so on a cluster of mixed machines samplers agree only within Monte Carlo error.
#'
#' @section Failures:
#' A replicate that fails does not stop the study. One warning counts the failures and gives their
#' reasons, and the result keeps the count. If a worker dies, the replicates that it held are failures.
#'
#' @param times Whole number of replicates.
#' @param FUN Function of a replicate's number and of `...`. The variables and packages that it uses
#'   are sent to the workers.
#' @param ... More arguments of `FUN`.
#' @param seed Whole number, or `NULL` to follow [set.seed()].
#' @param threads Whole number, or `NULL`: the default threads of the fits that `FUN` makes.
#' @return A list with the value of each replicate, or `NULL` for one that failed. Its attribute
#'   `"failures"` is a data frame of each failed `replicate` and its `reason`.
#' @examples
#' # How often would 25 unsexed adults reveal males that are 30% larger?
#' claims <- run_replicates(10, seed = 1, function(i) {
#'   sizes <- rnorm(25, 40, 2.5) * sample(c(1, 1.3), 25, replace = TRUE)
#'   size_dimorphism(sizes)$p_dimorphic > 0.75
#' })
#' mean(unlist(claims))
#' attr(claims, "failures")
#' @examplesIf rlang::is_installed("future")
#' future::plan("multisession", workers = 2)
#' growth_power(n = 40, effect = c(0, 2), samples = 4)
#' future::plan("sequential")
#' @name studies
#' @export
run_replicates <- function(times, FUN, ..., seed = NULL, threads = NULL) {
  times <- check_count(times, "times", 1, limits$samples)
  FUN <- check_function(FUN, "FUN", parent.frame())
  work <- replicate_work(FUN, ...)
  # Small batches keep the progress bar moving. On workers each has a cost.
  most <- if (planned_workers() == 0) ceiling(times / 100) else times
  outcomes <- with_seed(
    seed,
    run_study(times, work, threads, "Running replicates", list(FUN, ...), most)
  )
  failed <- are_failures(outcomes)
  reasons <- warn_of_failures(outcomes, "replicates failed", "failed")
  outcomes[failed] <- list(NULL)
  structure(outcomes, failures = data.frame(replicate = which(failed), reason = reasons))
}

#' The work of `run_study()`: call the user's function for each replicate
#' @inheritParams studies
#' @noRd
replicate_work <- function(FUN, ...) {
  # A worker gets values, not promises that refer to the caller's variables.
  list(FUN, ...)
  function(batch, threads) each_replicate(batch, function(index) FUN(index, ...))
}
