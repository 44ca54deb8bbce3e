import base64

import pytest

from tests.report.browser import CHROMIUM, chromium

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed"),
]
PAGES = [("stored", "report.html"), ("released", "report.html"), ("released", "output_check.html")]


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize(("which", "name"), PAGES)
def test_a_page_is_quiet_self_contained_and_fits(tab, awkward, which, name, width):
    tab.open(path := awkward[which] / name, width)
    tab.ask("document.querySelectorAll('details').forEach(each => each.open = true), true")
    assert (
        tab.ask("document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0
    )
    unnamed = """[...document.querySelectorAll('svg')]
        .filter(each => !each.closest('[role=img][aria-label], [aria-hidden]')).length"""
    assert tab.ask(unnamed) == 0
    assert tab.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown") == []
    asked = {each["request"]["url"] for each in tab.seen("Network.requestWillBeSent")}
    assert asked - {"data:,"} == {path.as_uri()}


def test_folded_parts_are_printed(tab, awkward):
    tab.open(awkward["released"] / "report.html", 800)
    folded = "document.querySelector('details table').checkVisibility()"
    assert not tab.ask(folded)
    tab.call("Emulation.setEmulatedMedia", media="print")
    assert tab.ask(folded)
    assert base64.b64decode(tab.call("Page.printToPDF", pageRanges="1")["data"]).startswith(b"%PDF")
    tab.call("Emulation.setEmulatedMedia", media="")
