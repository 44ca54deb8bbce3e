-- One row per field and file: how many people have a usable value, and how many values there are.
-- Of the register's numbers, which are slow to count, it says only whether there are none.
{% for name in fields %}
SELECT '{{ name }}' AS field, 'identifiers' AS file, count({{ name }}) AS present, count(DISTINCT {{ name }}) AS distinct_values
FROM respondents
UNION ALL
{% if name == 'number' %}
SELECT 'number', 'register', if(EXISTS (FROM register WHERE clean_number(number) != ''), NULL, 0), NULL
{% else %}
SELECT '{{ name }}', 'register', coalesce(sum(people), 0)::BIGINT, count(*) FROM values_{{ name }}
{% endif %}
UNION ALL
{% endfor %}
SELECT NULL::VARCHAR AS field, NULL::VARCHAR AS file, NULL::BIGINT AS present, NULL::BIGINT AS distinct_values WHERE false
ORDER BY field, file
