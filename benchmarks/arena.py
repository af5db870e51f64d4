"""The arena's own figures: python -m benchmarks.arena class|round-robin|false-alarms|coverage"""

import argparse
import contextlib
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from onecard_agents.arena import compare
from onecard_agents.arena.command import main as arena
from onecard_env import OneCardRules, UnoRules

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
    "One Card for 3, one deck, 12 cards": OneCardRules(3, 12, 1, mixed_stacking=True),
    "One Card for 2, 2 rounds, turn limit": OneCardRules(2, rounds=2, free_draw=True, max_turns=60),
    "UNO for 2": UnoRules(2),
    "UNO for 3, stacking, to 60": UnoRules(3, stacking=True, target_score=60),
    "official UNO for 4": UnoRules.official(),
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


class Dice:
    """Plays at random with chance of its own, so that equal entrants play different games."""

    def __init__(self, seed=None):
        self.rng = np.random.default_rng(seed)

    def act_batch(self, observations, masks):
        return (masks * self.rng.random(masks.shape)).argmax(1)


def count_false_alarms(repeats):
    """How often equal entrants are told apart."""
    short = OneCardRules(initial_cards=2)
    forms = {
        "tournament of 6, 400 games": {"entrants": [Dice] * 6, "tournament": True, "games": 400},
        "until clear, up to 2,000 games": {
            "entrants": Dice,
            "against": "random",
            "until_clear": True,
            "games": 2000,
        },
    }
    for name, form in forms.items():
        reports = (compare(**form, rules=short, seed=seed, workers=1) for seed in range(repeats))
        alarms = sum(any(each.more_games == 0 for each in run.differences) for run in reports)
        print(f"{name}: some pair separated in {alarms} of {repeats} runs", flush=True)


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
    parser.add_argument("figure", choices=["class", "round-robin", "false-alarms", "coverage"])
    parser.add_argument("--games", type=int, help="for class, or for coverage's plain figure")
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--playouts", type=int, default=16)
    args = parser.parse_args()
    if args.figure == "class":
        run_a_class(args.games or 20_000)
    elif args.figure == "round-robin":
        time_round_robins()
    elif args.figure == "false-alarms":
        count_false_alarms(args.repeats)
    else:
        check_coverage(args.repeats, args.playouts, args.games or 1_000_000)


if __name__ == "__main__":
    main()
