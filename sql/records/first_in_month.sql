-- One row per date: the people whose first event of that month fell on it.
SELECT date, count(*) AS events
FROM (
    SELECT min(date) AS date
    FROM {{ file }}
    WHERE date IS NOT NULL
    GROUP BY id, date_trunc('month', date)
)
GROUP BY date
