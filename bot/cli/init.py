"""`larkwise init`."""

import json
import sys
from collections.abc import Mapping

import click
import segno

from bot.feishu.registration import register
from core.encoder import MULTILINGUAL
from core.errors import LarkwiseError
from core.settings import SETTINGS_FILE, load_settings

_ENCODERS = {"chinese": "", "multilingual": MULTILINGUAL, "none": "none"}
_NEXT = """
Next:
  larkwise doctor                          check the app
  larkwise add ./docs --audience everyone  add documents
  larkwise serve                           run the bot"""


@click.command()
@click.option("--app-id", help="Use this existing app instead of creating one.")
@click.option("--app-secret", help="Its secret. Asked for if not given.")
@click.option("--admin", default="", help="The admin's open_id. Default: whoever scans the QR code.")
@click.option("--domain", help="feishu (default), lark or a base URL.")
@click.option("--transport", type=click.Choice(["websocket", "webhook"]), help="How events arrive.")
@click.option("--encoder", type=click.Choice(list(_ENCODERS)), help="The model for search by meaning.")
@click.option("--history/--no-history", default=None, help="Ask for the sensitive scope that chat-digest needs.")
def init(
    app_id: str | None,
    app_secret: str | None,
    admin: str,
    domain: str | None,
    transport: str | None,
    encoder: str | None,
    history: bool | None,
) -> None:
    """Create a Feishu app by QR code, or connect an existing one, and write larkwise.toml."""
    if SETTINGS_FILE.exists():
        raise LarkwiseError(f"{SETTINGS_FILE} exists already. Edit it, or move it away to start again.")
    domain = domain or load_settings().feishu.domain
    transport = transport or (
        "webhook" if _confirm("Can Feishu reach this machine at a public address?") else "websocket"
    )
    if encoder is None and sys.stdin.isatty():
        question = "Encoder: chinese for Chinese documents, multilingual for questions across languages"
        encoder = click.prompt(question, default="chinese", type=click.Choice(list(_ENCODERS)))
    if app_id is None and _confirm("Do you have a Feishu app already?"):
        app_id = click.prompt("App ID").strip()
    _write({})  # fail now if the file cannot be written, not once an app exists and its secret would be lost
    SETTINGS_FILE.unlink()

    if app_id:
        app_secret = app_secret or click.prompt("App Secret", hide_input=True).strip()
    else:
        sensitive = _confirm("May the bot read all group messages, for chat digests?") if history is None else history
        app = register(domain, _show_code, sensitive=sensitive)
        app_id, app_secret, domain, admin = app.app_id, app.app_secret, app.domain, admin or app.creator
    values = {"admins": admin, "encoder": _ENCODERS[encoder or "chinese"], "feishu.domain": domain}
    values |= {"feishu.transport": transport, "feishu.app_id": app_id, "feishu.app_secret": app_secret or ""}
    _write(values)
    click.echo(f"Wrote {SETTINGS_FILE}, which only you can read.")
    if transport == "webhook":
        click.echo("In the console, open Events & Callbacks → Encryption Strategy.")
        for name, label in (("verification_token", "Verification Token"), ("encrypt_key", "Encrypt Key")):
            values[f"feishu.{name}"] = click.prompt(label, default="", show_default=False, hide_input=True).strip()
        _write(values)
        click.echo("Once the bot runs, set https://YOUR-HOST/feishu/events there for both events and callbacks.")
    else:
        click.echo("Once the bot runs, see that Events & Callbacks in the console is set to the long connection.")
    click.echo(f"The admin is {admin}." if admin else "`larkwise serve` will print a code that makes you the admin.")
    click.echo(_NEXT)


def _confirm(question: str) -> bool:
    return sys.stdin.isatty() and click.confirm(question)


def _show_code(url: str) -> None:
    segno.make(url, error="l").terminal(compact=True, border=2)
    click.echo(f"Scan this with Feishu, or open {url}")


def _write(values: Mapping[str, str]) -> None:
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items() if value]
    try:
        SETTINGS_FILE.touch(mode=0o600)
        SETTINGS_FILE.write_text("".join(lines), "utf-8")
    except OSError as error:
        raise LarkwiseError(f"Cannot write {SETTINGS_FILE.resolve()}: {error.strerror}.") from None
