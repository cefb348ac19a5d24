"""What a search returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from core.store.library import Chunk, StoredDocument


@dataclass(frozen=True)
class Hit:
    chunk: Chunk
    """The part of the passage that fits the question best."""
    document: StoredDocument
    score: float
    """Orders the hits of one search; it means nothing across searches."""
    extract: Callable[[], str] = field(compare=False, repr=False)
    features: dict[str, float] = field(default_factory=dict)
    """All that the ranker and the confidence were computed from."""
    text: str = ""
    """The whole passage: the chunk with its neighbours in the section, up to about 1,000 characters."""
    confidence: float = 0.0
    """What `Result.confidence` would be if this hit came first."""
    chunk_ids: range = range(0)
    """The passage's chunks."""
    is_confirmed: bool = False
    """By people's votes, which the checker does not overrule."""

    @cached_property
    def answer(self) -> str:
        """The sentences that answer the question, or table rows under their header, as Markdown."""
        return self.extract()


@dataclass(frozen=True)
class Result:
    question: str
    """With a follow-up filled in from the conversation. Pass it as `previous` next time."""
    confident: bool
    confidence: float
    hits: list[Hit]
    timings: dict[str, float] = field(default_factory=dict)
    """Seconds, by stage."""
    corrections: dict[str, str] = field(default_factory=dict)
    """Typos, and what was searched in their place."""
    terms: list[str] = field(default_factory=list)
    """The words that were searched."""
    synonyms: list[tuple[tuple[str, ...], str]] = field(default_factory=list)
    """Words of the question, each time with a synonym that was searched too."""
    subject: str = ""
    """A follow-up's new subject, if the rest of `question` still asks about the old one."""

    def with_hits(self, hits: list[Hit], threshold: float) -> Result:
        """It is as confident as the first of them."""
        confidence = hits[0].confidence if hits else 0.0
        return replace(self, hits=hits, confidence=confidence, confident=confidence >= threshold)

    @property
    def understood(self) -> str:
        """The question with its typos corrected."""
        question = self.question
        for typed, meant in self.corrections.items():
            question = question.replace(typed, meant)
        return question
