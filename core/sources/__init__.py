"""Where documents come from, and keeping the store in step with them."""

from core.sources.catalog import SourceState
from core.sources.connector import Source
from core.sources.engine import Report
from core.sources.service import Sources

__all__ = ["Report", "Source", "SourceState", "Sources"]
