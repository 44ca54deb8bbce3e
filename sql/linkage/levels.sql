-- No rows: the level at which two values agree. 0 is exact, and -1 means that one is missing.
-- The names of the levels are in fullsample/linkage/fields.py.

-- One keystroke apart. The edit distances are slow, so cheaper tests come first.
CREATE MACRO slip(a, b) AS CASE
    WHEN strlen(a) = strlen(b) THEN
        CASE hamming(a, b) WHEN 1 THEN true WHEN 2 THEN damerau_levenshtein(a, b) = 1 ELSE false END
    WHEN abs(strlen(a) - strlen(b)) = 1 AND (a[1] = b[1] OR a[-1] = b[-1]) THEN levenshtein(a, b) = 1
    ELSE false
END;

CREATE MACRO level_name(a, b, other) AS CASE
    WHEN a IS NULL OR b IS NULL THEN -1
    WHEN a = b THEN 0
    WHEN a = other THEN 1
    WHEN jaro_winkler_similarity(a, b, 0.8) >= 0.8 THEN if(jaro_winkler_similarity(a, b) >= 0.92, 2, 3)
    WHEN (contains(a, b) OR contains(b, a)) AND least(length(a), length(b)) >= 3 THEN 3
    ELSE 4
END;

CREATE MACRO level_date(a, b) AS CASE
    WHEN a IS NULL OR b IS NULL THEN -1
    WHEN a = b THEN 0
    WHEN hamming(a, b) > 4 THEN 3
    WHEN a[7:8] = b[5:6] AND a[5:6] = b[7:8] AND a[1:4] = b[1:4] THEN 1
    WHEN slip(a, b) THEN 2
    ELSE 3
END;

CREATE MACRO level_code(a, b) AS CASE
    WHEN a IS NULL OR b IS NULL THEN -1 WHEN a = b THEN 0 WHEN slip(a, b) THEN 1 ELSE 2
END;

CREATE MACRO level_text(a, b) AS CASE
    WHEN a IS NULL OR b IS NULL THEN -1
    WHEN a = b THEN 0
    WHEN jaro_winkler_similarity(a, b, 0.9) >= 0.9 THEN 1
    ELSE 2
END;

CREATE MACRO level_exact(a, b) AS CASE WHEN a IS NULL OR b IS NULL THEN -1 WHEN a = b THEN 0 ELSE 1 END;
