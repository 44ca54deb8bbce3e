-- One row, about the pairs of sampled people with one birth date and sex: how many there are; those
-- whose numbers are one slip apart, without relatives; and, for each character counted from the
-- right, the pairs who agree on it.
{% set alike = 'birth_date, sex' if 'sex' in fields else 'birth_date' %}
WITH numbered AS MATERIALIZED (
    SELECT lot, hash({{ alike }}) AS day, clean_number(number) AS number, {{ 'surname' if 'surname' in fields else 'lot' }} AS family
    FROM sample
    WHERE contemporary
), usable AS MATERIALIZED (
    FROM numbered WHERE known(number) IS NOT NULL
), characters AS (
    SELECT day, position, count(*) AS people
    FROM usable CROSS JOIN range(1, 21) AS positions (position)
    GROUP BY day, position, number[-position]
)
SELECT
    count(*),
    count(*) FILTER (coalesce(a.family != b.family, true) AND a.number != b.number AND slip(a.number, b.number)),
    (SELECT list(pairs ORDER BY position) FROM (SELECT position, sum(people * (people - 1) / 2) AS pairs FROM characters GROUP BY position))
FROM usable AS a JOIN usable AS b ON a.day = b.day AND a.lot < b.lot
