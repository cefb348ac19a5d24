"""lark-oapi's own REST client works against the simulator, whose replies hold only fields that the SDK knows."""

import asyncio
import io
import json
import typing

import lark_oapi as lark
import pytest

from bot.simulator.model import new_id

CARD = {"schema": "2.0", "body": {"elements": [{"tag": "markdown", "element_id": "answer", "content": "十天"}]}}


def unknown_fields(raw, model):
    if isinstance(raw, list):
        return [name for item in raw for name in unknown_fields(item, typing.get_args(model)[0])]
    if not isinstance(raw, dict) or not hasattr(model, "_types"):
        return []
    unknown = [f"{model.__name__}.{name}" for name in raw if name not in model._types]
    return unknown + [name for key in raw for name in unknown_fields(raw[key], model._types.get(key, list[str]))]


@pytest.fixture
def sdk(feishu):
    feishu.app_id = new_id("cli_")  # The SDK caches tokens by app id, for the whole process.
    client = lark.Client.builder().app_id(feishu.app_id).app_secret(feishu.app_secret).domain(feishu.url).build()

    async def call(name, body=None, *, code=0, **arguments):
        service, version, resource, verb = name.split(".")
        method = getattr(getattr(getattr(getattr(client, service), version), resource), verb)
        builder = typing.get_type_hints(method)["request"].builder()
        for key, value in arguments.items():
            getattr(builder, key)(value)
        if body is not None:
            model = typing.get_type_hints(builder.request_body)["request_body"]
            builder.request_body(model(body) if "file" not in body else upload(model, body))
        response = await asyncio.to_thread(method, builder.build())
        assert response.code == code, response.msg
        if getattr(response, "data", None):
            assert unknown_fields(json.loads(response.raw.content)["data"], type(response.data)) == []
            return response.data
        return response

    def upload(model, body):
        filled = model()
        vars(filled).update(body)
        return filled

    return call


async def test_sends_replies_updates_and_recalls(feishu, sdk, lin):
    body = {"receive_id": lin.open_id, "msg_type": "text", "content": '{"text":"你好"}', "uuid": "u1"}
    first = await sdk("im.v1.message.create", body, receive_id_type="open_id")
    assert (await sdk("im.v1.message.create", body, receive_id_type="open_id")).message_id == first.message_id
    reply = {"msg_type": "interactive", "content": json.dumps(CARD), "reply_in_thread": True}
    card = await sdk("im.v1.message.reply", reply, message_id=first.message_id)
    assert card.parent_id == first.message_id and card.thread_id.startswith("omt_")

    await sdk("im.v1.message.patch", {"content": json.dumps(CARD).replace("5341", "4e94")}, message_id=card.message_id)
    await sdk("im.v1.message.update", {"msg_type": "text", "content": '{"text":"再见"}'}, message_id=first.message_id)
    assert [message.text for message in feishu.sent] == ["再见", "五天"]

    await sdk("im.v1.message.delete", message_id=first.message_id)
    await sdk("im.v1.message.reply", reply, message_id=first.message_id, code=230011)


async def test_reads_history_forwards_and_files(feishu, sdk, lin):
    group = feishu.group("研发", [lin])
    question = await feishu.say(lin, "@bot 年假", chat=group)
    await feishu.say(lin, "话题里", thread=question)
    file = await feishu.send_file(lin, "a.txt", b"abc", chat=group)
    merged = await feishu.forward(lin, [question])

    listed = await sdk("im.v1.message.list", container_id_type="chat", container_id=group.id)
    assert [item.message_id for item in listed.items] == [question.id, file.id]
    assert listed.items[0].mentions[0].id == feishu.bot.open_id
    thread = await sdk("im.v1.message.list", container_id_type="thread", container_id=question.thread_id)
    assert json.loads(thread.items[1].body.content) == {"text": "话题里"}
    assert (await sdk("im.v1.message.get", message_id=merged.id)).items[1].upper_message_id == merged.id
    download = await sdk(
        "im.v1.message_resource.get", message_id=file.id, file_key=file.content["file_key"], type="file"
    )
    assert download.file.read() == b"abc"


async def test_uploads_a_file(feishu, sdk, lin):
    key = (
        await sdk("im.v1.file.create", {"file_type": "stream", "file_name": "表.md", "file": io.BytesIO(b"x")})
    ).file_key
    body = {"receive_id": lin.open_id, "msg_type": "file", "content": json.dumps({"file_key": key})}
    await sdk("im.v1.message.create", body, receive_id_type="open_id")
    assert (feishu.sent[0].text, feishu.sent[0].file) == ("表.md", b"x")


