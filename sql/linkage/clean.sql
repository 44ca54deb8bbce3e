-- No rows: how each kind of identifier is cleaned. `known` then makes a placeholder, or what cleans
-- to nothing, missing.
{# The scripts whose marks are letters: Thaana, those of South and South-East Asia, and kana. #}
{% set marked = '\\x{0780}-\\x{07BF}\\x{0900}-\\x{1A9F}\\x{1B00}-\\x{1C4F}\\x{3099}-\\x{30FF}\\x{A800}-\\x{ABFF}\\x{11000}-\\x{11FFF}' %}
CREATE MACRO is_ascii(x) AS strlen(x::VARCHAR) = length(x::VARCHAR);
CREATE MACRO usual_forms(x) AS CASE
    WHEN is_ascii(x) THEN x::VARCHAR
    WHEN regexp_matches(x::VARCHAR, {{ ('[' ~ variants ~ ']') | literal }})
    THEN translate(x::VARCHAR, {{ variants | literal }}, {{ usual | literal }})
    ELSE x::VARCHAR
END;
CREATE MACRO plain(x) AS regexp_replace(upper(usual_forms(x)), '[^A-Z0-9]', '', 'g');

-- Elsewhere marks are often left out: accents, and the vowel points of Arabic and Hebrew.
-- strip_accents leaves alone the letters that are not a base letter with a mark.
CREATE MACRO unaccented(x) AS translate(strip_accents(upper(x)), 'ŁØĐÐĦ', 'LODDH')
    .replace('ẞ', 'SS').replace('ß', 'SS').replace('Æ', 'AE').replace('Œ', 'OE').replace('Þ', 'TH');
CREATE MACRO letters(x) AS CASE
    WHEN is_ascii(x) THEN upper(x::VARCHAR)
    ELSE list_reduce(
        list_transform(
            regexp_extract_all(nfc_normalize(usual_forms(x)), '[{{ marked }}]+|[^{{ marked }}]+'),
            lambda run: if(regexp_matches(run, '^[{{ marked }}]'), run, unaccented(run))
        ),
        lambda before, run: before || run
    )
END;

CREATE MACRO clean_name(x) AS regexp_replace(letters(x), '[^\pL\pM]', '', 'g');
CREATE MACRO clean_text(x) AS regexp_replace(letters(x), '[^\pL\pM\pN]', '', 'g');

SET VARIABLE placeholders = list_transform(getvariable('placeholders'), lambda x: clean_text(x)) || [''];
CREATE MACRO known(x) AS if(list_contains(getvariable('placeholders'), x), NULL, x);

CREATE MACRO clean_postcode(x) AS plain(x);
CREATE MACRO clean_date(x) AS if(year(x) BETWEEN 1 AND 9999, strftime(x, '%Y%m%d'), NULL);  -- always 8 digits
-- Spreadsheets drop leading zeros, so they never count.
CREATE MACRO clean_number(x) AS ltrim(plain(x), '0');
-- A negative code is never a sex. spellings.sql finds the other codes for "not known".
CREATE MACRO clean_sex(x) AS clean_text(regexp_replace(x::VARCHAR, '^\s*-\d.*|\.0+\s*$', ''))
    .regexp_replace('^(MALE|MAN|0*1)$', 'M').regexp_replace('^(FEMALE|W|WOMAN|0*2)$', 'F')
    .regexp_replace('^(9+|U|UNK|X|NS|NK|NOT.+|UNSPECIFIED|MISSING|REFUSED)$', '');

-- A number's blocking key. One that is plain digits needs no cleaning.
-- Outside a CASE, DuckDB would clean every number first, as a common subexpression.
CREATE MACRO number_code(x) AS CASE WHEN x IS NOT NULL THEN coalesce(
    if(contains(x::VARCHAR, '.'), NULL, TRY_CAST(x AS UBIGINT)),
    TRY_CAST(clean_number(x) AS UBIGINT),
    hash(clean_number(x))
) END;
