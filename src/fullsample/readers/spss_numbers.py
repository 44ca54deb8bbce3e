"""The numbers of an SPSS file, as arrays.

pyreadstat makes a Python object of every cell, which is most of a large survey's run. It still
reads the dictionary and all text, and the whole of any file that is not plainly laid out. The
layout is in GNU PSPP's developer's guide, under "System File Format".
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

import numpy as np

from fullsample.stats.types import Floats

_CHUNK = 2**21
"""Bytes read at once."""
_PADDING, _END, _LITERAL, _NO_VALUE = 0, 252, 253, 255
_LARGEST = float(np.finfo(float).max)


@dataclass
class _Dictionary:
    compressed: int
    rows: int
    bias: float
    width: int = 0
    """Of a row, in cells of 8 bytes."""
    numeric: list[int] = field(default_factory=list)
    """The cell of each numeric column."""
    no_value: tuple[float, ...] = (-_LARGEST, _LARGEST, float(np.nextafter(-_LARGEST, 0)))


def spss_numbers(path: Path, wanted: Sequence[int], of: int) -> list[Floats] | None:
    """The `wanted` among a file's `of` numeric columns, with NaN for no value and declared missing
    codes as they are. None if the file is zipped, big-endian or in any way not as expected."""
    with path.open("rb") as file:
        try:
            about = _dictionary(file)
        except (struct.error, ValueError, OSError):
            return None
        if about is None or len(about.numeric) != of or not about.width:
            return None
        if not 0 < about.rows * about.width <= path.stat().st_size:
            return None
        cells = [about.numeric[each] for each in wanted]
        found, done = np.empty((len(cells), about.rows)), 0
        left: Floats = np.empty(0)
        for part in _unpacked(file, about.bias) if about.compressed else _chunks(file, about.width):
            part = np.concatenate([left, part]) if len(left) else part
            rows = min(len(part) // about.width, about.rows - done)
            whole, left = np.split(part, [rows * about.width])
            found[:, done : done + rows] = whole.reshape(rows, about.width)[:, cells].T
            if (done := done + rows) == about.rows:
                break
        else:
            return None
    for column in found:
        column[np.isin(column, about.no_value)] = np.nan
    return list(found)


def _dictionary(file: BufferedReader) -> _Dictionary | None:
    """Reads up to the first row."""

    def take(form: str) -> tuple[int, ...]:
        return struct.unpack(f"<{form}", file.read(struct.calcsize(f"<{form}")))

    def skip(size: int, multiple: int = 1) -> None:
        if size < 0:
            raise ValueError
        file.seek(size + -size % multiple, 1)

    order, compressed, rows, bias = take("64xi4xi4xid84x")
    if order not in (2, 3) or compressed not in (0, 1):
        return None
    about = _Dictionary(compressed, rows, bias)
    while (record := take("i")[0]) != 999:
        if record == 2:  # A variable, or eight more bytes of a text.
            length, has_label, missing_codes = take("3i16x")
            skip(take("i")[0] if has_label else 0, 4)
            skip(8 * abs(missing_codes))
            about.numeric += [about.width] * (length == 0)
            about.width += 1
        elif record == 3:  # Value labels.
            for _ in range(take("i")[0]):
                length = take("8xB")[0]
                skip(length + -(length + 1) % 8)
        elif record in (4, 6):  # The variables that have those labels; lines of comment.
            skip(take("i")[0] * (4 if record == 4 else 80))
        elif record == 7:
            kind, size, count = take("3i")
            if (kind, size, count) == (4, 8, 3):
                about.no_value = take("3d")
            else:
                skip(size * count)
        else:
            return None
    skip(4)
    return about


def _chunks(file: BufferedReader, width: int = 1) -> Iterator[Floats]:
    """Whole rows of this width. Each chunk overwrites the last."""
    cells = np.empty(max(_CHUNK // 8 // width, 1) * width, "<f8")
    while size := file.readinto(cells.data):
        yield cells[: size // 8]


def _unpacked(file: BufferedReader, bias: float) -> Iterator[Floats]:
    """Each block is eight one-byte codes, then the cells of those that say `_LITERAL`."""
    meant, left = np.arange(256.0) - bias, np.empty(0)
    meant[_NO_VALUE - 1 :] = np.nan  # Spaces are text.
    for chunk in _chunks(file):
        words = np.concatenate([left, chunk])
        sizes = (1 + np.bitwise_count((words.view(np.uint8) == _LITERAL).view(np.uint64))).tobytes()
        starts, at, last = [], 0, len(words)
        while at < last:
            starts.append(at)
            at += sizes[at]
        words, left = np.split(words, [starts.pop() if at > last else at])
        is_codes = np.zeros(len(words), bool)
        is_codes[starts] = True
        codes = words[is_codes].view(np.uint8)
        codes = codes[codes != _PADDING]
        cells = meant[codes]
        cells[codes == _LITERAL] = words[~is_codes]
        if len(ends := np.flatnonzero(codes == _END)):
            yield cells[: ends[0]]
            return
        yield cells
