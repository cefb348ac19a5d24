"""Feishu documents follow Feishu's permissions, checked when they are about to be shown."""

from dataclasses import replace

import pytest

from core.access import Asker
from core.budget import Budget
from core.knowledge import Knowledge
from core.search.model import Linear, Model

TEXT = "今年调薪比例是百分之八。"
ASK = "今年调薪比例"


@pytest.fixture
def ann(team):
    return team.feishu.user("Ann")


@pytest.fixture
def bo(team):
    return team.feishu.user("Bo")


@pytest.mark.parametrize("way", ["person", "single_page", "owner", "chat", "department", "group", "space"])
async def test_each_kind_of_grant_is_proof(team, ann, bo, way):
    feishu = team.feishu
    space = team.docs.space("人事", [feishu.group("人事群", [ann])])
    page = team.docs.page(space, "调薪方案", TEXT, locked=way != "space")
    ann.departments = [feishu.department("薪酬", parent := feishu.department("人事部"))]
    others = {"chat": feishu.group("群", [ann]), "department": parent, "group": feishu.user_group("组", [ann])}
    if way == "owner":
        page.owner = ann
    elif way != "space":
        team.docs.grant(page, others.get(way, ann), single_page=way == "single_page")
    await team.add(space)

    assert not await team.titles(ASK, bo)
    assert await team.titles(ASK, ann) == {"调薪方案"}
    assert not await team.titles(ASK, ann, feishu.group("都在", [ann, bo]))
    assert await team.titles(ASK, ann, feishu.group("一个人", [ann])) == {"调薪方案"}


async def test_a_public_space_is_open_to_the_tenant_alone(team, ann):
    guest = team.feishu.user("Guest", outsider=True)
    space = team.docs.space("手册", public=True)
    space.grouped = True
    team.docs.page(space, "调薪方案", TEXT)
    await team.add(space)

    assert await team.titles(ASK, ann)
    assert not await team.titles(ASK, guest)
    assert not await team.titles(ASK, ann, team.feishu.group("外部", [ann, guest]))


async def test_grants_are_read_only_for_what_is_shown_and_only_once_stale(team, ann, later):
    space = team.docs.space("手册", [ann])
    team.docs.page(space, "调薪方案", TEXT)
    team.docs.page(space, "食堂", "周三供应饺子。")
    await team.add(space)
    assert team.counted("*/permissions/*") == 0

    for minutes, calls in [(0, 1), (29, 0), (2, 1)]:
        later(minutes)
        assert await team.titles(ASK, ann) == {"调薪方案"}
        assert team.counted("*/permissions/*") == calls


async def test_a_revoked_page_is_dropped_and_the_next_takes_its_place(team, ann, later):
    space = team.docs.space("手册", [ann])
    pages = [team.docs.page(space, f"调薪方案{n}", TEXT, readers=[ann], locked=True) for n in range(14)]
    team.docs.page(space, "公告", "调薪的事以后再说，比例待定。")
    await team.add(space)
    assert "公告" not in await team.titles(ASK, ann)
    for page in pages:
        team.docs.revoke(page, ann)
    later(31)

    assert await team.titles(ASK, ann) == {"公告"}
    assert not await team.knowledge.may_show([team.stored()["调薪方案0"].id], team.asker(ann))
    assert not await team.knowledge.sections(team.stored()["调薪方案1"].id, team.asker(ann))
    assert [each.title for each in await team.knowledge.documents(team.asker(ann))] == ["公告"]


async def test_a_hidden_page_changes_nothing_in_the_result(team, ann):
    space = team.docs.space("手册", [ann])
    team.docs.page(space, "公告", "今年的年会在三亚。")
    team.docs.page(space, "调薪方案", TEXT, locked=True)
    await team.add(space)

    unchecked, checked = await team.find(ASK, ann), await team.find(ASK, ann)

    assert (unchecked.confident, unchecked.confidence) == (checked.confident, checked.confidence)
    assert {hit.document.title for hit in unchecked.hits} == {"公告"}


