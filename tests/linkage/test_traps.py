"""Inputs that have broken other linkage tools, and those that we refuse."""

import numpy as np
import polars as pl
import pytest

from fullsample import FullsampleError
from fullsample.methods.linkage.inputs import define_comparisons
from fullsample.readers.registers import registers
from tests.support.registers import linkage_files


def change(frame, **values):
    """Gives the first row these values."""
    first = pl.int_range(pl.len()) == 0
    return frame.with_columns(
        pl.when(first).then(pl.lit(v)).otherwise(pl.col(k)).alias(k) for k, v in values.items()
    )


def evidence(tables, field):
    return tables["link_review"].filter(respondent_id="1", person_id="1")[f"{field} (agreement)"][0]


@pytest.fixture(scope="module")
def ask():
    with registers(threads=1) as db:
        define_comparisons(db, ["unknown", "अज्ञात"])
        yield lambda expression, *values: db._connection.execute(
            f"SELECT {expression}", values
        ).fetchall()[0][0]


@pytest.mark.parametrize(
    ("given", "cleaned"),
    [
        (" o'Neill-Smith ", "ONEILLSMITH"),
        ("Zoë", "ZOE"),
        ("Łukasz", "LUKASZ"),
        ("Søren", "SOREN"),
        ("Weiß", "WEISS"),
        ("Ольга", "ОЛЬГА"),
        ("Nguyễn", "NGUYEN"),
        ("लीला देवी", "लीलादेवी"),
        ("मीरा Zoë", "मीराZOE"),
        ("น้ำฝน", "น้ำฝน"),
        ("مُحَمَّـد", "محمد"),
        ("عل\u06cc", "عل\u064a"),
        ("שָׂרָה", "שרה"),
        ("ｶﾞｸ", "ガク"),
        ("がく", "ガク"),
        ("王 芳", "王芳"),
        ("김민준", "김민준"),
        ("\uff21nn", "ANN"),
        ("अज्ञात", None),
        ("???", None),
        ("Unknown", None),
    ],
)
def test_names_are_cleaned(ask, given, cleaned):
    assert ask("known(clean_name($1))", given) == cleaned


def test_digits_of_any_script_are_digits(ask):
    assert ask("clean_number($1)", "\u0660\u0661\u0662-\u0969\uff14") == "1234"


def test_edit_distances_count_letters_not_bytes(ask):
    assert ask("levenshtein('Zoë', 'Zoe')") == 1


@pytest.mark.parametrize(
    ("expression", "level"),
    [
        ("level_name('ANN', 'SMITH', 'ANN')", 1),
        ("level_name('MARGARET', 'MARGRET', NULL)", 2),
        ("level_name('SMITH', 'JONESSMITH', NULL)", 3),
        ("level_name('AL', 'DONALD', NULL)", 4),
        ("level_name(NULL::VARCHAR, 'ANN', NULL)", -1),
        ("level_date('19700312', '19701203')", 1),
        ("level_date('19700312', '19700321')", 2),
        ("level_date('19700312', '19710313')", 3),
        ("level_code('G128QQ', 'G128Q')", 1),
        ("level_code('G128QQ', 'XG128QQ')", 1),
        ("level_code('G128QQ', 'G821QQ')", 2),
    ],
)
def test_levels(ask, expression, level):
    assert ask(expression) == level


def test_postcodes_that_clean_to_nothing_are_missing_not_equal(link, village):
    assert evidence(link(*(change(f, postcode="???") for f in village)), "postcode") == "missing"


def test_placeholders_are_missing(link, village):
    identifiers = change(
        village[0], dob="1900-01-01", national_number="0000000000", forename="Unknown"
    )
    tables = link(identifiers, village[1])
    assert {evidence(tables, field) for field in ("birth_date", "number", "forename")} == {
        "missing"
    }


def test_an_impossible_birth_date_is_still_evidence(link, village):
    register = change(village[1].cast({"dob": pl.String}), dob="1970-01-13")
    assert (
        evidence(link(change(village[0], dob="1970-01-33"), register), "birth_date") == "one slip"
    )


def test_a_stored_date_past_the_year_9999_is_missing(link, village):
    register = change(village[1], dob=pl.Series([4_000_000] * 400).cast(pl.Date))
    assert evidence(link(village[0], register), "birth_date") == "missing"


