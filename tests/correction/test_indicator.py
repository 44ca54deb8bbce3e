"""A question's `yes`, `label` and `unit`, and labels that look like the parts of a name."""

from dataclasses import replace

import polars as pl

from fullsample import pipeline
from fullsample.core.view import View
from fullsample.report.render import render
from fullsample.wave import load_wave
from tests.correction.support import UNITS, correct, estimate


def report_of(given):
    wave = load_wave(given)
    return render(View.of(wave, pipeline.analyse(wave, checks=False)), {})


def test_yes_names_the_labels_that_count(drawn):
    words = pl.col("smoker").replace_strict({0: "a: never", 1: "b: daily"}, return_dtype=pl.String)
    worded = replace(drawn, participants=drawn.participants.with_columns(words))
    section = {"variable": "smoker", "kind": "binary"}
    assert estimate(correct(worded, section | {"yes": ["b: daily"]})) == estimate(
        correct(drawn, section)
    )


def test_another_sections_label_and_unit_hold_in_the_correction(drawn):
    other = {"variable": "units", "label": "Weekly alcohol", "unit": "drams", "kind": "continuous"}
    wave = drawn.wave(
        correct=[UNITS | {"above": [14]}], item_nonresponse=[other | {"candidates": ["sex"]}]
    )
    assert "Weekly alcohol: share above 14 drams" in report_of(wave)


def test_a_label_with_a_comma_and_an_equals_sign_is_shown_whole(drawn):
    wave = drawn.wave(correct=[UNITS])
    for source in ("survey", "population"):
        rows = wave[source]["file"]
        wave[source]["file"] = rows.with_columns(pl.col("sex").replace("male", "m=50,000"))
    assert "Sex: m=50,000" in report_of(wave)
