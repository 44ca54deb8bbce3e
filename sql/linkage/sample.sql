{% from 'linkage/parts' import cleaned %}
-- sample: one row per sampled person, cleaned. Strangers are drawn by id, and neighbours by whole
-- places. Hashes choose them, so the order of the register's rows does not matter.
CREATE TABLE sample AS
WITH
{% if place %}
places AS (
    SELECT value FROM values_{{ place }}
    QUALIFY sum(people) OVER (ORDER BY hash(value), value ROWS UNBOUNDED PRECEDING) - people < {{ neighbours }}
),
{% endif %}
picked AS (
    SELECT
        *,
        hash(coalesce(TRY_CAST(id AS BIGINT), (hash(id) >> 1)::BIGINT)) AS lot,
        lot % {{ one_in }} = 0 AS stranger,
{% if place %}
        {{ place }} IN (SELECT spelling FROM spellings_{{ place }} SEMI JOIN places USING (value)) AS neighbour
{% else %}
        false AS neighbour
{% endif %}
    FROM register
    WHERE stranger OR neighbour
)
SELECT
    lot,
    stranger,
    neighbour,
{{ cleaned(fields) }}
