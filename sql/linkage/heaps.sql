-- heaps: one row per birth date that far more people have than chance allows: over twice the
-- expected count e, and over e + 5 sqrt(e) + 3. A date is tested against its year, which the
-- register may cover only in part; and its day of the year, such as 1 January, against all years.
CREATE MACRO too_many(n, e) AS n > greatest(2 * e, e + 5 * sqrt(e) + 3);
CREATE TABLE heaps AS
SELECT value, value[5:8] AS heap
FROM values_birth_date
WINDOW same_year AS (PARTITION BY value[1:4])
QUALIFY too_many(people, greatest(sum(people) OVER same_year / 365, median(people) OVER same_year))
    OR too_many(sum(people) OVER (PARTITION BY value[5:8]), sum(people) OVER () / 365);

-- One row per respondent, in order: whether their birth date is one of them.
SELECT heap IS NOT NULL AS heaped
FROM respondents LEFT JOIN heaps ON heaps.value = respondents.birth_date
ORDER BY respondent;
