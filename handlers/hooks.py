"""Decorators that say when a function runs.

A hook is an async function that lists what it needs as annotated parameters: `Message`, `Conversation`, `Payload`,
`Progress`, or any service. A job may run again after a crash, so whatever a hook stores must be safe to store twice.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import IntEnum

from core.services import needs
from handlers.reply import Outcome

Hook = Callable[..., Awaitable[Outcome]]


class Claim(IntEnum):
    """How firmly a skill's `claims` function asks for a message before it is routed."""

    FOLLOW_UP = 1
    """Unless the router is sure of another skill, or a document answers confidently."""
    CERTAIN = 2
    URGENT = 3


@dataclass(frozen=True)
class Command:
    name: str
    alias: str
    help: str
    admin: bool
    run: Hook


@dataclass(frozen=True)
class Action:
    admin: bool
    run: Hook


COMMANDS: dict[str, Command] = {}
ACTIONS: dict[str, Action] = {}
TASKS: dict[str, Hook] = {}
SCHEDULE: dict[str, float] = {}


def _registrar[H: Hook](register: Callable[[Hook], None]) -> Callable[[H], H]:
    def decorate(hook: H) -> H:
        needs(hook)  # a bad signature fails at start-up, not on someone's message
        register(hook)
        return hook

    return decorate


def command[H: Hook](name: str, alias: str, help: str, *, admin: bool = False) -> Callable[[H], H]:
    """Run on `/name` or `/alias`. `help` is the catalogue key of its line in `/help`."""
    return _registrar(lambda hook: COMMANDS.update({name: Command(name, alias, help, admin, hook)}))


def action[H: Hook](name: str, *, admin: bool = False) -> Callable[[H], H]:
    """Run when a `Button` with this action is clicked."""
    return _registrar(lambda hook: ACTIONS.update({name: Action(admin, hook)}))


def task[H: Hook](name: str, *, every: float | None = None) -> Callable[[H], H]:
    """Run for a `Later`; with `every`, also once in each period of that many seconds, with no `Message`."""

    def register(hook: Hook) -> None:
        TASKS[name] = hook
        if every:
            SCHEDULE[name] = every

    return _registrar(register)
