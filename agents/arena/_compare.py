"""A run of the arena, from its arguments to its report."""

import contextlib
import dataclasses
import functools
import math
import numbers
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import loky
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

from onecard_env._inference.estimator import DEFAULT_PLAYOUTS, MAX_PLAYOUTS
from onecard_env._inference.models import model_of, require_short_game
from onecard_env._players.pool import Pool, agents_of
from onecard_env._players.spec import agent_label
from onecard_env._state.settings import checked_rules
from onecard_env._support.text import printable
from onecard_env._support.validation import boolean, choice, whole_number
from onecard_env.rules import OneCardRules, Rules

from ._exploitability import response_matches, with_bound
from ._output.report import Report
from ._playing.entrants import Entrant, named
from ._playing.formats import Against, AgainstPool, RoundRobin, Tournament
from ._playing.matches import Matches
from ._playing.referee import ArenaSettings
from ._statistics.standings import Standings
from ._workers.worker_pool import PlayedTasks, WorkerPool

DEFAULT_GAMES = 100_000
_DEFAULT_MEMORY_LIMIT = 2.0
_MAX_ENTRANTS = 32
_MAX_IN_TOURNAMENT = 256
_MAX_GAMES = 10**12
_MAX_WORKERS = 100_000


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `compare`. `report` covers the deals finished by then."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report


@dataclasses.dataclass
class NamedPool:
    """A pool whose members are not loaded yet, so that each file can run in its own worker."""

    weights: dict[str, float]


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
    exploitability: int | None = None,
) -> Report:
    """Play the entrants on the same deals, and report their win rates with 95% intervals.

    `entrants` is a list of anything that `make_agent` takes, or a dict of them by name. Each sits
    at a table of `against`, an agent or a `Pool`, or without it at a table of each other
    entrant. With `tournament`, different entrants share each table.

    Each pairing, or each entrant of a tournament, plays `games` games: by default 100,000, rounded
    up to whole deals. Play stops earlier once every win rate and difference is known to within
    ±`precision`, or with `until_clear` once every difference is clear of zero.

    An agent that raises or plays illegally gives an `AgentError`, and so does a decision that
    takes more than `move_time` seconds. With ``on_fault="forfeit"`` it loses that game instead.
    Either option holds each Python agent to `memory_limit` GiB, by default 2.

    ``estimator="advantage"`` takes most of the luck out of the win rates, by `playouts` of the
    opponent, which must be compiled or a batched policy.

    With `exploitability`, each entrant then plays so many games against a local best response.

    `workers` is by default all cores, and `ray` is the address of a Ray cluster. Neither changes
    the results.
    """
    rules = checked_rules(OneCardRules() if rules is None else rules)
    settings = ArenaSettings(
        rules,
        whole_number("seed", seed, 0, 2**64 - 1),
        _checked_playouts(estimator, playouts),
        *_checked_limits(move_time, on_fault, memory_limit),
    )
    if workers is not None:
        workers = whole_number("workers", workers, 1, _MAX_WORKERS)
    if games is None:
        games = DEFAULT_GAMES if precision is None else _MAX_GAMES
    deals = _deals_for("games", games, rules)
    if precision is not None:
        _number_within("precision", precision, 1e-5, 0.499, "(0.002 means ±0.2 points of win rate)")
    specs = named(entrants)
    matches = _matches(settings, specs, against, boolean("tournament", tournament))
    standings = Standings(matches, precision, boolean("until_clear", until_clear))
    run = functools.partial(_run, workers=workers, ray=ray, progress=progress)
    if exploitability is None:
        return run(matches, standings, deals)

    response_deals = _deals_for("exploitability", exploitability, rules)
    report = run(matches, standings, deals, exploited=range(len(specs)))
    for name, spec in specs.items():
        duel = response_matches(settings, name, spec)
        try:
            found = run(
                duel, Standings(duel, None, False), response_deals, words=f"exploiting {name}"
            )
        except KeyboardInterrupt as interruption:
            if isinstance(interruption, Interrupted):
                report = with_bound(report, interruption.report)
            raise Interrupted(dataclasses.replace(report, interrupted=True)) from None
        report = with_bound(report, found)
    return report


def _run(
    matches: Matches,
    standings: Standings,
    deals: int,
    workers: int | None,
    ray: str | None,
    progress: bool,
    exploited: Iterable[int] = (),
    words: str = "",
) -> Report:
    """Load the entrants and play. Those in `exploited` must be fit for a local best response."""
    cores = min(workers or _MAX_WORKERS, loky.cpu_count())
    try:
        with _counts_kept_whole(matches, standings), WorkerPool(matches, cores) as worker_pool:
            standings.note(worker_pool.load())
            _check_models(matches, exploited, "a local best response")
            if matches.settings.playouts is not None:
                opponents = {at for _, at in matches.columns if at is not None}
                _check_models(matches, opponents - standings.withdrawn, "the advantage estimator")
            if ray is None:
                tasks = worker_pool.play(deals, workers is not None, standings.withdrawn)
            else:
                from ._workers.cluster import play_on_ray

                tasks = play_on_ray(worker_pool, deals, workers, standings.withdrawn, ray)
            if standings.live:
                _count(tasks, standings, deals, matches.rules.players, progress, words)
    except KeyboardInterrupt:
        if standings.deals < 2:
            raise
        raise Interrupted(Report(**vars(standings.findings(deals, interrupted=True)))) from None
    return Report(**vars(standings.findings(deals, interrupted=False)))


