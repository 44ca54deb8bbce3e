-- The numbers of the first few rows whose cell holds one of the values in `sought`.
SELECT row
FROM {{ source }}
WHERE {{ where }} AND {{ cell }}::VARCHAR IN (FROM sought)
ORDER BY row
LIMIT 8
