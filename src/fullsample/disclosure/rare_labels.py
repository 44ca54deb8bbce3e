"""Labels are data: one that few people hold may be a name typed into the wrong column."""

import polars as pl

from fullsample.core.labels import fold
from fullsample.core.view import Row, View
from fullsample.disclosure.basis import BASIS, PERSON
from fullsample.disclosure.candidates import Candidate
from fullsample.readers.margins.stored import stored_margins


class RareLabels:
    """Knows which labels enough people hold, among the participants or in the population."""

    def __init__(self, view: View, threshold: int) -> None:
        self._view, self._common, self._seen = view, set[tuple[str, str]](), set[str]()
        for name in (BASIS, "population"):
            table = view.tables.get(name, pl.DataFrame())
            people = (
                table["count"]
                if name == "population" and len(table)
                else pl.ones(len(table), eager=True)
            )
            for column in (each for each in table if each.name != PERSON):
                if column.dtype != pl.String and column.n_unique() > 500:
                    continue
                held = pl.DataFrame(
                    {"label": column.cast(pl.String), "people": people}
                ).drop_nulls()
                for label, count in held.group_by("label").sum().rows():
                    if column.dtype == pl.String:
                        self._seen.add(fold(label))
                    if count >= threshold:
                        self._common.add((column.name, fold(label)))
        for margin in stored_margins(view):  # A published table may have bands of its own.
            for domain, count in zip(margin.domains, margin.people, strict=True):
                if count >= threshold:
                    self._common.update((name, fold(label)) for name, label in domain.levels)
        self._yes_or_no = {
            (each.column, side) for each in view.wave.indicators() if each.yes for side in "01"
        }
        self._rare = self._seen - {label for _, label in self._common}

    def rows_to_keep(self, candidate: Candidate) -> list[int]:
        """The rows that name no rare label. Notes name none, and settings are the user's own."""
        if not (candidate.rule.figures or candidate.rule.counts) or "note" in candidate.rule.labels:
            return list(range(len(candidate.table)))
        return [n for n, row in enumerate(candidate.rows) if not self._names_one(row, candidate)]

    def _names_one(self, row: Row, candidate: Candidate) -> bool:
        glossary = self._view.glossary
        for column in candidate.rule.labels:
            text = row.get(column)
            if not isinstance(text, str) or column == "variable":
                continue
            if domain := glossary.find_domain(text):
                pairs = {(name, fold(label)) for name, label in domain.levels}
                if column not in ("domain", "reference", "measure"):  # Such as a model's term.
                    pairs = {pair for pair in pairs if pair[1] in self._rare}
                if pairs - self._common - self._yes_or_no:
                    return True
            elif statistic := glossary.find_statistic(row.get("variable"), text):
                if statistic.level is not None and fold(statistic.level) in self._rare:
                    return True
            elif self._rare and self._in_text(text):
                return True
        return False

    def _in_text(self, text: str) -> bool:
        """A level by itself, or in a term such as `sex=male:age`."""
        folded = fold(text)
        terms = f"{text.casefold()}:"
        return folded in self._rare or ("=" in text and any(f"={x}:" in terms for x in self._rare))
