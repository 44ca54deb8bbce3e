"""Estimates with their intervals, specification tests, differences and the models' own tables."""

from collections.abc import Iterator, Sequence
from math import prod

import numpy as np
from scipy import special

from fullsample.core.domain import Domain
from fullsample.core.notes import Note
from fullsample.core.view import Row
from fullsample.methods.item_nonresponse import notes
from fullsample.methods.item_nonresponse.building import BuiltModel
from fullsample.methods.item_nonresponse.data import ItemData
from fullsample.methods.item_nonresponse.estimators import (
    CC,
    DR,
    ESTIMATORS,
    IPW,
    OR,
    FourEstimators,
)
from fullsample.methods.item_nonresponse.models import WorkingModel
from fullsample.stats.intervals import interval
from fullsample.stats.types import Floats, Ints
from fullsample.stats.weights import dominance

FEW_ANSWERS = 30
_POSSIBLE = {"binary": (0.0, 1.0), "amount": (0.0, np.inf), "continuous": (-np.inf, np.inf)}


class ItemResult:
    """One domain's four estimates, and the root of their covariance."""

    def __init__(
        self, item: ItemData, domain: Domain, rows: Ints, mean: Floats, root: Floats
    ) -> None:
        design, answerers = item.design, rows[item.answered[rows]]
        answers = item.y[answerers]
        self.domain, self.binary = domain, item.binary
        self.asked, self.answered = len(rows), len(answerers)
        self.events = int(answers.sum()) if item.binary else None
        self.dominance = None if item.binary else dominance(item.weight[answerers] * answers)
        self.uniform = self.events in (0, self.answered)
        """Whether everyone said yes, or everyone no."""
        self.mean = mean if self.answered else mean * np.nan
        self.possible = _POSSIBLE[item.kind]
        given = item.y[item.answered]
        low, high = self.possible if item.binary else (given.min(), given.max())
        slack = 1e-9 * max(abs(low), abs(high))
        self.outside = (self.mean < low - slack) | (self.mean > high + slack)
        """The estimates beyond every answer, which a model can reach by extrapolating."""
        # One cluster shows nothing of how clusters differ.
        several_clusters = self.answered and np.ptp(design.psu[answerers])
        self.root = root if several_clusters else root * np.nan
        self.se = np.linalg.norm(self.root, axis=0)
        self.df = np.full(len(mean), design.df(rows))
        self.df[CC] = design.df(answerers)

    @property
    def _emptied(self) -> Floats:
        """NaN for each estimator that gives no figure, and otherwise 0."""
        return np.where(self.outside & (not self.binary), np.nan, 0.0)

    def estimates(self) -> Iterator[Row]:
        """A share is held within 0 and 1, and a mean beyond every answer is left empty."""
        se = self.se * np.nan if self.uniform else self.se
        limits = interval(self.mean, se, self.df, share=self.binary)
        mean, lower, upper = np.clip([self.mean, *limits], *self.possible) + self._emptied
        for j, estimator in enumerate(ESTIMATORS):
            yield {
                "estimator": estimator,
                "domain": self.domain,
                "estimate": mean[j],
                "se": self.se[j] + self._emptied[j],
                "lower": lower[j],
                "upper": upper[j],
                "df": self.df[j],
                "kind": "binary" if self.binary else "continuous",
                "asked": self.asked,
                "answered": self.answered,
                "events": self.events,
                "dominance": self.dominance,
            }

    def specification_tests(self, *, paper: bool) -> Iterator[Row]:
        """Each singly robust estimate m against the doubly robust one, unless the two coincide.

        If m's model is right, (m - m_DR)^2 / V(m - m_DR) is chi-squared on one degree of freedom.
        The `paper` form divides by a difference of variances, as Hausman (1978) does.
        """
        variance, rounding = self.se**2, (1e-12 * self.mean[DR]) ** 2
        for j, model, sign in ((IPW, "response", 1), (OR, "outcome", -1)):
            difference = self.mean[j] - self.mean[DR]
            se = np.linalg.norm(self.root[:, j] - self.root[:, DR])
            testable = se**2 > max(1e-12 * variance[DR], rounding) and not self.uniform
            statistic = (difference / se) ** 2 if testable else np.nan
            excess = sign * (variance[j] - variance[DR])
            hausman = difference**2 / excess if paper and testable and excess > 0 else None
            yield {
                "domain": self.domain,
                "estimator": ESTIMATORS[j],
                "model": model,
                "difference": difference,
                "se": se,
                "statistic": statistic,
                "p": special.chdtrc(1, statistic),
                "paper_statistic": hausman,
                "answered": self.answered,
                "events": self.events,
            }

    def less(self, other: "ItemResult") -> Iterator[Row]:
        """The difference from another domain, allowing for the clusters and models they share."""
        own, theirs = (np.clip(r.mean, *r.possible) + r._emptied for r in (self, other))
        value, se = own - theirs, np.linalg.norm(self.root - other.root, axis=0)
        df = np.minimum(self.df, other.df)
        lower, upper = interval(value, se * np.nan if self.uniform or other.uniform else se, df)
        for j, estimator in enumerate(ESTIMATORS):
            row = {"estimator": estimator, "domain": self.domain, "reference": other.domain}
            yield row | {"estimate": value[j], "se": se[j], "lower": lower[j], "upper": upper[j]}

    def warnings(self, variable: str) -> Iterator[Note]:
        if not self.answered:
            yield notes.NO_ANSWERS(variable, domain=self.domain)
        elif self.uniform or self.df[DR] < 1 or np.isnan(self.se[DR]):
            yield notes.NO_INTERVAL(variable, domain=self.domain)
        elif self.answered < FEW_ANSWERS:
            yield notes.FEW_ANSWERS(variable, domain=self.domain, count=self.answered)
        if self.outside.any():
            yield notes.OUT_OF_RANGE(variable, domain=self.domain)


