-- One row per respondent whose trusted identifier is in the register, and how many people have it.
SELECT respondent, min(register.id::VARCHAR) AS person_id, count(DISTINCT register.id) AS people
FROM register JOIN respondents ON clean_number(register.trusted) = respondents.trusted
GROUP BY respondent
