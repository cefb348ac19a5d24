"""The state of the store and the queues, for the operator."""

from dataclasses import dataclass

from core.budget import Budget
from core.encoder import Encoders
from core.jobs import Jobs
from core.search.checker import Checker
from core.store.library import Library
from core.vectors import Vectors
from core.wording import Language, say


@dataclass(frozen=True)
class Status:
    documents: int
    chunks: int
    encoder: str
    checker: str
    pending_vectors: int
    jobs: dict[str, int]
    calls: dict[str, int]
    quota: int
    quota_spent: bool

    def text(self, language: Language) -> str:
        calls = f"{sum(self.calls.values())}" + (f" / {self.quota}" if self.quota else "")
        lines = say("basics.status_reply", language, **(vars(self) | self.jobs | {"calls": calls}))
        return f"{lines}\n{say('basics.status_quota_spent', language)}" if self.quota_spent else lines


def read_status(
    library: Library, encoders: Encoders, checker: Checker, vectors: Vectors, jobs: Jobs, budget: Budget
) -> Status:
    counts = library.counts()
    return Status(
        documents=counts["documents"],
        chunks=counts["chunks"],
        encoder=encoders.status(),
        checker=checker.status(),
        pending_vectors=vectors.pending(),
        jobs=jobs.counts(),
        calls=budget.used(),
        quota=budget.quota,
        quota_spent=budget.is_spent(),
    )
