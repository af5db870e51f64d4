"""A game as text, as a picture, or as an animated GIF."""

from ._text import text

__all__ = ["text"]
