# python -m tests.support.designs designs.csv
# Rscript tests/stats/designs.R designs.csv > tests/stats/designs.json
suppressPackageStartupMessages(library(survey))
d <- read.csv(commandArgs(trailingOnly = TRUE)[1])
d$nurse[is.na(d$nurse)] <- 0

designs <- function(w) {
  by_replicates <- function(prefix, ...) {
    svrepdesign(data = d, weights = w, repweights = d[grep(prefix, names(d))] * w / d$weight, ...)
  }
  list(
    bootstrap = by_replicates("^boot", type = "bootstrap"),
    bootstrap_mse = by_replicates("^boot", type = "bootstrap", mse = TRUE, scale = 0.03),
    JK1 = by_replicates("^jk1", type = "JK1"),
    JKn = by_replicates("^jkn", type = "JKn", rscales = rep(0.5, 24)),
    BRR = by_replicates("^brr", type = "BRR"),
    Fay = by_replicates("^fay", type = "Fay", rho = 0.3),
    SDR = by_replicates("^sdr", type = "successive-difference", mse = TRUE),
    clusters = svydesign(~psu, strata = ~stratum, weights = w, data = d),
    fpc_counts = svydesign(~psu, strata = ~stratum, weights = w, fpc = ~clusters, data = d),
    fpc_fractions = svydesign(~psu, strata = ~stratum, weights = w, fpc = ~fraction, data = d),
    fpc_people = svydesign(~1, strata = ~stratum, weights = w, fpc = ~people, data = d)
  )
}

mean_of_y <- function(design, rows) {
  design <- design[rows & !is.na(d$y), ]
  found <- svymean(~y, design)
  unname(c(coef(found), SE(found), degf(design)))
}

figures <- function(design, nurse) {
  total <- svytotal(~ whole + harm, design)
  list(
    covariance = unname(matrix(vcov(total), 2)), all = mean_of_y(design, TRUE),
    women = mean_of_y(design, d$sex == "f"), rare = mean_of_y(design, d$rare == "in"),
    nurse = mean_of_y(nurse, d$nurse > 0)
  )
}
found <- suppressWarnings(Map(figures, designs(d$weight), designs(d$nurse)))
cat("{\n", paste0(' "', names(found), '": ', sapply(found, jsonlite::toJSON, digits = I(12)), collapse = ",\n"), "\n}\n", sep = "")
