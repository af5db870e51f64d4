"""What a record says about who held each seat, and the checks of that."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._support.validation import boolean, whole_number
from ..rules import Rules
from .positions import as_list, one_per_seat

MAX_NAME = 200
_MAX_COUNT = 2**31


class StandIn(NamedTuple):
    """An agent that played a person's seat for a while. `start` and `stop` count all moves made."""

    seat: int
    agent: str
    start: int
    stop: int | None  # None while it has the seat
    was_free: bool  # nobody had taken the seat yet

    def covers(self, seat: int, moves: int) -> bool:
        """Whether it had `seat` after so many moves."""
        return (
            seat == self.seat and self.start <= moves and (self.stop is None or moves < self.stop)
        )


def _checked_name(name: Any) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a name must be text, not {name!r}")
    if len(name) > MAX_NAME:
        raise ValueError(f"a name may have at most {MAX_NAME} characters, not {len(name):,}")
    return name


def _names(names: Iterable[str], rules: Rules) -> tuple[str, ...]:
    return tuple(map(_checked_name, one_per_seat("names", names, rules)))


def _agents(agents: Iterable[str | None], rules: Rules) -> tuple[str | None, ...]:
    listed = one_per_seat("agents", agents, rules)
    return tuple(None if agent in (None, "") else _checked_name(agent) for agent in listed)


def _hints(hints: Iterable[int], rules: Rules) -> tuple[int, ...]:
    counts = one_per_seat("hints", hints, rules)
    return tuple(whole_number("a count of hints", count, 0, _MAX_COUNT) for count in counts)


def _people(people: Iterable[str | None], rules: Rules) -> tuple[str | None, ...]:
    listed = one_per_seat("people", people, rules)
    for person in listed:
        if person is not None and not re.fullmatch("[0-9a-f]{1,32}", _checked_name(person)):
            raise ValueError(f"a person's id has up to 32 hexadecimal digits, unlike {person!r}")
    return tuple(listed)


def _looked(looked: Iterable[bool], rules: Rules) -> tuple[bool, ...]:
    return tuple(boolean("each", each) for each in one_per_seat("looked", looked, rules))


def _stand_in(fields: Any, rules: Rules) -> StandIn:
    if not isinstance(fields, dict) or fields.keys() != set(StandIn._fields):
        raise ValueError(f"each must be an object with {', '.join(StandIn._fields)}")
    start = whole_number("start", fields["start"], 0, _MAX_COUNT)
    stop = fields["stop"]
    return StandIn(
        seat=whole_number("seat", fields["seat"], 0, rules.players - 1),
        agent=_checked_name(fields["agent"]),
        start=start,
        stop=None if stop is None else whole_number("stop", stop, start, _MAX_COUNT),
        was_free=boolean("was_free", fields["was_free"]),
    )


def _stand_ins(stand_ins: Iterable[Any], rules: Rules) -> tuple[StandIn, ...]:
    return tuple(_stand_in(fields, rules) for fields in as_list("stand_ins", stand_ins))


_CHECKS: dict[str, Callable[[Any, Rules], Any]] = {
    "names": _names,
    "agents": _agents,
    "hints": _hints,
    "people": _people,
    "looked": _looked,
    "stand_ins": _stand_ins,
}
SEATING = tuple(_CHECKS)  # these are optional keys of the file, and fields of a `Record`


def checked_seating(key: str, value: Any, rules: Rules) -> Any:
    return None if value is None else _CHECKS[key](value, rules)
