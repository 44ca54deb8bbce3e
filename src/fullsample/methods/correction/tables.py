"""The correction's tables, and what may leave of them. Only real participants ever count."""

from dataclasses import replace

import polars as pl

from fullsample.core import roles
from fullsample.core.notes import notes_table
from fullsample.core.roles import Role
from fullsample.core.rules import Margins
from fullsample.core.statistic import MEAN, Statistic
from fullsample.core.table_spec import TableSpec
from fullsample.core.tables import Tables, merge
from fullsample.core.view import Row, View
from fullsample.core.wave import BaseWave
from fullsample.disclosure.basis import BASIS, has_label
from fullsample.disclosure.quantiles import rounded_quantiles
from fullsample.methods.correction.notes import SCENARIO_WITHHELD
from fullsample.methods.correction.settings import BASELINES, Correct

PEOPLE = "people"
"""The `measure` of the rows of `composition` that give a domain's share of everybody."""
UNSHIFTED = (*BASELINES, "MAR")
"""The scenarios whose quantiles may be a participant's own answer."""

# Columns made for a release. The brackets keep them apart from a user's grouping variables.
_FROM, _TO, _LEVEL = _DETAIL = "[from]", "[to]", "[level]"
_SUMMED, _OVER, _ABOVE_ZERO = "[summed]", "[over]", "[above zero]"


def _in_numerator(row: Row, answers: pl.Series) -> pl.Series | None:
    """Who is in the numerator: those with a level, or with an answer in a range."""
    if row[_LEVEL] == "":  # Binary. A share tells as much as its complement, so either will do.
        return answers == answers.max()
    if row[_LEVEL] is not None:
        return has_label(answers, [row[_LEVEL]])
    if row[_FROM] is None and row[_TO] is None:
        return None
    low, high = (row[_FROM], row[_TO])
    low, high = -float("inf") if low is None else low, float("inf") if high is None else high
    return answers.cast(pl.Float64, strict=False).is_between(low, high, "right").fill_null(False)


def _numerator(section: Correct, statistic: Statistic) -> tuple[float | None, str | None, bool]:
    """A statistic's lower limit, its level, and whether it sums amounts."""
    level = "" if section.kind == "binary" else statistic.level
    return statistic.threshold, level, section.kind == "amount" and statistic.kind == "mean"


