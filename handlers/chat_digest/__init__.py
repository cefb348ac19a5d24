"""Sums up what was said in a chat."""
