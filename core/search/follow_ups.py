"""Fills in a question that leans on the one before it, such as 那病假呢 or "how do I apply for it"."""

import re

from core.search.query import question_runs
from core.search.word_lists import Vocabulary
from core.text.forms import simplify
from core.text.lexicon import Lexicon
from core.text.tokens import is_unspaced

_SWAP = re.compile(
    r"(?:那么|那|还有|另外)?[, ]?(?:如果是|要是|换成)?(?P<a>.{1,12}?)(?:的话)?呢"
    r"|(?:那么|那)(?![个些里种样])[, ]?(?P<b>.{1,6}?)"
    r"|(?:and |so )?(?:what|how) about (?P<c>.{1,40})|and (?:for |in )?(?P<d>\S+(?: \S+)?)",
    re.I,
)
_POINTS_BACK = re.compile(
    r"^(?:那|还有|然后|另外)|它|[这那][个种些样]|上述|刚才|\b(?:it|its|that one|them|they|those)\b"
)
_OWN_SUBJECT_FROM = 3
"""A question with this many words of its own stands alone, whatever pronoun it has."""
_PREVIOUS_CHARS = 200


def resolve(question: str, previous: str, vocabulary: Vocabulary) -> tuple[str, frozenset[str]]:
    """The question as it would be asked alone, and the words in it that are new."""
    text = simplify(question).strip(" \n?!.。~") if previous.strip() and len(question) < 80 else ""
    if not text:
        return question, frozenset()
    previous = simplify(previous[:_PREVIOUS_CHARS])
    new, old = _content(text, vocabulary), _content(previous, vocabulary)
    swap = _SWAP.fullmatch(text)
    subject = swap[swap.lastgroup or 0] if swap else ""
    asks_itself = any(word in subject for word in ("怎", "什么", "多少", "哪", "几", "谁", "如何", "吗"))
    if swap and new and not asks_itself:
        if replaced := _counterpart(new, old, vocabulary.analyser.lexicon):
            return re.sub(re.escape(replaced), lambda _: subject, previous, flags=re.I), frozenset(new)
        return f"{subject} {previous}", frozenset(new)
    points_back = _POINTS_BACK.search(text) and len(new) < _OWN_SUBJECT_FROM
    is_bare = not new and re.search(r"[怎么哪几谁何]|多[少久长]|\b(?:how|why|when|where|who)\b", text, re.I)
    if (points_back or is_bare) and old:
        return f"{' '.join(word for word in old if word not in new)} {question}".strip(), frozenset()
    return question, frozenset()


def _content(text: str, vocabulary: Vocabulary) -> list[str]:
    runs, ignored = question_runs(text, vocabulary)
    return list(dict.fromkeys(word for run in runs for word in run if word not in ignored))


def _counterpart(new: list[str], old: list[str], lexicon: Lexicon) -> str | None:
    """The earlier word that the new one takes the place of: 年假 for 病假, 北京 for 上海, `annual` for `sick`."""
    for word in new:
        if word in old and old.index(word) and new.index(word):
            return f"{old[old.index(word) - 1]} {word}" if not is_unspaced(word) else old[old.index(word) - 1] + word
    last = new[-1]
    for alike in (
        lambda word: is_unspaced(word) and word[-1] == last[-1],
        lambda word: any(map(str.isdigit, word)) and any(map(str.isdigit, last)),
        lambda word: is_unspaced(word) and len(word) > 1 and word[0] == last[0],
        lambda word: lexicon.part_of_speech(word) == lexicon.part_of_speech(last) in ("ns", "nr", "nt", "t", "m"),
    ):
        if found := next(filter(alike, old), None):
            return found
    return None
