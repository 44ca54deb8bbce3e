"""How well the indices did, over all the estimates whose truth is known."""

import numpy as np
import polars as pl

from fullsample.methods.selection_bias.cautions import ADEQUATE


def evaluate(truth: pl.DataFrame) -> pl.DataFrame:
    """A row for each index and strength of proxy. H1 and FMI have no sign, so meet |STEB|."""
    rows = []
    for (index,), whole in truth.group_by("index", maintain_order=True):
        adequate = whole["proxy_strength"] == ADEQUATE
        parts = {"all": whole, "adequate": whole.filter(adequate), "weak": whole.filter(~adequate)}
        rows += [
            {
                "index": index,
                "proxies": name,
                "estimates": len(part),
                "in_range": part["in_range"].sum(),
                "in_interval": part["in_interval"].sum(),
                "index_correlation": _correlation(part["estimate"], part["steb"]),
                "h1_correlation": _correlation(part["h1"], part["steb"].abs()),
                "fmi_correlation": _correlation(part["fmi"], part["steb"].abs()),
            }
            for name, part in parts.items()
            if len(part)
        ]
    return pl.DataFrame(rows).with_columns(pl.col("^.*_correlation$").fill_nan(None))


def _correlation(x: pl.Series, y: pl.Series) -> float:
    pairs = np.array([x.to_numpy(), y.to_numpy()])
    defined = len(x) > 2 and (np.ptp(pairs, axis=1) > 0).all()
    return float(np.corrcoef(pairs)[0, 1]) if defined else np.nan
