-- A view of a file's kept rows, with each column under its alias. A column in `looked_up` takes
-- its meaning from a table of its distinct values, and one in `patched` from a table of a few.
CREATE OR REPLACE TEMP VIEW {{ name }} AS
SELECT
{% for alias, cell in cells.items() %}
{% set lookup = name ~ '_' ~ alias ~ '_lookup' %}
{% if alias in patched %}
    if({{ lookup }}.raw IS NULL, {{ cell }}, {{ lookup }}.meant) AS "{{ alias }}",
{% else %}
    {{ lookup ~ '.meant' if alias in looked_up else cell }} AS "{{ alias }}",
{% endif %}
{% endfor %}
FROM {{ source }}
{% for alias in looked_up + patched %}
LEFT JOIN {{ name }}_{{ alias }}_lookup ON {{ name }}_{{ alias }}_lookup.raw = {{ cells[alias] }}::VARCHAR
{% endfor %}
WHERE {{ where }}
