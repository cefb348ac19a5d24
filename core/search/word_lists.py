"""The team's dictionary and synonyms: two files in the data folder, read again whenever they change."""

import hashlib
import re
import threading
from importlib.resources import files
from pathlib import Path

from core.search.passages import PassageMaker
from core.settings import Settings
from core.text.tokens import Analyser, entries

Phrase = tuple[str, ...]
"""A word or several, as units."""

DICTIONARY, SYNONYMS = "dictionary.txt", "synonyms.txt"
_SEPARATOR = re.compile(r"[,、;=\t]")


class Vocabulary:
    """All that analysis depends on, as of one reading of the files."""

    def __init__(self, dictionary: str, synonyms: str, earlier: Vocabulary | None = None) -> None:
        listed = [word for line in entries(dictionary) for word in _SEPARATOR.sub(" ", line).split()]
        self.digest = hashlib.sha256(" ".join(sorted(set(listed))).encode()).hexdigest()[:16]
        self.analyser: Analyser = earlier.analyser if earlier and earlier.digest == self.digest else Analyser(listed)
        self.maker = PassageMaker(self.analyser)
        self.synonyms: dict[Phrase, list[str]] = {}
        for line in entries(synonyms):
            group = {self.analyser.units(text): text.strip() for text in _SEPARATOR.split(line)}
            for phrase in filter(None, group):
                self.synonyms.setdefault(phrase, []).extend(
                    group[other] for other in group if other and other != phrase
                )
        self.longest_synonym = max(map(len, self.synonyms), default=0)


class WordLists:
    def __init__(self, settings: Settings) -> None:
        self._paths = [settings.data_dir / DICTIONARY, settings.data_dir / SYNONYMS]
        self._lock = threading.Lock()
        self._read: tuple[list[tuple[int, int]], Vocabulary] | None = None

    def current(self) -> Vocabulary:
        stamps = [_stamp(path) for path in self._paths]
        if self._read is None or self._read[0] != stamps:
            with self._lock:
                if self._read is None or self._read[0] != stamps:
                    dictionary, synonyms = map(_text, self._paths)
                    self._read = stamps, Vocabulary(dictionary, synonyms, self._read[1] if self._read else None)
        return self._read[1]


def _stamp(path: Path) -> tuple[int, int]:
    """A missing file is first written with the shipped defaults."""
    try:
        status = path.stat()
    except FileNotFoundError:
        draft = path.with_suffix(f".{threading.get_native_id()}.tmp")
        draft.write_bytes((files("core.search") / path.name).read_bytes())
        status = draft.replace(path).stat()
    return status.st_mtime_ns, status.st_size


def _text(path: Path) -> str:
    data = path.read_bytes()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        import chardet

        return data.decode(chardet.detect(data)["encoding"] or "utf-8", errors="replace")
