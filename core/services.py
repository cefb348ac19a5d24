"""Builds each service once, on first use, from the types its constructor asks for."""

import inspect
import threading
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, cast, get_type_hints


@cache
def needs(function: Callable[..., Any]) -> dict[str, type]:
    """The parameters without a default, by name, with their annotated types."""
    hints = get_type_hints(function)
    parameters = inspect.signature(function).parameters.values()
    wanted = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    if unannotated := [name for name in wanted if name not in hints and name != "self"]:
        raise TypeError(f"{function.__qualname__} must annotate the type of: {', '.join(unannotated)}")
    return {name: hints[name] for name in wanted if name != "self"}


class Services:
    """Holds one instance per type. `bindings` says which class meets each protocol."""

    def __init__(self, *instances: object, bindings: Mapping[type, type] | None = None) -> None:
        self._instances: dict[type, object] = {type(instance): instance for instance in (self, *instances)}
        self._bindings = bindings or {}
        self._lock = threading.RLock()

    def get[T](self, kind: Callable[..., T]) -> T:
        key = self._bindings.get(cast(type, kind), cast(type, kind))
        if key not in self._instances:
            with self._lock:
                if key not in self._instances:
                    self._instances[key] = key(**self._arguments(cast(Any, key).__init__, {}))
        return cast(T, self._instances[key])

    def call[T](self, function: Callable[..., T], context: Mapping[type, object] | None = None) -> T:
        """Call a function with the services it lists; `context` holds those that belong to this call alone."""
        return function(**self._arguments(function, context or {}))

    def built(self) -> list[object]:
        """The services made so far, newest first, which is the order to close them in."""
        return list(reversed(self._instances.values()))

    def _arguments(self, function: Callable[..., Any], context: Mapping[type, object]) -> dict[str, object]:
        return {name: context[kind] if kind in context else self.get(kind) for name, kind in needs(function).items()}