async def test_reacts(feishu, sdk, lin):
    on = {"message_id": (await feishu.say(lin, "在吗")).id}
    await sdk("im.v1.message_reaction.create", {"reaction_type": {"emoji_type": "THUMBSDOWN"}}, **on, code=231001)
    made = await sdk("im.v1.message_reaction.create", {"reaction_type": {"emoji_type": "OnIt"}}, **on)
    assert (await sdk("im.v1.message_reaction.list", **on)).items[0].operator.operator_type == "app"
    await sdk("im.v1.message_reaction.delete", reaction_id=made.reaction_id, **on)
    assert (await sdk("im.v1.message_reaction.list", **on)).items == []


async def test_streams_a_card(feishu, sdk, lin):
    streaming = json.dumps(CARD | {"config": {"streaming_mode": True}})
    card_id = (await sdk("cardkit.v1.card.create", {"type": "card_json", "data": streaming})).card_id
    content = json.dumps({"type": "card", "data": {"card_id": card_id}})
    body = {"receive_id": lin.open_id, "msg_type": "interactive", "content": content}
    await sdk("im.v1.message.create", body, receive_id_type="open_id")
    await sdk("im.v1.message.create", body, receive_id_type="open_id", code=230099)

    async def stream(sequence, code=0):
        body = {"content": "十天年假", "sequence": sequence}
        await sdk("cardkit.v1.card_element.content", body, card_id=card_id, element_id="answer", code=code)

    await stream(1)
    await stream(1, code=300317)
    message = await feishu.next_message(lin, streaming=True)
    assert message.streaming and message.text == "十天年假"
    feishu.clock.advance(601)
    await stream(2, code=200850)
    await stream(3, code=300309)
    await sdk(
        "cardkit.v1.card.settings", {"settings": '{"config":{"streaming_mode":true}}', "sequence": 4}, card_id=card_id
    )
    await stream(5)
    whole = {"card": {"type": "card_json", "data": json.dumps(CARD)}, "sequence": 6}
    await sdk("cardkit.v1.card.update", whole, card_id=card_id)
    assert not message.streaming and message.text == "十天"


async def test_reads_chats_and_people(feishu, sdk):
    above = feishu.department("技术中心")
    team = feishu.department("后端", above)
    zhou = feishu.user("老周", departments=[team], email="zhou@example.com")
    leads = feishu.user_group("主管", [zhou])
    group = feishu.group("客户群", [zhou, feishu.user("客户", outsider=True)])

    assert (await sdk("im.v1.chat.get", chat_id=group.id)).external is True
    assert (await sdk("im.v1.chat.list")).items[0].name == "客户群"
    assert (await sdk("im.v1.chat.search", query="客户")).items[0].chat_id == group.id
    members = await sdk("im.v1.chat_members.get", chat_id=group.id, page_size=1)
    assert (members.member_total, members.has_more, members.items[0].name) == (2, True, "老周")
    search = {"query": "周", "page_request": {"page_size": 5}, "required_fields": ["base_info.name.name"]}
    assert (await sdk("directory.v1.employee.search", search)).employees[0].base_info.name.name.default_value == "老周"
    assert (await sdk("contact.v3.user.get", user_id=zhou.open_id)).user.department_ids == [team.id]
    assert (await sdk("contact.v3.user.basic_batch", {"user_ids": [zhou.open_id]})).users[0].name == "老周"
    assert (await sdk("contact.v3.user.batch_get_id", {"emails": [zhou.email]})).user_list[0].user_id == zhou.open_id
    assert (await sdk("contact.v3.department.parent", department_id=team.id)).items[0].open_department_id == above.id
    assert (await sdk("contact.v3.group.member_belong", member_id=zhou.open_id)).group_list == [leads.id]
    assert (await sdk("tenant.v2.tenant.query")).tenant.tenant_key == feishu.tenant_key
    assert {scope.scope_name for scope in (await sdk("application.v6.scope.list")).scopes} == feishu.scopes


