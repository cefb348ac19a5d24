"""Reading order and line joins, for text that comes with positions."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

WIDE = "\u3000-\u303f\u3400-\u9fff\uff01-\uff0f\uff1a-\uff20"
_WIDE = re.compile(f"[{WIDE}]")


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width


def in_columns[T](items: Sequence[T], box_of: Callable[[T], Box]) -> list[T]:
    """On a page of two columns, read the left one down to whatever spans both, and then the right one."""
    boxes = [box_of(item) for item in items]
    if not boxes:
        return []
    left, right = min(box.left for box in boxes), max(box.right for box in boxes)
    middle, width = (left + right) / 2, right - left
    sides = [0 if box.right < middle + width / 50 else 1 if box.left > middle - width / 50 else None for box in boxes]
    filled = [
        sum(b.height for b, s in zip(boxes, sides, strict=True) if s == side and b.width > 0.4 * width)
        for side in (0, 1)
    ]
    if min(filled) < 0.15 * width:
        return list(items)
    spanning = [box.top for box, side in zip(boxes, sides, strict=True) if side is None]

    def place(at: int) -> tuple[int, int]:
        side = sides[at]
        return sum(top < boxes[at].top for top in spanning), 2 if side is None else side

    return [items[at] for at in sorted(range(len(items)), key=place)]


def join_lines(first: str, second: str) -> str:
    if first[-2:-1].islower() and first.endswith("-") and second[:1].islower():
        return first[:-1] + second
    return first + ("" if _WIDE.match(first[-1:]) or _WIDE.match(second) else " ") + second
