"""The sizes past which an input is refused."""

from fullsample.core.errors import InputError

BYTES = 2_000_000_000
"""Of a file that is read whole, once unpacked. Streamed registers have no limit."""
COLUMNS = 20_000
SHEET_CELLS = 100_000_000
"""Rows times columns of a worksheet."""
TITLE_ROWS = 100
"""How far down a file the header may be."""
ROW_LENGTH = 20_000_000
"""Characters in one row of a text file."""
LEVELS = 10_000
"""Of a category. Ids, strata and clusters have no limit."""
CELLS = 200_000
"""The product of the numbers of levels of the [cells] variables."""


def check_size(name: str, size: int) -> None:
    if size > BYTES:
        raise InputError(
            f"{name} is larger than the limit of {BYTES / 1e9:g} GB. Save it as Parquet, or with "
            "only the columns that the wave uses."
        )


def check_columns(name: str, columns: int) -> None:
    if columns > COLUMNS:
        raise InputError(
            f"{name} has more than the limit of {COLUMNS:,} columns. Save only those that the "
            "wave uses."
        )
