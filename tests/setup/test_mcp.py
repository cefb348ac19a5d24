import sys

from mcp import Client, StdioServerParameters

from core.access import OPERATOR
from core.store.library import Library


async def test_the_official_client_finds_and_reads_only_what_its_reader_may(bot, tmp_path):
    await bot.add({"休假制度": "# 休假制度\n\n## 年假\n\n年假每年十天。"})
    await bot.add({"高管休假": "高管的年假每年三十天。"}, [f"user:{bot.other.open_id}"])
    ids = {document.title: document.id for document in bot.services.get(Library).documents(None, OPERATOR)}
    environment = {
        "LARKWISE_DATA_DIR": str(bot.settings.data_dir),
        "LARKWISE_DATABASE_URL": bot.settings.database_url.get_secret_value(),
        "LARKWISE_ENCODER": "none",
    }
    command = ["-m", "bot", "mcp", "--as", bot.user.open_id]
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=environment, cwd=tmp_path)
    ) as mcp:
        found = (await mcp.call_tool("search", {"query": "年假有几天"})).structured_content
        allowed = await mcp.call_tool("read", {"document_id": ids["休假制度"]})
        forbidden = await mcp.call_tool("read", {"document_id": ids["高管休假"]})
    assert [hit["title"] for hit in found["hits"]] == ["休假制度"]
    assert allowed.structured_content == {"text": "## 年假\n\n年假每年十天。", "next_offset": None}
    assert forbidden.is_error and "三十" not in str(forbidden)
