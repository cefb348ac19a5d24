"""The optional LLM: one streaming client for any OpenAI-compatible endpoint."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import orjson

from core.errors import LarkwiseError
from core.reasoning import ReasoningFilter
from core.settings import Settings

if TYPE_CHECKING:
    import aiohttp

log = logging.getLogger(__name__)

Turns = Sequence[Mapping[str, str]]
"""The conversation so far, oldest first: `{"role": "user" or "assistant", "content": text}`."""

_AT_ONCE = 8
_WAITS_PER_REPLY = 3
_REST_SECONDS = 30
_MAX_REPLY_CHARS = 100_000
_SMALL_PROMPT_CHARS = 3000
"""Fits, with an answer, into the 4,096 tokens that Ollama starts with. It cuts a longer prompt without an error."""
_HOSTED_PROMPT_CHARS = 12_000
_HOSTED = re.compile(r"https://(?:[\w-]+\.)+(?:openai|deepseek|aliyuncs|volces)\.com(?:/|$)", re.IGNORECASE)
_NOT_CUT = ("", "stop", "eos")
"""The values of `finish_reason` in a whole answer. Together AI ends with "eos"."""
_CURES = {
    400: "check LARKWISE_LLM__MODEL and the account's credit, or lower LARKWISE_LLM__CONTEXT_CHARS. "
    "A content filter may also have refused this one prompt",
    401: "check LARKWISE_LLM__API_KEY",
    402: "the account has no credit left",
    403: "check LARKWISE_LLM__API_KEY, that it may use this model, and the account's credit",
    404: "check LARKWISE_LLM__MODEL and LARKWISE_LLM__BASE_URL, which usually ends in /v1",
    429: "the account is over its rate limit or quota",
}
"""By HTTP status. An unpaid bill is 402 at DeepSeek, 400 at Qwen, 403 at Doubao and 429 at OpenAI."""


class LlmError(LarkwiseError):
    """The LLM gave no whole answer. The text never quotes the prompt or the server's reply."""


class _Delta(NamedTuple):
    text: str
    reasoning: bool
    finish: str


class Llm:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.llm
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._resting_until = 0.0
        self._reasons_untagged: bool | None = None

    @property
    def configured(self) -> bool:
        return bool(self._settings.base_url)

    @property
    def budget(self) -> int:
        """How many characters one prompt may hold."""
        default = _HOSTED_PROMPT_CHARS if _HOSTED.match(self._settings.base_url) else _SMALL_PROMPT_CHARS
        return self._settings.context_chars or default

    async def complete(self, system: str, messages: Turns, show: Callable[[str], Awaitable[None]] | None = None) -> str:
        """The whole answer; `show` is given the answer so far as it grows."""
        answer = ""
        async with aclosing(self.stream(system, messages)) as pieces:
            async for piece in pieces:
                answer += piece
                if show:
                    await show(answer)
        return answer.strip()

    async def stream(self, system: str, messages: Turns) -> AsyncGenerator[str]:
        """The answer in pieces, without reasoning. `LlmError` can come after some of them."""
        reasoning = ReasoningFilter(wary=self._reasons_untagged is not False)
        answered = False
        try:
            async with self._slots, aclosing(self._deltas(_fitted(system, messages, self.budget))) as deltas:
                async for delta in deltas:
                    reasoning.wary &= not delta.reasoning
                    text = reasoning.feed(delta.text)
                    if text := text if answered else text.lstrip():
                        answered = True
                        yield text
            self._reasons_untagged = self._reasons_untagged or reasoning.saw_lone_closing
            rest = reasoning.finish()
            if rest := rest if answered else rest.lstrip():
                yield rest
            elif not answered:
                raise LlmError("The LLM's answer was empty")
        except LlmError as error:
            log.warning("llm.failed: %s", error)
            raise

    async def close(self) -> None:
        if "_session" in vars(self):
            await self._session.close()

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        import aiohttp

        key = self._settings.api_key.get_secret_value()
        return aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=aiohttp.ClientTimeout(sock_connect=10),
            trust_env=True,
        )

    async def _deltas(self, messages: Turns) -> AsyncGenerator[_Delta]:
        import aiohttp

        if not self.configured:
            raise LlmError("No LLM is configured: set LARKWISE_LLM__BASE_URL and LARKWISE_LLM__MODEL")
        if time.monotonic() < self._resting_until:
            raise LlmError("The LLM timed out a moment ago, and is not asked again yet")
        url = self._settings.base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        body = {"model": self._settings.model, "messages": messages, "stream": True}
        patience = self._settings.timeout_seconds
        try:
            async with await asyncio.wait_for(self._session.post(url, json=body), patience) as response:
                if not response.ok:
                    cure = (
                        "the server is failing" if response.status >= 500 else _CURES.get(response.status, _CURES[404])
                    )
                    raise LlmError(f"The LLM answered HTTP {response.status}: {cure}")
                async for delta in _events(response.content, patience):
                    yield delta
        except TimeoutError:
            # Otherwise everyone who asks while it is down waits as long for the answer that needs no LLM.
            self._resting_until = time.monotonic() + _REST_SECONDS
            raise LlmError("The LLM timed out: see LARKWISE_LLM__TIMEOUT_SECONDS") from None
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ValueError) as error:
            raise LlmError(f"No answer from the LLM ({type(error).__name__}): check LARKWISE_LLM__BASE_URL") from None


