"""What leaves in a release."""

import polars as pl

from fullsample.core.view import View
from fullsample.disclosure import clear
from fullsample.disclosure.candidates import candidates
from fullsample.disclosure.policy import Policy
from fullsample.methods.linkage.quality import flow_table
from fullsample.report.render import render
from fullsample.store.migrations import with_glossary
from fullsample.wave import load_wave


def cleared(wave, tables):
    settings = load_wave(wave("i.csv", "r.csv"))
    view = View.of(settings, with_glossary(settings, tables))
    return clear.clear(candidates(view, Policy()), Policy()).view


def test_only_aggregates_leave_and_the_report_is_drawn_from_them(wave, linked):
    view = cleared(wave, linked)
    assert not {"links", "link_candidates", "link_review"} & set(view.tables)
    assert view.tables["link_quality"]["link_rate"][0] == round(
        linked["link_quality"]["link_rate"][0], 3
    )
    assert "Links expected to be right" in render(view, {})


def test_a_few_people_cannot_be_found_by_subtraction(wave, linked):
    flow = flow_table({"responded": 900, "consented": 800, "linked": 798, "analysed": 798})
    statuses = pl.DataFrame(
        {"status": ["accepted", "review", "unlinked"], "respondents": [700, 2, 98]}
    )
    tables = cleared(wave, linked | flow | {"link_statuses": statuses}).tables
    assert tables["link_flow"]["count"].to_list() == [900, 800, None, None]
    assert tables["link_statuses"]["respondents"].null_count() == 3
