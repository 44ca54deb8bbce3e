-- One row per date, null included: a file's events, those with no id or one that may stand for
-- none, those with no first code, and those whose first code has the look of ICD-9 on a day
-- declared as ICD-10.
SELECT
    date,
    count(*) AS events,
    count(*) - count(id) AS no_id,
    -- A stand-in is the least or the greatest id, so only those are looked at, which is quick.
    if(
        min(TRY_CAST(id AS BIGINT)) <= 0
            OR 999 IN (min(TRY_CAST(id AS BIGINT)) % 1000, max(TRY_CAST(id AS BIGINT)) % 1000),
        count(*), 0
    ) AS odd_ids,
{% if searched %}
    count(*) - count(CASE WHEN regexp_extract(code_0::VARCHAR, getvariable('any_code')) != '' THEN true END)
{% else %}
    0
{% endif %}
    AS no_code,
{% if coded %}
    count(CASE WHEN regexp_extract(code_0::VARCHAR, '^\W*\d') != '' AND date >= getvariable('{{ file }}_icd10_from') THEN true END)
{% else %}
    0
{% endif %}
    AS like_icd9
FROM {{ file }}
GROUP BY date
