"""Standard input and output: colour in a terminal, plain text anywhere else."""

import contextlib
import io
import os
import re
import shutil
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from ..cards import COLOURS, KINDS, RANKS, SUITS

_MAX_LINE = 4096  # characters; the rest of a longer line is dropped
_CLEAR = "\x1b[H\x1b[2J\x1b[3J"  # home, erase the screen, erase the scrollback

CARD_STYLES = {
    **dict.fromkeys(("spade", "club"), "black on bright_white"),
    **dict.fromkeys(("heart", "diamond"), "red3 on bright_white"),
    "red": "bright_white on red3",
    "yellow": "black on gold1",
    "green": "bright_white on green4",
    "blue": "bright_white on dodger_blue3",
    "wild": "bright_white on purple4",
}
_CARD = (
    rf"-(?:(?P<suit>{'|'.join(SUITS)}) (?:{'|'.join(RANKS)})"
    rf"|(?P<colour>{'|'.join(COLOURS)}) (?:{'|'.join(KINDS)})|wild(?: draw four)?)\b"
)


class Screen:
    def __init__(self) -> None:
        if isinstance(sys.stdin, io.TextIOWrapper):
            with contextlib.suppress(io.UnsupportedOperation):  # an earlier game has read from it
                sys.stdin.reconfigure(encoding="utf-8", errors="replace", newline="\n")
        self._after_cr = False
        self.names: Sequence[str] = ()  # of the players, in which nothing is a card
        self.is_terminal = sys.stdout.isatty()
        self.has_keyboard = sys.stdin is not None and sys.stdin.isatty()
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        self._console = Console(force_terminal=True) if self.is_terminal and not is_plain else None

    @property
    def is_styled(self) -> bool:
        return self._console is not None

    @property
    def width(self) -> int:
        return max(shutil.get_terminal_size().columns, 40) if self.is_terminal else 100

    def say(self, line: str | Text = "") -> None:
        """Print a line, which is never read as markup. Cards in a string get their colours."""
        if self._console is None:
            sys.stdout.write(f"{line}\n")
            return
        if isinstance(line, str):
            line = self._with_cards_coloured(line)
            line.highlight_regex(r"^.* WINS!$|^Round [\d,]+\b.*|^Final scores:$", "bold")
        self._console.print(line, soft_wrap=True)

    def _with_cards_coloured(self, words: str) -> Text:
        line = Text(words)
        names = [re.escape(name) for name in self.names if re.search(_CARD, name)]
        for match in re.finditer("|".join([*names, f"(?P<card>{_CARD})"]), line.plain):
            if match["card"]:
                line.stylize(CARD_STYLES[match["suit"] or match["colour"] or "wild"], *match.span())
        return line

    def ask(self, prompt: str) -> str:
        """The next line of input, stripped. Raises EOFError at its end."""
        line = ""
        try:
            sys.stdout.write(prompt + " ")
            sys.stdout.flush()
            line = "" if sys.stdin is None else self._read_line()
        finally:
            if not (self.is_terminal and self.has_keyboard and line.endswith("\n")):
                sys.stdout.write("\n")  # no Enter was echoed
        if not line:
            raise EOFError
        return line.removeprefix("\ufeff").strip()

    def _read_line(self) -> str:
        """Up to LF, CRLF or CR. Python's own reader would wait for the character after a CR."""
        line = ""
        while character := sys.stdin.read(1):
            follows_cr = self._after_cr
            self._after_cr = character == "\r"
            if character == "\n" and follows_cr:
                continue
            if character in "\r\n":
                return line + "\n"
            if len(line) < _MAX_LINE:
                line += character
        return line

    def clear(self) -> None:
        """Put what was shown out of sight; without escape codes, by scrolling it away."""
        sys.stdout.write(_CLEAR if self.is_styled else "\n" * shutil.get_terminal_size().lines)
