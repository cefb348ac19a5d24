"""Keeps the keyword file, and the snapshot of it that searches read, in step with the library."""

import hashlib
import logging
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from core.priority import give_way
from core.search.keyword_file import FORMAT, Entry, KeywordFile
from core.search.snapshot import CACHED_FROM, Snapshot
from core.search.word_lists import Vocabulary, WordLists
from core.settings import Settings
from core.store.library import Change, Library

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]
_BATCH_CHUNKS = 3000
_SMALL_BACKLOG_DOCUMENTS, _SMALL_BACKLOG_CHUNKS = 5, 50
_PATIENCE_SECONDS = 1.0
"""An edited document is in no search until it is indexed, so a small backlog is worth waiting for its writer."""
_FOREVER = -1.0


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """As opposed to a full disk or a busy file, which a new file would not mend."""
    passing = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_READONLY)
    return getattr(error, "sqlite_errorcode", 0) & 0xFF not in passing


class KeywordIndex:
    def __init__(self, settings: Settings, library: Library, word_lists: WordLists) -> None:
        self._library = library
        self._word_lists = word_lists
        self._path = settings.data_dir / "keywords.db"
        self._writer = FileLock(settings.data_dir / "keywords.lock", mode=0o600)
        self._refreshing = threading.RLock()
        self._snapshot = Snapshot(None)
        self._damaged: KeywordFile | None = None
        self._tried_revision = -1
        self.has_background = False
        self.stopping = threading.Event()

    def current(self) -> Snapshot:
        """The snapshot to search. A full disk or a slow writer only leaves it behind."""
        revision = self._library.revision()
        if self._is_behind(revision):
            with suppress(Timeout, sqlite3.OperationalError):
                if self._snapshot.file is None:
                    self._refresh()
                self._take_small_backlog(revision)
                if self._is_behind(revision) and not self.has_background:
                    self.catch_up(patience=0)
        return self._snapshot

    def catch_up(self, progress: Progress | None = None, *, patience: float = _FOREVER) -> None:
        """Write what the change log holds beyond the file, whichever process wrote either."""
        with self._watching():
            return self._follow(progress, patience)
        return self._follow(progress, patience)

    def rebuild(self, progress: Progress | None = None) -> None:
        """Analyse every document again. Each is replaced in its turn, so search stays whole."""
        self.catch_up(progress)
        with self._writing() as file:
            file.write(generation=secrets.token_hex(4), cursor=0)
        self.catch_up(progress)

    def purge(self, request: str) -> None:
        """Remove every trace of deleted documents from the file, once for each request."""
        self.catch_up()
        if self._snapshot.facts.get("purged", "") != request:
            with self._watching(), self._writing() as file:
                file.purge()
                file.write(purged=request)
            self.catch_up()

    def warm(self) -> None:
        """Read the postings of common keys ahead of the first question that needs them."""
        with self._watching():
            for key in self._snapshot.file.common_keys(CACHED_FROM) if self._snapshot.file else ():
                if self.stopping.is_set():
                    return
                give_way()
                self._snapshot.postings(key)
            self._snapshot.is_warm = True

    @property
    def is_cold(self) -> bool:
        return not self._snapshot.is_warm

    @contextmanager
    def followed(self) -> Iterator[None]:
        """While some thread calls `catch_up` regularly, a search leaves all but the smallest backlog to it."""
        self.has_background = True
        self.stopping.clear()
        try:
            yield
        finally:
            self.has_background = False
            self.stopping.set()

    def has_lost_passages(self, snapshot: Snapshot) -> bool:
        """Whether a writer has replaced passages that the snapshot lists. If so, `current` gives a newer one."""
        if not snapshot.file or snapshot.file.facts().get("last_removal") == snapshot.facts.get("last_removal"):
            return False
        with suppress(Timeout):
            self._refresh()
        return True

    def report(self, snapshot: Snapshot, error: sqlite3.DatabaseError) -> None:
        """Stop using a file that raised this error; the next `catch_up` replaces it."""
        if not is_damage(error):
            raise error
        with self._refreshing:
            if snapshot.file and snapshot.file is self._snapshot.file:
                log.warning("The keyword index cannot be read (%s) and will be rebuilt", error)
                self._damaged, self._snapshot = snapshot.file, Snapshot(None)

    def close(self) -> None:
        self.stopping.set()
        if self._snapshot.file:
            self._snapshot.file.close()

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Damage ends the block quietly, and the next `catch_up` begins a new file."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            self.report(self._snapshot, error)

    def _is_behind(self, revision: int) -> bool:
        facts = self._snapshot.facts
        return facts.get("cursor") != revision or facts.get("dictionary") != self._word_lists.current().digest

    def _take_small_backlog(self, revision: int) -> None:
        """Searches that begin meanwhile wait too; later ones do not try the same revision again."""
        cursor = self._snapshot.facts.get("cursor", 0)
        if revision != self._tried_revision and 0 < revision - cursor <= _SMALL_BACKLOG_DOCUMENTS:
            try:
                if sum(len(change.chunks) for change in self._library.changes(cursor)) <= _SMALL_BACKLOG_CHUNKS:
                    self.catch_up(patience=_PATIENCE_SECONDS)
            finally:
                self._tried_revision = revision

    def _follow(self, progress: Progress | None, patience: float) -> None:
        start = self._refresh(patience).facts["cursor"]
        limit = 20
        while self._is_behind(revision := self._library.revision()) and not self.stopping.is_set():
            with self._writing(patience) as file:
                chunks = self._write_batch(file, limit)
            limit = max(1, min(2 * limit, limit * _BATCH_CHUNKS // max(chunks, 1), 1000))
            cursor = self._refresh(patience).facts["cursor"]
            start = min(start, cursor)
            if progress:
                progress(cursor - start, max(revision, cursor) - start)

    def _write_batch(self, file: KeywordFile, limit: int) -> int:
        """`cursor` is where writing goes on. `revision` is the latest change written, which a rebuild leaves alone."""
        facts, vocabulary = file.facts(), self._word_lists.current()
        cursor = facts["cursor"] if facts.get("dictionary") == vocabulary.digest else 0
        latest = self._library.revision()
        changes = self._library.changes(cursor, limit)
        known = file.digests([change.document_id for change in changes])
        entries = [_entry(change, vocabulary, facts["generation"], known.get(change.document_id)) for change in changes]
        cursor = changes[-1].revision if changes else latest
        file.write(entries, cursor=cursor, revision=max(cursor, facts["revision"]), dictionary=vocabulary.digest)
        return sum(len(change.chunks) for change in changes)

    @contextmanager
    def _writing(self, patience: float = _FOREVER) -> Iterator[KeywordFile]:
        with self._writer.acquire(timeout=patience):
            file = self._refresh().file
            assert file
            yield file

    def _refresh(self, patience: float = 0) -> Snapshot:
        """Read what is new in the file. One that is missing, damaged or another library's is begun again."""
        if snapshot := self._read_usable():
            return snapshot
        with self._writer.acquire(timeout=patience), self._refreshing:
            if snapshot := self._read_usable():
                return snapshot
            KeywordFile.discard(self._path)
            file = KeywordFile(self._path)
            file.write(owner=self._owner, generation="", cursor=0, revision=0, begun_at=self._library.revision())
            self._damaged, self._snapshot = None, Snapshot(file).refreshed()
            return self._snapshot

    def _read_usable(self) -> Snapshot | None:
        with self._refreshing:
            if not self._path.exists() or (self._damaged and not self._damaged.is_replaced()):
                return None
            try:
                known = self._snapshot
                snapshot = known if known.file and not known.file.is_replaced() else Snapshot(KeywordFile(self._path))
                snapshot = snapshot.refreshed()
            except (sqlite3.DatabaseError, ValueError) as error:
                if isinstance(error, sqlite3.DatabaseError) and not is_damage(error):
                    raise
                return None
            if snapshot.facts.get("owner") != self._owner or snapshot.revision > self._library.revision():
                return None
            self._damaged, self._snapshot = None, snapshot
            return snapshot

    @property
    def _owner(self) -> str:
        return f"{FORMAT} {self._library.identity}"


def _entry(change: Change, vocabulary: Vocabulary, generation: str, known_digest: str | None) -> Entry:
    """A document is analysed again only if its text, its names or the dictionary changed."""
    if (document := change.document) is None:
        return Entry(change.document_id, "", None, [])
    made_of = (generation, vocabulary.digest, document.title, document.aliases, document.chunk_ids, len(change.chunks))
    digest = hashlib.sha256(repr(made_of).encode()).hexdigest()[:16]
    passages = None if digest == known_digest else list(vocabulary.maker.passages(document, change.chunks))
    return Entry(document.id, digest, document.audience, passages)
