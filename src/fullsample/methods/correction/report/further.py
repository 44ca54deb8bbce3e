"""Tipping points, comparisons between groups and regressions."""

from collections.abc import Sequence

from markupsafe import Markup

from fullsample.core.domain import EVERYONE
from fullsample.core.statistic import MEAN, Statistic
from fullsample.core.view import Row, Section, View, withheld
from fullsample.methods.correction.report import comparisons, words
from fullsample.methods.correction.report.results import (
    ScenarioResults,
    first_open,
    side_by_side,
)
from fullsample.methods.correction.settings import Correct
from fullsample.report.charts import Series, lines
from fullsample.report.formats import Format, interval, known, number, shown
from fullsample.report.names import Names
from fullsample.report.parts import Column, paragraph, table

_LIMITS = {"estimate": "The estimate", "lower": "Its lower limit", "upper": "Its upper limit"}


def tipping(view: View) -> Section:
    parts = []
    for section in words.sections(view.wave):
        points = view.rows("tipping", variable=section.variable)
        curves = view.rows("tipping_curve", variable=section.variable)
        asked = len(section.tipping)
        for place, settings in enumerate(section.tipping if points else ()):
            own, curve = (r[place * len(r) // asked :][: len(r) // asked] for r in (points, curves))
            unit = "log odds" if section.discrete else section.unit or "the variable's own units"
            scale = "in multiples of the stated shifts" if settings.shifts else f"in {unit}"
            statistic = view.glossary.statistic(section.variable, settings.statistic)
            domain = view.glossary.domain(own[0]["domain"])
            title = f"{words.title(section, statistic)} ({Names(view).domain(domain)})"
            parts.append((title, _tipping(section, statistic, own, curve, scale)))
    return Section("How wrong would we have to be?", first_open(parts))


def _tipping(
    section: Correct, statistic: Statistic, points: Sequence[Row], curve: Sequence[Row], scale: str
) -> list[Markup]:
    first = points[0]
    if withheld(first):
        return [paragraph(f"Withheld {shown(first, 'multiple')}.")]
    style = words.style(section, statistic)
    said = " ".join(
        f"{_LIMITS[row['limit']]} reaches {style(row['threshold'])} at a shift of "
        f"{number(row['multiple'])}."
        if known(row["multiple"])
        else f"{_LIMITS[row['limit']]} does not reach {style(row['threshold'])} at any shift tried."
        for row in points
    )
    x, y, lower, upper = ([row[key] for row in curve] for key in ("multiple", *_LIMITS))
    chart = lines(
        "The estimate and its 95% interval as the shift grows. The dashed line is the threshold.",
        said,
        [Series("Estimate", x, y, lower, upper)],
        f"Shift from MAR given to non-participants ({scale})",
        words.title(section, statistic),
        style,
        level=first["threshold"],
    )
    suppose = f"Suppose that non-participants lie some way from what MAR assumes ({scale})."
    return [paragraph(f"{suppose} {said}"), chart]


def inequality(view: View) -> Section:
    names, parts = Names(view), []
    for section in words.sections(view.wave) if "inequality" in view.tables else ():
        found = comparisons.inequality(view, names, section)
        parts.append((words.name(section), [_compared(view, *each) for each in found.items()]))
    blocks = first_open(parts)
    return Section("Inequality", [paragraph(comparisons.INDICES), *blocks] if blocks else [])


def contrasts(view: View) -> Section:
    names, parts = Names(view), []
    for section in words.sections(view.wave):
        found = comparisons.contrasts(view, names, section)
        blocks = [_compared(view, *each) for each in found.items()]
        tests = comparisons.tests(view, names, section)
        blocks.append(_compared(view, "Tests of whether groups are alike", tests, figures=False))
        parts.append((words.name(section), blocks))
    return Section("Differences between groups", first_open(parts))


def _compared(
    view: View, caption: str, found: Sequence[comparisons.Compared], figures: bool = True
) -> Markup:
    p, rows = comparisons.p_text(view), []
    for each in found:
        usual, corrected, style = each.result.usual, each.result.corrected, each.result.style
        row = {"Group": each.group, "Measure": each.measure, "Of": each.kind}
        if each.result.uncorrected:
            own = {"Usual": shown(usual, "estimate", style), "95% interval": interval(usual, style)}
            rows.append(row | (own if figures else {}) | {"Usual p-value": p(usual)})
            continue
        if figures:
            row |= {
                "Usual": shown(usual, "estimate", style),
                "Corrected": shown(corrected, "estimate", style),
                "95% interval": interval(corrected, style),
            }
            if len(each.result.assumed) > 1:
                row["Range across scenarios"] = each.result.span
        else:
            row["Usual p-value"] = p(usual)
        rows.append(row | {"Corrected p-value": p(corrected)})
    keys = enumerate(rows[0] if rows else ())
    headings = {"Of": "Figure" if figures else "Groups"}
    columns = [Column(headings.get(key, key), key, str if n > 2 else None) for n, key in keys]
    return table(caption, rows, columns)


def associations(view: View) -> Section:
    parts = []
    for section in words.sections(view.wave):
        rows = view.rows("associations", variable=section.variable)
        for model in dict.fromkeys(row["model"] for row in rows):
            named = [(row["term"], row) for row in rows if row["model"] == model]
            caption = "Log odds ratios" if section.discrete else "Linear regression coefficients"
            blocks = [_beside(view, section, caption, "Term", named, number)]
            parts.append((f"{words.name(section)}: {model}", blocks))
    return Section("Associations", first_open(parts))


def _beside(
    view: View,
    section: Correct,
    caption: str,
    what: str,
    named: Sequence[tuple[str, Row]],
    style: Format,
) -> Markup:
    """The usual figure beside the corrected one, as the other tables have them."""
    results, uncorrected = dict[str, ScenarioResults](), section.variable in words.uncorrected(view)
    for name, row in named:
        empty = ScenarioResults(section, MEAN, EVERYONE, {}, style, uncorrected=uncorrected)
        results.setdefault(name, empty).rows[row["scenario"]] = row
    return side_by_side(caption, what, list(results.items()))
