import asyncio
import random

import pytest

from core.llm import Llm, LlmError
from core.reasoning import ReasoningFilter
from core.settings import LlmSettings
from tests.llm_server import BREAK, chunk

ASK = [{"role": "user", "content": "年假有几天"}]
THOUGHTS = [
    "<think>\nSECRET</think>\n\n答案",
    "SECRET\n</think>\n\n答案",
    "<think></think>答案",
    "<seed:think>SECRET</seed:think>答案",
    "SECRET</think_never_used_51bce0c785ca2f68081bfa7d91973934>答案",
    "[THINK]SECRET[/THINK]答案",
    "<|channel|>analysis<|message|>SECRET<|end|><|start|>assistant<|channel|>final<|message|>答案",
    "答<thinking>SECRET</thinking>案",
]


@pytest.fixture
async def llm(settings, llm_server):
    llm = Llm(settings)
    yield llm
    await llm.close()


async def test_an_answer_that_ends_with_eos_is_whole(llm, llm_server):
    llm_server.reply = ["五天", chunk({}, "eos"), BREAK]
    assert await llm.complete("", ASK) == "五天"


async def test_a_null_in_quotes_does_not_end_the_answer(llm, llm_server):
    llm_server.reply = [chunk("五", "null"), chunk("天", "null")]
    assert await llm.complete("", ASK) == "五天"


@pytest.mark.parametrize(
    ("url", "chars"),
    [
        ("http://127.0.0.1:11434/v1", 3000),
        ("https://ollama.example.com/api.openai.com/v1", 3000),
        ("https://api.openai.com/v1", 12_000),
        ("https://api.deepseek.com", 12_000),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", 12_000),
        ("https://ark.cn-beijing.volces.com/api/v3", 12_000),
    ],
)
def test_only_a_known_provider_gets_long_prompts_unasked(settings, url, chars):
    settings.llm = LlmSettings(base_url=url)
    assert Llm(settings).budget == chars
    settings.llm.context_chars = 50_000
    assert Llm(settings).budget == 50_000


async def test_it_sends_what_the_openai_api_asks_for(llm, llm_server):
    llm_server.reply = "5 天"
    assert await llm.complete("be brief", ASK) == "5 天"
    messages = [{"role": "system", "content": "be brief"}, *ASK]
    assert llm_server.requests == [{"model": "test", "messages": messages, "stream": True}]
    assert llm_server.headers[0]["Authorization"] == "Bearer sk-test"


async def test_pieces_arrive_before_the_answer_ends(llm, llm_server):
    await llm.complete("", ASK)
    go_on = asyncio.Event()
    llm_server.reply = ["第一句。", go_on, "第二句。"]
    pieces = llm.stream("", ASK)
    assert await anext(pieces) == "第一句。"
    go_on.set()
    assert [piece async for piece in pieces] == ["第二句。"]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_in_a_field_of_its_own_is_never_shown(llm, llm_server, field):
    llm_server.reply = [{"role": "assistant", "content": None, field: "SECRET"}, b": keep-alive\n\n", "答", "案"]
    assert [piece async for piece in llm.stream("", ASK)] == ["答", "案"]


@pytest.mark.parametrize("reply", THOUGHTS)
async def test_reasoning_in_the_text_is_never_shown(llm, llm_server, reply):
    llm_server.reply = reply
    for _ in range(2):
        assert "".join([piece async for piece in llm.stream("", ASK)]) == "答案"


def test_the_filter_does_not_depend_on_where_the_stream_is_cut():
    rng = random.Random(1)
    plain = "a < b，用 <table> 和 [T] 表示 <"
    for text, answer in [*((text, "答案") for text in THOUGHTS), (plain, plain)] * 30:
        cuts = sorted(rng.choices(range(len(text)), k=rng.randint(1, 20)))
        reasoning = ReasoningFilter(wary=True)
        pieces = [reasoning.feed(text[start:end]) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert ("".join(pieces) + reasoning.finish()).strip() == answer


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (401, "API_KEY"),
        (404, "BASE_URL"),
        (400, "credit"),
        (403, "credit"),
        (405, "BASE_URL"),
        (500, "HTTP 500: the server is failing"),
        ([chunk("半句", "null"), BREAK], "broke off"),
        ("", "empty"),
        ("<think>SECRET, never closed", "empty"),
        (["半句", BREAK], "broke off"),
        ([b"<html>a login page</html>", BREAK], "no event stream"),
        (["半句", chunk({}, "length")], "cut short"),
        (["半句", chunk({}, "content_filter")], "cut short"),
        (["半句", b'data: {"error": {"message": "SECRET"}}\n\n'], "an error"),
        ([b'error: {"code": 500}\n\n'], "an error"),
        ([{"content": 7}], "an error"),
    ],
)
async def test_a_failure_names_its_cause_and_quotes_nothing(llm, llm_server, caplog, reply, cause):
    llm_server.reply = reply
    with pytest.raises(LlmError, match=cause):
        await llm.complete("", ASK)
    assert "llm.failed" in caplog.text
    assert not any(secret in caplog.text for secret in ("年假", "SECRET", "sk-test"))


async def test_a_silent_server_times_out_and_is_then_left_alone(settings, llm, llm_server):
    settings.llm.timeout_seconds = 0.2
    never = asyncio.Event()
    llm_server.reply = [b": keep-alive\n\n", never]
    for _ in range(2):
        with pytest.raises(LlmError, match="timed out"):
            await llm.complete("", ASK)
    assert len(llm_server.requests) <= 1
    never.set()


async def test_the_oldest_turns_go_first_when_the_prompt_is_too_long(settings, llm, llm_server):
    settings.llm.context_chars = 1000
    turns = [{"role": ("user", "assistant")[n % 2], "content": str(n) * 250} for n in range(7)]
    await llm.complete("rules", turns)
    assert llm_server.requests[0]["messages"][1:] == turns[4:]

    await llm.complete("rules", [{"role": "user", "content": "开头" + "长" * 5000 + "请总结"}])
    system, request = (message["content"] for message in llm_server.requests[1]["messages"])
    assert (system, request[:2], request[-3:]) == ("rules", "开头", "请总结")
    assert len(system + request) <= 1000
