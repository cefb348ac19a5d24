"""Finds a model by name: in a local folder, in the cache of converted models, or on the hub."""

import atexit
import hashlib
import logging
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from filelock import FileLock

from core.encoder import adapter, folder
from core.encoder.cross_encoder import CrossEncoder
from core.encoder.onnx_encoder import Encoder
from core.encoder.onnx_model import OnnxModel, WrongKind
from core.errors import LarkwiseError
from core.settings import variable

log = logging.getLogger(__name__)


_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SMALL_FILES = ["config*.json", "tokenizer.json", "modules.json", "sentence_bert_config.json", "1_Pooling/config.json"]
_DAY_SECONDS = 86_400

_native = threading.RLock()
"""Held while a model is converted or opened. An exit in the middle of that would abort the process, so it waits."""
atexit.register(_native.acquire)


class HubRefusal(LarkwiseError):
    """The hub answered, with 403 or 404."""


def open_model(name: str, cache: Path) -> Encoder:
    """Blocks while it downloads and converts. Raises LarkwiseError."""
    return _open(name, cache, "encoder", partial(Encoder, name))


def open_cross_encoder(name: str, cache: Path, beside: Encoder | None = None) -> CrossEncoder:
    """As `open_model`."""
    return _open(name, cache, "checker", partial(CrossEncoder, name, beside=beside))


def is_local(name: str, cache: Path) -> bool:
    """Whether the model can be opened with no download."""
    return Path(name).expanduser().is_dir() or _hub_target(name, cache).is_dir()


def _hub_target(name: str, cache: Path) -> Path:
    return _target(cache, name.replace("/", "--"), name == adapter.MODEL)


def _target(cache: Path, stem: str, is_checker: bool) -> Path:
    return cache / (f"{stem}-v{folder.FORMAT}" + (f"-{adapter.edition()}" if is_checker else ""))


def _open[M: OnnxModel](name: str, cache: Path, setting: str, make: Callable[[Path, folder.Recipe], M]) -> M:
    def make_whole(place: Path, recipe: folder.Recipe) -> M:
        with _native:
            return make(place, recipe)

    try:
        if Path(name).is_dir():
            return _open_folder(Path(name), cache, make_whole)
        if not _HUB_NAME.fullmatch(name):
            raise LarkwiseError(f"The {setting} {name} is neither a folder nor a hub name such as owner/model.")
        return _open_cached(name, _hub_target(name, cache), lambda: _download(name, setting), make_whole)
    except LarkwiseError:
        raise
    except Exception as error:  # tokenizers, safetensors and ONNX Runtime share no base class below this
        raise LarkwiseError(f"Cannot use the {setting} {name}: {error}") from error


def _open_folder[M: OnnxModel](source: Path, cache: Path, make: Callable[[Path, folder.Recipe], M]) -> M:
    name = str(source)
    if (source / folder.RECIPE_FILE).is_file():
        return make(source, folder.read_recipe(source))
    if not folder.is_convertible(source):
        return make(source, folder.onnx_recipe(source, name))
    files = sorted(path for pattern in (*_SMALL_FILES, "model.safetensors") for path in source.glob(pattern))
    stamp = hashlib.sha256(repr([(path, path.stat().st_size, path.stat().st_mtime_ns) for path in files]).encode())
    target = _target(cache, f"{source.name}-{stamp.hexdigest()[:12]}", folder.has_scorer(source))
    return _open_cached(name, target, lambda: source, make)


def _open_cached[M: OnnxModel](
    name: str, target: Path, fetch: Callable[[], Path], make: Callable[[Path, folder.Recipe], M]
) -> M:
    if model := _open_converted(target, make):
        return model
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if model := _open_converted(target, make):
            return model
        source = fetch()
        if not folder.is_convertible(source):
            return make(source, folder.onnx_recipe(source, name))
        with _native:
            folder.convert(source, name, target)
    return make(target, folder.read_recipe(target))


def _open_converted[M: OnnxModel](target: Path, make: Callable[[Path, folder.Recipe], M]) -> M | None:
    if not target.is_dir():
        return None
    try:
        return make(target, folder.read_recipe(target))
    except WrongKind:
        raise
    except Exception as error:
        log.warning("The converted model in %s is damaged and will be made again: %s", target, error)
        return None


def _download(name: str, setting: str) -> Path:
    """The hub's client reads HF_ENDPOINT, HF_HUB_OFFLINE and the proxy variables itself."""
    from huggingface_hub import constants, hf_hub_download, snapshot_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

    # Behind a caching mirror this is often set to years, and the client's connect overflows on more than 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _DAY_SECONDS)
    try:
        source = Path(snapshot_download(name, allow_patterns=_SMALL_FILES))
        # The weights come in this thread: the process could not exit while one of snapshot_download's was busy.
        with suppress(EntryNotFoundError):
            hf_hub_download(name, "model.safetensors", revision=source.name)
        snapshot_download(name, revision=source.name, allow_patterns="model.safetensors")
        if not folder.is_convertible(source):
            snapshot_download(name, revision=source.name, allow_patterns=["model.onnx*", "onnx/model.onnx*"])
    except Exception as error:
        # The client reports most refusals as a missing local file, with the answer as the cause.
        answer = error if isinstance(error, HfHubHTTPError) else error.__cause__
        status = answer.response.status_code if isinstance(answer, HfHubHTTPError) else None
        cause = f"HTTP {status}" if status else type(error.__cause__ or error).__name__
        # Without a token, a name that does not exist gets 401.
        hint = "Check its name, and HF_TOKEN if it is private. Or set" if status in (401, 404) else "Set"
        raise (HubRefusal if status in (403, 404) else LarkwiseError)(
            f"Cannot download the {setting} {name} ({cause}). {hint} HF_ENDPOINT to a mirror, HTTPS_PROXY to a proxy, "
            f"or {variable(setting)} to a model folder."
        ) from error
    return source
