"""What may leave of the correction's tables. Only real participants ever count."""

import re
from dataclasses import replace

import polars as pl

from fullsample.core.rules import Margins, Rule
from fullsample.core.tables import Note, Tables, merge, notes_table
from fullsample.core.view import Row, View
from fullsample.core.wave import BaseWave
from fullsample.disclosure.basis import BASIS, among
from fullsample.disclosure.quantiles import rounded_quantiles
from fullsample.methods.correction.settings import Correct

# Helper columns. The brackets keep them apart from a user's grouping variables.
_FROM, _TO, _LEVEL, _SUMMED = "[from]", "[to]", "[level]", "[summed]"
_OVER = "[over]"

_ROUGH_DF = pl.selectors.by_name("df", require_all=False).round_sig_figs(1)
"""Exact degrees of freedom would undo the rounding of the count of participants."""


def _counted(row: Row, answers: pl.Series) -> pl.Series | None:
    """Who is in the numerator: those with a level, or with an answer in a range."""
    if row[_LEVEL] == "":  # Binary. A share tells as much as its complement, so either will do.
        return answers == answers.max()
    if row[_LEVEL] is not None:
        return among(answers, [row[_LEVEL]])
    if row[_FROM] is None and row[_TO] is None:
        return None
    low, high = (row[_FROM], row[_TO])
    low, high = -float("inf") if low is None else low, float("inf") if high is None else high
    return answers.cast(pl.Float64, strict=False).is_between(low, high, "right").fill_null(False)


def _numerator(section: Correct, statistic: str) -> tuple[float | None, str | None, bool]:
    """A statistic's lower limit, its level, and whether it sums amounts."""
    if section.kind == "category":
        return None, re.sub("^(standardised_share|share|total)_", "", statistic), False
    if section.kind == "binary":
        return None, "", False
    if "above_" in statistic:
        return float(statistic.partition("above_")[2]), None, False
    return None, None, section.kind == "amount" and not statistic.startswith("quantile")


