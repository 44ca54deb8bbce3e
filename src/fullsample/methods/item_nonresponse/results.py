"""The tables of estimates, specification tests and differences between domains."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from fullsample.core.labels import domain_name
from fullsample.methods.item_nonresponse.estimators import CC, DR, ESTIMATORS, IPW, OR, Estimators
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.sample import Domain, Sample
from fullsample.methods.item_nonresponse.schemas import Row
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.stats.intervals import interval
from fullsample.stats.types import Floats
from fullsample.stats.weights import dominance

FEW_ANSWERS = 30


class Result:
    """One domain's four estimates."""

    def __init__(self, sample: Sample, domain: Domain, mean: Floats, root: Floats) -> None:
        design, answerers = sample.design, domain.rows[sample.answered[domain.rows]]
        answers = sample.y[answerers]
        self.name, self.binary = domain_name(domain.levels), sample.binary
        self.asked, self.answered = len(domain.rows), len(answerers)
        self.events = int(answers.sum()) if sample.binary else None
        self.dominance = None if sample.binary else dominance(sample.weight[answerers] * answers)
        self.uniform = self.events in (0, self.answered)
        self.mean = mean if self.answered else mean * np.nan
        # One cluster shows nothing of how clusters differ.
        spread = self.answered and np.ptp(design.psu[answerers])
        self.root = root if spread else root * np.nan
        self.se = np.linalg.norm(self.root, axis=0)
        self.df = np.full(len(mean), design.df(domain.rows))
        self.df[CC] = design.df(answerers)

    def estimates(self) -> Iterator[Row]:
        se = self.se * np.nan if self.uniform else self.se
        lower, upper = interval(self.mean, se, self.df, share=self.binary)
        for j, estimator in enumerate(ESTIMATORS):
            yield {
                "estimator": estimator,
                "domain": self.name,
                "estimate": self.mean[j],
                "se": self.se[j],
                "lower": lower[j],
                "upper": upper[j],
                "df": self.df[j],
                "kind": "binary" if self.binary else "continuous",
                "asked": self.asked,
                "answered": self.answered,
                "events": self.events,
                "dominance": self.dominance,
            }

    def tests(self, paper: bool) -> Iterator[Row]:
        """Each singly robust estimate against the doubly robust one, unless the two coincide."""
        variance, rounding = self.se**2, (1e-12 * self.mean[DR]) ** 2
        for j, model, sign in ((IPW, "response", 1), (OR, "outcome", -1)):
            gap = self.mean[j] - self.mean[DR]
            se = np.linalg.norm(self.root[:, j] - self.root[:, DR])
            testable = se**2 > max(1e-12 * variance[DR], rounding) and not self.uniform
            statistic = (gap / se) ** 2 if testable else np.nan
            printed = sign * (variance[j] - variance[DR])
            yield {
                "domain": self.name,
                "estimator": ESTIMATORS[j],
                "model": model,
                "difference": gap,
                "se": se,
                "statistic": statistic,
                "p": special.chdtrc(1, statistic),
                "paper_statistic": gap**2 / printed if paper and testable and printed > 0 else None,
                "answered": self.answered,
                "events": self.events,
            }

    def less(self, other: "Result") -> Iterator[Row]:
        gap, se = self.mean - other.mean, np.linalg.norm(self.root - other.root, axis=0)
        df = np.minimum(self.df, other.df)
        lower, upper = interval(gap, se * np.nan if self.uniform or other.uniform else se, df)
        for j, estimator in enumerate(ESTIMATORS):
            row = {"estimator": estimator, "domain": self.name, "reference": other.name}
            yield row | {"estimate": gap[j], "se": se[j], "lower": lower[j], "upper": upper[j]}

    def cautions(self, record: Record) -> None:
        if not self.answered:
            record.warn(f"Nobody in {self.name} answered, so it has no estimate.")
        elif self.uniform or self.df[DR] < 1 or np.isnan(self.se[DR]):
            record.warn(f"The answers or clusters of {self.name} are too few to give an interval.")
        elif self.answered < FEW_ANSWERS:
            record.warn(f"The estimates for {self.name} rest on few answers.", self.answered)
        if self.binary and (self.mean[DR] < 0 or self.mean[DR] > 1):
            record.warn(f"The doubly robust estimate for {self.name} lies outside 0 to 1.")


def result_rows(
    estimators: Estimators, section: ItemNonresponse, record: Record
) -> dict[str, list[Row]]:
    means = estimators.means()
    method = estimators.jackknifed if section.variance == "jackknife" else estimators.linearised
    estimates, tests, differences = list[Row](), list[Row](), list[Row]()
    first: dict[tuple[str, ...], Result] = {}
    for domain, mean, root in zip(estimators.domains, means, method(means), strict=True):
        result = Result(estimators.sample, domain, mean, root)
        estimates += (row | {"levels": domain.levels} for row in result.estimates())
        tests += result.tests(section.paper_tests)
        if (reference := first.setdefault(tuple(domain.levels), result)) is not result:
            differences += result.less(reference)
        result.cautions(record)
    for test in tests[:2]:
        if test["p"] < 0.05:
            record.warn(
                f"The specification test doubts the {test['model']} model. The doubly robust "
                "estimate holds only if the other model is right: add terms or candidates."
            )
    return {"item_nonresponse": estimates, "item_tests": tests, "item_differences": differences}
