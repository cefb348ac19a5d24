"""Reads what is asked about a paper."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from core.text import normalise
from handlers.numerals import NUMBER, value_of
from handlers.paper_analysis.extraction import terms
from handlers.paper_analysis.finding import ARXIV

ASPECT_WORDS = {
    "problem": r"问题|动机|背景|目的|引言|\b(?:problem|motivation|background|introduction)\b",
    "method": r"方法|思路|原理|创新点?|贡献|怎么做的|\b(?:method\w*|approach|novel\w*|contributions?)\b",
    "experiments": r"实验|结果|效果|评测|\b(?:experiments?|results?|evaluation)\b",
    "conclusions": r"结论|发现|\b(?:conclu\w+|findings|takeaways?)\b",
    "limits": r"局限性?|不足|缺点|缺陷|未来工作|展望|\b(?:limit\w*|weakness\w*|drawbacks?|future work)\b",
}
THE_PAPER = re.compile(
    r"[这那该]篇|文[中里]|论文[里中]|本文|作者|\b(?:(?:the|this) (?:paper|article|study)|authors?)\b", re.ASCII
)
_PART = re.compile(rf"第 ?({NUMBER}|[\d.]+) ?(?:[节章]|部分)|(\d\.[\d.]+) ?节|section (\d[\d.]*)")
_TABLE = re.compile(rf"(?:表|table) ?({NUMBER})")
_FILLER = re.compile(
    r"[这那该一]篇|论文[里中]?|文[中里章献]|本文|作者|[他它]们|部分|章节|主要|核心|分析|解读|解析|总结|概[括述]|[精速导]读|[读看讲说]+[了的]?"
    r"|详细|具体|再|细一?点|展开|介绍|一下|帮我|用[了的]|内容|研究|解决|上次|之前|刚才?发的|知识库里?|存的|收录|有没有|哪些|要点|意思|做了|怎么样"
    r"|\b(?:papers?|pdf|arxiv|article|study|authors?|section|part|summar\w+|analy[sz]\w*|explain|read|tell|more|details?"
    r"|main|key|used?|say|sent|just|give|please|about|mention\w*|saved|tldr)\b",
    re.ASCII,
)
# So that a question in Chinese finds its answer in an English paper with no LLM.
_GLOSSARY = {
    "数据": "data dataset corpus",
    "基线|对比|比较": "baseline compare",
    "消融": "ablation",
    "超参|学习率": "hyperparameter rate batch epoch",
    "参数": "parameter",
    "指标": "metric",
    "准确率|精度": "accuracy precision",
    "召回": "recall",
    "训练": "train pretraining",
    "模型": "model",
    "损失": "loss objective",
    "样本|被试": "sample participant",
    "速度|耗时": "speed latency faster",
    "代码|开源": "code github release",
    "标注|众包": "annotation label crowdsourcing",
    "假设": "assumption hypothesis",
    "显著": "significant",
    "鲁棒|稳健": "robust",
    "泛化": "generalization",
    "架构|结构": "architecture",
    "注意力": "attention",
}


def without_title(request: str, title: str) -> str:
    """A title such as 一种检索方法的实验研究 asks for neither the method nor the experiments."""
    request = normalise(request[-1000:])
    start, _, size = SequenceMatcher(None, request, normalise(title[:300]), autojunk=False).find_longest_match()
    rest = f"{request[:start]} {request[start + size :]}"
    return rest if Question.of(request[start : start + size]).subject and size > 4 else request


@dataclass(frozen=True)
class Question:
    aspects: list[str]
    subject: str
    """What is left once the words of asking are gone: a title, or a matter within the paper."""
    section: str
    table: int | None

    @classmethod
    def of(cls, text: str) -> Question:
        text = normalise(re.sub(r"https?://\S+|@\S+", " ", ARXIV.sub(" ", text[-1000:])))
        part, table = _PART.search(text), _TABLE.search(text)
        section = part[part.lastindex or 0].rstrip(".") if part else ""
        aspects = [name for name, pattern in ASPECT_WORDS.items() if re.search(pattern, text, re.ASCII)]
        for pattern in (_PART.pattern, _TABLE.pattern, *ASPECT_WORDS.values(), _FILLER.pattern):
            text = re.sub(pattern, " ", text, flags=re.ASCII)
        number = str(value_of(section)) if re.fullmatch(NUMBER, section) else section
        return cls(aspects, text if terms(text) else "", number, value_of(table[1]) if table else None)

    @property
    def notions(self) -> list[set[str]]:
        """Each word of the subject, with its English counterparts."""
        return [
            {term}.union(*(terms(english) for chinese, english in _GLOSSARY.items() if re.search(chinese, term)))
            for term in terms(self.subject)
        ]

    @property
    def is_general(self) -> bool:
        return not (self.subject or self.section or self.table) and len(self.aspects) not in (1, 2)
