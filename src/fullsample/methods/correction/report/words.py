"""The correction's settings and statistics, in plain words."""

from fullsample.core.text import listed
from fullsample.core.wave import BaseWave
from fullsample.methods.correction.settings import Correct
from fullsample.report.formats import Format, count, number, percent

_SCENARIOS = {"weighted": "Usual weighted figure", "raked": "Raked weights"}


def name(section: Correct) -> str:
    return section.label or section.variable


def scenario(key: str) -> str:
    return _SCENARIOS.get(key, key)


def title(section: Correct, statistic: str) -> str:
    """Such as `Weekly alcohol: share above 14 units`."""
    plain, unit = (
        statistic.removeprefix("standardised_"),
        f" {section.unit}" if section.unit else "",
    )
    kind, _, rest = plain.partition("_")
    if section.kind == "category":
        what = f"{'number' if kind == 'total' else 'share'} who are '{rest}'"
    elif "above_" in plain:
        what = f"{'number' if kind == 'total' else 'share'} above {plain.split('_')[-1]}{unit}"
    elif section.kind == "binary":
        what = "number of people" if kind == "total" else "share of people"
    elif kind == "quantile":
        what = ("median" if rest == "0.5" else f"percentile {float(rest) * 100:g}") + _in(section)
    else:
        what = kind + _in(section)
    standardised = f", standardised by {section.standardise}" if plain != statistic else ""
    return f"{name(section)}: {what}{standardised}"


def _in(section: Correct) -> str:
    return f", in {section.unit}" if section.unit else ""


def style(section: Correct, statistic: str) -> Format:
    if statistic.startswith("total"):
        return count
    return percent if section.discrete or "above_" in statistic else number


def methods(wave: BaseWave) -> str:
    """Variables that were treated alike are described together."""
    assert wave.cells is not None
    cells = listed(wave.cells.columns)
    if wave.non_participants:
        source = f"Non-participants' own records gave their {cells}."
    else:
        source = (
            f"Participants were compared with the whole population by {cells}. The shortfall in "
            "each combination gave the number of non-participants in it, and a synthetic record "
            "was made for each."
        )
    alike: dict[str, list[str]] = {}
    for section in wave.correct:
        alike.setdefault(_treatment(section), []).append(name(section))
    pooled = (
        "Each scenario then changed the non-participants' imputed answers as its assumption "
        "states. Estimates and design-based variances were pooled over the imputations; intervals "
        "are 95%."
    )
    return " ".join([source, *(f"{listed(v)}: {how}" for how, v in alike.items()), pooled])


def _treatment(section: Correct) -> str:
    steps = [f"answers were imputed {section.imputations} times by the {section.method} method"]
    if section.kind == "amount":
        steps.append("with zeros modelled apart")
    if section.within:
        steps.append(f"separately by {listed(section.within)}")
    if section.covariates:
        steps.append(f"using {listed(section.covariates)} as well")
    if section.group:
        steps.append(f"jointly within the group '{section.group}'")
    said = ", ".join(steps) + "."
    if section.calls:
        said += f" Late respondents were identified from '{section.calls}'."
    if section.quantiles:
        said += " Quantiles have Woodruff intervals."
    if section.standardise:
        known = {"population": "the wave's own population", "esp2013": "the 2013 European standard"}
        standard = known.get(str(section.standard), "the weights in the wave file")
        said += f" Figures standardised by {section.standardise} use {standard}."
    if section.export:
        said += f" Data for {listed(section.export)} were exported, and stay in the safe haven."
    return said
