import pytest

from handlers.skills import Skills
from handlers.skills_manager.request import named_skill, verb_of


@pytest.mark.parametrize(
    ("text", "verb", "name"),
    [
        ("你有哪些技能", "list", None),
        ("哪些技能被停用了", "list", None),
        ("把论文解读关了", "disable", "paper-analysis"),
        ("禁用lark-im", "disable", "lark-im"),
        ("读论文那个技能先别用了", "disable", "paper-analysis"),
        ("turn the chat digest skill back on", "enable", "chat-digest"),
        ("switch off paper analysis", "disable", "paper-analysis"),
        ("把停用的群聊摘要重新打开", "enable", "chat-digest"),
        ("卸载法务助手", "remove", "legal-assistant"),
        ("把上次装的技能删了", "remove", None),
        ("给你装个新技能", "install", None),
        ("disable a skill", "disable", None),
    ],
)
def test_a_request_names_its_verb_and_its_skill(services, text, verb, name):
    skills = services.get(Skills).all()
    assert verb_of(text, skills) == verb
    assert verb in ("list", "install") or getattr(named_skill(text, skills), "name", None) == name
