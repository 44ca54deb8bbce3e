"""The example wave's report, and what a release lets out."""

import pickle
from pathlib import Path

import polars as pl
import pytest

from fullsample import pipeline
from fullsample.core.view import MARKER, View
from fullsample.disclosure.basis import basis
from fullsample.disclosure.candidates import candidates
from fullsample.disclosure.clear import clear
from fullsample.disclosure.policy import Policy
from fullsample.methods.item_nonresponse.method import METHOD
from fullsample.wave import Wave, load_wave
from tests.item_nonresponse.surveys import GIVEN, SELECTED, figures, set_y, survey, wave

EXAMPLE = Path(__file__).parents[2] / "data" / "item_nonresponse" / "wave.toml"
ROW = pl.col("row")


def stored(given):
    settings = load_wave(given)
    study = pipeline.prepare(settings, checks=False)
    return View.of(settings, pipeline.analyse(settings, checks=False) | basis(study))


def released(view):
    return clear(candidates(view, Policy()), Policy()).view


def page(view):
    return "".join(block for section in METHOD.report(view) for block in section.blocks)


def test_the_example_recovers_its_true_prevalence_and_reports_it():
    view, truth = stored(EXAMPLE), 0.0935
    assert figures(view.tables, "upper")[0] < truth
    assert figures(view.tables, "lower")[3] < truth < figures(view.tables, "upper")[3]
    headline = f"{figures(view.tables)[3]:.1%}"
    assert headline in METHOD.summary(view)
    for text in (page(view), page(released(view))):
        assert all(word in text for word in (headline, "Overlap", "Balance", "Who skipped"))
    assert Wave.model_validate(view.wave.model_dump(mode="json", by_alias=True)) == view.wave


def test_a_release_withholds_small_groups_and_the_models():
    rows = survey().with_columns(team=pl.format("t{}", pl.when(ROW < 4).then(2).otherwise(ROW % 2)))
    out = released(stored(wave(rows, **GIVEN, by=[["team"]]))).tables
    assert not any("t2" in table.write_csv() for table in out.values())
    assert None not in figures(out)
    assert set(out["item_comparison"].filter(covariate="team")[MARKER]) == {"[c]"}
    assert not {"item_models", "item_steps", "item_differences"} & set(out)
    assert "propensity_min_all" not in out["item_weights"].columns
    assert out["item_overlap"]["among_skipped"].sum() == pytest.approx(1)


@pytest.mark.parametrize("skipped", [ROW < 0, ROW < 2, ROW > 2])
@pytest.mark.parametrize("answer", ["full", "age"])
def test_lopsided_waves_report_and_release(skipped, answer):
    rows = set_y(survey(people=300).with_columns(y=answer), skipped, None)
    view = stored(wave(rows, candidates=["smoker"]))
    assert "Doubly robust" in page(view)
    assert "nan" not in page(view) + page(released(view))


def test_labels_stay_text():
    text = page(
        stored(wave(survey().with_columns(sex="<b>" + pl.col("sex")), **GIVEN, by=[["sex"]]))
    )
    assert "&lt;b&gt;male" in text
    assert "<b>male" not in text


def test_units_of_work_survive_a_trip_to_another_machine():
    def sent(thing):
        return pickle.loads(pickle.dumps(thing))

    settings = load_wave(wave(survey(), **SELECTED))
    (plan,) = pipeline.plans(pipeline.prepare(settings, checks=False))
    models = [sent(sent(batch)()) for batch in plan.batches]
    found = sent(plan.estimates["estimates"])(models)
    assert figures(found) == figures(pipeline.analyse(settings, checks=False))


def test_yes_names_the_answers_that_count():
    words = pl.col("y").replace_strict({1.0: "often", 0.0: "never"}, default=None)
    labelled = stored(wave(survey().with_columns(y=words), **GIVEN, yes=["often"]))
    plain = stored(wave(survey(), **GIVEN))
    for column in ("estimate", "se", "events"):
        assert figures(labelled.tables, column) == pytest.approx(figures(plain.tables, column))
    assert None not in figures(released(labelled).tables)


def test_the_report_and_summary_use_the_label_and_unit():
    view = stored(wave(survey(), **GIVEN, variable="amount", label="Weekly drink", unit="units"))
    headline = f"{figures(view.tables)[3]:.1f} units"
    assert f"Weekly drink, doubly robust: {headline}" in METHOD.summary(view)
    assert METHOD.report(view)[0].title == "Skipped question: Weekly drink"
    assert headline in page(view)
