"""The endpoints. Importing a module declares its own."""

from bot.simulator.api import app, cardkit, chats, contacts, drive, history, permissions, sending, tables, wiki

__all__ = ["app", "cardkit", "chats", "contacts", "drive", "history", "permissions", "sending", "tables", "wiki"]
