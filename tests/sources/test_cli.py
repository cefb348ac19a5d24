import json

import pytest
from click.testing import CliRunner

from bot.cli import main


@pytest.fixture
def larkwise(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = {"LARKWISE_DATA_DIR": str(settings.data_dir), "LARKWISE_ENCODER": "none"}
    env["LARKWISE_DATABASE_URL"] = settings.database_url.get_secret_value()
    return lambda *arguments: CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)


def test_a_folder_is_added_listed_synced_reindexed_and_removed(larkwise, folder):
    (folder / "假期.md").write_text("年假十天", "utf-8")
    (folder / "坏.pdf").write_text("x")
    added = larkwise("add", "docs")
    assert added.exit_code == 0
    assert all(words in added.output for words in ("1 added", "Readable by: admins", "--audience everyone"))
    assert json.loads(larkwise("search", "年假", "--json").stdout)["hits"][0]["title"] == "假期"
    assert "Readable by: everyone" in larkwise("add", "docs", "--audience", "everyone").output
    assert "Skipped 坏.pdf: The content does not match" in larkwise("sources").output
    assert "1 unchanged" in larkwise("sync", "1").output
    assert "rebuilt" in larkwise("reindex").output
    assert "its 1 documents" in larkwise("remove", "docs").output
    assert json.loads(larkwise("search", "年假", "--json").stdout)["hits"] == []


def test_mistakes_get_one_line_and_add_no_source(larkwise, folder):
    (folder / "a.docx").write_text("x")
    for arguments, cause in [
        (["add", "nowhere"], "no such file"),
        (["add", "docs", "--audience", "all"], "not one of"),
        (["add", "docs", "--audience", "space"], "Only a Feishu wiki"),
        (["add", "docs/a.docx"], "damaged"),
        (["remove", "7"], "does not name"),
    ]:
        result = larkwise(*arguments)
        assert result.exit_code and cause in result.output
    assert "No sources" in larkwise("sources").output
