# Rscript raking.R FOLDER: the CPU seconds that survey's calibrate() takes for the raking job.
suppressPackageStartupMessages(library(survey))
folder <- commandArgs(trailingOnly = TRUE)[1]
people <- as.data.frame(data.table::fread(file.path(folder, "survey.csv")))
margins <- read.csv(file.path(folder, "margins.csv"))
columns <- unique(margins$column)
people[columns] <- lapply(people[columns], factor)
design <- svrepdesign(data = people, weights = ~weight, repweights = "repwt[0-9]+", type = "bootstrap")
totals <- c(sum(margins$count[margins$column == columns[1]]), margins$count[duplicated(margins$column)])
used <- system.time(calibrate(design, reformulate(columns), totals, calfun = "raking", compress = FALSE))
cat(sprintf('{"cpu_seconds": %f}\n', sum(used[1:2])))
