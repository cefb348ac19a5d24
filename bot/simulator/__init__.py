"""A local Feishu for the demo, the tests and the benchmarks. It shares no code with the bot, so that it checks it."""

from bot.simulator.behaviour import Behaviour
from bot.simulator.model import Chat, Department, Message, User, UserGroup
from bot.simulator.pages import Page, Space
from bot.simulator.server import Simulator

__all__ = ["Behaviour", "Chat", "Department", "Message", "Page", "Simulator", "Space", "User", "UserGroup"]
