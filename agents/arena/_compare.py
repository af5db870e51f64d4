"""A run of the arena, from its arguments to its report."""

import contextlib
import itertools
import numbers
from collections.abc import Callable, Iterator
from typing import Any

from onecard_env._engine.settings import checked_rules
from onecard_env._support.validation import whole_number
from onecard_env.rules import OneCardRules, Rules

from ._entrants import Entrant, name_of, named
from ._executors import play_locally
from ._matches import Matches
from ._report import Report
from ._statistics import compared_pairs, report_of
from ._tally import Tally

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
) -> Report:
    """Seat each entrant at a table of `against`, or without it at a table of each other entrant.

    `entrants` is a list of anything that `make_agent` takes, or a dict of them by name. Each
    pairing plays `games` games, by default 100,000, rounded up to whole deals. With `precision`,
    play stops once every win rate and difference is known to ± that much, and `games` is only a
    cap. `workers` is by default all cores, and `ray` is the address of a Ray cluster; neither
    changes the results. An agent that raises or plays illegally gives an `AgentError`.
    """
    rules = checked_rules(OneCardRules() if rules is None else rules)
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    if workers is not None:
        workers = whole_number("workers", workers, 1, _MAX_WORKERS)
    if games is None:
        games = DEFAULT_GAMES if precision is None else _MAX_GAMES
    deals = max(2, -(-whole_number("games", games, 1, _MAX_GAMES) // rules.players))
    _check_precision(precision)
    matches = _matches(named(entrants), against, rules, seed)
    tally = Tally(rules.players, len(matches.pairings), compared_pairs(matches), precision)

    if ray is None:
        outcomes = play_locally(matches, deals, workers)
    else:
        from ._ray import play_on_ray

        outcomes = play_on_ray(matches, deals, workers, ray)
    try:
        with contextlib.closing(outcomes), _progress_bar(progress) as show:
            done = 0
            for played in outcomes:
                tally.add(played)
                if tally.is_precise:
                    break
                done += len(played.wins)
                show(
                    done * rules.players, max(done, min(deals, tally.deals_needed)) * rules.players
                )
    except KeyboardInterrupt:
        if tally.sums.deals < 2:
            raise
        raise Interrupted(report_of(matches, tally.sums, interrupted=True)) from None
    return report_of(matches, tally.sums)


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


def _matches(specs: dict[str, Any], against: Any, rules: Rules, seed: int) -> Matches:
    if against is None and len(specs) < 2:
        raise ValueError("name a second entrant, or an agent to play against")
    if isinstance(against, list | tuple):
        raise TypeError("against is one agent, which takes all the other seats")
    entrants = [Entrant(name, spec, rules) for name, spec in specs.items()]
    if against is None:
        pairings = [(a, b) for a, b in itertools.permutations(range(len(specs)), 2)]
    else:
        pairings = [(a, len(specs)) for a in range(len(specs))]
        entrants.append(Entrant(name_of(against), against, rules))
    return Matches(rules, seed, entrants, pairings)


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
