"""Reading a folder of records: which games count, for whom, and against whom."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from onecard_env import Game, Record
from onecard_env._table.people import People, Person, is_stand_ins_move
from onecard_env.rules import Rules


class Sitting(NamedTuple):
    """One person's part in a game.

    It has the first `moves` of the record, which lead to `end`. Those are all moves, unless an
    agent made one for this person.
    """

    record: Record
    seat: int
    moves: int
    end: Game
    came_late: bool = False  # an agent had begun the game in this seat

    @property
    def counts(self) -> bool:
        """Whether it was finished, or abandoned by this person."""
        return not self.came_late and (self.end.is_over or self.end.current_player == self.seat)

    @property
    def win_share(self) -> float:
        return 1 / len(self.end.winners) if self.seat in self.end.winners else 0.0


class Group(NamedTuple):
    """One row of the results."""

    person: str
    against: tuple[str, ...]  # the agents in the other seats, and "people"
    rules: Rules
    person_id: str | None = None


def read_folder(folder: Path) -> tuple[dict[Group, list[Sitting]], dict[str, str]]:
    """Each person's games, and the files that are left out, with the reason."""
    paths = sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]"))
    if not paths:
        raise ValueError(f"{folder} is no folder with game records")
    records: dict[Path, Record] = {}
    left_out: dict[str, str] = {}
    for path in paths:
        try:
            records[path] = _record_of_people(path)
        except (OSError, ValueError) as error:
            left_out[path.name] = str(error).removeprefix(f"{path}: ")
    people = People((record, path) for path, record in records.items())
    for copy, original in _copies(records, people).items():
        left_out[copy.name] = f"the same players had this deal in {original.name}"
        del records[copy]

    groups: dict[Group, list[Sitting]] = {}
    for path, record in records.items():
        seated = people.seated(record, path)
        sittings = list(_sittings(record))
        if not sittings:
            left_out[path.name] = "it was dealt, but nobody began it"
        for sitting in sittings:
            person = seated[sitting.seat]
            group = Group(people.label(person), _opponents(sitting), record.rules, person.id)
            groups.setdefault(group, []).append(sitting)
    return groups, dict(sorted(left_out.items()))


def _record_of_people(path: Path) -> Record:
    record = Record.load(path)
    if not record.agents:
        raise ValueError("it does not say who played")
    if None not in record.agents:
        raise ValueError("no person played")
    with_bots = {each.seat for each in record.stand_ins or ()}
    free = {seat for seat, name in enumerate(record.names or ()) if not name}
    if free - with_bots and not record.actions:
        raise ValueError("not all players came")
    return record


def _copies(records: dict[Path, Record], people: People) -> dict[Path, Path]:
    """For each file that repeats a deal of the same players, the file that counts.

    That is the first by name, unless another holds the same game at a later time.
    """
    by_deal: dict[Any, list[Path]] = {}
    for path, record in records.items():
        seated: list[Person | None] = [*people.seated(record, path)]
        for stand_in in record.stand_ins or ():
            if stand_in.was_free:  # an earlier copy may lack the person who came late
                seated[stand_in.seat] = None
        by_deal.setdefault((record.rules, record.seed, record.agents, *seated), []).append(path)
    copies: dict[Path, Path] = {}
    for paths in by_deal.values():
        chosen = paths[0]
        for path in paths:
            if _is_later(records[path], records[chosen]):
                chosen = path
        copies |= {path: chosen for path in paths if path != chosen}
    return copies


def _is_later(record: Record, other: Record) -> bool:
    def progress(each: Record) -> tuple[int, int, int]:
        return len(each.actions), sum(each.hints or ()), sum(each.looked or ())

    goes_on = record.actions[: len(other.actions)] == other.actions
    return goes_on and progress(record) > progress(other)


def _sittings(record: Record) -> Iterator[Sitting]:
    """One for each person who saw their hand. To leave a bad hand untouched thus gains nothing."""
    game = record.game_after(0)
    own_movers = set()
    cut_short: dict[int, Sitting] = {}
    for moves, action in enumerate(record.actions):
        seat = game.current_player
        if not is_stand_ins_move(record, seat, moves):
            own_movers.add(seat)
        elif seat not in cut_short:
            came_late = any(s.was_free and s.covers(seat, moves) for s in record.stand_ins or ())
            cut_short[seat] = Sitting(record, seat, moves, game.copy(), came_late)
        game.step(action)
    for seat, agent in enumerate(record.agents or ()):
        has_looked = record.looked is None or record.looked[seat]
        took_a_hint = bool(record.hints and record.hints[seat])
        if agent is None and (has_looked or took_a_hint or seat in own_movers):
            yield cut_short.get(seat, Sitting(record, seat, len(record.actions), game))


def _opponents(sitting: Sitting) -> tuple[str, ...]:
    record = sitting.record
    stand_ins = [each for each in record.stand_ins or () if each.stop != each.start]
    others = {each.agent for each in stand_ins if each.seat != sitting.seat}
    for seat, agent in enumerate(record.agents or ()):
        stayed_free = record.people is not None and not record.people[seat] and agent is None
        if seat != sitting.seat and not stayed_free:
            others.add(agent or "people")
    return tuple(sorted(others))