async def test_reads_a_wiki_and_its_permissions(feishu, sdk, lin):
    space = feishu.docs.space("研发", [lin])
    sheet = feishu.docs.sheet(None, "补贴", [["夜班", 85]])
    markdown = (
        "# 价格\n\n- [x] [官网](https://example.com/a)\n\n> 引用\n\n| 价目 | < |\n|-|-|\n| 甲 | 1 |\n\n![图](a.png)"
    )
    page = feishu.docs.page(space, "手册", markdown, sheet, readers=[lin], link="tenant_readable")
    feishu.docs.shortcut(page, page)

    assert (await sdk("wiki.v2.space.list")).items[0].space_id == space.id
    assert (await sdk("wiki.v2.space.get", space_id=space.id)).space.visibility == "private"
    assert (await sdk("wiki.v2.space.get_node", token=page.node_token)).node.obj_token == page.token
    [child] = (await sdk("wiki.v2.space_node.list", space_id=space.id, parent_node_token=page.node_token)).items
    assert (child.node_type, child.origin_node_token) == ("shortcut", page.node_token)
    assert (await sdk("wiki.v2.space_member.list", space_id=space.id)).members[0].member_id == lin.open_id

    assert (await sdk("docx.v1.document.get", document_id=page.token)).document.title == "手册"
    assert "价目" in (await sdk("docx.v1.document.raw_content", document_id=page.token)).content
    blocks = {b.block_type: b for b in (await sdk("docx.v1.document_block.list", document_id=page.token)).items}
    assert blocks[3].heading1.elements[0].text_run.content == "价格"
    assert blocks[17].todo.elements[1].text_run.text_element_style.link.url == "https%3A%2F%2Fexample.com%2Fa"
    assert [merge.col_span for merge in blocks[31].table.property.merge_info] == [2, 1, 1, 1]
    assert blocks[30].sheet.token == f"{sheet.token}_{sheet.tables[0].id}"

    node = {"token": page.node_token, "type": "wiki"}
    listed = await sdk("drive.v1.permission_member.list", **node, fields="*")
    assert [member.type for member in listed.items] == ["user", "wiki_space_member"]
    assert (
        await sdk("drive.v2.permission_public.get", **node)
    ).permission_public.link_share_entity == "tenant_readable"
    assert (await sdk("drive.v1.permission_member.auth", **node, action="view")).auth_result is True
    page.unreadable = True
    await sdk("docx.v1.document.get", document_id=page.token, code=1770032)


async def test_reads_drive_and_tables(feishu, sdk, lin):
    folder = feishu.docs.folder(None, "共享")
    file = feishu.docs.file(folder, "a.txt", b"abc", owner=lin)
    sheet = feishu.docs.sheet(folder, "表", [["合并", ""]])
    sheet.tables[0].merges.append((0, 0, 0, 1))
    base = feishu.docs.bitable(folder, "库", [["名称", "数量"], ["笔", 3]])

    listed = await sdk(
        "drive.v1.file.list", folder_token=folder.token, page_size=2, order_by="CreatedTime", direction="ASC"
    )
    assert [entry.name for entry in listed.files] == ["a.txt", "表"] and listed.next_page_token
    wanted = [{"doc_token": file.token, "doc_type": "file"}, {"doc_token": sheet.token, "doc_type": "docx"}]
    metas = await sdk("drive.v1.meta.batch_query", {"request_docs": wanted, "with_url": True})
    assert (metas.metas[0].owner_id, metas.metas[0].url, metas.failed_list[0].code) == (lin.open_id, file.url, 970005)
    assert (await sdk("drive.v1.file.download", file_token=file.token)).file.read() == b"abc"
    assert (await sdk("sheets.v3.spreadsheet.get", spreadsheet_token=sheet.token)).spreadsheet.title == "表"
    [grid] = (await sdk("sheets.v3.spreadsheet_sheet.query", spreadsheet_token=sheet.token)).sheets
    assert grid.merges[0].end_column_index == 1
    assert (await sdk("bitable.v1.app.get", app_token=base.token)).app.is_advanced is False
    table = {"app_token": base.token}
    table["table_id"] = (await sdk("bitable.v1.app_table.list", **table)).items[0].table_id
    assert [field.type for field in (await sdk("bitable.v1.app_table_field.list", **table)).items] == [1, 2]
    [record] = (await sdk("bitable.v1.app_table_record.search", {}, **table)).items
    assert record.fields == {"名称": [{"type": "text", "text": "笔"}], "数量": 3}


async def test_registers_an_app_by_qr_code(feishu, lin):
    addons = {"preset": False, "scopes": {"tenant": ["im:chat:read"]}}
    loop = asyncio.get_running_loop()
    app = await lark.aregister_app(
        lambda code: loop.call_soon(feishu.registration.scan, code["url"], lin),
        domain=feishu.url,
        lark_domain=feishu.url,
        addons=addons,
    )
    assert (app["client_secret"], app["user_info"]["open_id"]) == (feishu.app_secret, lin.open_id)
    assert feishu.scopes == {"im:chat:read"}
