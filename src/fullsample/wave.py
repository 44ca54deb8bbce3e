"""The whole wave file, and the one list of methods. Importing it loads no numerical library."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from fullsample.core.loading import read_toml, validate
from fullsample.core.wave import BaseWave
from fullsample.methods.correction.settings import Correct
from fullsample.methods.event_graphs.settings import EventGraph
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.linkage.settings import Linkage
from fullsample.methods.records.settings import Records
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.validation.settings import Validation


class Wave(BaseWave):
    """One survey wave: its files, and what to compute from them."""

    # The methods, in the order of their steps and of the report.
    correct: tuple[Correct, ...] = ()
    validation: Validation | None = None
    linkage: Linkage | None = None
    records: Records | None = None
    selection_bias: tuple[SelectionBias, ...] = ()
    item_nonresponse: tuple[ItemNonresponse, ...] = ()
    event_graph: tuple[EventGraph, ...] = ()


def load_wave(wave: str | PathLike[str] | Mapping[str, Any]) -> Wave:
    """The settings of a wave file, or of a dict of its shape. Raises SettingsError."""
    if isinstance(wave, Mapping):
        return validate(Wave, wave, "The wave", Path())
    path = Path(wave)
    return validate(Wave, {"name": path.stem, **read_toml(path)}, str(path), path.parent)
