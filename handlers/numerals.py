"""Numbers as people write them: 15, 十五, fifteen."""

import re

HAN_NUMBER = "[零〇一二两三四五六七八九十百千万]+"
_DIGITS = {"〇": 0, "两": 2} | {digit: value for value, digit in enumerate("零一二三四五六七八九")}
_UNITS = {"十": 10, "百": 100, "千": 1000}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_ENGLISH = {word: value for value, word in enumerate(_SMALL.split())} | {"twenty": 20, "thirty": 30}
ENGLISH_NUMBER = rf"\b(?:{'|'.join(_ENGLISH)})\b"
NUMBER = rf"(?:\d{{1,9}}|{HAN_NUMBER}|{ENGLISH_NUMBER})"


def value_of(number: str) -> int:
    """The value of text that matches `NUMBER`."""
    if number.isdecimal():
        return int(number)
    if number in _ENGLISH:
        return _ENGLISH[number]
    total = group = digits = 0
    for mark in number[:20]:
        if mark == "万":
            total, group, digits = (total + group + digits or 1) * 10_000, 0, 0
        elif mark in _UNITS:
            group, digits = group + (digits or 1) * _UNITS[mark], 0
        else:
            digits = digits * 10 + _DIGITS[mark]
    return total + group + digits


def figures(text: str) -> set[float]:
    """The numbers written in digits, so that 1,000 is 1000 and 5.0 is 5."""
    return {float(figure.replace(",", "")) for figure in re.findall(r"\d+(?:,\d{3}(?!\d))*(?:\.\d+)?", text)}
