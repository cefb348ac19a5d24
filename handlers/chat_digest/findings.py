"""Picks out of a chat what matters: decisions, open to-dos, unanswered questions and its main points."""

import math
import re
from collections import Counter
from functools import cached_property

from core.text import normalise, sentences, words
from handlers.people import Line

_QUESTION = re.compile(r"[?吗么呢]\W*$|要不要|能不能|有没有|是不是|行不行|^(?:@\S+ )*(?:谁|请问)")
_DOUBT = re.compile(
    r"[没未待不]有?(?:最终)?(?:决定|确定|敲定|定|通过|同意)|如果|要不|建议|也许|\b(?:not|maybe|if|should we)\b|n't"
)
_DECISION = re.compile(
    r"决定|敲定|拍板|[就那]这么[定办]|定了|定下来|定[在为]|结论|最终|确定(?:[用是在为了]|下来)|就[按用选]"
    r"|改[到成为]|[推延]迟?期?到|提前到"
    r"|(?:方案|评审|审批|预算|申请)已?经?(?:通过|批)了?|达成一致|统一[用按]|取消了?$|不做了"
    r"|\b(?:decided|decision|agreed|approved|settled|final(?:ly|ised|ized)|go(?:ing)? with|moved to|postponed"
    r"|cancell?ed)\b"
)
_DEADLINE = (
    r"(?:今天|今晚|明天|后天|下?周.|月底|下班|\d+[号日点])[^,。]{0,3}前|\bby (?:eod|tomorrow|tonight|end of|\w+day)"
)
_TODO = re.compile(
    rf"待办|todo|to-do|action item|我来(?![了啦晚迟自])|我去(?![了过年,!]|$)|我?负责(?!人)|跟进|记得(?![吗么])"
    rf"|别忘|务必|麻烦(?![了的,。]|$)|{_DEADLINE}"
    r"|我(?:今天|今晚|明天|下午|晚点|稍后|回头|下?周.)[^,。]{0,6}(?:发|给|改|写|补|出|交|处理|整理|看|做)"
    r"|请(?![问假客教求])"
    r"|@\S+ .{0,8}(?:帮忙|一下)|\b(?:i'll|i will|will do|please|needs? to|remember to|don't forget|can you|could you)\b"
)
_DONE = re.compile(
    r"(?<![没未])(?:已经?(?:[发改修写交订补]|完成|处理|提交|上线|解决|更新)|搞定了|[好完]了|发你了|发了)"
    r"|\b(?<!not )(?:done|fixed|sent|finished|merged|booked)\b"
)
_CHATTER = re.compile(r"(?:@\S+|收到|好的?|嗯|哈|ok|okay|谢谢|辛苦了?|早上?好?|\+1|赞|thanks|lol|yes|\[\w{1,8}\]|\W)*+")
_NOT_WORDS = re.compile(r"@\S+|https?://\S+")
_LOOKED_AT_CHARS = 2000
_REPLY_SECONDS = 600


def terms(text: str) -> set[str]:
    return {word for word in words(_NOT_WORDS.sub(" ", text[:_LOOKED_AT_CHARS])) if len(word) > 1}