def result_rows(
    estimators: FourEstimators, *, jackknife: bool, paper_tests: bool
) -> tuple[list[Row], list[Row], list[Row], list[Note]]:
    """The estimates, the tests, each domain less the first of its grouping, and the warnings.

    A root has a row for each cluster, so only those of the first domains are kept meanwhile.
    """
    item, means = estimators.item, estimators.means()
    roots = (estimators.jackknife_roots if jackknife else estimators.linearised_roots)(means)
    estimates, tests, differences, said = list[Row](), list[Row](), list[Row](), list[Note]()
    first: dict[tuple[str, ...], ItemResult] = {}
    for (domain, rows), mean, root in zip(item.domains, means, roots, strict=True):
        result = ItemResult(item, domain, rows, mean, root)
        estimates += result.estimates()
        tests += result.specification_tests(paper=paper_tests)
        if (reference := first.setdefault(tuple(domain.labels), result)) is not result:
            differences += result.less(reference)
        said += result.warnings(item.variable)
    doubted = (test for test in tests if not test["domain"].levels and test["p"] < 0.05)
    said += (notes.MODEL_DOUBTED(item.variable, model=test["model"]) for test in doubted)
    return estimates, tests, differences, said


def coefficient_rows(model: WorkingModel) -> Iterator[Row]:
    """In the covariates' own units."""
    figures = zip(model.fit.coefficients, np.sqrt(np.diag(model.covariance)), strict=True)
    for regressor, (coefficient, se) in zip(model.regressors, figures, strict=True):
        numbers = [model.data.covariates[name] for name, level in regressor.parts if level is None]
        scale = prod(number.scale(regressor.centred) for number in numbers)
        centres = {number.name: number.centre(regressor.centred) for number in numbers}
        yield {
            "model": model.data.name,
            "column": regressor.name,
            "coefficient": coefficient / scale,
            "se": se / scale,
            "centred_at": ",".join(f"{name}={c:.15g}" for name, c in centres.items() if c) or None,
        }


def step_rows(built: Sequence[BuiltModel]) -> Iterator[Row]:
    for each in built:
        for number, step in enumerate(each.steps, 1):
            row = {"model": each.model.data.name, "step": number, **vars(step)}
            if test := step.test:
                row |= {"statistic": test.statistic, "columns": test.terms, "df": test.df}
                row["p"] = test.p
            yield row
