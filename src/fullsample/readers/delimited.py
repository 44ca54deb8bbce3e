"""The syntax of CSV: text into cells, with the number of cells that each row really has.

A quotation mark opens a quoted cell only at the cell's start. Elsewhere it is text, as in 5'10".
"""

import re

import numpy as np
import polars as pl

WIDTH = "width"
"""The column that counts each row's cells."""
UNCLOSED = 0
"""The width of a row in which a quoted cell is not closed where the cell ends."""
_MOST_SPILT = 64
_OPENED = '"(?:[^"]|"")*'


def split(text: str, separator: str, columns: int | None, last: bool) -> tuple[pl.DataFrame, str]:
    """The rows of text that ends in a line break, and its end if that lies inside a quoted cell.

    Cells are in "0", "1", ..., and one more column holds what spills over `columns`. Where the
    text is the `last` of its file, nothing is left over.
    """
    text, unclosed, rest = _strict(text, separator, last) if '"' in text else (text, [], "")
    data = text.encode()
    widths = _widths(data, separator)
    columns = int(widths.max(initial=1)) if columns is None else columns
    names = list(map(str, range(widths.max(initial=0).clip(columns + 1, columns + _MOST_SPILT))))
    cells = pl.read_csv(
        f"{separator.join(names)}\n".encode() + data,
        separator=separator,
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    widths[unclosed] = UNCLOSED
    spilt = [pl.col(name).str.strip_chars().replace("", None) for name in names[columns:]]
    spill = pl.coalesce(spilt) if len(spilt) > 1 else pl.col(names[-1])
    return cells.select(*names[:columns], spill, pl.Series(WIDTH, widths)), rest


def _strict(text: str, separator: str, last: bool) -> tuple[str, list[int], str]:
    """The text with quotes only round whole cells, its unclosed rows, and what is left over."""
    mark = rf"\x{ord(separator):02x}"
    strict = rf'\A(?:(?:{_OPENED}"|[^"{mark}\n]*)[{mark}\n])*\z'
    whole = pl.Series("row", [text])
    if whole.str.contains(strict).item():
        return text, [], ""
    cell = rf'(?: *{_OPENED}" *| *[^ "{mark}\n][^{mark}\n]*| *)'
    row, unfinished = rf"(?:{cell}{mark})*{cell}\n", rf"(?:{cell}{mark})* *{_OPENED}\z"
    ways = [row, r"[^\n]*\n"] if last else [row, unfinished, r"[^\n]*\n"]
    rows, rest = whole.str.extract_all("|".join(ways)).explode(), ""
    if not last and rows.tail(1).str.contains(rf"\A{unfinished}").item():
        rows, rest = rows.head(-1), rows[-1]

    odd = (~rows.str.contains(strict)).arg_true()
    sound = rows.gather(odd).str.contains(rf"\A{row}\z")
    each = pl.element().str.head(-1).str.strip_chars(" ")
    quoted = pl.format('"{}"', each.str.replace_all('"', '""', literal=True))
    # An unclosed row may yet be a footnote, so it keeps its first cell, and the rest as another.
    for at, cells, mended in (
        (odd.filter(sound), rf"{cell}[{mark}\n]", each.str.starts_with('"')),
        (odd.filter(~sound), rf'\A[^"{mark}\n]*{mark}|[^\n]*\n', pl.lit(False)),
    ):
        if len(at):
            found = rows.gather(at).str.extract_all(cells)
            found = found.list.eval(pl.when(mended).then(each).otherwise(quoted))
            rows.scatter(at, found.list.join(separator) + "\n")
    return rows.str.join().item(), odd.filter(~sound).to_list(), rest


def _widths(data: bytes, separator: str) -> np.ndarray:
    """The cells in each row, from the separators and line breaks that are outside quotes."""
    marks = data.translate(None, bytes(set(range(256)) - set(f'{separator}\n"'.encode())))
    marks = re.sub(b'"[^"]*"', b"", marks.replace(b'""', b""))
    return np.diff(np.flatnonzero(np.frombuffer(marks, np.uint8) == ord("\n")), prepend=-1)
