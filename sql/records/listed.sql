-- listed: one row per admission or death, with a flag for each outcome that lists it, whatever its
-- date. A person who has several death records died on the earliest of their dates.
-- regexp_extract, unlike regexp_matches, runs once per entry of a Parquet dictionary. It must see
-- whole columns to do that, so no filter on dates comes before it.
{% macro flag(file, i) %}
{% set search = searches[file][i] %}
{% if search is none %}
false
{% elif not search.columns %}
true
{% else %}
(
{% for revision in search.revisions %}
    {{ 'OR ' if not loop.first }}(greatest(
{% for column in range(search.columns) %}
        regexp_extract(code_{{ column }}::VARCHAR, getvariable('{{ file }}_{{ i }}_icd{{ revision }}')) != ''{{ ',' if not loop.last }}
{% endfor %}
    ){% if search.revisions | length > 1 %} AND date {{ '>=' if revision == 10 else '<' }} getvariable('{{ file }}_icd10_from'){% endif %})
{% endfor %}
)
{% endif %}
{% endmacro %}
CREATE MACRO person(id) AS {{ 'id::BIGINT' if whole else 'id_key(id)' }};

CREATE TABLE died AS
SELECT
    person(id) AS id,
    min(date) AS date,
    min(date) < max(date) AS disputed,
{% for i in outcomes %}
    bool_or({{ flag('deaths', i) }}) AS listed_{{ i }},
{% endfor %}
FROM deaths
WHERE id IS NOT NULL AND date IS NOT NULL
GROUP BY person(id);

CREATE VIEW listed AS
WITH flagged AS (
    SELECT
        id,
        date,
{% for i in outcomes %}
        {{ flag('admissions', i) }} AS listed_{{ i }},
{% endfor %}
    FROM admissions
    OFFSET 0  -- keeps the filter below from being pushed in here, to search the codes twice
)
SELECT person(id) AS id, true AS admitted, * EXCLUDE (id)
FROM flagged
WHERE (false{% for i in outcomes if searches.admissions[i] %} OR listed_{{ i }}{% endfor %})
UNION ALL BY NAME
SELECT false AS admitted, * EXCLUDE (disputed) FROM died;
