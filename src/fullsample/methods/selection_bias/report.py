"""This method's part of the report, and its lines for the terminal."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from fullsample.core.text import listed
from fullsample.core.view import Row, Section, View, withheld
from fullsample.methods.selection_bias import results
from fullsample.methods.selection_bias.cautions import ADEQUATE, NONE
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.report import charts
from fullsample.report.charts import Estimate, Series
from fullsample.report.formats import group, interval, known, number, places, shown
from fullsample.report.parts import Column, details, heading, paragraph, table, warning

_UNITS = {"SMUB": "means, in standard deviations", "MUBP": "shares"}
_MOST_PLOTTED = 40
_PHI = "phi: 0 if taking part depends on the proxy alone, 1 if on the variable alone"


def report(view: View) -> list[Section]:
    blocks = [
        paragraph(
            "Each index is the sample's estimate less the population's, so a positive one means "
            "that the sample is too high. It rests on a proxy: the variable as predicted from what "
            "is known for everyone. The data cannot tell how far taking part depends on the "
            "variable itself (phi), so the intervals show sensitivity to that, and do not cover "
            "the true bias 95% of the time."
        ),
        *_overview(view),
        *_variables(view),
        *_coefficients(view),
        *_truth(view),
    ]
    return [Section("Selection bias", blocks, " ".join(map(_methods, view.wave.selection_bias)))]


def _name(row: Row) -> str:
    return str(row["variable"]) + ("" if row["domain"] == "all" else f" ({group(row['domain'])})")


def _proxy(row: Row) -> str:
    if row["proxy_strength"] == NONE:
        return "no proxy"
    return f"{row['proxy_strength']} proxy, r = {shown(row, 'correlation', places(2))}"


def _phi(row: Row) -> str:
    phi = "prior" if row["phi"] is None else f"{row['phi']:g}"
    return f"{phi} (degenerate)" if row["degenerate"] else phi


def _range(row: Row) -> str:
    return interval(row, number, "range_lower", "range_upper")


def _index_columns(*first: Column) -> list[Column]:
    return [
        *first,
        Column("phi", _phi),
        Column("Index", "estimate", number),
        Column("Credible interval", interval, number),
        Column("Sample", "sample_estimate", number),
        Column("Adjusted", "adjusted", number),
        Column(
            "Its interval",
            lambda r: interval(r, number, "adjusted_lower", "adjusted_upper"),
            number,
        ),
        Column("Proxy", _proxy),
    ]


def _overview(view: View) -> Iterator[Markup]:
    for index, unit in _UNITS.items():
        rows = view.rows(results.SUMMARY, index=index)
        rows.sort(key=lambda row: (row["domain"] != "all", -(row["correlation"] or 0)))
        lines = [
            Estimate(
                _name(r), r, f"{_proxy(r)}; range {_range(r)}", r["proxy_strength"] != ADEQUATE
            )
            for r in rows[:_MOST_PLOTTED]
        ]
        if lines:
            caption = (
                f"Bias in {unit} ({index}) at phi = 0.5, with the credible interval. The strongest "
                "proxy comes first, and an open square marks a weak one."
            )
            yield charts.forest(caption, lines, reference=0)
    shown_rows = (row for row in view.rows(results.INDICES, phi=None) if not withheld(row))
    without = (row for row in shown_rows if row["degenerate"] is None)
    if names := list(dict.fromkeys(map(_name, without))):
        yield warning(f"There is no index for {listed(names)}. The notes say why.")
    if rows := view.rows(results.SUMMARY):
        columns = [
            Column("Variable", _name),
            Column("H1", "h1", number),
            Column("Missing information", "fmi", places(2)),
            Column("R-indicator", "r_indicator", places(2)),
        ]
        yield details("Other indicators", table("Indicators that ignore phi", rows, columns))


def _variables(view: View) -> Iterator[Markup]:
    by_variable: dict[tuple[str, bool], list[Row]] = {}
    for row in view.rows(results.INDICES):
        by_variable.setdefault((row["variable"], row["index"] == "MUBP"), []).append(row)
    columns = _index_columns(Column("Group", lambda r: group(r["domain"])), Column("Name", "index"))
    for place, ((variable, _), rows) in enumerate(by_variable.items()):
        plots = _against_phi(view, rows[0]) if place < _MOST_PLOTTED else ()
        title = f"{variable}: {rows[0]['index']}, {_proxy(rows[0])}"
        yield details(title, *plots, table(f"Indices for {variable}", rows, columns))


def _against_phi(view: View, first: Row) -> Iterator[Markup]:
    keys = {"variable": first["variable"], "index": first["index"]}
    curve = [row for row in view.rows(results.CURVES, **keys) if known(row["median"])]
    if not curve:
        return
    name = f"{first['index']} for {first['variable']} against phi ({_proxy(first)})"
    series = [_series("Median and 95% interval", curve, "median", "lower", "upper")]
    low, high = min(row["lower"] for row in curve), max(row["upper"] for row in curve)
    near = [
        row
        for row in view.rows(results.DRAWS, **keys)
        if abs(row["value"] - (low + high) / 2) <= high - low
    ]
    if near:
        series.append(_points("Posterior draws, the farthest left out", near, "phi", "value"))
    yield charts.lines(name, name, series, _PHI, first["index"], level=0)
    name = (
        f"{first['variable']} adjusted for bias ({_proxy(first)}). The dashed line is the sample."
    )
    series = [_series("Adjusted", curve, "adjusted", "adjusted_lower", "adjusted_upper")]
    yield charts.lines(name, name, series, _PHI, first["variable"], level=first["sample_estimate"])


def _series(label: str, rows: Sequence[Row], *keys: str) -> Series:
    return Series(label, *([row[key] for row in rows] for key in ("phi", *keys)))


def _coefficients(view: View) -> Iterator[Markup]:
    models: dict[str, list[Row]] = {}
    for row in view.rows(results.COEFFICIENTS):
        models.setdefault(f"{_name(row)} on {row['model']}", []).append(row)
    for name, rows in models.items():
        yield heading(f"Coefficients of {name}")
        caption = "MUBNS: the participants' coefficients less the non-participants'"
        yield table(caption, rows, _index_columns(Column("Term", "term")))


def _truth(view: View) -> Iterator[Markup]:
    if not view.rows(results.TRUTH):
        return
    yield heading("Against the truth")
    for index, unit in _UNITS.items():
        if rows := view.rows(results.TRUTH, index=index):
            ends = [pick(0, *(row["steb"] for row in rows)) for pick in (min, max)]
            series = [
                _points("Adequate proxy", [r for r in rows if r["proxy_strength"] == ADEQUATE]),
                _points("Weak proxy", [r for r in rows if r["proxy_strength"] != ADEQUATE]),
                Series("Index equal to the true bias", ends, ends),
            ]
            name = f"{index} at phi = 0.5 against the true bias in {unit}"
            yield charts.lines(name, name, series, "True bias (STEB)", index, level=0)
    columns = [
        Column("Index", "index"),
        Column("Proxies", "proxies"),
        Column("Estimates", "estimates", str),
        Column("Range covers", "in_range", str),
        Column("Interval covers", "in_interval", str),
        Column("Correlation: index", "index_correlation", places(2)),
        Column("H1", "h1_correlation", places(2)),
        Column("Missing information", "fmi_correlation", places(2)),
    ]
    yield table("Agreement with the true bias", view.rows(results.EVALUATION), columns)


def _points(label: str, rows: Sequence[Row], x: str = "steb", y: str = "estimate") -> Series:
    """Points that no line joins: a gap follows each."""
    across = [row[x] for row in rows for _ in range(2)]
    return Series(label, across, [value for row in rows for value in (row[y], None)])


def _methods(section: SelectionBias) -> str:
    model = "probit" if section.kind == "binary" else "linear"
    fit = "an elastic net" if section.elastic_net else f"a {model} regression"
    proxy = section.proxy or f"made by {fit} on {listed(section.auxiliaries)}"
    judged = (
        ", with a cross-validated correlation"
        if section.cross_validate and not section.proxy
        else ""
    )
    subject = listed(section.variable)
    if section.predictors:
        subject = f"the {model} regression of {subject} on {listed(section.predictors)}"
    prior = {"uniform": "a uniform prior", "grid": "an equal prior on the stated values"}.get(
        str(section.prior), f"a Beta{section.prior} prior"
    )
    return (
        f"Selection bias in {subject} was assessed with a proxy pattern-mixture model. The proxy "
        f"was {proxy}{judged}. Intervals are the middle 95% of {section.draws:,} posterior draws, "
        f"at each fixed phi and under {prior}."
    )


def summary(view: View) -> str:
    tables = view.tables
    rows = tables[results.SUMMARY].to_dicts() if results.SUMMARY in tables else []
    return "\n".join(
        f"{row['variable']}: {row['index']} {shown(row, 'estimate')} at phi = 0.5, "
        f"range {_range(row)} ({_proxy(row)})"
        for row in rows
        if row["domain"] == "all"
    )
