"""Local folders and single files."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from core.access import ADMINS, Audience
from core.documents import Document
from core.errors import Refusal
from core.readers import MAX_BYTES, check, omission, read_async
from core.settings import Settings
from core.sources.catalog import Catalog
from core.sources.connector import SPACE, Entry, Gap, Listed, Notes, Preview, Revision, Skipped, Source, Unavailable
from core.store.records import StoredDocument

FOLDER = "folder"
_CLUTTER = {"node_modules", "__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "$RECYCLE.BIN", "@eaDir", "#recycle"}


def is_hidden(name: str) -> bool:
    """Also true of Office's lock files and what systems leave behind."""
    return name.startswith((".", "~$")) or name in _CLUTTER


def identity(path: Path) -> list[int] | None:
    """Differs when another folder has taken this one's place, as after unmounting."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_dev, status.st_ino]


def audience_of(source: Source) -> Audience:
    return frozenset([ADMINS]) if source.audience is None else source.audience


def file_path(source: Source, details: Mapping[str, str]) -> Path:
    """Where a document's file is, provided that no link has been put on the way since it was listed."""
    path = Path(source.locator)
    if not source.details.get("is_file"):
        path /= os.fsdecode(unquote_to_bytes(details["file"]))
    if Path(os.path.realpath(path)) != path:
        raise Refusal("sources.outward_link")
    return path


