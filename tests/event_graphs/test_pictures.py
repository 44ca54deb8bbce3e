from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from fullsample import pipeline
from fullsample.core.view import View
from fullsample.methods.event_graphs import report
from fullsample.methods.event_graphs.pictures.canvas import width
from fullsample.wave import load_wave
from tests.event_graphs.helpers import (
    EITHER_REPLY,
    NON_PARTICIPATION,
    REMINDERS,
    TAKES_PART,
    TWO_PHASES,
    binary,
    wave,
)
from tests.support.event_trees import simulate

EXAMPLE = Path(__file__).parents[2] / "data/event_graphs/wave.toml"
LONG = "Did not answer the door on any of the four visits made in the evening"
WAVES = {
    "example": EXAMPLE,
    "asymmetric": wave(TWO_PHASES, outcome=EITHER_REPLY),
    "stubs": wave(NON_PARTICIPATION, outcome={"disease": "case"}),
    "no outcome": wave(NON_PARTICIPATION),
    "long labels": wave(
        REMINDERS.with_columns(pl.col("mode", "reminder") + f" {LONG}").rename({"mode": LONG}),
        outcome=TAKES_PART,
    ),
    "crowded": wave(simulate(117, seed=1), outcome=TAKES_PART),
    "one person": wave(pl.DataFrame({"x": ["a"]}), outcome={"x": "a"}),
}


def view_of(given):
    return View.of(wave := load_wave(given), pipeline.analyse(wave, checks=False))


def texts(svg):
    """Each text with its box: left, top, right and bottom."""
    for text in ElementTree.fromstring(svg).iterfind(".//{*}text"):
        size, y = float(text.get("font-size", 12)), float(text.get("y"))
        across = width([text.text]) * size / 12
        left = float(text.get("x")) - across * {"middle": 0.5, "end": 1}.get(
            text.get("text-anchor"), 0
        )
        yield text.text, (left, y - 0.75 * size, left + across, y + 0.2 * size)


@pytest.mark.parametrize("name", WAVES)
def test_no_text_overlaps_or_leaves_the_picture(name):
    view = view_of(WAVES[name])
    pictures = {file: svg for file, svg in report.files(view).items() if file.endswith(".svg")}
    assert len(pictures) >= 2
    assert all(section.blocks for section in report.sections(view))
    for file, svg in pictures.items():
        root, found = ElementTree.fromstring(svg), list(texts(svg))
        for _, (left, top, right, bottom) in found:
            assert min(left, top) >= 0, file
            assert right <= float(root.get("width")) and bottom <= float(root.get("height")), file
        for (one, a), (other, b) in combinations(found, 2):
            apart = a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
            assert apart, (file, one, other)


def test_height_follows_the_share():
    view = view_of(WAVES["crowded"])
    files, positions = report.files(view), view.rows("event_positions")
    tops = {text: box[1] for text, box in texts(files["g-graph.svg"])}
    for upper, lower in pairwise(positions):
        if upper["variable"] == lower["variable"]:
            assert upper["share"] >= lower["share"]
            assert tops[upper["position"]] < tops[lower["position"]]
    dots = ElementTree.fromstring(files["g-grid.svg"]).findall("{*}circle")
    lines = {text: box[3] - 6.4 for text, box in texts(files["g-grid.svg"])}
    for dot, row in zip(dots[:-1], positions, strict=True):
        share = 0.5 + 0.1 * (float(dot.get("cy")) - lines["50%"]) / (lines["60%"] - lines["50%"])
        assert share == pytest.approx(row["share"], abs=1e-3)


def test_labels_stay_text():
    labels = ["<script>", 'a"b\\', "x&amp;y", "bell\x07"]
    frame = binary("<b> y", ("p", "q"), *((x, 9 * i + 1, 9) for i, x in enumerate(labels)))
    view = view_of(wave(frame, name="../<i>", outcome={"y": "p"}))
    files = report.files(view)
    for kind in ("graph", "grid", "tree"):
        assert {"<b>", *labels[:3]} <= {text for text, _ in texts(files[f"../<i>-{kind}.svg"])}
    page = "".join(report.sections(view)[0].blocks)
    assert not any(tag in page for tag in ("<script>", "<b>", "<i>"))
    assert r'[label="a\"b\\ (19)"]' in files["../<i>-tree.dot"]
    assert r'[label="s0 u0\n<b>\n' in files["../<i>-tree.dot"]


def test_a_graph_too_large_to_draw_keeps_its_dot_files():
    view = view_of(wave(simulate(2187, seed=1, per_path=20), outcome=TAKES_PART))
    assert set(report.files(view)) == {"g-graph.dot", "g-tree.dot"}
    assert "too large to draw" in "".join(report.sections(view)[0].blocks)
