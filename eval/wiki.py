"""A simulated wiki of any size, four levels deep, in which each page answers one question."""

import random
from dataclasses import dataclass
from itertools import product

from bot.simulator import Simulator
from bot.simulator.pages import Page, Space

_PLACES = "北京上海广州深圳杭州南京成都武汉西安重庆天津苏州长沙郑州青岛厦门合肥济南福州昆明"
_THINGS = "合同发票印章车辆仓库电脑门禁工牌宿舍机票酒店样品图纸专利商标域名药品家具空调电梯"
_ACTS = "申请报销续期注销变更归档采购盘点维修借用验收审计转让备案"
_PROSE = """\
申请人应当如实填写表单，并附上所需的证明材料。
材料不全的，受理人会一次告知需要补充的内容。
部门负责人审批后，由行政部门统一登记并留存记录。
遇到节假日顺延，紧急情况可以先电话联系值班人员。
对结果有异议的，可以在收到通知后向上一级提出复核。
涉及费用的事项须先确认预算，再进入后续环节。
相关记录至少保存三年，供内部检查时调阅。
本页由流程负责人维护，发现错误请留言指出。""".splitlines()


def _pairs(text: str) -> list[str]:
    return [text[at : at + 2] for at in range(0, len(text), 2)]


@dataclass
class Topic:
    page: Page
    desk: int
    """The fact on the page, which an edit changes."""

    @property
    def question(self) -> str:
        return f"{self.page.title}去几号窗口办理"

    @property
    def answer(self) -> str:
        return f"{self.desk}号窗口"


class Wiki:
    def __init__(self, feishu: Simulator, space: Space, pages: int, seed: int = 0) -> None:
        self.space = space
        self.topics: list[Topic] = []
        self._docs = feishu.docs
        self._chance = random.Random(seed)
        self._titles = ["".join(words) for words in product(*map(_pairs, (_PLACES, _THINGS, _ACTS)))]
        self._chance.shuffle(self._titles)
        self._parents: list[Page | Space] = [space]
        for size in (pages // 300, pages // 50, pages // 10):
            self._parents = [self.add().page for _ in range(size)]
        while len(self.topics) < pages:
            self.add()

    def add(self) -> Topic:
        """A new page at the lowest level."""
        parent = self._parents[len(self.topics) % len(self._parents)]
        topic = Topic(self._docs.page(parent, self._titles[len(self.topics)]), 0)
        self.topics.append(topic)
        self.edit(topic)
        return topic

    def edit(self, topic: Topic) -> None:
        topic.desk = self._chance.randrange(100, 1000)
        before, after = ("".join(self._chance.sample(_PROSE, 6)) for _ in range(2))
        where = f"{topic.page.title}请到{topic.answer}办理。"
        self._docs.edit(topic.page, f"## 适用范围\n{before}\n\n## 办理地点\n{where}\n\n## 注意事项\n{after}")
