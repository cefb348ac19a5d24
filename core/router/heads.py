"""Keeps fitted heads on disk, named by encoder and examples, so that a normal start fits nothing."""

import hashlib
import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import orjson

from core.encoder import Encoder
from core.router.head import Floats, Head, text_key
from core.router.intents import Intent
from core.settings import Settings

log = logging.getLogger(__name__)

FORMAT = 2
"""Raise it whenever the features or the fit change."""
SHARED_KEPT = 12
BATCH = 64


def head_key(intents: Sequence[Intent], encoder: Encoder | None) -> str:
    taught = [(intent.name, intent.examples, intent.catch_all, intent.added) for intent in intents if intent.examples]
    encoded_by = encoder and (encoder.identity, encoder.depth)
    return hashlib.sha256(orjson.dumps([FORMAT, encoded_by, taught])).hexdigest()[:24]


class Heads:
    """A head of built-in examples alone lies beside the models, for every data folder. Any other is drawn from
    people's own text, so it lies in the data folder, and only for as long as it is in use."""

    def __init__(self, settings: Settings) -> None:
        self._shared = settings.models_dir / "router"
        self._own = settings.data_dir / "router"
        self._closed = threading.Event()

    def close(self) -> None:
        """Give up any fit that is encoding, so that it does not hold up the exit."""
        self._closed.set()

    def _cached(self, intents: Sequence[Intent], encoder: Encoder | None) -> Head | None:
        for folder in (self._shared, self._own):
            with suppress(OSError, ValueError, TypeError, EOFError, BadZipFile):
                return Head.load(folder / f"{head_key(intents, encoder)}.npz")
        return None

    def get(self, intents: Sequence[Intent], built_in: Sequence[Intent], encoder: Encoder | None) -> Head:
        if head := self._cached(intents, encoder):
            return head
        started = time.monotonic()
        is_shared = head_key(intents, encoder) == head_key(built_in, encoder)
        head = self.fit(intents, encoder, None if is_shared or not encoder else self.get(built_in, built_in, encoder))
        log.info("router.fitted skills=%d seconds=%.1f", len(head.names), time.monotonic() - started)
        folder = self._shared if is_shared else self._own
        try:
            folder.mkdir(parents=True, exist_ok=True)
            head.save(folder / f"{head_key(intents, encoder)}.npz")
            _remove(sorted(self._shared.glob("*.npz"), key=lambda path: -path.stat().st_mtime)[SHARED_KEPT:])
        except OSError as error:
            log.warning("Cannot keep the router's head in %s (%s), so each start fits it.", folder, error.strerror)
        return head

    def fit(self, intents: Sequence[Intent], encoder: Encoder | None, earlier: Head | None = None) -> Head:
        """Fit a head without keeping it, taking what vectors it can from an `earlier` one of the same encoder."""
        from core.router.fitting import fit_head

        texts = [text for intent in intents for text in intent.examples]
        return fit_head(intents, self._vectors(texts, encoder, earlier) if encoder else None)

    def _vectors(self, texts: list[str], encoder: Encoder, earlier: Head | None) -> Floats:
        known = dict(zip(earlier.keys.tolist(), earlier.vectors, strict=True)) if earlier else {}
        new = [text for text in dict.fromkeys(texts) if text_key(text) not in known]
        for batch in (new[at : at + BATCH] for at in range(0, len(new), BATCH)):
            if self._closed.is_set():
                raise CancelledError
            known.update(zip(map(text_key, batch), encoder.all_layered(batch), strict=True))
        return np.array([known[text_key(text)] for text in texts], np.float32)

    def keep_only(self, intents: Sequence[Intent], encoder: Encoder | None) -> None:
        """Remove the data folder's heads of other examples, since one of those may have been erased."""
        keys = head_key(intents, None), head_key(intents, encoder)
        _remove([path for path in self._own.glob("*") if not path.name.startswith(keys)])


def _remove(paths: Sequence[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
