{# No rows: pieces that several queries share. #}

{# The cleaned fields of register rows `picked`, looked up by spelling. Numbers stay raw. #}
{% macro cleaned(fields) %}
{% for name in fields %}
    {{ 'picked.number' if name == 'number' else 'spellings_' ~ name ~ '.value' }} AS {{ name }},
{% endfor %}
FROM picked
{% for name in fields if name != 'number' %}
LEFT JOIN spellings_{{ name }} ON spellings_{{ name }}.spelling = picked.{{ name }}
{% endfor %}
{% endmacro %}