def _deals_for(name: str, games: Any, rules: Rules) -> int:
    return max(2, math.ceil(whole_number(name, games, 1, _MAX_GAMES) / rules.players))


@contextlib.contextmanager
def _counts_kept_whole(matches: Matches, standings: Standings) -> Iterator[None]:
    """Give an object such as a `TextAgent` the counts of its copies in the workers too."""
    owners = [getattr(each.spec.given, "_event_counts", Counter()) for each in matches.entrants]
    before = [own.copy() for own in owners]
    try:
        yield
    finally:
        for own, earlier in zip(owners, before, strict=True):
            own.clear()
            own.update(earlier)
        for own, log in zip(owners, standings.fault_logs, strict=True):
            own.update(log.counts)


def _checked_playouts(estimator: Any, playouts: Any) -> int | None:
    if choice("estimator", estimator, ("plain", "advantage")) == "plain":
        if playouts is not None:
            raise ValueError("playouts are a setting of the estimator 'advantage', so choose that")
        return None
    chosen = DEFAULT_PLAYOUTS if playouts is None else playouts
    return whole_number("playouts", chosen, 1, MAX_PLAYOUTS)


def _checked_limits(move_time: Any, on_fault: Any, memory: Any) -> tuple[Any, bool, Any]:
    forfeits = choice("action on a fault", on_fault, ("stop", "forfeit")) == "forfeit"
    if move_time is not None:
        move_time = _number_within("the move time", move_time, 0.001, 86_400, "seconds")
    if memory is not None:
        memory = _number_within("the memory limit", memory, 0.05, 4096, "GiB")
    elif forfeits or move_time is not None:
        memory = _DEFAULT_MEMORY_LIMIT
    return move_time, forfeits, memory


def _number_within(name: str, value: Any, low: float, high: float, unit: str) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be from {low:g} to {high:,g} {unit}, not {value}")
    return float(value)


def _matches(
    settings: ArenaSettings, specs: dict[str, Any], against: Any, tournament: bool
) -> Matches:
    most = _MAX_IN_TOURNAMENT if tournament else _MAX_ENTRANTS
    if not 1 <= len(specs) <= most:
        way_out = "" if tournament else f"; a tournament takes up to {_MAX_IN_TOURNAMENT}"
        raise ValueError(f"a run takes from 1 to {most} entrants, not {len(specs):,}{way_out}")
    if tournament and against is not None:
        raise ValueError("a tournament has no one opponent: make that agent an entrant")
    if tournament and settings.playouts is not None:
        raise ValueError(
            "the advantage estimator needs one opponent in all the other seats, "
            "which a tournament does not have"
        )
    if against is None and len(specs) < 2:
        or_opponent = "" if tournament else ", or an agent to play against"
        raise ValueError(f"name a second entrant{or_opponent}")
    if isinstance(against, list | tuple):
        raise TypeError("against is one agent or a Pool, which takes all the other seats")
    entrants = [Entrant(name, spec, settings.rules) for name, spec in specs.items()]
    kind: type[Matches] = Tournament if tournament else RoundRobin
    if isinstance(against, Pool | NamedPool):
        if settings.playouts is not None:
            raise ValueError("the advantage estimator needs one opponent, and a pool has many")
        weights = {name: weight for name, weight in against.weights.items() if weight}
        agents = (
            agents_of(against) if isinstance(against, Pool) else {name: name for name in weights}
        )
        entrants += [Entrant(name, agents[name], settings.rules) for name in weights]
        chances = tuple(weight / sum(weights.values()) for weight in weights.values())
        kind = AgainstPool
        settings = dataclasses.replace(settings, pool=chances)
    elif against is not None:
        kind = Against
        entrants.append(Entrant(agent_label(against), against, settings.rules))
    networks = frozenset(at for at, each in enumerate(entrants) if each.spec.is_network)
    return kind(dataclasses.replace(settings, networks=networks), entrants)


def _check_models(matches: Matches, numbers: Iterable[int], purpose: str) -> None:
    """Refuse these entrants, unless each can play out the games of an opponent."""
    for number in sorted(numbers):
        entrant = matches.entrants[number]
        try:
            if matches.settings.is_strict and not entrant.is_compiled:
                raise ValueError("limits hold it in a process of its own, which sees no deals")
            require_short_game(matches.rules, 1, "it plays whole games out")
            with entrant.borrowed() as player:
                model_of(player, matches.rules, "it")
        except ValueError as error:
            raise ValueError(
                f"{purpose} cannot play out the opponent {entrant.name}: {error}"
            ) from None


def _count(
    tasks: PlayedTasks, standings: Standings, deals: int, players: int, progress: bool, words: str
) -> None:
    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), "{task.completed:,} games", TimeRemainingColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task(printable(words), total=None)
    done = 0
    with contextlib.closing(tasks), bar if progress else contextlib.nullcontext():
        for played in tasks:
            if standings.add(played):
                break
            done += played.means.shape[1]
            total = max(done, min(deals, standings.deals_needed))
            bar.update(task, completed=done * players, total=total * players)
