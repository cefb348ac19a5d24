"""The simulated company: its people, chats and messages, and the app installed in it."""

import re
from collections.abc import Iterable

from bot.simulator.behaviour import Behaviour
from bot.simulator.clock import Clock, Signal
from bot.simulator.model import HOME_TENANT, Chat, Department, Message, User, UserGroup, new_id
from bot.simulator.protocol import Rejection

ALL_SCOPES = """
im:message:send_as_bot im:message:readonly im:message.p2p_msg:readonly im:message.group_at_msg:readonly
im:message.group_at_msg.include_bot:readonly im:message.group_msg im:message.reactions:read
im:message.reactions:write_only im:resource im:chat:read im:chat.members:read im:chat.members:bot_access
cardkit:card:write tenant:tenant:readonly directory:employee:search directory:employee.base.name.name:read
directory:employee.base.department:read directory:department.name:read
contact:user.basic_profile:readonly contact:user.id:readonly contact:contact.base:readonly
contact:user.department:readonly contact:department.organize:readonly contact:group:readonly
wiki:wiki:readonly drive:drive:readonly drive:drive.metadata:readonly docx:document:readonly
docs:document.content:read docs:document.media:download sheets:spreadsheet:readonly bitable:app:readonly
docs:permission.member:retrieve docs:permission.member:auth docs:permission.setting:read
"""


class Tenant:
    def __init__(self) -> None:
        self.app_id = "cli_a1b2c3d4e5f60718"
        self.app_secret = new_id("")
        self.verification_token = new_id("")
        self.encrypt_key = new_id("")
        self.tenant_key = HOME_TENANT
        self.bot = User("Larkwise", "ou_larkwise_bot", is_bot=True)
        self.scopes = set(ALL_SCOPES.split())
        self.bot_enabled = True
        self.external_sharing = True
        self.content_filter: str | re.Pattern[str] = ""
        """A message whose text matches this expression is refused with 230028."""
        self.behaviour = Behaviour()
        self.clock = Clock()
        self.changed = Signal()
        self.users: dict[str, User] = {}
        self.departments: dict[str, Department] = {}
        self.user_groups: dict[str, UserGroup] = {}
        self.chats: dict[str, Chat] = {}
        self.messages: dict[str, Message] = {}
        self.threads: dict[str, list[Message]] = {}
        self.uploads: dict[str, tuple[str, bytes]] = {}
        self.uuids: dict[str, Message] = {}
        self.sent: list[Message] = []
        """Every message that the bot ever sent."""
        self.unread: dict[str, Message] = {}
        """Those of them that no wait has returned yet."""
        self._direct: dict[User, Chat] = {}

    def user(
        self,
        name: str,
        *,
        open_id: str = "",
        departments: Iterable[Department] = (),
        outsider: bool = False,
        email: str = "",
        in_range: bool = True,
        is_bot: bool = False,
    ) -> User:
        tenant_key = "tenant_outside" if outsider else HOME_TENANT
        user = User(name, open_id or new_id("ou_"), tenant_key, list(departments), email, in_range, is_bot=is_bot)
        self.users[user.open_id] = user
        return user

    def department(self, name: str, parent: Department | None = None, *, in_range: bool = True) -> Department:
        department = Department(name, parent, in_range)
        self.departments[department.id] = department
        return department

    def user_group(self, name: str, members: Iterable[User], *, in_range: bool = True) -> UserGroup:
        group = UserGroup(name, list(members), in_range)
        self.user_groups[group.id] = group
        return group

    def group(
        self, name: str, members: Iterable[User], *, topic: bool = False, external: bool = False, has_bot: bool = True
    ) -> Chat:
        """A group that already exists, so no event is sent. An outsider among its members makes it external."""
        people = list(members)
        external = external or any(user.outsider for user in people)
        chat = Chat(name, "topic" if topic else "group", people, has_bot=has_bot, external=external)
        self.chats[chat.id] = chat
        return chat

    def direct(self, user: User) -> Chat:
        """The chat between this person and the bot."""
        if user not in self._direct:
            chat = Chat(user.name, "p2p", [user], external=user.outsider)
            self._direct[user] = self.chats[chat.id] = chat
        return self._direct[user]

    def has_scope(self, *any_of: str) -> bool:
        return not any_of or not self.scopes.isdisjoint(any_of)

    def need_scope(self, *any_of: str) -> None:
        if not self.has_scope(*any_of):
            raise Rejection(99991672, f"Access denied. One of the following scopes is required: [{', '.join(any_of)}].")

    def place(self, message: Message, reply_to: Message | None = None, *, in_thread: bool = False) -> None:
        """Put a new message in its chat. In a thread its parent is always the thread's root."""
        if reply_to is None:
            if message.chat.mode == "topic":
                self._start_thread(message)
        elif reply_to.thread_id or in_thread:
            if not reply_to.thread_id:
                self._start_thread(reply_to)
            message.thread_id = reply_to.thread_id
            message.parent = message.root = self.threads[message.thread_id][0]
            self.threads[message.thread_id].append(message)
        else:
            message.parent, message.root = reply_to, reply_to.root or reply_to
        self.messages[message.id] = message
        message.chat.messages.append(message)
        if message.sender is self.bot:
            self.sent.append(message)
            self.unread[message.id] = message
        self.changed.notify()

    def _start_thread(self, root: Message) -> None:
        root.thread_id = new_id("omt_")
        self.threads[root.thread_id] = [root]
