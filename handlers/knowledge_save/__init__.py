"""Keeps notes, files and links, lists them and forgets them."""
