-- One row per distinct cell in the first few columns of diagnoses.
{% for column in range(columns) %}
{{ 'UNION ' if not loop.first }}SELECT DISTINCT code_{{ column }}::VARCHAR AS code FROM {{ file }}
{% endfor %}
