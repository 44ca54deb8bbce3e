-- A view of a text file in UTF-8 whose first line is its header: every cell as text, in c0, c1, ...
CREATE OR REPLACE TEMP VIEW {{ name }} AS
FROM read_csv(
    {{ path | literal }}, header = true, auto_detect = false, quote = '"', escape = '"',
    null_padding = true, hive_partitioning = false, buffer_size = 4194304,
    delim = {{ separator | literal }},
    columns = { {% for column in columns %}'{{ column }}': 'VARCHAR', {% endfor %} },
    compression = '{{ "gzip" if gzipped else "none" }}',
    -- DuckDB cannot pad rows in parallel past a quoted line break.
    parallel = {{ not quotes }}
)
{% if columns | length > 1 %}
-- Neither an empty row nor a footnote.
WHERE coalesce({{ columns[1:] | join(', ') }}) IS NOT NULL
    OR (trim(c0) <> '' AND NOT regexp_matches(c0, {{ prose | literal }}))
{% endif %}
