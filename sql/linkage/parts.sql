{# No rows: pieces that several queries share. #}

{# The cleaned fields of register rows `picked`, looked up by spelling. #}
{% macro cleaned(fields) %}
{% for name in fields %}
    {{ 'nullif(clean_number(picked.number), \'\')' if name == 'number' else 'spellings_' ~ name ~ '.value' }} AS {{ name }},
{% endfor %}
FROM picked
{% for name in fields if name != 'number' %}
LEFT JOIN spellings_{{ name }} ON spellings_{{ name }}.spelling = picked.{{ name }}
{% endfor %}
{% endmacro %}

{# A rule's key is the XOR of its fields' codes: NULL if one is missing, and the same when forename
   and surname have changed places. #}
{% macro key(rule) -%}
{{ 'xor(%s_code, %s_code)' | format(*rule) if rule | length == 2 else rule[0] ~ '_code' }}
{%- endmacro %}
