import pytest

from bot.feishu import scopes
from bot.simulator import Simulator
from core.settings import SETTINGS_FILE, load_settings
from tests.llm_server import LlmServer


@pytest.fixture
async def feishu():
    async with Simulator() as simulator:
        yield simulator


@pytest.fixture
async def connected(larkwise, feishu):
    options = ("--app-id", feishu.app_id, "--domain", feishu.url, "--encoder", "none", "--transport", "webhook")
    typed = f"{feishu.app_secret}\n{feishu.verification_token}\n{feishu.encrypt_key}\n"
    assert (await larkwise("init", *options, typed=typed)).exit_code == 0


async def test_a_scanned_code_gives_a_working_app_and_its_admin(larkwise, feishu):
    feishu.registration.scanner = owner = feishu.user("小林")
    result = await larkwise("init", "--domain", feishu.url, "--encoder", "none")
    feishu.registration.scan(result.output.split("or open ")[1].split()[0], owner)
    settings = load_settings()
    assert (settings.admins, settings.feishu.transport) == ((owner.open_id,), "websocket")
    assert SETTINGS_FILE.stat().st_mode & 0o777 == 0o600 and feishu.app_secret not in result.output
    assert feishu.registration.addons["events"]["items"]["tenant"] == list(scopes.EVENTS)
    checked = await larkwise("doctor")
    assert checked.exit_code == 0 and "sensitive scope im:message.group_msg" in checked.output


async def test_existing_credentials_are_taken_and_never_overwritten(larkwise, feishu, connected):
    assert load_settings().feishu.encrypt_key.get_secret_value() == feishu.encrypt_key
    assert "exists already" in (await larkwise("init", "--app-id", "other")).output
    assert "Every scope is granted" in (await larkwise("doctor")).output


@pytest.mark.parametrize(
    ("spoil", "fix"),
    [
        (lambda feishu: setattr(feishu, "app_secret", "new"), "Credentials page"),
        (lambda feishu: setattr(feishu, "bot_enabled", False), "add the Bot feature"),
        (lambda feishu: feishu.scopes.discard("im:message:send_as_bot"), "need im:message:send_as_bot"),
        (lambda feishu: feishu.fail("*", times=None), "Cannot reach"),
    ],
)
async def test_the_doctor_names_the_fix(larkwise, feishu, connected, spoil, fix):
    spoil(feishu)
    result = await larkwise("doctor")
    assert result.exit_code == 1 and fix in result.output


async def test_the_doctor_knows_scopes_by_their_short_names_too(larkwise, feishu, connected):
    feishu.behaviour.scope_names_are_short = True
    assert "Every scope is granted" in (await larkwise("doctor")).output
    feishu.scopes.discard("im:message:send_as_bot")
    assert "need im:message:send_as_bot." in (await larkwise("doctor")).output


async def test_the_doctor_tries_the_llm(larkwise, connected, monkeypatch):
    async with LlmServer() as llm:
        monkeypatch.setenv("LARKWISE_LLM__BASE_URL", llm.settings.base_url)
        monkeypatch.setenv("LARKWISE_LLM__MODEL", "small")
        llm.reply = 401
        assert "The LLM failed" in (await larkwise("doctor")).output


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("larkwise.toml", "[feishu]\nappid = 'a'", "Did you mean feishu.app_id?"),
        ("larkwise.toml", "port = ", "Cannot read larkwise.toml"),
        (".env", "LARKWISE_ADMIN=ou_1", "Did you mean LARKWISE_ADMINS?"),
        (".env", "LARKWISE_PORT=eighty", "Bad value for LARKWISE_PORT"),
        (".env", "", "Set LARKWISE_FEISHU__APP_ID"),
    ],
)
async def test_bad_settings_get_one_clear_line(larkwise, tmp_path, file, text, said):
    (tmp_path / file).write_text(text, "utf-8-sig")
    result = await larkwise("serve")
    assert result.exit_code == 1 and said in result.output and result.output.count("\n") == 1


def test_the_environment_beats_the_env_file_which_beats_the_settings_file(larkwise, tmp_path, monkeypatch):
    (tmp_path / "larkwise.toml").write_text("port = 1\nhost = 'toml'\nfeishu.app_id = 'toml'")
    (tmp_path / ".env").write_text("LARKWISE_PORT=2\nLARKWISE_HOST=file\nLARKWISE_FEISHU__DOMAIN=lark\nOTHER=1")
    monkeypatch.setenv("LARKWISE_PORT", "3")
    settings = load_settings()
    assert (settings.port, settings.host, settings.feishu.app_id, settings.feishu.domain) == (3, "file", "toml", "lark")


async def test_in_chat_the_details_go_to_admins_in_private(bot):
    bot.feishu.scopes.discard("cardkit:card:write")
    question = "机器人为什么不回消息？帮我检查一下配置"
    assert "请管理员" in (await bot.ask(question)).text
    assert "已私信" in (await bot.ask(f"@bot {question}", bot.admin, chat=bot.group)).text
    assert "cardkit:card:write" in (await bot.feishu.next_message(bot.admin)).text
    assert "cardkit" not in bot.feishu.seen_by(bot.user)


async def test_an_admin_learns_why_a_page_cannot_be_read_but_not_its_title(bot):
    docs = bot.feishu.docs
    closed = docs.page(None, "调薪方案", "内容", owner=bot.other, shared=False)
    private = docs.page(None, "调薪方案", "内容", owner=bot.other)
    assert "添加文档应用" in (await bot.ask(f"你为什么读不了这篇文档 {closed.url}", bot.admin)).text
    assert "我能打开" in (await bot.ask(f"你为什么读不了这篇文档 {private.url}", bot.admin)).text
    assert "调薪" not in bot.feishu.seen_by(bot.admin)
