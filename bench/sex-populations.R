# Sex ratios and sexes in real populations that the reference has not seen. Each population with ten of each
# sex is left out in turn, and assemblages are drawn from it. Run it through `make calibration`.

source("bench/study.R")
source("bench/real-bones.R")
set.seed(13)

sources <- list(
  howells = list(bones = howells, site = howells$population, traits = names(howells)[5:49]),
  goldman = list(bones = goldman, site = goldman$location, traits = names(goldman)[5:47])
)

# The largest assemblage that has this share of females.
assemblage <- function(bones, share) {
  sexes <- split(seq_len(nrow(bones)), bones$sex)
  counts <- floor(min(lengths(sexes) / c(share, 1 - share)) * c(share, 1 - share))
  bones[unlist(Map(sample, sexes, pmax(counts, 1))), ]
}

# Each round draws ten traits afresh.
leave_out <- function(name, site) {
  source <- sources[[name]]
  bones <- cbind(source$bones[c("sex", sample(source$traits, 10))], site = source$site)
  bones <- bones[rowSums(!is.na(bones)) > 2, ]
  learnt <- sex_model(sex ~ ., bones[bones$site != site, ], population = site, screen = FALSE)
  pooled <- update(learnt, . ~ ., population = NULL)
  one <- function(share) {
    new <- assemblage(bones[bones$site == site, ], share)
    ratios <- quietly(list(
      population = sex_ratio(learnt, new),
      pooled = sex_ratio(pooled, new),
      same = sex_ratio(pooled, new, same_population = TRUE)
    ))
    truth <- mean(new$sex == "F")
    figures <- function(ratio) {
      c(
        coverage = ratio$lower <= truth && truth <= ratio$upper,
        error = abs(ratio$estimate - truth),
        width = ratio$upper - ratio$lower,
        accuracy = mean(attr(ratio, "cases")$sex == new$sex)
      )
    }
    data.frame(source = name, model = names(ratios), share, t(sapply(ratios, figures)))
  }
  do.call(rbind, lapply(c(0.2, 0.5, 0.8), one))
}

of_source <- function(name) {
  counts <- table(sources[[name]]$site, sources[[name]]$bones$sex)
  sites <- rownames(counts)[apply(counts, 1, min) >= 10]
  found <- do.call(rbind, lapply(rep(sites, 6), leave_out, name = name))
  cbind(aggregate(. ~ share + model + source, found, mean), assemblages = 6 * length(sites))
}
save_results(do.call(rbind, lapply(names(sources), of_source)), "sex-populations.csv")
