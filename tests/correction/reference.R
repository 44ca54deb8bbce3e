# What survey, mitools and mice make of the files in the working folder, as JSON.
suppressPackageStartupMessages({library(survey); library(mitools); library(mice)})
pair <- function(fit, i = 1) unname(c(coef(fit)[i], SE(fit)[i]))
pooled <- function(fits, i = 1) with(MIcombine(fits), unname(c(coefficients[i], sqrt(variance[i, i]))))

long <- read.csv("completed.csv")
long$over <- as.numeric(long$units > 14)
sets <- imputationList(split(long, long$.imp)[-1])
mi <- svydesign(~.psu, strata = ~.stratum, weights = ~.weight, data = sets)
imported <- suppressWarnings(as.mids(long[c(".imp", ".id", "units", "smoker", "harm")]))

people <- read.csv("survey.csv")
cells <- read.csv("cells.csv")
design <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = people)
answered <- subset(design, !is.na(units))
by_sex <- svyby(~units, ~sex, answered, svymean, covmat = TRUE)
margins <- ~ sex:age_group + sex:factor(deprivation) + interaction(sex, harm, death)
x <- model.matrix(margins, cells)
keep <- qr(x)$pivot[seq_len(qr(x)$rank)]
design$variables$x <- model.matrix(margins, people)[, keep]
totals <- unname(colSums(x[, keep] * cells$count))
raked <- calibrate(design, ~ x - 1, totals, calfun = "raking", epsilon = 1e-12)
# calibrate() takes residuals under the weights before raking; calibrating again uses the raked.
again <- svydesign(~psu, strata = ~stratum, weights = weights(raked), data = design$variables)
raked <- calibrate(again, ~ x - 1, totals)
median <- svyquantile(~units, answered, 0.5, interval.type = "mean")$units

cat(jsonlite::toJSON(digits = NA, list(
  mean = pooled(with(mi, svymean(~units))),
  men = pooled(with(subset(mi, sex == "male"), svymean(~units))),
  smokers = pooled(with(mi, svyby(~units, ~smoker, svymean, covmat = TRUE, design = .design)), 2),
  above = pooled(with(mi, svymean(~over))),
  association = pooled(with(mi, svyglm(smoker ~ units + sex, family = quasibinomial())), 2),
  imputations = imported$m,
  weighted = pair(by_sex, 2),
  standardised = pair(svycontrast(
    svyby(~units, ~deprivation, answered, svymean, covmat = TRUE), rep(0.2, 5))),
  raked = pair(svymean(~units, subset(raked, sex == "male" & !is.na(units)), na.rm = TRUE)),
  median = unname(median[1, 1:3]),
  difference = pair(svycontrast(by_sex, quote(male - female))),
  ratio = pair(svycontrast(by_sex, quote(male / female)))
)))
