"""Users' text, made safe to show."""

import re
import unicodedata

_BIDI_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
# Fillers and selectors, which show nothing although they are no format characters.
_BLANKS = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\ufe00-\ufe0f]")


def printable(text: str) -> str:
    """Spell out control characters, so that `text` stays on its line and stays text."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in _BIDI_CONTROLS
        else character
        for character in text
    )


def spreadsheet_text(words: str) -> str:
    """The words in a form that no spreadsheet takes for a formula."""
    text = printable(words)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def visible(text: str) -> str:
    """`text` without what cannot be seen, so that two names that look the same are equal."""
    normal = unicodedata.normalize("NFKC", text)
    shown = "".join(each for each in normal if unicodedata.category(each) != "Cf")
    return " ".join(_BLANKS.sub("", shown).split())
