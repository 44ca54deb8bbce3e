-- One row: how many other people share a sampled person's place, on average.
SELECT coalesce(sum(people * (people - 1)) / sum(people), 0)
FROM (SELECT count(*) AS people FROM sample WHERE neighbour GROUP BY {{ place }})
