-- How many times more a file's number of rows varies than if each event were a different person's.
SELECT coalesce(sum(events * events) / sum(events), 1)::DOUBLE
FROM (SELECT count(*) AS events FROM {{ file }} WHERE id IS NOT NULL GROUP BY id)
