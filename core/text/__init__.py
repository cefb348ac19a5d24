"""One text analysis for the index, the query and the router."""

from core.text.forms import normalise
from core.text.splitting import sentences
from core.text.tokens import words

__all__ = ["normalise", "sentences", "words"]
