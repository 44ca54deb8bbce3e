# Writes svyglm.json from the made-up survey that ships as the example. Run from the project's root:
#     Rscript tests/item_nonresponse/svyglm.R
library(survey)
rows <- read.csv("data/item_nonresponse/survey.csv", na.strings = "")
rows$skipped <- as.numeric(is.na(rows$drug_use))
rows$y <- as.numeric(rows$drug_use == "yes")
rows$urban <- as.numeric(rows$area == "urban")
design <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = rows, nest = TRUE)

slopes <- function(formula) {
  fit <- svyglm(formula, design, family = quasibinomial(), epsilon = 1e-14)
  list(coefficient = I(unname(coef(fit)[-1])), se = I(unname(SE(fit)[-1])))
}
found <- list(
  response = slopes(I(1 - skipped) ~ age + urban),
  outcome = slopes(y ~ age + urban),
  skipped_by_age = slopes(skipped ~ age),
  skipped_by_urban = slopes(skipped ~ urban)
)
jsonlite::write_json(found, "tests/item_nonresponse/svyglm.json", digits = 12, pretty = TRUE)
