-- No rows: the form under which ids match across files. 007, 7 and 7.0 are one id.
CREATE MACRO id_key(id) AS CASE
    WHEN typeof(id) != 'VARCHAR' THEN id::VARCHAR
    WHEN starts_with(id::VARCHAR, '0') OR ends_with(id::VARCHAR, '.0')
        THEN regexp_replace(id::VARCHAR, '^0*(\d+)(\.0)?$', '\1')
    ELSE id::VARCHAR
END;
