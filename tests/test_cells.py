import polars as pl
import pytest

import fullsample


def wave(population):
    people = pl.DataFrame({"sex": ["f", "m"] * 30, "urban": [0, 0, 1] * 20, "y": range(60)})
    return {
        "survey": {"file": people, "response_rate": 0.5},
        "population": {"file": population, "count": "n"},
        "cells": {"demographics": ["sex"]},
        "correct": [{"variable": "y", "imputations": 2}],
        "selection_bias": [{"variable": "y", "kind": "continuous", "auxiliaries": ["urban"]}],
    }


SPLIT = pl.DataFrame({"sex": list("ffmm"), "urban": [0, 1, 0, 1], "n": [100, 200, 300, 400]})


def test_another_methods_column_may_split_a_cell():
    assert fullsample.analyse(wave(SPLIT))["population"].rows() == [("f", 300), ("m", 700)]


def test_a_repeated_row_is_still_a_duplicate():
    with pytest.raises(fullsample.CheckError, match="no_duplicate_cell"):
        fullsample.analyse(wave(pl.concat([SPLIT, SPLIT.head(1)])))
