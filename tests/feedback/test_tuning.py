"""A ranker that prefers long passages meets people who know better, flip coins or lie."""

import random
import time
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bot.cli import main
from core.access import EVERYONE, OPERATOR
from core.documents import Document, Section
from core.feedback import Answer, Feedback
from core.feedback.cases import Cases
from core.feedback.finder import Finder
from core.feedback.marks import Mark
from core.feedback.trials import Trials
from core.feedback.tuning import Tuner
from core.feedback.versions import Versions
from core.search import Model
from core.search.evaluation import Evaluation
from core.search.model import Linear
from core.services import Services
from core.settings import SearchSettings
from core.store.state import State
from handlers.tuning import Learning

TOPICS = 120
PEOPLE = [f"ou_{number}" for number in range(6)]
POOR = Linear({"cover_words": 6.0, "length": 1.0, "sentence_words": 0.0})


def name_of(topic):
    letters = "".join("bcdfghjklm"[int(digit)] for digit in f"{topic:03}")
    return f"zq{letters} xv{letters}"


class Team:
    def __init__(self, settings):
        self.services = Services(settings)
        self.feedback, self.versions = self.services.get(Feedback), self.services.get(Versions)
        self.chance = random.Random(1)
        documents = []
        for name in map(name_of, range(TOPICS)):
            for key, text in ((f"{name} right", name), (name, name.replace(" ", "\n"))):
                padded = f"{text}\n" + "filler words here " * self.chance.randrange(1, 8)
                documents.append(Document(key, "notes", (Section(padded),), frozenset([EVERYONE])))
        self.services.get(Evaluation).index(documents)

    def hits(self, topic):
        return self.services.get(Finder).search(name_of(topic), OPERATOR).hits[:2]

    def vote(self, user, topic, kind):
        hits = self.hits(topic)
        person = self.services.get(State).person(user)
        shown = tuple(Mark.of(hit.chunk) for hit in hits)
        self.feedback.record(answer := Answer(f"{user} {topic}", person, time.time(), name_of(topic), shown, 0))
        right = [hit.document.key.endswith("right") for hit in hits].index(True)
        place = {"honest": right, "hostile": 1 - right, "random": self.chance.randrange(2)}[kind]
        self.feedback.choose(answer.id, user, place)

    def play(self, kind, people=PEOPLE):
        for topic in range(TOPICS - 10):
            self.vote(people[topic % len(people)], topic, kind)
        return self.services.get(Tuner).tune()

    def right_on_unseen(self):
        return sum(self.hits(topic)[0].document.key.endswith("right") for topic in range(TOPICS - 10, TOPICS))


@pytest.fixture
def team(settings, monkeypatch):
    poor = replace(Model.shipped(), keyword_ranker=POOR)
    monkeypatch.setattr(Model, "shipped", lambda: poor)
    return Team(settings.model_copy(update={"admins": ("ou_owner",)}))


def test_a_proven_candidate_goes_live_and_one_command_rolls_it_back(team, settings, monkeypatch):
    before = team.right_on_unseen()
    tuning = team.play("honest")
    assert (tuning.status, team.right_on_unseen()) == ("live", 10)
    assert before < 8
    assert team.services.get(Tuner).tune().status == "not proven"

    monkeypatch.setattr("bot.cli.tune.load_settings", lambda: settings)
    assert "Version 1, live" in CliRunner().invoke(main, ["tune", "--history"]).output
    assert "Withdrew version 1" in CliRunner().invoke(main, ["tune", "--roll-back"]).output
    assert team.right_on_unseen() == before
    assert not team.services.get(Learning).is_due()
    assert "Version 3, live" in CliRunner().invoke(main, ["tune"]).output


def test_a_one_person_install_learns_from_its_owner(team):
    assert team.play("honest", ["ou_owner"]).status == "live"


@pytest.mark.parametrize(("kind", "people"), [("random", PEOPLE), ("hostile", PEOPLE[:1]), ("honest", PEOPLE[:2])])
def test_nothing_changes_for_others_on_random_votes_or_too_few_people(team, kind, people):
    before = [team.hits(topic)[0].chunk.id for topic in range(TOPICS)]
    assert team.play(kind, people).status == "not proven"
    assert [team.hits(topic)[0].chunk.id for topic in range(TOPICS)] == before


def test_two_stray_votes_do_not_lend_one_person_a_majority(team):
    team.vote("ou_a", 0, "honest")
    team.vote("ou_b", 1, "honest")
    assert team.play("honest", ["ou_loud"]).proof["objection"] == "the gain rests on one person"


def test_a_choice_that_two_others_passed_over_is_not_learned_from(team):
    topic = next(topic for topic in range(TOPICS) if not team.hits(topic)[0].document.key.endswith("right"))
    for user, kind in (("ou_a", "hostile"), ("ou_b", "honest"), ("ou_c", "honest")):
        team.vote(user, topic, kind)
        team.vote(user, topic + 1, "honest")
    [case] = [case for case in team.services.get(Cases).gather() if case.question == name_of(topic)]
    assert [choice.place for choice in case.choices] == [1, 1]


def test_people_who_flip_coins_stop_counting_even_when_three_agree(team):
    before = [team.hits(topic)[0].chunk.id for topic in range(40)]
    for topic in range(40):
        for user in PEOPLE:
            team.vote(user, topic, "random")
    assert [team.hits(topic)[0].chunk.id for topic in range(40)] == before


@pytest.mark.parametrize(("liking", "outcome"), [(0.9, "promoted"), (0.1, "withdrawn"), (0.5, "")])
def test_a_trial_gives_a_stable_share_the_candidate_and_ends_when_clear(settings, liking, outcome):
    services = Services(settings.model_copy(update={"search": SearchSettings(trial_share=0.3)}))
    versions, feedback, state = services.get(Versions), services.get(Feedback), services.get(State)
    number = versions.add(replace(Model.shipped(), k1=2.0), {})
    sides = [versions.for_person(f"person {each}").number for each in range(300)]
    assert 60 < sides.count(number) < 120
    assert sides == [versions.for_person(f"person {each}").number for each in range(300)]
    assert versions.live().number == 0

    users = [f"ou_{each}" for each in range(200)]
    for side, share in ((number, liking), (0, 0.5)):
        on_side = [user for user in users if versions.for_person(state.person(user)).number == side][:30]
        for at, user in enumerate(on_side):
            feedback.record(Answer(user, state.person(user), time.time(), "问题", version=side, trial=number))
            feedback.rate(user, user, 1 if at < 30 * share else -1)
    trial = services.get(Trials).running()
    assert trial.low < trial.difference == pytest.approx(liking - 0.5)
    assert services.get(Trials).settle() == outcome
    assert versions.live().number == (number if outcome == "promoted" else 0)


def test_a_version_fitted_before_an_upgrade_is_set_aside(settings):
    Services(settings).get(Versions).add(replace(Model.shipped(), k1=2.0), {})
    assert Services(settings).get(Versions).live().model.k1 == 2.0
    upgraded = Services(settings).get(Versions)
    upgraded.base = replace(Model.shipped(), b=0.123)
    assert upgraded.live().model == upgraded.base
