"""Checks that the survey and the population fit each other."""
