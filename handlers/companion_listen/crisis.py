"""Recognises words of self-harm, and tells them from figures of speech and shop talk."""

import re
from typing import Literal

from core.text import normalise

Risk = Literal["own", "another's"]

_ACT = (
    "自杀(?!式|性|免责|条款|率|开关)|轻生|自残|自尽|自伤|割腕|上吊(?![顶灯车篮])|寻短见|烧炭|卧轨|服毒"
    "|跳(?:楼(?![价机甩])|河|江|海)|了结自己|伤害自己|杀了我?自己|结束(?:我|自己)?的?(?:生命(?!周期)|这一生)"
)
_CHINESE = (
    f"(?:想|要|打算|准备|考虑|计划|决定|试过|试图|尝试|开始|正在|又|忍不住|怎么|如何|怎样|能|可以"
    f"|我)[^,。!?;\\n]{{0,4}}?(?:{_ACT})",
    f"(?:{_ACT}|想死|去死)的?(?:念头|想法|倾向|冲动|计划|方法|算了|未遂|过)",
    f"^(?:{_ACT})[了吧啊。.!]*$",
    "(?<![不别没料理思梦幻联猜设构感])想(?:要|过)?去?死(?![你您我他她它大宝们磕锁循机守记扛撑盯缠板角活党链代信]"
    "|个明白)",
    "不想再?活(?![动跃在成得用]|的[像太这那])|活不下去|活够了|活腻了|没有?活下去的|不配活|不该活着",
    "活着(?:真|好|太|也|还|真的|根本){0,2}(?:没有?(?:什么|啥|任何)?(?:意思|意义|劲|盼头)|有(?:什么|啥)(?:意思"
    "|意义|用)|累|痛苦)",
    "一了百了|一死了之|(?:不如|还不如|干脆|让我|我去|我该去)死了?(?:算了|好了|吧|$)|死了算了"
    "|死了就(?:解脱|好了|轻松)|生不如死",
    "(?:想|准备|打算|决定)(?:永远)?(?:离开|告别)(?:这个世界|人世)|想(?:从这个?世界上?|永远|彻底)消失|想结束这?一切",
    "(?:如果|要是|就算)?我(?:死了|不在了|消失了)[^。]{0,12}(?:轻松|更好|好过|在乎|发现|难过|解脱)"
    "|没有?我[^,。]{0,8}(?:会更好|更轻松)",
    "(?:希望|想|宁愿|但愿)[^,。]{0,8}(?:不要|别|不用|不再|再也不)再?醒|一睡不醒",
    "(?:写好?|留好?|写完)了?遗书|遗书[^,。]{0,4}写好"
    "|(?:攒|囤|吞|吃)了?[^,。]{0,3}(?:瓶|把|很多|好多|够)的?安眠药|(?:攒|囤)了?安眠药",
    "[划割]了?(?:自己|手腕)(?![的手]?[指头])|(?:想|就|准备)[^,。]{0,8}跳下去"
    "|[站坐]在(?:天台|楼顶)(?:边|[^。]{0,16}(?:不想下去|跳))",
)
_ENGLISH = (
    r"\b(?:kill|hang|harm|unalive|off)(?:ing)? my ?self\b(?! (?:laughing|trying|over|working|to |with work))",
    r"\b(?:(?:want|wanna|going|urges?|tried|trying|started|keep|been|about|of)(?: to)? (?:hurt|cut)(?:t?ing)? myself"
    r"|(?:hurt|cut) myself (?:again|on purpose))\b",
    r"\b(?:end|ending|take|taking) (?:my|his|her|their) (?:own )?life\b|\bend(?:ing)? it all\b",
    r"\b(?:kill|harm)(?:ing)? (?:himself|herself|themselves)\b|\bsuicidal\b|^suicide\W*$|\bself[- ]?harm(?:ing|ed)\b",
    r"\b(?:commit\w*|attempt\w*|consider\w*|contemplat\w+|(?:think\w*|thoughts?) (?:about|of)|urges? to"
    r"|want to) (?:suicide|self[- ]?harm)\b(?! (?:prevention|clause|exclusion))",
    r"(?<!n't )(?<!not )(?<!dont )\b(?:wants? to|wanna|ready to|deserve to) (?:just )?(?:die|be dead)\b"
    r"(?! (?:laughing|on (?:this|that) hill|of (?:embarrassment|laughter)))",
    r"\b(?:don'?t|do not|doesn'?t|no longer) (?:want to|wanna) (?:be alive|exist|wake up(?: again| anymore|\W*$)"
    r"|live(?: anymore| any more|\W*$)|be here any ?more|go on living)",
    r"\bwish i (?:was|were) (?:dead|never born)|\bwish i (?:could|would) (?:just )?(?:die|never wake up)",
    r"\bbetter off (?:dead|without me|if i (?:was|were) (?:dead|gone))|\b(?:no|any) (?:reason to live|point in living)",
    r"\b(?:isn'?t|not) worth living|\btired of (?:living|being alive)(?! (?:in|with|here|on|out))|\bsuicide note",
    r"\b(?:want to|wanna|going to|gonna|took an) overdose|\b(?:took|take|swallowed) all (?:of )?(?:my|the) pills",
    r"\b(?:want to|wanna|going to|gonna|about) jump(?:ing)? (?:off|from) (?:a|the) (?:bridge|roof|building)",
)
_DANGER = re.compile("|".join((*_CHINESE, *_ENGLISH)), re.ASCII)
_CLAUSE_START = re.compile(r".*[,。!?;.\n]", re.DOTALL)
_THING = (
    "进程|线程|容器|程序|脚本|节点|实例|游戏|角色|电影|小说|主角|公司|企业|项目|产品|店|pod|process|thread"
    "|container|script"
)
_OTHER = (
    r"同事|朋友|室友|同学|员工|下属|学生|孩子|儿子|女儿|有人|[他她爸妈弟妹哥姐]"
    r"|\b(?:friend|colleague|coworker|he|she|someone)\b"
)
_SUBJECT = re.compile(rf"(?P<thing>{_THING})|(?P<other>{_OTHER})|我(?!们|的|有个|一个)|\bi\b|myself", re.ASCII)
_DRIVEN_TO_IT = re.compile(r"(?<!觉)得.{0,2}$|[被让逼]|\bmakes? me\b")
_IN_JEST = re.compile(r"(?:笑|尴尬|社死|可爱|好吃|无聊|困|热|撑)[得到的]我?(?:都|直|真)?$")
_CONTEXT_CHARS = 40


def risk_in(text: str) -> Risk | None:
    """Whose life the words are about. In doubt it is the writer's own."""
    text = normalise(text).strip()
    risk: Risk | None = None
    for danger in _DANGER.finditer(text):
        before = _CLAUSE_START.sub("", text[max(0, danger.start() - _CONTEXT_CHARS) : danger.start()])
        subjects = [subject.lastgroup for subject in _SUBJECT.finditer(before + danger[0])]
        # "公司让我不想活了" has the thing first and the person last.
        subject = subjects[-1] if subjects else None
        if _IN_JEST.search(before) or (subject == "thing" and _is_subject(before + danger[0])):
            continue
        if subject != "other" or _DRIVEN_TO_IT.search(before):
            return "own"
        risk = "another's"
    return risk


def _is_subject(clause: str) -> bool:
    """Whether the thing itself dies, as in "进程又自杀了", and not someone over it, as in "项目搞得想死"."""
    between = "(?:里|中|为什么|为啥|怎么|如何|会|就|都|快|要|又|也|总是|可能|已经|最后|自己|想|准备| )*"
    return re.search(f"(?:{_THING}){between}(?:自杀|活不下去|结束自己|wants? to die|commit)", clause) is not None