class Findings:
    def __init__(self, lines: list[Line]) -> None:
        self._all = lines
        self._plain = {line.id: normalise(line.text[:_LOOKED_AT_CHARS]) for line in lines}
        self.lines = [line for line in lines if not _CHATTER.fullmatch(self._plain[line.id][:60])]
        self._terms = {line.id: terms(line.text) for line in lines}
        self._counts = Counter(term for found in self._terms.values() for term in found)

    @cached_property
    def decisions(self) -> list[Line]:
        def decides(sentence: str) -> bool:
            return bool(_DECISION.search(sentence)) and not (_QUESTION.search(sentence) or _DOUBT.search(sentence))

        return [line for line in self.lines if any(map(decides, sentences(self._plain[line.id])))]

    @cached_property
    def todos(self) -> list[Line]:
        """Those that no later message reports as done."""
        done = [line for line in self._all if self._reports_done(line)]
        asked = [line for line in self.lines if _TODO.search(self._plain[line.id]) and line not in done]
        asked = [line for line in asked if line.mentions or not _QUESTION.search(self._plain[line.id])]
        return [todo for todo in asked if not any(self._closes(line, todo) for line in done)]

    @cached_property
    def unanswered(self) -> list[Line]:
        questions = [line for line in self.lines if _QUESTION.search(self._plain[line.id])]
        return [question for question in questions if not any(self._answers(line, question) for line in self._all)]

    def for_person(self, user_id: str, name: str) -> list[Line]:
        """What mentions, names or replies to someone."""
        own = {line.id for line in self._all if line.sender.id == user_id}
        return [
            line
            for line in self._all
            if line.sender.id != user_id
            and (
                any(person.id == user_id for person in line.mentions)
                or line.reply_to in own
                or "@所有人" in line.text
                or (len(name) > 1 and name in line.text)
            )
        ]

    def about(self, wanted: set[str], lines: list[Line]) -> list[Line]:
        """The lines that have the rarest of these words, and the replies to them."""
        holders = [[line.id for line in lines if term in self._plain[line.id]] for term in wanted]
        scores: Counter[str] = Counter()
        for ids in filter(None, holders):
            scores.update(dict.fromkeys(ids, round(100 * math.log(1 + len(self._all) / len(ids)))))
        best = {line_id for line_id, score in scores.items() if score >= max(scores.values()) / 2}
        return [line for line in lines if line.id in best or line.reply_to in best]

    def topics(self, most: int) -> list[str]:
        names = {line.sender.name for line in self._all}
        common = (term for term, count in self._counts.most_common() if count > 1 and term not in names)
        return [term for term in common if not _SMALL_WORDS.fullmatch(term)][:most]

    def main_points(self, lines: list[Line], most: int) -> list[Line]:
        """Lines that between them cover the most talked-of words, in their own order."""
        replies = Counter(line.reply_to for line in self._all)
        covered: set[str] = set()

        def worth(line: Line) -> float:
            fresh = sum(math.log(1 + self._counts[term]) for term in self._terms[line.id] - covered)
            return fresh / math.sqrt(len(self._terms[line.id]) + 3) * (1 + replies[line.id] / 2)

        left = list(lines)
        for _ in range(min(most, len(lines))):
            best = max(left, key=worth)
            covered |= self._terms[best.id]
            left.remove(best)
        unchosen = {line.id for line in left}
        return [line for line in lines if line.id not in unchosen]

    def _reports_done(self, line: Line) -> bool:
        text = self._plain[line.id]
        return bool(_DONE.search(text)) and not (_QUESTION.search(text) or _TODO.search(text))

    def _closes(self, line: Line, todo: Line) -> bool:
        if line.at < todo.at:
            return False
        owners = {person.id for person in todo.mentions} or {todo.sender.id}
        shared = {term for term in self._terms[line.id] & self._terms[todo.id] if not _SMALL_WORDS.fullmatch(term)}
        return line.reply_to == todo.id or len(shared) >= (1 if line.sender.id in owners else 2)

    def _answers(self, line: Line, question: Line) -> bool:
        if line.at < question.at or line.sender == question.sender:
            return False
        if line.reply_to == question.id or self._terms[line.id] & self._terms[question.id]:
            return True
        is_asked = not question.mentions or any(person.id == line.sender.id for person in question.mentions)
        return is_asked and not line.reply_to and line.at - question.at < _REPLY_SECONDS


_SMALL_WORDS = re.compile(
    r"[今明昨后]天|[上下]午|今晚|下?周.|大家|已经|收到|好的|谢谢|哈+|觉得|可以|需要|问题|麻烦|一下|现在|还是"
    r"|这个|我来|记得|\d+"
    r"|today|tomorrow|thanks|please|think|will|let's|i'll|ok|yes"
)
