-- One row per pair of sampled neighbours with one place, surname and birth date, and the level at
-- which they agree on each of `compared`.
WITH neighbours AS MATERIALIZED (
    SELECT * {{ "REPLACE (known(clean_number(number)) AS number)" if 'number' in fields }}

    FROM sample
    WHERE neighbour
    QUALIFY count(*) OVER (PARTITION BY {{ place }}, surname, birth_date) BETWEEN 2 AND 4
)
SELECT
{% for name in compared %}
    {{ fields[name].level_sql('a.', 'b.') }}::TINYINT AS {{ name }},
{% endfor %}
FROM neighbours AS a JOIN neighbours AS b USING ({{ place }}, surname, birth_date)
WHERE a.lot < b.lot
