"""Listening without an LLM: name the feeling, give back the person's own words, and ask one open question."""

import re
from collections.abc import Mapping

from core.text import normalise
from core.wording import Language, say


def _patterns(**sources: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(source, re.ASCII) for name, source in sources.items()}


_FEELINGS = _patterns(
    grief=r"去世|过世|离世|(?:奶奶|爷爷|外公|外婆).{0,2}走[了的]|[猫狗](?:死|没|走)了|分手|离婚|失恋|流产"
    r"|\b(?:died|passed away|funeral|broke up|break-?up|divorce)",
    guilt=r"后悔|自责|内疚|愧疚|都怪我|恨自己|搞砸|\b(?:guilt|regret|my fault|messed up|screwed up|ashamed)",
    doubt=r"没用的人|[好真很]没用|废物|不够好|一无是处|讨厌.{0,3}自己|怀疑自己|自卑|负担|好失败|混进来"
    r"|\b(?:not good enough|good enough for|useless|worthless|a failure|impost[eo]r|hate myself|burden)",
    wronged=r"委屈|憋屈|背锅|凭什么|不公平|冤枉|被.{0,12}(?:骂|批评|怼|否|针对|排挤)|骂了?我|抢.{0,3}功"
    r"|\b(?:unfair|blamed|yelled at|passed over|took credit|humiliat|scrapped)",
    lonely=r"孤独|孤单|寂寞|没有?人(?:懂|理|在乎|关心|记得|站|听|陪)|一个人(?:过|吃|扛)|想家"
    r"|\b(?:lonely|alone|nobody|no one|homesick|miss my)",
    anxious=r"焦虑|紧张|害怕|担心|心慌|慌得|好慌|不安|不敢|好怕|我怕"
    r"|\b(?:anxi|nervous|scared|afraid|worried|panic|dread)",
    angry=r"生气|气死|气得|火大|受够|好烦|烦死|烦躁|心烦|闹心|窝火|\b(?:angry|furious|fed up|pissed|frustrat|annoyed)",
    stressed=r"压力(?!测试|表|容器|传感)|喘不过气|[撑扛顶]不住|崩溃(?!日志|率)|心态崩|忙不过来|做不完"
    r"|\b(?:stress(?!.test)|overwhelm|pressure|can'?t cope|too much)",
    tired=r"(?<![积连拖])累(?![计积加])|疲惫|疲倦|倦怠|没力气|没劲|起不来"
    r"|\b(?:tired|exhausted|drained|burn(?:ed|t)? ?out|on empty)",
    lost=r"迷茫|不知道.{0,6}(?:干什么|做什么|往哪|为了什么)|没有?(?:方向|盼头|希望)"
    r"|\b(?:feel(?:ing)? (?:so )?(?:lost|stuck)|hopeless)",
    sad=r"难过|难受|伤心|哭|低落|心情.{0,2}(?:不好|差|糟)|不开心|郁闷|沮丧|失落|堵得慌|好丧|emo\b"
    r"|\b(?:sad|cry|cried|upset|depress|miserable|awful|unhappy|not doing (?:great|well)|(?:feel\w*"
    r"|so)(?: \w+)? (?:down|low))",
)
_TOPICS = _patterns(
    sleep=r"失眠|睡不[着好]|半夜醒|\b(?:sleep|insomnia)",
    job=r"裁员|被裁|失业|待业|简历|离职|辞职|\b(?:laid off|layoff|fired|unemployed|quit)",
    boss=r"老板|领导|主管|上司|导师|绩效|\b(?:boss|manager|supervisor)",
    workload=r"加班|赶工|通宵|做不完|\b(?:deadline|overtime|workload|all night)",
    close=r"老公|老婆|对象|男朋友|女朋友|孩子|爸|妈妈|我妈|家里|朋友"
    r"|\b(?:wife|husband|partner|kid|mom|dad|family|friend)",
)
_CUES = _patterns(
    identity=r"你是.{0,4}(?:真人|人吗|人还是|机器|ai\b)|你(?:只是|就是|不过是)个?(?:机器人?|程序|ai\b).{0,6}$"
    r"|\b(?:are you|you'?re (?:just|only)) (?:an? )?(?:real|human|person|bot|robot|ai|machine)\b",
    privacy=r"(?:别人|老板|领导|公司|管理员|同事|hr).{0,4}[看知](?:得?到|见|道).{0,6}[吗么?]|保密"
    r"|你会.{0,4}(?:告诉|记录|保存)"
    r"|\b(?:is this (?:private|confidential)|who can (?:see|read)|will you tell|can my \w+ (?:see|read))",
    diagnosis=r"(?:是不是|好像|算不算|会不会|可能|有没有).{0,4}(?:抑郁|焦虑症|躁郁|双相|有病)|[吃停换].{0,2}药"
    r"|\b(?:am i|do i have|i might (?:be|have)) (?:\w+ )?(?:depress|bipolar|adhd|anxiety|disorder)|\bmedication",
    goodbye=r"^(?!.*(?:但|可是|不过|还是|\bbut\b|\bstill\b)).{0,12}(?:谢谢|多谢|好多了|好些了|好点了|不聊了"
    r"|不想聊了|先这样|晚安|再见|去睡了"
    r"|\b(?:thanks|thank you|(?<!not )feel(?:ing)? (?:a bit |much )?better|good ?night|bye)\b).{0,20}$",
    advice=r"怎么办|该怎么|咋办|有什么(?:办法|建议)|\b(?:what (?:should|do|can) i do|any advice)",
    brief=r"^(?:嗯+|唉+|哎+|是的?|对啊?|好的?|不知道|没什么|算了|yeah|yes|no|ok|hm+|idk|i don'?t know"
    r"|sigh)?[\s,.!?。~]*$",
)
_NOT = re.compile(r"(?:不|没有?|不是很|不太|不怎么|\bnot |n't )$")
_CLAUSE = re.compile(r"[^，。！？；,.!?;\n]+")
_FILLER = re.compile(
    r"^(?:唉|哎|嗯|对|其实|而且|但是|可是|就是|然后|\s|(?:and|but|so|well|yeah|honestly)\b)+|[啊呀吧呢啦\s]+$", re.I
)
_NOT_A_STORY = re.compile(
    r"你|陪我|听我|聊聊|抱抱|安慰我|吐槽|树洞|吗|是不是|^(?:is|am|why|what|how|can)\b|\b(?:you|vent|talk)\b",
    re.IGNORECASE,
)
_YOU = {"i am": "you are", "i was": "you were", "am i": "are you", "i'm": "you're", "im": "you're", "i've": "you've"}
_YOU |= {"i'll": "you'll", "i'd": "you'd", "i": "you", "me": "you", "my": "your", "myself": "yourself", "mine": "yours"}
_ME = re.compile(rf"\b(?:{'|'.join(_YOU)})\b", re.IGNORECASE | re.ASCII)
_ECHO_CHARS: dict[Language, tuple[int, int]] = {"zh": (6, 40), "en": (14, 110)}
_HEARD_CHARS = 2000


