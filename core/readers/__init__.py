"""Turns files into documents."""
