"""The accessible workbook: a cover, contents, notes, and one table to a sheet."""

import warnings
from collections.abc import Mapping, Sequence
from io import BytesIO

import gptables
import pandas as pd

from fullsample.core.view import MARKERS

Cells = Sequence[Sequence[str | float]]
"""A table's headings, then its rows."""


class _Outline(gptables.GPTable):  # type: ignore[misc]
    """A table as long as `rows`. gptables is slow by the cell, so it gets one stand-in row."""

    def __init__(self, head: Sequence[str | float], rows: Cells, **options: str) -> None:
        self._length = len(rows)
        widest = [
            _stand_in(max((v for v in column if isinstance(v, str)), key=len, default=""))
            for column in zip(*rows, strict=True)
        ]
        super().__init__(pd.DataFrame([widest], columns=head), **options)

    def _set_data_range(self) -> None:
        super()._set_data_range()
        self.data_range[2] += self._length - 1


def workbook(
    title: str, intro: list[str], about: list[str], tables: Mapping[str, tuple[str, Cells]]
) -> bytes:
    """`tables` gives each sheet's title and cells. `about` also fills the sheet of notes."""
    notes: Cells = [["Note number", "Note text"], *enumerate(about, 1)]
    every = {"Notes": ("Notes", notes), **tables}
    sheets = {
        label[:31]: _Outline(
            head,
            rows,
            table_name=f"table_{place}",
            title=heading,
            instructions="This worksheet contains one table. The Notes sheet explains any marker.",
        )
        for place, (label, (heading, (head, *rows))) in enumerate(every.items())
    }
    cover = gptables.Cover(title, [_stand_in(line) for line in intro], about)
    with warnings.catch_warnings(action="ignore"):  # It calls on options that pandas deprecates.
        book = gptables.produce_workbook(
            file := BytesIO(), sheets, cover=cover, workbook_options={"in_memory": True}
        )
    style = book.add_format(book.theme.cover_text_format)
    for place, line in enumerate(intro, 2):
        book.get_worksheet_by_name("Cover").write_string(place, 0, line, style)
    left, right = (
        book.add_format(book.theme.data_format | {"align": a}) for a in ("left", "right")
    )
    for (label, table), (_, (_, *rows)) in zip(sheets.items(), every.values(), strict=True):
        sheet = book.get_worksheet_by_name(label)
        sheet.freeze_panes(top := table.data_range[0] + 1, 0)
        for place, row in enumerate(rows, top):
            for column, value in enumerate(row):
                if not isinstance(value, str):
                    sheet.write_number(place, column, value, right)
                else:
                    sheet.write_string(place, column, value, right if value in MARKERS else left)
    book.close()
    return file.getvalue()


def _stand_in(text: str) -> str:
    """Text of the same width, for gptables to lay out. We write the real text over it.

    gptables would turn `[a](b)` into a link and `{=a}` into a formula, and it refuses a label with
    no Latin letter or digit.
    """
    return "n" * min(max(len(text) + 1, 10), 70)