def _first(patterns: Mapping[str, re.Pattern[str]], text: str) -> str:
    text = normalise(text[-_HEARD_CHARS:])
    for name, pattern in patterns.items():
        if any(not _NOT.search(text, max(0, m.start() - 4), m.start()) for m in pattern.finditer(text)):
            return name
    return ""


def feeling_in(text: str) -> str:
    return _first(_FEELINGS, text)


def cue_in(text: str) -> str:
    """A turn that has its own answer, such as asking whether this is a person, or saying goodbye."""
    return _first(_CUES, text)


def reflect(text: str, language: Language, used: list[str]) -> tuple[str, list[str]]:
    """The reply, and the catalogue lines it took. Lines in `used` are avoided, so that it does not repeat itself."""
    taken: list[str] = []

    def line(*names: str, **values: str) -> str:
        options = {
            f"{name}:{number}": option
            for name in filter(None, names)
            for number, option in enumerate(say(f"companion.{name}", language, **values).splitlines())
        }
        taken.append(min(options, key=used.count))
        return options[taken[-1]]

    feeling, echo = feeling_in(text), _echo(text, language)
    if (cue := cue_in(text)) in ("brief", "advice") and not (feeling and echo):
        return line(cue), taken
    if not (feeling or echo or used) and _NOT_A_STORY.search(text):
        return line("invite"), taken
    parts = [line("echo", words=echo)] if echo else []
    parts.append(line(feeling, "heard"))
    parts.append(line("advice") if cue == "advice" else line(_first(_TOPICS, text), "question"))
    return ("" if language == "zh" else " ").join(parts), taken


def _echo(text: str, language: Language) -> str:
    """The clauses that say most, with "I" turned into "you"."""
    shortest, longest = _ECHO_CHARS[language]
    clauses = [_FILLER.sub("", clause) for clause in _CLAUSE.findall(text[-_HEARD_CHARS:].replace("’", "'"))]
    clauses = [c for c in clauses if 2 < len(c) <= longest and not _NOT_A_STORY.search(c) and not cue_in(c)]
    chosen: list[str] = []
    for clause in sorted(dict.fromkeys(clauses), key=len, reverse=True)[:2]:
        if sum(map(len, chosen)) + len(clause) <= longest:
            chosen.append(clause)
    echo = ("，" if language == "zh" else ", ").join(sorted(chosen, key=clauses.index))
    if len(echo) < shortest:
        return ""
    return _ME.sub(lambda me: _YOU[me[0].lower()], re.sub("(?<![自忘])[我俺]", "你", echo))
