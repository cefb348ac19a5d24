"""One text analysis for the index, the query and the router."""

from core.text.asking import is_question
from core.text.forms import normalise
from core.text.splitting import sentences
from core.text.tokens import words

__all__ = ["is_question", "normalise", "sentences", "words"]
