"""Tells from someone's words whether to save, list or forget, and parts the request from what is to be kept."""

import re
from dataclasses import dataclass
from typing import Literal

from core.text import normalise
from handlers.numerals import HAN_NUMBER, value_of

_SAVE = (
    "保存|保纯|储存|存储|收藏|收录|剪藏|存档|归档|入库|记住|记牢|记着|记好|记下|记录|备忘|同步|导入|学习|别忘了|新增|添加|索引"
    "|[存记收留导加录](?=[一个下起进入到着为成上好了]|$)"
    r"|\b(?:save|store|keep|remember|note|jot|bookmark|clip|archive|add|sync|index|import|memori[sz]e|don'?t forget)\b"
)
_FORGET = (
    r"(?<![别要怕])忘[掉了记]|删|清[空除掉]|移[除出]|[去拿撤]掉|不要了|不用(?:[记留存]|同步)|别[再记留存]"
    r"|取消.{0,10}(?:收藏|同步)|撤[销回]"
    r"|(?<!n't )(?<!not )(?<!nt )\bforget\b|\b(?:delete|remove|erase|clear|wipe|drop|undo|unsave|stop syncing)\b"
)
_LIST = (
    r"列[出表一个下]|清单|哪些|什么|啥|(?<![这那])几[条个篇份]|目录|瞅|翻翻|多少|[看查][看下一]|有没有|过.{0,4}[吗没]|了[吗没]"
    r"|\b(?:list|show|what|which|how many|did i)\b"
)
_MINE = (
    r"[存记收留]|同步|笔记|备忘|资料|我[加传发]"
    r"|\b(?:saved?|notes?|kept|keep|stored?|synced|remember|bookmarks?|added)\b"
)
_FILLER = (
    "请|麻烦|谢谢|您|帮忙|[帮替给]我|顺手|顺便|把|将|你|我的?|[这那此][一]?[个条段份篇页张些]?|上面|下面|以下|刚才|刚刚"
    "|刚发|文件|附件|文档|页面|网页|链接|文章|图片|内容|消息|回答|笔记|知识库?|资料库?|东西|备查"
    "|一[下哈笔条份]|起来|下来|进去"
    "|[一个下起来进入到着为成上好里的了吧啊呀哦喔哈也先都]"
    r"|\b(?:please|plz|pls|can|could|you|this|that|it|these|the|a|my|me|for|to|in|down|above|file|attachment|link|page"
    r"|pdf|doc|article|message|answer|notes?|kb|knowledge base|later|as|of|about|i)\b"
)
_ALL = re.compile(r"全部|所有|清空|\b(?:all|everything|wipe)\b")
_LATEST = re.compile(r"刚才?|最[后近新]|上一|\b(?:last|latest|just)\b")
_ORDINAL = re.compile(rf"^#?(\d+)$|(?:第|笔记)\s*(\d+|{HAN_NUMBER})|\b(?:number|no\.?|note|item) ?(\d+)\b")
_QUESTION = re.compile(
    r"怎[么样]|如何|为什么|哪|多[久少长]|什么|是否|[吗呢?]\W*$|^(?:how|why|where|what|when|is|does)\b"
)
_LEAD = re.compile(r"([^:：,，。\n]{1,30})[,，。\n]\s*+(.+)", re.DOTALL)
_COLON = re.compile(r"([^:：。\n]{1,30})(?:：|:(?!//|\d))\s*+(.+)", re.DOTALL)
_POINTS_ELSEWHERE = re.compile(r"文件|附件|文档|链接|网页|[这那][篇份页]|\b(?:file|link|page|attachment)\b")
_OWN_THINGS = re.compile(r"(?:我的|my )(?:笔记|收藏|备忘|资料|notes|bookmarks)")
_TAIL = re.compile(r"[,，。;；!！\n ]([^,，。;；!！\n]{1,24})[。!！.]?$")
_INLINE = re.compile(
    r"(?:请|麻烦|帮我|你)*(?:记住|记一下|记下|保存一下|存一下|别忘了)\s*(.+)|(?:请|帮我)*把(.+?)(?:记|存)(?:下来|一下|起来|住)吧?$"
    r"|(?:please |plz )?(?:remember|note|make a note|keep in mind|don'?t forget)(?: that)? (.+)",
    re.DOTALL | re.IGNORECASE,
)