def test_every_spelling_in_the_register_is_searched_and_names_may_be_swapped(link):
    register = pl.DataFrame(
        {
            "person_id": [1, 2, 3, 4],
            "forename": ["Zoë", "ZOE ", "o'neill", "Zoe"],
            "surname": ["O'Neill", "oneill", "zoe", None],
        }
    )
    identifiers = pl.DataFrame({"respondent_id": [1], "forename": "zoe", "surname": "ONeill"})
    blocks = link(identifiers, register, only=["forename", "surname"])["link_blocks"]
    assert blocks.row(0) == (1, "forename and surname", 3)


def test_files_are_read_as_text(link, village, tmp_path):
    identifiers, register = (change(f, national_number="0101501234") for f in village)
    identifiers.with_columns(sex=pl.lit("F")).write_csv(tmp_path / "i.csv")
    tables = link(tmp_path / "i.csv", register.with_columns(sex=pl.lit(2)))
    assert evidence(tables, "sex") == evidence(tables, "number") == "exact"
    assert tables["links"]["linked"].all()  # with a comparison on which every candidate agrees


def test_a_level_that_no_match_shows_has_a_finite_weight(link, village):
    assert np.isfinite(link(*village)["link_model"]["weight"].to_numpy()).all()


def test_a_record_without_its_only_field_is_kept_and_has_no_link(link):
    names = ["Abara", "Bell", "Chen", "Dunn", "Eze", "Fox", "Gill", "Hay", "Iqbal", "Joss"]
    register = pl.DataFrame({"person_id": range(10), "surname": names})
    identifiers = change(register, surname=None).rename({"person_id": "respondent_id"})
    links = link(identifiers, register, ["surname"])["links"]
    assert links["person_id"].to_list() == [None, *map(str, range(1, 10))]
    assert links["linked"].to_list() == [False] + [True] * 9
    assert links.row(0)[2:4] == (0.0, "too_few_identifiers")


def test_different_people_give_no_links_and_a_warning(link, country):
    strangers = linkage_files(seed=13, respondents=500, people=20_000)[0]
    tables = link(strangers, country[1])
    assert not tables["links"]["linked"].any()
    assert "Nobody was linked" in tables["notes"].filter(level="warning")["note"][0]


def test_an_empty_field_is_dropped_with_a_warning(link, village):
    tables = link(village[0].with_columns(postcode=pl.lit(None, pl.String)), village[1])
    assert tables["links"]["linked"].all()
    assert tables["notes"].filter(level="warning")["subject"].to_list() == ["postcode"]


def test_a_number_that_many_share_is_weak_evidence(link, village):
    shared = (
        pl.when(pl.int_range(pl.len()) < 30).then(pl.lit("1111111111")).otherwise("national_number")
    )
    identifiers, register = (each.with_columns(national_number=shared) for each in village)
    links = link(identifiers, register, ["number"])["links"]
    assert links.filter(pl.col("respondent_id").cast(int) <= 30)["probability"].max() < 0.05


def two_digit_years(frame):
    return frame.with_columns(pl.col("dob").str.replace(r"\d\d(..)-(..)-(..)", "$3/$2/$1"))


@pytest.mark.parametrize(
    ("spoil", "settings", "message"),
    [
        (
            lambda i, r: (pl.concat([i, change(i, surname="Other").head(1)]), r),
            {},
            "identifiers.*duplicate id",
        ),
        (lambda i, r: (i, change(r, person_id=400)), {}, "register.*duplicate id"),
        (lambda i, r: (i, change(r, person_id=None)), {}, "no id"),
        (lambda i, r: (i.clear(), r), {}, "no rows|empty"),
        (
            lambda i, r: (i.with_columns(surname=pl.lit("Zz")), r),
            {"only": ["surname"]},
            "no candidates",
        ),
        (lambda i, r: (i.with_columns(dob=pl.lit("spring")), r), {}, "'dob'.*date_format"),
        (lambda i, r: (two_digit_years(i), r), {}, "'dob'.*(date_format|century)"),
        (lambda i, r: (i, r), {"most_pairs": 50}, "too many candidate pairs"),
        (lambda i, r: (i, r), {"exact": "postcode"}, "more than one person"),
        (lambda i, r: (i, r), {"fields": {"surnme": "surname"}}, "Did you mean 'surname'"),
        (lambda i, r: (i, r), {"fields": {"dob": "dob"}}, "Did you mean 'birth_date'"),
        (lambda i, r: (i, r), {"only": ["sex"]}, "sex alone"),
        (lambda i, r: (i, r), {"register_covers": None}, "register_covers"),
    ],
)
def test_refusals(link, village, spoil, settings, message):
    with pytest.raises(FullsampleError, match=message):
        link(*spoil(*village), **settings)
