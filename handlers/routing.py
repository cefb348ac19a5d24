"""Offers a message to one skill after another until one answers."""

import asyncio
import logging

from core.llm import Llm
from core.logs import describe
from core.router.intents import OTHERS, Route
from core.services import Services
from core.text import is_question
from handlers.hooks import Claim
from handlers.knowledge_search.handler import answer_if_confident
from handlers.message import Conversation, Message, Progress
from handlers.offer import COMPANION, with_offer
from handlers.others.handler import small_talk
from handlers.reply import Later, Outcome, Reply
from handlers.skills import MODE, SEARCH, Skill, Skills
from handlers.turn import Turn, as_list

log = logging.getLogger(__name__)

DOCUMENTS = "the documents"
"""The step at which a document answers if it is confident. No skill can have this name."""


async def respond(message: Message, conversation: Conversation, progress: Progress, services: Services) -> Outcome:
    """Answer a message that is not a command."""
    turn = Turn(services, message, conversation, progress)
    skills = services.get(Skills)
    mode = conversation.get(MODE, "")
    visible = {skill.name: skill for skill in skills.visible(mode)}
    claims = {skill.name: _claim(skill, turn) for skill in skills.all()}

    urgent = [skill for skill in skills.all() if claims[skill.name] is Claim.URGENT]
    certain = [skill for skill in visible.values() if claims[skill.name] is Claim.CERTAIN]
    certain.sort(key=lambda skill: skill.name == COMPANION)  # 算了 under a preview cancels it, also after a talk
    for skill in (*urgent, *certain):
        if (outcome := await turn.ask(skill)) is not None:
            return outcome

    route = await asyncio.to_thread(skills.route, message.text, mode, message.asker.user_id)
    following = [name for name in visible if claims[name] is Claim.FOLLOW_UP]
    asked = {skill.name for skill in (*urgent, *certain)}
    for step in _steps(route, following, visible, message.text):
        if step in asked:
            continue
        asked.add(step)
        outcome = await (_from_documents(turn, skills) if step == DOCUMENTS else turn.ask(visible[step]))
        if outcome is not None:
            return await with_offer(turn, outcome, route, asked | {SEARCH} if step == DOCUMENTS else asked, following)
    outcome = await _untaken(turn, skills, route)
    return await with_offer(turn, outcome, route, asked | {SEARCH}, following)


def _claim(skill: Skill, turn: Turn) -> Claim | None:
    try:
        return skill.claims(turn.message, turn.conversation) if skill.claims else None
    except Exception as error:  # it is asked about every message, so one skill's fault must not silence the rest
        log.error("The claims function of %s failed: %s", skill.name, describe(error))
        return None


def _steps(route: Route, following: list[str], visible: dict[str, Skill], text: str) -> list[str]:
    """The order in which to ask. Only a skill that the classifier is sure of comes before the documents."""
    sure = [candidate.skill for candidate in route.candidates if candidate.sure and candidate.skill != SEARCH]
    likely = [candidate.skill for candidate in route.candidates]
    documents = [DOCUMENTS] if SEARCH in visible and text.strip() and not small_talk(text) else []
    if bound := [name for name, skill in visible.items() if skill.manifest.modes]:
        open_ended = [name for name in bound if visible[name].handle or visible[name].manifest.prompt]
        ahead = sure + [name for name in likely if name in bound]
        if open_ended:
            return [*ahead, *following, *open_ended, *documents, *likely]
    if COMPANION in following and not is_question(text):  # a search would record these words as a question
        return [*sure, *following]
    if not following and likely == [SEARCH]:
        return likely
    return [*sure, *documents, *following, *likely]


async def _from_documents(turn: Turn, skills: Skills) -> Outcome:
    return await turn.call(answer_if_confident, skills.get(SEARCH))


async def _untaken(turn: Turn, skills: Skills, route: Route) -> Outcome:
    """Nothing that a group sees here depends on what the asker alone may read."""
    message, search, others = turn.message, skills.get(SEARCH), skills.get(OTHERS)
    assert others is not None
    if route.disabled and (disabled := skills.get(route.disabled)):
        return Reply.of(message.say("others.disabled", skill=disabled.title(message.language)))
    searchable = search and skills.is_enabled(SEARCH) and message.text.strip() and not small_talk(message.text)
    if not (search and searchable):
        return await turn.ask(others)
    if not turn.services.get(Llm).configured:
        # Search's own miss is the neutral line in a group, and elsewhere shows the nearest documents.
        may_be_question = message.in_group or SEARCH in route.close or is_question(message.text)
        return await turn.ask(search if may_be_question else others)
    privately = Later("answer.privately", {"question": message.text})
    return [*as_list(await turn.ask(others)), *([privately] if message.in_group else [])]
