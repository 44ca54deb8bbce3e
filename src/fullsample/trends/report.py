"""A trend as a page, and as plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from markupsafe import Markup

from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.labels import fold
from fullsample.core.rare_labels import FEW
from fullsample.core.tables import Tables
from fullsample.core.view import MARKERS, Row, Section
from fullsample.report.charts import Series, lines
from fullsample.report.formats import Format, interval, number, percent, shown
from fullsample.report.page import page
from fullsample.report.parts import Column, details, facts, heading, paragraph, table
from fullsample.report.text import aligned
from fullsample.trends.definitions import level_holders
from fullsample.trends.series import Point

MOST_GROUPS = 20
"""A page charts this many groups for each figure. The CSV files have them all."""
_METHOD = (
    "Each change is the later estimate less the earlier. Its 95% interval treats the waves as "
    "independent samples, so it is too wide if they share people or areas. No change is given "
    "across a break, where a definition differs. A corrected trend holds only if each wave's "
    "assumption about its non-participants does."
)


@dataclass(frozen=True)
class _Figure:
    """One statistic of one variable, under the survey's weights and the headline scenario."""

    title: str
    style: Format
    trend: pl.DataFrame
    changes: pl.DataFrame
    domains: dict[str, Domain]
    """By name, in the order of the table."""
    level: str | None
    """For the share of a category."""

    def rows(self, domain: Domain) -> list[Row]:
        """Each wave's row, with the change that leads to it."""
        steps = self.changes.filter(domain=domain.name).reverse().to_dicts()
        step = {(each["scenario"], each["to"]): each for each in steps}
        rows = self.trend.filter(domain=domain.name).to_dicts()
        return [row | {"step": step.get((row["scenario"], row["wave"]))} for row in rows]

    def signed(self, change: float) -> str:
        if self.style is percent:
            return f"{100 * change:+.1f}"
        return f"{'+' * (change > 0)}{self.style(change)}"

    def change(self, row: Row) -> str:
        return f"{shown(row, 'estimate', self.signed)} ({interval(row, self.signed)})"

    @property
    def change_heading(self) -> str:
        return f"Change{', points' * (self.style is percent)} (95% interval)"

    def columns(self) -> list[Column]:
        def step(row: Row) -> str:
            if row["break"]:
                return f"Break: {row['break']} changed"
            return self.change(row["step"]) if row["step"] else ""

        return [
            Column("Wave", "wave"),
            Column("Scenario", "scenario"),
            Column("Estimate", "estimate", self.style),
            Column("95% interval", lambda row: interval(row, self.style), self.style),
            Column(self.change_heading, step, self.style),
        ]


def _figures(points: Sequence[Point], tables: Tables) -> list[_Figure]:
    latest = {s.variable: (s, point.wave) for point in points for s in point.wave.correct}
    # A figure keeps the spelling of its first wave, so that wave's glossary knows its names.
    glossaries = {point.version.wave: point.glossary for point in points}
    firsts = tables["trend"].unique(["variable", "statistic"], keep="first", maintain_order=True)
    found = []
    for variable, name, first in firsts.select("variable", "statistic", "wave").rows():
        section, wave = latest[variable]
        chosen = pl.col("scenario").is_in(["weighted", section.headline])
        trend, changes = (
            tables[key].filter(chosen, variable=variable, statistic=name)
            for key in ("trend", "changes")
        )
        statistic = glossaries[first].statistic(variable, name)
        share = (section.discrete or statistic.kind == "above") and not statistic.total
        title = f"{wave.indicator(variable).title}: {name.replace('_', ' ')}"
        named = trend.unique("domain", keep="first", maintain_order=True).select("domain", "wave")
        domains = {domain: glossaries[each].domain(domain) for domain, each in named.rows()}
        found.append(
            _Figure(title, percent if share else number, trend, changes, domains, statistic.level)
        )
    return found


def summary(points: Sequence[Point], tables: Tables) -> str:
    """For a terminal, so without the levels that few people gave: one may be somebody's name."""
    common = {
        (variable, fold(level))
        for point in points
        for variable, holders in level_holders(point).items()
        for level, people in holders.items()
        if people >= FEW
    }
    parts = []
    for figure in _figures(points, tables):
        if (
            figure.level is not None
            and (figure.trend["variable"][0], fold(figure.level)) not in common
        ):
            continue
        columns = figure.columns()
        cells = [[column.text(row) for column in columns] for row in figure.rows(EVERYONE)]
        parts.append(f"{figure.title}\n{aligned([c.heading for c in columns], cells)}")
    return "\n\n".join(parts)


def trend_page(points: Sequence[Point], tables: Tables, banner: str, rules: list[str]) -> str:
    sections = []
    across = "Period" if points[0].wave.period is not None else "Wave, in order of name"
    for figure in _figures(points, tables):
        groups = [domain for domain in figure.domains.values() if domain != EVERYONE]
        folded = [
            block
            for domain in groups[:MOST_GROUPS]
            for block in (heading(domain.title), *_blocks(figure, domain, across))
        ]
        if len(groups) > MOST_GROUPS:
            folded.append(paragraph("The CSV files have the other groups."))
        more = [details("By group", *folded)] if folded else []
        sections.append(Section(figure.title, [*_blocks(figure, EVERYONE, across), *more]))
    versions = ", ".join(str(point.version) for point in points)
    about = [*map(paragraph, [_METHOD, *rules]), facts([("Versions", versions), *MARKERS.items()])]
    title = f"Trend in {points[0].wave.series}" if points[0].wave.series else "Trend"
    standfirst = f"From {points[0].version.wave} to {points[-1].version.wave}."
    return page(title, standfirst, [*sections, Section("How to read this", about)], banner)


def _blocks(figure: _Figure, domain: Domain, across: str) -> list[Markup]:
    rows, caption = figure.rows(domain), f"{figure.title}, {domain.title}"
    series, breaks = [], set()
    for scenario in dict.fromkeys(row["scenario"] for row in reversed(rows)):
        drawn: list[Row] = []
        for row in (row for row in rows if row["scenario"] == scenario):
            if row["break"]:  # An empty point between the two waves parts the line.
                drawn.append({"period": (drawn[-1]["period"] + row["period"]) / 2})
                breaks.add(drawn[-1]["period"])
            drawn.append(row)
        heights = ([row.get(key) for row in drawn] for key in ("estimate", "lower", "upper"))
        series.append(Series(scenario, [row["period"] for row in drawn], *heights))
    chart = lines(
        caption + ". A dashed upright line marks a break" * bool(breaks),
        "The estimates and their 95% intervals by wave. The table below has the figures.",
        series,
        across,
        figure.title,
        figure.style,
        breaks=sorted(breaks),
    )
    steps = [row["step"] for row in rows]
    spans = [
        row for row in figure.changes.filter(domain=domain.name).to_dicts() if row not in steps
    ]
    ends = [Column(key.capitalize(), key) for key in ("scenario", "from", "to")]
    return [
        chart,
        table(caption, rows, figure.columns()),
        table("Over longer spans", spans, [*ends, Column(figure.change_heading, figure.change)]),
    ]
