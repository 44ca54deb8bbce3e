-- pairs: one row per candidate pair, with the person's identifiers and each field's level.
-- Of a person's several rows, each field takes the one that agrees best.
-- The loose pass drops a pair that differs outright on three fields and is alike in only one.
{% from 'linkage/parts' import cleaned %}
{% set telling = fields.values() | rejectattr('name', 'eq', 'sex') | list %}
{{ 'CREATE TABLE pairs AS' if first else 'INSERT INTO pairs' }}
WITH reached AS (
    SELECT
        picked.rowid AS row,
        id,
{{ cleaned(fields) }}
), paired AS (
    SELECT
        respondent,
        p.id,
{% for name in fields %}
        r.{{ name }} AS respondent_{{ name }},
{% if name == 'number' %}
        CASE WHEN r.number IS NOT NULL THEN nullif(clean_number(p.number), '') END AS register_number,
{% else %}
        p.{{ name }} AS register_{{ name }},
{% endif %}
{% endfor %}
{% if histories %}
    FROM (
        SELECT DISTINCT respondent, id
        FROM wanted JOIN offered USING (key) JOIN picked ON picked.rowid = offered.row
    ) AS blocked
{% else %}
    FROM (SELECT DISTINCT respondent, row FROM wanted JOIN offered USING (key)) AS blocked
{% endif %}
    JOIN respondents AS r USING (respondent)
    JOIN reached AS p ON {{ 'p.id = blocked.id' if histories else 'p.row = blocked.row' }}
), compared AS (
    SELECT
        respondent,
        id::VARCHAR AS person_id,
{% for f in fields.values() %}
        register_{{ f.name }},
        {{ f.level_sql('respondent_', 'register_') }}::TINYINT AS {{ f.name }},
{% endfor %}
    FROM paired
{% if histories %}
), best AS (
    SELECT
        respondent,
        person_id,
{% for name in fields %}
        min(({{ name }} < 0, {{ name }}, register_{{ name }}))[3] AS register_{{ name }},
        coalesce(min(nullif({{ name }}, -1)), -1)::TINYINT AS {{ name }},
{% endfor %}
    FROM compared
    GROUP BY respondent, person_id
{% endif %}
)
FROM {{ 'best' if histories else 'compared' }}
{% if not first %}
ANTI JOIN pairs USING (respondent, person_id)
WHERE 0 {% for f in telling %} + ({{ f.name }} = {{ f.levels | length - 1 }})::TINYINT {% endfor %} < 3
    OR 0 {% for f in telling %} + ({{ f.name }} BETWEEN 0 AND {{ f.levels | length - 2 }})::TINYINT {% endfor %} > 1
{% endif %};

DROP TABLE picked;
DROP TABLE offered;

SELECT rowid AS pair, respondent, {{ fields | join(', ') }} FROM pairs ORDER BY respondent, person_id;
