-- heaps: one row per birth date that far more people have than chance allows: over twice the
-- expected count e, and over e + 5 sqrt(e) + 3. A date is tested against its year, which the
-- register may cover only in part; and its day of the year, such as 1 January, against all years.
CREATE MACRO too_many(n, e) AS n > greatest(2 * e, e + 5 * sqrt(e) + 3);
CREATE TABLE heaps AS
WITH dates AS MATERIALIZED (
    SELECT value, people, value::INTEGER // 10000 AS year, value::INTEGER % 10000 AS heap
    FROM values_birth_date
), years AS (
    SELECT year, greatest(sum(people) / 365, median(people)) AS usual FROM dates GROUP BY year
), days AS (
    SELECT heap, too_many(sum(people), sum(sum(people)) OVER () / 365) AS heaped FROM dates GROUP BY heap
)
SELECT value, heap
FROM dates JOIN years USING (year) JOIN days USING (heap)
WHERE heaped OR too_many(people, usual);

-- One row per respondent, in order: whether their birth date is one of them.
SELECT heap IS NOT NULL AS heaped
FROM respondents LEFT JOIN heaps ON heaps.value = respondents.birth_date
ORDER BY respondent;
