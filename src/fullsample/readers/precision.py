"""The number that was typed, where storing it has changed its last digits."""

import numpy as np
import polars as pl

_TRANSPORT_ZERO = 16.0**-65
"""What some programs make of a zero in a SAS transport file."""


def as_typed(numbers: pl.Series) -> pl.Series:
    """Float64, with single precision undone: 0.10000000149011612 is 0.1, in whatever type."""
    if numbers.dtype == pl.Float32:
        return numbers.cast(pl.String).cast(pl.Float64)
    values = numbers.filter(numbers != numbers.floor()).to_numpy()
    suspects = np.unique(values[_were_single(values) | _were_zero(values)]).tolist()
    changed = {old: new for old in suspects if (new := one_as_typed(old)) != old}
    return numbers.alias("").replace(changed).alias(numbers.name) if changed else numbers


def one_as_typed(number: float) -> float:
    """Single precision holds any six digits, so a longer number is left as it is."""
    short = float(f"{number:.6g}")
    if _were_zero(np.float64(number)):
        return 0.0
    fits = short != number and _were_single(np.float64(number))
    return short if fits and np.float32(short) == np.float32(number) else number


def _were_single(values: np.ndarray | np.float64) -> np.ndarray:
    """Fractions that single precision holds, to the 15 digits that programs write."""
    with np.errstate(over="ignore", invalid="ignore"):
        close = np.abs(values.astype(np.float32) - values) <= 1e-14 * np.abs(values)
        return np.asarray(close & (values != np.floor(values)))


def _were_zero(values: np.ndarray | np.float64) -> np.ndarray:
    return np.asarray(abs(values - _TRANSPORT_ZERO) < _TRANSPORT_ZERO / 100)


def untruncated(numbers: pl.Series, size: int) -> pl.Series:
    """SAS cuts a number to its column's `size` in bytes, which makes 99.9 into 99.89996."""
    bits = 8 * size - 12
    short = numbers.round_sig_figs(max(1, int(bits * np.log10(2)) - 1))
    cut = (numbers != numbers.floor()) & ((short - numbers).abs() <= numbers.abs() * 2.0**-bits)
    return short.zip_with(cut.fill_null(False), numbers)
