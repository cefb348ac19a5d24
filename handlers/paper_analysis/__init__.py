"""Reads a research paper, and answers questions about it."""
