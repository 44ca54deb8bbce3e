-- respondents: one row per consenting respondent, numbered from 0, with cleaned identifiers.
-- A respondent who is not in the file of identifiers has them all missing.
CREATE TABLE respondents AS
{% if 'birth_date' in fields %}
-- An impossible birth date may be one slip from the truth. Its digits are put in order by the
-- spelling that fits most of the possible ones.
WITH spelling AS (
    SELECT mode(
        list_position(
            [strftime(birth_date, '%Y%m%d'), strftime(birth_date, '%d%m%Y'), strftime(birth_date, '%m%d%Y')],
            plain(birth_text)
        ) ORDER BY birth_date
    ) AS spelling
    FROM identifiers
)
{% endif %}
SELECT
    (row_number() OVER (ORDER BY id_key(consenters.id)) - 1)::INTEGER AS respondent,
    consenters.id::VARCHAR AS id,
{% if survey %}
    consenters.row,
{% endif %}
    identifiers.id IS NOT NULL AS listed,
{% for f in fields.values() %}
{% if f.name == 'birth_date' %}
    CASE
        WHEN birth_date IS NOT NULL THEN clean_date(birth_date)
        WHEN regexp_full_match(plain(birth_text), '\d{8}') AND ltrim(plain(birth_text), '09') != ''
        THEN known(regexp_replace(
            plain(birth_text), '(..)(..)(....)', ['\1\2\3', '\3\2\1', '\3\1\2'][(FROM spelling)]
        ))
    END AS birth_date,
{% else %}
    clean_{{ f.cleaner }}({{ f.name }}) AS {{ f.name }},
{% endif %}
{% endfor %}
    {{ 'clean_number(trusted)' if trusted else 'NULL::VARCHAR' }} AS trusted
FROM {{ 'survey' if survey else '(SELECT id FROM identifiers)' }} AS consenters
LEFT JOIN identifiers ON id_key(identifiers.id) = id_key(consenters.id)
ORDER BY respondent
