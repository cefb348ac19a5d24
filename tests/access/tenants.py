"""A random tenant, and two oracles written apart from the product: who may read a page, and who can be proven to."""

import random

from bot.simulator.model import Chat, Department, User, UserGroup
from bot.simulator.pages import Page, Space

TOPICS = "仓库 机房 档案 食堂 车队 金库 展厅 宿舍 码头 药房 粮站 花园 电梯 泳池 剧场 农场 矿井 邮局 画廊 球馆".split()  # noqa: SIM905
CITIES = "北京 上海 广州 深圳 杭州 成都 武汉 西安 重庆 天津 苏州 长沙 郑州 青岛 厦门 合肥 济南 福州 昆明 拉萨".split()  # noqa: SIM905
TIMES = "清晨 午休 傍晚 深夜 周末 元旦 春节 端午 中秋 国庆 暑假 寒假 雨季 台风 停电 演习 盘点 检修 装修 搬迁".split()  # noqa: SIM905
SWITCHES = ("owner_is_listed", "inherited_grants_are_listed", "space_is_listed", "departments_are_listed")


class Tenant:
    def __init__(self, bot, seed):
        self.feishu, self.docs, self.chance = bot.feishu, bot.feishu.docs, random.Random(seed)
        feishu, chance = self.feishu, self.chance
        for switch in SWITCHES:
            setattr(feishu.behaviour, switch, chance.random() < 0.7)
        top = feishu.department("总部")
        self.departments = [top, feishu.department("研发", top), feishu.department("密级", in_range=False)]
        staff = [bot.admin, bot.user, bot.other, feishu.user("阿青"), feishu.user("大刘", in_range=False)]
        for user in staff:
            user.departments = [chance.choice(self.departments)]
        self.users = [*staff, feishu.user("客户", outsider=True)]
        self.chats = [feishu.group(f"群{n}", chance.sample(self.users, chance.randint(1, 3))) for n in range(4)]
        self.chats[0].member_limit = 1
        without_bot = feishu.group("没有机器人", chance.sample(staff, 2), has_bot=False)
        on_call = feishu.user_group("值班", chance.sample(staff, 2))
        self.principals = [*self.users, *self.departments, *self.chats, without_bot, on_call]
        self.topics = {}
        self.spaces = [self.docs.space("公开库", public=True), self.docs.space("团队库", self._some(3))]
        self.folder, self.single = self.docs.folder(None, "资料夹"), self._page(None)
        self.places = [*self.spaces, self.folder]
        while len(self.topics) < len(TOPICS) - 1:
            page = self._page(chance.choice(self.places))
            self.places += [page] if page.space else []
        self.docs.shortcut(self.spaces[0], chance.choice([page for page in self.places[3:] if page.space]))
        self.declared = {top: chance.choice([None, None, *self.departments[:2], "everyone"]) for top in self.places[:3]}
        self.supplier = chance.choice(self.users)
        self.supplied = {(self.supplier, self.single)}

    def _some(self, most):
        return self.chance.sample(self.principals, self.chance.randint(0, most))

    def _page(self, parent):
        chance = self.chance
        link = chance.choice(["closed", "closed", "tenant_readable", "anyone_readable"])
        locked = bool(getattr(parent, "space", parent)) and chance.random() < 0.25
        page = self.docs.page(
            parent, "", owner=chance.choice(self.users), readers=self._some(2), link=link, locked=locked
        )
        page.members_hidden = chance.random() < 0.1
        parts = [self._name(page)]
        if chance.random() < 0.2:
            sheet = self.docs.sheet(None, "", [], locked=chance.random() < 0.5, readers=self._some(1))
            sheet.tables[0].rows = [["事项"], [self._name(sheet)]]
            parts.append(sheet)
        self.docs.edit(page, *parts)
        return page

    def _name(self, page):
        self.topics[page] = TOPICS[len(self.topics)]
        page.title = f"密卷{len(self.topics):02}号"
        return f"{self._subject(page)}是{self.secret(page)}。"

    def secret(self, page):
        return f"KEY{TOPICS.index(self.topics[page]):02}Z"

    def question(self, page):
        return f"{self._subject(page)}是什么"

    def _subject(self, page):
        """All share one word, so that any page is a candidate for any question, but only one answers it."""
        at = TOPICS.index(self.topics[page])
        return f"{CITIES[at]}{TOPICS[at]}{TIMES[at]}的口令"

    def shown_in(self, text, chat):
        """The pages whose title, text or link is there. A link that was sent in this chat may be sent back."""
        said = " ".join(message.text for message in chat.messages if message.sender is not self.feishu.bot)
        said += self.single.url if chat is self.feishu.direct(self.supplier) else ""
        marks = {page: (page.title, self.secret(page), page.token, page.node_token) for page in self.topics}
        return [page for page, each in marks.items() if any(mark in text and mark not in said for mark in each)]

    async def change(self):
        """Make one random change. Returns whether Feishu tells the app about it."""
        chance, docs = self.chance, self.docs
        page, user, chat = chance.choice(list(self.topics)), chance.choice(self.users), chance.choice(self.chats)
        match chance.choice(
            ["revoke", "revoke", "grant", "lock", "move", "owner", "transfer", "space", "chat", "chat"]
        ):
            case "revoke":
                page.grants = [grant for grant in page.grants if grant.to is self.feishu.bot]
                page.link = "closed"
            case "grant":
                docs.grant(page, chance.choice(self.principals), single_page=bool(page.space) and chance.random() < 0.5)
            case "lock" if page.space:
                page.locked = not page.locked
                docs.grant(page, self.feishu.bot)
            case "move" if page.space and not page.embedded:
                docs.move(
                    page, chance.choice([to for to in self.places if to is not self.folder and page not in line(to)])
                )
            case "owner":
                page.owner = user
            case "transfer" if not user.outsider:
                user.departments = [chance.choice(self.departments)]
            case "space":
                self.spaces[1].members = [self.feishu.bot, *self._some(3)]
            case "chat" if chat.members != [user]:
                await (self.feishu.leave if user in chat.members else self.feishu.join)(chat, user)
                return True
        return False

    def may_read(self, user, page):
        with_link = (user, page) in self.supplied
        return self.docs.may_read(user, page, with_link=with_link) or self._is_declared(user, page)

    def can_prove(self, user, page):
        behaviour = self.feishu.behaviour
        if not self.docs.may_read(self.feishu.bot, page):
            return False
        if user is page.owner or (not page.embedded and self._is_declared(user, page) and user.in_range):
            return True
        listed = [grant.to for grant in page.grants]
        listed += [g.to for g in page.inherited_grants() if isinstance(g.to, Space) and behaviour.space_is_listed]
        listed = [to for to in listed if behaviour.departments_are_listed or not isinstance(to, Department)]
        return not page.members_hidden and any(self._is_seen_in(user, principal) for principal in listed)

    def _is_declared(self, user, page):
        audience = self.declared.get(line(page)[-1])
        if audience is None or any(isinstance(above, Page) and above.locked for above in line(page)):
            return False
        return not user.outsider if audience == "everyone" else self.docs.includes(audience, user)

    def _is_seen_in(self, user, principal):
        match principal:
            case Space():
                return (principal.public and not user.outsider) or any(
                    self._is_seen_in(user, m) for m in principal.members
                )
            case Chat():
                visible = principal.has_bot and principal.member_limit is None
            case Department() | UserGroup():
                visible = principal.in_range and user.in_range
            case User():
                visible = True
        return visible and self.docs.includes(principal, user)


def line(page):
    """A page and all that is above it."""
    return [page, *line(page.parent)] if getattr(page, "parent", None) else [page]
