"""The checks that `larkwise doctor` and the skill share. Each fault names its fix."""

import asyncio
import shutil
from dataclasses import dataclass, field
from typing import Literal, Protocol

from core.admins import Admins
from core.budget import Budget
from core.encoder import Encoders
from core.jobs import Jobs
from core.llm import Llm, LlmError
from core.search.checker import Checker
from core.settings import Settings
from core.store.library import Library
from core.wording import Language, say
from handlers.skills import Skills

Level = Literal["ok", "warning", "fault"]

_MARKS: dict[Level, str] = {"ok": "✓", "warning": "!", "fault": "✗"}
_LOW_DISK_MB = 500


@dataclass(frozen=True)
class Finding:
    level: Level
    name: str
    """Its entry in the `doctor` area of the catalogue."""
    values: dict[str, object] = field(default_factory=dict)

    def line(self, language: Language) -> str:
        return f"{_MARKS[self.level]} {say(f'doctor.{self.name}', language, **self.values)}"


class PlatformChecks(Protocol):
    async def check(self) -> list[Finding]:
        """Credentials, the bot feature and scopes."""


class Checkup:
    def __init__(
        self,
        settings: Settings,
        platform: PlatformChecks,
        library: Library,
        encoders: Encoders,
        checker: Checker,
        llm: Llm,
        jobs: Jobs,
        budget: Budget,
        admins: Admins,
        skills: Skills,
    ) -> None:
        self._settings = settings
        self._platform = platform
        self._library = library
        self._encoders = encoders
        self._checker = checker
        self._llm = llm
        self._jobs = jobs
        self._budget = budget
        self._admins = admins
        self._skills = skills

    async def findings(self, language: Language) -> list[Finding]:
        parts = await asyncio.gather(self._platform.check(), asyncio.to_thread(self._store), self._model())
        broken = [
            Finding("warning", "skill_broken", {"folder": folder, "reason": reason.text(language)})
            for folder, reason in self._skills.problems.items()
        ]
        return [*(finding for part in parts for finding in part), self._encoder(), *self._unchecked(), *broken]

    def _store(self) -> list[Finding]:
        documents, dead = self._library.counts()["documents"], self._jobs.counts()["dead"]
        free = shutil.disk_usage(self._settings.data_dir).free >> 20
        possible = [
            (True, Finding("ok", "database", {"documents": documents})),
            (not documents, Finding("warning", "no_documents")),
            (not self._admins.all(), Finding("warning", "no_admin")),
            (dead > 0, Finding("warning", "dead_letters", {"count": dead})),
            (free < _LOW_DISK_MB, Finding("fault", "disk_low", {"megabytes": free})),
            (self._budget.is_spent(), Finding("fault", "quota_spent")),
        ]
        return [finding for applies, finding in possible if applies]

    def _encoder(self) -> Finding:
        if not self._encoders.enabled:
            return Finding("ok", "encoder_off")
        if self._encoders.current:
            return Finding("ok", "encoder", {"name": self._encoders.current.name})
        return Finding("warning", "encoder_missing", {"reason": self._encoders.status()})

    def _unchecked(self) -> list[Finding]:
        is_missing = self._checker.enabled and not self._checker.current
        return [Finding("warning", "checker_missing", {"reason": self._checker.status()})] if is_missing else []

    async def _model(self) -> list[Finding]:
        llm = self._settings.llm
        if not self._llm.configured:
            return [Finding("fault", "llm_incomplete") if llm.model else Finding("ok", "llm_off")]
        try:
            await self._llm.complete("Reply with the word OK.", [{"role": "user", "content": "OK?"}])
        except LlmError as error:
            return [Finding("fault", "llm_failed", {"reason": error})]
        return [Finding("ok", "llm", {"model": llm.model})]
