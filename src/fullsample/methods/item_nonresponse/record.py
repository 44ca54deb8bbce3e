"""What happened while a model was built."""

from dataclasses import dataclass, field

from fullsample.core.tables import Note
from fullsample.stats.regression import Test


@dataclass(frozen=True)
class Step:
    action: str
    term: str
    test: Test | None = None


@dataclass
class Record:
    variable: str
    steps: list[Step] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def step(self, action: str, term: str, test: Test | None = None) -> None:
        self.steps.append(Step(action, term, test))

    def note(self, text: str, count: int | None = None) -> None:
        self.notes.append(Note(self.variable, text, count=count))

    def warn(self, text: str, count: int | None = None) -> None:
        self.notes.append(Note(self.variable, text, "warning", count))
