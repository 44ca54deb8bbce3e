"""The estimates, arranged for reading."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from fullsample.core.domain import Domain
from fullsample.core.statistic import Statistic
from fullsample.core.view import Row, View
from fullsample.methods.correction.report import words
from fullsample.methods.correction.settings import BASELINES, Correct
from fullsample.report.formats import Format, count, interval, known, places, shown
from fullsample.report.parts import Column, details, heading, table


@dataclass(frozen=True)
class ScenarioResults:
    """One statistic in one domain, under every scenario."""

    section: Correct
    statistic: Statistic
    domain: Domain
    rows: dict[str, Row]
    style: Format

    @property
    def title(self) -> str:
        return words.title(self.section, self.statistic)

    @property
    def usual(self) -> Row:
        return self.rows.get("weighted", {})

    @property
    def headline(self) -> str:
        """A release may have withheld the chosen scenario."""
        return self.section.headline if self.section.headline in self.rows else "MAR"

    @property
    def corrected(self) -> Row:
        return self.rows.get(self.headline, {})

    @property
    def assumed(self) -> list[Row]:
        """The scenarios that state an assumption about non-participants."""
        return [row for name, row in self.rows.items() if name not in BASELINES]

    @property
    def span(self) -> str:
        """The range across scenarios."""
        values = [row["estimate"] for row in self.assumed if known(row["estimate"])]
        if len(self.assumed) == 1 or len(values) == 1:
            return "Not explored"
        if not values:
            return shown(self.corrected, "estimate")
        return f"{self.style(min(values))} to {self.style(max(values))}"


def _style(section: Correct, statistic: Statistic, rows: dict[str, Row]) -> Format:
    """A rounded figure shows no more digits than it has."""
    step = rows.get("weighted", {}).get("rounded_to")
    return (
        places(max(0, -math.floor(math.log10(step)))) if step else words.style(section, statistic)
    )


def results(view: View) -> list[ScenarioResults]:
    found = []
    for section in words.sections(view.wave):
        rows: dict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        for row in view.rows("estimates", variable=section.variable):
            rows[row["statistic"], row["domain"]][row["scenario"]] = row
        for (name, domain), each in rows.items():
            statistic = view.glossary.statistic(section.variable, name)
            style = _style(section, statistic, each)
            found.append(
                ScenarioResults(section, statistic, view.glossary.domain(domain), each, style)
            )
    return found


def side_by_side(
    caption: str, what: str, named: Sequence[tuple[str, ScenarioResults]], more: bool = False
) -> Markup:
    rows = [
        {
            what: name,
            "Usual": shown(each.usual, "estimate", each.style),
            "Corrected": shown(each.corrected, "estimate", each.style),
            "95% interval": interval(each.corrected, each.style),
            "Range across scenarios": each.span,
            "Monte Carlo error": shown(each.corrected, "mc_error", each.style),
            "Participants": shown(each.usual, "participants", count),
        }
        for name, each in named
    ]
    figures = list(rows[0])[1 : None if more else -2]
    if any(each.usual.get("rounded_to") for _, each in named):
        caption += ". Medians and percentiles are rounded, so as not to be one person's answer"
    return table(caption, rows, [Column(what, what), *(Column(key, key, str) for key in figures)])


def by_variable(parts: Iterable[tuple[Correct, str, Sequence[Markup]]]) -> list[Markup]:
    """As `first_open`, but a variable's many parts share one fold."""
    filled = [part for part in parts if any(part[2])]
    blocks = first_open(part[1:] for part in filled[:1])
    for name, same in groupby(filled[1:], lambda part: words.name(part[0])):
        folds = [details(title, *own) for _, title, own in same]
        blocks += [details(f"{name}: {len(folds)} more", *folds)] if len(folds) > 2 else folds
    return blocks


def first_open(parts: Iterable[tuple[str, Sequence[Markup]]]) -> list[Markup]:
    """Titled parts, of which all but the first are folded away."""
    filled = [(title, blocks) for title, blocks in parts if any(blocks)]
    opened = [block for title, blocks in filled[:1] for block in (heading(title), *blocks)]
    return [*opened, *(details(title, *blocks) for title, blocks in filled[1:])]
