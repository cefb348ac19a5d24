"""Listing Feishu sources, and what a sync costs."""

import pytest

from bot.feishu.documents import FeishuDocuments
from core.budget import Budget


def grow(docs, space, fan_out):
    """A tree with so many children to a page on each level. Returns its pages, top first."""
    pages, level = [], [space]
    for children in fan_out:
        level = [parent for parent in level for _ in range(children)]
        level = [docs.page(parent, f"第{len(pages) + n}页", "正文") for n, parent in enumerate(level)]
        pages += level
    return pages


async def test_a_deep_wiki_survives_rate_limits_unreadable_pages_and_an_interruption(team):
    docs, space = team.docs, team.docs.space("手册")
    pages = grow(docs, space, [2, 3, 4, 12])
    pages += [docs.page(pages[0], f"附录{n}", "正文") for n in range(400 - len(pages))]
    for page in pages[-150::15]:
        page.unreadable = True
    docs.empty_pages = True
    team.feishu.fail("*/nodes", code=99991400, skip=7, times=2)
    team.feishu.fail("*/blocks", code=99991400, status=400, skip=30, times=2)
    stop = team.feishu.fail("*/blocks", code=99991403, skip=150, times=None)

    first = await team.add(space)
    assert not first.complete
    assert 100 < first.added < 390
    team.feishu.gateway.faults.remove(stop)
    second = await team.sync()

    assert second.complete
    assert len(team.stored()) == team.counted("*/blocks") == 390
    skipped = {(each.title, each.url, each.reason.key) for each in second.skipped}
    assert skipped == {(page.title, page.url, "feishu.denied") for page in pages if page.unreadable}


async def test_a_failing_branch_deletes_nothing_and_is_tried_again(team):
    space = team.docs.space("手册")
    pages = grow(team.docs, space, [5, 3])
    await team.add(space)
    team.docs.page(pages[1], "新页", "正文")
    team.docs.page(pages[0], "坏枝上的新页", "正文")
    team.feishu.fail(
        "*/nodes", status=500, times=None, when=lambda c: c.query.get("parent_node_token") == pages[0].node_token
    )

    partial = await team.sync()
    assert (partial.complete, partial.added, partial.deleted, len(team.stored())) == (False, 1, 0, 21)
    assert len([call for call in team.feishu.calls("*/nodes") if call.code]) > 1

    team.feishu.gateway.faults.clear()
    whole = await team.sync()
    assert (whole.complete, whole.added) == (True, 1)


async def test_losing_the_whole_space_deletes_nothing(team):
    space = team.docs.space("手册")
    grow(team.docs, space, [3])
    await team.add(space)
    space.members.clear()

    assert not (await team.sync()).complete
    assert len(team.stored()) == 3


async def test_edits_moves_and_deletions_are_applied(team):
    docs, space = team.docs, team.docs.space("手册")
    top = docs.page(space, "制度", "目录")
    edited, moved, left, deleted = (docs.page(top, title, "正文") for title in ("旧名", "挪动", "移走", "删除"))
    await team.add(top)
    team.counted()
    docs.edit(edited, "新的正文", title="新名")
    docs.move(moved, edited)
    docs.move(left, space)
    docs.delete(deleted)

    report = await team.sync()

    assert set(team.stored()) == {"制度", "新名", "挪动"}
    assert (report.updated, report.deleted, team.counted("*/blocks")) == (1, 2, 1)


async def test_a_page_that_moves_behind_the_walk_is_not_taken_for_deleted(team):
    space = team.docs.space("手册")
    first, _, page, _ = grow(team.docs, space, [2, 1])
    await team.add(space)

    def move_to_the_top(call):
        if call.query.get("parent_node_token") == first.node_token:
            team.docs.move(page, space)

    team.feishu.fail("*/nodes", when=move_to_the_top)

    assert (await team.sync()).deleted == 0


async def test_a_scheduled_sync_checks_edit_times_and_walks_only_when_it_can_afford_to(team, later):
    space = team.docs.space("手册")
    pages = grow(team.docs, space, [30, 2])
    await team.add(space)
    team.counted()

    assert (await team.sync(by_hand=False)).unchanged == 90
    assert team.counted() == 1
    team.docs.edit(pages[40], "新的正文")
    team.docs.delete(pages[41])
    team.docs.page(pages[42], "新页", "正文")
    report = await team.sync(by_hand=False)
    assert (report.added, report.updated, report.deleted, team.counted()) == (0, 1, 1, 2)

    later(12 * 60)
    assert (await team.sync(by_hand=False)).added == 1


async def test_a_walk_that_cannot_be_paid_for_is_reported_and_saved_up_for(team, later):
    space = team.docs.space("手册")
    pages = grow(team.docs, space, [30, 1])
    await team.add(space)
    budget = team.services.get(Budget)
    for _ in range(budget.remaining("sync") - 5):
        budget.spend("check")
    team.docs.page(space, "新页", "正文")
    team.docs.delete(pages[-1])

    report = await team.sync()
    assert (report.added, report.deleted) == (0, 1)
    assert [gap.reason.key for gap in report.gaps] == ["feishu.walk_waits"]

    later(24 * 60)
    assert (await team.sync(by_hand=False)).added == 1


@pytest.mark.parametrize("quota", [100])
async def test_a_sync_leaves_calls_for_answers_and_goes_on_as_the_month_passes(team, later):
    ann = team.feishu.user("Ann")
    space = team.docs.space("手册", [ann])
    grow(team.docs, space, [60])

    report = await team.add(space)
    assert not report.complete
    assert team.feishu.gateway.quota_used < 50
    assert team.services.get(Budget).remaining("check") > 20
    assert await team.titles("正文", ann)

    later(25 * 24 * 60)
    assert (await team.sync(by_hand=False)).complete
    assert len(team.stored()) == 60


async def test_the_preview_counts_pages_and_calls_and_names_only_what_the_asker_may_read(team):
    docs, admin = team.docs, team.feishu.user("Admin", open_id="ou_admin")
    space = docs.space("手册", [admin])
    docs.page(space, "假期", "正文")
    docs.page(space, "调薪方案", "正文", locked=True, readers=[team.feishu.user("Ann")])
    docs.page(space, "名单不可见", "正文").members_hidden = True
    docs.page(space, "读不了", "正文", unreadable=True)
    source = await team.sources.locate(space.url, None, admin.open_id)
    connector = team.services.get(FeishuDocuments)

    preview = await connector.preview(source, team.asker(admin))

    assert (preview.pages, preview.calls, preview.has_space) == (4, 6, True)
    assert [(each.title, each.readers.key, each.obstacle and each.obstacle.key) for each in preview.samples] == [
        ("假期", "feishu.readers_space", None),
        ("🔒", "feishu.readers_listed", "feishu.locked"),
        ("🔒", "feishu.readers_owner", "feishu.list_hidden"),
        ("🔒", "feishu.readers_nobody", "feishu.denied"),
    ]
    assert await connector.admits(source, team.asker(admin))
    assert not await connector.admits(source, team.asker(team.feishu.user("Bo")))
