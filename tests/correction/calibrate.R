# What survey's calibrate() makes of the survey and the four margins in the working folder, as JSON.
suppressPackageStartupMessages(library(survey))
people <- read.csv("survey.csv", na.strings = "")
count <- function(name, by) with(read.csv(paste0(name, ".csv")), tapply(count, do.call(paste, mget(by)), sum))
levels_of <- function(totals, by, inside = 1) outer(do.call(paste, people[by]), names(totals), "==") * inside
tables <- list(
  list("people_by_area", c("sex", "age_group"), 1), list("people_by_deprivation", "deprivation", 1),
  list("patients_by_age", c("sex", "age_group"), people$harm), list("patients_by_deprivation", "deprivation", people$harm)
)
totals <- lapply(tables, function(each) count(each[[1]], each[[2]]))
x <- do.call(cbind, Map(function(each, own) levels_of(own, each[[2]], each[[3]]), tables, totals))
keep <- qr(x)$pivot[seq_len(qr(x)$rank)]
people$x <- x[, keep]
people$yes <- as.numeric(people$screened == "Yes")
scaled <- sum(totals[[2]]) / sum(people$weight)
people$weight <- people$weight * scaled
designs <- list(
  clusters = svydesign(~psu, strata = ~stratum, weights = ~weight, data = people),
  replicates = svrepdesign(
    data = people, weights = ~weight, repweights = people[grep("^repwt", names(people))] * scaled, type = "bootstrap"
  )
)
figures <- function(design, bounds = c(0, Inf)) {
  raked <- calibrate(design, ~ x - 1, unname(unlist(totals)[keep]), calfun = "raking", bounds = bounds, epsilon = 1e-12, maxit = 200, compress = FALSE)
  found <- list(
    svymean(~portions, raked, na.rm = TRUE),
    svymean(~portions, subset(raked, tenure == "Owned"), na.rm = TRUE),
    svymean(~yes, raked, na.rm = TRUE)
  )
  unname(unlist(lapply(found, function(each) c(coef(each), SE(each)))))
}
cat(jsonlite::toJSON(digits = NA, c(lapply(designs, figures), list(bounded = figures(designs$clusters, c(0.885, 6))))))
