"""The quick reading of an SPSS file's numbers gives what pyreadstat gives."""

import numpy as np
import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

from fullsample.core.sources import Layout
from fullsample.readers import read, spss_numbers, statistical
from fullsample.readers.meaning import Recode


def write(path, seed, **options):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(1, 400), {}
    for place in range(rng.integers(1, 25)):
        values = [
            rng.integers(-120, 170, rows).astype(float),
            rng.normal(size=rows) * 10.0 ** rng.integers(-5, 15),
            np.frombuffer(b"\xfd" * 7 + b"\x3f").repeat(rows),  # Its bytes look like codes.
            np.array(["é" * n for n in rng.integers(0, rng.choice([2, 9, 300]), rows)]),
        ][rng.integers(4) if place else 0]
        columns[f"a_long_name_{place}"] = pl.Series(values).set(
            pl.Series(rng.random(rows) < 0.2), None
        )
    pyreadstat.write_sav(
        pl.DataFrame(columns),
        path,
        column_labels={name: "x" * int(rng.integers(9)) for name in columns},
        variable_value_labels={"a_long_name_0": {n: "y" * n for n in range(1, 18)}},
        missing_ranges={"a_long_name_0": [{"lo": -9, "hi": -1}, 99]},
        note="A comment",
        **options,
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("options", [{}, {"row_compress": True}])
def test_it_is_the_librarys_table(tmp_path, monkeypatch, seed, options):
    write(path := tmp_path / "a.sav", seed, **options)
    monkeypatch.setattr(spss_numbers, "_CHUNK", [8, 200, 4096][seed % 3])
    meta = pyreadstat.read_sav(path, metadataonly=True, output_format="dict")[1]
    assert statistical._numbers(path, meta, meta.column_names)
    quick = statistical.read_statistical(path, Layout(), None)
    monkeypatch.setattr(statistical, "spss_numbers", lambda *_: None)
    slow = statistical.read_statistical(path, Layout(), None)
    assert_frame_equal(quick.cells, slow.cells, check_exact=True)
    assert quick.codebooks == slow.codebooks


@pytest.mark.parametrize("options", [{}, {"row_compress": True}])
def test_a_file_that_is_cut_short_is_refused(tmp_path, refusal, options):
    write(path := tmp_path / "a.sav", 1, **options)
    path.write_bytes(path.read_bytes()[:-200])
    assert "cannot be read" in refusal(read, path, Layout(), {"a_long_name_0": "number"})


@pytest.mark.parametrize("seed", range(5))
def test_codes_among_stored_numbers_mean_what_they_do_as_text(monkeypatch, seed):
    values = np.random.default_rng(seed).choice([-9, -1, 0, 0.1, 2.5, 99.9, 1e6, np.nan], 50)
    frame = pl.DataFrame({"x": values}).cast(pl.Float32 if seed % 2 else pl.Float64)
    layout = Layout(missing={"*": [-9], "x": ["99.9"]}, recode={"x": {"-1": 0, "1000000": ""}})
    quick = read(frame, layout, {"x": "number"})
    monkeypatch.setattr(Recode, "as_numbers", lambda _: None)
    assert_frame_equal(quick, read(frame, layout, {"x": "number"}), check_exact=True)
    assert set(quick["x"]) == {None, 0, 0.1, 2.5}
