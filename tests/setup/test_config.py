"""The files that an operator copies, and the catalogue, agree with the code."""

import json
import re
import string
import tomllib
from pathlib import Path

import pytest
import yaml

from bot.cli import COMMANDS
from bot.feishu import scopes
from core.settings import Settings, setting_names, variable

ROOT = Path(__file__).parents[2]


def read(name):
    return (ROOT / name).read_text("utf-8")


def test_the_example_settings_hold_every_key_with_its_default():
    lines = re.findall(r"^# (([\w.]+) = .*)$", read("config/larkwise.toml"), re.MULTILINE)
    assert sorted(name for _, name in lines) == sorted(setting_names())
    example = Settings(**tomllib.loads("\n".join(line for line, name in lines if not name.endswith("_dir"))))
    assert example.model_dump() == Settings().model_dump()


def test_the_scope_list_and_its_notes_name_what_the_code_needs():
    assert json.loads(read("config/scopes.json"))["scopes"]["tenant"] == scopes.wanted(sensitive=False)
    named = re.findall(r"`([a-z]+[:.][\w:.]+)`", read("config/README.md").partition("## Scopes")[2])
    assert set(named) - {"scopes.json"} == {*scopes.wanted(sensitive=True), *scopes.EVENTS, *scopes.CALLBACKS}


def test_deployment_files_and_docs_use_only_real_settings():
    files = [ROOT / "Dockerfile", *ROOT.glob("config/*"), *ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    used = {name for file in files for name in re.findall(r"LARKWISE_\w*[A-Z]\b(?!\*)", file.read_text("utf-8"))}
    assert used <= set(map(variable, setting_names()))


def test_deployment_files_agree_on_port_and_volume():
    service = yaml.safe_load(read("config/compose.yaml"))["services"]["larkwise"]
    port, volume = service["ports"][0].split(":")[-1], service["volumes"][0].split(":")[-1]
    assert int(port) == Settings().port and f"VOLUME {volume}\nEXPOSE {port}\n" in read("Dockerfile")
    assert re.search(r"ExecStart=\S+ (\w+)", read("config/larkwise.service"))[1] in COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
async def test_every_listed_command_loads(larkwise, command):
    assert (await larkwise(command, "--help")).output.startswith("Usage:")


@pytest.mark.parametrize("area", sorted(ROOT.glob("core/wording/*.toml")), ids=lambda path: path.stem)
def test_every_entry_has_both_languages_and_the_same_placeholders(area):
    def placeholders(text):
        return {field for _, field, _, _ in string.Formatter().parse(text) if field}

    for name, entry in tomllib.loads(area.read_text("utf-8")).items():
        assert set(entry) == {"zh", "en"}, name
        assert placeholders(entry["en"]) <= placeholders(entry["zh"]), name
