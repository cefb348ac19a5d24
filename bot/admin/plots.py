"""Small SVG plots. Their colours come from the style sheet."""

import math
from collections.abc import Callable, Sequence

from bot.admin.html import Html, tag

_WIDTH, _HEIGHT = 520, 180
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 8, 10, 24
_LABELS = 6


class Plot:
    """One slot across for each label, and four steps up from `low` to `high`."""

    def __init__(self, labels: Sequence[str], low: float, high: float, form: Callable[[float], str]) -> None:
        self._low, self._high = low, high
        self._slot = (_WIDTH - _LEFT - _RIGHT) / len(labels)
        self._parts: list[Html] = []
        for value in (low + (high - low) * step / 4 for step in range(5)):
            kind = "axis" if abs(value) < 1e-9 else "grid"
            self._parts.append(tag("path", d=f"M{_LEFT} {self._y(value)}H{_WIDTH - _RIGHT}", class_=kind))
            self._parts.append(tag("text", form(value), x=_LEFT - 6, y=self._y(value) + 4, text_anchor="end"))
        for at in range(len(labels) - 1, -1, -math.ceil(len(labels) / _LABELS)):
            self._parts.append(tag("text", labels[at], x=self._x(at), y=_HEIGHT - 6, text_anchor="middle"))

    def bar(self, at: int, low: float, high: float, kind: str, tip: str) -> None:
        box = {"x": round(self._x(at) - 0.36 * self._slot, 1), "width": round(0.72 * self._slot, 1)}
        height = round(self._y(low) - self._y(high), 1)
        self._parts.append(tag("rect", tag("title", tip), y=self._y(high), height=height, class_=kind, **box))

    def dot(self, at: int, value: float, kind: str, tip: str) -> None:
        self._parts.append(tag("circle", tag("title", tip), cx=self._x(at), cy=self._y(value), r=3.5, class_=kind))

    def line(self, values: Sequence[float | None], kind: str) -> None:
        points = " ".join(f"{self._x(at)},{self._y(value)}" for at, value in enumerate(values) if value is not None)
        self._parts.append(tag("polyline", points=points, class_=f"line {kind}"))

    def interval(self, at: int, low: float, high: float, kind: str) -> None:
        x, bottom, top = self._x(at), self._y(low), self._y(high)
        self._parts.append(tag("path", d=f"M{x} {bottom}V{top}m-5 0h10M{x} {bottom}m-5 0h10", class_=f"line {kind}"))

    def draw(self, title: str, legend: dict[str, str] | None = None) -> Html:
        keys = [tag("span", label, class_=f"key {kind}") for kind, label in (legend or {}).items()]
        picture = tag("svg", self._parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
        return tag("figure", picture, tag("figcaption", keys) if keys else None)

    def _x(self, at: int) -> float:
        return round(_LEFT + self._slot * (at + 0.5), 1)

    def _y(self, value: float) -> float:
        return round(_HEIGHT - _BOTTOM - (value - self._low) / (self._high - self._low) * (_HEIGHT - _TOP - _BOTTOM), 1)


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20… at any scale that is no less."""
    scale = 10.0 ** math.floor(math.log10(least))
    return next(scale * step for step in (1, 2, 5, 10) if scale * step >= least)


def intervals(rows: Sequence[tuple[str, float, float, float, str]], form: Callable[[float], str], title: str) -> Html:
    """Each row is a label, a value, the ends of its interval and a colour."""
    step = round_step(max(0.02, *(abs(end) for row in rows for end in row[2:4])) / 2)
    plot = Plot([row[0] for row in rows], -2 * step, 2 * step, form)
    for at, (label, value, low, high, kind) in enumerate(rows):
        plot.interval(at, low, high, kind)
        plot.dot(at, value, kind, f"{label}: {form(value)}")
    return plot.draw(title)
