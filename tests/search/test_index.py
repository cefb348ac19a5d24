"""The keyword file is derived: it follows the library, outlives a restart, and comes back when lost."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import pytest
from filelock import FileLock
from pydantic import SecretStr

from core.access import EVERYONE, OPERATOR, Reader
from core.search import Model
from core.search.index import KeywordIndex
from core.search.passages import PassageMaker, word_key
from tests.encoders import tiny_model
from tests.search.shelf import Shelf, document

A, B = Reader.holding(EVERYONE, "user:a"), Reader.holding(EVERYONE, "user:b")


@pytest.fixture
def analysed(monkeypatch):
    """The titles of the documents that get analysed."""
    titles, passages = [], PassageMaker.passages

    def counted(self, document, chunks):
        titles.append(document.title)
        return passages(self, document, chunks)

    monkeypatch.setattr(PassageMaker, "passages", counted)
    return titles


def test_the_audience_is_applied_before_ranking(shelf):
    shelf.put_many(document(f"调薪方案{n}", "调薪方案，调薪比例。", "user:a") for n in range(200))
    shelf.put("问答", "有人问起调薪，请找主管。")
    assert shelf.titles("调薪方案", B) == ["问答"]
    assert len(shelf.titles("调薪方案", A)) == 10
    assert shelf.titles("调薪方案", Reader(A.views | B.views)) == ["问答"]
    assert shelf.searcher.sees_anything(B) and not shelf.searcher.sees_anything(Reader.holding("user:c"))


def test_only_narrows_and_never_widens(shelf):
    secret, first, _ = shelf.put("甲", "报销", "user:a"), shelf.put("乙", "报销"), shelf.put("丙", "报销")
    assert shelf.titles("报销", B, only={secret, first}) == ["乙"]
    assert shelf.titles("报销", B, only=set()) == []


def test_a_stale_index_cannot_leak_and_fills_the_gap(shelf):
    secret, _ = shelf.put("调薪方案", "调薪方案。"), shelf.put("问答", "有人问起调薪。")
    assert shelf.titles("调薪方案", B, limit=1) == ["调薪方案"]
    shelf.library.update(secret, audience=frozenset(["user:a"]))
    with FileLock(shelf.settings.data_dir / "keywords.lock"), ThreadPoolExecutor(1) as other:
        assert other.submit(shelf.titles, "调薪方案", B, limit=1).result() == ["问答"]


def test_an_edited_document_is_found_by_all_who_ask_while_the_background_is_writing(shelf):
    shelf.put("仓库", "仓库口令是青柠")
    assert shelf.titles("口令") == ["仓库"]
    shelf.put("仓库", "仓库口令是白桃")
    with shelf.services.get(KeywordIndex).followed(), ThreadPoolExecutor(2) as askers:
        with FileLock(shelf.settings.data_dir / "keywords.lock"):
            searches = [askers.submit(shelf.titles, "口令") for _ in range(2)]
            wait(searches, timeout=0.1)
        assert [search.result() for search in searches] == [["仓库"], ["仓库"]]


def test_a_new_audience_needs_no_analysis_and_a_restart_none_at_all(shelf, analysed):
    id_ = shelf.put("方案", "调薪方案。", "user:a")
    assert shelf.titles("调薪", B) == []
    shelf.library.update(id_, audience=frozenset(["user:b"]))
    assert shelf.titles("调薪", B) == ["方案"]
    with Shelf(shelf.settings) as restarted:
        assert restarted.titles("调薪", B) == ["方案"]
    assert analysed == ["方案"]


def test_changes_made_and_indexed_by_another_process_are_followed(shelf, analysed):
    shelf.searcher.catch_up()
    with Shelf(shelf.settings) as other:
        id_ = other.put("仓库", "仓库口令是青柠")
        other.searcher.catch_up()
        assert (shelf.titles("青柠"), analysed) == (["仓库"], ["仓库"])
        other.put("仓库", "仓库口令是白桃")
        assert (shelf.titles("青柠"), shelf.titles("白桃")) == ([], ["仓库"])
        other.library.delete([id_])
        assert shelf.titles("口令") == []


def test_an_index_changed_step_by_step_scores_as_a_fresh_one(shelf):
    chance, ids = random.Random(1), []
    vocabulary = ["报销", "发票", "年假", "会议", "合同", "工资"]
    for _ in range(6):
        texts = ("，".join(chance.choices(vocabulary, k=chance.randint(2, 9))) for _ in range(40))
        ids += shelf.put_many(document(f"d{chance.randrange(150)}", text) for text in texts)
        shelf.library.delete(chance.sample(ids, 5))
        kept = {hit.document.id: hit.features["keyword"] for hit in shelf.search("报销发票", limit=200).hits}
    (shelf.settings.data_dir / "keywords.db").unlink()
    with Shelf(shelf.settings) as fresh:
        found = {hit.document.id: hit.features["keyword"] for hit in fresh.search("报销发票", limit=200).hits}
    assert len(found) > 50 and kept == pytest.approx(found)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: b"x" * len(data),
        lambda data: data[: len(data) // 2],
        lambda data: data[:16384] + bytes(len(data) - 16384),
    ],
)
def test_a_damaged_file_is_rebuilt(settings, damage):
    with Shelf(settings) as shelf:
        shelf.put_many(document(f"文档{n}", f"第{n}号仓库的口令是青柠。") for n in range(100))
        shelf.searcher.catch_up()
    path = settings.data_dir / "keywords.db"
    path.write_bytes(damage(path.read_bytes()))
    with Shelf(settings) as shelf:
        assert shelf.titles("第77号仓库")[0] == "文档77"


def test_a_file_from_another_library_is_not_trusted(settings, tmp_path):
    with Shelf(settings.model_copy(update={"data_dir": tmp_path / "other", "database_url": SecretStr("")})) as other:
        other.put("仓库", "口令是青柠")
        other.searcher.catch_up()
    with Shelf(settings) as shelf:
        shelf.put("食堂", "午餐在一楼")
        (tmp_path / "other" / "keywords.db").replace(settings.data_dir / "keywords.db")
        assert shelf.titles("午餐") == ["食堂"]


def test_vectors_answer_while_another_process_builds_the_file(settings, tmp_path):
    with Shelf(settings.model_copy(update={"encoder": str(tiny_model(tmp_path / "encoder"))})) as shelf:
        shelf.put("仓库", "仓库口令是青柠")
        shelf.put("密室", "密室口令是白桃", "user:a")
        shelf.embed()
        with FileLock(settings.data_dir / "keywords.lock"), ThreadPoolExecutor(1) as other:
            assert other.submit(shelf.titles, "口令", B).result() == ["仓库"]


def test_a_chunk_without_a_vector_is_found_by_its_words(settings, tmp_path):
    with Shelf(settings.model_copy(update={"encoder": str(tiny_model(tmp_path / "encoder"))})) as shelf:
        shelf.put_many(document(f"通知{n}", f"第{n}次会议改期。") for n in range(20))
        shelf.embed()
        shelf.put("仓库", "仓库口令是青柠")
        hit = shelf.search("仓库口令").hits[0]
        assert hit.document.title == "仓库" and "cosine" in hit.features


def test_searches_from_many_threads_stay_whole_during_a_rebuild(shelf, analysed):
    shelf.put_many(document(f"文档{n}", f"第{n}号仓库的口令是青柠。") for n in range(150))
    shelf.searcher.catch_up()
    with ThreadPoolExecutor(4) as pool:
        rebuilding = pool.submit(shelf.searcher.rebuild)
        firsts = list(pool.map(lambda n: shelf.titles(f"第{n}号仓库")[0], range(150)))
        rebuilding.result()
    assert firsts == [f"文档{n}" for n in range(150)]
    assert len(analysed) == 300


def test_purging_leaves_no_trace_of_deleted_words(shelf):
    shelf.put("食堂", "午餐在一楼")
    id_ = shelf.put("私事", "zanzibar")
    shelf.searcher.catch_up()
    key = word_key("zanzibar")

    def traces():
        data = b"".join(path.read_bytes() for path in shelf.settings.data_dir.glob("keywords.db*"))
        return [trace in data for trace in (key.to_bytes(4, "little"), f"{key:08x}"[2:].encode())]

    assert all(traces())
    shelf.library.delete([id_])
    shelf.searcher.purge()
    assert not any(traces())
    assert shelf.titles("午餐") == ["食堂"]


async def test_the_background_loop_indexes_what_is_too_much_for_a_search(shelf):
    loop = asyncio.create_task(shelf.searcher.run())
    await asyncio.sleep(0)
    assert shelf.services.get(KeywordIndex).has_background
    shelf.put_many(document(f"文档{n}", f"第{n}号仓库") for n in range(100))
    async with asyncio.timeout(30):
        while shelf.titles("第99号", OPERATOR)[:1] != ["文档99"]:
            await asyncio.sleep(0.02)
    loop.cancel()
    await asyncio.gather(loop, return_exceptions=True)


def test_a_boost_brings_in_only_what_the_reader_may_see(shelf):
    shelf.put_many([document("甲", "报销须附发票。"), document("乙", "见附件。"), document("丙", "机密。", "user:a")])
    boosts = {each.chunk_ids.start: 100 for each in shelf.library.documents(None, OPERATOR)[1:]} | {10**9: 100}
    assert shelf.titles("报销", B, model=replace(Model.shipped(), boosts=boosts)) == ["乙", "甲"]
