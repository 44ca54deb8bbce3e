"""The paper's Table 4, as plain text."""

import polars as pl

from fullsample.core.view import View

WIDEST = 3
"""Domains side by side. With more strata than this, only the whole population is shown."""


def summary(view: View) -> str:
    tables = view.tables
    estimates = tables["estimates"]
    plain = estimates.filter(pl.col("statistic").str.contains("^(mean$|share_)"))
    parts = plain.partition_by("variable", "statistic")
    return "\n\n".join(_table(rows, tables["shifts"]) for rows in parts)


def _table(rows: pl.DataFrame, shifts: pl.DataFrame) -> str:
    variable, statistic = rows.select("variable", "statistic").row(0)
    figures = {(row["scenario"], row["domain"]): row for row in rows.iter_rows(named=True)}
    others = [d for d in rows["domain"].unique(maintain_order=True) if d != "all"]
    first = [d for d in others if "," not in d and d.split("=")[0] == others[0].split("=")[0]]
    domains = ["all", *first] if len(first) < WIDEST else ["all"]
    own = shifts.filter(pl.col("variable") == variable, pl.col("level").is_null())
    places = 3 if rows["estimate"].abs().max() < 2 else 1  # type: ignore[operator]

    lines = [["", *(cell for d in domains for cell in ("", d, "", ""))]]
    lines.append(["scenario", *(["shifts", "estimate", "95% interval", "change"] * len(domains))])
    for scenario in rows["scenario"].unique(maintain_order=True):
        line, used = [scenario], own.filter(scenario=scenario).select("domain", "delta").rows()
        for domain in domains:
            row, usual = figures[scenario, domain], figures["weighted", domain]["estimate"]
            deltas = [d for where, d in used if domain == "all" or domain in where.split(",")]
            value, lower, upper = row["estimate"], row["lower"], row["upper"]
            line += [
                " ".join(f"{delta:.{places}f}" for delta in deltas) if len(deltas) < 3 else "",
                "-" if value is None else f"{value:.{places}f}",
                "-" if lower is None else f"{lower:.{places}f} to {upper:.{places}f}",
                f"{value / usual - 1:+.0%}"
                if usual and value is not None and scenario != "weighted"
                else "",
            ]
        lines.append(line)
    columns = [c for c in zip(*lines, strict=True) if any(c[2:])]
    widths = [max(map(len, column)) for column in columns]
    text = [
        "  ".join(
            cell.rjust(w) if i else cell.ljust(w)
            for i, (cell, w) in enumerate(zip(line, widths, strict=True))
        ).rstrip()
        for line in zip(*columns, strict=True)
    ]
    return "\n".join([f"{variable}: {statistic.replace('_', ' ', 1)}", *text])
