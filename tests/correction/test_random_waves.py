"""Whatever the settings, a wave gives sensible tables or a refusal, and names no person."""

import pickle
from dataclasses import replace

import polars as pl
import polars.selectors as cs
import pytest

from fullsample import pipeline
from fullsample.core.domain import Domain
from fullsample.core.errors import FullsampleError
from fullsample.core.labels import tidy
from fullsample.core.view import View
from fullsample.methods.correction.method import METHOD
from tests.correction.random_waves import random_study

col = pl.col
PERSONAL = ("person", "0078", "9921")


def shipped(unit):
    return pickle.loads(pickle.dumps(unit))


def computed(study):
    """As on a cluster, where every unit and every result travels."""
    parts = []
    for plan in METHOD.plan(study):
        shared = shipped(shipped(plan.gather)([shipped(shipped(b)()) for b in plan.batches]))
        parts += [shipped(unit)(shared) for unit in plan.estimates.values()]
    return pipeline.results(study, parts)


def assert_sensible(study, tables):
    for name, table in tables.items():
        assert all(column.is_finite().all() for column in table.select(cs.float())), name
        if "lower" in table.columns:
            slack = 1e-9 * (1 + col("estimate").abs())
            outside = ~col("estimate").is_between(col("lower") - slack, col("upper") + slack)
            assert table.filter(outside).is_empty(), name
    rows = tables["estimates"]
    assert not rows.select("variable", "statistic", "scenario", "domain").is_duplicated().any()
    shares = rows.filter(col("statistic").str.contains("^(standardised_)?(share|above)_"))
    assert shares["estimate"].is_between(-1e-9, 1 + 1e-9).all()
    whole = rows.filter(col("statistic").str.contains("^(mean|share_|above_)"), domain="all")
    unraked = tables["notes"].filter(col("note").str.contains("no raked figures"))["subject"]
    for section in study.wave.correct:
        own = whole.filter(variable=section.variable)
        assert set(own["scenario"]) == set(section.scenario_names)
        if section.variable in unraked:
            own = own.remove(scenario="raked")
        assert not own["estimate"].has_nulls() and not own["se"].has_nulls()
        if section.kind == "category":
            sums = own.group_by("scenario").agg(pl.sum("estimate"))["estimate"]
            assert sums.to_numpy() == pytest.approx(1)
        elif not section.discrete:
            answers = study.survey[section.variable]
            mean = own.filter(scenario="MAR", statistic="mean")["estimate"].item()
            assert answers.min() - 1e-9 <= mean <= answers.max() + 1e-9


def assert_agrees_with_the_export(study, tables):
    """Means in every domain, worked out again from the completed data, person by person.

    A closed form is only near the mean of so few imputations.
    """
    for section in study.wave.correct:
        y = col(section.variable)
        if section.kind == "category" or section.variable in study.wave.cells.columns:
            continue
        analysis = {".analysis": section.group or section.variable}
        for scenario in set(section.export) - {"raked"}:
            data = tables["completed"].filter(col(".imp") > 0, col(".weight") > 0)
            data = data.filter(**analysis, **{".scenario": scenario})
            ours = tables["estimates"].filter(variable=section.variable, scenario=scenario)
            ours = ours.filter(statistic="mean").rows_by_key("domain", named=True, unique=True)
            exact = section.method == "paper" or len(section.companions(study.wave)) > 1
            mean = (y.cast(float) * col(".weight")).sum() / col(".weight").sum()
            for by in ((), *section.by[:1]):
                each = data.group_by(".imp", *by).agg(mean=mean)
                pooled = each.group_by(pl.lit(0), *by).agg(pl.mean("mean"), pl.len())
                for found in pooled.filter(len=section.imputations).iter_rows(named=True):
                    domain = Domain.of({name: tidy(str(found[name])) for name in by}).name
                    if domain != "all" and not (exact and domain in ours):
                        continue
                    mine = ours[domain]
                    near = 1e-9 + (0 if exact else 3 * max(mine["se"], mine["se_rubin"]))
                    assert mine["estimate"] == pytest.approx(found["mean"], rel=1e-6, abs=near)


def outcome(seed):
    """The notes and summary of a sensible result, or the words of a refusal."""
    try:
        study = random_study(seed)
        tables = computed(study)
    except FullsampleError as error:
        return False, str(error)
    assert_sensible(study, tables)
    assert_agrees_with_the_export(study, tables)
    assert METHOD.summary(View.of(study.wave, tables))
    if seed % 4 == 0:
        backwards = replace(
            study, survey=study.survey.reverse(), non_participants=study.non_participants.reverse()
        )
        assert pipeline.compute(backwards)["estimates"].equals(tables["estimates"])
    return True, " ".join(tables["notes"]["note"])


@pytest.mark.filterwarnings("error")
def test_random_waves():
    answered, words = zip(*map(outcome, range(24)), strict=True)
    assert sum(answered) >= 12
    assert not [text for text in words if any(mark in text for mark in PERSONAL)]
