"""A run of the arena, from its arguments to its report."""

import contextlib
import numbers
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from onecard_env._play.advantage import DEFAULT_PLAYOUTS, MAX_PLAYOUTS, check_opponent
from onecard_env._state.settings import checked_rules
from onecard_env._support.validation import boolean, choice, whole_number
from onecard_env.rules import OneCardRules, Rules

from . import _pairings, _tournament
from ._activity import exit_as_fault, watching
from ._entrants import name_of, named
from ._executors import Outcomes, play_locally, usable_cores
from ._hint import Hint
from ._isolation import LoadFailure
from ._matches import Matches
from ._referee import Ledger
from ._report import Report
from ._settings import DEFAULT_MEMORY_LIMIT, Settings, number_within
from ._standings import Standings

DEFAULT_GAMES = 100_000
_MAX_GAMES = 10**12
_MAX_WORKERS = 100_000
_FINEST_PRECISION = 1e-5


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `compare`. `report` covers the deals finished by then."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report


def compare(
    entrants: Any,
    against: Any = None,
    *,
    rules: Rules | None = None,
    games: int | None = None,
    precision: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
    tournament: bool = False,
    until_clear: bool = False,
    move_time: float | None = None,
    on_fault: str = "stop",
    memory_limit: float | None = None,
    estimator: str = "plain",
    playouts: int | None = None,
) -> Report:
    """Play the entrants on the same deals, and report their win rates with 95% intervals.

    `entrants` is a list of anything that `make_agent` takes, or a dict of them by name. Each sits
    at a table of `against`, or without it at a table of each other entrant. With `tournament`,
    different entrants share each table.

    Each pairing, or each entrant of a tournament, plays `games` games: by default 100,000, rounded
    up to whole deals. Play stops earlier once every win rate and difference is known to within
    ±`precision`, or with `until_clear` once every difference is clear of zero.

    An agent that raises or plays illegally gives an `AgentError`, and so does a decision that
    takes more than `move_time` seconds. With ``on_fault="forfeit"`` it loses that game instead.
    Either option puts each Python agent in a process of its own, with `memory_limit` GiB.

    ``estimator="advantage"`` takes most of the luck out of the win rates, by `playouts` of the
    opponent, which must be compiled.

    `workers` is by default all cores, and `ray` is the address of a Ray cluster. Neither changes
    the results.
    """
    rules = checked_rules(OneCardRules() if rules is None else rules)
    settings = Settings(
        rules,
        whole_number("seed", seed, 0, 2**64 - 1),
        _checked_playouts(estimator, playouts),
        *_checked_limits(move_time, on_fault, memory_limit),
    )
    if workers is not None:
        workers = whole_number("workers", workers, 1, _MAX_WORKERS)
    if games is None:
        games = DEFAULT_GAMES if precision is None else _MAX_GAMES
    deals = max(2, -(-whole_number("games", games, 1, _MAX_GAMES) // rules.players))
    _check_precision(precision)
    matches = _matches(settings, named(entrants), against, boolean("tournament", tournament))
    standings = Standings(matches, precision, boolean("until_clear", until_clear))
    try:
        with _hosting(matches, usable_cores(workers)):
            standings.note(_load(matches))
            if standings.has_players:
                outcomes = _outcomes(matches, deals, workers, ray, standings.withdrawn)
                with contextlib.closing(outcomes), _progress_bar(progress) as show:
                    _count(outcomes, matches, standings, deals, show)
    except KeyboardInterrupt:
        if standings.deals < 2:
            raise
        raise Interrupted(standings.report(interrupted=True)) from None
    return standings.report()


def _check_precision(precision: Any) -> None:
    if precision is None:
        return
    if not isinstance(precision, numbers.Real):
        raise TypeError(f"precision must be a number, not {precision!r}")
    if not _FINEST_PRECISION <= float(precision) < 0.5:
        raise ValueError(
            f"precision must be at least {_FINEST_PRECISION:.5f} and below 0.5, not {precision}; "
            "0.002 means ±0.2 points of win rate"
        )


def _checked_playouts(estimator: Any, playouts: Any) -> int | None:
    if choice("estimator", estimator, ("plain", "advantage")) == "plain":
        if playouts is not None:
            raise ValueError("playouts are a setting of the estimator 'advantage', so choose that")
        return None
    chosen = DEFAULT_PLAYOUTS if playouts is None else playouts
    return whole_number("playouts", chosen, 1, MAX_PLAYOUTS)


def _checked_limits(move_time: Any, on_fault: Any, memory: Any) -> tuple[Any, bool, float]:
    forfeits = choice("action on a fault", on_fault, ("stop", "forfeit")) == "forfeit"
    if move_time is not None:
        move_time = number_within("the move time", move_time, 0.001, 86_400, "seconds")
    if memory is None:
        return move_time, forfeits, DEFAULT_MEMORY_LIMIT
    if move_time is None and not forfeits:
        raise ValueError(
            "a memory limit holds only for isolated agents: add a move time or forfeits"
        )
    return move_time, forfeits, number_within("the memory limit", memory, 0.05, 4096, "GiB")


def _matches(settings: Settings, specs: dict[str, Any], against: Any, tournament: bool) -> Matches:
    most = (_tournament if tournament else _pairings).MAX_ENTRANTS
    if not 1 <= len(specs) <= most:
        way_out = "" if tournament else f"; a tournament takes up to {_tournament.MAX_ENTRANTS}"
        raise ValueError(f"a run takes from 1 to {most} entrants, not {len(specs):,}{way_out}")
    if tournament and against is not None:
        raise ValueError("a tournament has no one opponent: make that agent an entrant")
    if tournament and settings.playouts is not None:
        raise ValueError(
            "the advantage estimator needs one compiled opponent in all the other seats, "
            "which a tournament does not have"
        )
    if against is None and len(specs) < 2:
        or_opponent = "" if tournament else ", or an agent to play against"
        raise ValueError(f"name a second entrant{or_opponent}")
    if isinstance(against, list | tuple):
        raise TypeError("against is one agent, which takes all the other seats")
    if against is not None:
        return _pairings.Against(settings, [*specs.items(), (name_of(against), against)])
    kind = _tournament.Tournament if tournament else _pairings.RoundRobin
    return kind(settings, list(specs.items()))


@contextlib.contextmanager
def _hosting(matches: Matches, cores: int) -> Iterator[None]:
    """Keep watch over the users' agents, and end their processes afterwards."""
    with contextlib.ExitStack() as stack:
        if any(entrant.is_users for entrant in matches.entrants):
            stack.enter_context(watching())
            stack.enter_context(exit_as_fault())
        if len(matches.isolated) > 1 and cores > 1:
            matches.ask_map = stack.enter_context(ThreadPoolExecutor(cores)).map
        stack.callback(matches.close)
        yield


def _load(matches: Matches) -> dict[int, Ledger]:
    """Load every agent. Under forfeits, those that fail get a ledger that says why."""

    def load(number: int) -> Ledger:
        try:
            matches.entrants[number].load()
        except (OSError, TypeError, ValueError) as error:
            if not matches.settings.forfeits or isinstance(error, ChildProcessError):
                raise
            return Ledger(
                load_failure=error.reason if isinstance(error, LoadFailure) else str(error)
            )
        return Ledger()

    isolated = sorted(matches.isolated)
    ledgers = {at: load(at) for at in range(len(matches.entrants)) if at not in isolated}
    if matches.settings.playouts is not None:
        _check_opponents(matches, {at for at, ledger in ledgers.items() if ledger.withdrawal})
    return ledgers | dict(zip(isolated, matches.ask_map(load, isolated), strict=True))


def _check_opponents(matches: Matches, withdrawn: set[int]) -> None:
    for number in sorted({at for _, at in matches.columns if at is not None} - withdrawn):
        opponent = matches.entrants[number]
        try:
            if number in matches.isolated:
                raise ValueError("a move time or forfeits put it in a process of its own")
            check_opponent(opponent.compiled or opponent.fresh(0), matches.rules)
        except ValueError as error:
            raise ValueError(
                f"the advantage estimator cannot play out the opponent {opponent.name}: {error}"
            ) from None


def _outcomes(
    matches: Matches, deals: int, workers: int | None, ray: str | None, withdrawn: set[int]
) -> Outcomes:
    if ray is None:
        return play_locally(matches, deals, workers, withdrawn)
    from ._ray import play_on_ray

    return play_on_ray(matches, deals, workers, withdrawn, ray)


def _count(
    outcomes: Outcomes,
    matches: Matches,
    standings: Standings,
    deals: int,
    show: Callable[[int, float], None],
) -> None:
    done, players, hint = 0, matches.rules.players, Hint(matches)
    for played in outcomes:
        hint.note(played)
        if standings.add(played):
            break
        done += played.means.shape[1]
        show(done * players, max(done, min(deals, standings.deals_needed)) * players)
    hint.give()


@contextlib.contextmanager
def _progress_bar(visible: bool) -> Iterator[Callable[[int, float], None]]:
    """Yields ``show(games done, games in all)``."""
    if not visible:
        yield lambda _done, _total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), "{task.completed:,} games", TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
