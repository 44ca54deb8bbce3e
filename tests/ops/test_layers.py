import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_only_flows_and_tasks_import_prefect():
    files = [path for top in ("src", "sql", "expectations") for path in (ROOT / top).rglob("*.py")]
    imports = re.compile(r"^\s*(from|import) prefect|import_module\(.prefect", re.MULTILINE)
    assert files and not [path for path in files if imports.search(path.read_text("utf-8"))]
