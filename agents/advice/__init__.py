"""What should I play here? Each legal move with its estimated chance of winning."""

from ._estimates import Advice, advise
from ._position import describe_view

__all__ = ["Advice", "advise", "describe_view"]
