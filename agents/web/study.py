"""The onecard-study command: each person's win rate, from a folder of records."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from onecard_env._inference.estimator import (
    DEFAULT_PLAYOUTS,
    MAX_PLAYOUTS,
    FinishedGames,
    check_opponent,
    estimate_win_shares,
)
from onecard_env._players.registry import AGENTS, BUNDLED, BundledName
from onecard_env._state.settings import changed_settings
from onecard_env._support.commands import Parser, run_command, whole, within
from onecard_env._support.text import printable
from onecard_env._table.seats import recorded_label

from ..advice._terminal import print_table
from ..arena._playing.referee import MEASURES, WIN
from ..arena._statistics.sums import Intervals, Sums
from ..review._page import points
from ._folder import Folder
from ._keys import KEY_FILE, Keys
from ._sittings import Group, Sitting, read_folder

__all__ = ["main"]

_NAME = "onecard-study"
_COUNTS = ("games", "abandoned", "stopped", "hints")
_RATES = {"advantage": "by advantage", "plain": "plain", "finished": "plain, finished only"}
_NOTE = """\
Win rates are in percent, with 95% intervals. An abandoned game counts as lost, also if a bot played
on. A game that stopped at another seat's turn, or that a bot began, is not among the games."""


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(_NAME, lambda: _run(_parser().parse_args(arguments)))


def _parser() -> Parser:
    parser = Parser(prog=_NAME, description="Each person's win rate, with and without the luck.")
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="of records, from the browser or the terminal")
    add("--bots", default="", metavar="AGENT,...", help="those that played and are not bundled")
    meaning = "for each move that the opponent would not make (default %(default)s)"
    add("--playouts", type=within(whole, 1, MAX_PLAYOUTS), default=DEFAULT_PLAYOUTS, help=meaning)
    output = parser.add_mutually_exclusive_group().add_argument
    output("--json", action="store_true", help="print JSON in place of the tables")
    output("--codes", action="store_true", help="list the personal codes, for one who lost theirs")
    return parser


def _run(flags: argparse.Namespace) -> None:
    if flags.codes:
        _print_codes(flags.folder)
        return
    groups, left_out = read_folder(flags.folder)
    specs = list(filter(None, map(str.strip, flags.bots.split(","))))
    order = sorted(groups, key=lambda group: (repr(group.rules), group.person, group.against))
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


def _print_codes(folder: Path) -> None:
    if not (folder / KEY_FILE).is_file():
        raise ValueError(f"{folder} has no file {KEY_FILE}, so it is no folder of onecard --web")
    keys = Keys(folder)
    rows = [
        (printable(visitor.name) or "(no name)", person, visitor.series, keys.code(person))
        for person, visitor in Folder(folder).visitors.items()
    ]
    print_table(("person", "id", "last table", "code"), sorted(rows))
    print("Whoever has a code can see that person's hand. Give it only to them.")


def result_of(
    group: Group, sittings: Sequence[Sitting], specs: Sequence[str], playouts: int
) -> dict[str, Any]:
    players = group.rules.players
    games = [each for each in sittings if each.counts]
    wins = np.array([each.win_share for each in games])
    is_over = np.array([each.end.is_over for each in games], bool)
    advantage = None
    reason = None
    try:
        advantage = _rate(_estimates(group, games, specs, playouts), players, is_advantage=True)
    except ValueError as error:
        reason = str(error)
    return {
        "person": group.person,
        "person_id": group.person_id,
        "against": group.against,
        "rules": group.rules.to_dict(),
        "games": len(games),
        "abandoned": int(np.sum(~is_over)),
        "stopped": len(sittings) - len(games),
        "hints": sum(each.record.hints[each.seat] for each in sittings if each.record.hints),
        "advantage": advantage,
        "no_advantage": reason,
        "plain": _rate(wins, players),
        "finished": _rate(wins[is_over], players),
    }


def _estimates(
    group: Group, games: Sequence[Sitting], specs: Sequence[str], playouts: int
) -> np.ndarray:
    """A win share for each game. Only bundled agents and `specs` are loaded, never a record's."""
    bundled = map(BundledName, BUNDLED[AGENTS])
    known = {recorded_label(spec, group.rules): spec for spec in [*bundled, *specs]}
    label, *others = group.against
    if others or label == "people":
        raise ValueError("it needs the same agent in all other seats")
    if label not in known:
        raise ValueError(f"name {label} with --bots")
    played = FinishedGames(
        np.array([game.record.seed for game in games], np.uint64),
        np.array([game.seat for game in games]),
        [game.record.actions for game in games],
        np.array([game.moves for game in games]),
    )
    return estimate_win_shares(played, check_opponent(known[label], group.rules), playouts)


def _rate(shares: np.ndarray, players: int, is_advantage: bool = False) -> dict[str, Any] | None:
    """The arena's interval, with each of the `shares` (games,) as one sample."""
    if not len(shares):
        return None
    rate = float(np.clip(shares.mean(), 0, 1))  # a few estimates by advantage may lie outside
    margin = np.inf
    if len(shares) > 1:
        sums = Sums.empty(players, 1).plus(np.tile(shares[:, None], (MEASURES, 1, 1)))
        same = np.isclose(shares, 1 / players).mean() if is_advantage else 0.0
        intervals = Intervals(is_advantage=is_advantage)
        margin = float(intervals.win_margin(sums, sums.variances[WIN, 0], same=same))
    return {"win_rate": rate, "ci95": np.clip([rate - margin, rate + margin], 0, 1).tolist()}


def _row(result: dict[str, Any]) -> list[str]:
    counts = [f"{result[key]:,}" for key in _COUNTS]
    rates = [result[key] for key in _RATES]
    cells = [points(rate["win_rate"], *rate["ci95"]) if rate else "none" for rate in rates]
    return [result["person"], printable(", ".join(result["against"])), *counts, *cells]
