"""Passes a message to a person or a group, in the asker's name."""
