"""Replays a set's train questions through the skill with simulated users, and measures what is learned.

python -m eval.feedback_replay BEIR_DIR --model LEFT_OUT.json [--users honest|random|hostile] [--store INDEXED]
"""

import argparse
import asyncio
import functools
import json
import random
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from bot.app import open_services
from core.access import OPERATOR, Asker
from core.encoder import MULTILINGUAL, Encoders
from core.feedback.finder import Finder
from core.feedback.tuning import Tuner
from core.feedback.versions import Versions
from core.search import Model, Searcher, beir
from core.search.evaluation import Evaluation, measures
from eval.feedback_users import Chat, User
from eval.scratch import scratch_settings

PEOPLE = 20
ASKERS = 5
CURVE = (1 / 8, 1 / 4, 1 / 2, 1)
CHUNK_WEIGHTS = (0.1, 0.3, 1.0)
"""The baseline adds this times tanh(net votes / 3) to a passage's score, for every question. Its best is reported."""
RESAMPLES = 2000


def interval(statistic, *columns, signed: bool = False, form: str = ".3f") -> str:
    """The statistic with its 95% bootstrap interval over questions."""
    columns = [np.asarray(column, float) for column in columns]
    draws = np.random.default_rng(0).integers(len(columns[0]), size=(RESAMPLES, len(columns[0])))
    low, high = np.percentile(statistic(*(column[draws] for column in columns)), [2.5, 97.5])
    form = "+" + form if signed else form
    return f"{statistic(*columns):{form}} ({low:{form}} to {high:{form}})"


def gain(after, before) -> str:
    return interval(lambda a, b: (a - b).mean(-1), after, before, signed=True)


