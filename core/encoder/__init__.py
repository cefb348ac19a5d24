"""The one encoder of a process, which serves router and search."""

from pathlib import Path

from core.encoder.loading import Loader
from core.encoder.models import HubRefusal, is_local, open_model
from core.encoder.onnx_encoder import Encoder
from core.settings import Settings
from core.store.state import State

__all__ = ["CHINESE", "MULTILINGUAL", "Encoder", "Encoders", "cached_choice"]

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


class Encoders(Loader[Encoder]):
    def __init__(self, settings: Settings, state: State) -> None:
        super().__init__("Search goes on by keywords.")
        self._state = state
        self._cache = settings.models_dir
        self._wanted = settings.encoder.strip()

    @property
    def enabled(self) -> bool:
        return self._wanted.lower() != "none"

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
