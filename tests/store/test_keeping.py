"""Backup, restore, the move to PostgreSQL, and erasure."""

import os
import random
import re
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import JSON, Boolean, Double, Integer, LargeBinary, delete, select

from bot.cli import main
from core.access import OPERATOR, Asker
from core.errors import LarkwiseError
from core.jobs import Job, Jobs
from core.search import Searcher
from core.settings import Settings
from core.sources.catalog import Catalog
from core.sources.connector import Source
from core.sources.saved import Item, Saved
from core.store.backup import back_up, move, restore
from core.store.database import Database
from core.store.erasure import Erasure
from core.store.library import Library
from core.store.memory import Memory
from core.store.state import State
from core.store.tables import all_tables
from core.store.tables.documents import chunks, clock, vectors
from core.store.tables.skills import route_corrections
from core.vectors import Vectors, faiss_index
from tests.databases import fresh_database, needs_postgres
from tests.store.stock import document, embedded_by, put, source

SAMPLES = {JSON: {"a": ["值"]}, Boolean: True, Double: 1.5, Integer: 1, LargeBinary: b"\0\xff"}


@pytest.fixture
def elsewhere(settings, tmp_path):
    """The settings of a second, empty store."""
    with fresh_database() as url:
        yield dict(settings) | {"data_dir": tmp_path / "elsewhere", "database_url": url}


def fill(services):
    """Documents with their vectors, and a made-up row in each table that is still empty."""
    put(services, "假期", "年假有五天。", "病假要证明。")
    put(services, "报销", "报销要发票。", audience=["user:ann"])
    services.get(Vectors).catch_up()
    with services.get(Database).main.begin() as connection:
        for table in all_tables()["main"].sorted_tables:
            if not connection.scalar(select(select(table).exists())):
                connection.execute(table.insert(), {column.key: sample(connection, column) for column in table.c})


def sample(connection, column):
    for key in column.foreign_keys:
        return connection.scalar(select(key.column).limit(1))
    return next((value for kind, value in SAMPLES.items() if isinstance(column.type, kind)), "文字")


def rows(services):
    with services.get(Database).main.connect() as connection:
        tables = [table for table in all_tables()["main"].sorted_tables if table is not clock]
        return {table.name: connection.execute(select(table).order_by(*table.primary_key)).all() for table in tables}


def answers(services):
    services.get(Searcher).catch_up()
    found = (services.get(Searcher).search(question, OPERATOR).hits for question in ("年假几天", "怎么报销"))
    return [(hit.chunk, hit.document, round(hit.score, 2)) for hits in found for hit in hits]


def larkwise(settings, *arguments):
    variables = {"LARKWISE_DATA_DIR": str(settings["data_dir"]), "LARKWISE_DATABASE_URL": settings["database_url"]}
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables)


@pytest.fixture(autouse=True)
def same_umask():
    mask = os.umask(0o022)
    yield
    os.umask(mask)


def test_a_round_trip_gives_the_same_rows_and_answers(services, start, settings, elsewhere, tmp_path):
    fill(services)
    services.get(Library).remove_source(last_source := source(services, "/removed"))
    (settings.data_dir / "skills" / "poem").mkdir(parents=True)
    (settings.data_dir / "skills" / "poem" / "SKILL.md").write_text("写诗")
    here = dict(settings) | {"database_url": settings.database_url.get_secret_value()}
    assert "Wrote" in larkwise(here, "backup", tmp_path / "backup.zip").output
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0
    assert "2 documents in 3 chunks" in larkwise(elsewhere, "restore", tmp_path / "backup.zip").output
    restored = start(**elsewhere)
    assert rows(restored) == rows(services)
    assert embedded_by(restored) == []
    assert answers(restored) == answers(services) != []
    assert (elsewhere["data_dir"] / "skills" / "poem" / "SKILL.md").read_text() == "写诗"
    assert restored.get(Library).identity != services.get(Library).identity
    assert source(restored, "/new") > last_source


def test_a_backup_made_while_documents_change_holds_whole_documents(services, start, settings, elsewhere, tmp_path):
    library, source_id, stop = services.get(Library), source(services), threading.Event()

    def write():
        edition = 0
        while not edition or not stop.is_set():
            library.put(source_id, document("a", *[f"第{edition}版"] * 20))
            edition += 1

    put(services, "a", *["初版"] * 20)
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            back_up(settings, tmp_path / "backup.zip")
        finally:
            stop.set()
        writer.result()
    restore(Settings(**elsewhere), tmp_path / "backup.zip")
    [change] = start(**elsewhere).get(Library).changes(0)
    assert [chunk.text for chunk in change.chunks] == [change.chunks[0].text] * 20


def test_nothing_is_overwritten(services, start, settings, elsewhere, tmp_path):
    put(services, "a", "年假有五天")
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(LarkwiseError, match="no Larkwise backup"):
        back_up(settings, notes)
    assert notes.read_text() == "mine"
    back_up(settings, tmp_path / "backup.zip")
    other = start(**elsewhere)
    put(other, "b", "别的文档")
    with pytest.raises(LarkwiseError, match="Stop it first"):
        restore(Settings(**elsewhere), tmp_path / "backup.zip")
    other.get(Database).close()
    with pytest.raises(LarkwiseError, match="not empty"):
        restore(Settings(**elsewhere), tmp_path / "backup.zip")
    assert [stored.key for stored in other.get(Library).documents(None, OPERATOR)] == ["b"]


