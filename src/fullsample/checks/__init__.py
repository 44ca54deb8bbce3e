"""Checks that the survey and the population fit each other.

table      the population's cells, for the expectations on them alone
sources    the participants, and what they are compared with
labels, rates, order    the evidence for the statistical checks
run        has Great Expectations judge both, and words the verdicts
"""
