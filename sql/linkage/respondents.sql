-- respondents: one row per consenting respondent, numbered from 0, with cleaned identifiers.
-- A respondent who is not in the file of identifiers has them all missing.
CREATE TABLE respondents AS
WITH consenting AS MATERIALIZED (
{% if survey %}
    SELECT survey.id, survey.row, identifiers.id IS NOT NULL AS listed, identifiers.* EXCLUDE (id)
    FROM survey LEFT JOIN identifiers ON id_key(identifiers.id) = id_key(survey.id)
{% else %}
    SELECT *, true AS listed FROM identifiers
{% endif %}
),
{% if 'birth_date' in fields %}
-- An impossible birth date may be one slip from the truth. Its digits are put in order by the
-- spelling that fits most of the possible ones.
spelling AS (
    SELECT ['\1\2\3', '\3\2\1', '\3\1\2'][list_position(
        [strftime(birth_date, '%Y%m%d'), strftime(birth_date, '%d%m%Y'), strftime(birth_date, '%m%d%Y')],
        plain(birth_text)
    )] AS parts
    FROM consenting
    GROUP BY parts
    ORDER BY parts IS NULL, count(*) DESC, parts
    LIMIT 1
),
{% endif %}
cleaned AS (
    SELECT
        id,
        listed,
        {{ 'row' if survey else 'NULL' }} AS row,
{% for f in fields.values() %}
{% if f.name == 'birth_date' %}
        CASE
            WHEN birth_date IS NOT NULL THEN clean_date(birth_date)
            WHEN regexp_full_match(plain(birth_text), '\d{8}') AND ltrim(plain(birth_text), '09') != ''
            THEN regexp_replace(plain(birth_text), '(..)(..)(....)', (FROM spelling))
        END AS birth_date,
{% else %}
        clean_{{ f.cleaner }}({{ f.name }}) AS {{ f.name }},
{% endif %}
{% endfor %}
        {{ 'clean_number(trusted)' if trusted else 'NULL::VARCHAR' }} AS trusted
    FROM consenting
)
SELECT
    (row_number() OVER (ORDER BY id_key(id)) - 1)::INTEGER AS respondent,
    id::VARCHAR AS id,
    listed,
    row,
{% for name in fields %}
    known({{ name }}) AS {{ name }},
{% endfor %}
    known(trusted) AS trusted
FROM cleaned
