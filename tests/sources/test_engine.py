"""The engine against a connector whose remote side is a dictionary."""

import asyncio
from dataclasses import replace
from unittest.mock import Mock

import pytest

from core.documents import Document, Section
from core.errors import Refusal
from core.services import Services
from core.sources import Source, Sources
from core.sources.connector import Denied, Entry, FeishuConnector, Gap, Postponed, Revision, Skipped, Unavailable
from core.store.library import Library


class Remote:
    concurrency = 2

    def __init__(self):
        self.pages, self.faults, self.parts, self.titles = {}, {}, {}, {}
        self.fetched, self.gaps, self.unread = [], [], []
        self.budget = 1000

    async def entries(self, source, known, *, by_hand):
        for item in [*self.gaps, *(Entry(key, self.titles.get(key, key), text) for key, text in self.pages.items())]:
            yield item

    async def fetch(self, source, entry, known):
        await asyncio.sleep(0)
        if len(self.fetched) >= self.budget:
            raise Postponed("sources.link_timeout")
        self.fetched.append(entry.key)
        if entry.key in self.faults:
            raise self.faults[entry.key]
        keys = [entry.key, *self.parts.get(entry.key, ())]
        return [*(Document(key, key, (Section(entry.version),)) for key in keys), *self.unread]

    def revise(self, source, entry, stored):
        return Revision(source.audience, entry.title if entry.key == stored.key else None)


@pytest.fixture
def services(settings):
    return Services(settings, bindings={FeishuConnector: Remote})


@pytest.fixture
def remote(services):
    (remote := services.get(Remote)).pages = {"a": "1", "b": "1", "c": "1"}
    return remote


@pytest.fixture
async def source(sources, remote):
    return await sources.register(Source("feishu", "wiki", "Wiki"))


@pytest.fixture
def stored(services, source):
    return lambda: services.get(Library).listing(source.id)


def counts(report):
    return report.added, report.updated, report.deleted, report.unchanged, len(report.skipped)


async def test_only_changes_are_fetched_and_a_new_title_needs_no_fetch(sources, source, remote, stored):
    await sources.sync(source.id)
    remote.pages, remote.titles, remote.fetched = {"a": "2", "b": "1", "d": "1"}, {"b": "Renamed"}, []
    assert counts(await sources.sync(source.id)) == (1, 2, 1, 0, 0)
    assert sorted(remote.fetched) == ["a", "d"]
    assert stored()["b"].title == "Renamed"


async def test_an_incomplete_listing_deletes_nothing(sources, source, remote, stored):
    await sources.sync(source.id)
    remote.pages, remote.gaps = {"d": "1"}, [Gap("branch", Refusal("sources.link_timeout"))]
    report = await sources.sync(source.id)
    assert (report.complete, sorted(stored())) == (False, ["a", "b", "c", "d"])
    assert [gap.reason.key for gap in (await sources.all())[0].gaps] == ["sources.link_timeout"]


async def test_a_sync_that_runs_out_of_calls_goes_on_where_it_stopped(sources, source, remote):
    remote.budget = 2
    first = await sources.sync(source.id)
    assert (first.added, first.waiting, first.complete) == (2, 1, False)
    remote.budget = 1000
    assert counts(await sources.sync(source.id)) == (1, 0, 0, 2, 0)
    assert sorted(remote.fetched) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("fault", "is_kept", "is_retried"),
    [
        (Refusal("readers.empty"), False, False),
        (Denied("readers.empty"), False, True),
        (Unavailable("readers.empty"), True, True),
        (KeyError("odd"), True, True),
    ],
)
async def test_a_document_that_fails_is_listed_and_the_rest_go_on(
    sources, source, remote, stored, fault, is_kept, is_retried
):
    await sources.sync(source.id)
    remote.pages, remote.faults = dict.fromkeys("abc", "2"), {"a": fault}
    report = await sources.sync(source.id)
    assert (report.updated, [item.key for item in report.skipped], "a" in stored()) == (2, ["a"], is_kept)
    remote.faults, remote.fetched = {}, []
    await sources.sync(source.id, by_hand=False)
    assert remote.fetched == ["a"] * is_retried
    assert not (await sources.sync(source.id)).skipped
    assert stored()["a"].version == "2"


async def test_a_page_with_an_unread_piece_is_fetched_again_if_storing_it_was_cut_short(
    sources, source, remote, stored, monkeypatch
):
    remote.pages, remote.unread = {"a": "1"}, [Skipped("a/board", "a", Refusal("feishu.unread_board"))]
    with monkeypatch.context() as broken:
        broken.setattr(Library, "put_many", Mock(side_effect=OSError))
        with pytest.raises(OSError):
            await sources.sync(source.id, by_hand=False)
    for _ in range(2):
        assert len((await sources.sync(source.id, by_hand=False)).skipped) == 1
    assert (list(stored()), remote.fetched) == (["a"], ["a", "a"])


async def test_a_saved_link_goes_when_all_who_saved_it_take_it_back_at_once(sources, remote):
    people = tuple("abcdef")
    link = await sources.register(Source("feishu", "page", "Page", suppliers=people), personal=True)
    await asyncio.gather(*(sources.withdraw(link.id, person) for person in people))
    assert not await sources.all()


async def test_parts_come_and_go_with_their_page(sources, source, remote, stored):
    remote.parts = {"a": ["a#1", "a#2"]}
    await sources.sync(source.id)
    assert counts(await sources.sync(source.id)) == (0, 0, 0, 5, 0)
    remote.parts, remote.pages["a"] = {"a": ["a#2"]}, "2"
    assert counts(await sources.sync(source.id)) == (0, 2, 1, 2, 0)
    del remote.pages["a"]
    await sources.sync(source.id)
    assert sorted(stored()) == ["b", "c"]


async def test_a_declared_audience_applies_without_a_sync(sources, source, remote, stored):
    await sources.sync(source.id)
    remote.pages = {}
    await sources.register(replace(source, audience=frozenset(["chat:oc_1"])))
    assert [document.audience for document in stored().values()] == [{"chat:oc_1"}] * 3


async def test_two_processes_take_turns_and_fetch_each_page_once(settings, sources, source, remote):
    other = Services(settings, remote, bindings={FeishuConnector: Remote}).get(Sources)
    reports = await asyncio.gather(sources.sync(source.id), other.sync(source.id))
    assert sorted(report.added for report in reports) == [0, 3]
    assert len(remote.fetched) == 3


async def test_the_schedule_takes_only_what_is_due(sources, source, remote):
    await sources.sync_due()
    remote.pages["d"] = "1"
    await sources.sync_due()
    assert sorted(remote.fetched) == ["a", "b", "c"]


async def test_a_source_removed_during_its_sync_leaves_nothing(services, sources, source):
    library = services.get(Library)
    with pytest.raises(Refusal, match="removed"):
        await sources.sync(source.id, lambda done, total: library.remove_source(source.id))
    assert library.counts()["documents"] == 0