async def test_a_denied_strong_match_is_tried_again_later(team, ann, later):
    space = team.docs.space("手册", [ann])
    page = team.docs.page(space, "调薪方案", TEXT, locked=True)
    await team.add(space)
    assert not await team.titles(ASK, ann)
    team.docs.grant(page, ann)
    team.counted()

    assert not await team.titles(ASK, ann)
    assert team.counted() == 0
    later(31)
    assert await team.titles(ASK, ann) == {"调薪方案"}


@pytest.mark.parametrize(("log_odds", "is_tried"), [(-1, True), (-2, False)])
async def test_so_is_an_unsure_match_but_not_a_faint_one(team, ann, later, log_odds, is_tried):
    space = team.docs.space("手册", [ann])
    page = team.docs.page(space, "调薪方案", TEXT, locked=True)
    await team.add(space)
    assert not await team.titles(ASK, ann)
    team.docs.grant(page, ann)
    later(31)
    model = replace(Model.shipped(), keyword_confidence=Linear({"keyword": 0}, log_odds))
    found = await team.services.get(Knowledge).find(ASK, Asker.named(ann.open_id), model=model)
    assert bool(found.hits) == is_tried


@pytest.mark.parametrize("asked_before", [False, True])
async def test_a_page_that_was_cleaned_up_and_then_shared_never_shows_its_old_text(team, ann, later, asked_before):
    page = team.docs.page(None, "调薪方案", f"{TEXT}老周不调。")
    await team.add(page)
    if asked_before:
        await team.find(ASK, ann)
    later(31)
    team.docs.edit(page, TEXT)
    team.docs.grant(page, ann)
    team.feishu.fail("*/blocks", code=99991403)

    assert not await team.titles(ASK, ann)
    assert [hit.text for hit in (await team.find(ASK, ann)).hits] == [TEXT]


async def test_a_former_owner_loses_the_page_before_any_sync(team, ann, bo, later):
    page = team.docs.page(None, "调薪方案", TEXT, owner=ann)
    await team.add(page)
    assert await team.titles(ASK, ann)
    page.owner = bo
    later(31)

    assert not await team.titles(ASK, ann)
    await team.sync()
    assert await team.titles(ASK, bo)


async def test_an_outage_hides_stale_pages_and_is_not_remembered_as_a_denial(team, ann, later):
    await team.add(team.docs.page(None, "调薪方案", TEXT, readers=[ann]))
    assert await team.titles(ASK, ann)
    later(31)
    team.feishu.fail("*/permissions/*", code=99991403, times=None)
    assert not await team.titles(ASK, ann)

    team.feishu.gateway.faults.clear()
    assert await team.titles(ASK, ann)


async def test_an_outage_is_not_waited_out_once_for_each_candidate(team, ann):
    space = team.docs.space("手册", [ann])
    for n in range(20):
        team.docs.page(space, f"调薪方案{n}", TEXT)
    await team.add(space)
    team.feishu.fail("*/permissions/*", status=500, times=None)

    assert not await team.titles(ASK, ann)
    assert len({call.path for call in team.feishu.calls("*/permissions/*")}) <= 3


async def test_link_sharing_counts_for_whoever_supplied_that_link(team, ann, bo):
    guest = team.feishu.user("Guest", outsider=True)
    top = team.docs.page(team.docs.space("人事"), "调薪方案", TEXT, link="tenant_readable")
    team.docs.page(top, "附录", TEXT, link="tenant_readable")
    await team.add(top, supplier=ann)
    await team.add(top, supplier=guest)

    assert await team.titles(ASK, ann) == {"调薪方案"}
    assert not await team.titles(ASK, bo)
    assert not await team.titles(ASK, guest)
    assert not await team.titles(ASK, ann, team.feishu.group("都在", [ann, bo]))
    await team.add(top, "everyone")
    assert await team.titles(ASK, bo) == {"调薪方案", "附录"}


async def test_supplying_a_closed_link_proves_nothing(team, ann):
    await team.add(team.docs.page(None, "调薪方案", TEXT), supplier=ann)

    assert not await team.titles(ASK, ann)


