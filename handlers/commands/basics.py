"""/help, /whoami and /new."""

from handlers import Block, Conversation, Message, Reply, Text, command
from handlers.hooks import COMMANDS
from handlers.skills import MODE, Skills


@command("help", "帮助", "basics.help")
async def show_help(message: Message, conversation: Conversation, skills: Skills) -> Reply:
    language = message.language
    sections = {
        "basics.help_skills": [
            message.say("basics.help_skill_line", title=skill.title(language), description=skill.description(language))
            for skill in skills.visible(conversation.get(MODE, ""))
        ],
        "basics.help_commands": _command_lines(message, admin=False),
        "basics.help_admin": _command_lines(message, admin=True) if message.is_admin else [],
    }
    blocks: list[Block] = []
    for heading, lines in sections.items():
        if lines:
            blocks += [Text(message.say(heading), "bold"), Text("\n".join(lines))]
    return Reply(tuple(blocks), message.say("basics.help_title"))


def _command_lines(message: Message, admin: bool) -> list[str]:
    return [
        message.say("basics.help_command_line", name=name, alias=entry.alias, help=message.say(entry.help))
        for name, entry in sorted(COMMANDS.items())
        if entry.admin == admin
    ]


@command("whoami", "我是谁", "basics.whoami")
async def whoami(message: Message) -> Reply:
    role = message.say("basics.role_admin" if message.is_admin else "basics.role_member")
    return Reply.of(message.say("basics.whoami_reply", user=message.asker.user_id, role=role, chat=message.chat_id))


@command("new", "新话题", "basics.new")
async def start_afresh(message: Message, conversation: Conversation) -> Reply:
    await conversation.forget()
    return Reply.of(message.say("basics.new_reply"))
