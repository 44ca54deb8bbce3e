"""Queries that link respondents to a register. Jinja repeats a line for each field."""
