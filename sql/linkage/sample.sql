{% from 'linkage/parts' import cleaned %}
-- sample: one row per sampled person, cleaned. Strangers are drawn by id, neighbours by whole
-- places, and contemporaries, whose numbers are studied, by whole birth dates. Hashes choose them,
-- so the order of the register's rows does not matter.
{% set dated = 'number' in fields and 'birth_date' in fields %}
CREATE TABLE sample AS
WITH
{% if place %}
places AS (
    SELECT value FROM values_{{ place }}
    QUALIFY sum(people) OVER (ORDER BY hash(value), value ROWS UNBOUNDED PRECEDING) - people < {{ neighbours }}
),
{% endif %}
{% if dated %}
days AS (
    SELECT value FROM values_birth_date
    WHERE people BETWEEN 2 AND 3000
    QUALIFY sum(people * (people + 10)) OVER (ORDER BY hash(value), value ROWS UNBOUNDED PRECEDING)
        - people * (people + 10) < {{ contemporary_pairs }}
),
{% endif %}
picked AS (
    SELECT
        *,
        hash(coalesce(TRY_CAST(id AS BIGINT), (hash(id) >> 1)::BIGINT)) AS lot,
        lot % {{ one_in }} = 0 AS stranger,
{% if place %}
        {{ place }} IN (SELECT spelling FROM spellings_{{ place }} SEMI JOIN places USING (value)) AS neighbour,
{% else %}
        false AS neighbour,
{% endif %}
{% if dated %}
        birth_date IN (SELECT spelling FROM spellings_birth_date SEMI JOIN days USING (value)) AS contemporary,
{% else %}
        false AS contemporary,
{% endif %}
    FROM register
    WHERE stranger OR neighbour OR contemporary
), drawn AS (
    SELECT
        lot,
        stranger,
        neighbour,
        contemporary,
{{ cleaned(fields) }}
)
FROM drawn
{% if histories %}
QUALIFY row_number() OVER (PARTITION BY lot ORDER BY neighbour DESC NULLS LAST, hash(lot, {{ fields | join(', ') }})) = 1
{% endif %}
