"""Picks the sentences that state a paper's problem, method, experiments, conclusions and limits."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

from core.text import normalise, words
from core.text.tokens import stem
from handlers.paper_analysis.cleaning import HAN
from handlers.paper_analysis.structure import Paper, Sentence, Table

_OWN = r"\b(?:we|our|this (?:paper|work|study|article))\b|[本该]文|我们|本研究|该方法"
_FIGURE = r"\d ?%|(?<![\d.])\d+\.\d+(?![\d.]*\d\))(?!\.\d)"
_POINTER = re.compile(
    r"\b(?:sections?|appendix|equation|eqs?\.|organi[sz]ed as|as follows|following)\b"
    r"|第.{1,2}[节章]|如下|以下|下[式图面]|公式|其中|如式"
)
_BORROWED = re.compile(
    r"et al|\((?:19|20)\d\d\w?\)|\b(?:prior|previous|existing|recent|other) (?:work|stud)|等人|等.{0,4}提出|文献"
)
_DANGLING = re.compile(
    r"(?:this|these|that|those|it|they|such|here|thus|then|also|where|\w+ of them)\b(?! (?:paper|work|study))"
    r"|[这其它即]|因此|然后|而"
)
_HALF_WORD = r"\w- (?!and |or |to )"
_GARBLED = re.compile(_HALF_WORD + r"|[=∑∏∈≤≥|$^{}_]|https?:|(?:\b[b-z] ){2}|(?:[\d.]+ ){3}|[a-z]{22}| table \d:")
_PROPOSED = re.compile(r"we propose (?!an? |the |to |two )\w+")
_CANDIDATES = 100
_NUMBERING = re.compile(r"^(?:[(（]\d[)）]|\d[.、)](?!\d)|[•·-]) ?")


@dataclass(frozen=True)
class _Aspect:
    roles: dict[str, float]
    """How likely each kind of section is to hold it."""
    cues: dict[str, float]
    least: float
    count: int


ASPECTS = {
    "problem": _Aspect(
        {"abstract": 1.9, "intro": 1.2, "front": 0.8},
        {
            r"\b(?:however|but|yet|while)\b|然而|但是?|不过": 0.7,
            r"\b(?:challeng|problem|lack|unclear|unknown|less (?:certain|well)|vulnerab|fail|cannot|remains?\b|need"
            r"|difficult|not been|has not|unwanted)|问题|困难|难以|不足|缺[乏点陷]|麻烦|挑战|局限|尚未|有限|较少": 1.5,
            r"\b(?:aims?|objectives?|goal|purpose)\b|旨在|目的|为了?解决|针对": 1.5,
            r"\b(?:we (?:find|show|propose|introduce|evaluate)|our results)|outperform|实验": -1.5,
        },
        least=2.7,
        count=2,
    ),
    "method": _Aspect(
        {"abstract": 1.7, "intro": 0.6, "method": 1.1, "conclusion": 0.3, "front": 0.5},
        {
            r"\b(?:propos|introduc|present|develop|design)(?:e?s?|ed)\b(?! by)|提出|设计了|构建了|改进了": 1.5,
            r"\b(?:we (?:use|fit|train|collect|build|add)|based on|consists? of|incorporat|covers)|采用|利用|结合": 1,
            _OWN: 0.7,
            r"outperform|\b(?:results?|show(?:s|ed)?|we find|however|proved|also)\b|实验|结果|提高了|%": -1.5,
        },
        least=2.9,
        count=4,
    ),
    "setup": _Aspect(
        {"setup": 1.8, "results": 1, "abstract": 1.8, "method": 0.5},
        {
            r"\b(?:we (?:evaluate|compare|test|conduct|recruit|survey)|data (?:from|were)|participants were)"
            r"|(?:进行|加以|做了?).{0,6}(?:对比|比较|实验)|(?:采用|选[取用]|使用).{0,30}(?:数据|语料|样本|作为)": 1.5,
            r"\b(?:data ?sets?|baselines?|benchmarks?|corpus|samples?)\b|数据集|语料|基线|样本|标准": 0.5,
            r"\b\d[\d,]* [a-z]{4}|\d+ ?[个名条篇种]": 0.4,
            r"learning rate|batch size|seeds?\b|学习率|outperform": -1.5,
        },
        least=3,
        count=1,
    ),
    "results": _Aspect(
        {"results": 2, "setup": 0.8, "abstract": 2, "intro": 0.5, "discussion": 1, "conclusion": 1},
        {
            _FIGURE: 1.8,
            r"outperform|improve|achiev|\b(?:best|higher|lower|better|worse|reduc|increas|decreas|drop)"
            r"|达到|提[高升]|优于|最[高好差](?!是)|降低|更[好为加]|比较(?:合理|好|符合|粗糙|细腻)": 1,
            r"\b(?:accuracy|recall|precision|f1|bleu|error|score)|相关系数|准确率|召回率|误差|可以看[到出]": 0.5,
            r"learning rate|batch size|seeds?\b|学习率|\b(?:would|if)\b|0\.\d+ level": -1.8,
        },
        least=3,
        count=4,
    ),
    "conclusions": _Aspect(
        {"conclusion": 2.3, "abstract": 1.1, "discussion": 0.7},
        {
            r"\b(?:finds?|found|findings|show(?:s|ed|n)?|indicat|demonstrat|suggest|conclude|outperform)"
            r"|表明|发现|证明|验证了|更为|提高了": 1.5,
            r"\b(?:future|further|we propose|be found)\b|下一步|进一步|今后|未来|不理想|采用": -2,
        },
        least=2.9,
        count=3,
    ),
    "limits": _Aspect(
        {"limits": 3.3, "conclusion": 1.2, "discussion": 0.8, "results": 0.3, "setup": 0.3},
        {
            r"\b(?:limitations?|drawbacks?|shortcomings?|caveat|f(?:uture|urther) (?:work|research|stud))"
            r"|局限|不足之?处|不理想|有待|下一步|进一步的?(?:工作|研究)|今后|未来|不尽": 2,
            r"\b(?:can ?not|could not|unable|fails?|expensive|costs?|uncertain|not (?:be )?suit|remains? weak)"
            r"|无法|不能|偏低|不太?合理": 1,
            r"\b(?:but|yet|although)\b|但是?|不过|然而": 0.5,
        },
        least=2.6,
        count=3,
    ),
}


def terms(text: str) -> set[str]:
    return {stem(word) for word in words(text) if len(word) > 1}


class Reading:
    def __init__(self, paper: Paper, title: str) -> None:
        self.paper = paper
        self._plain = [normalise(sentence.text) for sentence in paper.sentences]
        self._terms = [terms(sentence.text) for sentence in paper.sentences]
        self._counts = Counter(term for found in self._terms for term in found)
        abstract = (
            found for s, found in zip(paper.sentences, self._terms, strict=True) if s.heading.role == "abstract"
        )
        broken = Counter(s.page for s in paper.sentences for _ in re.finditer(_HALF_WORD, s.text))
        self._mixed_pages = {page for page, count in broken.items() if page and count >= 3}
        self._central = terms(title).union(*abstract) | set(self.keywords(15))

    def keywords(self, most: int) -> list[str]:
        return [term for term, _ in self._counts.most_common(most)]

    def overview(self) -> dict[str, list[Sentence]]:
        """No sentence is given twice; the aspects with the fewest candidates choose first."""
        taken: list[int] = []
        chosen = {}
        for name in ("problem", "limits", "conclusions", "results", "method", "setup"):
            chosen[name] = self._best(self._scores(ASPECTS[name]), ASPECTS[name].count, taken)
        # A paper that names no problem opens with its background instead.
        opening = (sentence for sentence in self.paper.sentences if sentence.heading.role == "intro")
        chosen["problem"] = chosen["problem"] or list(islice(opening, 2))
        return {name: chosen[name] for name in ASPECTS}

    def in_depth(self, names: tuple[str, ...], most: int) -> list[Sentence]:
        """More than the overview has, and more of it from the aspect's own section."""
        scores: dict[int, float] = {}
        for name in names:
            roles = {role: weight + 0.8 * (role == name) for role, weight in ASPECTS[name].roles.items()}
            scores |= self._scores(replace(ASPECTS[name], roles=roles))
        return self._best(scores, most, [])

    def gist(self, most: int, number: str = "") -> list[Sentence]:
        """The most typical sentences of the whole text, or of the section with this number."""
        scores = {
            place: self._worth(place)
            for place, sentence in enumerate(self.paper.sentences)
            if not number or f"{sentence.heading.number}.".startswith(f"{number}.")
        }
        return self._best(scores, most, [])

    def about(self, wanted: list[set[str]], most: int) -> list[Sentence]:
        """The sentences that hold most of these notions, each given as the words that may stand for it."""
        scores: dict[int, float] = {}
        for notion in wanted:
            holders = [place for place, found in enumerate(self._terms) if found & notion]
            for place in holders:
                scores[place] = scores.get(place, 0) + math.log(1 + len(self._terms) / len(holders))
        best = max(scores.values(), default=0)
        headed = [terms(sentence.heading.title) for sentence in self.paper.sentences] if scores else []
        for place, heading in enumerate(headed):
            if any(heading & notion for notion in wanted):
                scores[place] = scores.get(place, 0) + best / 2
        return self._best({p: score + self._worth(p) for p, score in scores.items() if score >= best / 2}, most, [])

    def main_table(self) -> Table | None:
        """The first table of results that came out of the PDF whole."""
        results = [table for table in self.paper.tables if table.heading.role in ("results", "setup")]
        return next(filter(_is_whole, sorted(results, key=lambda table: not table.caption)), None)

    def _scores(self, aspect: _Aspect) -> dict[int, float]:
        scores = {}
        for place, sentence in enumerate(self.paper.sentences):
            if sentence.heading.role in aspect.roles:
                cues = sum(weight for cue, weight in aspect.cues.items() if re.search(cue, self._plain[place]))
                scores[place] = aspect.roles[sentence.heading.role] + cues + self._worth(place)
        return {place: score for place, score in scores.items() if score >= aspect.least}

    def _worth(self, place: int) -> float:
        """Up to 0.8 for being about the paper's own subject; less for what cannot be read out of context."""
        text, found = self._plain[place], self._terms[place]
        size = len(text) * (3 if HAN.search(text) else 1)
        faults = (
            3 * bool(_GARBLED.search(text) or self.paper.sentences[place].text[0].islower())
            + 2 * (size < 45 or size > 600 or not re.search(r"[.。;!][\")”]?$", text) or text.startswith("how "))
            + 1.5 * (self.paper.sentences[place].page in self._mixed_pages)
            + 1.2 * bool(_POINTER.search(text))
            + 2.0 * bool(_BORROWED.search(text))
            + 0.5 * bool(_DANGLING.match(text))
        )
        return 0.8 * len(found & self._central) / (len(found) + 3) - faults

    def _best(self, scores: dict[int, float], most: int, taken: list[int]) -> list[Sentence]:
        """The best sentences in the paper's order, passing over those that repeat one already taken."""
        chosen: list[int] = []
        left = sorted(scores, key=lambda place: -scores[place])[:_CANDIDATES]
        while len(chosen) < most and (left := [p for p in left if self._overlap(p, taken) < 0.7 and p not in taken]):
            chosen.append(max(left, key=lambda place: scores[place] - 3 * self._overlap(place, chosen)))
            taken.append(chosen[-1])
        sentences = (self.paper.sentences[place] for place in sorted(chosen))
        return [Sentence(_NUMBERING.sub("", each.text), each.page, each.heading) for each in sentences]

    def _overlap(self, place: int, others: list[int]) -> float:
        found = self._terms[place]
        if (name := _PROPOSED.search(self._plain[place])) and any(name[0] in self._plain[other] for other in others):
            return 1  # abstract, introduction and conclusion each announce it
        return max((len(found & self._terms[other]) / (len(found) or 1) for other in others), default=0)


def _is_whole(table: Table) -> bool:
    rows = [[cell.strip() for cell in row.strip("|").split("|")] for row in table.rows if not set(row) <= set("|-: ")]
    cells = [cell for row in rows for cell in row]
    figures = sum(bool(re.fullmatch(r"[-+−]?\d+(?:\.\d+)?%?(?: ?±.*)?", cell)) for cell in cells)
    crowded = sum(len(re.findall(r"\d+\.\d+", cell)) > 1 and "±" not in cell for cell in cells)
    has_header = all(rows[0][1:]) and not any(re.fullmatch(r"\d+\.\d+", cell) for cell in rows[0])
    return (
        len(rows) > 2
        and has_header
        and not crowded
        and figures > len(cells) * 0.4
        and cells.count("") < len(cells) * 0.15
    )
