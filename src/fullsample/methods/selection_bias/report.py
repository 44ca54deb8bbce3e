"""This method's part of the report, and its lines for the terminal."""

from collections.abc import Iterator, Sequence
from functools import partial

from markupsafe import Markup

from fullsample.core.text import listed
from fullsample.core.view import Row, Section, View, withheld
from fullsample.methods.selection_bias import tables
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.methods.selection_bias.tables import ADEQUATE, NONE
from fullsample.report import charts
from fullsample.report.charts import Estimate, Series
from fullsample.report.formats import interval, known, number, places, shown
from fullsample.report.parts import Column, columns_of, details, heading, paragraph, table, warning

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
    methods = (_methods(view, section) for section in view.wave.all(SelectionBias))
    return [Section("Selection bias", blocks, " ".join(methods))]


def _title(view: View, row: Row) -> str:
    return view.wave.indicator(row["variable"]).title


def _name(view: View, row: Row) -> str:
    domain = view.glossary.domain(row["domain"])
    return f"{_title(view, row)} ({domain.title})" if domain.levels else _title(view, row)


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
        *columns_of(tables.INDICES, "estimate"),
        Column("Credible interval", interval, number),
        *columns_of(tables.INDICES, "sample_estimate", "adjusted"),
        Column(
            "Its interval",
            lambda r: interval(r, number, "adjusted_lower", "adjusted_upper"),
            number,
        ),
        Column("Proxy", _proxy),
    ]


def _overview(view: View) -> Iterator[Markup]:
    for index, unit in _UNITS.items():
        rows = view.rows(tables.SUMMARY.name, index=index)
        rows.sort(key=lambda row: (row["domain"] != "all", -(row["correlation"] or 0)))
        lines = [
            Estimate(
                _name(view, r),
                r,
                f"{_proxy(r)}; range {_range(r)}",
                r["proxy_strength"] != ADEQUATE,
            )
            for r in rows[:_MOST_PLOTTED]
        ]
        if lines:
            caption = (
                f"Bias in {unit} ({index}) at phi = 0.5, with the 95% credible interval under "
                "the prior on phi. The strongest proxy comes first, and an open square marks a "
                "weak one."
            )
            yield charts.forest(caption, lines, reference=0)
    shown_rows = (row for row in view.rows(tables.INDICES.name, phi=None) if not withheld(row))
    without = (row for row in shown_rows if row["degenerate"] is None)
    if names := list(dict.fromkeys(_name(view, row) for row in without)):
        yield warning(f"There is no index for {listed(names)}. The notes say why.")
    if rows := view.rows(tables.SUMMARY.name):
        indicators = columns_of(tables.SUMMARY, "h1", "fmi", "r_indicator")
        columns = [Column("Variable", partial(_name, view)), *indicators]
        yield details("Other indicators", table("Indicators that ignore phi", rows, columns))


def _variables(view: View) -> Iterator[Markup]:
    by_variable: dict[tuple[str, bool], list[Row]] = {}
    for row in view.rows(tables.INDICES.name):
        by_variable.setdefault((row["variable"], row["index"] == "MUBP"), []).append(row)
    group = Column("Group", lambda row: view.glossary.domain(row["domain"]).title)
    columns = _index_columns(group, *columns_of(tables.INDICES, "index"))
    for place, rows in enumerate(by_variable.values()):
        variable = _title(view, rows[0])
        plots = _against_phi(view, rows[0]) if place < _MOST_PLOTTED else ()
        title = f"{variable}: {rows[0]['index']}, {_proxy(rows[0])}"
        yield details(title, *plots, table(f"Indices for {variable}", rows, columns))


def _against_phi(view: View, first: Row) -> Iterator[Markup]:
    keys = {"variable": first["variable"], "index": first["index"]}
    curve = [row for row in view.rows(tables.CURVES.name, **keys) if known(row["median"])]
    if not curve:
        return
    title, unit = _title(view, first), view.wave.indicator(first["variable"]).unit
    name = f"{first['index']} for {title} against phi ({_proxy(first)})"
    series = [_series("Median and 95% interval", curve, "median", "lower", "upper")]
    low, high = min(row["lower"] for row in curve), max(row["upper"] for row in curve)
    near = [
        row
        for row in view.rows(tables.DRAWS.name, **keys)
        if abs(row["value"] - (low + high) / 2) <= high - low
    ]
    if near:
        series.append(_points("Posterior draws, the farthest left out", near, "phi", "value"))
    yield charts.lines(name, name, series, _PHI, first["index"], level=0)
    name = f"{title} adjusted for bias ({_proxy(first)}). The dashed line is the sample."
    series = [_series("Adjusted", curve, "adjusted", "adjusted_lower", "adjusted_upper")]
    axis = f"{title} ({unit})" if unit and first["index"] != "MUBP" else title
    yield charts.lines(name, name, series, _PHI, axis, level=first["sample_estimate"])


def _series(label: str, rows: Sequence[Row], *keys: str) -> Series:
    return Series(label, *([row[key] for row in rows] for key in ("phi", *keys)))


def _coefficients(view: View) -> Iterator[Markup]:
    models: dict[str, list[Row]] = {}
    for row in view.rows(tables.COEFFICIENTS.name):
        models.setdefault(f"{_name(view, row)} on {row['model']}", []).append(row)
    for name, rows in models.items():
        yield heading(f"Coefficients of {name}")
        caption = "MUBNS: the participants' coefficients less the non-participants'"
        yield table(caption, rows, _index_columns(Column("Term", "term")))


def _truth(view: View) -> Iterator[Markup]:
    if not view.rows(tables.TRUTH.name):
        return
    yield heading("Against the truth")
    for index, unit in _UNITS.items():
        if rows := view.rows(tables.TRUTH.name, index=index):
            ends = [pick(0, *(row["steb"] for row in rows)) for pick in (min, max)]
            series = [
                _points("Adequate proxy", [r for r in rows if r["proxy_strength"] == ADEQUATE]),
                _points("Weak proxy", [r for r in rows if r["proxy_strength"] != ADEQUATE]),
                Series("Index equal to the true bias", ends, ends),
            ]
            name = f"{index} at phi = 0.5 against the true bias in {unit}"
            yield charts.lines(name, name, series, "True bias (STEB)", index, level=0)
    spec = tables.EVALUATION
    yield table(spec.title, view.rows(spec.name), columns_of(spec))


def _points(label: str, rows: Sequence[Row], x: str = "steb", y: str = "estimate") -> Series:
    """Points that no line joins: a gap follows each."""
    across = [row[x] for row in rows for _ in range(2)]
    return Series(label, across, [value for row in rows for value in (row[y], None)])


def _methods(view: View, section: SelectionBias) -> str:
    model = "probit" if section.kind == "binary" else "linear"
    fit = "an elastic net" if section.elastic_net else f"a {model} regression"
    proxy = section.proxy or f"made by {fit} on {listed(section.auxiliaries)}"
    judged = (
        ", with a cross-validated correlation"
        if section.cross_validate and not section.proxy
        else ""
    )
    subject = listed(view.wave.indicator(column).title for column in section.variable)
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
    return "\n".join(
        f"{_title(view, row)}: {row['index']} {shown(row, 'estimate')} at phi = 0.5, "
        f"range {_range(row)} ({_proxy(row)})"
        for row in view.rows(tables.SUMMARY.name, domain="all")
    )
