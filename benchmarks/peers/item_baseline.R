# Item non-response as an R user would write it: forward selection with svyglm at p < 0.2 for both
# models, then four estimators with linearised standard errors. Prints one line of JSON.
#   Rscript item_baseline.R FOLDER             the whole analysis
#   Rscript item_baseline.R FOLDER --project   times ten fits a model along the path in terms.json,
#                                              and reports what all the fits would take
suppressPackageStartupMessages({library(survey); library(jsonlite)})
args <- commandArgs(TRUE)
raw <- read.csv(file.path(args[1], "survey.csv"))
terms <- fromJSON(file.path(args[1], "terms.json"))
cpu <- function() sum(proc.time()[1:2])

name_of <- function(term) sub(":", "_x_", term)
filled <- function(v) replace(raw[[v]], is.na(raw[[v]]), 0)
gappy <- setdiff(names(raw)[colSums(is.na(raw)) > 0], "y")
d <- raw[c("stratum", "psu", "weight", "y", "unmarried")]
for (term in terms$candidates) d[[name_of(term)]] <- Reduce(`*`, lapply(strsplit(term, ":")[[1]], filled))
for (v in gappy) d[[paste0(v, "_na")]] <- as.numeric(is.na(raw[[v]]))
d$answered <- as.numeric(!is.na(d$y))
design <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = d, nest = TRUE)
designs <- list(answered = design, y = subset(design, answered == 1))
targets <- c(answered = "answered", y = "y")

supported <- function(terms, target) Filter(function(term) {
  seen <- d[[target]][d[[name_of(term)]] != 0]
  min(sum(seen %in% 0), sum(seen %in% 1)) >= 5
}, terms)
indicators <- lapply(targets, function(target) supported(paste0(gappy, "_na"), target))
columns_of <- function(terms, target) {
  parts <- unlist(strsplit(as.character(terms), ":"))
  c("1", name_of(terms), intersect(indicators[[target]], paste0(parts, "_na")))
}
wald_p <- function(term, chosen, target) {
  formula <- reformulate(columns_of(c(chosen, term), target), target)
  m <- svyglm(formula, designs[[target]], family = quasibinomial())
  if (name_of(term) %in% names(na.omit(coef(m)))) drop(regTermTest(m, name_of(term))$p) else 1
}
forward <- function(target) {
  chosen <- character(); pool <- supported(terms$candidates, target)
  while (length(pool)) {
    p <- vapply(pool, wald_p, 0, chosen = chosen, target = target)
    if (min(p) >= 0.2) break
    chosen <- c(chosen, pool[which.min(p)]); pool <- pool[-which.min(p)]
  }
  chosen
}
# Two fits at each of five model sizes, interpolated over every step of the path.
seconds_left_out <- function(target) {
  path <- terms$path[[target]]; pool <- supported(terms$candidates, target); begun <- cpu()
  steps <- 0:length(path); sizes <- round(seq(0, length(path), length.out = 5))
  each <- sapply(sizes, function(k) {
    start <- cpu()
    for (term in sample(setdiff(pool, head(path, k)), 2)) wald_p(term, head(path, k), target)
    (cpu() - start) / 2
  })
  sum(approx(sizes, each, steps)$y * (length(pool) - steps)) - (cpu() - begun)
}

estimate <- function(chosen) {
  w <- d$weight / mean(d$weight); C <- d$answered; y <- replace(d$y, C == 0, 0)
  M <- model.matrix(reformulate(columns_of(chosen$answered, "answered")), d)
  L <- model.matrix(reformulate(columns_of(chosen$y, "y")), d)
  p <- plogis(drop(M %*% glm.fit(M, C, w, family = quasibinomial())$coefficients))
  b <- plogis(drop(L %*% glm.fit(L, y, w * C, family = quasibinomial())$coefficients))
  s <- b * (1 - b); odds <- C * (1 - p) / p
  A <- crossprod(M, M * (w * p * (1 - p))); B <- crossprod(L, L * (w * C * s))
  via_alpha <- function(g) w * (C - p) * drop(M %*% solve(A, colSums(M * g)))
  via_beta <- function(h) w * C * (y - b) * drop(L %*% solve(B, colSums(L * h)))
  base <- cbind(C, C / p, 1, 1); value <- cbind(y, y, b, b + C * (y - b) / p)
  lapply(list(all = 1, married = d$unmarried == 0, unmarried = d$unmarried == 1), function(D) {
    wd <- w * D; size <- colSums(wd * base); mu <- colSums(wd * base * value) / size
    fitting <- cbind(0, via_alpha(-wd * odds * (y - mu[2])), via_beta(wd * s),
                     via_alpha(-wd * odds * (y - b)) + via_beta(wd * (1 - C / p) * s))
    z <- sweep(wd * base * sweep(value, 2, mu) + fitting, 2, size, "/")
    list(estimate = unname(mu), se = unname(sqrt(diag(svyrecvar(z, design$cluster, design$strata, design$fpc)))))
  })
}

if (identical(args[2], "--project")) {
  set.seed(1)
  left_out <- sum(sapply(targets, seconds_left_out))
  out <- list(estimates = estimate(terms$path))
  out$seconds <- out$cpu_seconds <- cpu() + left_out
} else {
  out <- list(estimates = estimate(lapply(targets, forward)))
}
cat(toJSON(out, auto_unbox = TRUE, digits = I(10)), "\n")
