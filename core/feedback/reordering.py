"""Lifts the passages that people confirmed for a question, and sinks those they rejected."""

from collections import defaultdict
from dataclasses import replace

from core.feedback.lessons import Lesson, Lessons, Verdict
from core.feedback.likeness import Likeness, Phrasing
from core.feedback.marks import Places
from core.feedback.records import QUESTION_CHARS
from core.search import Hit, Model, Result
from core.text import normalise

_BOOST = 100.0
_NEUTRAL = (0, 0)


class Reordering:
    def __init__(self, lessons: Lessons, likeness: Likeness, places: Places) -> None:
        self._lessons = lessons
        self._likeness = likeness
        self._places = places

    def boosts(self, question: str, person: str) -> dict[int, float]:
        """Brings what was confirmed for this very question among the hits, wherever the ranker would put it."""
        self._lessons.refresh()
        lesson = self._lessons.of(Phrasing(question[:QUESTION_CHARS]).key)
        if lesson is None:
            return {}
        standing = self._lessons.standing
        confirmed = [mark for mark, verdicts in lesson.verdicts.items() if standing(verdicts, person) > _NEUTRAL]
        return dict.fromkeys(self._places.chunk_ids(confirmed).values(), _BOOST) if confirmed else {}

    def apply(self, result: Result, model: Model, person: str) -> Result:
        """`model` is the one that was searched with, boosts included."""
        hits = sorted((_unboosted(hit, model) for hit in result.hits), key=lambda hit: -hit.score)
        lessons = self._lessons.about(hit.document.id for hit in hits)
        verdicts, is_covered = self._verdicts(result.question[:QUESTION_CHARS], hits, lessons)
        standings = [self._lessons.standing(verdicts[at], person) for at in range(len(hits))]
        if not model.boosts and all(standing == _NEUTRAL for standing in standings):
            return result
        order = sorted(range(len(hits)), key=standings.__getitem__, reverse=True)
        moved = [_moved(hits, at, standings[at], order, is_covered[at]) for at in order]
        return result.with_hits(moved, model.threshold)

    def _verdicts(
        self, question: str, hits: list[Hit], lessons: list[Lesson]
    ) -> tuple[defaultdict[int, list[Verdict]], defaultdict[int, bool]]:
        """For each hit, the verdicts that carry over to this question, and whether one confirms all that it asks."""
        verdicts: defaultdict[int, list[Verdict]] = defaultdict(list)
        is_covered: defaultdict[int, bool] = defaultdict(bool)
        if not lessons:
            return verdicts, is_covered
        asked = self._likeness.phrasing(question)
        alike = [lesson for lesson in lessons if self._likeness.is_paraphrase(asked, lesson.phrasing)]
        if not alike:
            return verdicts, is_covered
        chunk_ids = self._places.chunk_ids(mark for lesson in alike for mark in lesson.verdicts)
        hit_of = {chunk_id: at for at, hit in enumerate(hits) for chunk_id in hit.chunk_ids}
        texts = [normalise("\n".join((hit.document.title, *hit.chunk.headings, hit.text))) for hit in hits]
        for lesson in alike:
            new_words = asked.beyond(lesson.phrasing)
            for mark, said in lesson.verdicts.items():
                if (at := hit_of.get(chunk_ids.get(mark, -1))) is not None:
                    lacking = [word for word in new_words if word not in texts[at]]
                    # 病假 is no paraphrase of 年假: the first hit has the new word, and the confirmed passage lacks it.
                    may_rise = not any(word in texts[0] for word in lacking)
                    may_fall = len(lacking) == len(new_words)
                    carried = [verdict for verdict in said if (may_rise if verdict.sign > 0 else may_fall)]
                    verdicts[at] += carried
                    is_covered[at] |= not lacking and any(verdict.sign > 0 for verdict in carried)
        return verdicts, is_covered


def _unboosted(hit: Hit, model: Model) -> Hit:
    return replace(hit, score=hit.score - _BOOST) if any(id_ in model.boosts for id_ in hit.chunk_ids) else hit


def _moved(hits: list[Hit], at: int, standing: tuple[int, int], order: list[int], is_covered: bool) -> Hit:
    """The hit with a score that fits its new place. A lifted one is as sure as the hit that it displaces."""
    hit, place = hits[at], order.index(at)
    if standing > _NEUTRAL:
        confidence = 1.0 if is_covered else max(hit.confidence, hits[0].confidence)
        return replace(hit, score=hits[0].score + 1 / (1 + place), confidence=confidence, is_confirmed=True)
    if standing < _NEUTRAL:
        return replace(hit, score=hits[-1].score - 1 - place, confidence=0.0)
    return hit
