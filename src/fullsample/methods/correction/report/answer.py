"""The answer, how it depends on the assumption, and how it differs between groups."""

from collections.abc import Sequence

from markupsafe import Markup

from fullsample.core.domain import EVERYONE
from fullsample.core.statistic import Statistic
from fullsample.core.text import listed
from fullsample.core.view import Section, View
from fullsample.methods.correction.notes import LONG_TAIL
from fullsample.methods.correction.report import words
from fullsample.methods.correction.report.results import ScenarioResults, by_variable, side_by_side
from fullsample.methods.correction.settings import BASELINES
from fullsample.report.charts import Estimate, forest
from fullsample.report.formats import interval, known, number, percent, shown
from fullsample.report.parts import Column, details, heading, paragraph, table, tiles, warning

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
        for name, row in [("Usual weighted figure", first.usual), ("Corrected", first.corrected)]
    ]
    assumed = _assumptions(view, first).get(first.headline, "")
    blocks = [
        heading(first.title),
        tiles([*figures, ("Range across scenarios", first.span, doubt)]),
        paragraph(
            f"{_change(first)}The corrected figure rests on an assumption ({first.headline}): "
            f"{assumed[:1].lower()}{assumed[1:]} Its confidence interval shows the play of chance "
            "if that is right. " + further
        ),
    ]
    if tailed := [row["subject"] for row in view.rows("notes", note=LONG_TAIL.template)]:
        blocks.append(warning(f"{listed(tailed)}: {LONG_TAIL.template}"))
    if len(overall) > 1:
        main = [each for each in overall if not _is_derived(each.statistic)]
        rest = [each for each in overall if _is_derived(each.statistic)]
        blocks.append(_table("Results for the whole population", main))
        if rest:
            blocks.append(details("Totals and standardised figures", _table("Everyone", rest)))
    return Section("The answer", blocks)


def _is_derived(statistic: Statistic) -> bool:
    return statistic.total or statistic.standardised


def _table(caption: str, results: Sequence[ScenarioResults]) -> Markup:
    return side_by_side(caption, "Result", [(each.title, each) for each in results])


def _change(result: ScenarioResults) -> str:
    usual, corrected = result.usual["estimate"], result.corrected["estimate"]
    if not (known(usual) and known(corrected)):
        return ""
    difference, unit = abs(corrected - usual), result.section.unit
    size = f"{result.style(difference)} {unit}" if unit else result.style(difference)
    if result.style is percent:
        size = f"{100 * difference:.1f} percentage points"
    elif result.style is number and result.section.kind == "amount" and usual:
        size = f"{difference / usual:.1%}"
    moves = f"{'raises' if corrected > usual else 'lowers'} the figure by {size}"
    if result.style(usual) == result.style(corrected):
        moves = "leaves the figure as it was"
    return f"Allowing for the people who did not take part {moves}. "


def scenarios(view: View, results: Sequence[ScenarioResults]) -> Section:
    parts, seen = [], set()
    overall = [each for each in results if each.domain == EVERYONE]
    for place, each in enumerate(overall):
        first = each.section.variable not in seen
        seen.add(each.section.variable)
        if first or place < MOST_PLOTS:
            blocks = [_forest(view, each), *([_shifts(view, each)] * first)]
            parts.append((each.section, each.title, blocks))
    closed_form = any(each.rows.get("MAR", {}).get("mc_error") == 0 for each in overall)
    methods = words.methods(view.wave, closed_form=closed_form)
    return Section("What if the missing are different?", by_variable(parts), methods)


def _assumptions(view: View, result: ScenarioResults) -> dict[str, str]:
    rows = view.rows("scenarios", variable=result.section.variable)
    return {row["scenario"]: row["assumption"] for row in rows}


def _forest(view: View, result: ScenarioResults) -> Markup:
    assumptions = _assumptions(view, result)
    alike = assumptions.get("MAR", "").rstrip(".") + ","
    lines = [
        Estimate(
            words.scenario(name) + " (the corrected figure)" * (name == result.headline),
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
        Column("Non-participants", lambda row: view.glossary.domain(row["domain"]).title),
        *([Column("Level", "level")] if section.kind == "category" else []),
        Column("Shift", "delta", number),
        Column("Standard error", "se", number),
    ]
    caption = f"Added to imputed answers, in {unit}"
    return details("The size of each shift", table(caption, rows, columns)) if rows else Markup()


def groups(results: Sequence[ScenarioResults]) -> Section:
    alike: dict[tuple[str, Statistic], list[ScenarioResults]] = {}
    for each in results:
        alike.setdefault((each.section.variable, each.statistic), []).append(each)
    parts = []
    for first, *others in alike.values():
        rows = [(each.domain.title, each) for each in (first, *others)]
        found = side_by_side(f"Corrected under {first.headline}", "Group", rows, more=True)
        parts.append((first.section, first.title, [found]))
    return Section("Results by group", by_variable(parts))
