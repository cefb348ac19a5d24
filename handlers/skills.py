"""The registry of skills: built-in folders, the operator's in `<data dir>/skills`, and those installed from chat."""

import asyncio
import importlib
import inspect
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Literal

from core.errors import Refusal
from core.router.intents import OTHERS, Intent, Route
from core.router.router import Router
from core.router.skill_store import SkillStore
from core.services import needs
from core.settings import Settings
from core.wording import Language
from handlers.hooks import Claim, Hook
from handlers.manifest import Manifest, parse_manifest, phrase
from handlers.message import Conversation, Message

log = logging.getLogger(__name__)

Origin = Literal["built_in", "folder", "chat"]
BUILT_IN = Path(__file__).parent
SEARCH = "knowledge-search"
MODE = "mode"
"""The conversation topic that holds the mode someone is in."""
ESSENTIAL = frozenset({OTHERS, "skills-manager"})
"""These cannot be switched off."""
POLL_SECONDS = 1.0
_FILES = ("SKILL.md", "examples.txt", "handler.py")


@dataclass(frozen=True)
class Skill:
    manifest: Manifest
    origin: Origin
    examples: tuple[str, ...] = ()
    handle: Hook | None = None
    claims: Callable[[Message, Conversation], Claim | None] | None = None

    @property
    def name(self) -> str:
        return self.manifest.name

    def title(self, language: Language) -> str:
        return phrase(self.manifest.title, language) or self.name

    def description(self, language: Language) -> str:
        return phrase(self.manifest.description, language)

    @property
    def intent(self) -> Intent:
        examples = tuple(dict.fromkeys(filter(None, (*self.manifest.examples, *self.examples))))
        catch_all = self.name in (OTHERS, SEARCH)
        return Intent(self.name, examples, self.manifest.triggers, catch_all, added=self.origin != "built_in")


class Skills:
    """Once `load` has run, the other methods read memory only."""

    def __init__(self, settings: Settings, store: SkillStore, router: Router) -> None:
        self.folder = settings.data_dir / "skills"
        self.problems: dict[str, Refusal] = {}
        """Why each broken skill was left out, by folder name."""
        self._store = store
        self._router = router
        self._skills: dict[str, Skill] = {}
        self._disabled: frozenset[str] = frozenset()
        self._read: dict[object, Skill | Refusal] = {}
        self._lock = threading.Lock()

    def all(self) -> list[Skill]:
        if not self._skills:
            self.load()
        return list(self._skills.values())

    def get(self, name: str) -> Skill | None:
        return next((skill for skill in self.all() if skill.name == name), None)

    def is_enabled(self, name: str) -> bool:
        return name in ESSENTIAL or name not in self._disabled

    def visible(self, mode: str = "") -> list[Skill]:
        """The enabled skills that someone in this mode can reach, apart from `others`. Search comes first."""
        return [
            skill
            for skill in sorted(self.all(), key=lambda skill: skill.name != SEARCH)
            if skill.name != OTHERS
            and self.is_enabled(skill.name)
            and (not skill.manifest.modes or mode in skill.manifest.modes)
        ]

    def modes(self) -> dict[str, list[Skill]]:
        """The enabled skills bound to each mode."""
        modes: dict[str, list[Skill]] = {}
        for skill in self.all():
            for mode in skill.manifest.modes if self.is_enabled(skill.name) else ():
                modes.setdefault(mode, []).append(skill)
        return modes

    def route(self, text: str, mode: str = "", user_id: str = "") -> Route:
        """Blocks while the message is encoded, but never waits for a refit or for the encoder to load."""
        hidden = {skill.name for skill in self.all() if skill.manifest.modes and mode not in skill.manifest.modes}
        return self._router.route(text, {skill.name for skill in self.visible(mode)}, hidden, user_id)

    def load(self) -> None:
        """Read whatever has changed, importing each handler.py. Blocks, but fits nothing."""
        with self._lock:
            self._disabled = self._store.disabled()
            sources = list(self._sources())
            if [version for _, version, _ in sources] == list(self._read):
                return
            self._read = {version: self._read.get(version) or _attempt(read) for _, version, read in sources}
            self._publish([(place, self._read[version]) for place, version, _ in sources])

    async def run(self) -> None:
        """Follow the folders, the database and the encoder, and keep the router fitted to them."""
        while True:
            await asyncio.to_thread(self.load)
            await asyncio.to_thread(self._router.fit)
            await asyncio.sleep(POLL_SECONDS)

    def _sources(self) -> Iterator[tuple[str, object, Callable[[], Skill]]]:
        """Each skill's place, a value that changes when it does, and the function that reads it."""
        for path in sorted(BUILT_IN.glob("*/SKILL.md")):
            yield path.parent.name, path, partial(_read_folder, path.parent, "built_in")
        for folder in sorted(self.folder.glob("[!._]*/")):
            yield folder.name, (folder, *map(_stamp, (folder / name for name in _FILES))), partial(_read_folder, folder)
        for name, text in self._store.installed().items():
            yield name, text, partial(read_chat_skill, text)

    def _publish(self, found: list[tuple[str, Skill | Refusal]]) -> None:
        skills: dict[str, Skill] = {}
        problems: dict[str, Refusal] = {}
        for place, skill in found:
            if isinstance(skill, Refusal):
                problems[place] = skill
            elif skills.setdefault(skill.name, skill) is not skill:
                problems[place] = Refusal("registry.name_taken", {"name": skill.name})
        for place, problem in problems.items():
            if str(problem) != str(self.problems.get(place)):
                log.warning("The skill in %s is left out: %s", place, problem)
        self._router.teach([skill.intent for skill in skills.values()])
        self._skills, self.problems = skills, problems


def read_chat_skill(text: str) -> Skill:
    return _checked(Skill(parse_manifest(text), "chat"))


def _attempt(read: Callable[[], Skill]) -> Skill | Refusal:
    try:
        return read()
    except Refusal as refusal:
        return refusal


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size


def _read_folder(folder: Path, origin: Origin = "folder") -> Skill:
    manifest = parse_manifest(_text(folder / "SKILL.md"))
    lines = _text(folder / "examples.txt").splitlines() if (folder / "examples.txt").exists() else []
    examples = tuple(example for line in lines if (example := line.strip()) and not example.startswith("#"))
    if not (folder / "handler.py").exists():
        return _checked(Skill(manifest, origin, examples))
    try:
        module = importlib.import_module(f"handlers.{folder.name}.handler") if origin == "built_in" else _run(folder)
        handle = getattr(module, "handle", None)
        if not inspect.iscoroutinefunction(handle):
            raise TypeError("it needs an `async def handle`")
        needs(handle)
    except (Exception, SystemExit) as error:
        raise Refusal("registry.bad_handler", {"error": f"{type(error).__name__}: {error}"}) from None
    return Skill(manifest, origin, examples, handle, getattr(module, "claims", None))


def _checked(skill: Skill) -> Skill:
    if not (skill.manifest.prompt or skill.manifest.reply):
        raise Refusal("registry.does_nothing")
    return skill


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal("registry.not_utf8", {"file": path.name}) from None
    except OSError as error:
        raise Refusal("registry.unreadable", {"file": path.name, "error": error.strerror}) from None


def _run(folder: Path) -> ModuleType:
    """Run an operator's handler.py from its source: cached bytecode can miss an edit made within the second."""
    path = folder / "handler.py"
    module = sys.modules[f"larkwise_skill_{folder.name}"] = ModuleType(f"larkwise_skill_{folder.name}")
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module
