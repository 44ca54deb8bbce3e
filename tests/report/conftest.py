import pytest

from fullsample.disclosure.policy import Policy
from fullsample.publishing.publish import SignOff, release
from fullsample.store import Store
from tests.release.waves import UNITS, people, store_version, wave

LABELS = [
    "<script>alert(1)</script>",
    "=1+1",
    "a'b\"c",
    "../x",
    "{=1+1}",
    "[a](b)",
    "東京",
    "W" * 90,
]


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A version and its release, with every kind of result and with labels that mean something."""
    folder = tmp_path_factory.mktemp("awkward")
    survey = people(2500, areas=LABELS, skew=0.6)
    survey = survey.with_columns(people(2500, 1, LABELS, 0.8)["area"].alias("=kind"))
    units = UNITS | {
        "label": "<i>Drink</i>",
        "unit": "<img src=x onerror=alert(1)>",
        "within": ["sex"],
        "calls": "calls",
        "quantiles": [0.5],
        "totals": True,
        "standardise": "area",
        "custom": [{"name": label, "shifts": [{"delta": 2}]} for label in LABELS[:3]],
        "tipping": [{"threshold": 16}, {"threshold": 16, "where": {"area": LABELS[-1]}}],
        "compare": [{"where": {"area": LABELS[0]}, "reference": {"area": LABELS[1]}}],
        "association": [{"terms": ["area"]}],
    }
    graph = {"name": "../<script>x", "variables": ["sex", "smokes", "harm"]}
    given = wave(
        survey,
        units,
        {"variable": "=kind", "kind": "category"},
        {"variable": "smokes", "kind": "binary", "yes": ["Daily"]},
        event_graph=[graph],
    )
    given["survey"]["design_weight"] = "weight"
    store = Store(folder / "results")
    version = store_version(store, given)
    digest = release(store, version, folder / "out", Policy(), SignOff())["content_hash"]
    release(store, version, folder / "out", Policy(), SignOff("[Ann](<script>)", digest))
    return {"stored": version.path, "released": folder / "out"}
