"""Who may see what: audiences, askers and readers."""

from dataclasses import dataclass, replace

# An audience is a set of principals, any of which may read. An empty audience is the operator's alone.
#
#   everyone, admins     the app's own tenant; the bot's admins
#   user:ID              one person, in a direct message only
#   person:ID            one person, also in a group whose other members may all read the document too
#   link:ID              one person who supplied a link that is open to the tenant, if they are in the tenant
#   chat:ID, department:ID, group:ID, space:ID      the members of a chat, department, user group or wiki space
Audience = frozenset[str]

EVERYONE = "everyone"
ADMINS = "admins"
UNKNOWN = "unknown"
"""Marks a document whose grants were not all read. No real reader holds it."""

OWN_TENANT = "own"
"""Stands for the app's tenant key, for a user whom the operator names."""


@dataclass(frozen=True)
class Asker:
    """Who is asking, and in which group; `group_id` is empty in a direct message."""

    user_id: str
    tenant_key: str = ""
    group_id: str = ""

    @classmethod
    def named(cls, user_id: str) -> Asker:
        """Someone the operator names on the command line, who counts as a member of the tenant."""
        return cls(user_id, OWN_TENANT)

    @property
    def address(self) -> str:
        """This person's direct chat, as an audience and a reply's `to` name it."""
        return f"user:{self.user_id}"

    def alone(self) -> Asker:
        return replace(self, group_id="")


@dataclass(frozen=True)
class Reader:
    """All who will see an answer, each as the principals they are proven to hold."""

    views: frozenset[frozenset[str]]
    sees_all: bool = False

    @classmethod
    def holding(cls, *principals: str) -> Reader:
        return cls(frozenset([frozenset(principals)]))

    def plus(self, *principals: str) -> Reader:
        return replace(self, views=frozenset(view.union(principals) for view in self.views))

    def may_read(self, audience: Audience) -> bool:
        return self.sees_all or (bool(self.views) and not any(audience.isdisjoint(view) for view in self.views))


OPERATOR = Reader(frozenset(), sees_all=True)
