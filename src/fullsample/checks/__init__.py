"""Checks that each input arrived whole, and that the survey and the population fit each other.

table      the population's cells, for the expectations on them alone
sources    the participants, and what they are compared with
margins    each published margin, for all of those
labels, rates, order    the evidence for the statistical checks
delivery, gaps    the evidence on promised rows, links, and stretches without events
measures, drift   the inputs' rows, totals and rates, and their change since the last version
own        the columns for a team's own expectations
run        has Great Expectations judge them all, and words the verdicts
"""
