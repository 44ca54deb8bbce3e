-- A view of a file's kept rows, with each column under its alias. A column in `looked_up` takes
-- its meaning from a table of its distinct values.
CREATE OR REPLACE TEMP VIEW {{ name }} AS
SELECT
{% for alias, cell in cells.items() %}
    {{ name ~ '_' ~ alias ~ '_lookup.meant' if alias in looked_up else cell }} AS "{{ alias }}",
{% endfor %}
FROM {{ source }}
{% for alias in looked_up %}
LEFT JOIN {{ name }}_{{ alias }}_lookup ON {{ name }}_{{ alias }}_lookup.raw = {{ cells[alias] }}::VARCHAR
{% endfor %}
WHERE {{ where }}
