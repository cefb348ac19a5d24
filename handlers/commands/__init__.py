"""Chat commands that belong to no skill. Every module here is loaded."""
