"""Larkwise's own changes to the default checker's weights, which `eval.checker_fit` makes.

As published, the model scores any passage on the question's subject high. With them it asks for the answer itself.
"""

import hashlib
from functools import cache
from pathlib import Path

MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
FILE = Path(__file__).with_name("adapter.safetensors")
_MARK = "adapter.txt"
_FITTED_ON = "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4"


def fits(weights: Path) -> bool:
    """The weights are known by their content, since a folder may have any name."""
    return _digest(weights) == _FITTED_ON


def mark(converted: Path) -> None:
    (converted / _MARK).write_text(edition())


def is_in(converted: Path) -> bool:
    """Whether this edition was merged into the model in that folder."""
    return (converted / _MARK).is_file() and (converted / _MARK).read_text() == edition()


@cache
def edition() -> str:
    """Part of a converted checker's name, so that a new adapter brings a new conversion."""
    return _digest(FILE)[:8]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
