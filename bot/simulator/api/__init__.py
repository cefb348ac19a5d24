"""The endpoints. Importing a module declares its own."""

from bot.simulator.api import app, cardkit, chats, contacts, history, sending

__all__ = ["app", "cardkit", "chats", "contacts", "history", "sending"]