def _statistics(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """An amount needs enough people above zero, but unlike a share it needs nobody at zero."""
    sections = {section.variable: section for section in view.wave.correct}
    keys = table.select("variable", "statistic").unique().rows()
    schema: dict[str, type[pl.DataType]]
    schema = {"variable": pl.String, "statistic": pl.String, _FROM: pl.Float64}
    rows = []
    for name, statistic in keys:
        over = sections[name].standardise if statistic.startswith("standardised_") else None
        rows.append((name, statistic, *_numerator(sections[name], statistic), over))
    schema |= {_LEVEL: pl.String, _SUMMED: pl.Boolean, _OVER: pl.String}
    numerators = pl.DataFrame(rows, schema, orient="row")
    table = table.join(numerators, ["variable", "statistic"], maintain_order="left")
    events = pl.col("events") if "events" in table.columns else pl.lit(None)
    return table.with_columns(
        pl.when(~pl.col(_SUMMED)).then(events).alias("events"),
        pl.when(_SUMMED).then(events).alias("[above zero]"),
        _ROUGH_DF,
    )


def _tipping(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """A tipping point's domain need not be among the estimates', so its amounts are watched."""
    return _statistics(table, view).with_columns(dominance=pl.when(_SUMMED).then(0.0))


def _regressions(table: pl.DataFrame, view: View) -> pl.DataFrame:
    return _tipping(table.with_columns(statistic=pl.lit("mean")), view)


def _terms(wave: BaseWave, variable: str, model: str) -> list[list[str]]:
    [section] = (each for each in wave.all(Correct) if each.variable == variable)
    terms = next(each.terms for each in section.association if " + ".join(each.terms) == model)
    return [term.split(":") for term in terms]


def _bins(table: pl.DataFrame, view: View) -> pl.DataFrame:
    discrete = pl.col("bin_from").is_null() & pl.col("bin_to").is_null()
    return table.with_columns(
        pl.col("bin_from").alias(_FROM),
        pl.col("bin_to").alias(_TO),
        pl.when(discrete).then("bin").alias(_LEVEL),
        base=pl.col("participants").sum().over("variable", "domain"),
    )


def _composition(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Non-participants are inferred from the population less the participants, so their shares
    can be run backwards. They leave only with the participants' own."""
    outcomes = sorted(view.wave.cells.outcomes if view.wave.cells else (), key=len, reverse=True)
    names = [next((o for o in outcomes if m.startswith(f"{o}=")), None) for m in table["measure"]]
    levels = [name and m[len(name) + 1 :] for name, m in zip(names, table["measure"], strict=True)]
    whole = pl.col("measure") == "people"
    if view.wave.population and view.wave.population.weight:  # Its real people were not counted.
        table = table.drop("population", "non_participants_share", "total_share")
    return table.with_columns(
        pl.Series("variable", names, pl.String),
        pl.Series(_LEVEL, levels, pl.String),
        participants=pl.when(whole).then("events").otherwise("participants"),
        events=pl.when(~whole).then("events"),
    )


def _shifts(table: pl.DataFrame, view: View) -> pl.DataFrame:
    amounts = [section.variable for section in view.wave.correct if section.kind == "amount"]
    summed = pl.col("variable").is_in(amounts)
    return table.filter(pl.col("delta") != 0).with_columns(dominance=pl.when(summed).then(0.0))


_DETAIL = (_FROM, _TO, _LEVEL)
_BY_STATISTIC = Margins(trait=_counted, detail=("statistic", *_DETAIL), over=_OVER)
_INTERVAL = ("estimate", "se", "lower", "upper", "df", "mc_error")
_ESTIMATES = Rule(
    "Estimates by scenario and group",
    labels=("variable", "statistic", "scenario", "domain"),
    figures=(*_INTERVAL, "fmi", "se_rubin", "rounded_to"),
    counts=("participants",),
    people="participants",
    events="events",
    floors=("[above zero]", "[beyond]"),
    dominance="dominance",
    margins=_BY_STATISTIC,
    prepare=_statistics,
)
_TIPPING = replace(
    _ESTIMATES,
    title="Tipping points: the shift that takes an estimate to a threshold",
    labels=("variable", "statistic", "domain", "threshold", "limit"),
    figures=("multiple",),
    prepare=_tipping,
)

RULES = {  # Where two rows cannot both leave, that of the earlier table does.
    "estimates": _ESTIMATES,
    "scenarios": Rule("What each scenario assumes", ("variable", "scenario", "assumption")),
    "contrasts": replace(
        _ESTIMATES,
        title="Differences and ratios between groups",
        labels=("variable", "statistic", "scenario", "contrast", "domain", "reference"),
        margins=replace(_BY_STATISTIC, domains=("domain", "reference")),
    ),
    "associations": Rule(
        "Regression coefficients",
        labels=("variable", "model", "family", "scenario", "term"),
        figures=(*_INTERVAL, "fmi"),
        counts=("participants",),
        people="participants",
        floors=("term_participants",),
        parameters="parameters",
        dominance="dominance",
        together=("variable", "model"),
        margins=replace(_BY_STATISTIC, terms=_terms),
        prepare=_regressions,
    ),
    "tipping": _TIPPING,
    "tipping_curve": replace(
        _TIPPING,
        title="Estimates under a growing shift",
        figures=("multiple", "estimate", "lower", "upper"),
    ),
    "shifts": Rule(
        "The shifts that each scenario gives to non-participants",
        labels=("variable", "scenario", "domain", "level"),
        figures=("delta", "se"),
        people="participants",
        dominance="dominance",
        margins=Margins(),
        reliability=False,
        prepare=_shifts,
    ),
    "composition": Rule(
        "Who is missing: the population, participants and non-participants",
        labels=("analysis", "domain", "measure"),
        figures=("population", "participants_share", "non_participants_share", "total_share"),
        counts=("participants",),
        people="participants",
        events="events",
        floors=("others",),
        margins=Margins(trait=_counted, detail=_DETAIL),
        prepare=_composition,
    ),
    "distributions": Rule(
        "Observed and imputed answers",
        labels=("variable", "domain", "bin"),
        figures=("observed", "imputed"),
        people="base",
        events="participants",
        margins=Margins(trait=_counted, detail=_DETAIL),
        prepare=_bins,
    ),
    # `moved` can be the weight of the few participants in one cell, so it stays inside.
    "repair": Rule(
        "Non-participants, and the gap left to the population",
        labels=("analysis", "domain"),
        figures=("negative_cells", "remaining_gap"),
        counts=("non_participants",),
        people="participants",
        margins=Margins(),
        reliability=False,
    ),
}


def for_release(view: View, threshold: int) -> Tables:
    tables = {**view.tables, **_without_thin_scenarios(view, threshold)}
    if BASIS in tables and any(section.quantiles for section in view.wave.correct):
        own = tables["estimates"].filter(
            pl.col("statistic").str.starts_with("quantile_"),
            pl.col("scenario").is_in(("weighted", "raked", "MAR")),
        )
        tables["estimates"] = rounded_quantiles(tables["estimates"], own, view, threshold)
    return tables


def _without_thin_scenarios(view: View, threshold: int) -> Tables:
    """A scenario less MAR gives its shift back, so one with a thin shift stays inside."""
    built_in = {(s.variable, name) for s in view.wave.correct for name in s.built_in}
    shifts = (
        row for row in view.rows("shifts") if row["delta"] and row["participants"] < threshold
    )
    thin = sorted(built_in & {(row["variable"], row["scenario"]) for row in shifts})
    if not thin:
        return {}
    gone = pl.DataFrame(thin, ["variable", "scenario"], orient="row")
    tables = {
        name: table.join(gone, gone.columns, "anti", maintain_order="left")
        for name, table in view.tables.items()
        if name in RULES and "scenario" in RULES[name].labels
    }
    said = "Scenario {} is withheld, since its shift rests on too few participants."
    notes = notes_table("correct", [Note(v, said.format(name), "warning") for v, name in thin])
    return tables | merge([{"notes": view.tables["notes"]}, notes])
