-- One row per respondent, in order: the chance that a stranger has their value of the field.
-- A value seen once may have been seen only because the respondent is in the register, so it
-- counts for less than one: the Good-Turing estimate, from how many values are seen twice.
WITH totals AS (
    SELECT
        least(sum(people), {{ people }}) AS people,
        least((2 * count(*) FILTER (people = 2) + 0.1) / greatest(count(*) FILTER (people = 1), 0.1), 1) AS once
    FROM values_{{ f.name }}
)
SELECT CASE WHEN r.{{ f.name }} IS NULL THEN 1 ELSE if(v.people > 1, v.people, once) / totals.people END AS share
FROM respondents AS r
LEFT JOIN values_{{ f.name }} AS v ON v.value = r.{{ f.name }}
CROSS JOIN totals
ORDER BY respondent
