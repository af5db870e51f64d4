"""Judging every move of a record."""

import html
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

from loky import cpu_count

from onecard_env._kernel.machine.interrupts import run_cancellable
from onecard_env._players.registry import BundledName
from onecard_env._support.validation import suggestion, whole_number
from onecard_env._table.people import is_stand_ins_move
from onecard_env.records import Record
from onecard_env.view import View

from ..advice._playouts import MAX_DEALS, Playouts
from ._choices import SEARCH_SHARE, Choice, judge
from ._page import page

MAX_MOVES = 50_000
MIN_DEALS = 200
_BEST = BundledName("best")
_FINISHER = "bundled:heuristic"  # a network would take ten times as long over the later rounds
# By default a seat gets the work of about this many playouts, within limits on a choice's deals.
_BUDGET = {"onecard": 440_000, "uno": 260_000}  # a playout of UNO takes longer
_FEWEST_INFERRED_DEALS = 1_200
_MOST_DEALS = 8_000
_COST_OF_CHAINS = 4_600  # of starting those of one choice


class _Effort(NamedTuple):
    deals: int  # for each choice
    infers: bool


@dataclass(frozen=True, repr=False)
class Review:
    """The judged moves of a record. At the end of a notebook cell, it shows as a page."""

    record: Record
    seats: tuple[int, ...]  # those reviewed
    moves: tuple[Choice, ...]  # all of theirs, forced ones too
    deals: int  # for each choice, of the seat that got the fewest
    agent: str
    infers: bool = True  # whether the hidden hands were inferred from the choices, for all seats

    @property
    def choices(self) -> list[Choice]:
        """The moves that were not forced."""
        return [move for move in self.moves if move.options > 1]

    @property
    def mistakes(self) -> list[Choice]:
        return [move for move in self.moves if move.is_mistake]

    def to_html(self) -> str:
        """One self-contained page that steps through the game."""
        return page(self.record, self.seats, self.moves, self.agent)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="Game review" sandbox="allow-scripts" width="100%" height="820" '
            f'style="border: 0" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Review: {len(self.choices):,} choices, {len(self.mistakes):,} of them mistakes>"


def review(
    record: Record,
    *,
    seat: int | str | None = None,
    deals: int | None = None,
    agent: Any = _BEST,
    opponents: Any = _BEST,
    seed: int = 0,
    workers: int | None = None,
) -> Review:
    """Judge the moves of one seat, given by number or name, or by default of all seats.

    Each move is judged from its player's view, as in `advise`, with one agent as `opponents` or
    None for no inference. `deals` sets the precision for each choice; by default, a seat with
    few choices gets more, and one with very many no inference. After the round in play, "heuristic"
    plays a game out. A seat's result depends neither on `workers` nor on the other seats reviewed.
    """
    return Reviewer(record, seat, deals, agent, opponents, seed, workers).run()


class Reviewer:
    """Checks everything first, so that a command can refuse a record before any long work."""

    def __init__(
        self,
        record: Record,
        seat: int | str | None,
        deals: int | None,
        agent: Any,
        opponents: Any,
        seed: int,
        workers: int | None,
    ) -> None:
        if not isinstance(record, Record):
            raise TypeError(
                f"a review is made from a Record, not from a {type(record).__name__}; "
                "see Record.from_game and Record.load"
            )
        if len(record.actions) > MAX_MOVES:
            raise ValueError(
                f"a review takes at most {MAX_MOVES:,} moves, not {len(record.actions):,}"
            )
        self._record = record
        self._seats = _seats(record, seat)
        self._deals = deals if deals is None else whole_number("deals", deals, MIN_DEALS, MAX_DEALS)
        self._seed = whole_number("seed", seed, 0, 2**64 - 1)
        self._workers = whole_number(
            "workers", cpu_count() if workers is None else workers, 1, 1024
        )
        self._infers = opponents is not None
        self._playouts = Playouts(
            record.rules, record.game_after(0).round, agent, opponents, _FINISHER
        )

    def run(self, report: Callable[[float], object] = lambda share: None) -> Review:
        """`report` is told the share of the moves that are done."""
        turns = list(self._turns())
        efforts = {seat: self._effort(seat, turns) for seat in self._seats}

        def work(view: View, action: int, move: int) -> Choice:
            deals, infers = efforts[view.seat]
            return judge(view, action, move, self._playouts, deals, self._seed, infers)

        # The first runs here: it may have to compile, and only this thread hears Ctrl-C then.
        moves = [work(*turn) for turn in turns[:1]]
        pool = ThreadPoolExecutor(self._workers)
        stop = threading.Event()
        try:
            for move in pool.map(lambda turn: run_cancellable(stop, work, *turn), turns[1:]):
                moves.append(move)
                report(len(moves) / len(turns))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
        deals = min(effort.deals for effort in efforts.values())
        infers = all(effort.infers for effort in efforts.values())
        return Review(self._record, self._seats, tuple(moves), deals, self._playouts.label, infers)

    def _effort(self, seat: int, turns: list[tuple[View, int, int]]) -> _Effort:
        if self._deals:
            return _Effort(self._deals, self._infers)
        counts = (len(view.legal_actions()) for view, _, _ in turns if view.seat == seat)
        deals, has_time = _default_effort(self._record.rules.game, [n for n in counts if n > 1])
        return _Effort(deals, self._infers and has_time)

    def _turns(self) -> Iterator[tuple[View, int, int]]:
        """The view, the action and the number of each move to judge."""
        game = self._record.game_after(0)
        for made, action in enumerate(self._record.actions):
            seat = game.current_player
            if seat in self._seats and not is_stand_ins_move(self._record, seat, made):
                yield game.view(), action, made + 1
            game.step(action)


def _seats(record: Record, seat: int | str | None) -> tuple[int, ...]:
    if seat is None:
        return tuple(range(record.rules.players))
    if not isinstance(seat, str):
        return (whole_number("seat", seat, 0, record.rules.players - 1),)
    names = [name.strip() for name in record.names or ()]
    for spelling in (str.strip, lambda name: name.strip().casefold()):
        if found := [index for index, name in enumerate(names) if spelling(name) == spelling(seat)]:
            return tuple(found)
    hint = suggestion(seat, names) if any(names) else "it has no names, so give a number from 0"
    raise ValueError(f"the record has no player {seat!r}; {hint}")


def _default_effort(game: str, options: list[int]) -> tuple[int, bool]:
    """The deals for a choice, and whether there is time to infer hands.

    `options` has the number of legal actions at each choice.
    """
    # The first set plays every option. The second set and the dealing cost about 2 more.
    cost_per_deal = max(sum(count / SEARCH_SHARE + 2 for count in options), 1)
    budget = _BUDGET[game]
    chains = _COST_OF_CHAINS * len(options)
    infers = chains + _FEWEST_INFERRED_DEALS * cost_per_deal <= 2 * budget
    for_deals = budget - chains if infers else budget
    deals = int(round(for_deals / cost_per_deal, -2))
    fewest = _FEWEST_INFERRED_DEALS if infers else MIN_DEALS
    return min(max(deals, fewest), _MOST_DEALS), infers
