"""What the embedded server assumes of Prefect."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

BOTH_WAYS = """
import asyncio, pathlib
from prefect.server.database import provide_database_interface
from fullsample.flows.server import create_database
create_database(pathlib.Path("ours/prefect.db"))
asyncio.run(provide_database_interface().create_db())
"""
SHAPE = """
SELECT t.name, c.name, c."notnull" FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table'
UNION
SELECT t.name,
       (SELECT group_concat(name) FROM (SELECT name FROM pragma_index_info(i.name) ORDER BY 1)),
       'unique'
FROM sqlite_master t, pragma_index_list(t.name) i WHERE t.type = 'table' AND i."unique"
"""


def shape(database):
    with closing(sqlite3.connect(database)) as connection:
        return set(connection.execute(SHAPE))


@pytest.mark.slow
def test_our_database_has_the_columns_and_keys_of_a_migrated_one(tmp_path):
    clean = {name: value for name, value in os.environ.items() if "PREFECT" not in name}
    environment = clean | {"PREFECT_HOME": str(tmp_path), "DO_NOT_TRACK": "1"}
    subprocess.run([sys.executable, "-c", BOTH_WAYS], cwd=tmp_path, env=environment, check=True)
    ours, migrated = shape(tmp_path / "ours/prefect.db"), shape(tmp_path / "prefect.db")
    assert ours <= migrated
    # No model of Prefect's refers to these.
    unused = {row for row in migrated if row[0] in ("alembic_version", "deployment_version")}
    assert migrated - ours - unused == {("deployment", "version_id", 0)}
