"""Running one game or replay, and saving its log and record however it ends."""

import argparse
import contextlib
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .._state.seating import MAX_NAME
from .._support.files import check_output
from .._table.seats import Bot, check_names, distinct, seat_bots
from ..game import Game
from ..records import Record
from ..records import _format as record_format
from ._options import DEFAULT_LOG, check_seats
from ._screen import Screen
from ._turns import Log, Quit, Turns

_RECORD_START = rf'\s*\{{.*"format":\s*"{record_format.FORMAT}"'
_LOG_START = r"(One Card|UNO): players |The (input ended|game was)"


def play(options: argparse.Namespace) -> None:
    check_names(options.names or [])
    log_path = _log_path(options.log or DEFAULT_LOG)
    record_path = options.record and _record_path(options.record, log_path, options.overwrite)
    game = Game(options.rules, options.seed, record=record_path is not None)
    bots = seat_bots(game, options.bots or [], options.auto)
    people = {seat for seat, bot in enumerate(bots) if bot is None}
    screen = Screen()
    with _ending_early(screen, lambda _: None):
        names = _ask_names(screen, options.names or [], bots, options.auto)

    def save() -> None:
        if record_path is not None:
            agents = [bot.label if bot else None for bot in bots]
            Record.from_game(game, names, agents=agents, hints=turns.hints).save(record_path)

    if record_path is not None:  # another game may have taken the name meanwhile
        _record_path(record_path, log_path, options.overwrite)
    with _log_at(log_path) as log, _ending_early(screen, log), contextlib.ExitStack() as at_end:
        turns = Turns(game, names, people, screen, log, options)
        save()
        at_end.callback(save)
        turns.open(["" if bot is None else bot.label for bot in bots])
        moves = 0
        while not game.is_over:
            if moves == record_format.MAX_MOVES and record_path is not None:
                at_end.close()
                print(f"onecard: the record is full at {moves:,} moves", file=sys.stderr)
            turns.take_turn(bots[game.current_player])
            moves += 1


def replay(options: argparse.Namespace) -> None:
    record = Record.load(options.replay)
    given = options.names or []
    check_seats("--names", given, record.rules)
    check_names(given)
    saved = record.names or [""] * record.rules.players
    names = distinct([*given, *saved[len(given) :]])
    game = record.game_after(0)
    screen = Screen()
    log_path = _log_path(options.log or os.devnull, options.replay)
    with _log_at(log_path) as log, _ending_early(screen, log):
        turns = Turns(game, names, set(), screen, log, options)
        turns.open([""] * len(names))
        for action in record.actions:
            turns.show_move(action)
        if not game.is_over:
            words = "The record ends here, before the end of the game"
            log([words])
            screen.say(words)


def _record_path(path: str | Path, log: Path, may_replace: bool) -> Path:
    target = check_output(path, "a game record", _RECORD_START, [log])
    if target.exists() and target.stat().st_size and not may_replace:
        raise ValueError(f"{path} holds a game already: choose another name, or add --overwrite")
    return target


def _log_path(path: str, *others: str) -> Path:
    if os.path.exists(path) and not os.path.isfile(path):  # a device, such as /dev/stdout
        return Path(os.path.abspath(path))
    # The default name is also that of the classic program, whose logs begin in other ways.
    start = rf"(?!{_RECORD_START})" if path == DEFAULT_LOG else _LOG_START
    return check_output(path, "a game's log", start, others)


@contextlib.contextmanager
def _log_at(path: Path) -> Iterator[Log]:
    def write(lines: Iterable[str]) -> None:
        try:
            file.write("".join(f"{line}\n" for line in lines).encode())
        except OSError as error:
            raise OSError(f"cannot write the log {path}: {error.strerror}") from None

    with open(path, "wb", buffering=0) as file:
        yield write


@contextlib.contextmanager
def _ending_early(screen: Screen, log: Log) -> Iterator[None]:
    """Say in the log why a game is unfinished."""
    try:
        yield
    except Quit:
        words = "The game was left unfinished"
        log([words])
        screen.say(words)
    except EOFError:
        log(["The input ended before the game did"])
        raise ValueError("the input ended before the game did; --auto plays without any") from None
    except KeyboardInterrupt:
        log(["The game was interrupted"])
        raise


def _ask_names(
    screen: Screen, given: Sequence[str], bots: Sequence[Bot | None], is_demo: bool
) -> list[str]:
    """Ask for the names not given: of people, and in demo mode of everyone."""
    names = list(given)
    has_input = True
    for seat in range(len(given), len(bots)):
        name = ""
        try:
            if has_input and (is_demo or bots[seat] is None):
                name = _ask_name(screen, seat)
        except EOFError:
            if not is_demo:
                raise
            has_input = not screen.has_keyboard  # a terminal would wait again after Ctrl-D
        names.append(name)
    return distinct(names)


def _ask_name(screen: Screen, seat: int) -> str:
    while len(name := screen.ask(f"Player {seat + 1}, your name is:")) > MAX_NAME:
        screen.say(f"A name may have at most {MAX_NAME} characters.")
    return name
