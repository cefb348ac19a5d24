"""The renderer against the simulator's own reading of cards."""

import json
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.feishu.cards import pages
from bot.simulator.behaviour import Behaviour
from bot.simulator.cards import check_structure
from bot.simulator.markup import read
from handlers import Button, Buttons, Fold, Link, Markdown, Reply, Rule, Text

TRICKS = [
    *("<at id=all></at>", '<at user_id="all"></at>', "<person id=ou_1></person>", "&lt;at id=all&gt;", "<a href='x'>"),
    *("[银行](https://evil.test)", "![图](https://evil.test/a.png)", "[a][b]", "[b]: https://evil.test", "](", "&#60;"),
    *("```", "~~~", "`", "**", "\n", "\n\n", "    ", "> ", "- ", "# ", "\\", '"', "\0", "\ud800", "|", "😀", "报销"),
    "\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n",
]
TEXT = st.builds(
    lambda parts, times: "".join(parts) * times,
    st.lists(st.sampled_from(TRICKS), max_size=12),
    st.sampled_from([1, 1, 1, 1, 150]),
)
BLOCKS = st.one_of(
    st.builds(Text, TEXT, st.sampled_from(["plain", "bold", "note"])),
    st.builds(Markdown, TEXT),
    st.builds(Fold, TEXT, TEXT),
    st.builds(Link, TEXT, st.sampled_from(["", "https://docs.test/a b)", "javascript:alert(1)"]), TEXT),
    st.builds(Buttons, st.lists(st.builds(Button, TEXT.map("b{}".format), st.just("act")), max_size=3).map(tuple)),
    st.just(Rule()),
)


def shown_by(card):
    check_structure(card)
    return read("interactive", card, Behaviour())


@settings(max_examples=150)
@given(st.lists(BLOCKS, min_size=1, max_size=4), TEXT)
def test_any_reply_makes_valid_cards_that_ping_no_one_and_hide_no_link(blocks, title):
    for page in pages(Reply(tuple(blocks), title), "card"):
        assert len(json.dumps(json.dumps(page.card, ensure_ascii=False), ensure_ascii=False).encode()) < 30_000
        for view in (shown_by(page.card), read("text", {"text": page.text}, Behaviour())):
            assert not view.pinged and not view.images and sum(view.tables) <= 3
            assert all(label == url or url.startswith("https://docs.test/") for label, url in view.links)


@settings(max_examples=10)
@given(
    st.lists(st.sampled_from(["{}。", "\n\n{}", "\n- {}", "\n\n```\n{}\n```\n", " **{}** "]), min_size=1, max_size=6)
)
def test_splitting_loses_and_reorders_nothing(shapes):
    markdown = "".join(shapes[number % len(shapes)].format(f"词{number}号") for number in range(1500))
    shown = "".join(shown_by(page.card).text for page in pages(Reply((Markdown(markdown),)), "card"))
    assert re.findall(r"词(\d+)号", shown) == [str(number) for number in range(1500)]
