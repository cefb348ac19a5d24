import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import Refusal
from core.router.skill_store import SkillStore
from core.services import Services
from handlers.manifest import parse_manifest
from handlers.skills import BUILT_IN, Skills

CHAT_SKILL = "---\nname: lunch\ndescription: lunch\ntriggers: [订餐]\nreply: 十一点前订\n---\n"


def test_every_built_in_skill_loads_with_both_languages(services):
    skills = services.get(Skills)
    assert len(skills.all()) == len(list(BUILT_IN.glob("*/SKILL.md")))
    assert skills.problems == {}
    for skill in skills.all():
        assert (
            skill.handle
            and skill.title("zh") != skill.title("en")
            and skill.description("zh") != skill.description("en")
        )
        assert skill.manifest.modes or len(skill.examples) >= 200


def test_no_example_belongs_to_two_skills(services):
    examples = [text for skill in services.get(Skills).all() for text in skill.intent.examples]
    assert len(examples) == len(set(examples))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a", "must open with a line of ---"),
        ("---\nname: a\ndescription: one: two\n---", "near line 3"),
        ("---\nname：a\n---", "not valid YAML"),
        ("---\nname: a\n---", "needs a description"),
        ("---\nname: My Skill\ndescription: d\n---", "lower-case"),
        ("---\nname: a\ndescription: d\ntrigers: [x]\n---", "Did you mean triggers"),
        ("---\nname: a\ndescription: d\nexamples:\n  - note: this\n---", "quote any that holds a colon"),
        ("---\nname: a\ndescription: {fr: d}\n---", "under zh and en"),
        ("---\nname: a\ndescription: d\n---", "no way to answer"),
        ("---\nname: lark-im\ndescription: d\nreply: r\n---", "already a skill called lark-im"),
        ("---\nname: a\ndescription: d\n---\n" + "x" * 50_000, "too long"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_manifest_is_explained_and_stops_nothing_else(services, write_skill, text, message):
    write_skill("fine")
    (write_skill("broken") / "SKILL.md").write_text(text, "utf-8")
    skills = services.get(Skills)
    assert skills.get("fine") and skills.get("lark-im").origin == "built_in"
    assert message in str(skills.problems["broken"])


@pytest.mark.parametrize(
    ("handler", "message"),
    [
        ("def handle(:", "SyntaxError"),
        ("import sys; sys.exit(1)", "SystemExit"),
        ("def handle(): pass", "async def handle"),
        ("async def handle(message): pass", "must annotate the type of: message"),
    ],
)
def test_a_broken_handler_is_explained(services, write_skill, handler, message):
    write_skill("broken", handler=handler)
    skills = services.get(Skills)
    assert skills.get("broken") is None
    assert message in str(skills.problems["broken"])


def test_files_as_windows_saves_them(services, write_skill):
    text = "---\r\nname: notepad\r\ndescription: 说明\r\ntriggers: [甲乙，丙丁, no, 404]\r\nreply: 好\r\n---\r\n"
    (write_skill("notepad") / "SKILL.md").write_bytes(text.encode("utf-8-sig"))
    (write_skill("gbk") / "examples.txt").write_bytes("寄快递".encode("gbk"))
    (write_skill("empty") / "SKILL.md").unlink()
    skills = services.get(Skills)
    assert skills.get("notepad").manifest.triggers == ("甲乙", "丙丁", "no", "404")
    assert "examples.txt is not UTF-8" in str(skills.problems["gbk"])
    assert "Cannot read SKILL.md" in str(skills.problems["empty"])


@given(st.text(alphabet="namedscriptog:-[]{}&*!|>'\"\n ，名\x00", max_size=60))
def test_any_front_matter_parses_or_is_refused(front):
    try:
        assert parse_manifest(f"---\nname: a\ndescription: d\n{front}\n---\n").name
    except Refusal as refusal:
        assert refusal.text("zh") and refusal.text("en")


def test_replicas_share_installed_and_disabled_skills(services, settings):
    replica = Services(settings).get(Skills)
    assert replica.get("lunch") is None
    services.get(SkillStore).install("lunch", CHAT_SKILL)
    services.get(SkillStore).switch("lark-im", on=False)
    replica.load()
    assert replica.route("我要订餐").best.skill == "lunch"
    assert replica.route("告诉小林会议改到三点").disabled == "lark-im"
    assert replica.route("告诉小林会议改到三点").candidates == ()


def test_a_skill_bound_to_a_mode_is_invisible_outside_it(services, write_skill):
    write_skill("visa", "modes: [hr]\ntriggers: [签证]\nreply: r", examples=["签证怎么办", "签证要多久", "办签证找谁"])
    skills = services.get(Skills)
    outside = skills.route("签证怎么办")
    assert "visa" not in (outside.best.skill, outside.disabled, *outside.close)
    assert skills.route("签证怎么办", "hr").best.skill == "visa"
