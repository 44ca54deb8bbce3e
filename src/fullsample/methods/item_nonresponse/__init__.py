"""A question that some participants skipped: doubly robust estimates of its mean or prevalence.

The steps, in order:

1. `data`: everyone who was asked, with their answers, covariates and domains.
2. `building`: the response model (who answers) and the outcome model (what they answer), which
   `models` fits. Their `terms` are either `given`, or chosen from `candidates` by `stepwise`
   selection on `scores`. `support` says which columns the data can carry.
3. `estimators`: four estimates for each domain, and their variances.
4. `results`: intervals, specification tests and differences between domains.
5. `diagnostics`: the weights, overlap and balance. `comparison`: who skipped.

`method` joins the steps; `tables`, `notes` and `report` say what comes out.
"""