@dataclass(frozen=True)
class Request:
    wish: Literal["save", "list", "forget", "unclear", "question"]
    content: str = ""
    """The note to keep, if the words hold one."""
    is_dictated: bool = False
    """Otherwise the content may be only a remark about a file, link or quote: "新版手册来了，存一下"."""


@dataclass(frozen=True)
class Choice:
    """Which saved things someone means."""

    everything: bool = False
    latest: bool = False
    number: int = 0
    words: str = ""


def _rest(text: str, cues: str) -> str:
    return " ".join(re.sub(rf"{cues}|{_FILLER}|[^\w\s]", " ", normalise(text)).split())


def _is_request(text: str) -> bool:
    """Whether the words ask to save and say nothing else."""
    plain = normalise(text)
    return (
        bool(re.search(_SAVE, plain))
        and len(_rest(text, _SAVE)) <= 2
        and not re.search(f"{_FORGET}|{_LIST}|怎|如何|多久|哪", plain)
    )


def _dictation(text: str) -> str:
    if colon := _COLON.match(text):
        lead = normalise(colon[1])
        if re.search(f"{_SAVE}|[记存留]", lead) and not re.search(_FORGET, lead) and not _QUESTION.search(lead):
            return colon[2]
    if (clause := _LEAD.match(text)) and _is_request(clause[1]):
        return "" if _POINTS_ELSEWHERE.search(clause[1]) or not re.search("记|remember|note", clause[1]) else clause[2]
    if (inline := _INLINE.match(text)) and not _QUESTION.search(normalise(text[-200:])):
        return inline[inline.lastindex or 0].strip()
    return ""


def read(text: str) -> Request:
    text = text.strip()
    plain = normalise(text[-200:])
    if _OWN_THINGS.fullmatch(plain):
        return Request("list")
    if len(text) < 60 and _is_request(text) and not _COLON.match(text):
        return Request("save")
    if note := _dictation(text):
        return Request("save", note, is_dictated=True)
    if (lead := _LEAD.match(text)) and _is_request(lead[1]):
        return Request("save", lead[2])
    if (tail := _TAIL.search(text)) and _is_request(tail[1]):
        return Request("save", text[: tail.start()].strip())
    if len(text) < 80 and re.search(_FORGET, plain) and (re.search(_MINE, plain) or not _QUESTION.search(plain)):
        return Request("forget")
    if (
        len(text) < 80
        and re.search(_LIST, plain)
        and re.search(_MINE, plain)
        and re.search(r"我|群|你|\b(i|my|we)\b|^[列看查]|了", plain)
    ):
        return Request("list")
    if _QUESTION.search(plain) and not re.search(r"^(?:能|可以|could|can)|这个.*能", plain):
        return Request("question")
    return Request("save" if re.search(_SAVE, plain) else "unclear")


def is_bare(text: str) -> bool:
    """Whether the words only point at something else, such as a file sent just before."""
    return len(text) < 60 and len(_rest(text, _SAVE)) <= 6


def choice(text: str) -> Choice:
    plain = normalise(text).strip()
    if found := _ORDINAL.search(plain):
        return Choice(number=value_of(found[found.lastindex or 0][:9]))
    words = _rest(
        text,
        f"{_FORGET}|{_ALL.pattern}|{_LATEST.pattern}|{_SAVE}|{_MINE}|[除掉过让从都叫它]|关于|之前|昨天|几条|\\b(?:thing|items?|from)\\b",
    )
    return Choice(bool(_ALL.search(plain)) or ("都" in plain and not words), bool(_LATEST.search(plain)), 0, words)
