-- One row per respondent, in the order of their numbers.
FROM respondents ORDER BY respondent
