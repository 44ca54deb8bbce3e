"""What the flow and the store ask of every method, tried on each example wave."""

import pickle
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

from fullsample import pipeline
from fullsample.core.loading import validate
from fullsample.wave import Wave, load_wave
from tests.pins.examples import FOLDERS, ROOT

WAVES = [ROOT / "data" / name / "wave.toml" for name in sorted(FOLDERS)]


def sent(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("file", WAVES, ids=lambda file: file.parent.name)
def test_stored_settings_and_work_sent_to_a_cluster_give_the_same_tables(file):
    wave = load_wave(file)
    stored = validate(Wave, wave.model_dump(mode="json", by_alias=True), "stored", Path())
    study, parts = sent(pipeline.prepare(stored, checks=False)), []
    with pipeline.blas().limit(limits=1):
        for plan in sent(pipeline.plans(study)):
            batches = [sent(batch()) for batch in plan.batches]
            shared = plan.gather(batches) if batches else None
            parts += [sent(estimate(sent(shared))) for estimate in plan.estimates.values()]
    tables, expected = pipeline.results(study, parts), pipeline.analyse(wave, checks=False)
    assert tables.keys() == expected.keys()
    for name, table in tables.items():
        assert_frame_equal(table, expected[name], check_exact=True)
