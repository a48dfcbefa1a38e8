# Times the analysis of shape on one thread, beside geomorph if it is installed. Run it through `make bench`.

library(dimorphia)
source("bench/timing.R")
source("bench/samples.R")
options(dimorphia.threads = 1L, rgl.useNULL = TRUE)
set.seed(5)
has_peer <- requireNamespace("geomorph", quietly = TRUE)
gpagen <- function(...) geomorph::gpagen(..., print.progress = FALSE)

plain <- simulate_domes(1000L, 100L)
profiles <- simulate_skulls(125L)
dense <- simulate_domes(50L, 500L)
shapes <- align_shapes(plain)
people <- data.frame(sex = sample(c("F", "M"), 1000L, TRUE), size = shapes$size)
flat <- as.matrix(shapes)
peer_anova <- function(formula) {
  data <- geomorph::geomorph.data.frame(
    coords = shapes$coords,
    size = people$size,
    sex = factor(people$sex)
  )
  stats::anova(geomorph::procD.lm(formula, data = data, iter = 999, print.progress = FALSE))
}

row <- function(job, ours, peer, is_geomorph = TRUE) {
  times <- data.frame(
    job,
    seconds = ours,
    peer_seconds = if (has_peer || !is_geomorph) peer else NA
  )
  cbind(times, ratio = times$peer_seconds / ours)
}
results <- rbind(
  row("1,000 x 100 x 3, no sliding", seconds(align_shapes(plain)), seconds(gpagen(plain))),
  row(
    "125 x 37 x 2, by bending energy",
    seconds(align_shapes(profiles, skull_curves)),
    seconds(gpagen(profiles, skull_curves))
  ),
  row(
    "125 x 37 x 2, by distance",
    seconds(align_shapes(profiles, skull_curves, slide = "distance")),
    seconds(gpagen(profiles, skull_curves, ProcD = TRUE))
  ),
  row(
    "50 x 500 x 3, a surface by bending energy",
    seconds(align_shapes(dense, surfaces = 6:500)),
    seconds(gpagen(dense, surfaces = 6:500))
  ),
  row(
    "ANOVA, 1,000 x 300, one term",
    seconds(shape_anova(shapes, ~sex, people, equal_scatter = TRUE)),
    seconds(peer_anova(coords ~ sex))
  ),
  row(
    "ANOVA, 1,000 x 300, three terms",
    seconds(shape_anova(shapes, ~ log(size) * sex, people, equal_scatter = TRUE)),
    seconds(peer_anova(coords ~ log(size) * sex))
  ),
  row("PCA, 1,000 x 300, beside prcomp", seconds(shape_pca(shapes)), seconds(prcomp(flat)), FALSE)
)
save_results(results, "shape.csv")

scaling <- function(specimens, points, slides) {
  file <- tempfile()
  saveRDS(simulate_domes(specimens, points), file, compress = FALSE)
  code <- sprintf(
    paste(
      "x <- readRDS('%1$s'); dimorphia::align_shapes(x[,, 1:9]);",
      "saveRDS(system.time(dimorphia::align_shapes(x, surfaces = %2$s, threads = 1)), '%1$s')"
    ),
    file,
    if (slides) paste0("6:", points) else "NULL"
  )
  megabytes <- peak_memory(code)
  data.frame(specimens, points, slides, seconds = readRDS(file)[["elapsed"]], megabytes)
}
growth <- do.call(rbind, Map(scaling, c(1e4, 1e5, 200), c(50L, 50L, 2000L), c(FALSE, FALSE, TRUE)))
save_results(growth, "shape-scaling.csv")
