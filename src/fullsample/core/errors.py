"""Faults that a user can mend. A message names the place and the remedy, never a person's value."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


class FullsampleError(Exception):
    """One or more faults, each a sentence that says what is wrong and what to do."""

    exit_status = 1

    def __str__(self) -> str:
        if len(self.args) == 1:
            return str(self.args[0])
        return "\n".join([f"{len(self.args)} faults:", *(f"- {fault}" for fault in self.args)])


class SettingsError(FullsampleError):
    """A wrong call or wave file."""

    exit_status = 2


class InputError(FullsampleError):
    """An input that cannot be used."""

    exit_status = 3


class CheckError(FullsampleError):
    """A check on the inputs failed."""

    exit_status = 4
    table: "pl.DataFrame | None" = None
    """The `checks` table, with every verdict."""


class VerificationError(FullsampleError):
    """A stored version is not what its manifest says."""

    exit_status = 5


class Faults:
    """Gathers the faults of several inputs, so that the user sees them all in one pass."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, fault: str) -> None:
        self.found.append(fault)

    @contextmanager
    def gather(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found.extend(error.args)

    def raise_any(self) -> None:
        if self.found:
            raise InputError(*dict.fromkeys(self.found))
