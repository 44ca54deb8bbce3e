-- A view of a Parquet file: each row's number, and its columns renamed c0, c1, ... in order.
-- A time is the one on the clocks of its own zone, not of this machine's.
CREATE OR REPLACE TEMP VIEW {{ name }} AS
SELECT
    file_row_number + 1 AS row,
{% for zone in zones %}
{% set cell = 'c' ~ loop.index0 %}
    {% if zone %}timezone({{ zone | literal }}, {{ cell }}::TIMESTAMPTZ) AS {% endif %}{{ cell }},
{% endfor %}
FROM read_parquet({{ path | literal }}, hive_partitioning = false)
    AS file({% for zone in zones %}c{{ loop.index0 }}{{ ', ' if not loop.last }}{% endfor %})
