"""An outsider who tries to get counts and answers back from released files.

It shares nothing with the audit. It knows how many participants each kind of person has, and the
population's counts. Each printed figure bounds a weighted sum, and integer programming looks for
other values that a secret could have within all those bounds.
"""

import csv
from decimal import Decimal, InvalidOperation

import numpy as np
import polars as pl
from scipy.optimize import LinearConstraint, milp


def printed(text):
    """A number and half of its last digit, or None for a marker."""
    try:
        number = Decimal(text).normalize()
    except InvalidOperation:
        return None
    return float(number), 0.5 * 10.0 ** min(number.as_tuple().exponent, 0)


def table(folder, name):
    path = folder / f"{name}.csv"
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines())) if path.exists() else []


class Reader:
    """`kinds` has a row for each kind of person: `area`, `age`, `people` and `raked` weight."""

    def __init__(self, kinds):
        self.kinds, self.people = kinds, kinds["people"].to_numpy()
        self.bounds = {"ever": [], "last_year": [], "units": []}
        self.comparisons = 0

    def members(self, domain):
        inside = np.ones(len(self.kinds), bool)
        for column, label in (part.split("=") for part in domain.split(",") if "=" in part):
            if column in ("age", "band", "other_band"):
                inside &= self.kinds["age"].is_between(*map(int, label.split("-"))).to_numpy()
            else:
                inside &= (self.kinds[column] == label).to_numpy()
        return inside

    def learn(self, variable, domain, text, coarsest, raked=False):
        if figure := printed(text):
            weight = self.members(domain) * (self.kinds["raked"].to_numpy() if raked else 1.0)
            value, half, size = figure[0], min(figure[1], coarsest) + 1e-7, weight @ self.people
            self.bounds[variable].append((weight, size * (value - half), size * (value + half)))

    def read(self, folder):
        rows = [r for r in table(folder, "estimates") if r["scenario"] in ("weighted", "raked")]
        amounts = [printed(r["estimate"]) for r in rows if r["variable"] == "units"]
        finest = min((half for _, half in filter(None, amounts)), default=0.5)
        for row in rows:
            coarsest = max(finest, 5e-6) if row["variable"] == "units" else 0.005
            raked = row["scenario"] == "raked"
            self.learn(row["variable"], row["domain"], row["estimate"], coarsest, raked)
        for row in table(folder, "event_situations"):
            if row["path"].startswith("area="):
                self.learn("ever", row["path"], row["share"], 0.005)
        for row in table(folder, "item_nonresponse"):
            if row["estimator"] == "complete_case":
                self.learn(row["variable"], row["domain"], row["estimate"], 0.005)

        for row in table(folder, "contrasts") + table(folder, "inequality"):
            if row["scenario"] in ("weighted", "raked") and (figure := printed(row["estimate"])):
                self.learn_comparison(row, *figure)

    def mean(self, domain, raked):
        weight = self.members(domain) * (self.kinds["raked"].to_numpy() if raked else 1.0)
        return weight / (weight @ self.people)

    def learn_comparison(self, row, value, half):
        """A difference bounds one line less another. A ratio bounds one by multiples of another."""
        raked, kind = row["scenario"] == "raked", row.get("contrast") or row["index"]
        if "contrast" in row:
            one, other = (self.mean(row[key], raked) for key in ("domain", "reference"))
        elif row["domain"] == "all":  # Areas are in order, from the most disadvantaged.
            areas = self.kinds.group_by("area").agg(n=(pl.col("raked") * pl.col("people")).sum())
            areas = areas.sort("area", descending=True)
            share = (areas["n"] / areas["n"].sum()).to_numpy()
            means = np.array([self.mean(f"area={area}", raked) for area in areas["area"]])
            slope, start = np.polyfit(share.cumsum() - share / 2, means, 1, w=np.sqrt(share))
            one, other = (
                (slope, share @ means) if kind == "relative_SII" else (start + slope, start)
            )
        else:
            return
        known, size = self.bounds[row["variable"]], self.people.sum()
        self.comparisons += 1
        if kind in ("difference", "SII"):
            half = min(half, 0.05 if row["variable"] == "units" else 0.005) + 1e-7
            known.append((size * (one - other), size * (value - half), size * (value + half)))
        elif value > 0:
            half = min(half, 0.5) + 1e-7
            known.append((size * (one - (value - half) * other), 0, np.inf))
            known.append((size * (one - (value + half) * other), -np.inf, 0))

    def knows_units(self, target, truth, within):
        lines, low, high = map(np.array, zip(*self.bounds["units"], strict=True))
        return pinned(target, truth, within, [LinearConstraint(lines, low, high)], whole=False)

    def knows_count(self, target, last_year, stopped, truth):
        """The unknowns are, for each kind, those who used last year and those who have stopped."""
        eye = np.eye(len(self.kinds))
        known = [LinearConstraint(np.hstack([eye, eye]), 0, self.people)]
        for name, counts_stopped in (("ever", 1), ("last_year", 0)):
            for weight, low, high in self.bounds[name]:
                known.append(LinearConstraint(np.r_[weight, weight * counts_stopped], low, high))
        return pinned(np.r_[target * last_year, target * stopped], truth, 1, known, whole=True)


def pinned(target, truth, within, known, whole):
    """Whether it is proved that no people fit what is known and put the target that far off."""

    def impossible(low, high):
        constraints = [*known, LinearConstraint(target, low, high)]
        options = {"node_limit": 300}
        found = milp(0 * target, constraints=constraints, integrality=int(whole), options=options)
        return found.status == 2

    if not (impossible(truth + within, np.inf) and impossible(-np.inf, truth - within)):
        return False
    assert not impossible(truth - 1e-6, truth + 1e-6), "The truth must fit the released figures."
    return True
