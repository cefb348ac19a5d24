"""What people said of the answers, and what search learns from it."""

from core.feedback.ledger import Feedback
from core.feedback.records import Answer

__all__ = ["Answer", "Feedback"]
