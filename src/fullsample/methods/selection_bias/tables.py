"""This method's tables. Raw draws stay inside, and so do true values: with a sample's estimate,
a true value gives away the non-participants', however few they are."""

from fullsample.core import roles
from fullsample.core.roles import GROUPING_COLUMNS, Role, figure, label
from fullsample.core.rules import Margins
from fullsample.core.table_spec import TableSpec
from fullsample.core.wave import BaseWave
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.report.formats import places

ADEQUATE, WEAK, VERY_WEAK, NONE = "adequate", "weak", "very weak", "none"
"""The values of `proxy_strength`."""


def _figures(*names: str) -> dict[str, Role]:
    return dict.fromkeys(names, figure())


def _predictors(wave: BaseWave, variable: str, model: str) -> list[list[str]]:
    section = next(each for each in wave.all(SelectionBias) if each.model == model)
    return [[name] for name in section.predictors]


_INDEX = {
    "estimate": figure(heading="Index"),
    **_figures("lower", "upper", "correlation"),
    "proxy_strength": figure(dtype=str),
}
_PEOPLE = {
    "participants": roles.denominator(),
    "events": roles.numerator(),
    "parameters": roles.parameters(),
    "dominance": roles.dominance(),
}
_AT_PHI = {
    "index": label(heading="Name"),
    "phi": label(dtype=float),
    "domain": label(),
    **_INDEX,
    "degenerate": figure(dtype=bool),
    "median": figure(),
    "sample_estimate": figure(heading="Sample"),
    **_figures("adjusted", "adjusted_lower", "adjusted_upper"),
    **_PEOPLE,
}

INDICES = TableSpec(
    "selection_bias",
    "Indices of selection bias",
    {"variable": label(), **_AT_PHI, "by": GROUPING_COLUMNS},
    margins=Margins(),
)
SUMMARY = TableSpec(
    "selection_bias_summary",
    "Selection bias: ranges and other indicators",
    {
        **dict.fromkeys(("variable", "index", "domain"), label()),
        **_INDEX,
        **_figures("range_lower", "range_upper", "sample_estimate"),
        # Without weights it is the exact number of participants.
        "effective_size": roles.internal(),
        "proxy_gap": figure(),
        "h1": figure(),
        "fmi": figure(heading="Missing information", style=places(2)),
        "r_indicator": figure(heading="R-indicator", style=places(2)),
        **_figures("propensity_cv", "alpha", "penalty"),
        **_PEOPLE,
        "by": GROUPING_COLUMNS,
    },
    margins=Margins(),
)
CURVES = TableSpec(
    "selection_bias_curves",
    "Selection bias against phi",
    {"variable": label(), **_AT_PHI},
    margins=Margins(),
)
COEFFICIENTS = TableSpec(
    "selection_bias_coefficients",
    "Selection bias in regression coefficients",
    {
        **dict.fromkeys(("variable", "model", "term"), label()),
        **_AT_PHI,
        "fewest": roles.floor(),
        "by": GROUPING_COLUMNS,
    },
    margins=Margins(terms=_predictors),
)
DRAWS = TableSpec(
    "selection_bias_draws",
    "Posterior draws of phi and the index",
    {
        "variable": label(),
        "index": label(),
        **_figures("phi", "value"),
        "proxy_strength": figure(dtype=str),
    },
    released=False,
)
TRUTH = TableSpec(
    "selection_bias_truth",
    "The indices against the true bias",
    {
        **dict.fromkeys(("variable", "index", "domain"), label()),
        **_INDEX,
        **_figures("true_value", "true_bias", "steb"),
        **dict.fromkeys(("in_range", "in_interval"), figure(dtype=bool)),
        **_figures("h1", "fmi"),
        "by": GROUPING_COLUMNS,
    },
    released=False,
)
EVALUATION = TableSpec(
    "selection_bias_evaluation",
    "Agreement with the true bias",
    {
        "index": label(),
        "proxies": label(),
        "estimates": figure(dtype=int, style=str),
        "in_range": figure(dtype=int, heading="Range covers", style=str),
        "in_interval": figure(dtype=int, heading="Interval covers", style=str),
        "index_correlation": figure(heading="Correlation: index", style=places(2)),
        "h1_correlation": figure(heading="H1", style=places(2)),
        "fmi_correlation": figure(heading="Missing information", style=places(2)),
    },
    released=False,
)

TABLES = (INDICES, SUMMARY, CURVES, COEFFICIENTS, DRAWS, TRUTH, EVALUATION)
