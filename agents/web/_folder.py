"""A server's folder: the games in it, and the people who played them."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path

from onecard_env._table.people import is_default_name, people_in


@dataclass
class Visitor:
    name: str  # empty until they give one
    series: str  # where they sat last


class Folder:
    """The same people play a *series* of games, each in the record ``<series>-<number>.json``."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.last_numbers: dict[str, int] = {}  # by series
        self.visitors: dict[str, Visitor] = {}  # by id
        self.records = 0
        for file in path.glob("*.json"):
            if game := re.fullmatch(r"([0-9a-f]+)-([1-9][0-9]*)", file.stem):
                self.records += 1
                self.last_numbers[game[1]] = max(self.last_numbers.get(game[1], 0), int(game[2]))
        last_files = {series: self.file(self.last_game(series)) for series in self.last_numbers}
        for series, file in sorted(last_files.items(), key=lambda each: each[1].stat().st_mtime):
            with contextlib.suppress(OSError, ValueError):  # its table says why when it is opened
                for person, name in people_in(file).items():
                    self.note_visit(person, name, series)

    def file(self, game: str) -> Path:
        return self.path / f"{game}.json"

    def last_game(self, series: str) -> str:
        return f"{series}-{self.last_numbers[series]}"

    def add_game(self, game: str) -> None:
        series, number = split_game(game)
        self.last_numbers[series] = number
        self.records += 1

    def note_visit(self, person: str, name: str, series: str) -> None:
        visitor = self.visitors.setdefault(person, Visitor("", series))
        visitor.series = series
        if not is_default_name(name):
            visitor.name = name


def split_game(game: str) -> tuple[str, int]:
    """The series and the number in a game's name."""
    series, _, number = game.partition("-")
    return series, int(number)
