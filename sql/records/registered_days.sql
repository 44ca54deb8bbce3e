-- One row per date: the events of people whom a register holds. With `monthly`, only a person's
-- first of each month counts.
WITH held AS (
    SELECT id, date
    FROM {{ file }} AS events SEMI JOIN {{ table }} AS people ON person(events.id) = person(people.id)
    WHERE date IS NOT NULL
)
SELECT date, count(*) AS events
FROM {{ "(SELECT min(date) AS date FROM held GROUP BY id, date_trunc('month', date))" if monthly else 'held' }}
GROUP BY date
