# New specimens for a model of landmarks. Those that lack the same landmarks share a view: the reference
# sample cut down to what they have, aligned again, with them placed in it.

least_landmarks <- 3L

#' @export
read_specimens.dimorphia_shaped <- function(model, newdata) {
  shapes <- model$shapes
  if (is.null(newdata)) {
    count <- length(model$reference$rows)
    return(list(
      views = list(core_view(model$pca, model$pca$scores, seq_len(count))),
      specimens = seq_len(count),
      labels = make.unique(rownames(model$pca$scores)),
      observed = rep(nrow(shapes$coords), count),
      is_reference = TRUE
    ))
  }
  x <- like_landmarks(newdata, shapes$landmarks)
  is_kept <- matrix(!is.na(unclass(x)[, 1L, ]), nrow(x))
  observed <- as.integer(colSums(is_kept))
  observed[observed < least_landmarks] <- 0L
  fragments <- which(observed > 0L & observed < nrow(x))
  patterns <- vapply(fragments, function(i) paste(which(!is_kept[, i]), collapse = " "), "")
  whole <- if (length(fragments) > 0L) completed_landmarks(shapes)
  view_of <- function(members) {
    kept <- which(is_kept[, members[[1L]]])
    part <- align_part(shapes, whole, kept)
    pca <- principal_components(part, model$pca$form, model$reference$rows)
    place_in_view(part, pca, x[kept, , , drop = FALSE], members)
  }
  views <- c(
    list(place_in_view(shapes, model$pca, x, which(observed == nrow(x)))),
    lapply(unname(split(fragments, patterns)), view_of)
  )
  new <- list(
    views = lapply(views, `[[`, "view"),
    specimens = seq_along(observed),
    labels = make.unique(dimnames(x)[[3L]]),
    observed = observed,
    compared = max(lengths(lapply(views, `[[`, "members")))
  )
  c(new, list(flag = landmark_flags(model, new, views)))
}

#' The reference sample as digitised, with its own gaps filled
#' @param shapes Shapes from `align_shapes()`.
#' @noRd
completed_landmarks <- function(shapes) {
  x <- shapes$landmarks
  if (any(shapes$estimated)) {
    unslid <- shape_settings(x, NULL, NULL, "bending", NULL, NULL)
    unslid[c("pairs", "midline")] <- shapes$settings[c("pairs", "midline")]
    filled <- fit_shapes(x, unslid, NULL)
    unit <- off_tangent_plane(filled$coords, filled$consensus)
    x[] <- unit * rep(filled$size, each = length(filled$consensus))
  }
  x
}

#' The reference sample aligned on some of its landmarks
#' @param whole Landmarks from `completed_landmarks()`.
#' @param kept Integer vector of landmarks.
#' @inheritParams completed_landmarks
#' @noRd
align_part <- function(shapes, whole, kept) {
  x <- whole[kept, , , drop = FALSE]
  curves <- renumber_rows(shapes$settings$curves, kept)
  surfaces <- which(kept %in% shapes$settings$surfaces)
  align <- function(curves, surfaces) {
    settings <- shape_settings(x, curves, surfaces, shapes$settings$slide, NULL, NULL)
    fit_shapes(x, settings, NULL)
  }
  # Semilandmarks slide only where enough fixed landmarks are left to hold them.
  is_held <- length(kept) - NROW(curves) - length(surfaces) > ncol(x)
  part <- if (is_held) align(curves, surfaces)
  if (!isTRUE(part$converged)) {
    if (NROW(curves) + length(surfaces) > 0L) {
      text <- "A fragment of %s has too few fixed ones for sliding, so its semilandmarks stay as digitised."
      inform(sprintf(text, count_of(length(kept), "landmark")), "unslid")
    }
    part <- align(NULL, NULL)
  }
  if (is.null(shapes$allometry)) part else correct_size(part)
}

#' @param pca List from `principal_components()`.
#' @param x Landmarks of all the new specimens, cut down to those of `shapes`.
#' @param members Integer vector of the specimens to place.
#' @inheritParams completed_landmarks
#' @return A list of the core's `view`, the `members`, their `suspects`, and their `size` over the reference's.
#' @noRd
place_in_view <- function(shapes, pca, x, members) {
  if (length(members) == 0L) {
    return(list(view = core_view(pca, NULL, members)))
  }
  placed <- place_shapes(shapes, x[,, members, drop = FALSE], NULL)
  suspects <- placed$suspects
  suspects$index <- members[suspects$index]
  scores <- component_scores(pca, placed)
  whole <- colSums((rbind(shape_columns(placed), if (pca$form) log(placed$size)) - pca$centre)^2)
  list(
    view = core_view(pca, scores, members, pmax(whole - rowSums(scores^2), 0)),
    members = members,
    suspects = suspects,
    size = placed$size / stats::median(shapes$size)
  )
}

#' The doubt about each new specimen's landmarks, or `NA`, with warnings
#' @inheritParams fit_sexes
#' @param new List with the specimens' `labels` and `observed` landmarks.
#' @param views List of lists from `place_in_view()`.
#' @noRd
landmark_flags <- function(model, new, views) {
  flag <- ifelse(new$observed == 0L, "too few landmarks", NA_character_)
  suspects <- do.call(rbind, lapply(views, `[[`, "suspects"))
  if (NROW(suspects) > 0L) {
    # A fragment's landmarks are numbered afresh, so its numbers would mislead.
    suspects$first[new$observed[suspects$index] < nrow(model$shapes$coords)] <- NA
    warn("suspect", "{suspects_note(suspects)}", i = "Their sex may be wrong.")
    flag[suspects$index] <- suspects$problem
  }
  if (model$pca$form || !is.null(model$shapes$allometry)) {
    known <- cbind(size = model$shapes$size / stats::median(model$shapes$size))
    new$values <- cbind(size = rep(NA_real_, length(flag)))
    new$values[unlist(lapply(views, `[[`, "members"))] <- unlist(lapply(views, `[[`, "size")) %||% 1
    flag[in_other_units(new, column_spans(known))] <- "other units"
  }
  flag
}
