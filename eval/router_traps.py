"""Policy questions that hold another skill's trigger word, asked of the real server with their answers indexed.

    python -m eval.router_traps eval/data/router/policy_traps.jsonl [--encoder NAME]

The demo's handbook is indexed too, as decoys. Each question comes from a new person, so none is a follow-up.
"""

import argparse
import asyncio
import json
import tempfile
from collections import Counter
from pathlib import Path

from bot.demo.stage import HANDBOOK
from core.access import Asker
from core.encoder import MULTILINGUAL, Encoders
from core.feedback.finder import Finder
from core.router.router import Router
from core.search.checker import Checker
from core.vectors import Vectors
from eval.scratch import scratch_settings
from handlers.skills import SEARCH, Skills
from tests.harness import running_bot

FIELDS = ("text", "title", "document")


async def outcome(bot, question: str, title: str, number: int) -> str:
    user = bot.feishu.user(f"同事{number}")
    reply = await bot.ask(question, user)
    found = await bot.services.get(Finder).find(question, Asker.named(user.open_id))
    if not found.confident:
        shown = title in reply.text
        return "Search not confident; its document shown as nearest" if shown else "Search not confident; not shown"
    if not any(hit.document.title in reply.text for hit in found.hits[:3]):
        return "Taken by another skill"
    return "Answered from its document" if found.hits[0].document.title == title else "Answered from another document"


async def main(path: Path, encoder: str) -> None:
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    if not set(FIELDS) <= set(rows[0]):
        raise SystemExit(f"Each line needs the fields {FIELDS}, not {tuple(rows[0])}.")
    traps = [[row[field] for field in FIELDS] for row in rows]
    documents = {file.stem: file.read_text("utf-8") for file in HANDBOOK.glob("*.md")}
    documents |= {f"trap-{number}": f"# {title}\n\n{body}" for number, (_, title, body) in enumerate(traps)}
    with tempfile.TemporaryDirectory() as folder:
        async with running_bot(scratch_settings(Path(folder) / "data", encoder=encoder)) as bot:
            await bot.add(documents)
            if await asyncio.to_thread(bot.services.get(Encoders).load):
                await asyncio.to_thread(bot.services.get(Vectors).catch_up)
                await asyncio.to_thread(bot.services.get(Checker).load)
            await asyncio.to_thread(bot.services.get(Router).fit)
            counts = Counter([await outcome(bot, text, title, at) for at, (text, title, _) in enumerate(traps)])
            routed = sum(bot.services.get(Skills).route(text).best.skill == SEARCH for text, _, _ in traps)
    print(f"{len(traps)} questions. Encoder: {encoder}.\n\n| Outcome | Questions | Share |\n|---|---|---|")
    for name, count in [*counts.most_common(), (f"(The router's first choice was {SEARCH})", routed)]:
        print(f"| {name} | {count} | {count / len(traps):.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--encoder", default=MULTILINGUAL)
    options = parser.parse_args()
    asyncio.run(main(options.file, options.encoder))
