import numpy as np
import polars as pl
import pytest

from fullsample import InputError
from fullsample.core.database import Database
from tests.event_graphs.helpers import analyse

_RNG = np.random.default_rng(0)
VAST = pl.DataFrame({f"v{i}": _RNG.choice(["a", "b", "c"], 12_000) for i in range(12)})


def test_a_vast_tree_is_refused_before_its_paths_are_counted(monkeypatch):
    monkeypatch.delattr(Database, "frame")
    with pytest.raises(InputError, match="past the limit"):
        analyse(VAST)


def test_rows_of_nobody_do_not_count_towards_the_limit():
    tables = analyse(VAST.with_columns(count=(pl.int_range(pl.len()) < 10).cast(pl.Int64)))
    assert tables["event_graphs"]["people"].item() == 10
