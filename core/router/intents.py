"""What the router is told about skills, and what it says of a message."""

from dataclasses import dataclass

OTHERS = "others"


@dataclass(frozen=True)
class Intent:
    name: str
    examples: tuple[str, ...]
    triggers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Candidate:
    skill: str
    probability: float
    sure: bool = False
    """Whether the classifier leaves no real doubt. A trigger word alone never makes it so."""


@dataclass(frozen=True)
class Route:
    """`candidates` are the skills to ask, in order; `close` are those likely enough to offer instead."""

    candidates: tuple[Candidate, ...] = ()
    close: tuple[str, ...] = ()
    others: float = 1.0
    disabled: str = ""
    """A skill that would surely have taken the message, were it enabled."""

    @property
    def best(self) -> Candidate:
        return self.candidates[0] if self.candidates else Candidate(OTHERS, self.others)
