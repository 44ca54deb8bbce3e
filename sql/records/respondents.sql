-- One row per row of `candidates`, in order: that person's events, and whether they can be a
-- respondent at all, by being alive at baseline and in the population's register if there is one.
SELECT
    dense_rank() OVER (ORDER BY key) - 1 AS person,
    coalesce(died > subjects.baseline, true)
{% if register %}
        AND coalesce(subjects.id IN (SELECT person(id) FROM population SEMI JOIN subjects ON person(population.id) = subjects.id), false)
{% endif %}
        AS possible,
{% for window in windows %}
    coalesce(events_{{ loop.index0 }}, 0) AS events_{{ loop.index0 }},
{% endfor %}
FROM subjects
LEFT JOIN {{ table }} AS outcomes USING (id, baseline)
ORDER BY row
