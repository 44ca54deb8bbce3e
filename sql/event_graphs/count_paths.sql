-- One row per combination of answers that somebody gave, with the number of people who gave it.
-- `answers` holds the labels in c0, c1, ... and a whole number of `people`.
SELECT COLUMNS('^c\d+$'), sum(people)::BIGINT AS people
FROM answers
WHERE people > 0
GROUP BY ALL
ORDER BY ALL