async def test_a_declared_audience_stops_at_locks_and_at_the_edge_of_the_source(team, ann, later):
    docs = team.docs
    space, other = docs.space("手册"), docs.space("别处")
    locked = docs.page(space, "受限", TEXT, locked=True)
    docs.page(docs.page(locked, "受限之下", TEXT), "更深", TEXT)
    docs.shortcut(space, docs.page(other, "别处的", TEXT))
    chapter = docs.page(space, "章节", "目录")
    docs.page(chapter, "公开", TEXT).members_hidden = True
    await team.add(space, "everyone")
    assert await team.titles(ASK, ann) == {"公开"}

    for place in (locked, other):
        docs.move(chapter, place)
        later(31)
        assert not await team.titles(ASK, ann)


async def test_a_declared_audience_does_not_follow_a_file_out_of_its_folder(team, ann, later):
    docs = team.docs
    folder, private = docs.folder(None, "公共"), docs.folder(None, "人事")
    inner = docs.folder(folder, "制度")
    docs.page(inner, "调薪方案", TEXT)
    docs.shortcut(folder, docs.page(private, "别处的", TEXT))
    single = docs.page(None, "单独的", TEXT)
    await team.add(folder, "everyone")
    await team.add(single, "everyone")
    assert await team.titles(ASK, ann) == {"调薪方案", "单独的"}

    docs.move(inner, private)
    docs.move(single, docs.page(docs.space("手册"), "受限", "目录", locked=True))
    later(31)

    assert not await team.titles(ASK, ann)


async def test_a_wiki_page_linked_as_a_plain_document_still_obeys_the_lock_above_it(team, ann):
    page = team.docs.page(team.docs.page(team.docs.space("手册"), "受限", "目录", locked=True), "调薪方案", TEXT)

    await team.sources.add(f"https://example.feishu.cn/docx/{page.token}", frozenset(["everyone"]))

    assert team.library.counts()["documents"] == 1
    assert not await team.titles(ASK, ann)


async def test_space_as_a_declared_audience_means_its_members(team, ann, bo):
    team.feishu.behaviour.space_is_listed = False
    space = team.docs.space("手册", [ann])
    team.docs.page(space, "调薪方案", TEXT)
    await team.add(space)
    assert not await team.titles(ASK, ann)

    await team.add(space, "space")

    assert await team.titles(ASK, ann)
    assert not await team.titles(ASK, bo)


@pytest.mark.parametrize("audience", [None, "everyone"])
async def test_an_embedded_table_is_a_document_of_its_own(team, ann, bo, audience):
    docs, rows = team.docs, [["项目", "标准"], ["调薪比例", "今年百分之八"]]
    space = docs.space("手册", [ann, bo])
    private = docs.sheet(docs.folder(None, "私人"), "私人表", rows, readers=[ann])
    docs.page(space, "附件", "见下表。", private)
    docs.page(space, "随页", "见下表。", docs.bitable(None, "随页表", rows))
    docs.page(space, "受限页", "见下表。", docs.sheet(None, "单独分享的表", rows, readers=[bo]), locked=True)
    await team.add(space, audience)

    assert await team.titles(ASK, ann) == {"附件", "随页"}
    assert await team.titles(ASK, bo) == {"单独分享的表", "随页"}
    assert await team.titles(ASK, team.feishu.user("Cy")) == ({"随页"} if audience else set())


async def test_a_bitable_that_turns_on_advanced_permissions_disappears(team, ann, later):
    table = team.docs.bitable(None, "薪酬表", [["事项"], [TEXT]], readers=[ann])
    await team.add(table)
    assert await team.titles(ASK, ann)
    table.advanced = True
    later(31)

    assert not await team.titles(ASK, ann)


async def test_checks_shrink_and_then_stop_so_that_replies_never_do(team, ann, later):
    space = team.docs.space("手册", [ann])
    for n in range(5):
        team.docs.page(space, f"调薪方案{n}", TEXT)
    await team.add(space)
    budget = team.services.get(Budget)
    assert len(await team.titles(ASK, ann)) == 3

    for spent, shown in [("sync", 1), ("check", 0)]:
        later(31)
        for _ in range(budget.remaining(spent)):
            budget.spend(spent)
        assert len(await team.titles(ASK, ann)) == shown
    assert budget.remaining("reply") > 2000
