-- The numbers of the first few records whose cell holds one of the values in `sought`.
SELECT n
FROM (SELECT *, row_number() OVER () AS n FROM {{ source }})
WHERE {{ where }} AND {{ cell }}::VARCHAR IN (FROM sought)
ORDER BY n
LIMIT 8
