"""Chooses the skill for a message: trigger words, then a classifier."""