def _text(name: str) -> str:
    """A name that is not UTF-8 cannot be stored as it is."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _cause(error: OSError) -> dict[str, object]:
    return {"cause": error.strerror or type(error).__name__}


def _entry(relative: str, status: os.stat_result) -> Entry | Skipped:
    key = _text(relative)
    try:
        check(key, status.st_size)
    except Refusal as refusal:
        return Skipped(key, key, refusal)
    version = f"{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_size}"
    return Entry(key, key, version, details={"file": quote(os.fsencode(relative))})


class _Walk:
    """Follows no links: what an inward one leads to is listed under its own name."""

    def __init__(self, source: Source, known: Mapping[str, StoredDocument], excluded: set[str]) -> None:
        self._root = Path(source.locator)
        self._source = source
        self._known = known
        self._excluded = excluded
        self._mounts: list[str] = []
        self._ceded: list[str] = []

    def listing(self) -> list[Listed]:
        if self._source.details.get("is_file"):
            return self._file()
        found = list(self._folders())
        if unreachable := [item for item in found if isinstance(item, Gap) and not item.under]:
            return list(unreachable)
        now = identity(self._root)
        if self._seems_unmounted(now, found):
            return [Gap("", Refusal("sources.folder_empty"))]
        details = {"identity": now, "mounts": self._mounts, "ceded": self._ceded}
        return found if details == self._source.details else [*found, Notes(details)]

    def _seems_unmounted(self, now: list[int] | None, found: list[Listed]) -> bool:
        """Every document is gone at once, and the folder is empty or on another device. A last file may be deleted."""
        if not self._known or any(isinstance(item, Entry) and item.key in self._known for item in found):
            return False
        before = self._source.details.get("identity") or now
        if not found:
            return now != before or len(self._known) > 1
        return now is None or before is None or now[0] != before[0]

    def _file(self) -> list[Listed]:
        try:
            return [_entry(self._root.name, self._root.stat())]
        except OSError as error:
            deleted = isinstance(error, FileNotFoundError) and identity(self._root.parent) == self._source.details["in"]
            return [] if deleted else [Gap("", Refusal("sources.unreachable", _cause(error)))]

    def _folders(self) -> Iterator[Listed]:
        pending: list[tuple[str, int | None]] = [("", None)]
        while pending:
            prefix, outer_device = pending.pop()
            folder, name = self._root / prefix, _text(prefix)
            try:
                device = folder.stat().st_dev
                with os.scandir(folder) as scan:
                    items = sorted((item for item in scan if not is_hidden(item.name)), key=lambda item: item.name)
            except OSError as error:
                reason = Refusal("sources.unreachable", _cause(error))
                yield Gap(name, reason, name) if not name or self._holds(name) else Skipped(name, name, reason)
                continue
            unmounted = not items and name in self._source.details.get("mounts", ()) and device == outer_device
            if unmounted:
                yield Gap(name, Refusal("sources.folder_empty"), name)
            if unmounted or outer_device not in (None, device):
                self._mounts.append(name)
            for item in items:
                key = _text(prefix + item.name)
                # What was a source of its own stays out once that is removed: its readers may have been fewer.
                if item.path in self._excluded or key in self._source.details.get("ceded", ()):
                    self._ceded.append(key)
                    yield Skipped(key, key, Refusal("sources.elsewhere"))
                elif item.is_dir(follow_symlinks=False):
                    pending.append((f"{prefix}{item.name}/", device))
                else:
                    yield from self._item(prefix + item.name, item)

    def _item(self, relative: str, item: os.DirEntry[str]) -> Iterator[Listed]:
        key = _text(relative)
        try:
            if item.is_file(follow_symlinks=False):
                yield _entry(relative, item.stat(follow_symlinks=False))
            elif item.is_symlink() and not Path(os.path.realpath(item)).is_relative_to(self._root):
                yield Skipped(key, key, Refusal("sources.outward_link"))
        except FileNotFoundError:
            return
        except OSError as error:
            yield Gap(key, Refusal("sources.unreachable", _cause(error)), key)

    def _holds(self, prefix: str) -> bool:
        return any(key.startswith(prefix) for key in self._known)


class Folders:
    concurrency = 4

    def __init__(self, settings: Settings, catalog: Catalog) -> None:
        self._data_dir = settings.data_dir
        self._catalog = catalog

    def claims(self, locator: str) -> bool:
        return "://" not in locator

    async def locate(self, locator: str, audience: Audience | None) -> Source:
        if audience and SPACE in audience:
            raise Refusal("sources.no_space")
        return await asyncio.to_thread(self._locate, locator, audience)

    def _locate(self, locator: str, audience: Audience | None) -> Source:
        path = Path(os.path.realpath(Path(locator).expanduser()))
        if _text(str(path)) != str(path):
            raise Refusal("sources.odd_path")
        if locator and path.is_file():
            check(path.name, path.stat().st_size)
            return Source(
                FOLDER, str(path), path.name, audience, details={"is_file": True, "in": identity(path.parent)}
            )
        if not locator or not path.is_dir():
            raise Refusal("sources.no_path", {"path": locator})
        return Source(FOLDER, str(path), path.name or str(path), audience, details={"ceded": []})

    async def preview(self, source: Source) -> Preview:
        return Preview(sum([isinstance(item, Entry) async for item in self.entries(source, {}, by_hand=True)]))

    def enclosing(self, source: Source) -> list[Source]:
        """The folders that this one lies in. They leave its files to it, so that its own audience holds."""
        above = Path(source.locator).parents if source.kind == FOLDER else ()
        return [outer for outer in self._catalog.all(FOLDER) if Path(outer.locator) in above]

    async def entries(
        self, source: Source, known: Mapping[str, StoredDocument], *, by_hand: bool
    ) -> AsyncIterator[Listed]:
        def walk() -> list[Listed]:
            excluded = {os.path.realpath(self._data_dir), *(other.locator for other in self._catalog.all(FOLDER))}
            return _Walk(source, known, excluded).listing()

        for item in await asyncio.to_thread(walk):
            yield item

    async def fetch(self, source: Source, entry: Entry, known: StoredDocument | None) -> Sequence[Document | Skipped]:
        def load() -> bytes:
            try:
                with file_path(source, entry.details).open("rb") as file:
                    return file.read(min(os.fstat(file.fileno()).st_size, MAX_BYTES) + 1)
            except OSError as error:
                raise Unavailable("sources.unreachable", _cause(error)) from None

        document = await read_async(entry.key, load)
        details = document.details | entry.details
        return with_omissions(replace(document, key=entry.key, audience=audience_of(source), details=details))

    def revise(self, source: Source, entry: Entry, stored: StoredDocument) -> Revision:
        return Revision(audience=audience_of(source))


def with_omissions(document: Document) -> list[Document | Skipped]:
    """The document, and an entry for any of its pages that could not be read."""
    reason = omission(document)
    return [document, Skipped(f"{document.key}#pages", document.key, reason)] if reason else [document]
