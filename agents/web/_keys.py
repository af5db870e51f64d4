"""The secrets that a server hands out. All are signed with its folder's key, so they outlive the
server, and no record holds one."""

import hmac
import re
import secrets
from pathlib import Path

from onecard_env._support.files import write_atomically

KEY_FILE = ".key"
ID_DIGITS = 10  # of a new person. The ids that follow from a record of version 2 are longer.
_PROOF_DIGITS = 14
_LOOKALIKES = str.maketrans("oil", "011")


class NoSuchGame(Exception):
    """A link or an address leads nowhere."""


class Keys:
    """Three kinds of secret.

    - A person's *code* is their id and a proof of it. It leads to all their seats.
    - A *seat link* lets a page play one seat of one game. The page never shows it.
    - A *review link* only opens the review and the record of a finished game.
    """

    def __init__(self, folder: Path) -> None:
        self._key = (folder / KEY_FILE).read_bytes()

    @classmethod
    def create(cls, folder: Path) -> "Keys":
        """The folder's keys. It gets a key if it has none."""
        path = folder / KEY_FILE
        path.touch(0o600)
        if not path.stat().st_size:
            write_atomically(path, secrets.token_hex(32))
        return cls(folder)

    def signed(self, text: str) -> str:
        return hmac.digest(self._key, text.encode(errors="replace"), "sha256").hex()[:32]

    def code(self, person: str) -> str:
        digits = person + self._proof(person)
        return "-".join(re.findall(".{1,4}", digits))

    def new_code(self) -> str:
        return self.code(secrets.token_hex(ID_DIGITS // 2))

    def person_of(self, code: str) -> str:
        """The id in a code, as a person may type it."""
        digits = re.sub("[^0-9a-z]", "", code.lower()).translate(_LOOKALIKES)
        person = digits[:-_PROOF_DIGITS]
        if not (person and hmac.compare_digest(digits, person + self._proof(person))):
            raise ValueError("That is not a code from this server. Please check it.")
        return person

    def link(self, game: str, seat: int | str, purpose: str = "") -> str:
        return f"{game}-{seat}-{self.signed(f'{purpose}{game}-{seat}')}"

    def seat_of(self, link: str, purpose: str = "") -> tuple[str, int]:
        """The game and the seat of a link."""
        parts = re.fullmatch(r"([0-9a-f]+-[0-9]+)-([0-9]{1,2})-[0-9a-f]+", link)
        if not (parts and hmac.compare_digest(link, self.link(parts[1], parts[2], purpose))):
            raise NoSuchGame
        return parts[1], int(parts[2])

    def _proof(self, person: str) -> str:
        return self.signed(f"person {person}")[:_PROOF_DIGITS]
