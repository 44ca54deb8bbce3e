"""Diagnoses and demographics count the same however the extract writes them."""

from datetime import date

import polars as pl
import pytest

import fullsample

PEOPLE = pl.DataFrame({"id": range(40), "born": date(1960, 1, 13), "group": ["1", "2"] * 20})


def tables(cells, listed, people=PEOPLE, icd=9, main_only=False, **more):
    stays = pl.DataFrame({"id": range(len(cells)), "day": date(2004, 6, 20), "code": cells})
    wave = {
        "population": {"file": people, "id": "id", "birth_date": "born"},
        "cells": {"demographics": ["group"], "outcomes": ["harm"]},
        "records": {
            "admissions": {"file": stays, "id": "id", "date": "day", "codes": "code", "icd": icd},
            "baseline": date(2004, 1, 1),
            "years": 1,
            "outcomes": {"harm": {"admissions": listed, "main_only": main_only}},
            **more,
        },
    }
    return fullsample.analyse(wave, checks=False)


def harmed(*arguments, **keys):
    return tables(*arguments, **keys)["population"].filter(harm="1")["count"].sum()


def test_main_only_takes_the_first_code_of_a_cell():
    cells = ["F102, I10", "S060 F100", " f10.1;K70"]
    assert harmed(cells, "F10", icd=10) == 3
    assert harmed(cells, "F10", icd=10, main_only=True) == 2


def test_codes_stored_as_numbers():
    assert harmed([571.0, 571.5, 11.9, 119.0, 57.1], ["571.0", "11.9"]) == 2
    assert harmed([5710, 5715, 30500], ["571.0", "305.0"]) == 2
    assert harmed(["0119", "119"], "011") == 1


@pytest.mark.parametrize(("cells", "listed"), [([1190, 4109], "011"), ([571.0, 305.0], "571.0")])
def test_numbers_that_may_be_either_of_two_codes_are_refused(cells, listed):
    with pytest.raises(fullsample.FullsampleError, match="lost their zeros"):
        harmed(cells, listed)


def test_a_code_list_must_keep_its_zeros(tmp_path):
    def with_list(codes):
        pl.DataFrame({"list": "own", "code": codes}).write_excel(path := tmp_path / "codes.xlsx")
        return harmed(["571.0", "571.5", "303.9"], "own", code_lists={"file": path})

    assert with_list(["571.0", "303", "425.5"]) == 2
    with pytest.raises(fullsample.FullsampleError, match="row 2: as a number"):
        with_list([571.0, 425.5])


def test_a_code_that_no_row_has_is_noted():
    notes = tables(["F102", "K703"], ["F10", "K07"], icd=10)["notes"]["note"]
    assert notes.str.contains("No row of the admissions has K07.", literal=True).sum() == 1


def test_a_register_s_categories_are_read_as_a_loaded_file_s():
    people = PEOPLE.with_columns(group=pl.Series(["1", "1E+00", "2.0"] * 13 + ["NA"]))
    cells = tables(["F10"], "F10", people, icd=10)["population"]
    assert dict(cells.group_by("group").agg(pl.sum("count")).rows()) == {"1": 26, "2": 13}
