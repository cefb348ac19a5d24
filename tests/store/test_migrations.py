import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import inspect, text

from core.access import OPERATOR
from core.errors import LarkwiseError
from core.search import Searcher
from core.store import migrations
from core.store.database import MAIN_FILE, QUEUE_FILE, Database
from core.store.engines import postgres_engine, sqlite_engine
from core.store.library import Library
from core.store.migrations.draft import differences
from core.store.state import State
from tests.databases import sqlite_only
from tests.store.stock import put

# Rows as the first schema holds them. Later revisions must carry them along.
FIRST_ROWS = [
    """INSERT INTO state VALUES ('greeting', '"你好"')""",
    "INSERT INTO clock VALUES (1, 'first', 1, 1, 1)",
    """INSERT INTO sources (kind, locator, title, suppliers, details, gaps, personal)
        VALUES ('folder', '/old', '', '[]', '{}', '[]', FALSE)""",
    """INSERT INTO documents VALUES (1, 1, 'a', '手册', '', '', '["everyone"]', '[]', '{}', NULL, 1, 1, :bytes)""",
    """INSERT INTO contents VALUES (1, '[["年假有五天", [], null]]')""",
    "INSERT INTO chunks VALUES (1, 1, 0, 0, '[]', NULL, '年假有五天', :bytes)",
    "INSERT INTO changes VALUES (1, 1)",
]

NEXT_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{previous}"

def upgrade(schema):
    if schema == "main":
        with op.batch_alter_table("documents") as documents:
            documents.add_column(sa.Column("colour", sa.Text))
            documents.alter_column("url", nullable=True)
        {more}
"""


def write_store(settings, revision):
    settings.data_dir.mkdir()
    for schema, name in (("main", MAIN_FILE), ("queue", QUEUE_FILE)):
        url = settings.database_url.get_secret_value()
        with migrations.changing(
            postgres_engine(url) if url else sqlite_engine(settings.data_dir / name)
        ) as connection:
            migrations.run_revisions(connection, schema, "0001")
            for statement in FIRST_ROWS if schema == "main" else ():
                connection.execute(text(statement), {"bytes": b"x"})
            migrations.run_revisions(connection, schema, revision)


@pytest.fixture
def release(monkeypatch, tmp_path):
    """Pretends that a later release is installed, with one more revision."""

    def release(more=""):
        folder = shutil.copytree(migrations.FOLDER, tmp_path / "migrations")
        script = NEXT_REVISION.format(previous=migrations.revisions()[-1], more=more)
        (folder / "versions" / "9000_next.py").write_text(script)
        monkeypatch.setattr(migrations, "FOLDER", folder)

    return release


def in_new_process(settings, code):
    variables = {"LARKWISE_DATA_DIR": str(settings.data_dir)}
    variables["LARKWISE_DATABASE_URL"] = settings.database_url.get_secret_value()
    opening = "import core.settings as s, core.store.database as d; database = d.Database(s.Settings())\n"
    return subprocess.check_output(
        [sys.executable, "-c", opening + code], env=os.environ | variables, text=True
    ).strip()


@pytest.mark.filterwarnings("ignore:.*halfvec")
@pytest.mark.parametrize("revision", migrations.revisions())
def test_a_store_of_each_revision_opens_with_its_data_and_the_declared_tables(settings, start, revision):
    write_store(settings, revision)
    services = start()
    for schema in ("main", "queue"):
        with getattr(services.get(Database), schema).connect() as connection:
            assert differences(connection, schema).as_diffs() == [], "see core/store/migrations/draft.py"
    put(services, "b", "报销要发票")
    assert services.get(State).get("greeting") == "你好"
    assert services.get(Searcher).search("年假", OPERATOR).hits[0].chunk.text == "年假有五天"


def test_an_upgrade_that_remakes_a_table_keeps_the_rows_that_refer_to_it(services, start, release):
    document_id = put(services, "a", "年假有五天")
    release()
    later = start()
    assert "colour" in [column["name"] for column in inspect(later.get(Database).main).get_columns("documents")]
    assert later.get(Library).sections(document_id, OPERATOR)[0].text == "年假有五天"
    later.get(Library).delete([document_id])
    with later.get(Database).main.connect() as connection:
        assert connection.scalar(text("SELECT count(*) FROM chunks")) == 0


def test_an_upgrade_that_fails_changes_nothing(services, start, release):
    release('op.execute("SELECT nonsense")')
    with pytest.raises(LarkwiseError, match="nonsense"):
        start()
    assert "colour" not in [column["name"] for column in inspect(services.get(Database).main).get_columns("documents")]


def test_a_store_of_a_newer_release_is_refused_untouched(settings, start, release, monkeypatch):
    release()
    start().get(Database).close()
    monkeypatch.undo()
    before = {path: path.read_bytes() for path in settings.data_dir.iterdir()}
    with pytest.raises(LarkwiseError, match="newer Larkwise"):
        start()
    assert {path: path.read_bytes() for path in settings.data_dir.iterdir()} == before


def test_several_processes_can_start_a_new_store_at_once_and_none_imports_alembic(settings):
    code = """
import sys, core.store.state as state
print(state.State(database).person("ann"), "alembic" in sys.modules)"""
    with ThreadPoolExecutor() as pool:
        [said] = set(pool.map(in_new_process, [settings] * 3, [code] * 3))
    assert said.endswith("False")


@sqlite_only
def test_a_file_that_is_no_database_is_named_and_left_alone(settings, start):
    settings.data_dir.mkdir()
    (settings.data_dir / MAIN_FILE).write_text("something else")
    with pytest.raises(LarkwiseError, match=r"Cannot open the store in .*not a database"):
        start()
    assert (settings.data_dir / MAIN_FILE).read_text() == "something else"


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://ann:hunter2@127.0.0.1/x", "must look like"),
        ("ann:hunter2", "must look like"),
        ("postgresql://ann:hunter2@/x?host={folder}&sslmode=maybe", "unknown sslmode"),
        ("postgresql://ann:hunter2@/x?host={folder}&sslmode=verify-ca", "needs sslmode=verify-full"),
        ("postgresql://ann:hunter2@/x?host={folder}&sslmode=require&sslrootcert=system", "needs sslmode=verify-full"),
        ("postgresql://:hunter2@/x?host={folder}", "Cannot open the PostgreSQL database|postgres extra"),
        ("postgresql://ann:hunter2@/x?host={folder}&colour=red", "colour"),
        ("postgresql://ann:hunter2@/x?host={folder}", "Cannot open the PostgreSQL database|postgres extra"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(start, tmp_path, url, cause):
    with pytest.raises(LarkwiseError, match=cause) as caught:
        start(database_url=url.format(folder=tmp_path))
    assert "hunter2" not in str(caught.value)
