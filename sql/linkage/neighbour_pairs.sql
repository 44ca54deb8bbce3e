-- One row: the ordered pairs of sampled neighbours who agree on all of some fields, among those
-- who have them and one more; and the pairs who agree on that one too.
WITH alike AS (
    SELECT {{ given | join(', ') }}, count(*) AS people
    FROM sample
    WHERE neighbour {% for name in given %} AND {{ name }} IS NOT NULL {% endfor %} AND {{ field }} IS NOT NULL
    GROUP BY {{ given | join(', ') }}, {{ field }}
), sets AS (
    SELECT sum(people) AS people, sum(people * (people - 1)) AS agreeing
    FROM alike
    GROUP BY {{ given | join(', ') }}
)
SELECT coalesce(sum(people * (people - 1)), 0), coalesce(sum(agreeing), 0) FROM sets
