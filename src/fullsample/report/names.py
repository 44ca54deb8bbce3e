"""What readers call the survey's columns, their levels and their groups."""

from collections.abc import Iterable

from fullsample.core.domain import Domain
from fullsample.core.text import listed
from fullsample.core.view import View


class Names:
    """Remembers its answers, since many rows ask the same."""

    def __init__(self, view: View) -> None:
        self._view, self._columns = view, dict[str, str]()

    def column(self, column: str) -> str:
        """Its label, or else its name as words: `Age group`."""
        if column not in self._columns:
            label = self._view.label(column)
            self._columns[column] = as_words(column) if label == column else label
        return self._columns[column]

    def level(self, column: str, level: str) -> str:
        return self._view.level_label(column, level)

    def domain(self, domain: Domain) -> str:
        """Such as `Everyone`, or `Sex: Male, Age group: 16-24`."""
        parts = (f"{self.column(c)}: {self.level(c, level)}" for c, level in domain.levels)
        return ", ".join(parts) or "Everyone"

    def base(self, variable: str) -> str:
        """Who was asked a question, and so is in its figures if they answered."""
        question = self._view.wave.indicator(variable)
        conditions = [f"{self.column(c)}: {self._any_of(c, own)}" for c, own in question.among]
        who = (
            f"those who answered, among {'; '.join(conditions)}"
            if conditions
            else "all who answered"
        )
        if question.weight:
            who += f", in a sub-sample with its own weight ({self.column(question.weight)})"
        return who

    def _any_of(self, column: str, levels: Iterable[str]) -> str:
        return listed((self.level(column, each) for each in levels), "or")


def as_words(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]
