"""Queries that derive outcomes and cells. Jinja repeats a line for each outcome or column."""
