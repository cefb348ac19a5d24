"""Lets `python -m bot` stand for `larkwise`."""

from bot.cli import main

main(prog_name="larkwise")
