"""Rows of a text file that have more or fewer cells than its header has names."""

from collections import Counter, defaultdict

import polars as pl

from fullsample.core.errors import InputError
from fullsample.readers import notes
from fullsample.readers.delimited import UNCLOSED
from fullsample.readers.table import Table, row_list

_SAMPLE = 1000


class RowLengths:
    """Takes a file's rows, all at once or part by part, and refuses those that lost or gained a
    cell, since their other values would be read under the wrong names.

    Some programs leave off the blanks that end a row, or add one, but they do so throughout.
    """

    def __init__(self, header: list[str]) -> None:
        self.columns = len(header)
        self.named = max(i for i, name in enumerate(header) if name) + 1
        self.counts = Counter[str]()
        self.first = defaultdict[str, list[pl.DataFrame]](list)
        self.writes_blanks = False

    def add(self, table: Table, widths: pl.Series) -> None:
        full = widths.is_between(self.named, self.columns)
        spill = table.cells[str(self.columns)].str.strip_chars().fill_null("") != ""
        kinds = {
            "unclosed": widths == UNCLOSED,
            "long": spill,
            "padded": widths > self.columns,
            "short": widths < self.named,
            "full": full,
        }
        for kind, at in kinds.items():
            if (room := _SAMPLE - self.counts[kind]) > 0 and at.any():
                rows = table.cells.with_columns(row=table.rows, width=widths)
                self.first[kind].append(rows[at.arg_true().head(room)])
            self.counts[kind] += int(at.sum())
        if not self.writes_blanks:
            closing = table.cells[str(self.named - 1)].filter(full)
            self.writes_blanks = closing.has_nulls() or (closing.str.strip_chars() == "").any()

    def judge(self, table: Table, open_end: int | None) -> None:
        """`open_end` is the number of the file's last row, if no line break follows it."""
        mark, short = repr(table.separator), self.counts["short"]

        def fault(kind: str, problem: str) -> InputError:
            rows = row_list(self._rows(kind)["row"], self.counts[kind])
            return InputError(f"{table.name}, {rows}: {problem}")

        if self.counts["unclosed"]:
            raise fault("unclosed", "a quotation mark is not closed where its cell ends. Mend it.")
        if self.counts["long"] or (self.counts["padded"] and self.writes_blanks):
            raise fault(
                "long" if self.counts["long"] else "padded",
                "more cells than the header has names. Put quotes round any value that holds "
                f"{mark}.",
            )
        if not short:
            return
        if short == 1 and self._rows("short")["row"][0] == open_end:
            raise fault("short", "the file ends inside this row, so it was cut off. Get it again.")
        if self.writes_blanks or short < min(3, self.counts["full"]) or self._are_shifted():
            raise fault(
                "short",
                "fewer cells than the header has names. Put back what is lost, or write a blank "
                f"as nothing between its {mark} marks.",
            )
        table.note(notes.SHORT_ROWS, short)

    def _rows(self, kind: str) -> pl.DataFrame:
        return pl.concat(self.first[kind])

    def _are_shifted(self) -> bool:
        """Whether most short rows end in a value shaped like the next column's, not its own."""
        if self.counts["full"] < 10:
            return False
        short, full, shifted = self._rows("short"), self._rows("full"), 0
        for (width,), rows in short.group_by("width"):
            own, following = (set(_shapes(full[str(i)])) for i in (width - 1, width))
            shifted += sum(shape in following - own for shape in _shapes(rows[str(width - 1)]))
        return 2 * shifted > len(short)


def _shapes(cells: pl.Series) -> pl.Series:
    text = cells.fill_null("").str.strip_chars()
    return text.str.replace_all(r"\d[\d.]*", "9").str.replace_all(r"\pL[\pL ]*", "a")
