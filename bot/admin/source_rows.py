"""The sources as admins may see them: no title that they could not read."""

from collections import Counter

from bot.admin.html import Html, Page, tag
from core.access import ADMINS, EVERYONE, Reader
from core.sources import SourceState
from core.sources.folder import audience_of
from core.sources.service import FEISHU

_ADMINS = Reader.holding(EVERYONE, ADMINS)
_SKIPPED_SHOWN = 200


def describe(page: Page, state: SourceState) -> list[object]:
    """A Feishu page has permissions of its own, so it is given by its link and never by its title."""
    source = state.source
    is_feishu = source.kind == FEISHU
    if not (is_feishu or _ADMINS.may_read(audience_of(source))):
        count = tag("div", page.say("skipped", count=len(state.skipped)), class_="note") if state.skipped else None
        return [f"#{source.id} {page.say('unnamed')}", count]
    name = f"#{source.id} {source.locator if is_feishu else source.title}"
    faults = Counter(gap.reason.text(page.language) for gap in state.gaps)
    return [name, [tag("div", fault, class_="bad") for fault in faults], _skipped(page, state, is_feishu)]


def _skipped(page: Page, state: SourceState, is_feishu: bool) -> Html | None:
    items = [
        tag(
            "li",
            (item.url or "—") if is_feishu else item.title,
            tag("div", item.reason.text(page.language), class_="note"),
        )
        for item in state.skipped[:_SKIPPED_SHOWN]
    ]
    if rest := len(state.skipped) - len(items):
        items.append(tag("li", page.say("more", count=rest)))
    return (
        tag("details", tag("summary", page.say("skipped", count=len(state.skipped))), tag("ul", items))
        if items
        else None
    )
