"""Design-based covariances of domain totals, for many imputations at the price of one.

Most rows are the same in every imputation, so only the clusters and strata that hold a varying
row are totalled again. This is `Design`'s variance, written as sums of squares:

    V = sum_h scale_h * (sum_j t_hj^2 - centring_h * (sum_j t_hj)^2)

With replicates, the rows that never change are totalled once for each replicate.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fullsample.stats.design import Design, summing
from fullsample.stats.factors import renumber
from fullsample.stats.replicates import AnyDesign, ReplicateDesign
from fullsample.stats.types import Flags, Floats, Ints


class RowValues(NamedTuple):
    """A value for every row in every imputation."""

    fixed: Floats
    """One per row; zero in the rows that vary."""
    varying: Floats
    """Varying rows by imputations."""


class DomainVariance:
    """For rows split into `domains` by `domain`, of which those at `varying` change."""

    def __init__(self, design: AnyDesign, domain: Ints, domains: int, varying: Ints) -> None:
        self.design, self.domain, self.domains = design, domain, domains
        self._varying_sums = summing(domain[varying], domains)
        self._units = (
            _ByClusters(design, domain, domains, varying)
            if isinstance(design, Design)
            else _ByReplicates(design, domain, domains, varying)
        )

    def sums(self, z: RowValues) -> Floats:
        """The total of z, domains by imputations."""
        fixed = np.bincount(self.domain, z.fixed, self.domains)
        return np.asarray(fixed[:, None] + self._varying_sums @ z.varying)

    def totals(self, z: RowValues) -> RowValues:
        """What `covariance` needs of z."""
        return self._units.totals(z)

    def covariance(self, a: RowValues, b: RowValues) -> Floats:
        """The design covariance of two domain totals, from `totals`: domains by imputations."""
        return self._units.covariance(a, b)

    def df(self, rows: Flags) -> Floats:
        """By domain, the design's degrees of freedom among `rows`."""
        return self._units.df(rows)


class _ByClusters:
    def __init__(self, design: Design, domain: Ints, domains: int, varying: Ints) -> None:
        self.domains = domains
        clusters, self._cluster = renumber(design.psu * domains + domain)
        stratum = design.stratum[clusters // domains]
        strata, self._stratum = renumber(stratum * domains + clusters % domains)
        self._strata = strata

        # A unit is a cluster or a stratum, within one domain.
        scale = [design.scale[stratum], -(design.scale * design.centring)[strata // domains]]
        home = np.concatenate([clusters, strata]) % domains
        coefficient = np.concatenate(scale)
        if design.lonely == "average":
            coefficient *= np.array([design.inflation(domain == d) for d in range(domains)])[home]
        cluster = self._cluster[varying]
        units = np.column_stack([cluster, len(clusters) + self._stratum[cluster]]).ravel()
        self._touched, place = renumber(units)
        self._to_touched = sparse.csc_array(
            (np.ones(len(place)), place, np.arange(0, len(place) + 1, 2)),
            shape=(len(self._touched), len(varying)),
        )
        self._from_touched = summing(home[self._touched], domains, coefficient[self._touched])
        coefficient[self._touched] = 0
        self._from_fixed = summing(home, domains, coefficient)

    def totals(self, z: RowValues) -> RowValues:
        """The total of z in each cluster and each stratum of every domain."""
        clusters = np.bincount(self._cluster, z.fixed)
        fixed = np.concatenate([clusters, np.bincount(self._stratum, clusters)], dtype=float)
        return RowValues(fixed, fixed[self._touched, None] + self._to_touched @ z.varying)

    def covariance(self, a: RowValues, b: RowValues) -> Floats:
        fixed = self._from_fixed @ (a.fixed * b.fixed)
        return np.asarray(fixed[:, None] + self._from_touched @ (a.varying * b.varying))

    def df(self, rows: Flags) -> Floats:
        """By domain: clusters less strata, of those that hold one of `rows`."""
        clusters = np.bincount(self._stratum, np.bincount(self._cluster, rows) > 0)
        spare = np.maximum(clusters - 1, 0)
        return np.bincount(self._strata % self.domains, spare, self.domains).astype(float)


class _ByReplicates:
    def __init__(self, design: ReplicateDesign, domain: Ints, domains: int, varying: Ints) -> None:
        self._design, self._domain, self._varying = design, domain, varying
        self._rows, self._places = (_split(each, domains) for each in (domain, domain[varying]))

    def totals(self, z: RowValues) -> RowValues:
        """The root of z's totals, as its varying part: replicates by domains by imputations."""
        design = self._design
        shape = design.clusters, len(self._rows)
        fixed = design.from_clusters(sparse.coo_array((z.fixed, (design.psu, self._domain)), shape))
        totals = np.repeat(fixed[..., None], z.varying.shape[1], axis=2)
        for domain, places in enumerate(self._places):
            values = z.varying[places]
            totals[0, domain] += values.sum(axis=0)
            totals[1:, domain] += design.multipliers[design.psu[self._varying[places]]].T @ values
        return RowValues(np.empty(0), design.root(totals))

    def covariance(self, a: RowValues, b: RowValues) -> Floats:
        return np.asarray(np.einsum("rdm,rdm->dm", a.varying, b.varying))

    def df(self, rows: Flags) -> Floats:
        return np.array([self._design.df(own[rows[own]]) for own in self._rows], float)


def _split(group: Ints, groups: int) -> list[Ints]:
    """The places of each group's members."""
    ends = np.cumsum(np.bincount(group, minlength=groups))
    return np.split(np.argsort(group, kind="stable"), ends[:-1])
