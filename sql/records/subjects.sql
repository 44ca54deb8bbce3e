-- subjects: one row per respondent and person whom they may be, with the start of their window.
CREATE TABLE subjects AS
SELECT
    row,
    id_key(person_id) AS key,
{% if whole %}
    if(regexp_full_match(key, '-?\d+'), TRY_CAST(key AS BIGINT), NULL) AS id,
{% else %}
    key AS id,
{% endif %}
    {{ 'interview_date' if own_baselines else "getvariable('baseline')" }} AS baseline
FROM candidates
