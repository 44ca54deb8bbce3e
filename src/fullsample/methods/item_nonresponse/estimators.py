"""The four estimators of a mean, with variances that allow for both fitted models.

With C for answered, p the chance of that and b the predicted answer, each is a weighted mean:

    complete case       of Y, by w C            outcome regression   of b, by w
    inverse weighting   of Y, by w C / p        doubly robust        of b + C (Y - b) / p, by w

The last is the augmented estimator of Robins, Rotnitzky and Zhao (1994), which is consistent if
either model is right (Bang and Robins, 2005).

A variance is carried as a root: R, a row for each cluster or replicate and a column for each
estimator, with R'R the covariance. A difference of roots is the root of the difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fullsample.methods.item_nonresponse.data import ItemData
from fullsample.methods.item_nonresponse.models import WorkingModel
from fullsample.stats import fits
from fullsample.stats.design import Design
from fullsample.stats.types import Floats

ESTIMATORS = ("complete_case", "ipw", "outcome_regression", "doubly_robust")
CC, IPW, OR, DR = range(4)
_RIDGE = 1e-10
"""Keeps a jackknife fit finite where the dropped cluster held all of a column's information."""


@dataclass(frozen=True, repr=False)
class FourEstimators:
    item: ItemData
    response: WorkingModel
    outcome: WorkingModel
    floor: float = 0.0
    """The least chance of answering that is used."""

    @property
    def propensity(self) -> Floats:
        return np.maximum(self.response.prediction, self.floor)

    def means(self) -> Floats:
        """Domains by estimators; NaN for a domain in which nobody answered."""
        return self._means(self.item.weight, self.propensity, self.outcome.prediction)

    def linearised_roots(self, means: Floats) -> Iterator[Floats]:
        """Each domain's root, from the stacked estimating equations (Stefanski and Boos, 2002).

        A mean m solves T = sum w a (v - m) = 0, for a row's multiplier a and value v. With S_k
        model k's estimating equations, A_k its information and b_k its coefficients,

            root(m) = (root(T) + sum_k root(S_k) A_k^-1 dT/db_k) / sum w a

        So people outside a domain count too, through the models. With replicates, each one's T
        and S_k go over its own sum w a, so that the complete-case variance is exactly theirs.
        """
        item, response, outcome = self.item, self.response, self.outcome
        design, b = item.design, outcome.prediction
        a, v = self._multipliers_and_values(self.propensity, b)
        # C (1 - p) / p is minus the derivative of C / p by the response model's linear predictor.
        odds = (a[:, IPW] - item.answered) * (response.prediction >= self.floor)
        for place, ((domain, rows), mean) in enumerate(zip(item.domains, means, strict=True)):
            at = rows if domain.levels else slice(None)
            w, y = item.weight[at], item.y[at]
            own = design.subset(rows)
            totals = own.totals(a[at] * (v[at] - mean), w)
            by_response = -(w * odds[at]) * [y - mean[IPW], y - b[at]]
            by_outcome = w * outcome.slope[at] * [a[at, OR], 1 - a[at, IPW]]
            totals[:, [IPW, DR]] += response.influence((by_response @ response.x[at]).T)
            totals[:, [OR, DR]] += outcome.influence((by_outcome @ outcome.x[at]).T)
            yield self._finished(design.ratio_root(totals, own.totals(a[at], w)), place)

    def jackknife_roots(self, means: Floats) -> Iterator[Floats]:
        """The same by the stratified jackknife (Krewski and Rao, 1981), refitting both models:

            V = sum_h (1 - f_h) (n_h - 1) / n_h * sum_j (m_hj - m)^2

        where m_hj lacks cluster j, and weights the rest of its stratum h up by n_h / (n_h - 1).
        Where the survey has replicates, the models are refitted for each of those instead.
        """
        design = self.item.design
        if isinstance(design, Design):
            row_stratum = design.stratum[design.psu]
            roots: Floats = np.zeros((design.clusters, *means.shape))
            for cluster, stratum in enumerate(design.stratum):
                if design.scale[stratum]:
                    up = design.with_replacement[stratum]
                    times = np.where(row_stratum == stratum, up, 1) * (design.psu != cluster)
                    scale = design.inflation() * design.unsampled[stratum] / up
                    roots[cluster] = (self._refitted_means(times) - means) * np.sqrt(scale)
        else:
            replicates = (self._refitted_means(each[design.psu]) for each in design.multipliers.T)
            roots = design.root(np.array([means, *replicates]))
        for place, root in enumerate(roots.swapaxes(0, 1)):
            yield self._finished(root, place)

    def _refitted_means(self, times: Floats) -> Floats:
        """`means`, were each weight so many times what it is. A model takes none below zero."""
        p, b = (_refitted(model, np.maximum(times, 0)) for model in (self.response, self.outcome))
        return self._means(self.item.weight * times, np.maximum(p, self.floor), b)

    def _finished(self, root: Floats, place: int) -> Floats:
        """The root of the domain at this place, with two things that the design alone misses.

        A complete-case mean uses its own rows alone, so `average` counts their strata alone.

        Who skips is left to chance however much of the population was sampled. So what a
        finite-population correction took from that is put back (Shao and Steel, 1999), in a row
        of the domain's own: sum f C (1 - p) (w (Y - b) / p)^2 / (sum w)^2.
        """
        item, design = self.item, self.item.design
        rows = item.domains[place][1]
        answerers = rows[item.answered[rows]]
        root[:, CC] *= np.sqrt(design.inflation(answerers) / design.inflation())
        if not isinstance(design, Design) or design.fraction is None:
            return root
        p, fraction = self.propensity[answerers], design.fraction[design.stratum[design.psu]]
        error = (item.weight * (item.y - self.outcome.prediction))[answerers] / p
        skipping = np.zeros((len(item.domains), len(ESTIMATORS)))
        skipping[place, IPW:] = np.sqrt(fraction[answerers] * (1 - p) @ error**2)
        return np.vstack([root, skipping / item.weight[rows].sum()])

    def _means(self, weight: Floats, p: Floats, b: Floats) -> Floats:
        """sum w a v / sum w a, over each domain's rows."""
        a, v = self._multipliers_and_values(p, b)
        wa = weight[:, None] * a
        numerator, denominator = self._membership @ (wa * v), self._membership @ wa
        return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))

    def _multipliers_and_values(self, p: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Rows by estimators: the multiplier a of the weight, and the value v to average."""
        answered, y, one = self.item.answered, self.item.y, np.ones(len(p))
        inverse = np.divide(1, p, out=np.zeros(len(p)), where=answered & (p > 0))
        multipliers = np.column_stack([answered, inverse, one, one])
        return multipliers, np.column_stack([y, y, b, b + (y - b) * inverse])

    @cached_property
    def _membership(self) -> sparse.csr_array:
        """Domains by rows: 1 where the row is in the domain."""
        rows = [rows for _, rows in self.item.domains]
        ends = np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((np.ones(ends[-1]), np.concatenate(rows), ends))


def _refitted(model: WorkingModel, times: Floats) -> Floats:
    """The model's predictions, were each weight so many times what it is."""
    data = model.data
    fit = fits.fit(
        data.family,
        model.x,
        data.y,
        data.weight * times,
        penalty=_RIDGE,
        start=model.fit.coefficients,
        tolerance=1e-4,
        exact=False,
    )
    return data.predict(fit.eta)
