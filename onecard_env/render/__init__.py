"""A game as text, as a picture, or as an animated GIF."""

from ._gif import gif
from ._picture import _png as _png
from ._picture import card_image, image, picture
from ._text import text

__all__ = ["card_image", "gif", "image", "picture", "text"]
