"""The one encoder of a process, which serves router and search."""

import logging
import threading
from pathlib import Path

from core.encoder.models import HubRefusal, is_local, open_model
from core.encoder.onnx_encoder import Encoder
from core.errors import LarkwiseError
from core.settings import Settings
from core.store.state import State

__all__ = ["CHINESE", "MULTILINGUAL", "Encoder", "Encoders", "cached_choice"]

log = logging.getLogger(__name__)

CHINESE = "BAAI/bge-small-zh-v1.5"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_PIN = "encoder"


def cached_choice(settings: Settings) -> str:
    """The encoder that these settings allow and that needs no download; empty if there is none."""
    names = [settings.encoder] if settings.encoder else [CHINESE, MULTILINGUAL]
    return next((name for name in names if is_local(name, settings.models_dir)), "")


def _first_choice(cache: Path) -> tuple[Encoder, str]:
    """The encoder of a store that has none yet, with a note if it is the second choice."""
    try:
        return open_model(CHINESE, cache), ""
    except HubRefusal:
        return open_model(MULTILINGUAL, cache), f"chosen because the hub refused {CHINESE}"


class Encoders:
    def __init__(self, settings: Settings, state: State) -> None:
        self._state = state
        self._cache = settings.models_dir
        self._wanted = settings.encoder.strip()
        self._lock = threading.Lock()
        self.enabled = self._wanted.lower() != "none"
        self.current: Encoder | None = None
        """Reading it never blocks or loads."""
        self.problem = ""
        """Why the last `load` gave nothing."""

    def load(self) -> Encoder | None:
        """Blocks while the model is downloaded and converted. After a failure, the next call tries again."""
        if self.current or not self.enabled:
            return self.current
        with self._lock:
            try:
                self.current = self.current or self._open()
                self.problem = ""
            except LarkwiseError as error:
                if self.problem != str(error):
                    log.warning("%s Search goes on by keywords.", error)
                self.problem = str(error)
        return self.current

    def pinned(self) -> dict[str, str]:
        """The `name` and `identity` of the encoder last chosen for this store, by any process; empty if none was."""
        return dict(self._state.get(_PIN, {}))

    def status(self) -> str:
        """One line for the operator. Loads nothing."""
        if not self.enabled:
            return "none (LARKWISE_ENCODER=none): keywords only"
        if self.problem:
            return f"none: {self.problem}"
        pin = self.pinned()
        name = self.current.name if self.current else self._name() or pin.get("name", "")
        if not name:
            return f"not downloaded yet ({CHINESE} by default): run `larkwise models pull`"
        facts = [f"{self.current.dimension} dimensions"] if self.current else []
        facts += [pin["note"]] if name == pin.get("name") else ["not loaded yet"]
        return ", ".join(filter(None, [name, *facts]))

    def _name(self) -> str:
        path = Path(self._wanted).expanduser()
        return str(path.resolve()) if self._wanted and path.is_dir() else self._wanted

    def _open(self) -> Encoder:
        pin = self.pinned()
        if name := self._name() or pin.get("name"):
            encoder, note = open_model(name, self._cache), "" if self._wanted else pin["note"]
        else:
            encoder, note = _first_choice(self._cache)
        if (chosen := {"name": encoder.name, "identity": encoder.identity, "note": note}) != pin:
            self._state.put(_PIN, chosen)
        return encoder
