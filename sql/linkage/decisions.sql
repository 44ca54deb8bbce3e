-- One row per decision, with the ids as the linkage spells them, or NULL where it has no such id.
WITH named AS (
    SELECT id::VARCHAR AS id FROM register WHERE id_key(id) IN (SELECT id_key(person_id) FROM decisions)
)
SELECT DISTINCT respondents.respondent, named.id AS person_id, decisions.decision
FROM decisions
LEFT JOIN respondents ON id_key(respondents.id) = id_key(decisions.respondent_id)
LEFT JOIN named ON id_key(named.id) = id_key(decisions.person_id)
ORDER BY ALL
