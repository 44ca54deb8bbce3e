-- One row per pair of a stranger and a respondent, with each field's level of agreement.
WITH strangers AS (
    SELECT *, row_number() OVER (ORDER BY lot) AS place_in_line FROM sample WHERE stranger
)
SELECT
{% for f in fields.values() %}
    {{ f.level_sql('r.', 'p.') }}::TINYINT AS {{ f.name }},
{% endfor %}
FROM strangers AS p
CROSS JOIN range({{ each }}) AS turns (turn)
JOIN respondents AS r ON r.respondent = (place_in_line * {{ each }} + turn) % {{ respondents }}
