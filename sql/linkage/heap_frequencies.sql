{% from 'linkage/parts' import cleaned %}
-- One row per respondent, in order: for each field, the share of the people in their heap who have
-- their value, leaving out one who may be the candidate. 0 outside the heaps.
WITH picked AS (
    FROM register
    WHERE birth_date IN (SELECT spelling FROM spellings_birth_date SEMI JOIN heaps USING (value))
), heaped AS MATERIALIZED (
    SELECT people.*, heap
    FROM (SELECT id, {{ cleaned(fields) }}) AS people JOIN heaps ON heaps.value = people.birth_date
)
{% set others = fields | reject('eq', 'birth_date') | list %}
{% for name in others %}
, {{ name }}_shares AS (
    SELECT heap, {{ name }} AS value, (count(DISTINCT id) - 1) / any_value(everybody) AS share
    FROM heaped
    JOIN (SELECT heap, count(DISTINCT id) AS everybody FROM heaped WHERE {{ name }} IS NOT NULL GROUP BY heap) USING (heap)
    GROUP BY heap, {{ name }}
)
{% endfor %}
SELECT respondent, {% for name in others %}coalesce({{ name }}_shares.share, 0) AS {{ name }}, {% endfor %}

FROM respondents AS r
LEFT JOIN heaps ON heaps.value = r.birth_date
{% for name in others %}
LEFT JOIN {{ name }}_shares ON {{ name }}_shares.heap = heaps.heap AND {{ name }}_shares.value = r.{{ name }}
{% endfor %}
ORDER BY respondent
