-- One row per row of `sought`, in order: the age at baseline of whoever has that id in a file.
-- It is unknown where that person has several rows that disagree.
WITH keyed AS (
{% if whole %}
    SELECT row, if(regexp_full_match(id_key(id), '-?\d+'), TRY_CAST(id_key(id) AS BIGINT), NULL) AS id FROM sought
{% else %}
    SELECT row, id_key(id) AS id FROM sought
{% endif %}
), born AS (
    SELECT row, if(min(birth_date) = max(birth_date), min(birth_date), NULL) AS birth_date
    FROM {{ table }} AS people JOIN keyed ON keyed.id = {{ 'people.id' if whole else 'id_key(people.id)' }}
    GROUP BY row
)
SELECT age_at_baseline(birth_date)::BIGINT AS age FROM sought LEFT JOIN born USING (row) ORDER BY row
