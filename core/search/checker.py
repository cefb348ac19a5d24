"""Settles a doubtful first hit: a cross-encoder reads its answer with the question, for a new confidence."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from core.encoder import Encoders
from core.encoder.cross_encoder import CrossEncoder
from core.encoder.loading import when_loaded
from core.encoder.models import is_local, open_cross_encoder
from core.errors import LarkwiseError
from core.search import ranking
from core.search.model import Model
from core.search.results import Hit, Result
from core.settings import Settings
from core.text import normalise
from core.text.forms import simplify

log = logging.getLogger(__name__)

DEFAULT = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
_QUESTION_CHARS = 200
_POLL_SECONDS = 0.25
_EDGE = r"(?:(?<![a-z])|(?![a-z]))"
"""Anywhere but inside a Latin word."""


def checker_name(settings: Settings) -> str:
    """Empty for none. Who keeps the encoder in a folder keeps away from the hub, so they get no download unasked."""
    encoder, wanted = settings.encoder.strip(), settings.checker.strip()
    if "none" in (encoder.lower(), wanted.lower()):
        return ""
    if wanted:
        return str(Path(wanted).expanduser()) if wanted.startswith("~") else wanted
    return "" if encoder and Path(encoder).expanduser().is_dir() else DEFAULT


def is_doubtful(confidence: float) -> bool:
    """Whether reading the passage may well change the verdict."""
    return 0.05 <= confidence < 0.95


class Checker:
    def __init__(self, settings: Settings, encoders: Encoders) -> None:
        self._encoders = encoders
        self._cache = settings.models_dir
        self._lock = threading.Lock()
        self.name = checker_name(settings)
        self.current: CrossEncoder | None = None
        self.problem = ""
        """Why the last `load` gave nothing."""

    def check(self, result: Result, model: Model) -> Result:
        """Blocks for one reading. It opens a model that is on disk, but never waits for another thread to."""
        if not (is_doubtful(result.confidence) and "cosine" in result.hits[0].features):
            return result
        if not (self.current or self.problem or self._lock.locked()) and self.is_on_disk():
            self.load()
        if not self.current:
            return result
        started, first = time.perf_counter(), result.hits[0]
        features = first.features | {"relevance": relevance(self.current, result, first)}
        first = replace(first, features=features, confidence=float(ranking.confidences(features, model)))
        timings = result.timings | {"check": time.perf_counter() - started}
        return replace(result, timings=timings).with_hits([first, *result.hits[1:]], model.threshold)

    def is_on_disk(self) -> bool:
        return bool(self.name) and is_local(self.name, self._cache)

    def load(self) -> CrossEncoder | None:
        """Blocks while the model is downloaded and converted. After a failure, the next call tries again."""
        with self._lock:
            try:
                if self.name and not self.current:
                    self.current, self.problem = open_cross_encoder(self.name, self._cache, self._encoders.current), ""
            except LarkwiseError as error:
                if self.problem != str(error):
                    log.warning("%s Doubtful hits go unchecked.", error)
                self.problem = str(error)
        return self.current

    def status(self) -> str:
        """One line for the operator. Loads nothing."""
        if not self.name:
            return "none"
        if self.problem:
            return f"none: {self.problem}"
        return self.name if self.current or self.is_on_disk() else "not downloaded yet: run `larkwise models pull`"

    async def run(self) -> None:
        """Load after the encoder, which matters more."""
        if self.name:
            while not self._encoders.current:  # noqa: ASYNC110 - any thread may load it
                await asyncio.sleep(_POLL_SECONDS)
            await when_loaded(self.load)
        await asyncio.Event().wait()


def relevance(cross_encoder: CrossEncoder, result: Result, hit: Hit) -> float:
    """Of a long question the end is read, since a request often follows what was pasted."""
    passage = " ".join([*dict.fromkeys([hit.document.title, *hit.chunk.headings]), hit.answer])
    question = result.understood[-_QUESTION_CHARS:]
    return cross_encoder.relevance(_in_words_of(normalise(passage), question, result.synonyms), passage)


def _in_words_of(passage: str, question: str, synonyms: list[tuple[tuple[str, ...], str]]) -> str:
    """The model knows nothing of the team's synonyms."""
    for words, synonym in sorted(synonyms, key=lambda pair: -len(pair[1])):
        said = _pattern(words)
        if _pattern(normalise(synonym).split()).search(passage) and not said.search(passage):
            question = synonym.join(said.split(simplify(question)))
    return question


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    return re.compile(_EDGE + r"\W?".join(map(re.escape, words)) + _EDGE, re.IGNORECASE)
