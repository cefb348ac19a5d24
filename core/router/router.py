"""The router that the server uses."""

from collections.abc import Collection, Sequence

from core.router.intents import Candidate, Intent, Route


class Router:
    def __init__(self) -> None:
        self._intents: Sequence[Intent] = ()

    def teach(self, intents: Sequence[Intent], built_in: Sequence[Intent]) -> None:
        self._intents = intents

    def fit(self) -> None:
        pass

    def route(self, text: str, enabled: Collection[str], hidden: Collection[str], user_id: str = "") -> Route:
        text = text.lower()
        hit = [i.name for i in self._intents if i.name in enabled and any(t.lower() in text for t in i.triggers)]
        return Route(tuple(Candidate(name, 0.5) for name in hit))
