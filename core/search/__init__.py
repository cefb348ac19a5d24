"""Hybrid search: keywords and vectors find candidate passages, and a learned ranker orders them."""

from core.search.model import Model
from core.search.results import Hit, Result
from core.search.searcher import Searcher

__all__ = ["Hit", "Model", "Result", "Searcher"]
