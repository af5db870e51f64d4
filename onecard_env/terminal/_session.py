"""Running one game or replay, and saving its log and record however it ends."""

import argparse
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Iterator

from .._support.files import why_unwritable
from ..game import Game
from ..records import Record
from ..records import _format as record_format
from ._log import Log
from ._options import DEFAULT_LOG, check_seats
from ._prompt import Quit
from ._screen import Screen
from ._seats import ask_names, check_names, distinct, recorded_names, seat_bots
from ._turns import Turns


def play(options: argparse.Namespace) -> None:
    log_path, record_path = options.log or DEFAULT_LOG, options.record
    check_names(options.names or [])
    if record_path is not None:
        _check_apart(log_path, record_path)
        if reason := why_unwritable(record_path):
            raise OSError(f"cannot write the record {record_path}: {reason}")
    game = Game(options.rules, options.seed, record=record_path is not None)
    bots = seat_bots(game, options.bots or [], options.auto)
    people = {seat for seat, bot in enumerate(bots) if bot is None}
    screen = Screen()

    with contextlib.closing(Log(log_path)) as log, _early_ends(screen, log):
        names = ask_names(screen, options.names or [], bots, options.auto)
        turns = Turns(
            game, names, people, screen, log, show_hands=options.show_hands, delay=options.delay
        )
        moves = 0
        try:
            turns.open(["" if bot is None else bot.label for bot in bots])
            while not game.is_over:
                if moves == record_format.MAX_MOVES and record_path is not None:
                    Record.from_game(game, recorded_names(names, bots)).save(record_path)
                    print(f"onecard: the record is full at {moves:,} moves", file=sys.stderr)
                    record_path = None
                turns.take_turn(bots[game.current_player])
                moves += 1
        finally:
            if record_path is not None:
                Record.from_game(game, recorded_names(names, bots)).save(record_path)


def replay(options: argparse.Namespace) -> None:
    record = Record.load(options.replay)
    given = options.names or []
    check_seats("--names", given, record.rules)
    check_names(given)
    if options.log is not None:
        _check_apart(options.log, options.replay)
    saved = record.names or [""] * record.rules.players
    names = distinct([*given, *saved[len(given) :]])
    game, screen = record.game_after(0), Screen()

    with contextlib.closing(Log(options.log)) as log, _early_ends(screen, log):
        turns = Turns(
            game, names, set(), screen, log, show_hands=options.show_hands, delay=options.delay
        )
        turns.open([""] * len(names))
        for action in record.actions:
            turns.show_move(action)
        if not game.is_over:
            log.write([words := "The record ends here, before the end of the game"])
            screen.say(words)


@contextlib.contextmanager
def _early_ends(screen: Screen, log: Log) -> Iterator[None]:
    """Turn `quit` and the end of input into messages, and treat SIGTERM and SIGHUP like Ctrl-C."""
    handlers = {}
    if threading.current_thread() is threading.main_thread():
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number is not None and signal.getsignal(number) == signal.SIG_DFL:
                handlers[number] = signal.signal(number, signal.default_int_handler)
    try:
        yield
    except Quit:
        log.write([words := "The game was left unfinished"])
        screen.say(words)
    except EOFError:
        log.write(["The input ended before the game did"])
        raise ValueError("the input ended before the game did; --auto plays without any") from None
    except KeyboardInterrupt:
        log.write(["The game was interrupted"])
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _check_apart(log: str, record: str) -> None:
    is_same = os.path.realpath(log) == os.path.realpath(record)
    with contextlib.suppress(OSError):
        is_same = is_same or os.path.samefile(log, record)
    if is_same:
        raise ValueError(f"{record} cannot be both the log and the record")