@pytest.mark.parametrize("spoil", [lambda data: data[:-100], lambda data: data[:900] + b"spoilt" + data[906:]])
def test_a_damaged_backup_is_refused(services, start, settings, elsewhere, tmp_path, spoil):
    put(services, "a", "年假有五天")
    back_up(settings, path := tmp_path / "backup.zip")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(LarkwiseError, match=r"backup\.zip"):
        restore(Settings(**elsewhere), path)
    assert start(**elsewhere).get(Library).counts()["documents"] == 0


@needs_postgres
async def test_a_move_takes_everything_along_with_the_unanswered_messages(start, settings):
    sqlite = start(database_url="")
    fill(sqlite)
    expected = answers(sqlite), rows(sqlite)
    with closing(sqlite.get(Jobs)) as jobs:
        await jobs.add(Job("inbox", "om_1", "年假几天"))
    url = settings.database_url.get_secret_value()
    with pytest.raises(LarkwiseError, match="Stop the server"):
        move(settings, url)
    sqlite.get(Database).close()
    move(settings, url)
    moved = start()
    assert embedded_by(moved) == []
    assert (answers(moved), rows(moved)) == expected
    with closing(moved.get(Jobs)) as jobs:
        assert await jobs.add_if_new(Job("inbox", "om_2", "病假呢"))
        assert sorted(job.key for job in await jobs.claim("inbox", 5)) == ["om_1", "om_2"]


def all_bytes(settings, tmp_path):
    """Of the data folder, and of a backup made now. Another process reads, since closing a file drops its locks."""
    back_up(settings, tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        backed_up = b"".join(map(archive.read, archive.namelist()))
    return subprocess.check_output(["cat", *filter(Path.is_file, settings.data_dir.rglob("*"))]), backed_up


async def test_what_a_person_erased_is_in_no_file_and_no_later_backup(services, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(faiss_index, "_SAVE_FROM", 1)
    database, jobs, person = services.get(Database), services.get(Jobs), services.get(State).person("ann")
    await services.get(Saved).save(Asker("ann"), Item.note("仓库口令是青柠"))
    await services.get(Saved).save(Asker("ann", group_id="oc_1"), Item.note("周会改到周三"))
    await services.get(Saved).save(Asker("bob"), Item.note("食堂在一楼"))
    await services.get(Memory).keep("chat", "talk", "我打算下月离职", 600, owner="ann")
    await jobs.add(dead := Job("inbox", "om_1", "没能回答的问题", person=person))
    await jobs.finish(dead, error="failed")
    await jobs.add(Job("inbox", "om_2", "/privacy", person=person))
    correction = {"person": person, "digest": "d", "text": "纠正过的话", "skill": "s", "by_admin": False, "at": 0}
    services.get(Vectors).catch_up()
    services.get(Searcher).catch_up()
    with database.main.begin() as connection:
        connection.execute(route_corrections.insert(), correction)
        own = select(vectors.c.vector).join(chunks, chunks.c.digest == vectors.c.digest).where(chunks.c.id == 1)
        traces = [connection.scalar(own), *map(str.encode, ["青柠", "纠正过的话", "下月离职", "没能回答的问题"])]
    folder, backed_up = all_bytes(settings, tmp_path)
    assert [trace in backed_up for trace in traces] == [True, True, True, False, False]
    assert database.is_postgres or all(trace in folder for trace in traces)

    assert services.get(Erasure).erase("ann") == 1

    assert not [trace for data in all_bytes(settings, tmp_path) for trace in traces if trace in data]
    assert {stored.title for stored in services.get(Library).documents(None, OPERATOR)} == {
        "周会改到周三",
        "食堂在一楼",
    }
    assert await services.get(Memory).recall("chat") == {}
    assert not await jobs.add_if_new(dead)
    assert [job.key for job in await jobs.claim("inbox", 5)] == ["om_2"]
    jobs.close()


def test_erasure_takes_back_the_links_a_person_saved(services):
    catalog = services.get(Catalog)
    for name, suppliers, personal in (
        ("own", ("ann",), True),
        ("shared", ("ann", "bob"), True),
        ("team", ("ann",), False),
    ):
        catalog.register(Source("feishu", name, name, suppliers=suppliers, personal=personal))
    services.get(Erasure).erase("ann")
    assert {kept.locator: kept.suppliers for kept in catalog.all()} == {"shared": ("bob",), "team": ()}


def test_rows_that_moved_between_pages_leave_no_copy(start, settings, tmp_path):
    database = start(database_url="").get(Database)
    chance, live, gone = random.Random(0), [], []
    with database.main.begin() as connection:
        for number in range(5000):
            words = f"<secret{number}>" + "x" * chance.randrange(400)
            row = {"person": "p", "digest": str(number), "text": words, "skill": "s", "by_admin": False, "at": 0}
            connection.execute(route_corrections.insert(), row)
            live.append(number)
            if chance.random() < 0.6:
                gone.append(live.pop(chance.randrange(len(live))))
                connection.execute(delete(route_corrections).filter_by(person="p", digest=str(gone[-1])))
    database.scrub()
    folder = subprocess.check_output(["cat", *settings.data_dir.iterdir()])
    assert set(map(int, re.findall(rb"<secret(\d+)>", folder))) == set(live)
