"""Who the people in a set of records are. Results count people, and not spellings of names."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from .._support.files import read_text
from .._support.text import printable, visible
from .._words.wording import seat_names
from ..records import Record
from ..records._format import MAX_BYTES, parse

_BROWSERS_FILE = re.compile(r"([0-9a-f]{16})-\d+")  # as records of version 2 were named


class Person(NamedTuple):
    """One with an id from the browser, or else one who is known only by name."""

    id: str | None
    name: str = ""


def is_default_name(name: str) -> bool:
    return bool(re.fullmatch(r"Player \d+", name))


def person_ids(record: Record, path: Path) -> tuple[str | None, ...]:
    """By seat. A record of version 2 has no ids, so they follow from the browser's file name."""
    if record.people is not None:
        return record.people
    series = _BROWSERS_FILE.match(path.stem)
    agents = record.agents or ()
    names = record.names or ()
    ids: list[str | None] = [None] * record.rules.players
    for seat, (agent, name) in enumerate(zip(agents, names, strict=False)):
        if series and name and agent is None:
            ids[seat] = series[1] if agents.count(None) == 1 else f"{series[1]}{seat:02x}"
    return tuple(ids)


def people_in(path: Path) -> dict[str, str]:
    """The names in a record's file, by id. This is quick, since it does not check the moves."""
    record = Record(**parse(read_text(path, MAX_BYTES)))
    seats = zip(person_ids(record, path), record.names or (), strict=False)
    return {person: name for person, name in seats if person}


def is_stand_ins_move(record: Record, seat: int, moves: int) -> bool:
    """Whether an agent played for the person in `seat` after so many moves."""
    return any(each.covers(seat, moves) for each in record.stand_ins or ())


class People:
    """The people of some records, each of which comes with its path."""

    def __init__(self, records: Iterable[tuple[Record, Path]]) -> None:
        records = list(records)
        self._stored_ids = {each for record, _ in records for each in record.people or ()} - {None}
        self._names: dict[Person, str] = {}
        for record, path in records:
            names = seat_names(record.rules, record.names)
            for person, name in zip(self.seated(record, path), names, strict=True):
                if person not in self._names or is_default_name(self._names[person]):
                    self._names[person] = name
        self._namesakes = Counter(map(visible, self._names.values()))

    def seated(self, record: Record, path: Path) -> list[Person]:
        """By seat. An id from a file's name counts only if that person has played on under it."""
        names = seat_names(record.rules, record.names)
        return [
            Person(each) if each in self._stored_ids else Person(None, visible(name))
            for each, name in zip(person_ids(record, path), names, strict=True)
        ]

    def label(self, person: Person) -> str:
        """The name, with the id if somebody else has that name too."""
        name = printable(self._names[person])
        has_namesake = self._namesakes[visible(self._names[person])] > 1
        return f"{name} #{person.id}" if has_namesake and person.id else name
