"""Who may see what: audiences, askers and readers."""

from dataclasses import dataclass, replace

# An audience is a set of principals, any of which may read: the three below, and `user:ID`, `chat:ID`,
# `department:ID`, `group:ID` and `space:ID`. An empty audience is the operator's alone.
Audience = frozenset[str]

EVERYONE = "everyone"
ADMINS = "admins"
UNKNOWN = "unknown"
"""Marks a document whose grants were never read. No real reader holds it."""


@dataclass(frozen=True)
class Asker:
    """Who is asking, and in which group; `group_id` is empty in a direct message."""

    user_id: str
    tenant_key: str = ""
    group_id: str = ""

    def alone(self) -> "Asker":
        return replace(self, group_id="")


@dataclass(frozen=True)
class Reader:
    """All who will see an answer, each as the principals they are proven to hold."""

    views: frozenset[frozenset[str]]
    sees_all: bool = False

    @classmethod
    def holding(cls, *principals: str) -> "Reader":
        return cls(frozenset([frozenset(principals)]))

    def may_read(self, audience: Audience) -> bool:
        return self.sees_all or (bool(self.views) and not any(audience.isdisjoint(view) for view in self.views))


OPERATOR = Reader(frozenset(), sees_all=True)
