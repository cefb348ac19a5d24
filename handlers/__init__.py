"""Skills, and the small interface they are written against."""

from handlers.hooks import Claim, action, command, task
from handlers.message import Attachment, Attachments, Conversation, Message, Payload, Person, Progress, Quote
from handlers.reply import Block, Button, Buttons, Fold, Later, Link, Markdown, Outcome, Reply, Rule, Text

__all__ = [
    "Attachment",
    "Attachments",
    "Block",
    "Button",
    "Buttons",
    "Claim",
    "Conversation",
    "Fold",
    "Later",
    "Link",
    "Markdown",
    "Message",
    "Outcome",
    "Payload",
    "Person",
    "Progress",
    "Quote",
    "Reply",
    "Rule",
    "Text",
    "action",
    "command",
    "task",
]
