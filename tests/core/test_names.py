"""One class a name, so that a name in a traceback or a search leads to one place."""

import ast
from collections import Counter
from pathlib import Path

import fullsample


def test_no_two_classes_share_a_name():
    modules = (
        ast.parse(f.read_text("utf-8")) for f in Path(fullsample.__file__).parent.rglob("*.py")
    )
    names = Counter(c.name for m in modules for c in m.body if isinstance(c, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, times in names.items() if times > 1] == []
