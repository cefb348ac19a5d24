import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sqlalchemy import select

from core.access import OPERATOR
from core.encoder import Encoders
from core.search import Searcher
from core.store.database import Database
from core.store.library import Library
from core.store.tables.documents import vectors as table
from core.vectors import Vectors, faiss_index, pgvector_index
from core.vectors.stored import StoredVectors
from tests.databases import sqlite_only
from tests.encoders import tiny_model
from tests.store.stock import document, embedded_by, nearest, nearest_ids, put, source


@pytest.fixture
def small_is_large(monkeypatch):
    for module in (faiss_index, pgvector_index):
        monkeypatch.setattr(module, "EXACT_UP_TO", 300)
    monkeypatch.setattr(faiss_index, "_SAVE_FROM", 1)


def random_texts(count, seed=0):
    return ["".join(map(chr, row)) for row in np.random.default_rng(seed).integers(0x4E00, 0x4E60, (count, 10))]


def stored_encoders(services):
    with services.get(Database).main.connect() as connection:
        return connection.scalars(select(table.c.encoder)).all()


def test_the_nearest_allowed_chunks_come_first(services):
    put(services, "a", "年假有五天", "报销要发票", "病假要证明")
    vectors = services.get(Vectors)
    assert (vectors.ready, vectors.pending()) == (False, 3)
    vectors.catch_up()
    assert (vectors.ready, vectors.pending()) == (True, 0)
    assert nearest(services, "年假几天")[0] == "年假有五天"
    question = services.get(Encoders).current.query("年假几天")
    ids, cosines = vectors.search(question, 5, np.array([False, False, True]))
    assert ids.tolist() == [2]
    assert vectors.vectors([2, 999]) @ question == pytest.approx([cosines[0], 0], abs=1e-3)
    assert vectors.search(question, 5, np.zeros(0, bool))[0].size == 0


def test_chosen_chunks_are_embedded_ahead_of_newer_ones(services):
    put(services, "a", *random_texts(100))
    vectors = services.get(Vectors)
    vectors.embed_first([1, 3, 999])
    assert vectors.vectors([1, 2, 3]).any(1).tolist() == [True, False, True]
    assert len(embedded_by(services)) == 98


def test_unchanged_text_is_never_embedded_again(services, start):
    first = put(services, "a", "甲", "乙", title="题")
    assert len(embedded_by(services)) == 2
    put(services, "a", "丙", "甲", "乙", title="题")
    assert embedded_by(services) == ["题 丙"]
    services.get(Library).delete([first])
    put(services, "moved", "甲", "乙", title="题")
    services.get(Vectors).rebuild()
    assert embedded_by(start()) == []
    assert nearest(services, "乙") == ["乙", "甲"]


def test_a_deleted_file_is_in_neither_index_before_or_after_a_restart(services, start, small_is_large):
    put(services, "other", "食堂在一楼")
    gone = put(services, "a", *random_texts(119), "仓库口令是青柠")
    services.get(Vectors).catch_up()
    assert nearest(services, "仓库口令")[0] == "仓库口令是青柠"
    assert services.get(Searcher).search("仓库口令", OPERATOR).hits[0].document.id == gone
    services.get(Library).delete([gone])
    for process in (start(), services):
        process.get(Vectors).catch_up()
        assert nearest_ids(process, "仓库口令") == [1]
        assert gone not in [hit.document.id for hit in process.get(Searcher).search("仓库口令", OPERATOR).hits]


def test_each_change_of_encoder_is_noticed_and_keywords_answer_meanwhile(start, tmp_path, small_is_large):
    put(start(), "a", "年假有五天", "报销要发票")
    for seed, dimension in enumerate([48, 72, 48]):
        process = start(encoder=str(tiny_model(tmp_path / "same-name", dimension, seed)))
        process.get(Vectors).catch_up(limit=0)
        assert (process.get(Vectors).ready, process.get(Vectors).pending()) == (False, 2)
        assert process.get(Searcher).search("报销", OPERATOR).hits[0].chunk.text == "报销要发票"
        assert len(embedded_by(process)) == 2
        assert nearest(process, "发票")[0] == "报销要发票"
    encoder = process.get(Encoders).current
    process.get(Vectors).tidy(encoder)
    assert stored_encoders(process) == [encoder.identity] * 2


def test_a_new_note_does_not_wait_behind_a_backlog(services):
    put(services, "bulk", *random_texts(200))
    put(services, "note", "门禁密码")
    assert len(embedded_by(services, limit=10)) == 10
    assert nearest(services, "门禁密码")[0] == "门禁密码"


def test_two_processes_share_the_embedding(services, start):
    put(services, "bulk", *random_texts(300))
    processes = [services, start()]
    with ThreadPoolExecutor() as pool:
        assert sum(map(len, pool.map(embedded_by, processes))) == 300
    for process in processes:
        assert len(nearest_ids(process, "一", k=400)) == 300


async def test_the_background_loop_follows_another_process(services, start):
    loop = asyncio.create_task(services.get(Vectors).run())
    put(start(), "a", "年假有五天")
    async with asyncio.timeout(30):
        while not services.get(Vectors).ready:
            await asyncio.sleep(0.01)
    loop.cancel()
    assert nearest(services, "年假") == ["年假有五天"]


@pytest.mark.parametrize("share", [1, 0.4, 0.01])
def test_approximate_search_finds_what_exact_search_does(services, small_is_large, share):
    put(services, "bulk", *random_texts(1500))
    vectors = services.get(Vectors)
    vectors.catch_up()
    allowed = np.random.default_rng(1).random(1501) < share
    ids = np.flatnonzero(allowed)
    matrix, found = vectors.vectors(ids), 0
    for question in services.get(Encoders).current.queries(random_texts(20, seed=2)):
        got = vectors.search(question, 10, allowed)[0]
        assert allowed[got].all()
        found += len(set(got) & set(ids[np.argsort(-matrix @ question)[:10]]))
    assert found >= 0.98 * 200


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


DAMAGE = {
    "none": lambda path: None,
    "missing": lambda path: path.unlink(),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:1000]),
    "flipped": flip_a_byte,
}


@sqlite_only
@pytest.mark.parametrize("damage", DAMAGE)
def test_the_index_file_is_used_only_while_it_is_sound(services, start, settings, small_is_large, damage):
    put(services, "bulk", *random_texts(400))
    services.get(Vectors).catch_up()
    DAMAGE[damage](settings.data_dir / "vectors.faiss")
    later, asked = start(), []
    read = later.get(StoredVectors).read
    later.get(StoredVectors).read = lambda *given: asked.extend(given[-1]) or read(*given)
    assert embedded_by(later) == []
    assert (len(asked) >= 400) == (damage != "none")
    assert nearest(later, "一丁七") == nearest(services, "一丁七")


@sqlite_only
def test_the_index_is_not_trusted_after_an_older_database_is_put_back(services, start, settings, small_is_large):
    library, path = services.get(Library), settings.data_dir / "larkwise.db"
    put(services, "a", "食堂在一楼")
    services.get(Database).close()
    shutil.copy(path, path.with_name("old"))
    library.put(source(services), document("b", "年假有五天"))
    services.get(Vectors).catch_up()
    services.get(Database).close()
    shutil.copy(path.with_name("old"), path)
    later = start()
    put(later, "c", "报销要发票")
    assert "c 报销要发票" in embedded_by(later)
