"""Measure onecard-env beside its peers, and print the tables of docs/performance.md."""

import argparse
import os
import platform
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name

from onecard_env import UnoRules
from onecard_env._support.commands import run_command
from onecard_env._support.extras import require_extra

from . import growth, ours, startup
from .timing import Clock

PARTS = ["steps", "arena", "threads", "training", "start-up", "growth"]


def table(head, rows):
    for row in [head, ["---"] * len(head), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def short(number):
    return f"{number / 1e6:.3g} M" if number >= 999_500 else f"{number / 1e3:.3g} k"


def compare(rates, pairs):
    """Print each of ours beside its peer, and then the rates that have none."""
    rows = [(own, peer, rates[own], rates[peer]) for own, peer in pairs]
    table(
        ["measure", "a second", "beside", "a second", "ratio", "with the choice of action"],
        [
            [
                *(own, short(a.bare), peer, short(b.bare), f"{a.bare / b.bare:.3g}×"),
                f"{short(a.with_choice)}, {a.with_choice / b.with_choice:.3g}×",
            ]
            for own, peer, a, b in rows
        ],
    )
    paired = {name for pair in pairs for name in pair}
    if alone := [[name, short(rate.bare)] for name, rate in rates.items() if name not in paired]:
        table(["measure", "a second"], alone)
    return [row for row in rows if row[1].startswith(("RLCard", "OpenSpiel"))]


def steps(clock):
    from . import peers

    uno, one_card = "Uno-v0 vector, 2 players", "OneCard-v0 vector"
    rivals = {
        uno: ours.vector_steps("Uno-v0", players=2, opponents=None),
        one_card: ours.vector_steps("OneCard-v0", opponents=None),
        "Uno-v0 single": ours.single_steps("Uno-v0", players=2),
        "Uno-v0 PettingZoo": ours.aec_steps("Uno-v0", players=2),
        "RLCard": peers.rlcard_steps(),
        "OpenSpiel, reused array": peers.open_spiel_steps(),
        "OpenSpiel, lists": peers.open_spiel_steps(as_lists=True),
        "filling the arrays": ours.filling_arrays("OneCard-v0"),
        "Uno-v0 vector, 4 players": ours.vector_steps("Uno-v0", opponents=None),
        "OneCard-v0 vector against heuristic": ours.vector_steps("OneCard-v0"),
        "Uno-v0 vector against heuristic": ours.vector_steps("Uno-v0"),
    }
    pairs = [(uno, "RLCard"), (one_card, "OpenSpiel, reused array"), (one_card, "OpenSpiel, lists")]
    pairs += [(one_card, "filling the arrays")]
    pairs += [("Uno-v0 single", "RLCard"), ("Uno-v0 PettingZoo", "RLCard")]
    return compare(clock.race(rivals), pairs)


def arena(clock):
    from . import peers

    games = int(400_000 * clock.seconds)
    rivals = {
        "arena turns, random bots": ours.arena_games("random", games, ours.turns_of_random_play()),
        "OpenSpiel in C++": peers.open_spiel_bots(),
        "arena games, four heuristics": ours.arena_games("heuristic", games // 2),
        "arena games, four champions": ours.arena_games("champion", games // 20),
    }
    return compare(clock.race(rivals), [("arena turns, random bots", "OpenSpiel in C++")])


def threads(clock):
    rivals = {
        f"16,384 games, threads={count}{suffix}": ours.vector_steps(
            "OneCard-v0", 16_384, opponents=opponents, threads=count
        )
        for opponents, suffix in ((None, ""), ("heuristic", ", against heuristic"))
        for count in (2, 1)
    }
    names = list(rivals)
    return compare(clock.race(rivals, cores=2), list(zip(names[::2], names[1::2], strict=True)))


def training(clock):
    require_extra("train", "sb3_contrib")
    from .training import our_updates, rlcard_updates, time_shares

    own, peer = "train.py decisions, UNO", "RLCard with MaskablePPO"
    rivals = {
        own: our_updates(rules=UnoRules(players=2), opponents=("random",)),
        peer: rlcard_updates(),
        "train.py decisions, One Card": our_updates(),
        "train.py decisions, One Card, self-play": our_updates(opponents=("self",)),
        "train.py decisions, One Card, league": our_updates(opponents=("league",)),
    }
    rows = compare(clock.race(rivals), [(own, peer)])
    shares = time_shares(clock.rounds).items()
    table(["train.py's time", "share"], [[part, f"{share:.0%}"] for part, share in shares])
    return rows


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    parser.add_argument("--plot", metavar="FILE", help="draw the results")
    flags = parser.parse_args()
    if {"steps", "arena", "training"} & set(flags.only):
        require_extra("peers", "rlcard", "pyspiel")
    if flags.plot:
        require_extra("plot", "matplotlib")
    clock = Clock(0.01, 1) if flags.quick else Clock(0.5, 7)
    print(
        f"{os.cpu_count()} cores ({get_host_cpu_name()}), {platform.system()}, "
        f"Python {platform.python_version()}, Numba {version('numba')}\n"
    )

    comparisons, by_batch = [], {}
    for part in (steps, arena, threads, training):
        if part.__name__ in flags.only:
            comparisons += part(clock)
    if "start-up" in flags.only:
        times = startup.start_up_times(clock.rounds).items()
        table(["start-up", "seconds"], [[what, f"{seconds:.2f}"] for what, seconds in times])
    if "growth" in flags.only:
        by_batch = growth.by_batch(clock, growth.BATCHES[: 3 if flags.quick else None])
        costs = [f"{cost:,.0f}" for cost in by_batch.values()]
        table(["games", *(f"{games:,}" for games in by_batch)], [["ns a step", *costs]])
        rules = growth.by_rules(clock).items()
        rows = [[name, f"{cost:.0f}", f"{size:,}"] for name, (cost, size) in rules]
        table(["rules", "ns a step", "bytes a game"], rows)
        length = 10**5 if flags.quick else 10**8
        sizes = " and ".join(f"{size:.1f} MB" for size in growth.memory_along(length))
        print(f"Resident memory after {length // 10:,} and {length:,} steps: {sizes}")
    if flags.plot:
        from .plot import save_plot

        save_plot(flags.plot, comparisons, by_batch)


raise SystemExit(run_command("benchmarks", main))
