"""Answers from statutes and contracts, quoting the article."""
