-- One row per person who has a listed event or has died, and baseline: the events in the window of
-- each outcome. Survey and population both come through here.
CREATE TABLE {{ table }} AS
WITH timed AS (
    SELECT listed.*, {{ 'starts.baseline' if own_baselines else "getvariable('baseline')" }} AS baseline
    FROM listed
{% if own_baselines %}
    JOIN (SELECT DISTINCT id, baseline FROM subjects) AS starts USING (id)
{% endif %}
)
SELECT
    id,
    baseline,
    bool_or(admitted) AS admitted,
    min(date) FILTER (NOT admitted) AS died,
    max(date) FILTER (admitted) AS last_admitted,
{% for window in windows %}
    {{ 'count(DISTINCT date)' if window.counted else 'count(date)' }} FILTER (
        listed_{{ loop.index0 }}
        AND date > (baseline - INTERVAL {{ window.before }} YEAR)::DATE
        AND date <= least((baseline + INTERVAL {{ window.after }} YEAR)::DATE, getvariable('end_of_data'))
    )::INTEGER AS events_{{ loop.index0 }},
{% endfor %}
FROM timed
WHERE id IS NOT NULL
GROUP BY id, baseline
