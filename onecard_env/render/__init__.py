"""A game as text, as a picture, or as an animated GIF."""

from ._gif import gif
from ._picture import _png as _png
from ._picture import image, picture
from ._text import text

__all__ = ["gif", "image", "picture", "text"]
