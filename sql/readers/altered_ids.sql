-- One row per distinct id that a program has altered, with the first row that has it.
SELECT {{ cell }} AS raw, min(row) AS row
FROM {{ source }}
{% if exact_below %}
WHERE {{ where }} AND abs({{ cell }}) >= {{ exact_below }} AND NOT isnan({{ cell }})
{% else %}
WHERE {{ where }} AND regexp_matches({{ cell }}, {{ pattern | literal }})
{% endif %}
GROUP BY ALL
