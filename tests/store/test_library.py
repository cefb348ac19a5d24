from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy.exc import StatementError

from core.access import OPERATOR, Reader
from core.documents import Document, Section
from core.store.library import Library
from tests.store.stock import document, put, source

ANN, BOB = Reader.holding("everyone", "user:ann"), Reader.holding("everyone", "user:bob")


@pytest.fixture
def library(services):
    return services.get(Library)


def chunk_ids(library, document_id):
    return library.documents([document_id], OPERATOR)[0].chunk_ids


def test_a_document_is_read_back_whole(services, library):
    sections = [Section("很长的一段话。" * 100, ("一", "二"), 3), Section("| a |\n| - |\n| b |")]
    given = Document("k", "手册", tuple(sections), frozenset(["everyone"]), "https://x", "v1", ("别名",), {"a": [1]})
    document_id = library.put(source(services), given, checked_at=5.0)
    [stored] = library.listing(source(services)).values()
    assert (stored.id, stored.title, stored.url, stored.version) == (document_id, "手册", "https://x", "v1")
    assert (stored.aliases, stored.details, stored.checked_at) == (("别名",), {"a": [1]}, 5.0)
    assert library.sections(document_id, ANN) == sections
    chunks = library.chunks(stored.chunk_ids, ANN)
    assert [chunk.position for chunk in chunks] == list(range(library.counts()["chunks"]))
    assert (chunks[0].headings, chunks[0].page, chunks[-1].section) == (("一", "二"), 3, 1)


def test_every_way_to_read_checks_the_audience(services, library):
    secret = put(services, "调薪", "涨百分之五。", audience=["user:ann"])
    ids = chunk_ids(library, secret)

    def seen(reader):
        ways = library.documents(None, reader), library.documents([secret], reader), library.sections(secret, reader)
        return {len(found) for found in (*ways, library.chunks(ids, reader), library.cited(ids, reader))}

    assert (seen(ANN), seen(BOB), seen(Reader(ANN.views | BOB.views))) == ({1}, {0}, {0})
    library.update(secret, audience=frozenset(["user:bob"]))
    assert (seen(ANN), seen(BOB)) == ({0}, {1})


def test_chunk_ids_are_kept_while_the_text_is_and_never_used_again(services, library):
    document_id = put(services, "a", "一", "二")
    first = chunk_ids(library, document_id)
    assert put(services, "a", "一", "二", version="2") == document_id
    assert chunk_ids(library, document_id) == first
    put(services, "a", "一", "三")
    second = chunk_ids(library, document_id)
    assert library.chunks(first, OPERATOR) == []
    assert library.delete([document_id, 999]) == 1
    assert first[-1] < second[0] <= second[-1] < chunk_ids(library, put(services, "a", "一"))[0]


def test_a_failed_replacement_leaves_the_old_document(services, library):
    document_id = put(services, "a", "旧")
    before = library.revision()
    with pytest.raises(StatementError):
        library.put_many(source(services), [document("a", "新"), document("b", "新", details={"x": object()})])
    assert [chunk.text for chunk in library.chunks(chunk_ids(library, document_id), ANN)] == ["旧"]
    assert library.revision() == before


def test_the_log_holds_what_an_index_must_know(services, library):
    kept, gone = put(services, "a", "甲"), put(services, "b", "乙")
    mark = library.revision()
    library.update(kept, checked_at=1.0, url="https://x", audience=frozenset(["everyone"]), title="a")
    assert library.changes(mark) == []
    library.delete([gone])
    library.update(kept, title="新标题")
    deleted, renamed = library.changes(mark)
    assert (deleted.document_id, deleted.document) == (gone, None)
    assert (renamed.document.title, [chunk.text for chunk in renamed.chunks]) == ("新标题", ["甲"])
    assert renamed.revision == library.revision()


def test_a_follower_misses_nothing_while_several_processes_write(services, start, library):
    source_id = source(services)

    def write(other, name):
        return [other.put(source_id, document(f"{name}{n}", "文字")) for n in range(15)]

    seen, cursor = set(), 0
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, start().get(Library), name) for name in "abcd"]
        while not all(writer.done() for writer in writers) or cursor < library.revision():
            for change in library.changes(cursor):
                seen.add(change.document_id)
                cursor = change.revision
    assert sorted(seen) == sorted(id_ for writer in writers for id_ in writer.result())


def test_removing_a_source_leaves_another_with_the_same_keys(services, library):
    one, other = source(services, "/one"), source(services, "/other")
    for source_id in (one, other):
        library.put_many(source_id, (document(str(n), "文字") for n in range(3)))
    assert library.remove_source(one) == 3
    assert library.counts() == library.counts(other) == {"documents": 3, "chunks": 3}


def test_characters_that_no_database_stores_become_spaces(services, library):
    document_id = put(services, "a", "前\0中\ud83d后", title="题\0目")
    [(chunk, stored)] = library.cited(chunk_ids(library, document_id), ANN)
    assert (chunk.text, stored.title) == ("前 中 后", "题 目")
