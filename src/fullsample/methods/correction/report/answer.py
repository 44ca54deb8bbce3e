"""The answer, how it depends on the assumption, and how it differs between groups."""

from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from fullsample.core.domain import EVERYONE
from fullsample.core.view import Section, View
from fullsample.methods.correction.report import words
from fullsample.methods.correction.report.results import ScenarioResults, by_variable, side_by_side
from fullsample.methods.correction.settings import BASELINES, DOUBLY_ROBUST
from fullsample.report.charts import Estimate, forest
from fullsample.report.formats import Percent, interval, known, number, shown
from fullsample.report.names import Names
from fullsample.report.parts import Column, details, heading, paragraph, table, tiles

MOST_PLOTS = 30


def answer(view: View, results: Sequence[ScenarioResults]) -> Section:
    overall = [each for each in results if each.domain == EVERYONE]
    if not overall:
        return Section("The answer", [])
    first, style = overall[0], overall[0].style
    if len(first.assumed) > 1:
        doubt = f"Across {len(first.assumed)} assumptions. Not a confidence interval."
        further = "The range shows how far the figure moves under other assumptions."
    else:
        doubt = "Only one assumption about the missing was tried."
        further = "If it is wrong, the truth could lie well outside that interval."
    figures = [
        (name, shown(row, "estimate", style), f"95% interval: {interval(row, style)}")
        for name, row in [(words.usual(view.wave), first.usual), ("Corrected", first.corrected)]
    ]
    assumed = _assumptions(view, first).get(first.headline, "")
    named = first.headline.replace(DOUBLY_ROBUST, "doubly robust")
    blocks = [
        heading(first.title),
        tiles([*figures, ("Range across scenarios", first.span, doubt)]),
        paragraph(
            f"{_change(first)}The corrected figure rests on an assumption ({named}): "
            f"{assumed[:1].lower()}{assumed[1:]} Its confidence interval shows the play of chance "
            "if that is right. " + further
        ),
    ]
    blocks += [*map(paragraph, words.assumed_associations(view)), *words.long_tails(view)]
    return Section("The answer", [*blocks, *(everyone(results) if len(overall) > 1 else ())])


def everyone(results: Sequence[ScenarioResults]) -> list[Markup]:
    overall = [each for each in results if each.domain == EVERYONE]
    main, rest = ([e for e in overall if e.derived == derived] for derived in (False, True))
    blocks = [_table("Results for the whole population", main)] if main else []
    if rest:
        blocks.append(details("Totals and standardised figures", _table("Everyone", rest)))
    return blocks


def _table(caption: str, results: Sequence[ScenarioResults]) -> Markup:
    return side_by_side(caption, "Result", [(each.title, each) for each in results])


def _change(result: ScenarioResults) -> str:
    usual, corrected = result.usual["estimate"], result.corrected["estimate"]
    if not (known(usual) and known(corrected)):
        return ""
    difference, unit = abs(corrected - usual), result.section.unit
    size = f"{result.style(difference)} {unit}" if unit else result.style(difference)
    if isinstance(result.style, Percent):
        points = replace(result.style, sign="")(difference)
        size = f"{points} percentage point{'s' * (points != '1')}"
    elif not result.statistic.total and result.section.kind == "amount" and usual:
        size = f"{difference / usual:.1%}"
    moves = f"{'raises' if corrected > usual else 'lowers'} the figure by {size}"
    if result.style(usual) == result.style(corrected):
        moves = "leaves the figure as it was"
    return f"Allowing for the people who did not take part {moves}. "


def scenarios(view: View, results: Sequence[ScenarioResults]) -> Section:
    parts, seen = [], set()
    overall = [each for each in results if each.domain == EVERYONE]
    explored = [each for each in overall if len(each.assumed) > 1 or not words.many(view.wave)]
    for place, each in enumerate(explored):
        first = each.section.variable not in seen
        seen.add(each.section.variable)
        if first or place < MOST_PLOTS:
            blocks = [_forest(view, each), *([_shifts(view, each)] * first)]
            parts.append((each.section, each.title, blocks))
    closed_form = any(each.rows.get("MAR", {}).get("mc_error") == 0 for each in overall)
    methods = words.methods(view.wave, closed_form=closed_form)
    blocks = by_variable(parts)
    if len(explored) < len(overall):
        assumed = next(
            _assumptions(view, e).get(e.headline, "") for e in overall if e not in explored
        )
        which = "the other indicators" if explored else "each indicator"
        blocks.append(
            paragraph(f"Only one assumption (MAR) was tried for {which}: {words.lower(assumed)}")
        )
    return Section("What if the missing are different?", blocks, methods)


def _assumptions(view: View, result: ScenarioResults) -> dict[str, str]:
    rows = view.rows("scenarios", variable=result.section.variable)
    return {row["scenario"]: row["assumption"] for row in rows}


def _forest(view: View, result: ScenarioResults) -> Markup:
    assumptions = _assumptions(view, result)
    alike = assumptions.get("MAR", "").rstrip(".") + ","
    lines = [
        Estimate(
            words.scenario(name, view.wave) + " (the corrected figure)" * (name == result.headline),
            row,
            assumptions.get(name, "").replace(alike, "As MAR,"),
            hollow=name in BASELINES,
        )
        for name, row in result.rows.items()
    ]
    caption = "Estimates and 95% confidence intervals. The dashed line is the usual figure."
    return forest(caption, lines, result.style, result.usual["estimate"])


def _shifts(view: View, result: ScenarioResults) -> Markup:
    section = result.section
    rows = [row for row in view.rows("shifts", variable=section.variable) if row["delta"] != 0]
    unit = "log odds" if section.discrete else section.unit or "the variable's own units"
    columns = [
        Column("Scenario", "scenario"),
        Column(
            "Non-participants", lambda row: Names(view).domain(view.glossary.domain(row["domain"]))
        ),
        *([Column("Level", "level")] if section.kind == "category" else []),
        Column("Shift", "delta", number),
        Column("Standard error", "se", number),
    ]
    caption = f"Added to imputed answers, in {unit}"
    return details("The size of each shift", table(caption, rows, columns)) if rows else Markup()
