"""The four estimators of a mean, with variances that allow for both fitted models.

With C for answered, p the chance of that and b the predicted answer, each is a weighted mean:

    complete case       of Y, by w C            outcome regression   of b, by w
    inverse weighting   of Y, by w C / p        doubly robust        of b + C (Y - b) / p, by w

A variance is carried as a root: R, a row for each cluster and a column for each estimator, with
R'R the covariance. A difference of roots is the root of the difference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fullsample.methods.item_nonresponse.models import Model
from fullsample.methods.item_nonresponse.sample import Domain, Sample
from fullsample.stats import fits
from fullsample.stats.design import summing
from fullsample.stats.types import Floats

ESTIMATORS = ("complete_case", "ipw", "outcome_regression", "doubly_robust")
CC, IPW, OR, DR = range(4)
_RIDGE = 1e-10
"""Keeps a jackknife fit finite where the dropped cluster held all of a column's information."""


@dataclass(frozen=True, repr=False)
class Estimators:
    sample: Sample
    response: Model
    outcome: Model
    domains: Sequence[Domain]
    floor: float = 0.0

    @property
    def propensity(self) -> Floats:
        return np.maximum(self.response.prediction, self.floor)

    def means(self) -> Floats:
        """Domains by estimators; NaN for a domain in which nobody answered."""
        pieces = self._pieces(self.propensity, self.outcome.prediction)
        return _ratios(self._membership(), self.sample.weight, *pieces)

    def linearised(self, means: Floats) -> Iterator[Floats]:
        """Each domain's root. People outside a domain count too, through the models."""
        sample, response, outcome = self.sample, self.response, self.outcome
        design, b = sample.design, outcome.prediction
        base, value = self._pieces(self.propensity, b)
        # Minus the derivative of C / p by the response model's linear predictor.
        odds = (base[:, IPW] - sample.answered) * (response.prediction >= self.floor)
        for domain, mean in zip(self.domains, means, strict=True):
            at = domain.rows if domain.levels else slice(None)
            w, y = sample.weight[at], sample.y[at]
            clusters = summing(design.psu[at], len(design.stratum), w)
            root = design.root(clusters @ (base[at] * (value[at] - mean)))
            by_response = -(w * odds[at]) * [y - mean[IPW], y - b[at]]
            by_outcome = w * outcome.slope[at] * [base[at, OR], 1 - base[at, IPW]]
            root[:, [IPW, DR]] += response.influence((by_response @ response.x[at]).T)
            root[:, [OR, DR]] += outcome.influence((by_outcome @ outcome.x[at]).T)
            root[:, CC] *= np.sqrt(self._answerers_inflation(domain))
            size = w @ base[at]
            yield root / np.where(size > 0, size, np.nan)

    def jackknifed(self, means: Floats) -> Iterator[Floats]:
        """The same from dropping each cluster in turn, and refitting both models each time."""
        design, membership = self.sample.design, self._membership()
        home, roots = design.stratum[design.psu], np.zeros((len(design.stratum), *means.shape))
        for cluster, stratum in enumerate(design.stratum):
            if scale := design.scale[stratum]:
                times = np.where(home == stratum, scale, 1) * (design.psu != cluster)
                p = np.maximum(_refitted(self.response, times), self.floor)
                pieces = self._pieces(p, _refitted(self.outcome, times))
                replicate = _ratios(membership, self.sample.weight * times, *pieces)
                roots[cluster] = (replicate - means) * np.sqrt(design.inflation() / scale)
        for domain, root in zip(self.domains, roots.swapaxes(0, 1), strict=True):
            root[:, CC] *= np.sqrt(self._answerers_inflation(domain))
            yield root

    def _pieces(self, p: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Rows by estimators: the multiplier of the weight, and the value to average."""
        answered, y, one = self.sample.answered, self.sample.y, np.ones(len(p))
        inverse = np.divide(1, p, out=np.zeros(len(p)), where=answered & (p > 0))
        base = np.column_stack([answered, inverse, one, one])
        return base, np.column_stack([y, y, b, b + (y - b) * inverse])

    def _membership(self) -> sparse.csr_array:
        rows = [domain.rows for domain in self.domains]
        ends = np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((np.ones(ends[-1]), np.concatenate(rows), ends))

    def _answerers_inflation(self, domain: Domain) -> float:
        """A complete-case mean uses its own rows alone, so `average` counts their strata alone."""
        design = self.sample.design
        return design.inflation(domain.rows[self.sample.answered[domain.rows]]) / design.inflation()


def _ratios(membership: sparse.csr_array, weight: Floats, base: Floats, value: Floats) -> Floats:
    weighted = weight[:, None] * base
    size = membership @ weighted
    return np.asarray(membership @ (weighted * value) / np.where(size > 0, size, np.nan))


def _refitted(model: Model, times: Floats) -> Floats:
    target, start = model.target, model.fit.coefficients
    weight = target.weight * times
    fit = fits.fit(
        target.family,
        model.x,
        target.y,
        weight,
        penalty=_RIDGE,
        start=start,
        tolerance=1e-4,
        exact=False,
    )
    return target.predict(fit.eta)
