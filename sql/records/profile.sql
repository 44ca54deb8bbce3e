-- One row: a file's events, those with no id or no date, its first and last dates, and those whose
-- first code has the look of ICD-9 on a day declared as ICD-10.
SELECT
    count(*),
    count(*) - count(id),
    count(*) - count(date),
    min(date),
    max(date),
{% if coded %}
    count(CASE WHEN regexp_extract(code_0::VARCHAR, '^\W*\d') != '' AND date >= getvariable('{{ file }}_icd10_from') THEN true END)
{% else %}
    0
{% endif %}
FROM {{ file }}
