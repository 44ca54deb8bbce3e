-- One row. It reads every wanted cell, so that a broken line is met here and not in a later query.
SELECT {% for cell in cells %}count({{ cell }}), {% endfor %} FROM {{ source }}
