"""Derive outcomes and age groups from hospital and death records, for survey and population alike.

`step.derive` runs these in order:

1. `windows`: the days in which each outcome's events count.
2. `codes` and `events`: the people with listed events.
3. `respondents`: each respondent's age group (`bands`), and the outcomes of whoever they may be.
4. `population`: the population's cells.
5. `prevalence`: how common each outcome is in both.
"""
