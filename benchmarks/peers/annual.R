# Rscript annual.R FOLDER linearised|replicate
#
# The annual report's uncorrected tables with R's survey package. Each domain takes one call of
# svytotal, for all numerators and bases together: about four times as fast as svyby by indicator.
suppressPackageStartupMessages(library(survey))

GROUPINGS <- list(
  "sex", "age_group", "deprivation", "area", "ethnic_group", "tenure",
  c("sex", "age_group"), c("sex", "deprivation"), c("sex", "area"), c("sex", "ethnic_group")
)
CONDITIONS <- c(
  "long_illness", "hypertension", "arthritis", "back_pain", "anxiety", "depression", "asthma",
  "poor_hearing", "diabetes", "poor_sight", "angina", "cancer", "copd", "heart_attack", "stroke",
  "kidney_disease"
)
INDICATORS <- c(
  "smokes", "obese", "units", "cigarettes", "screened", "systolic", "portions", "gp_visits", "bmi",
  "wellbeing", "life_satisfaction", "bmi_class", "general_health", "activity", CONDITIONS
)

# An indicator is NA for whoever was not asked or gave no answer.
with_indicators <- function(file) {
  labels <- lapply(file, attr, "labels")
  d <- as.data.frame(lapply(file, function(column) replace(as.vector(column), as.vector(column) < 0, NA)))
  for (name in c("sex", "age_group", "area", "ethnic_group", "tenure", "general_health", "activity")) {
    codes <- labels[[name]][labels[[name]] > 0]
    d[[name]] <- factor(match(d[[name]], codes), seq_along(codes), names(codes))
  }
  for (name in c("smokes", "screened", CONDITIONS)) d[[name]] <- 2 - d[[name]]
  d$deprivation <- factor(as.integer(d$deprivation))
  d$units <- ifelse(d$drinks == 2, 0, d$drink_days * d$drink_units)
  d$bmi <- d$weight_kg / (d$height_cm / 100)^2
  d$obese <- as.numeric(d$bmi >= 30)
  d$bmi_class <- cut(d$bmi, c(0, 25, 30, Inf), c("Not overweight", "Overweight", "Obese"), right = FALSE)
  d$wellbeing <- rowSums(d[paste0("feeling_", 1:7)])
  d$cigarettes[!d$smokes %in% 1] <- NA
  d$screened[d$sex != "Female" | d$age < 25 | d$age > 64] <- NA
  d$nurse_weight[is.na(d$nurse_weight)] <- 0
  d
}

# The columns whose means are an indicator's statistics, named as the product names them.
statistics <- function(d, variable) {
  y <- d[[variable]]
  if (is.factor(y)) {
    return(setNames(lapply(levels(y), function(level) as.numeric(y == level)), paste0("share_", levels(y))))
  }
  c(list(mean = y), if (variable == "units") list(above_14 = as.numeric(y > 14)))
}

arguments <- commandArgs(trailingOnly = TRUE)
replicated <- arguments[2] == "replicate"

path <- file.path(arguments[1], "survey.sav")
file <- if (replicated) haven::read_sav(path) else haven::read_sav(path, col_select = !starts_with("repwt"))

d <- with_indicators(file)
rm(file)
columns <- lapply(setNames(nm = INDICATORS), statistics, d = d)
variable <- rep(INDICATORS, lengths(columns))
statistic <- unlist(lapply(columns, names), use.names = FALSE)
y <- do.call(cbind, unlist(columns, recursive = FALSE))
base <- 1 * !is.na(y)
base[, variable == "systolic"] <- base[, variable == "systolic"] * d$nurse_weight / d$weight
parts <- cbind(replace(y, is.na(y), 0) * base, base)
top <- seq_along(variable)
bottom <- top + length(top)

design <- if (replicated) {
  svrepdesign(
    variables = d["serial"], weights = d$weight, repweights = as.matrix(d[grep("^repwt", names(d))]),
    type = "bootstrap", combined.weights = TRUE
  )
} else {
  svydesign(~psu, strata = ~stratum, weights = ~weight, data = d[c("psu", "stratum", "weight")])
}

one_domain <- function(rows, domain) {
  found <- svytotal(parts[rows, ], design[rows, ], return.replicates = replicated)
  total <- coef(found)
  estimate <- total[top] / total[bottom]
  se <- if (replicated) {
    apply(found$replicates[, top] / found$replicates[, bottom], 2, sd, na.rm = TRUE)
  } else {
    v <- vcov(found)
    spread <- diag(v)[top] - 2 * estimate * v[cbind(top, bottom)] + estimate^2 * diag(v)[bottom]
    sqrt(pmax(spread, 0)) / total[bottom]
  }
  data.frame(variable, statistic, domain, estimate, se)[total[bottom] > 0, ]
}

tables <- list(one_domain(seq_len(nrow(d)), "all"))
for (by in GROUPINGS) {
  named <- lapply(by, function(column) `levels<-`(d[[column]], paste0(column, "=", levels(d[[column]]))))
  rows <- split(seq_len(nrow(d)), named, drop = TRUE, sep = ",")
  tables <- c(tables, Map(one_domain, rows, names(rows)))
}
tables <- data.table::rbindlist(tables)
cat(nrow(tables), "figures\n")
