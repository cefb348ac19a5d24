"""Text in pictures, with the `ocr` extra. Its models ship in its wheel and run here."""

import io
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from core.documents import Document
from core.errors import Refusal
from core.readers.formats import MAX_OCR_PAGES
from core.readers.layout import Box, in_columns, join_lines
from core.readers.outline import PageStart, Part, document


@dataclass(frozen=True)
class _Line:
    box: Box
    text: str


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    # One thread leaves the other cores to the server and to the other parsers.
    return RapidOCR(params={"Global.log_level": "error", "EngineConfig.onnxruntime.intra_op_num_threads": 1})


def _continues(above: _Line, line: _Line, height: float, width: float) -> bool:
    wraps = above.box.width > 0.85 * width and line.box.left < above.box.left + height
    return wraps and (line.box.top - above.box.top < 2.5 * height)


def paragraphs(image: Any) -> list[str]:
    """`image` is a Pillow image or the bytes of a picture."""
    result = _engine()(image)
    if not result.txts:
        return []
    lines = [
        _Line(Box(*box.min(axis=0), *(box.max(axis=0) - box.min(axis=0))), text)
        for box, text in zip(result.boxes, result.txts, strict=True)
    ]
    height = statistics.median(line.box.height for line in lines)
    width = sorted(line.box.width for line in lines)[len(lines) * 3 // 4]
    ordered = in_columns(lines, lambda line: line.box)
    found = [ordered[0].text]
    for above, line in pairwise(ordered):
        if abs(line.box.top - above.box.top) < height / 2:
            found[-1] += f" {line.text}"
        elif _continues(above, line, height, width):
            found[-1] = join_lines(found[-1], line.text)
        else:
            found.append(line.text)
    return found


def read_image(name: str, data: bytes, restart_clock: Callable[[], None]) -> Document:
    from PIL import Image, ImageOps, ImageSequence

    def parts(image: Image.Image) -> Iterator[Part]:
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if pages > MAX_OCR_PAGES:
            raise Refusal("readers.too_many_scans", {"limit": MAX_OCR_PAGES})
        for number, frame in zip(range(1, pages + 1), ImageSequence.Iterator(image), strict=False):
            restart_clock()
            yield from [PageStart(number)] if pages > 1 else []
            upright = ImageOps.exif_transpose(frame).convert("RGBA")
            page = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")
            # The engine shrinks what it is given, which would blur a long screenshot.
            step = 2 * page.width if page.height > 3 * page.width else page.height
            for top in range(0, page.height, step):
                yield from paragraphs(page.crop((0, max(0, top - 40), page.width, min(page.height, top + step))))

    with Image.open(io.BytesIO(data)) as image:
        return document(name, parts(image))
