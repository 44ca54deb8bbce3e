"""This method's part of the report, and its headline for the terminal."""

from collections.abc import Iterator

from markupsafe import Markup

from fullsample.core.view import Row, Section, View
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.report import charts, parts
from fullsample.report.formats import count, group, interval, known, number, percent, places, shown
from fullsample.report.parts import Column

NAMES = {
    "complete_case": "Answers only",
    "ipw": "Inverse weighting",
    "outcome_regression": "Outcome regression",
    "doubly_robust": "Doubly robust",
}
_MOST_PLOTTED = 12


def report(view: View) -> list[Section]:
    return [
        Section(f"Skipped question: {each.variable}", list(_blocks(view, each)), _methods(each))
        for each in view.wave.item_nonresponse
    ]


def summary(view: View) -> str:
    tables = view.tables
    lines = []
    for row in tables["item_nonresponse"].filter(domain="all").to_dicts():
        style = percent if row["kind"] == "binary" else number
        name = NAMES[row["estimator"]].lower()
        figures = f"{shown(row, 'estimate', style)} ({interval(row, style)})"
        lines.append(f"{row['variable']}, {name}: {figures}")
    return "\n".join(lines)


def _blocks(view: View, section: ItemNonresponse) -> Iterator[Markup]:
    def rows(table: str) -> list[Row]:
        return [*view.rows(table, variable=section.variable)]

    yield from _estimates(rows("item_nonresponse"))
    yield parts.heading("Can the correction be trusted?")
    yield parts.paragraph(
        "All three corrections assume that, among people alike in the covariates, skipping is "
        "unrelated to the answer. The data cannot test that. The doubly robust estimate then "
        "holds if either the response model or the outcome model is right."
    )
    yield parts.table(
        "Specification tests. A small p-value casts doubt on the model; a large one proves nothing",
        rows("item_tests"),
        [
            Column("Group", lambda row: group(row["domain"])),
            Column("Model", "model"),
            Column("Chi-squared", "statistic", places(2)),
            Column("p", "p", _p_value),
        ],
    )
    if overlap := rows("item_overlap"):
        series = {"Answered": "among_answered", "Skipped": "among_skipped"}
        caption = "Overlap: the fitted chance of answering. Each band needs people who answered"
        yield charts.bars(caption, overlap, "band", series)
    yield from _balance(rows("item_balance"))
    yield from map(_weights, rows("item_weights"))
    if compared := rows("item_comparison"):
        yield parts.details("Who skipped", _comparison(compared))
    if coefficients := rows("item_models"):
        yield parts.details("The two models", *_models(coefficients, rows("item_steps")))


def _estimates(rows: list[Row]) -> Iterator[Markup]:
    style = percent if any(row["kind"] == "binary" for row in rows) else number
    yield parts.tiles(
        (NAMES[row["estimator"]], shown(row, "estimate", style), interval(row, style))
        for row in rows
        if row["domain"] == "all" and row["estimator"] in ("complete_case", "doubly_robust")
    )
    for domain in list(dict.fromkeys(row["domain"] for row in rows))[:_MOST_PLOTTED]:
        four = [
            charts.Estimate(NAMES[name], row, hollow=name == "complete_case")
            for row in rows
            if row["domain"] == domain and (name := row["estimator"])
        ]
        yield charts.forest(f"{group(domain)}: four estimates, with 95% intervals", four, style)
    columns = [
        Column("Group", lambda row: group(row["domain"])),
        Column("Estimator", lambda row: NAMES[row["estimator"]]),
        Column("Estimate", "estimate", style),
        Column("95% interval", lambda row: interval(row, style), style),
        Column("Answers", "answered", count),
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
    facts = [
        ("Answered, weighted", "weighted_share_answering", percent),
        ("Inverse weights over the sample's total", "weight_ratio", places(3)),
        ("Effective number of answers before weighting", "kish_before", count),
        ("Effective number of answers after weighting", "kish_after", count),
        ("Least chance of answering", "propensity_min_all", percent),
        ("Largest share of the weight on one answer", "largest_share", percent),
    ]
    return parts.facts((name, shown(row, key, style)) for name, key, style in facts if key in row)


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
            Column("Odds ratio", "odds_ratio", number),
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
                Column("Coefficient", "coefficient", number),
                Column("Standard error", "se", number),
            ],
        )
        yield parts.table(
            f"How the {model} model was selected",
            [row for row in steps if row["model"] == model],
            [Column("Term", "term"), Column("Action", "action"), Column("p", "p", _p_value)],
        )


def _level(row: Row) -> str:
    return f"{row['covariate']}: {row['level']}"


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _methods(section: ItemNonresponse) -> str:
    def terms(given: tuple[tuple[str, ...], ...] | None) -> str:
        if given is None:
            return f"terms selected stepwise at p < {section.threshold:g} by design-based tests"
        return ", ".join(map(":".join, given)) or "an intercept alone"

    variance = {
        "linearised": "were linearised, allowing for the design and for both fitted models",
        "jackknife": "came from a jackknife that dropped each cluster and refitted both models",
    }
    floor = f" Chances below {section.propensity_floor:g} were raised to that."
    return (
        f"Missing answers to {section.variable} were corrected by inverse probability weighting, "
        "outcome regression and their doubly robust combination. The chance of answering was "
        f"modelled on {terms(section.response_model)}, and the answer on "
        f"{terms(section.outcome_model)}.{floor if section.propensity_floor else ''} Standard "
        f"errors {variance[section.variance]}."
    )
