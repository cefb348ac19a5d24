"""Why the bot is silent, or cannot read a page."""
