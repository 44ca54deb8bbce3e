-- No rows: how each kind of identifier is cleaned. What cleans to nothing is missing.
CREATE MACRO plain(x) AS regexp_replace(upper(x::VARCHAR), '[^A-Z0-9]', '', 'g');
-- strip_accents leaves alone the letters that are not a base letter with a mark.
CREATE MACRO latin(x) AS translate(strip_accents(upper(x::VARCHAR)), 'ŁØĐÐĦ', 'LODDH')
    .replace('ẞ', 'SS').replace('ß', 'SS').replace('Æ', 'AE').replace('Œ', 'OE').replace('Þ', 'TH');

SET VARIABLE placeholders = list_transform(getvariable('placeholders'), lambda x: plain(x)) || [''];
CREATE MACRO known(x) AS if(list_contains(getvariable('placeholders'), x), NULL, x);

CREATE MACRO clean_name(x) AS known(regexp_replace(latin(x), '\PL', '', 'g'));
CREATE MACRO clean_text(x) AS known(regexp_replace(latin(x), '[^\pL\pN]', '', 'g'));
CREATE MACRO clean_postcode(x) AS known(plain(x));
CREATE MACRO clean_date(x) AS known(strftime(x, '%Y%m%d'));
-- Spreadsheets drop leading zeros, so they never count.
CREATE MACRO digits(x) AS ltrim(plain(x), '0');
CREATE MACRO clean_number(x) AS known(digits(x));
CREATE MACRO clean_sex(x) AS CASE
    WHEN plain(x) IN ('M', 'MALE', 'MAN', '1') THEN 'M'
    WHEN plain(x) IN ('F', 'FEMALE', 'W', 'WOMAN', '2') THEN 'F'
    WHEN plain(x) NOT IN ('9', 'U') THEN clean_text(x)
END;

-- Codes stand for values in blocking keys. A number that is plain digits needs no cleaning.
CREATE MACRO code(x) AS if(x IS NULL, NULL, hash(x));
CREATE MACRO number_code(x) AS CASE
    WHEN x IS NOT NULL THEN hash(coalesce(
        if(contains(x::VARCHAR, '.'), NULL, TRY_CAST(x AS UBIGINT)),
        TRY_CAST(digits(x) AS UBIGINT),
        hash(digits(x))
    ))
END;
