-- One row: the ids with several rows, and those whose rows disagree on two or more of `personal`.
WITH repeated AS (
    SELECT
        0
{% for f in personal %}
        + (count(DISTINCT known(clean_{{ f.cleaner }}({{ f.name }}))) > 1)::INTEGER
{% endfor %}
        AS changed
    FROM register
    WHERE id IN (SELECT id FROM register GROUP BY id HAVING count(*) > 1)
    GROUP BY id
)
SELECT count(*), count(*) FILTER (changed >= 2) FROM repeated