def table(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


class Replay:
    def __init__(self, services, train: list[beir.Question], unseen: list[beir.Question], seed: int) -> None:
        self.services, self.train, self.unseen = services, train, unseen
        self.chat, self.chance = Chat(services, seed), random.Random(seed)
        self.askers: dict[str, list[User]] = {}
        base, searcher = services.get(Versions).base, services.get(Searcher)
        self.first_hits = {
            question.id: [
                (hit.document.key, hit.score)
                for hit in searcher.search(question.text, OPERATOR, limit=20, model=base).hits
            ]
            for question in (*train, *unseen)
        }

    def without_feedback(self, question: beir.Question) -> list[str]:
        hits = self.services.get(Searcher).search(question.text, OPERATOR, model=self.services.get(Versions).base).hits
        return list(dict.fromkeys(hit.document.key for hit in hits))

    def by_chunk_weights(self, questions: list[beir.Question], weight: float) -> list[list[str]]:
        net = Counter()
        for key, sign in self.chat.votes:
            net[key] += sign
        ranked = (
            sorted(self.first_hits[question.id], key=lambda hit: -hit[1] - weight * np.tanh(net[hit[0]] / 3))
            for question in questions
        )
        return [list(dict.fromkeys(key for key, _ in hits)) for hits in ranked]

    async def found(self, question: beir.Question, user: str = "newcomer") -> list[str]:
        result = await self.services.get(Finder).find(question.text, Asker.named(user))
        return list(dict.fromkeys(hit.document.key for hit in result.hits))

    async def play(self, questions: list[beir.Question], people: list[User]) -> None:
        for question in questions:
            self.askers[question.id] = self.chance.sample(people, min(ASKERS, len(people)))
            for user in self.askers[question.id]:
                await self.chat.ask(user, question)

    async def honest(self) -> dict[str, list[float]]:
        people = [User(f"person-{number}") for number in range(PEOPLE)]
        before = ndcg(map(self.without_feedback, self.unseen), self.unseen)
        curve = {"questions": [0], "larkwise": [np.mean(before)], "per-chunk weights": [np.mean(before)]}
        rows, done = [], 0
        for end in (round(share * len(self.train)) for share in CURVE):
            await self.play(self.train[done:end], people)
            done, tuning = end, self.services.get(Tuner).tune()
            ours = ndcg([await self.found(question) for question in self.unseen], self.unseen)
            rival = max((ndcg(self.by_chunk_weights(self.unseen, w), self.unseen) for w in CHUNK_WEIGHTS), key=sum)
            outcome = tuning.proof["objection"] or "went live"
            rows.append([end, len(self.chat.votes), outcome, gain(ours, before), gain(rival, before)])
            for name, value in zip(curve, (end, np.mean(ours), np.mean(rival)), strict=True):
                curve[name].append(value)
        print(f"{len(self.unseen)} questions never seen: nDCG@10 is {np.mean(before):.3f} with no feedback.\n")
        table(["Questions asked", "Votes", "Candidate", "Larkwise", "Per-chunk weights"], rows)
        await self.repeat()
        return curve

    async def repeat(self) -> None:
        first = {question.id: self.without_feedback(question) for question in self.train}
        asked = [question for question in self.train if not question.grades.keys().isdisjoint(first[question.id])]
        before = errors([first[question.id] for question in asked], asked)
        after = {
            "Larkwise, someone who never voted": errors([await self.found(each) for each in asked], asked),
            "Larkwise, a voter": errors([await self.found(q, self.askers[q.id][0].name) for q in asked], asked),
            "Per-chunk weights": min((errors(self.by_chunk_weights(asked, w), asked) for w in CHUNK_WEIGHTS), key=sum),
        }
        print(f"{len(asked)} repeated questions whose answer was in the first ten hits.\n")
        rows = [
            [name, sum(wrong), interval(lambda a, b: a.sum(-1) / b.sum(-1).clip(1), wrong, before, form=".2f")]
            for name, wrong in after.items()
        ]
        table(["", "Top-1 errors", "Share of the errors with no feedback"], [["No feedback", sum(before), 1], *rows])

    async def harmful(self, kind: str) -> None:
        people = [User(f"person-{number}", kind) for number in range(PEOPLE if kind == "random" else 1)]
        questions = [*self.train, *self.unseen]
        before = [await self.found(question) for question in questions]
        rows, done = [], 0
        for end in (len(self.train) // 2, len(self.train)):
            await self.play(self.train[done:end], people)
            done, tuning = end, self.services.get(Tuner).tune()
            changed = sum([await self.found(question) != old for question, old in zip(questions, before, strict=True)])
            rival = self.by_chunk_weights(questions, CHUNK_WEIGHTS[1])
            moved = sum(
                new[:10] != old[:10] for new, old in zip(rival, self.by_chunk_weights(questions, 0), strict=True)
            )
            outcome = tuning.proof["objection"] or "went live"
            rows.append([kind, end, len(self.chat.votes), outcome, f"{changed} of {len(questions)}", moved])
        table(["Users", "Questions", "Votes", "Candidate", "Others' results changed", "By per-chunk weights"], rows)


def ndcg(rankings, questions: list[beir.Question]) -> list[float]:
    return [measures(found, question.grades)["nDCG@10"] for found, question in zip(rankings, questions, strict=True)]


def errors(rankings, questions: list[beir.Question]) -> list[bool]:
    return [question.grades.keys().isdisjoint(found[:1]) for found, question in zip(rankings, questions, strict=True)]


async def run(options: argparse.Namespace, folder: Path) -> None:
    train = beir.questions(options.folder, "train")
    random.Random(options.seed).shuffle(train)
    if options.development:
        train, unseen = train[len(train) // 4 :], train[: len(train) // 4]
    else:
        unseen = beir.questions(options.folder, "test")
    if options.store:
        shutil.copytree(options.store, folder, dirs_exist_ok=True)
    async with open_services(scratch_settings(folder, encoder=options.encoder)) as services:
        services.get(Evaluation).index_folder(options.folder)
        services.get(Searcher).warm()
        services.get(Versions).base = Model.from_dict(json.loads(options.model.read_text()))
        if encoder := services.get(Encoders).current:
            encoder.query = functools.cache(encoder.query)
        replay = Replay(services, train[: options.questions], unseen, options.seed)
        print(f"## {options.folder.name}\n")
        if options.users != "honest":
            await replay.harmful(options.users)
        elif (curve := await replay.honest()) and options.plot:
            options.plot.write_text(plot(options.folder.name, curve), "utf-8")


def plot(name: str, curve: dict[str, list[float]]) -> str:
    sizes = curve["questions"]
    lines = {"Larkwise": curve["larkwise"], "Per-chunk weights": curve["per-chunk weights"]}
    lines["No feedback"] = [curve["larkwise"][0]] * len(sizes)
    low, high = (pick(map(pick, lines.values())) + margin for pick, margin in ((min, -0.005), (max, 0.005)))

    def point(size: float, value: float) -> tuple[int, int]:
        return round(60 + 520 * size / sizes[-1]), round(290 - 230 * (value - low) / (high - low))

    parts = ['<rect width="620" height="340" fill="white"/><path d="M60 50V290H590" fill="none" stroke="gray"/>']
    parts.append(f'<text x="60" y="20" font-weight="bold">{name}: nDCG@10 on questions never seen</text>')
    parts.append('<text x="320" y="330" text-anchor="middle">questions asked, each by five people</text>')
    parts += [f'<text x="{point(size, low)[0]}" y="308" text-anchor="middle">{size}</text>' for size in sizes]
    parts += [f'<text x="16" y="{point(0, tick)[1] + 4}">{tick:.3f}</text>' for tick in np.linspace(low, high, 5)]
    for at, ((label, values), colour) in enumerate(
        zip(lines.items(), ("steelblue", "darkorange", "gray"), strict=True)
    ):
        points = " ".join("{},{}".format(*point(*pair)) for pair in zip(sizes, values, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts.append(f'<text x="{80 + 150 * at}" y="42" fill="{colour}">{label}</text>')
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 620 340" font-family="sans-serif" font-size="12">'
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="a BEIR folder with train and test splits")
    parser.add_argument("--model", type=Path, required=True, help="a ranker fitted without this set")
    parser.add_argument("--users", choices=("honest", "random", "hostile"), default="honest")
    parser.add_argument("--store", type=Path, help="a store that already holds the corpus; it is copied")
    parser.add_argument("--questions", type=int, help="replay only so many")
    parser.add_argument("--development", action="store_true", help="score a quarter of train in place of test")
    parser.add_argument("--plot", type=Path, help="write the learning curve as an SVG file")
    parser.add_argument("--encoder", default=MULTILINGUAL)
    parser.add_argument("--seed", type=int, default=0)
    with tempfile.TemporaryDirectory(prefix="larkwise-") as folder:
        asyncio.run(run(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    main()
