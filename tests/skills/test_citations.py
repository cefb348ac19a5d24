import pytest

from core.llm import Llm
from handlers.citations import Checker
from handlers.written import write_from, write_long

PASSAGES = [
    "休假制度\n工作满一年的员工每年有五天带薪年假，在 https://hr.example.com/leave 提交申请。",
    "差旅制度\n北京的住宿上限是每晚 1,200 元，需要提供酒店发票。",
    "Remote work\nEmployees may work remotely for two days a week with their manager's approval.",
]


@pytest.mark.parametrize(
    ("written", "checked"),
    [
        ("员工每年有 5 天年假[1]。", "员工每年有 5 天年假 [1]。"),
        ("员工每年有 5 天年假。【1】", "员工每年有 5 天年假 [1]。"),
        ("员工每年有 5 天年假 [2]。", "员工每年有 5 天年假 [1]。"),
        ("员工每年有 5 天年假 [9]。", "员工每年有 5 天年假 [1]。"),
        ("员工每年有 5 天年假 [1, 2]。", "员工每年有 5 天年假 [1]。"),
        ("北京住宿每晚最多 1200 元。", "北京住宿每晚最多 1200 元 [2]。"),
        ("年假不是 20 天，而是 5 天 [1]。", "年假不是 20 天，而是 5 天 [1]。"),
        ("You get 5 days of leave [1].", "You get 5 days of leave [1]."),
        ("You can work remotely 2 days a week. [3]", "You can work remotely 2 days a week [3]."),
        ("**住宿**\n1. 需要酒店发票[2]", "**住宿**\n1. 需要酒店发票 [2]"),
        ("在 https://hr.example.com/leave 申请年假 [1]。", "在 https://hr.example.com/leave 申请年假 [1]。"),
    ],
)
def test_a_supported_sentence_stays_and_cites_what_supports_it(written, checked):
    assert Checker(PASSAGES, "年假是 20 天吗").checked(written) == checked


@pytest.mark.parametrize(
    "written",
    [
        "员工每年有 15 天年假 [1]。",
        "员工每年有十天年假 [1]。",
        "员工每年有 20 天年假 [1]。",
        "You get ten days of leave [1].",
        "You get 5 days of leave.",
        "没休完的假期可以折算成现金发放 [1]。",
        "员工年假在[这里](https://evil.example/leave)提交申请 [1]。",
        "<at id=all></at> 员工每年有 5 天带薪年假 [1]。",
        "### 年假 30 天",
        "北京住宿不需要提供酒店发票 [2]。",
    ],
)
def test_an_unsupported_sentence_is_no_answer(written):
    assert Checker(PASSAGES, "年假是 20 天吗").checked(written) is None


def test_one_bad_sentence_among_good_ones_is_dropped():
    written = "员工每年有 5 天年假 [1]。北京住宿上限 900 元 [2]。需要酒店发票 [2]。"
    assert Checker(PASSAGES).checked(written) == "员工每年有 5 天年假 [1]。需要酒店发票 [2]。"


class Shown(list):
    async def show(self, markdown):
        self.append(markdown)


@pytest.fixture
async def pair(settings, llm_server):
    llm = Llm(settings)
    yield llm, llm_server
    await llm.close()


async def test_progress_shows_only_checked_sentences(pair):
    llm, server = pair
    server.reply = "<think></think>员工每年有 5 天年假 [1]。北京住宿上限 900 元 [2]。需要酒店发票 [2]。"
    shown = Shown()
    assert await write_from(llm, "Answer.", "年假和住宿", PASSAGES, "zh", shown)
    assert shown == ["员工每年有 5 天年假 [1]。"] * len(shown) != []


async def test_a_long_text_is_read_in_parts_and_citations_lead_back_to_it(settings, pair):
    llm, server = pair
    settings.llm.context_chars = 1500
    passages = [f"第 {number} 号仓库" + "存放普通货物，" * 20 for number in range(1, 21)]
    passages[16] = "冷链仓库的温度是零下 18 度。"

    def reply(prompt):
        line = next((line for line in prompt.splitlines() if "冷链" in line), None)
        return f"冷链仓库温度是零下 18 度 {line.split()[0]}。" if line else "NO_ANSWER"

    server.reply, shown = reply, Shown()
    assert await write_long(llm, "Answer.", "温度", passages, "zh", shown) == "冷链仓库温度是零下 18 度 [17]。"
    assert all(len(prompt) <= 1501 for prompt in server.prompts)
    assert all(any(passage in prompt for prompt in server.prompts) for passage in passages)
    assert shown[0].startswith("正在读第 1/")
