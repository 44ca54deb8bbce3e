"""The pieces that every method shares."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample import SettingsError
from fullsample.core import roles
from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.glossary import GLOSSARY, Glossary
from fullsample.core.notes import UNNAMED, FromData, NoteCode, notes_table
from fullsample.core.rounding import round_step
from fullsample.core.statistic import Statistic
from fullsample.core.table_spec import TableSpec
from fullsample.core.text import first_few, listed
from fullsample.stats.factors import Factor
from fullsample.stats.groupings import group_by
from fullsample.wave import load_wave

SPEC = TableSpec(
    "figures",
    "Figures",
    {
        **dict.fromkeys(("variable", "statistic", "domain"), roles.label()),
        "groups": roles.GROUPING_COLUMNS,
        "estimate": roles.figure(),
        "people": roles.denominator(),
        "events": roles.numerator(),
        "secret": roles.internal(),
    },
)
AWKWARD = st.text(alphabet="ab=, :_", min_size=1, max_size=6)


@given(st.dictionaries(AWKWARD, AWKWARD, max_size=3), AWKWARD)
def test_the_glossary_gives_back_the_parts_of_any_name(levels, level):
    domain, statistic = Domain.of(levels), Statistic("share", level=level, total=True)
    made = SPEC.from_rows([{"statistic": statistic, "domain": domain}], variable="v")
    [row], glossary = made["figures"].to_dicts(), Glossary().extended(made[GLOSSARY])
    assert glossary.domain(row["domain"]) == domain
    assert glossary.statistic("v", row["statistic"]) == statistic


def test_a_title_keeps_a_label_whole():
    assert Domain.of({"income": ">=50,000", "sex": "f"}).title == "income: >=50,000, sex: f"


def test_a_frame_has_its_columns_in_order_and_null_for_what_is_not_known():
    rows = [{"domain": EVERYONE, "estimate": np.nan}, {"domain": Domain.of({"people": "old"})}]
    table = SPEC.from_rows(rows, variable="v", statistic=Statistic())["figures"]
    assert table.columns[2:6] == ["domain", "by_people", "estimate", "people"]
    assert table["by_people"].to_list() == [None, "old"]
    assert table["estimate"].null_count() == 2 and table["people"].dtype == pl.Int64


def test_a_rule_follows_from_the_roles():
    rule = SPEC.rule
    assert (rule.figures, rule.counts) == (("estimate",), ("people",))
    assert (rule.denominator, rule.numerator) == ("people", "events")
    assert "secret" not in rule.labels


def test_a_figure_must_say_whom_it_rests_on():
    with pytest.raises(ValueError, match="whom its figures rest on"):
        _ = TableSpec("loose", "Loose", {"estimate": roles.figure()}).rule


@pytest.mark.parametrize("template", ["Few in {where}, by {key}.", "{key}: {where} is thin"])
@pytest.mark.parametrize(
    "where",
    [Domain.of({"area": "St Kilda"}), (Domain.of({"a": "St Kilda"}),), FromData("St Kilda")],
)
def test_a_released_note_names_no_group_however_it_is_worded(template, where):
    made = notes_table("method", [NoteCode("thin", template)("units", where=where, key="within")])
    [(subject, text)] = made["notes"].select("subject", "note").rows()
    released = Glossary().extended(made[GLOSSARY]).note(subject, text).text
    assert "St Kilda" in text
    assert released == template.format(where=UNNAMED, key="within")


@given(st.lists(st.tuples(*[st.sampled_from(["10", "9", "x", None])] * 2), min_size=1))
def test_groups_are_those_of_a_plain_group_by(rows):
    frame = pl.DataFrame(rows, {"a": pl.String, "b": pl.String}, orient="row")
    grouping = group_by([Factor.of(column) for column in frame], len(frame))
    found = {
        tuple(domain.labels.values()): members.tolist()
        for domain, members in zip(grouping.domains, grouping.rows, strict=True)
    }
    expected = frame.with_row_index().drop_nulls().group_by("a", "b").agg(pl.col("index").sort())
    assert found == {(a, b): members for a, b, members in expected.rows()}
    assert list(found) == sorted(found, key=lambda key: [["9", "10", "x"].index(x) for x in key])


def two_sections(**item):
    frame = pl.DataFrame({"x": [1]})
    return {
        "survey": {"file": frame, "response_rate": 0.5},
        "population": {"file": frame},
        "cells": {"demographics": ["sex"]},
        "correct": [{"variable": "units", "kind": "amount", "label": "Weekly alcohol"}],
        "item_nonresponse": [{"variable": "units", "candidates": ["age"], **item}],
    }


def test_what_one_section_says_of_a_question_holds_in_the_others():
    indicator = load_wave(two_sections(unit="units")).indicator("units")
    assert (indicator.title, indicator.unit) == ("Weekly alcohol", "units")


def test_a_conflict_about_a_question_is_refused():
    with pytest.raises(SettingsError, match="'units' a different `label`"):
        load_wave(two_sections(label="Drinks"))


def test_lists_in_words():
    assert [listed("abc"), listed("ab", "or"), listed("a")] == ["a, b and c", "a or b", "a"]
    assert first_few(list("abcd"), 2) == "a, b and 2 more"
    assert first_few(iter("abcd"), 2) == "a, b and others"


def test_round_steps():
    assert [round_step(x) for x in (0.011, 1, 2.1, 51)] == pytest.approx([0.02, 1, 5, 100])