def _with_numerators(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Describe each statistic's numerator. An amount needs enough people above zero, but unlike a
    share it needs nobody at zero."""
    sections, rows = {section.variable: section for section in view.wave.all(Correct)}, []
    for variable, name in table.select("variable", "statistic").unique().rows():
        section, statistic = sections[variable], view.glossary.statistic(variable, name)
        over = section.standardise if statistic.standardised else None
        rows.append((variable, name, *_numerator(section, statistic), over))
    schema = {"variable": str, "statistic": str, _FROM: float, _LEVEL: str, _SUMMED: bool}
    numerators = pl.DataFrame(rows, schema | {_OVER: str}, orient="row")
    table = table.join(numerators, ["variable", "statistic"], maintain_order="left")
    events = pl.col("events") if "events" in table.columns else pl.lit(None)
    return table.with_columns(
        pl.when(~pl.col(_SUMMED)).then(events).alias("events"),
        pl.when(_SUMMED).then(events).alias(_ABOVE_ZERO),
        _ROUGH_DF,
    )


_ROUGH_DF = pl.selectors.by_name("df", require_all=False).round_sig_figs(1)
"""Exact degrees of freedom would undo the rounding of the count of participants."""


def _prepare_tipping(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """A tipping point's domain need not be among the estimates', so its amounts are watched."""
    return _with_numerators(table, view).with_columns(dominance=pl.when(_SUMMED).then(0.0))


def _prepare_associations(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Coefficients can give back means, so they are guarded as means are."""
    sections = view.wave.all(Correct)
    binary, amount = (
        pl.col("variable").is_in([each.variable for each in sections if each.kind == kind])
        for kind in ("binary", "amount")
    )
    return table.with_columns(
        pl.when(binary).then(pl.lit("")).alias(_LEVEL),
        _ROUGH_DF,
        statistic=pl.lit(MEAN.name),
        dominance=pl.when(amount).then(0.0),
    )


def _terms(wave: BaseWave, variable: str, model: str) -> list[list[str]]:
    [section] = (each for each in wave.all(Correct) if each.variable == variable)
    return next(each.products for each in section.association if each.title == model)


def _prepare_distributions(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """A bin's numerator is a range of answers, or one level."""
    discrete = pl.col("bin_from").is_null() & pl.col("bin_to").is_null()
    return table.with_columns(
        pl.col("bin_from").alias(_FROM),
        pl.col("bin_to").alias(_TO),
        pl.when(discrete).then("bin").alias(_LEVEL),
        answered=pl.col("participants").sum().over("variable", "domain"),
    )


def _prepare_composition(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Non-participants are inferred from the population less the participants, so their shares
    can be run backwards. They leave only with the participants' own."""
    outcomes = [
        (None, None) if measure == PEOPLE else view.glossary.domain(measure).levels[0]
        for measure in table["measure"]
    ]
    whole = pl.col("measure") == PEOPLE
    if view.wave.population and view.wave.population.weight:  # Its real people were not counted.
        table = table.drop("population", "non_participants_share", "total_share")
    return table.with_columns(
        *pl.DataFrame(outcomes, {"variable": str, _LEVEL: str}, orient="row"),
        participants=pl.when(whole).then("events").otherwise("participants"),
        events=pl.when(~whole).then("events"),
    )


def _prepare_shifts(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """A delta of zero says nothing. One made from amounts is watched for dominance."""
    amounts = [section.variable for section in view.wave.all(Correct) if section.kind == "amount"]
    summed = pl.col("variable").is_in(amounts)
    return table.filter(pl.col("delta") != 0).with_columns(dominance=pl.when(summed).then(0.0))


def labels(*names: str) -> dict[str, Role]:
    return dict.fromkeys(names, roles.label())


def figures(*names: str) -> dict[str, Role]:
    return dict.fromkeys(names, roles.figure())


BY_STATISTIC = Margins(trait=_in_numerator, detail=("statistic", *_DETAIL), over=_OVER)
_SUPPORT = {
    "participants": roles.denominator(),
    "events": roles.numerator(),
    "dominance": roles.dominance(),
    _ABOVE_ZERO: roles.floor(stored=False),
}
"""The real participants behind a row. See `results.RealSupport`."""
BORROWED_SUPPORT = {name: replace(role, stored=False) for name, role in _SUPPORT.items()}
"""The same columns, for a table that gets them only on the way to a release."""

ESTIMATES = TableSpec(
    "estimates",
    "Estimates by scenario and group",
    {
        **labels("variable", "statistic", "scenario", "domain"),
        "[groups]": roles.GROUPING_COLUMNS,
        **figures("estimate", "se", "lower", "upper", "df", "fmi", "mc_error", "se_rubin"),
        "rounded_to": roles.figure(stored=False),
        **_SUPPORT,
        "[beyond]": roles.floor(stored=False),
    },
    margins=BY_STATISTIC,
    prepare=_with_numerators,
)
SCENARIOS = TableSpec(
    "scenarios", "What each scenario assumes", labels("variable", "scenario", "assumption")
)
CONTRASTS = TableSpec(
    "contrasts",
    "Differences and ratios between groups",
    {
        **labels("variable", "statistic", "scenario", "contrast", "domain", "reference"),
        **figures("estimate", "se", "lower", "upper", "df", "mc_error"),
        **_SUPPORT,
    },
    margins=replace(BY_STATISTIC, domains=("domain", "reference")),
    prepare=_with_numerators,
)
ASSOCIATIONS = TableSpec(
    "associations",
    "Regression coefficients",
    {
        **labels("variable", "model", "family", "scenario", "term"),
        **figures("estimate", "se", "df", "fmi", "mc_error"),
        "se_rubin": roles.internal(),
        **figures("lower", "upper"),
        "participants": roles.denominator(),
        "term_participants": roles.floor(),
        "parameters": roles.parameters(),
        "dominance": roles.dominance(stored=False),
    },
    together=("variable", "model"),
    margins=replace(BY_STATISTIC, terms=_terms),
    prepare=_prepare_associations,
)
_TIPPING_POINT = {
    **labels("variable", "statistic", "domain"),
    "threshold": roles.label(dtype=float),
    **BORROWED_SUPPORT,
    "participants": roles.denominator(),
}
TIPPING = TableSpec(
    "tipping",
    "Tipping points: the shift that takes an estimate to a threshold",
    _TIPPING_POINT | labels("limit") | figures("multiple"),
    margins=BY_STATISTIC,
    prepare=_prepare_tipping,
)
TIPPING_CURVE = TableSpec(
    "tipping_curve",
    "Estimates under a growing shift",
    _TIPPING_POINT | figures("multiple", "estimate", "lower", "upper"),
    margins=BY_STATISTIC,
    prepare=_prepare_tipping,
)
SHIFTS = TableSpec(
    "shifts",
    "The shifts that each scenario gives to non-participants",
    {
        **labels("variable", "scenario", "domain", "level"),
        **figures("delta", "se"),
        "participants": roles.denominator(released=False),
        "dominance": roles.dominance(stored=False),
    },
    margins=Margins(),
    reliability=False,
    prepare=_prepare_shifts,
)
COMPOSITION = TableSpec(
    "composition",
    "Who is missing: the population, participants and non-participants",
    {
        **labels("analysis", "domain", "measure"),
        **figures("population", "participants_share", "non_participants_share", "total_share"),
        "participants": roles.denominator(),
        "events": roles.numerator(),
        "others": roles.floor(),
    },
    margins=Margins(trait=_in_numerator, detail=_DETAIL),
    prepare=_prepare_composition,
)
DISTRIBUTIONS = TableSpec(
    "distributions",
    "Observed and imputed answers",
    {
        **labels("variable", "domain", "bin"),
        "bin_from": roles.internal(),
        "bin_to": roles.internal(),
        **figures("observed", "imputed"),
        "participants": roles.numerator(),
        "answered": roles.denominator(released=False, stored=False),
    },
    margins=Margins(trait=_in_numerator, detail=_DETAIL),
    prepare=_prepare_distributions,
)
REPAIR = TableSpec(
    "repair",
    "Non-participants, and the gap left to the population",
    {
        **labels("analysis", "domain"),
        "non_participants": roles.count(dtype=float),
        "negative_cells": roles.figure(),
        "moved": roles.internal(),  # It can be the weight of the few participants in one cell.
        "remaining_gap": roles.figure(),
        "participants": roles.denominator(released=False),
    },
    margins=Margins(),
    reliability=False,
)
COMPLETED = TableSpec("completed", "The completed data sets", {}, restricted=True)
"""Its columns are the wave's own. See `completed.completed_table`."""
RAKED_WEIGHTS = TableSpec(
    "raked_weights",
    "Each participant's raked weight",
    {"variable": roles.label(), "id": roles.internal(str), "weight": roles.internal()},
    restricted=True,
)
TABLES = (
    *(ESTIMATES, SCENARIOS, CONTRASTS, ASSOCIATIONS, TIPPING, TIPPING_CURVE, SHIFTS),
    *(COMPOSITION, DISTRIBUTIONS, REPAIR, COMPLETED, RAKED_WEIGHTS),
)


def for_release(view: View, threshold: int) -> Tables:
    """Drop the scenarios that may not leave, and round the quantiles."""
    tables = {**view.tables, **_without_thin_scenarios(view, threshold)}
    if BASIS in tables and any(section.quantiles for section in view.wave.all(Correct)):
        estimates = tables[ESTIMATES.name]
        is_quantile = [
            view.glossary.statistic(*pair).kind == "quantile"
            for pair in estimates.select("variable", "statistic").rows()
        ]
        own = estimates.filter(pl.Series(is_quantile), pl.col("scenario").is_in(UNSHIFTED))
        tables[ESTIMATES.name] = rounded_quantiles(estimates, own, view, threshold)
    return tables


def _without_thin_scenarios(view: View, threshold: int) -> Tables:
    """A scenario less MAR gives its delta back, so one whose delta rests on few stays inside."""
    built_in = {(s.variable, name) for s in view.wave.all(Correct) for name in s.built_in}
    rows = (r for r in view.rows(SHIFTS.name) if r["delta"] and r["participants"] < threshold)
    thin = sorted(built_in & {(row["variable"], row["scenario"]) for row in rows})
    if not thin:
        return {}
    gone = pl.DataFrame(thin, ["variable", "scenario"], orient="row")
    tables = {
        spec.name: view.tables[spec.name].join(gone, gone.columns, "anti", maintain_order="left")
        for spec in TABLES
        if spec.name in view.tables and "scenario" in spec.columns
    }
    said = [SCENARIO_WITHHELD(variable, scenario=name) for variable, name in thin]
    return tables | merge([{"notes": view.tables["notes"]}, notes_table("correct", said)])
