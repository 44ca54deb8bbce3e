-- One row per person who has a listed event or has died, and baseline: the events in the window of
-- each outcome. Survey and population both come through here. FILTER clauses would be slower.
{% set baseline = 'starts.baseline' if own_baselines else "getvariable('baseline')" %}
CREATE TABLE {{ table }} AS
SELECT
    id,
    {{ baseline }} AS baseline,
    min(if(admitted, NULL, date)) AS died,
    max(if(admitted, date, NULL)) AS last_admitted,
    bool_or(admitted) AS admitted,
{% for window in windows %}
    count({{ 'DISTINCT ' if window.counted }}CASE
        WHEN listed_{{ loop.index0 }}
            AND date > ({{ baseline }} - INTERVAL {{ window.before }} YEAR)::DATE
            AND date <= least(({{ baseline }} + INTERVAL {{ window.after }} YEAR)::DATE, getvariable('end_of_data'))
        THEN date
    END)::INTEGER AS events_{{ loop.index0 }},
{% endfor %}
FROM listed
{% if own_baselines %}
JOIN (SELECT DISTINCT id, baseline FROM subjects) AS starts USING (id)
{% endif %}
GROUP BY ALL
HAVING id IS NOT NULL
