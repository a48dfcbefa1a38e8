# Simulated measurements that share a size factor.
simulate_bones <- function(n = 120, size = 5, shift = 1) {
  sex <- rep_len(c("F", "M", "M"), n)
  shifts <- outer(sex == "M", shift * seq(0.5, 1.5, length.out = size))
  data.frame(sex, 50 + matrix(rnorm(n * size), n) + 0.8 * rnorm(n) + shifts)
}

with_gaps <- function(bones, share = 0.2) {
  bones[-1][matrix(runif(nrow(bones) * (ncol(bones) - 1)) < share, nrow(bones))] <- NA
  bones
}

# The boundary is a circle.
simulate_ring <- function(n) {
  ring <- data.frame(matrix(rnorm(n * 3), n))
  ring$sex <- ifelse(runif(n) < plogis(3 * (ring$X1^2 + ring$X2^2 - 1.4)), "F", "M")
  ring
}

log_loss <- function(p_female, sex) {
  -mean(log(ifelse(sex == "F", p_female, 1 - p_female)))
}

sexed_bones <- function(name) {
  bones <- real_data(name, "osteometrics")
  bones[bones$sex != "", ]
}
cranial <- c("GOL", "XCB", "BBH", "ZYB", "NPH", "MDH", "OBH", "NLB", "FRC")
limb <- c("LHML", "LHEB", "LHHD", "LRML", "LFML", "LFEB", "LFHD", "LTML", "BIB")
