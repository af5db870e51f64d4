"""Where was a game lost? Each choice in a record, compared with the best move."""

from ._choices import Choice
from ._review import Review, review

__all__ = ["Choice", "Review", "review"]
