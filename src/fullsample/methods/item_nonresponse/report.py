"""This method's part of the report, and its headline for the terminal."""

from collections.abc import Iterator

from markupsafe import Markup

from fullsample.core.table_spec import TableSpec
from fullsample.core.view import Row, Section, View
from fullsample.methods.item_nonresponse import tables
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.report import charts, parts
from fullsample.report.formats import Format, interval, known, number, percent, places, shown
from fullsample.report.parts import Column, columns_of

NAMES = {
    "complete_case": "Answers only",
    "ipw": "Inverse weighting",
    "outcome_regression": "Outcome regression",
    "doubly_robust": "Doubly robust",
}
_MOST_PLOTTED = 12


def report(view: View) -> list[Section]:
    sections = []
    for each in view.wave.all(ItemNonresponse):
        title = view.wave.indicator(each.variable).title
        blocks = list(_blocks(view, each))
        sections.append(Section(f"Skipped question: {title}", blocks, _methods(each, title)))
    return sections


def summary(view: View) -> str:
    lines = []
    for row in view.rows(tables.ESTIMATES.name, domain="all"):
        style = percent if row["kind"] == "binary" else number
        name = NAMES[row["estimator"]].lower()
        figures = f"{_estimate(view, row, style)} ({interval(row, style)})"
        lines.append(f"{view.wave.indicator(row['variable']).title}, {name}: {figures}")
    return "\n".join(lines)


def _estimate(view: View, row: Row, style: Format) -> str:
    """With its unit, if it is a mean."""
    unit, text = view.wave.indicator(row["variable"]).unit, shown(row, "estimate", style)
    return f"{text} {unit}" if unit and row["kind"] != "binary" and known(row["estimate"]) else text


def _group(view: View) -> Column:
    return Column("Group", lambda row: view.glossary.domain(row["domain"]).title)


def _blocks(view: View, section: ItemNonresponse) -> Iterator[Markup]:
    def rows(table: TableSpec) -> list[Row]:
        return [*view.rows(table.name, variable=section.variable)]

    yield from _estimates(view, rows(tables.ESTIMATES))
    yield parts.heading("Can the correction be trusted?")
    yield parts.paragraph(
        "All three corrections assume that, among people alike in the covariates, skipping is "
        "unrelated to the answer. The data cannot test that. The doubly robust estimate then "
        "holds if either the response model or the outcome model is right."
    )
    yield parts.table(
        "Specification tests. A small p-value casts doubt on the model; a large one proves nothing",
        rows(tables.TESTS),
        [_group(view), *columns_of(tables.TESTS, "model", "statistic", "p")],
    )
    if overlap := rows(tables.OVERLAP):
        series = {"Answered": "among_answered", "Skipped": "among_skipped"}
        caption = "Overlap: the fitted chance of answering. Each band needs people who answered"
        yield charts.bars(caption, overlap, "band", series)
    yield from _balance(rows(tables.BALANCE))
    yield from map(_weights, rows(tables.WEIGHTS))
    if compared := rows(tables.COMPARISON):
        yield parts.details("Who skipped", _comparison(compared))
    if coefficients := rows(tables.COEFFICIENTS):
        yield parts.details("The two models", *_models(coefficients, rows(tables.STEPS)))


def _estimates(view: View, rows: list[Row]) -> Iterator[Markup]:
    style = percent if any(row["kind"] == "binary" for row in rows) else number
    yield parts.tiles(
        (NAMES[row["estimator"]], _estimate(view, row, style), interval(row, style))
        for row in rows
        if row["domain"] == "all" and row["estimator"] in ("complete_case", "doubly_robust")
    )
    for domain in list(dict.fromkeys(row["domain"] for row in rows))[:_MOST_PLOTTED]:
        four = [
            charts.Estimate(NAMES[name], row, hollow=name == "complete_case")
            for row in rows
            if row["domain"] == domain and (name := row["estimator"])
        ]
        group = view.glossary.domain(domain).title
        yield charts.forest(f"{group}: four estimates, with 95% intervals", four, style)
    columns = [
        _group(view),
        Column("Estimator", lambda row: NAMES[row["estimator"]]),
        Column("Estimate", "estimate", style),
        Column("95% interval", lambda row: interval(row, style), style),
        *columns_of(tables.ESTIMATES, "answered"),
    ]
    yield parts.details("All the estimates", parts.table("Estimates by group", rows, columns))


def _balance(rows: list[Row]) -> Iterator[Markup]:
    sizes = [
        {"name": _level(row), "before": abs(row["before"]), "after": abs(row["after"])}
        for row in rows
        if known(row.get("before")) and known(row.get("after"))
    ]
    if sizes:
        yield charts.bars(
            "Balance: the widest gaps between those who answered and all who were asked, in "
            "standard deviations. After weighting they should be under 0.1",
            sorted(sizes, key=lambda row: -max(row["before"], row["after"]))[:_MOST_PLOTTED],
            "name",
            {"After weighting": "after", "Before": "before"},
            places(3),
        )


def _weights(row: Row) -> Markup:
    names = ["weighted_share_answering", "weight_ratio", "kish_before", "kish_after"]
    names += [name for name in ("propensity_min_all", "largest_share") if name in row]
    return parts.facts(
        (each.heading, each.text(row)) for each in columns_of(tables.WEIGHTS, *names)
    )


def _comparison(rows: list[Row]) -> Markup:
    def among(heading: str, key: str) -> Column:
        return Column(
            heading,
            lambda r: shown(r, key, number if r["statistic"] == "mean" else percent),
            number,
        )

    return parts.table(
        "Weighted shares or means, and the odds ratio of skipping",
        rows,
        [
            Column("Covariate", _level),
            among("Answered", "among_answered"),
            among("Skipped", "among_skipped"),
            *columns_of(tables.COMPARISON, "odds_ratio"),
            Column("95% interval", lambda row: row.get("remark") or interval(row), number),
        ],
    )


def _models(coefficients: list[Row], steps: list[Row]) -> Iterator[Markup]:
    for model in ("response", "outcome"):
        yield parts.table(
            f"The {model} model",
            [row for row in coefficients if row["model"] == model],
            [
                Column("Column", "column"),
                Column("Centred at", lambda row: row["centred_at"] or ""),
                *columns_of(tables.COEFFICIENTS, "coefficient", "se"),
            ],
        )
        yield parts.table(
            f"How the {model} model was selected",
            [row for row in steps if row["model"] == model],
            columns_of(tables.STEPS, "term", "action", "p"),
        )


def _level(row: Row) -> str:
    return f"{row['covariate']}: {row['level']}"


def _methods(section: ItemNonresponse, title: str) -> str:
    def terms(given: tuple[tuple[str, ...], ...] | None) -> str:
        if given is None:
            return f"terms selected stepwise at p < {section.threshold:g} by design-based tests"
        return ", ".join(map(":".join, given)) or "an intercept alone"

    variance = {
        "linearised": "were linearised, allowing for the design and for both fitted models",
        "jackknife": "came from a jackknife that refitted both models for each replicate",
    }
    floor = f" Chances below {section.propensity_floor:g} were raised to that."
    return (
        f"Missing answers to {title} were corrected by inverse probability weighting, "
        "outcome regression and their doubly robust combination. The chance of answering was "
        f"modelled on {terms(section.response_model)}, and the answer on "
        f"{terms(section.outcome_model)}.{floor if section.propensity_floor else ''} Standard "
        f"errors {variance[section.variance]}."
    )
