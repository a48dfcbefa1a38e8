#' Run the replicates of a study, here or on the workers of a future plan
#'
#' @param count Whole number of replicates.
#' @param work Function of a `batch` and of `threads`, which gives a list with each replicate's
#'   outcome. It may draw random numbers only inside `each_replicate()`.
#' @param threads Whole number, or `NULL` for the default.
#' @param label String beside the progress bar.
#' @param uses List of the user's values that `work` uses. Workers need what its functions refer to.
#' @param most Number: the most replicates in a batch.
#' @return A list of the outcomes, in order. A replicate that failed has a `new_failure()`.
#' @noRd
run_study <- function(count, work, threads, label, uses = list(), most = count) {
  force(work)
  count_threads(threads)
  streams <- replicate_streams(count)
  workers <- planned_workers()
  # Dealing the replicates out in turn gives each batch its share of the slow ones.
  parts <- min(count, max(ceiling(count / most), min(4 * workers, 1000)))
  batches <- lapply(seq_len(parts), function(first) {
    index <- seq.int(first, count, by = parts)
    list(index = index, streams = streams[, index, drop = FALSE])
  })
  bar <- if (parts > 1L) cli::cli_progress_bar(label, total = parts, auto_terminate = FALSE)
  advance <- function() if (!is.null(bar)) cli::cli_progress_update(id = bar)
  results <- keeping_seed(
    if (workers == 0) {
      lapply(batches, function(batch) {
        on.exit(advance())
        run_batch(work, batch, threads)
      })
    } else {
      run_on_workers(work, batches, threads %||% 1L, uses, workers, advance)
    }
  )
  unlist(results, recursive = FALSE)[order(unlist(lapply(batches, `[[`, "index")))]
}

#' The number of workers in the user's plan, or 0 to work in this process
#' @noRd
planned_workers <- function() {
  is_planned <- isNamespaceLoaded("future") && !inherits(future::plan(), "sequential")
  if (is_planned && !study_state$in_batch) future::nbrOfWorkers() else 0
}

# A study inside a replicate of another stays in that replicate's process.
study_state <- list2env(list(in_batch = FALSE), parent = emptyenv())

#' A matrix with a column for each replicate: the state that starts its L'Ecuyer-CMRG stream
#' @inheritParams run_study
#' @noRd
replicate_streams <- function(count) {
  # The first number encodes the generator, with R's default ways to draw normals and samples.
  stream <- c(10407L, sample.int(.Machine$integer.max, 6L, replace = TRUE))
  advance <- parallel::nextRNGStream
  streams <- matrix(0L, 7L, count)
  for (index in seq_len(count)) {
    stream <- advance(stream)
    streams[, index] <- stream
  }
  streams
}

#' Do one batch's work, with `threads` as the default of whatever it calls
#' @param batch List of the replicates' `index` and their `streams`.
#' @inheritParams run_study
#' @noRd
run_batch <- function(work, batch, threads) {
  before <- options(dimorphia.threads = threads %||% getOption("dimorphia.threads"))
  was_in_batch <- study_state$in_batch
  on.exit({
    options(before)
    study_state$in_batch <- was_in_batch
  })
  study_state$in_batch <- TRUE
  work(batch, threads)
}

#' Each batch's outcomes, from futures. A worker that is lost fails its batch, not the study
#' @param batches List of batches.
#' @param workers Number of futures to keep running.
#' @param advance Function to call as each batch ends.
#' @inheritParams run_study
#' @noRd
run_on_workers <- function(work, batches, threads, uses, workers, advance) {
  needed <- future::getGlobalsAndPackages(unname(uses), envir = globalenv())
  running <- list()
  on.exit(future::cancel(running))
  launch <- function(batch) {
    # `seed = NULL` tells future that the random numbers are in hand.
    future::future(
      quote(do.call(.dimorphia_run, .dimorphia_job)),
      substitute = FALSE,
      globals = c(
        as.list(needed$globals),
        list(.dimorphia_run = run_batch, .dimorphia_job = list(work, batch, threads))
      ),
      packages = union("dimorphia", needed$packages),
      seed = NULL
    )
  }
  results <- vector("list", length(batches))
  for (j in seq_along(batches)) {
    while (length(running) < min(workers, length(batches) - j + 1L)) {
      running <- c(running, list(launch(batches[[j + length(running)]])))
    }
    results[[j]] <- tryCatch(future::value(running[[1L]]), FutureError = function(error) {
      rep(
        list(new_failure(paste("a worker was lost:", conditionMessage(error)))),
        length(batches[[j]]$index)
      )
    })
    running <- running[-1L]
    advance()
  }
  results
}

#' Call a function for each replicate of a batch, on that replicate's own random stream
#' @param fun Function of a replicate's index.
#' @param stops_at Character vector: the classes of error that end the study. Any other is a failure.
#' @inheritParams run_batch
#' @noRd
each_replicate <- function(batch, fun, stops_at = character()) {
  fail <- function(error) {
    if (inherits(error, stops_at)) stop(error) else new_failure(conditionMessage(error))
  }
  lapply(seq_along(batch$index), function(j) {
    assign(".Random.seed", batch$streams[, j], globalenv())
    tryCatch(fun(batch$index[[j]]), error = fail)
  })
}

#' @param reason String.
#' @noRd
new_failure <- function(reason) {
  structure(list(reason = cli::ansi_strip(reason)), class = "dimorphia_failure")
}

#' @param outcomes List from `run_study()`.
#' @noRd
are_failures <- function(outcomes) {
  failed <- vapply(outcomes, is.object, TRUE)
  replace(failed, failed, vapply(outcomes[failed], inherits, TRUE, "dimorphia_failure"))
}

#' Count the failures in a warning, and give their reasons
#' @inheritParams are_failures
#' @param what String: the words after "3 of 100".
#' @param cause String that ends the warning's class.
#' @noRd
warn_of_failures <- function(outcomes, what, cause) {
  reasons <- vapply(outcomes[are_failures(outcomes)], `[[`, "", "reason")
  if (length(reasons) > 0L) {
    warn(
      cause,
      "{length(reasons)} of {length(outcomes)} {what}.",
      x = "{first_few(unique(reasons), quote = TRUE)}"
    )
  }
  reasons
}
