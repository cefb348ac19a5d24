"""Which stored audiences a person or a group is in."""

import asyncio

import pytest

from bot.app import open_services
from bot.simulator.api import chats
from bot.simulator.protocol import paged
from core.access import Asker
from core.knowledge import Directory, Knowledge
from core.settings import FeishuSettings

TEXT = "仓库口令是青柠"
ASK = "仓库口令"


async def test_everyone_means_the_tenant_and_never_an_external_chat(team):
    ann, guest = team.feishu.user("Ann"), team.feishu.user("Guest", outsider=True)
    team.save("手册", TEXT, "everyone")

    assert await team.titles(ASK, ann) == {"手册"}
    assert await team.titles(ASK, ann, team.feishu.group("内部", [ann])) == {"手册"}
    assert not await team.titles(ASK, guest)
    assert not await team.titles(ASK, ann, team.feishu.group("外部", [ann, guest]))
    assert not await team.titles(ASK, ann, team.feishu.group("客人还没来", [ann], external=True))
    assert not (await team.knowledge.find(ASK, Asker(ann.open_id))).hits
    assert await team.knowledge.sees_anything(team.asker(ann))
    assert not await team.knowledge.sees_anything(team.asker(guest))


async def test_own_notes_stay_out_of_groups_and_away_from_admins(team):
    ann, admin = team.feishu.user("Ann"), team.feishu.user("Admin", open_id="ou_admin")
    note = team.save("便签", TEXT, f"user:{ann.open_id}")
    alone = team.feishu.group("只有我", [ann])

    assert await team.titles(ASK, ann) == {"便签"}
    assert not await team.titles(ASK, ann, alone)
    assert not await team.titles(ASK, admin)
    assert not await team.knowledge.may_show([note], team.asker(ann, alone))
    assert not await team.knowledge.sections(note, team.asker(admin))
    assert [section.text for section in await team.knowledge.sections(note, team.asker(ann))] == [TEXT]


async def test_a_group_reads_only_what_each_member_may(team):
    feishu = team.feishu
    sales = feishu.department("销售")
    ann, bo = feishu.user("Ann", departments=[feishu.department("华东", sales)]), feishu.user("Bo")
    cy, admin = feishu.user("Cy"), feishu.user("Admin", open_id="ou_admin")
    team.save("报价", TEXT, f"department:{sales.id}", f"group:{feishu.user_group('值班', [bo]).id}", "admins")

    assert await team.titles(ASK, ann, feishu.group("三种身份", [ann, bo, admin])) == {"报价"}
    assert not await team.titles(ASK, ann, feishu.group("多一个人", [ann, bo, cy]))
    assert not await team.titles(ASK, cy)


async def test_a_cut_off_member_list_leaves_only_the_chat_itself_and_everyone(team):
    sales = team.feishu.department("销售")
    ann, bo = team.feishu.user("Ann", departments=[sales]), team.feishu.user("Bo")
    chat = team.feishu.group("大群", [ann, bo])
    chat.member_limit = 1
    for title, audience in {"部门": f"department:{sales.id}", "本群": f"chat:{chat.id}", "全员": "everyone"}.items():
        team.save(title, TEXT, audience)

    assert await team.titles(ASK, ann, chat) == {"本群", "全员"}


@pytest.mark.parametrize("counts_bots", [False, True])
@pytest.mark.parametrize("one_is_missing", [False, True])
async def test_a_member_list_is_whole_if_it_lacks_only_bots(team, monkeypatch, counts_bots, one_is_missing):
    team.feishu.behaviour.member_total_counts_bots = counts_bots
    sales = team.feishu.department("销售")
    ann, bo = (team.feishu.user(name, departments=[sales]) for name in ("Ann", "Bo"))
    chat = team.feishu.group("销售群", [ann, bo])
    team.save("部门", TEXT, f"department:{sales.id}")
    if one_is_missing:  # and Feishu does not say that it cut the list
        monkeypatch.setattr(chats, "paged", lambda query, items, *rest, **more: paged(query, items[:1], *rest, **more))

    assert await team.titles(ASK, ann, chat) == (set() if one_is_missing else {"部门"})


async def test_nothing_is_looked_up_that_no_matching_document_names(team):
    ann = team.feishu.user("Ann")
    team.save("手册", TEXT, "everyone")
    team.save("群规", "周五下午例会", f"chat:{team.feishu.group('项目', [ann]).id}")
    await team.find(ASK, ann)
    team.counted()

    assert await team.titles(ASK, ann) == {"手册"}
    assert team.counted() == 0
    assert await team.titles("周五例会", ann) == await team.titles("周五例会", ann) == {"群规"}
    assert team.counted() == 1


async def test_leaving_a_chat_counts_at_once_on_every_replica(team, settings):
    ann = team.feishu.user("Ann")
    chat = team.feishu.group("项目", [ann])
    team.save("群规", TEXT, f"chat:{chat.id}")
    assert await team.titles(ASK, ann) == {"群规"}

    await team.feishu.leave(chat, ann, deliver=False)
    async with open_services(settings) as replica:
        await replica.get(Directory).forget(chat.id)

    assert not await team.titles(ASK, ann)


async def test_a_member_list_that_was_on_its_way_during_the_event_is_not_kept(team):
    ann = team.feishu.user("Ann")
    chat = team.feishu.group("项目", [ann])
    team.save("群规", TEXT, f"chat:{chat.id}")
    team.feishu.fail("*/members", hang=0.1, skip=0, times=1)
    asking = asyncio.create_task(team.find(ASK, ann))
    await team.feishu.until(lambda: team.feishu.calls("*/members"))
    await team.services.get(Directory).forget(chat.id)
    await asking
    await team.feishu.leave(chat, ann, deliver=False)

    assert not await team.titles(ASK, ann)


async def test_membership_lapses_without_an_event(team, later):
    ann = team.feishu.user("Ann")
    chat = team.feishu.group("项目", [ann])
    team.save("群规", TEXT, f"chat:{chat.id}")
    assert await team.titles(ASK, ann)
    await team.feishu.leave(chat, ann, deliver=False)
    later(31)

    assert not await team.titles(ASK, ann)


@pytest.mark.parametrize("fault", [{"code": 99991672}, {"code": 99991403}, {"status": 500}])
async def test_a_failing_look_up_grants_nothing(team, fault):
    ann = team.feishu.user("Ann")
    chat = team.feishu.group("内部", [ann])
    team.save("手册", TEXT, "everyone")
    team.feishu.fail("GET /im/v1/chats/*", times=None, **fault)

    assert not await team.titles(ASK, ann, chat)


async def test_a_named_user_needs_no_credentials(team, settings):
    team.save("手册", TEXT, "everyone")
    team.save("便签", TEXT, "user:ou_ann")
    team.save("群规", TEXT, "chat:oc_1")
    offline = settings.model_copy(update={"feishu": FeishuSettings(domain=team.feishu.url)})

    async with open_services(offline) as services:
        for asker in (Asker.named("ou_ann"), Asker("ou_ann")):
            result = await services.get(Knowledge).find(ASK, asker)
            assert {hit.document.title for hit in result.hits} == {"手册", "便签"}
    assert not team.feishu.calls()
