"""Rebuild the people who did not take part, impute their answers and pool the results.

The method is that of Gray et al. (2020), "Correcting for non-participation bias in health surveys
using record-linkage, synthetic observations and pattern mixture modelling", Statistical Methods
in Medical Research, doi:10.1177/0962280219854482. `method` runs these steps in order.

Prepare
    settings, consistency   a [[correct]] section, and whether it makes sense
    cells                   the population, counted by demographics and outcomes
    data                    the invited sample as arrays: participants and non-participants
Fit, once
    models                  the one model of a mean, with its priors
    impute                  an answer's distribution under it; `paper` has the published way
    deltas, scenarios       the deltas that take MAR to MNAR
Impute, in batches (`draws`)
    synthetic               how many non-participants each cell holds (the paper's equation 1)
Estimate, once for each scenario (`estimate`)
    estimands               which means are wanted, and in which domains
    expected                each cell's totals, as endless imputations would give them
    closed_form, limits     the figures made from those, with their variances and limits
    totals                  the same ratios in each imputation, for Rubin's rules
    raking                  the cross-check by weighting
    derived                 standardised figures, contrasts and quantiles
    completed, regression   the completed data sets, their export, and associations
    tipping                 tipping points, and deltas fitted to an outside figure
Write
    results, description    the rows of the tables
    tables, notes, report   their columns and disclosure rules, the caveats, and the report
"""
