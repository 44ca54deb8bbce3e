"""Stepwise selection: terms enter by score test and leave by Wald test, both design-based."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from fullsample.methods.item_nonresponse import terms as t
from fullsample.methods.item_nonresponse.models import (
    Model,
    Separated,
    Target,
    empty_model,
    fit_model,
)
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.scores import ALIASED, Candidate, Pool, bordered
from fullsample.methods.item_nonresponse.support import LEAST, supported
from fullsample.stats import fits
from fullsample.stats.regression import Test, wald

MOST_SELECTED_COLUMNS = 200
_TOLERANCE = 1e-4
"""Close enough to rank the candidates. The last model is then fitted in full."""


class Selection:
    """A model under construction. A term that has left, or could not be fitted, never returns."""

    def __init__(self, target: Target, covariates: t.Covariates, record: Record) -> None:
        self.target, self.covariates, self.record = target, covariates, record
        self.model = empty_model(target)
        self.chosen: list[Candidate] = []
        self.forced: set[t.Term] = set()
        rarer = min(int(each.sum()) for each in target.classes)
        self.room = min(rarer // LEAST, MOST_SELECTED_COLUMNS)
        """The columns that selection may add: one for every few rows of the rarer class."""
        gaps = t.indicators((t.Term((name,)) for name in covariates), covariates)
        self._usable_gaps = [column for column in gaps if self._supported([column], True)]

    def candidates(self, terms: Sequence[t.Term]) -> list[Candidate]:
        """The terms, cut down to the columns that the data support."""
        cut = ((x, self._supported(t.columns_of(x, self.covariates), x.main)) for x in terms)
        return [Candidate(term, columns) for term, columns in cut if columns]

    def force(self, candidates: Sequence[Candidate], action: str = "forced") -> None:
        for candidate in candidates:
            self.forced.add(candidate.term)
            self._enter(candidate, action)

    def select(self, candidates: Sequence[Candidate], threshold: float) -> None:
        for each in (each for each in candidates if len(each.columns) > self.room):
            self.record.step("too large", each.term.name)
        candidates = [each for each in candidates if len(each.columns) <= self.room]
        pool, unspent = Pool(self.target, candidates), np.ones(len(candidates), bool)
        limit = len(self.model.columns) + self.room
        while True:
            small_enough = pool.widths <= limit - len(self.model.columns)
            best = pool.best(self.model, unspent & small_enough, threshold)
            if best is None:
                break
            unspent[best[0]] = False
            self._enter(candidates[best[0]], "entered", best[1])
            self._prune(threshold)
        if pool.best(self.model, unspent & ~small_enough, threshold):
            self.record.note(
                f"Selection for the {self.target.name} model stopped at the most terms that the "
                "data can carry. Further candidates would have entered."
            )
        # Leaving out a covariate risks bias, and keeping it only variance.
        for candidate in compress(candidates, unspent & (pool.widths >= self.model.df)):
            if candidate.term.main and len(self.model.columns) + len(candidate.columns) <= limit:
                self.force([candidate], "entered untested")

    def finish(self) -> Model:
        model = self.model
        try:
            return fit_model(self.target, model.columns, model.x, model.fit.coefficients)
        except Separated:  # so ill-conditioned that rounding hides the last digits
            return model

    def _supported(self, columns: list[t.Column], main: bool) -> list[t.Column]:
        kept = supported(self.target, columns, main)
        for column in (column for column in columns if column not in kept):
            self.record.step("unsupported", column.name)
        return kept

    def _enter(self, candidate: Candidate, action: str, test: Test | None = None) -> None:
        fitted = self._refit([*self.chosen, candidate])
        self.record.step(action if fitted else "barred", candidate.term.name, test)

    def _prune(self, threshold: float) -> None:
        while tests := self._weakest():
            worst, test = max(tests, key=lambda each: each[1].log_p)
            if test.p < threshold or not self._refit([c for c in self.chosen if c is not worst]):
                return
            self.record.step("removed", worst.term.name, test)

    def _weakest(self) -> list[tuple[Candidate, Test]]:
        """Wald tests of the terms that may leave: all of several columns, and the worst of one."""
        beta, covariance = self.model.fit.coefficients, self.model.covariance
        place = {column: j for j, column in enumerate(self.model.columns)}
        free = (each for each in self.chosen if each.term not in self.forced)
        held = [(each, [place[c] for c in each.columns if c in place]) for each in free]
        with np.errstate(divide="ignore", invalid="ignore"):
            strength = beta**2 / np.diag(covariance)
        single = sorted((h for h in held if len(h[1]) == 1), key=lambda h: strength[h[1][0]])
        tests = [
            (each, wald(beta[at], covariance[np.ix_(at, at)], self.model.df))
            for each, at in single[:1] + [h for h in held if len(h[1]) > 1]
        ]
        return [(each, test) for each, test in tests if not np.isnan(test.statistic)]

    def _refit(self, chosen: list[Candidate]) -> bool:
        """Move to these terms and their gaps' indicators, unless they separate the classes."""
        old, gaps = self.model, t.indicators((each.term for each in chosen), self.covariates)
        wanted = dict.fromkeys([t.INTERCEPT, *(c for each in chosen for c in each.columns)])
        wanted |= dict.fromkeys(column for column in gaps if column in self._usable_gaps)
        kept = [j for j, column in enumerate(old.columns) if column in wanted]
        held = set(old.columns)
        columns = [old.columns[j] for j in kept] + [c for c in wanted if c not in held]
        x = t.matrix(columns, len(old.x))
        information = bordered(old, kept, x[:, : len(kept)], x[:, len(kept) :])
        if not (keep := fits.independent(information, ALIASED)).all():
            columns, x = list(compress(columns, keep)), x[:, keep]
        # The first Newton step comes almost free. It is cut short, as nothing checks it.
        start = np.append(old.fit.coefficients[kept], np.zeros(len(keep) - len(kept)))[keep]
        step = np.linalg.solve(information[np.ix_(keep, keep)], old.score @ x)
        start += step / max(np.abs(step).max() / 2, 1)
        try:
            self.model = fit_model(self.target, columns, x, start, _TOLERANCE)
        except Separated:
            return False
        self.chosen = chosen
        return True
