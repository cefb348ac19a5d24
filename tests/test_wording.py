"""The catalogue and the code that names its entries agree."""

import re
import tomllib
from pathlib import Path
from string import Formatter

ROOT = Path(__file__).parents[1]
CATALOGUE = {
    f"{file.stem}.{name}": entry
    for file in (ROOT / "core/wording").glob("*.toml")
    for name, entry in tomllib.loads(file.read_text("utf-8")).items()
}
CALL = re.compile(r"""\b(?:say|Refusal|Denied|Unavailable|Postponed)\(\s*([^,(){}]*)""")


def test_every_entry_that_the_code_names_exists():
    sources = (file.read_text("utf-8") for top in ("bot", "handlers", "core") for file in (ROOT / top).rglob("*.py"))
    first_arguments = (argument for source in sources for argument in CALL.findall(source))
    named = {key for argument in first_arguments for key in re.findall(r"""["']([a-z]+\.\w+)["']""", argument)}
    assert len(named) > 200 and named - CATALOGUE.keys() == set()


def test_every_entry_can_be_said_in_both_languages():
    for key, entry in CATALOGUE.items():
        assert entry.keys() == {"zh", "en"}, key
        assert all(list(Formatter().parse(text)) for text in entry.values()), key
