-- One row per distinct value of each expression, with its number of rows and the first of
-- them, from one pass.
-- A row is about expression i where g<i> is 0.
SELECT
{% for cell in cells %}
    v{{ loop.index0 }}, grouping(v{{ loop.index0 }}) AS g{{ loop.index0 }},
{% endfor %}
    count(*) AS n,
    min(row) AS row
FROM (
    SELECT row, {% for cell in cells %}{{ cell }}::VARCHAR AS v{{ loop.index0 }}, {% endfor %}

    FROM {{ source }}
    WHERE {{ where }}
)
GROUP BY GROUPING SETS ({% for cell in cells %}(v{{ loop.index0 }}), {% endfor %})