async def _events(content: aiohttp.StreamReader, patience: float) -> AsyncGenerator[_Delta]:
    """Read server-sent events to the end. A keep-alive comment does not restart the wait for a token."""
    now = asyncio.get_running_loop().time
    next_by, all_by = now() + patience, now() + patience * _WAITS_PER_REPLY
    finished, chars = False, 0
    while True:
        async with asyncio.timeout_at(min(next_by, all_by)):
            line = await content.readline()
        field, _, data = line.strip().partition(b":")
        if data.strip() == b"[DONE]" or (finished and not line):
            return
        if not line:
            raise LlmError("The LLM's answer broke off, or is no event stream: check LARKWISE_LLM__BASE_URL")
        if field not in (b"data", b"error"):
            continue
        delta = _parse(data)
        chars += len(delta.text)
        if delta.finish not in _NOT_CUT or chars > _MAX_REPLY_CHARS:
            raise LlmError("The LLM's answer was cut short by a length limit, a content filter or a busy server")
        finished, next_by = finished or bool(delta.finish), now() + patience
        yield delta


def _parse(data: bytes) -> _Delta:
    try:
        choice = (orjson.loads(data)["choices"] or [{}])[0]  # the chunk that reports usage has no choice
        delta = choice.get("delta") or {}
        reasoning = bool(delta.get("reasoning_content") or delta.get("reasoning"))
        finish = choice.get("finish_reason") or ""
        # Qwen's own protocol spells null as a string, and some relays pass that on.
        return _Delta("" + (delta.get("content") or ""), reasoning, "" if finish == "null" else finish)
    except ValueError, LookupError, TypeError, AttributeError:
        raise LlmError("The LLM sent an error in place of its answer") from None


def shortened(text: str, chars: int) -> str:
    """Cut out the middle, since a request stands at the start of a long text or at its end."""
    half = max(chars - 1, 0) // 2
    return text if len(text) <= chars else f"{text[:half]}…{text[len(text) - half :]}"


def _fitted(system: str, messages: Turns, budget: int) -> Turns:
    """Drop the oldest turns until the prompt fits; shorten the rest only if that is not enough."""
    *earlier, last = messages
    system = shortened(system, max(budget // 2, budget - len(last["content"])))
    kept = [{"role": last["role"], "content": shortened(last["content"], budget - len(system))}]
    room = budget - len(system) - len(kept[0]["content"])
    for turn in reversed(earlier):
        room -= len(turn["content"])
        if room < 0:
            break
        kept.insert(0, dict(turn))
    while len(kept) > 1 and kept[0]["role"] != "user":  # some chat templates refuse any other opening
        del kept[0]
    return [{"role": "system", "content": system}, *kept] if system else kept
