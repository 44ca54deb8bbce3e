"""Rebuild the people who did not take part, impute their answers and pool the results."""
