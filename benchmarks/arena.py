"""The arena's own figures: python -m benchmarks.arena FIGURE"""

import argparse
import contextlib
import os
import runpy
import tempfile
import time
from pathlib import Path

import numpy as np

from onecard_agents.arena import compare
from onecard_agents.arena.command import main as arena
from onecard_env import OneCardRules, UnoRules
from onecard_env.compiled import _build, strategy

STRATEGY = """
from onecard_env import DRAW, rank_of, suit_of

def play(view):
    suits = [suit_of(card) for card in view.hand]
    cards = [action for action in view.legal_actions() if action != DRAW]
    def merit(card):
        attacks = rank_of(card) < 2
        urgent = min(view.hand_sizes) <= {urgent}
        return {mates} * suits.count(suit_of(card)) + attacks * (2 if urgent else {attacks})
    return max(cards, key=merit, default=DRAW)
"""
BROKEN = {
    "syntax": "def play(view:",
    "raises": "def play(view): return view.hand[99]",
    "illegal": "def play(view): return -1",
    "endless": "def play(view):\n    while True: pass",
    "exits": "import os\ndef play(view): os._exit(0)",
}
RULE_SETS = {
    "One Card": OneCardRules(),
    "UNO for 2": UnoRules(2),
    "official UNO for 2, 4 cards": UnoRules.official(players=2, initial_cards=4),
    "UNO for 3, 3 cards, stacking, to 30": UnoRules(3, 3, stacking=True, target_score=30),
    "One Card for 3, 1 deck (reshuffles)": OneCardRules(3, 5, 1, mixed_stacking=True),
    "One Card for 2, 2 rounds of 30 turns": OneCardRules(2, 3, 1, 2, free_draw=True, max_turns=30),
}


def run_a_class(games):
    """Twenty files, five of them broken, through the command."""
    working = {
        f"student{number:02}": STRATEGY.format(
            mates=number % 3 - 1, attacks=number % 5 - 2, urgent=number % 2 * 2
        )
        for number in range(15)
    }
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, source in (working | BROKEN).items():
            Path(name).mkdir()
            Path(name, "agent.py").write_text(source)
        started = time.perf_counter()
        flags = f"--tournament --move-time 0.5 --on-fault forfeit --games {games}"
        arena(["*/agent.py:play", *flags.split()])
        processor = sum(os.times()[:4])
        print(f"{time.perf_counter() - started:.0f} s, and {processor:.0f} s of processor time")


def time_round_robins(total=1_000_000):
    """The same number of games in all, statistics and ratings included."""
    compare(["first"] * 2, games=8)
    for entrants in (2, 8, 12, 32):
        pairings, started = entrants * (entrants - 1), time.process_time()
        report = compare(["first"] * entrants, games=total // pairings, workers=1)
        str(report)
        rate = pairings * report.results[0].games / (time.process_time() - started)
        print(f"{entrants:2} entrants: {rate:,.0f} games/s")


def time_python(games):
    """One function on one core: given as it is, named as a file, and as a `@strategy` in a file.

    The time is the processor's, workers and their start included.
    """
    source = STRATEGY.format(mates=1, attacks=0, urgent=2)
    source += "from onecard_env.compiled import strategy\nfast = strategy(play)\n"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("mine.py").write_text(source)
        play = runpy.run_path("mine.py")["play"]
        compare(play, "random", games=8, workers=1)
        for name, entrant, count in (
            ("a function", play, games),
            ("a function in a file", "mine.py:play", games),
            ("a @strategy in a file", "mine.py:fast", 30 * games),
        ):
            started = sum(os.times()[:4])
            compare(entrant, "random", games=count, workers=1)
            print(f"{name}: {count / (sum(os.times()[:4]) - started):,.0f} games/s", flush=True)


@strategy
def dice(view, rng, skips=0):
    """Plays at random. Copies that skip different numbers are equal, but play different games."""
    for _ in range(skips):
        rng.random()
    return rng.choice(view.legal_actions())


def count_false_alarms(repeats):
    """How often equal entrants are told apart."""
    _build.CHECKED_CHOICES = 0  # checking each copy in each run would take most of the time
    equals = [dice.with_parameters(skips=skips) for skips in range(20)]
    against, lone = {"against": "heuristic"}, {"against": "random"}
    estimator = {"estimator": "advantage", "playouts": 1, "games": 100, "rules": OneCardRules(2, 4)}
    forms = {
        "a round robin of 8": (equals[:8], {}),
        "8 against heuristic": (equals[:8], against),
        "1 against its equal": (equals[1], lone),
        "a tournament of 20": (equals, {"tournament": True}),
        "a tournament of 3": (equals[:3], {"tournament": True}),
        "until clear, a round robin of 3": (equals[:3], {"until_clear": True, "games": 1000}),
        "until clear, 1 against its equal": (
            equals[1],
            lone | {"until_clear": True, "games": 4000},
        ),
        "precision 0.06, 8 against heuristic": (
            equals[:8],
            against | {"precision": 0.06, "games": None},
        ),
        "the estimator, 4 against heuristic": (equals[:4], against | estimator),
    }
    for name, (entrants, options) in forms.items():
        options = {"rules": OneCardRules(initial_cards=4), "games": 400, "workers": 1} | options
        reports = (compare(entrants, seed=seed, **options) for seed in range(repeats))
        alarms = sum(any(each.more_games == 0 for each in run.differences) for run in reports)
        print(f"{name}: a verdict in {alarms} of {repeats} reports", flush=True)


def check_coverage(repeats, playouts, truth_games):
    """The advantage estimator on 100 games at a time, beside the plain figure of many games."""
    entrants = ["aggressive", "champion", "random"]
    print("| rules | entrant | plain | mean estimate | covered |\n|---|---|---|---|---|")
    for name, rules in RULE_SETS.items():
        truths = compare(entrants, "heuristic", rules=rules, games=truth_games, seed=10**6).results
        options = {"rules": rules, "games": 100, "estimator": "advantage", "playouts": playouts}
        runs = [compare(entrants, "heuristic", seed=seed, **options) for seed in range(repeats)]
        for at, truth in enumerate(truths):
            rates = np.array([run.results[at].win_rate for run in runs])
            lows, highs = np.transpose([run.results[at].ci95 for run in runs])
            covered = np.mean((lows <= truth.win_rate) & (truth.win_rate <= highs))
            plain = f"{100 * truth.win_rate:.2f} ± {100 * (truth.ci95[1] - truth.win_rate):.2f}"
            mean = f"{100 * rates.mean():.2f} ± {196 * rates.std(ddof=1) / repeats**0.5:.2f}"
            print(f"| {name} | `{truth.agent}` | {plain} | {mean} | {covered:.1%} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "figure", choices=["class", "round-robin", "python", "false-alarms", "coverage"]
    )
    parser.add_argument("--games", type=int, help="for class, python or coverage's plain figure")
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--playouts", type=int, default=4)
    args = parser.parse_args()
    if args.figure == "class":
        run_a_class(args.games or 20_000)
    elif args.figure == "round-robin":
        time_round_robins()
    elif args.figure == "python":
        time_python(args.games or 100_000)
    elif args.figure == "false-alarms":
        count_false_alarms(args.repeats)
    else:
        check_coverage(args.repeats, args.playouts, args.games or 1_000_000)


if __name__ == "__main__":
    main()
