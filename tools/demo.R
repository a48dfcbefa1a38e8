# Fits the built-in simulated alligators, prints the answer and writes a plot.

library(dimorphia)
set.seed(1)
fit <- growth_dimorphism(length ~ age, alligators)
cat("\nSimulated alligators of unrecorded sex. The true ratio is 1.36.\n\n")
print(fit)

figure <- ggplot2::autoplot(fit) + ggplot2::labs(x = "Age (years)", y = "Length (m)")
ggplot2::ggsave("demo.png", figure, width = 7, height = 4.2, dpi = 120)
cat("\nWrote demo.png\n")
