-- One row: people with listed admissions, and with deaths; those admitted after their death; and
-- those with more than one date of death.
SELECT
    count(*) FILTER (admitted),
    count(died),
    count(*) FILTER (last_admitted > died),
    (SELECT count(*) FILTER (disputed) FROM died)
FROM outcomes
