"""Each indicator by group: one table for each statistic, which holds all its groups."""

from collections.abc import Sequence

from markupsafe import Markup

from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.statistic import Statistic
from fullsample.core.view import Section, View
from fullsample.methods.correction.report import words
from fullsample.methods.correction.report.crossings import Crossing, crossings
from fullsample.methods.correction.report.results import (
    ScenarioResults,
    by_indicator,
    by_variable,
    side_by_side,
)
from fullsample.report.formats import count, interval, known, shown
from fullsample.report.names import Names
from fullsample.report.parts import details, heading, paragraph, two_way_table

_MOST_BLOCKS = 4
"""Side by side on a page, everyone included."""


def groups(view: View, results: Sequence[ScenarioResults]) -> Section:
    names, found = Names(view), by_indicator(results)
    if not words.many(view.wave):
        parts = [part for own in found for part in _tables(view, names, own)]
        return Section("Results by group", by_variable((e.section, e.title, [t]) for e, t in parts))
    blocks, entries = [], {}
    for number, own in enumerate(found, 1):
        variable, tables = own[0].section.variable, _tables(view, names, own)
        title = entries[f"indicator-{number}"] = names.column(variable)
        blocks += [
            heading(f"{number}. {title}", f"indicator-{number}"),
            paragraph(f"Base: {names.base(variable)}. {_national(names, own)}"),
            details("By group", *(table for _, table in tables)),
        ]
    return Section("Results by indicator", blocks, entries=entries)


def _national(names: Names, own: Sequence[ScenarioResults]) -> str:
    return "Nothing could be corrected. " * own[0].uncorrected + " ".join(
        f"{words.measure(names, each.section, each.statistic).removesuffix(' (%)')}: usual "
        f"{shown(each.usual, 'estimate', each.style)}, {_in_its_place(each)}."
        for each in own
        if each.domain == EVERYONE and not each.derived
    )


def _in_its_place(result: ScenarioResults) -> str:
    if result.uncorrected:
        return f"sensitivity range {result.span}"
    return f"corrected {shown(result.corrected, 'estimate', result.style)}"


def _tables(
    view: View, names: Names, own: Sequence[ScenarioResults]
) -> list[tuple[ScenarioResults, Markup]]:
    alike: dict[Statistic, list[ScenarioResults]] = {}
    for each in own:
        alike.setdefault(each.statistic, []).append(each)
    return [(same[0], _table(view, names, same)) for same in alike.values()]


def _table(view: View, names: Names, own: Sequence[ScenarioResults]) -> Markup:
    """Where groups are crossed with the same few blocks, such as the sexes, those go across."""
    first, found = own[0], crossings(view, (each.domain for each in own))
    how = "Not corrected" if first.uncorrected else f"Corrected under {first.headline}"
    caption = f"{first.title}. {how}"
    crossed = [each for each in found if each.within]
    if len({e.within for e in crossed}) == 1 and len(crossed[0].blocks) <= _MOST_BLOCKS:
        blocks = list(dict.fromkeys([EVERYONE, *(b for e in crossed for b in e.blocks)]))
        if (first.uncorrected or len(first.assumed) == 1) and len(
            {each.column for each in found}
        ) == len(found):
            return _two_way(names, f"{caption}, with 95% intervals", own, found, blocks)
    rows = [(names.domain(each.domain), each) for each in own]
    return side_by_side(caption, "Group", rows, more=True)


def _two_way(
    names: Names,
    caption: str,
    own: Sequence[ScenarioResults],
    found: Sequence[Crossing],
    blocks: Sequence[Domain],
) -> Markup:
    at = {frozenset(each.domain.levels): each for each in own}

    kept = (0, 2, 3) if own[0].uncorrected else range(4)

    def line(label: str, group: Domain) -> list[str]:
        cells = [label]
        for block in blocks:
            figures = _cells(at.get(frozenset(block.levels + group.levels)))
            cells += [figures[place] for place in kept]
        return cells

    parts = {"": [line("Everyone", EVERYONE)]}
    for each in found:
        rows = [line(names.level(*group.levels[0]), group) for group in each.groups[:-1]]
        parts[names.column(str(each.column))] = rows
    across = [", ".join(names.level(*pair) for pair in b.levels) or "All" for b in blocks]
    headings = [("Usual", "Corrected", "Interval", "Base")[place] for place in kept]
    return two_way_table(caption, across, headings, parts)


def _cells(result: ScenarioResults | None) -> list[str]:
    if result is None:
        return [""] * 4
    usual, corrected, style = result.usual, result.corrected, result.style
    return [
        shown(usual, "estimate", style),
        shown(corrected, "estimate", style),
        interval(corrected, style).replace("%", "") if known(corrected.get("estimate")) else "",
        shown(usual, "participants", count),
    ]
