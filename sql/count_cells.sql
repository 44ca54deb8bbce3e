-- One row per cell that occurs in the population or among the participants.
-- Both inputs hold the cell's labels in c0, c1, ...; `people` and `weight` are doubles, and
-- `repeats` says how often the population's row occurs.
WITH stacked AS (
    SELECT COLUMNS('^c\d+$'), people, repeats, NULL::DOUBLE AS weight FROM population
    UNION ALL
    SELECT COLUMNS('^c\d+$'), NULL::DOUBLE AS people, 0 AS repeats, weight FROM participants
)
SELECT
    COLUMNS('^c\d+$'),
    coalesce(fsum(people), 0) AS people,
    max(repeats) AS population_rows,
    coalesce(min(people), 0) AS smallest_row,
    count(weight) AS participants,
    coalesce(fsum(weight), 0) AS weight,
    coalesce(fsum(weight * weight), 0) AS weight_squared
FROM stacked
GROUP BY ALL
