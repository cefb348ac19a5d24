"""`larkwise search`: searches the documents, as the operator or as a named person."""

import asyncio
import json
from typing import TYPE_CHECKING

import click

from bot.cli.common import console, printable, progress_bar

if TYPE_CHECKING:
    from core.search import Hit, Result
    from core.services import Services
    from core.settings import Settings

_EXPLAINED = {
    "keyword": "BM25",
    "cosine": "cosine",
    "cover_words": "words",
    "cover_units": "characters",
    "cover_pairs": "pairs",
    "sentence_words": "best sentence",
    "name_words": "title",
    "code": "code",
    "relevance": "checker",
}


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--as", "user_id", metavar="OPEN_ID", help="Search as this person. Without it, every document is seen.")
@click.option("--limit", default=10, show_default=True, type=click.IntRange(1, 1000), help="How many hits to show.")
@click.option("--explain", is_flag=True, help="Show the words searched, each hit's features and the timings.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def search(query: tuple[str, ...], user_id: str | None, limit: int, explain: bool, as_json: bool) -> None:
    """Search the documents."""
    from core.settings import load_settings

    if user_id is not None and not user_id.strip():
        raise click.BadParameter("give an open_id, such as ou_1a2b.", param_hint="--as")
    settings, question = load_settings(), " ".join(query)
    found = (
        _as_operator(settings, question, limit)
        if user_id is None
        else asyncio.run(_as_person(settings, question, limit, user_id))
    )
    if as_json:
        click.echo(json.dumps(_as_json(found[0], explain), ensure_ascii=False))
    else:
        _print(*found, explain)


def _as_operator(settings: Settings, question: str, limit: int) -> tuple[Result, bool]:
    from core.access import OPERATOR
    from core.feedback.finder import Finder
    from core.search import Searcher
    from core.services import Services

    services = Services(settings)
    _prepare(services)
    return services.get(Finder).search(question, OPERATOR, limit=limit), services.get(Searcher).sees_anything(OPERATOR)


async def _as_person(settings: Settings, question: str, limit: int, user_id: str) -> tuple[Result, bool]:
    from bot.app import open_services
    from core.access import Asker
    from core.feedback.finder import Finder
    from core.knowledge import Knowledge

    async with open_services(settings) as services:
        await asyncio.to_thread(_prepare, services)
        result = await services.get(Finder).find(question, Asker.named(user_id), limit=limit)
        return result, bool(result.hits) or await services.get(Knowledge).sees_anything(Asker.named(user_id))


def _prepare(services: Services) -> None:
    """Load the vectors that are stored, and embed nothing: that is for `add` and the server."""
    from core.search import Searcher
    from core.store.library import Library
    from core.vectors import Vectors

    with progress_bar("Indexing") as progress:
        services.get(Searcher).catch_up(progress)
    if services.get(Library).revision():
        services.get(Vectors).catch_up(limit=0)


def _source(hit: Hit) -> str:
    return hit.document.url or hit.document.key


def _as_json(result: Result, explain: bool) -> dict[str, object]:
    hits = [
        {"title": hit.document.title, "source": _source(hit), "text": hit.text, "score": round(hit.score, 4)}
        | {"answer": hit.answer, "headings": hit.chunk.headings, "page": hit.chunk.page}
        | ({"features": hit.features} if explain else {})
        for hit in result.hits
    ]
    extra = {
        "confidence": result.confidence,
        "terms": result.terms,
        "corrections": result.corrections,
        "timings": result.timings,
    }
    return {"confident": result.confident, "hits": hits} | (extra if explain else {})


def _print(result: Result, sees_anything: bool, explain: bool) -> None:
    for typed, meant in result.corrections.items():
        console.print(f"Searched for {meant} in place of {typed}.")
    if explain:
        console.print(f"Words: {' '.join(result.terms) or 'none'}\nConfidence: {result.confidence:.2f}")
        console.print("Time: " + ", ".join(f"{stage} {1000 * spent:.1f} ms" for stage, spent in result.timings.items()))
    if not result.hits:
        console.print(
            "Nothing found." if sees_anything else "This reader can see no documents. `larkwise add` adds some."
        )
    elif not result.confident:
        console.print("No confident answer. These are the nearest passages.", style="yellow")
    for number, hit in enumerate(result.hits, 1):
        page = [f"page {hit.chunk.page}"] if hit.chunk.page else []
        place = " > ".join(filter(None, [hit.document.title, *hit.chunk.headings, *page]))
        console.print(f"\n{number}. {printable(place)}", style="bold", soft_wrap=True)
        console.print(f"   {printable(_source(hit))}", style="dim", soft_wrap=True)
        console.print("\n".join(f"   {printable(line)}" for line in hit.answer.splitlines()), soft_wrap=True)
        if explain:
            shown = [f"{label} {hit.features[name]:.2f}" for name, label in _EXPLAINED.items() if name in hit.features]
            console.print(f"   score {hit.score:.2f}: {', '.join(shown)}", style="cyan", soft_wrap=True)
