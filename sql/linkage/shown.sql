-- One row per pair in `plausible`, with the identifiers of both sides as they were compared.
SELECT
    pairs.*,
    plausible.odds,
    plausible.look_alike,
{% for name in fields %}
    respondents.{{ name }} AS respondent_{{ name }},
{% endfor %}
FROM plausible
JOIN pairs ON pairs.rowid = plausible.pair
JOIN respondents USING (respondent)
