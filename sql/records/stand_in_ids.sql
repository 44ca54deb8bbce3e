-- One row: the rows of those ids, such as 0 or 999999, that have over ten times the rows of any
-- ordinary id.
WITH people AS (
    SELECT coalesce(TRY_CAST(id AS BIGINT) IN ({{ stand_ins | join(', ') }}), false) AS odd, count(*) AS events
    FROM {{ file }}
    WHERE id IS NOT NULL
    GROUP BY id
)
SELECT coalesce(sum(events), 0)::BIGINT
FROM people
WHERE odd AND events > 10 * (SELECT max(events) FROM people WHERE NOT odd)
