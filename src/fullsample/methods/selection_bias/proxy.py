"""The regression of the outcome on the auxiliaries, whose linear predictor is the proxy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from fullsample.methods.selection_bias.langevin import skewed_posterior
from fullsample.methods.selection_bias.moments import WeightedMoments
from fullsample.stats import fits
from fullsample.stats.types import Flags, Floats

_SEPARATED = 1e-6
"""A fit is separated where some direction keeps less than this share of its curvature."""
_FLAT = 1e-9
"""The precision of a prior so flat that it only keeps a separated fit's information regular."""
_PRIOR_SD = 1.5
"""Under separation: the normal prior on the probit difference across an auxiliary's range."""


@dataclass(frozen=True)
class ProxyParameters:
    """A fit, or posterior draws of it along a first axis. A binary outcome is its latent normal."""

    slopes: Floats
    proxy_mean: Floats
    mean: Floats
    covariances: Floats
    """Of the outcome with each auxiliary."""
    variance: Floats


def standardised(z: Floats, moments: WeightedMoments) -> Floats:
    """The design matrix: a constant, then the auxiliaries with mean 0 and variance 1."""
    design = np.ones((len(z), z.shape[1] + 1))
    np.divide(z - moments.mean, moments.sd, out=design[:, 1:])
    return design


def normal(rng: Generator, covariance: Floats, draws: int) -> Floats:
    """Draws with mean zero, one to a row."""
    return rng.standard_normal((draws, len(covariance))) @ np.linalg.cholesky(covariance).T


@dataclass(frozen=True)
class LinearProxy:
    """The weighted least-squares regression of a number."""

    fitted: ProxyParameters

    @classmethod
    def fit(cls, joint: WeightedMoments) -> Self:
        """b = S_zz^-1 S_zy, from the moments of the auxiliaries and, last, the outcome."""
        covariances, mean = joint.covariance[-1, :-1], joint.mean[-1]
        slopes = joint.select(slice(-1)).precision @ covariances
        return cls(ProxyParameters(slopes, mean, mean, covariances, joint.covariance[-1, -1]))

    def draw(self, rng: Generator, draws: int, sample: WeightedMoments) -> ProxyParameters:
        """The slopes' posterior under a flat prior. The outcome's moments are data.

        For k slopes, s^2 = RSS / chi2(n - k - 1) and b ~ N(fitted b, s^2 (Z'Z)^-1).
        """
        fit = self.fitted
        residual = max(float(fit.variance - fit.slopes @ fit.covariances), 0)
        scale = np.sqrt(residual / rng.chisquare(sample.size - len(fit.slopes) - 1, draws))
        noise = normal(rng, sample.precision, draws)
        return replace(fit, slopes=fit.slopes + scale[:, None] * noise)


@dataclass(frozen=True)
class ProbitProxy:
    """The weighted probit regression of a yes-or-no answer."""

    fitted: ProxyParameters
    design: Floats
    y: Floats
    weight: Floats
    mode: fits.Fit
    """On the standardised design."""
    penalty: Floats
    """The prior precision of each coefficient."""
    separating: Flags
    """The auxiliaries along which the likelihood has no maximum."""
    complete: bool
    """Whether the auxiliaries separate everybody."""

    @classmethod
    def fit(cls, z: Floats, y: Floats, weight: Floats, sample: WeightedMoments) -> Self:
        """Maximum likelihood or, under separation, the mode under a weak prior.

        The latent outcome is u = x + e for a standard normal e, so var(u) = 1 + var(x).
        """
        design = standardised(z, sample)
        penalty = np.full(design.shape[1], _FLAT)
        try:
            fit = fits.single_probit(design, y, weight)
        except fits.Separation:
            fit = fits.fit(
                fits.probit, design, y, weight, penalty=penalty, tolerance=1e-7, steps=30
            )
        separating = _flat_directions(fit.information / weight.sum(), sample)
        complete = bool(fit.eta[y == 1].min() > fit.eta[y == 0].max())
        if separating.any():
            penalty[1:] = np.where(
                separating, (np.ptp(design[:, 1:], axis=0) / _PRIOR_SD) ** 2, _FLAT
            )
            fit = fits.fit(fits.probit, design, y, weight, penalty=penalty, tolerance=1e-7)
        level, slopes = fit.coefficients[0], fit.coefficients[1:] / sample.sd
        latent = sample.covariance @ slopes, 1 + sample.variance(slopes)
        fitted = ProxyParameters(slopes, level, level, *latent)
        return cls(fitted, design, y, weight, fit, penalty, separating, complete)

    def draw(self, rng: Generator, draws: int, sample: WeightedMoments) -> ProxyParameters:
        """Draws as from the sampler of Albert and Chib (1993), without a latent value a person.

        That sampler draws u = Db + e in every round, but the indices use only b and the sums D'e
        and e'e. Given b, the sums add up independent truncated normals, so they are close to
        normal, with means s and n - b's for the score s at b.
        """
        n = sample.size
        scale = n / self.weight.sum()
        b, slope = self._coefficients(rng, draws, scale)
        score = slope + self.penalty * b * scale
        noise = rng.multivariate_normal(
            np.zeros(len(b.T) + 1), self._sums_covariance() * scale, draws, check_valid="ignore"
        )
        error_mean = (score[:, 0] + noise[:, 0]) / n
        with_error = (score[:, 1:] + noise[:, 1:-1]) * sample.sd / (n - 1)
        error_variance = (n - np.vecdot(b, score) + noise[:, -1] - n * error_mean**2) / (n - 1)
        # In a very small sample a normal draw of e'e can fall below what D'e implies.
        explained = np.vecdot(with_error @ sample.precision, with_error)
        error_variance = np.maximum(error_variance, explained + 0.1)

        slopes = b[:, 1:] / sample.sd
        covariances = slopes @ sample.covariance + with_error
        variance = np.vecdot(slopes, covariances + with_error) + error_variance
        return ProxyParameters(slopes, b[:, 0], b[:, 0] + error_mean, covariances, variance)

    def _coefficients(self, rng: Generator, draws: int, scale: float) -> tuple[Floats, Floats]:
        """Draws of b, and the log posterior's slope at each. Normal, unless an answer is rare."""
        fit = self.mode
        rarer = scale * min(self.weight @ self.y, self.weight @ (1 - self.y))
        if rarer < 30 + 5 * len(fit.coefficients):
            rows = self.design, self.y, self.weight
            return skewed_posterior(rng, draws, fit, rows, penalty=self.penalty, scale=scale)
        step = normal(rng, np.linalg.inv(fit.information * scale), draws)
        return fit.coefficients + step, -step @ fit.information * scale

    def _sums_covariance(self) -> Floats:
        """Of (D'e, e'e) at the fit, from the first four moments of each truncated normal e."""
        eta, first = self.mode.eta, self.mode.residual
        second, third = 1 - eta * first, (eta**2 + 2) * first
        fourth = 3 - (eta**2 + 3) * eta * first
        sums = fits.cross_products(self.design, self.weight * np.maximum(second - first**2, 0))
        both = (self.weight * (third - first * second)) @ self.design
        return np.block([[sums, both[:, None]], [both, self.weight @ (fourth - second**2)]])


def _flat_directions(information: Floats, sample: WeightedMoments) -> Flags:
    """The auxiliaries whose variance under the probit fit dwarfs that under a linear fit."""
    linear = sample.precision.diagonal() * sample.sd**2
    return np.asarray(np.linalg.inv(information).diagonal()[1:] * _SEPARATED > linear)
