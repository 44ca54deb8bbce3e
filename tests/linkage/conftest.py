import polars as pl
import pytest

import fullsample
from tests.support.registers import linkage_files

FIELDS = {
    "forename": "forename",
    "surname": "surname",
    "sex": "sex",
    "birth_date": "dob",
    "postcode": "postcode",
    "number": "national_number",
}


@pytest.fixture(scope="session")
def country():
    """Identifiers, register and true links."""
    return linkage_files(seed=11, respondents=1_500, people=20_000)


@pytest.fixture(scope="session")
def village():
    """A small register, and its first 40 people as respondents who make no mistakes."""
    register = linkage_files(seed=12, respondents=1, people=400)[1]
    identifiers = register.head(40).rename({"person_id": "respondent_id"})
    return identifiers.cast({"dob": pl.String}), register


@pytest.fixture(scope="session")
def wave():
    def wave(identifiers, register, only=FIELDS, sections=(), **settings):
        linkage = {
            "identifiers": {"file": identifiers, "id": "respondent_id"},
            "register": {"file": register, "id": "person_id"},
            "register_covers": "population",
            "fields": {key: FIELDS.get(key, key) for key in only},
        }
        return {"linkage": linkage | settings, **dict(sections)}

    return wave


@pytest.fixture(scope="session")
def link(wave):
    return lambda *files, **settings: fullsample.analyse(wave(*files, **settings), checks=False)


@pytest.fixture(scope="session")
def linked(link, country):
    return link(*country[:2])
