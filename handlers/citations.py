"""Checks what an LLM wrote against the numbered passages it was given."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from core.text import normalise, sentences, words
from core.text.tokens import is_unspaced, stem
from handlers.numerals import ENGLISH_NUMBER, HAN_NUMBER, figures, value_of

CITATION = re.compile(r" ?[\[【]\^?(\d{1,4}(?:\s*[,，、]\s*\d{1,4})*)[\]】]")
_AFTER_THE_STOP = re.compile(rf"([。！？；.!?])((?:{CITATION.pattern})+)")
_LINE_MARK = re.compile(r"\s*(?:#{1,6} |[-*+>] |\d{1,2}[.)] |\d{1,2}、)?")
_LAYOUT = re.compile(r"[\s|:*-]*|\s*```\w*|\s*#{1,6} .{1,40}|\s*\*\*[^*]{1,40}\*\*[:：]?\s*|.{1,60}[:：]\**\s*")
_ADDRESS = re.compile(r"(?:[a-z]{2,10}://|www\.)[!#-'*-;=?-Z^-~]*[\w/]|<\s*(?:at|a|link|person)\b", re.I | re.ASCII)
_SPELLED = re.compile(f"{HAN_NUMBER}|{ENGLISH_NUMBER}")
_SPELLED_AMOUNT = re.compile(
    rf"(?<![\d ])(?!一[^十百千万]){HAN_NUMBER}(?=[天日元年倍岁]|个月|个工作日|小时|分钟)"
    rf"|(?!one){ENGLISH_NUMBER}(?= (?:working )?(?:day|week|month|year|hour)s)"
)
_DENIAL = re.compile(
    r"不需要|无需|不用|不必|不可以|不允许|禁止|\b(?:not (?:need|require|allow)|no need)|n't (?:need|require)"
)
_NEGATION = re.compile(
    r"[不无没未非禁免勿否仅只]|\b(?:no|not|never|without|cannot|only|prohibit\w*|optional)\b|n't", re.I
)
_MOST_LABELS = 3
_LEAST_SHARED = 0.5
_MOST_DROPPED = 1 / 3


@dataclass(frozen=True)
class _Content:
    text: str

    @cached_property
    def terms(self) -> set[str]:
        """Characters for Chinese, since a paraphrase keeps more of those than of its words; else stems."""
        found = [word for word in words(self.text) if not word[0].isdigit()]
        return {term for word in found for term in (word if is_unspaced(word) else [stem(word)])}

    @cached_property
    def is_chinese(self) -> bool:
        return sum(map(is_unspaced, self.terms)) > len(self.terms) / 3

    @cached_property
    def numbers(self) -> set[float]:
        text = normalise(self.text)
        return figures(text) | {value_of(number) for number in _SPELLED.findall(text)}

    @cached_property
    def amounts(self) -> set[float]:
        """The numbers that are surely meant as such, unlike the 一 of 一般."""
        text = normalise(self.text)
        return figures(text) | {value_of(number) for number in _SPELLED_AMOUNT.findall(text)}


class Checker:
    """A sentence stands if the passages it cites hold its numbers, its addresses and half of its words.

    Words cannot be compared across languages, so a translated sentence must cite, and only the rest is checked.
    """

    def __init__(self, passages: Sequence[str], question: str = "") -> None:
        self._passages = {number: _Content(text) for number, text in enumerate(passages, 1)}
        self._question = _Content(question)
        self._verdicts: dict[tuple[str, tuple[int, ...]], str] = {}

    def checked(self, answer: str) -> str | None:
        """The answer without the sentences that fail; None if so many fail that the rest cannot be trusted."""
        text, kept, dropped = self.sift(answer)
        return text if kept and dropped <= (kept + dropped) * _MOST_DROPPED else None

    def sift(self, answer: str) -> tuple[str, int, int]:
        """What stands, and how many sentences were kept and dropped."""
        lines, verdicts = [], []
        written = _AFTER_THE_STOP.sub(r"\2\1", answer).splitlines()
        for line, following in zip(written, [*written[1:], ""], strict=False):
            mark = _LINE_MARK.match(line)
            opening = mark[0] if mark else ""
            body = line[len(opening) :]
            is_table_head = line.startswith("|") and "---" in following
            if (_LAYOUT.fullmatch(line) or is_table_head) and self._adds_nothing(body):
                lines.append(line)
                continue
            parts = [self._verdict(sentence, _cited(sentence) or _cited(body)) for sentence in sentences(body)]
            verdicts += parts
            if any(parts):
                lines.append(opening + re.sub(r"(?<=[。！？；]) ", "", " ".join(filter(None, parts))))
        return "\n".join(lines).strip(), len(verdicts) - verdicts.count(""), verdicts.count("")

    def _adds_nothing(self, heading: str) -> bool:
        known = self._question.numbers.union(*(passage.numbers for passage in self._passages.values()))
        return not (_ADDRESS.search(heading) or _cited(heading)) and figures(heading) <= known

    def _verdict(self, sentence: str, cited: tuple[int, ...]) -> str:
        """The sentence with the citations that support it, or nothing."""
        if (sentence, cited) not in self._verdicts:
            bare = CITATION.sub("", sentence)
            sources = self._sources(_Content(bare), [number for number in cited if number in self._passages])
            marks = "".join(f"[{number}]" for number in sources)
            end = len(bare.rstrip("。！？；.!?| "))
            self._verdicts[sentence, cited] = marks and f"{bare[:end]} {marks}{bare[end:]}"
        return self._verdicts[sentence, cited]

    def _sources(self, claim: _Content, cited: list[int]) -> list[int]:
        if cited and self._supports(claim, cited, is_cited=True):
            return [number for number in cited if self._bears_on(claim, self._passages[number])] or cited
        nearest = sorted(self._passages, key=lambda number: -len(claim.terms & self._passages[number].terms))
        return next(([number] for number in nearest[:3] if self._supports(claim, [number], is_cited=False)), [])

    def _bears_on(self, claim: _Content, passage: _Content) -> bool:
        shared = len(claim.terms & passage.terms)
        return claim.is_chinese != passage.is_chinese or shared >= len(claim.terms) * _LEAST_SHARED / 2

    def _supports(self, claim: _Content, numbers: list[int], is_cited: bool) -> bool:
        passages = [self._passages[number] for number in numbers]
        if not all(any(address in p.text for p in passages) for address in _ADDRESS.findall(claim.text)):
            return False
        unsourced = claim.amounts.difference(*(passage.numbers for passage in passages))
        # The asker's own number may be repeated beside one from the passage, but cannot be the answer.
        if unsourced and (unsourced == claim.amounts or not unsourced <= self._question.numbers):
            return False
        if _DENIAL.search(claim.text) and not any(_NEGATION.search(passage.text) for passage in passages):
            return False
        if any(passage.is_chinese != claim.is_chinese for passage in passages):
            return is_cited
        sourced = claim.terms & set().union(*(passage.terms for passage in passages))
        own = sourced | (claim.terms - self._question.terms)
        return bool(sourced) and len(sourced) >= len(own) * _LEAST_SHARED


def _cited(text: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(int(n) for group in CITATION.findall(text) for n in re.findall(r"\d+", group)))


def cited_numbers(answer: str) -> list[int]:
    return sorted(_cited(answer))


def replace_citations(answer: str, replacement: Callable[[tuple[int, ...]], str]) -> str:
    """Rewrite each run of citations, such as [1][3], from its numbers."""
    return re.sub(f"(?:{CITATION.pattern})+", lambda run: replacement(_cited(run[0])), answer)


def relabelled(answer: str, labels: Sequence[str]) -> str:
    """A checked answer with each [n] replaced by the nth label, such as a page."""

    def named(numbers: tuple[int, ...]) -> str:
        names = list(dict.fromkeys(filter(None, (labels[number - 1] for number in numbers))))[:_MOST_LABELS]
        return f" ({', '.join(names)})" if names else ""

    return replace_citations(answer, named)
