"""What the router is told about skills, and what it says of a message."""

from dataclasses import dataclass

OTHERS = "others"


@dataclass(frozen=True)
class Intent:
    name: str
    examples: tuple[str, ...]
    triggers: tuple[str, ...] = ()
    catch_all: bool = False
    """It takes messages on any subject, until a skill is added for that subject."""
    added: bool = False
    """It is not built in, so its few examples cannot be trusted to overrule its triggers."""


@dataclass(frozen=True)
class Candidate:
    skill: str
    probability: float
    sure: bool = False
    """Whether the classifier leaves no real doubt. A trigger word alone never makes it so."""


@dataclass(frozen=True)
class Route:
    candidates: tuple[Candidate, ...] = ()
    """The skills to ask, in order."""
    close: tuple[str, ...] = ()
    """The skills likely enough to offer, likeliest first."""
    others: float = 1.0
    disabled: str = ""
    """A skill that would have taken the message, were it enabled."""

    @property
    def best(self) -> Candidate:
        return self.candidates[0] if self.candidates else Candidate(OTHERS, self.others)
