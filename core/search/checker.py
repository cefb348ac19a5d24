"""Settles a doubtful first hit: a cross-encoder reads its answer with the question, for a new confidence."""

import asyncio
import logging
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from core.encoder import Encoders, adapter
from core.encoder.cross_encoder import CrossEncoder
from core.encoder.loading import Loader, when_loaded
from core.encoder.models import is_local, open_cross_encoder
from core.search import ranking
from core.search.model import Model
from core.search.reading import is_doubtful, is_readable, relevance
from core.search.results import Result
from core.settings import Settings

log = logging.getLogger(__name__)

DEFAULT = adapter.MODEL
_POLL_SECONDS = 0.25
_ON_NEW_SUBJECT = 1
"""The relevance that a follow-up's new subject needs, since the other features may be high for the old one alone."""
_UNFITTED = "which lacks this version's adapter and so judges worse: use a copy from `larkwise models pull`"


def checker_name(settings: Settings, pinned_encoder: str = "") -> str:
    """Empty for none. Who keeps the encoder in a folder keeps away from the hub, so they get no download unasked."""
    encoder, wanted = settings.encoder.strip() or pinned_encoder, settings.checker.strip()
    if "none" in (encoder.lower(), wanted.lower()):
        return ""
    if wanted:
        return str(Path(wanted).expanduser()) if wanted.startswith("~") else wanted
    return "" if encoder and Path(encoder).expanduser().is_dir() else DEFAULT


class Checker(Loader[CrossEncoder]):
    def __init__(self, settings: Settings, encoders: Encoders) -> None:
        super().__init__("Doubtful hits go unchecked.")
        self._settings = settings
        self._encoders = encoders

    @cached_property
    def name(self) -> str:
        return checker_name(self._settings, self._encoders.pinned().get("name", ""))

    @property
    def enabled(self) -> bool:
        return bool(self.name)

    def check(self, result: Result, model: Model) -> Result:
        """Blocks for one reading. It opens a model that is on disk, but never waits for another thread to."""
        if not result.hits or (result.confident and result.hits[0].is_confirmed):
            return result
        started, first = time.perf_counter(), result.hits[0]
        if not (is_doubtful(first.confidence, first.features, model.threshold) and is_readable(result.question)):
            return result
        if not (self.current or self.problem or self._lock.locked()):
            self.load_from_disk()
        if not self.current:
            return result
        features = first.features | {"relevance": relevance(self.current, result, first)}
        confidence = float(ranking.confidences(features, model))
        if result.subject and features["relevance"] < _ON_NEW_SUBJECT:
            confidence *= model.threshold
        confidence = max(confidence, first.confidence * first.is_confirmed)
        hits = [replace(first, features=features, confidence=confidence), *result.hits[1:]]
        timings = result.timings | {"check": time.perf_counter() - started}
        return replace(result, timings=timings).with_hits(hits, model.threshold)

    def load_from_disk(self) -> CrossEncoder | None:
        return self.load() if self._is_on_disk() else None

    def status(self) -> str:
        """One line for the operator. Loads nothing."""
        if not self.enabled:
            return "none"
        if self.problem:
            return f"none: {self.problem}"
        if self.current and not adapter.is_in(self.current.folder):
            return f"{self.name}, {_UNFITTED}"
        if self.current or self._is_on_disk():
            return self.name
        return f"{self.name} is not on this machine: run `larkwise models pull`"

    async def run(self) -> None:
        """Load after the encoder, which matters more."""
        while self._encoders.enabled and not self._encoders.current:  # noqa: ASYNC110 - any thread may load it
            await asyncio.sleep(_POLL_SECONDS)
        if self.enabled:
            await when_loaded(self.load)
        await asyncio.Event().wait()

    def _open(self) -> CrossEncoder:
        opened = open_cross_encoder(self.name, self._settings.models_dir, self._encoders.current)
        if not adapter.is_in(opened.folder):
            log.warning("The checker is %s, %s", self.name, _UNFITTED)
        return opened

    def _is_on_disk(self) -> bool:
        return self.enabled and is_local(self.name, self._settings.models_dir)
