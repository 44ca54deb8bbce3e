-- One row per row of `sought`, in order: a column of the survey that only this step may read.
SELECT any_value(answer) AS answer
FROM sought LEFT JOIN survey ON id_key(survey.id) = id_key(sought.id)
GROUP BY row
ORDER BY row
