"""Rebuild the people who did not take part, impute their answers and pool the results.

Start at `method`, which plans the work. A wave passes through five stages:

1. Settings. `settings` is a [[correct]] section, and `consistency` checks it.
2. Frames to arrays. `assemble` makes a `sample.Sample`, from `population` (a `grid.Grid` of
   cells), `answers` and `links`.
3. Draws, in batches. `draws` resamples, infers who is `absent`, and poses a `problem` for each
   variable. `imputation` solves it with `predictors` and `matching`; `paper` is the published
   way. `gaps` estimates the paper's shifts, from which, or from the user's, come the `scenarios`.
4. Estimates, one unit of `work` for each scenario. An `estimator` adds the `participants`' part of
   any of the `measures` to the `absentees`' part, with an `adjustment` to the variance. `raking`
   is the cross-check, and `derived` builds totals, standardised figures and quantiles on means.
5. Tables. `estimates`, `contrasts`, `tipping`, `description` and `cautions`; from the `completed`
   data sets, `associations` and `export`. Then `summary`, `report` and `disclosure`.
"""
