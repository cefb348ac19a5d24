"""Reads a spoken time range, such as 昨天下午, 最近两小时 or since Monday."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from handlers.numerals import NUMBER, value_of

_DAY = timedelta(days=1)
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DAYS_AGO = {
    "大前天": 3,
    "前[天晚]|the day before yesterday": 2,
    "昨(?:天|日|儿个?)?|yesterday|last(?= night)": 1,
    "今[天日]?|today": 0,
}
_HOURS = {
    "凌晨|半夜": (0, 6),
    "早上|早晨|上午|(?<=[今昨])早|(?:this )?morning": (0, 12),
    "中午|午[饭休]|lunch(?:time)?|noon": (11, 14),
    "下午|(?:this )?afternoon": (12, 18),
    "晚上|夜里|傍晚|下班后|(?<=[今昨前])[晚夜]|(?:this )?evening|(?:to|over)?night": (18, 30),
}
_UNITS = {
    "分钟|min(?:ute)?": 60,
    "小时|钟头|h(?:ou)?r": 3600,
    "天|日|day": 86400,
    "周|星期|礼拜|week": 604800,
    "月|month": 2592000,
}
_WEEK = "(?:周|星期|礼拜)"
_DATE = (
    rf"(?P<month>{NUMBER})月(?P<day>{NUMBER})[日号]"
    rf"|\b(?P<named>{'|'.join(_MONTHS)})[a-z]* (?P<nth>\d\d?)(?:st|nd|rd|th)?\b"
    rf"|(?P<last>上个?|last )?(?:这|本|this )?(?:{_WEEK}(?P<weekday>[一二三四五六日天])"
    rf"|(?P<english>{'|'.join(_WEEKDAYS)})"
    rf"|(?P<weekend>周末|weekend)|(?P<week>(?:(?<=[上这本])|(?<=[上这]个)){_WEEK}|(?:(?<=this )|(?<=last ))week)"
    rf"|(?P<months>(?:(?<=[上这本])|(?<=[上这]个))月|月初|(?:(?<=this )|(?<=last ))month))"
    rf"|(?P<ago>{'|'.join(_DAYS_AGO)})"
)
_CLOCK = (
    rf"(?P<hour>{NUMBER})(?:点(?P<half>半)?(?:(?P<minutes>{NUMBER})分)?|:(?P<minute>\d\d) ?(?P<m>[ap]m)?"
    rf"| ?(?P<am>[ap]m)\b)"
)
_MOMENT = re.compile(rf"(?:{_DATE})?(?:的|那天| )?(?P<part>{'|'.join(_HOURS)})?(?: at | )?(?:{_CLOCK})?", re.ASCII)
_SPAN = re.compile(
    rf"(?:最近|过去|这|近|前(?=[^天])|休了|(?:last|past) )的? ?(?P<count>{NUMBER}|几|few"
    rf"|couple of)? ?个?(?P<half>半|half an )?个? ?"
    rf"(?P<unit>{'|'.join(_UNITS)})",
    re.ASCII,
)
_COUNT = re.compile(rf"(?:最近|最后|前|这|last |latest )({NUMBER}) ?(?:条|messages)")
_UP_TO = re.compile(r"\s*(?:到|至|-|~|to|until|and)\s*")
_ONWARDS = re.compile(r"以来|[以之]后|开始|起|往后|到现在|至今")
_ABOUT = re.compile(r"(?:(?:谁|有人)[^,]{0,3}(?:说|提|报名)[了过的]?|关于|who said|about)$")
"""In "谁说周五上线", Friday is what was said, not when."""
_BEFORE = re.compile("[以之]?前")


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    words: str
    """The part of the request that said so."""
    most: int | None = None


def period_in(text: str, now: datetime) -> Period | None:
    """The range that normalised text names, ending no later than now."""
    if count := _COUNT.search(text):
        return Period(now - 30 * _DAY, now, count[0], max(1, value_of(count[1])))
    if (span := _SPAN.search(text)) and not _is_calendar(span, text):
        return Period(now - _length(span), now, span[0])
    for moment in _MOMENT.finditer(text):
        if moment.lastgroup and (period := _period(moment, text, now)) and period.start <= now:
            return period
    return None


def _is_calendar(span: re.Match[str], text: str) -> bool:
    """这周 and "last week" are weeks of the calendar; 最近一周 and "the last week" are seven days."""
    is_rolling = span["count"] or span["half"] or span[0].startswith("past") or text[: span.start()].endswith("the ")
    return not is_rolling and not re.match("小时|h|min", span["unit"])


def _length(span: re.Match[str]) -> timedelta:
    unit = next(seconds for words, seconds in _UNITS.items() if re.fullmatch(words, span["unit"]))
    spoken = span["count"] or ("0" if span["half"] else "1")
    count = value_of(spoken) if re.fullmatch(NUMBER, spoken) else 3
    return timedelta(seconds=min((count + (0.5 if span["half"] else 0)) * unit, 366 * 86400))


def _period(moment: re.Match[str], text: str, now: datetime) -> Period | None:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    try:
        start, end = _bounds(moment, today, today)
        if start > now and not re.match(_DATE, moment[0].strip()):  # "晚上" asked in the morning is last night
            start, end = start - _DAY, end - _DAY
        after = text[moment.end() :]
        joint = _UP_TO.match(after)
        second = _MOMENT.match(after, joint.end()) if joint else None
        if second and second.lastgroup:
            last = _bounds(second, today, start.replace(hour=0, minute=0))
            end = last[0] if second["hour"] else last[1]
            while end <= start:  # 晚上七点到九点
                end += _DAY / 2
            return Period(start, min(end, now), moment[0] + after[: second.end()])
    except ValueError, OverflowError:
        return None
    before = text[: moment.start()].rstrip()
    if _ABOUT.search(before):
        return None
    if _BEFORE.match(after) or before.endswith("before"):
        start, end = (start.replace(hour=0, minute=0) if start.hour else start - 7 * _DAY), start
    elif _ONWARDS.match(after) or before.endswith(("从", "since", "after", "from")):
        end = now
    elif moment["hour"] and not re.search("那会|左右|的?消息|聊|说了", after[:4]):
        return None  # "谁说三点开会" is about three o'clock, not from it
    return Period(start, min(end, now), moment[0])


def _bounds(moment: re.Match[str], today: datetime, default: datetime) -> tuple[datetime, datetime]:
    start, end = _days(moment, today) or (default, default + _DAY)
    first, last = next((hours for words, hours in _HOURS.items() if _names(words, moment)), (0, 0))
    if moment["hour"]:
        hour = value_of(moment["hour"])
        half = moment["am"] or moment["m"]
        if half:
            hour = hour % 12 + 12 * (half == "pm")
        elif hour < 12 and (first >= 12 or (hour < 7 and (first == 11 or not last))):
            hour += 12
        start += timedelta(
            hours=hour, minutes=30 if moment["half"] else value_of(moment["minute"] or moment["minutes"] or "0")
        )
        return start, start + timedelta(hours=1)
    return (start + timedelta(hours=first), start + timedelta(hours=last)) if last else (start, end)


def _names(words: str, moment: re.Match[str]) -> bool:
    return bool(moment["part"] and re.compile(words).match(moment.string, moment.start("part")))


def _days(moment: re.Match[str], today: datetime) -> tuple[datetime, datetime] | None:
    monday = today - today.weekday() * _DAY - (7 * _DAY if moment["last"] else timedelta())
    if moment["week"]:
        return monday, monday + 7 * _DAY
    if moment["months"]:
        first = today.replace(day=1)
        return ((first - _DAY).replace(day=1), first) if moment["last"] else (first, today + _DAY)
    if moment["ago"]:
        ago = next(days for words, days in _DAYS_AGO.items() if re.match(words, moment.string[moment.start("ago") :]))
        start = today - ago * _DAY
    elif moment["month"] or moment["named"]:
        month = value_of(moment["month"]) if moment["month"] else _MONTHS.index(moment["named"]) + 1
        start = today.replace(month=month, day=value_of(moment["day"] or moment["nth"]))
        start = start.replace(year=start.year - (start > today))
    elif moment["english"]:  # "last Friday" is the latest one, even within this week
        start = today - ((today.weekday() - _WEEKDAYS.index(moment["english"])) % 7 or 7 * bool(moment["last"])) * _DAY
    elif moment["weekday"] or moment["weekend"]:
        start = monday + (5 if moment["weekend"] else min(6, "一二三四五六日天".index(moment["weekday"]))) * _DAY
        start -= 7 * _DAY * (start > today)
    else:
        return None
    return start, start + _DAY * (2 if moment["weekend"] else 1)
