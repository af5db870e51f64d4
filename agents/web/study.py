"""The onecard-study command: each person's win rate, from a folder of records."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from onecard_env import Game, Record
from onecard_env._inference.estimator import (
    DEFAULT_PLAYOUTS,
    MAX_PLAYOUTS,
    FinishedGames,
    check_opponent,
    estimate_win_shares,
)
from onecard_env._players.registry import AGENTS, BUNDLED
from onecard_env._state.settings import changed_settings
from onecard_env._support.commands import Parser, run_command, whole, within
from onecard_env._support.text import printable
from onecard_env._table.seats import recorded_label
from onecard_env._words.wording import seat_names
from onecard_env.rules import Rules

from ..advice._terminal import print_table
from ..arena._playing.referee import MEASURES, WIN
from ..arena._statistics.sums import Intervals, Sums
from ..review._page import points

__all__ = ["main"]

_NAME = "onecard-study"
_COUNTS = ("games", "abandoned", "stopped", "hints")
_RATES = {"advantage": "by advantage", "plain": "plain", "finished": "plain, finished only"}
_NOTE = """\
Win rates are in percent, with 95% intervals. An abandoned game counts as lost. A game that stopped
at another seat's turn is not among the games."""


class Sitting(NamedTuple):
    """One person's part in a game. `end` is the game after the record's last move."""

    record: Record
    end: Game
    seat: int


class Group(NamedTuple):
    person: str
    against: tuple[str, ...]  # the agents in the other seats, and "people"
    rules: Rules


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _run(_parser().parse_args(arguments)))


def _parser() -> Parser:
    parser = Parser(prog=_NAME, description="Each person's win rate, with and without the luck.")
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="of records, from the browser or the terminal")
    add("--bots", default="", metavar="AGENT,...", help="those that played and are not bundled")
    meaning = "for each move that the opponent would not make (default %(default)s)"
    add("--playouts", type=within(whole, 1, MAX_PLAYOUTS), default=DEFAULT_PLAYOUTS, help=meaning)
    add("--json", action="store_true", help="print JSON in place of the tables")
    return parser


def _run(flags: argparse.Namespace) -> None:
    groups, left_out = _read(flags.folder)
    specs = list(filter(None, map(str.strip, flags.bots.split(","))))
    order = sorted(groups, key=lambda group: (repr(group.rules), group[:2]))
    results = [result_of(group, groups[group], specs, flags.playouts) for group in order]
    if flags.json:
        report = {"playouts": flags.playouts, "results": results, "left_out": left_out}
        print(json.dumps({"version": 1} | report))
        return
    for rules in dict.fromkeys(group.rules for group in order):
        settings = [f"{name} {value}" for name, value in changed_settings(rules).items()]
        print(", ".join([rules.title, *settings]) + f". An equal share is {1 / rules.players:.1%}.")
        rows = [_row(result) for result in results if result["rules"] == rules.to_dict()]
        print_table(("person", "against", *_COUNTS, *_RATES.values()), rows)
    reasons = dict.fromkeys(each["no_advantage"] for each in results if each["no_advantage"])
    notes = [f"No figure by advantage: {reason}" for reason in reasons]
    notes += [f"Left out {name}: {reason}" for name, reason in left_out.items()]
    print(_NOTE, *map(printable, notes), sep="\n")


def _read(folder: Path) -> tuple[dict[Group, list[Sitting]], dict[str, str]]:
    """Each person's games, and the files that are left out, with the reason."""
    groups: dict[Group, list[Sitting]] = {}
    left_out, first_of = dict[str, str](), dict[Any, Path]()
    if not (paths := sorted(folder.glob("[!.]*.[jJ][sS][oO][nN]"))):
        raise ValueError(f"{folder} is no folder with game records")
    for path in paths:
        try:
            record = Record.load(path)
            if None not in (agents := record.agents or ()):
                raise ValueError("no person played" if agents else "it does not say who played")
            if "" in (record.names or ()) and not record.actions:
                raise ValueError("not all players came")
            deal = record.rules, record.seed, record.names, agents
            if first_of.setdefault(deal, path) != path:
                raise ValueError(f"the same players had this deal in {first_of[deal].name}")
        except (OSError, ValueError) as error:
            left_out[path.name] = str(error).removeprefix(f"{path}: ")
            continue
        names, end = seat_names(record.rules, record.names), record.game_after()
        for seat in (seat for seat, agent in enumerate(agents) if agent is None):
            others = {agent or "people" for agent in agents[:seat] + agents[seat + 1 :]}
            group = Group(names[seat], tuple(sorted(others)), record.rules)
            groups.setdefault(group, []).append(Sitting(record, end, seat))
    return groups, left_out


def result_of(
    group: Group, sittings: Sequence[Sitting], specs: Sequence[str], playouts: int
) -> dict[str, Any]:
    games = [each for each in sittings if each.end.is_over or each.end.current_player == each.seat]
    wins = np.array([(seat in end.winners) / max(len(end.winners), 1) for _, end, seat in games])
    is_over, players = np.array([each.end.is_over for each in games], bool), group.rules.players
    try:
        advantage, reason = _rate(_estimates(group, games, specs, playouts), players, True), None
    except ValueError as error:
        advantage, reason = None, str(error)
    return {
        "person": group.person,
        "against": group.against,
        "rules": group.rules.to_dict(),
        "games": len(games),
        "abandoned": int(np.sum(~is_over)),
        "stopped": len(sittings) - len(games),
        "hints": sum(record.hints[seat] for record, _, seat in sittings if record.hints),
        "advantage": advantage,
        "no_advantage": reason,
        "plain": _rate(wins, players),
        "finished": _rate(wins[is_over], players),
    }


def _estimates(
    group: Group, games: Sequence[Sitting], specs: Sequence[str], playouts: int
) -> np.ndarray:
    """Only bundled agents and `specs` are loaded, never what a record names."""
    known = {recorded_label(spec, group.rules): spec for spec in [*BUNDLED[AGENTS], *specs]}
    label, *others = group.against
    if others or label == "people":
        raise ValueError("it needs the same agent in all other seats")
    if label not in known:
        raise ValueError(f"name {label} with --bots")
    seeds = np.array([game.record.seed for game in games], np.uint64)
    seats, moves = np.array([game.seat for game in games]), [game.record.actions for game in games]
    lengths = np.array([len(each) for each in moves])
    opponent = check_opponent(known[label], group.rules)
    return estimate_win_shares(FinishedGames(seeds, seats, moves, lengths), opponent, playouts)


def _rate(shares: np.ndarray, players: int, is_advantage: bool = False) -> dict[str, Any] | None:
    """The arena's interval, with a game as one sample."""
    if not len(shares):
        return None
    mean, margin = float(shares.mean()), np.inf
    if len(shares) > 1:
        sums = Sums.empty(players, 1).plus(np.tile(shares[:, None], (MEASURES, 1, 1)))
        same = is_advantage * np.isclose(shares, 1 / players).mean()
        intervals = Intervals(is_advantage=is_advantage)
        margin = float(intervals.win_margin(sums, sums.variances[WIN, 0], same=same))
    return {"win_rate": mean, "ci95": np.clip([mean - margin, mean + margin], 0, 1).tolist()}


def _row(result: dict[str, Any]) -> list[str]:
    counts = [f"{result[key]:,}" for key in _COUNTS]
    rates = [(rate := result[key]) and points(rate["win_rate"], *rate["ci95"]) for key in _RATES]
    against = printable(", ".join(result["against"]))
    return [result["person"], against, *counts, *(rate or "none" for rate in rates)]
