"""Lays out an answer, a miss and a passage."""

from collections.abc import Iterable, Sequence

from core.search import Hit, Result
from core.store.library import Chunk, StoredDocument
from handlers import Block, Button, Buttons, Link, Markdown, Message, Reply, Rule, Text

SOURCES = 3
_FAR_BELOW = 3.0
"""Scores are log odds, so a source this far below the first is twenty times less likely to be the answer."""
_WORTH_A_LOOK = 0.2
"""A miss quotes its best guess from this confidence up, which saves opening it."""
_QUESTION_SHOWN = 60


def sources_of(hits: Sequence[Hit]) -> list[Hit]:
    """The first hit, and the next ones that are in other sections and still plausible."""
    plausible = [hit for hit in hits if hit is hits[0] or (hit.score >= hits[0].score - _FAR_BELOW and hit.confidence)]
    return _distinct(plausible, ((hit.document.id, hit.chunk.headings, hit.chunk.page) for hit in plausible))


def nearest_of(hits: Sequence[Hit]) -> list[Hit]:
    """The best guess, then the documents nearest in meaning: the words that a miss matches are mostly chance."""
    offered = [*hits[:1], *sorted(hits[1:], key=lambda hit: -hit.features.get("cosine", 0))]
    return _distinct(offered, (hit.document.id for hit in offered))


def _distinct(hits: Sequence[Hit], keys: Iterable[object]) -> list[Hit]:
    first: dict[object, Hit] = {}
    for key, hit in zip(keys, hits, strict=True):
        first.setdefault(key, hit)
    return list(first.values())[:SOURCES]


def answer_card(message: Message, answer_id: str, text: str, sources: Sequence[Hit], note: str = "") -> Reply:
    votes = (
        _button(message, "answer.helpful", "answer.rate", answer_id, "answer.thanks", rating=1),
        _button(message, "answer.not_helpful", "answer.rate", answer_id, "answer.thanks", rating=-1),
    )
    blocks: tuple[Block, ...] = (
        *_note(note),
        Markdown(text),
        Rule(),
        *_citations(message, sources),
        Buttons((*votes, *_openers(message, answer_id, sources))),
        Text(message.say("answer.consent"), "note"),
    )
    return Reply(blocks, documents=tuple(hit.document.id for hit in sources), answer_id=answer_id)


def miss_card(message: Message, answer_id: str, nearest: Sequence[Hit], similar: dict[str, int], note: str) -> Reply:
    """`similar` holds earlier questions, each with the document that answered it."""
    blocks: list[Block] = [*_note(note), Text(message.say("answer.miss"))]
    if similar:
        again = tuple(Button(question, "answer.ask", {"question": question}) for question in similar)
        blocks += [Text(message.say("answer.suggestions"), "note"), Buttons(again)]
    if nearest:
        blocks.append(Rule())
        if nearest[0].confidence >= _WORTH_A_LOOK:
            blocks += [Text(message.say("answer.best_guess"), "note"), Markdown(nearest[0].answer)]
        blocks += [Text(message.say("answer.nearest"), "note"), *_citations(message, nearest)]
    gap = _button(message, "answer.report_gap", "answer.gap", answer_id, "answer.thanks_gap")
    blocks += [Buttons((gap, *_openers(message, answer_id, nearest))), Text(message.say("answer.consent_gap"), "note")]
    documents = (*(hit.document.id for hit in nearest), *similar.values())
    return Reply(tuple(blocks), documents=documents, answer_id=answer_id)


def passage_card(
    message: Message, answer_id: str, source: int, document: StoredDocument, chunk: Chunk, text: str, is_whole: bool
) -> Reply:
    buttons = [_button(message, "answer.choose", "answer.choose", answer_id, "answer.thanks", source=source)]
    if not document.url and not is_whole:
        place = {"document": document.id, "position": chunk.position, "headings": chunk.headings, "page": chunk.page}
        buttons.append(Button(message.say("answer.whole_section"), "sources.section", place, for_anyone=True))
    if not document.url and document.details.get("file"):
        file = {"document": document.id}
        buttons.append(Button(message.say("sources.send_file"), "sources.file", file, for_anyone=True))
    blocks = (
        Markdown(text),
        Rule(),
        _citation(message, source + 1, document, chunk),
        Buttons(tuple(buttons)),
        Text(message.say("answer.consent"), "note"),
    )
    return Reply(blocks, documents=(document.id,))


def understood(message: Message, result: Result) -> str:
    """Says what was searched, if that is not what was typed. It is also what a rating would share."""
    question = result.understood
    return "" if question == message.text else message.say("answer.understood", question=shortened(question))


def shortened(question: str) -> str:
    question = " ".join(question.split())
    return question if len(question) <= _QUESTION_SHOWN else f"{question[:_QUESTION_SHOWN]}…"


def _note(text: str) -> list[Text]:
    return [Text(text, "note")] if text else []


def _citations(message: Message, hits: Sequence[Hit]) -> list[Link]:
    return [_citation(message, number, hit.document, hit.chunk) for number, hit in enumerate(hits, 1)]


def _citation(message: Message, number: int, document: StoredDocument, chunk: Chunk) -> Link:
    page = message.say("answer.page", page=chunk.page) if chunk.page else ""
    detail = " · ".join(filter(None, (" › ".join(chunk.headings[-2:]), page)))
    return Link(f"[{number}] {document.title}", document.url, detail)


def _openers(message: Message, answer_id: str, hits: Sequence[Hit]) -> list[Button]:
    label = "answer.open" if len(hits) > 1 else "answer.open_only"
    return [
        Button(message.say(label, number=at + 1), "answer.open", {"answer": answer_id, "source": at}, for_anyone=True)
        for at in range(len(hits))
    ]


def _button(message: Message, label: str, action: str, answer_id: str, toast: str, **data: int) -> Button:
    return Button(message.say(label), action, {"answer": answer_id, **data}, for_anyone=True, toast=message.say(toast))
