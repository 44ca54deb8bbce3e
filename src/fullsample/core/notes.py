"""Fallbacks and caveats. A note is a code with fields, and is put into words only when written.

So a release can word it again without whatever came from the data, however the text is phrased.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from fullsample.core import roles
from fullsample.core.domain import Domain
from fullsample.core.glossary import ReleasedNote, glossary_table, note_entry
from fullsample.core.table_spec import TableSpec
from fullsample.core.tables import Tables

UNNAMED = "[group not named]"
"""Stands in a release for a group that a note names: being named says that it is small or odd."""


@dataclass(frozen=True)
class FromData:
    """Text that names groups or levels found in the data, such as a model's term."""

    text: str


Field = str | float | Domain | tuple[Domain, ...] | FromData
"""Plain text and numbers are released, so they must come from the settings or be our own words."""


@dataclass(frozen=True)
class NoteCode:
    """One kind of note. Call it to make a note of that kind."""

    name: str
    template: str
    """Its wording, with a `{field}` for each field."""
    level: Literal["info", "warning"] = "info"
    """A warning says when not to trust a result."""
    released: str | None = None
    """Another template for a release, where masking the fields would still say too much."""

    def __call__(
        self,
        subject: str,
        /,
        *,
        count: int | None = None,
        of: Domain | None = None,
        **fields: Field,
    ) -> Note:
        """`subject` is a variable, section or file, and `of` the domain whose answers are meant.

        A number of people goes in `count`, never in a field, so that a release can withhold it.
        """
        return Note(self, subject, tuple(fields.items()), count, of)


@dataclass(frozen=True)
class Note:
    code: NoteCode
    subject: str
    fields: tuple[tuple[str, Field], ...] = ()
    count: int | None = None
    domain: Domain | None = None

    @property
    def full_subject(self) -> str:
        return f"{self.subject} ({self.domain.name})" if self.domain else self.subject

    @property
    def text(self) -> str:
        return self.code.template.format_map({name: _shown(v) for name, v in self.fields})

    @property
    def released_text(self) -> str:
        template = self.code.released or self.code.template
        return template.format_map({name: _masked(value) for name, value in self.fields})


def _shown(value: Field) -> str | float:
    if isinstance(value, Domain):
        return value.name
    if isinstance(value, tuple):
        return "; ".join(domain.name for domain in value)
    return value.text if isinstance(value, FromData) else value


def _masked(value: Field) -> str | float:
    if isinstance(value, Domain):
        return UNNAMED if value.levels else value.name
    if isinstance(value, tuple):
        return "; ".join(dict.fromkeys(str(_masked(domain)) for domain in value))
    return UNNAMED if isinstance(value, FromData) else value


NOTES = TableSpec(
    "notes",
    "Fallbacks and warnings",
    {
        "method": roles.label(),
        "subject": roles.label(),
        "level": roles.label(),
        "note": roles.label(),
        "count": roles.count(),
    },
)


def notes_table(method: str, notes: Iterable[Note]) -> Tables:
    """The `notes` table, each note once, and its glossary."""
    rows: dict[tuple[object, ...], Mapping[str, object]] = {}
    entries = []
    for note in notes:
        subject, text = note.full_subject, note.text
        row = {"subject": subject, "level": note.code.level, "note": text, "count": note.count}
        rows[tuple(row.values())] = row
        domain = note.domain.name if note.domain else None
        released = ReleasedNote(note.code.name, note.released_text, note.subject, domain)
        entries.append(note_entry(subject, text, released))
    return NOTES.from_rows(rows.values(), method=method) | glossary_table(entries)
