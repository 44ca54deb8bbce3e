"""People who look alike: relatives, namesakes with a stock birthday, and near numbers."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

from fullsample.simulation.demo.slips import as_given
from fullsample.stats.streams import stream
from tests.support.look_alikes import LAYOUTS, look_alike_files
from tests.support.registers import adults, score

NO_NUMBER = ("forename", "surname", "sex", "birth_date", "postcode")
ID = pl.col("person_id")


@pytest.fixture(scope="module")
def loners():
    """A register in which nobody has a relative."""
    rng = stream(3, "loners")
    people = adults(rng, 6_000)
    return people.with_columns(people[c].shuffle(i) for i, c in enumerate(("surname", "dob")))


def interviewed(people):
    return people.rename({"person_id": "respondent_id"})


def of(links, ids):
    return links.filter(pl.col("respondent_id").cast(int).is_in(list(ids)))


OTHER_SEX = pl.col("sex").replace({"male": "female", "female": "male"})
RELATIVES = {
    "twin": {"forename": pl.lit("Quizzy")},
    "twin with a matching name": {"forename": pl.col("forename") + "o", "sex": OTHER_SEX},
    "twin with no forename": {"forename": pl.lit(None, pl.String), "sex": OTHER_SEX},
    "twin who has moved": {"forename": pl.lit("Quizzy"), "postcode": pl.lit("XX1 1XX")},
    "parent of the same name": {"dob": pl.col("dob") - dt.timedelta(days=10_000)},
    "spouse": {"forename": pl.lit("Quizzy"), "dob": pl.col("dob") + dt.timedelta(days=777)},
}


@pytest.mark.parametrize("relative", RELATIVES)
def test_a_relative_is_never_accepted_though_the_register_shows_none(link, loners, relative):
    kin = loners.head(4).with_columns(**RELATIVES[relative])
    tables = link(
        interviewed(loners.head(500)), pl.concat([kin, loners[4:400], loners[500:]]), NO_NUMBER
    )
    assert "accepted" not in of(tables["links"], range(1, 5))["status"]
    assert of(tables["links"], range(1, 5))["probability"].max() < 0.95
    assert (of(tables["links"], range(5, 401))["status"] == "accepted").all()


def test_a_twins_next_number_settles_nothing_but_the_same_number_does(link, loners):
    following = (pl.col("national_number").cast(int) + 1).cast(pl.String).str.zfill(10)
    renamed = loners.head(8).with_columns(
        forename=pl.lit("Quizzy"),
        national_number=pl.when(ID <= 4).then(following).otherwise("national_number"),
    )
    links = link(interviewed(loners.head(500)), pl.concat([renamed, loners[8:]]))["links"]
    assert "accepted" not in of(links, range(1, 5))["status"]
    assert (of(links, range(5, 9))["status"] == "accepted").all()


def test_the_reviewer_is_told_why_and_settles_it(link, loners):
    register = pl.concat([loners.head(1).with_columns(forename=pl.lit("Quizzy")), loners[1:]])
    files = interviewed(loners.head(500)), register, NO_NUMBER
    review = link(*files)["link_review"].filter(respondent_id="1", person_id="1")
    assert review["reason"].to_list() == ["look-alike"]
    decisions = {"file": review.with_columns(decision=pl.lit("match"))}
    assert of(link(*files, decisions=decisions)["links"], [1])["status"][0] == "accepted"


STOCK_DATES = {
    "1 January of three years": pl.date(1960 + ID % 3 * 5, 1, 1),
    "1 July of twelve years": pl.date(1960 + ID % 12, 7, 1),
    "1 January of forty years": pl.date(1940 + ID % 40, 1, 1),
    "the first of each month": pl.date(1970, 1 + ID % 12, 1),
    "one date": pl.date(1970, 6, 15),
}


@pytest.mark.parametrize("stock", STOCK_DATES)
def test_a_stock_birthday_and_a_name_common_in_it_prove_little(link, loners, stock):
    rng, incomer = stream(4, "incomers"), (ID <= 100) | (ID > 5_000)
    everyone = loners.with_columns(
        pl.when(incomer).then(value).otherwise(name).alias(name)
        for name, value in {
            "dob": STOCK_DATES[stock],
            "forename": loners["forename"].gather(rng.integers(6, size=6_000)),
            "surname": loners["surname"].gather(rng.integers(10, size=6_000)),
        }.items()
    )
    away = pl.when(ID <= 50).then(pl.format("XX{} 1XX", ID)).otherwise("postcode")
    moved = pl.when(ID.is_between(101, 150)).then(pl.lit("XY1 1XX")).otherwise(away)
    identifiers = interviewed(everyone.head(600).with_columns(postcode=moved))
    links = link(identifiers, everyone[50:], NO_NUMBER)["links"]
    assert "accepted" not in of(links, range(1, 51))["status"]
    assert of(links, range(51, 601))["linked"].mean() > 0.98


@pytest.mark.parametrize("layout", list(LAYOUTS)[1:])
def test_a_number_that_spells_out_the_birth_date_links_no_strangers(link, layout):
    rng = stream(5, "numbers")
    people = adults(rng, 30_000).with_columns(
        dob=pl.Series(rng.integers(3_000, size=30_000)).cast(pl.Date),
        serial=rng.integers(10_000, size=30_000),
    )
    people = people.with_columns(national_number=LAYOUTS[layout])
    people = people.unique("national_number", keep="first", maintain_order=True)
    register = pl.concat([people[:200], people[2_000:]])
    only = ("birth_date", "sex", "number")
    links = link(interviewed(people[:2_000]), register, only, register_covers="events_only")[
        "links"
    ]
    found = score(links, people[:200].select("person_id", respondent_id=ID))
    assert found["missed"] == 0
    assert found["false"] <= 3


def test_a_slip_in_a_number_unrelated_to_birth_is_still_strong_evidence(link, loners):
    slipped = pl.when(ID <= 10).then(pl.col("national_number") + "1").otherwise("national_number")
    identifiers = interviewed(loners.head(200).with_columns(national_number=slipped))
    links = link(identifiers, loners, ("birth_date", "number"))["links"]
    assert (links["status"] == "accepted").all()


def test_false_links_are_about_as_many_as_predicted(link):
    scores = []
    for seed, layout in enumerate(list(LAYOUTS)[:3]):
        identifiers, register, truth = look_alike_files(seed, 5_000, 40_000, None, 0.3, layout)
        scores.append(score(link(identifiers, register)["links"], truth))
    false, expected = (sum(each[key] for each in scores) for key in ("false", "expected_false"))
    assert 1 / 1.5 <= false / expected <= 1.5


def test_twins_whose_names_differ_in_a_vowel_sign_are_told_apart(link, loners):
    names = [("சீதா", "சுதா"), ("মিতা", "মাতা"), ("มีนา", "มานี"), ("カナ", "ガナ"), ("रीना", "रानी")]
    own, twins = (loners.head(5).with_columns(forename=pl.Series(n)) for n in np.array(names).T)
    register = pl.concat([own, twins.with_columns(ID + 9_000), loners[5:]])
    links = link(interviewed(pl.concat([own, loners[5:300]])), register, NO_NUMBER)["links"]
    assert links["person_id"].equals(links["respondent_id"])
    assert (links["status"] == "accepted").all()


@pytest.mark.parametrize(
    ("male", "female", "unknown"),
    [
        *(("1", "2", code) for code in ("0", "9", "-1", "-2", "8", "3", "99")),
        *(("M", "F", code) for code in ("Not specified", "Prefer not to say", "I", "?")),
        ("1", "0", "7"),
        ("1.0", "2.0", "0.0"),
        ("homme", "femme", "inconnu"),
        ("男", "女", "不详"),
    ],
)
def test_a_code_for_not_known_is_no_sex(link, village, male, female, unknown):
    def coded(people, key, first):
        sex = pl.col("sex").replace({"male": male, "female": female})
        hidden = pl.col(key).is_in([first, 3])
        return people.with_columns(sex=pl.when(hidden).then(pl.lit(unknown)).otherwise(sex))

    tables = link(coded(village[0], "respondent_id", 1), coded(village[1], "person_id", 2))
    own = tables["link_review"].filter(pl.col("respondent_id") == ID)
    agreement = own.sort(ID.cast(int))["sex (agreement)"].to_list()
    assert agreement == ["missing"] * 3 + ["exact"] * 37


def test_earlier_names_and_addresses_find_the_person(link, loners):
    earlier = loners.head(1_500).with_columns(pl.col("surname", "postcode").reverse())
    identifiers = interviewed(pl.concat([earlier[:200], loners[200:400]]))
    only = ("forename", "surname", "postcode")
    without = link(identifiers, loners, only)["links"]
    assert len(without.filter("linked", pl.col("respondent_id") == ID)) < 220
    tables = link(identifiers, pl.concat([loners, earlier]), only)
    accepted = tables["links"].filter(status="accepted")
    assert accepted["person_id"].equals(accepted["respondent_id"])
    assert len(accepted) > 0.98 * 400
    assert tables["link_fields"].filter(file="register")["people"].max() == 6_000
    assert tables["link_candidates"].select("respondent_id", "person_id").is_unique().all()


def test_a_history_is_not_taken_for_a_twin_or_a_shared_number(link, loners):
    identifiers = as_given(stream(6), loners.head(600), loners).with_columns(
        respondent_id=np.arange(600) + 1
    )
    register = pl.concat([loners, loners.with_columns(pl.col("postcode").reverse())])
    truth = loners.head(600).select("person_id", respondent_id=ID)
    for settings in ({}, {"exact": "national_number"}):
        assert score(link(identifiers, register, **settings)["links"], truth)["f1"] >= 0.99
    shuffled = link(identifiers, register.sample(fraction=1, shuffle=True, seed=1))
    assert shuffled["links"].equals(link(identifiers, register)["links"])
