"""Measure onecard-env beside its peers, and print the tables of docs/results.md."""

import argparse
import contextlib
import dataclasses
import os
import platform
from importlib import resources
from importlib.metadata import version

import numpy as np
from llvmlite.binding import get_host_cpu_name

from onecard_env import Pool, UnoRules
from onecard_env._support.commands import run_command
from onecard_env._support.extras import require_extra

from . import batch, growth, ours, release, startup
from .timing import Clock, Ratio

PARTS = ["steps", "arena", "threads", "pool", "training", "release", "start-up", "growth", "batch"]
COMPACT = {"opponents": None, "observation": "compact"}


def table(head, rows):
    for row in [head, ["---"] * len(head), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)


def short(rates):
    number = np.median(rates)
    return f"{number / 1e6:.3g} M" if number >= 999_500 else f"{number / 1e3:.3g} k"


def compare(rates, pairs):
    """Print each of ours beside its peer, and then the rates that have none."""
    rows, lines = [], []
    for own, peer in pairs:
        a, b = rates[own], rates[peer]
        ratio, with_choice = Ratio.of(a.bare, b.bare), Ratio.of(a.with_choice, b.with_choice)
        rows.append((own, peer, ratio))
        ratios = "{:.3g}× ({:.3g} to {:.3g})".format(*ratio), f"{with_choice.median:.3g}×"
        lines.append([own, short(a.bare), peer, short(b.bare), *ratios])
    table(["measure", "a second", "beside", "a second", "ratio", "with the choice"], lines)
    paired = {name for pair in pairs for name in pair}
    if alone := [[name, short(rate.bare)] for name, rate in rates.items() if name not in paired]:
        table(["measure", "a second"], alone)
    return rows


def steps(clock):
    from . import peers

    rivals = {
        "RLCard": peers.rlcard_steps(),
        "Uno-v0 for two, compact": ours.vector_steps("Uno-v0", players=2, **COMPACT),
        "Uno-v0 for two": ours.vector_steps("Uno-v0", players=2, opponents=None),
        "Uno-v0 for two, single": ours.single_steps("Uno-v0", players=2),
        "Uno-v0 for two, PettingZoo": ours.aec_steps("Uno-v0", players=2),
        "OpenSpiel, lists": peers.open_spiel_steps(as_lists=True),
        "OpenSpiel, reused array": peers.open_spiel_steps(),
        "OneCard-v0, compact": ours.vector_steps("OneCard-v0", **COMPACT),
        "OneCard-v0": ours.vector_steps("OneCard-v0", opponents=None),
        "compact with history=64 and hands": ours.vector_steps(
            "OneCard-v0", history=64, show_hands=True, **COMPACT
        ),
        "compact, 16,384 games": ours.vector_steps("OneCard-v0", 16_384, **COMPACT),
        "against heuristic": ours.vector_steps("OneCard-v0"),
        "64 games": ours.vector_steps("OneCard-v0", 64, opponents=None),
        "Uno-v0": ours.vector_steps("Uno-v0", opponents=None),
        "Uno-v0, canonical": ours.vector_steps("Uno-v0", opponents=None, canonical=True),
        "Uno-v0, extended": ours.vector_steps("Uno-v0", opponents=None, observation="extended"),
        "UnoOfficial-v0": ours.vector_steps("UnoOfficial-v0", opponents=None),
    }
    rates = clock.race(rivals)
    pairs = [(name, "RLCard") for name in rivals if "for two" in name]
    pairs += [(name, "OpenSpiel, reused array") for name in ("OneCard-v0, compact", "OneCard-v0")]
    pairs += [("OneCard-v0", "OpenSpiel, lists")]
    variants = ("compact with history=64 and hands", "against heuristic", "64 games")
    pairs += [(variants[0], "OpenSpiel, reused array")]
    pairs += [(name, "OneCard-v0") for name in variants] + [("UnoOfficial-v0", "Uno-v0")]
    pairs += [("Uno-v0, canonical", "Uno-v0"), ("Uno-v0, extended", "Uno-v0")]
    pairs += [("compact, 16,384 games", "OneCard-v0, compact")]
    return compare(rates, pairs)


def arena(clock):
    from . import peers

    games = int(8_000_000 * clock.seconds)
    turns = ours.arena_games("random", games, ours.turns_of_random_play())
    rivals = {"arena turns, random bots": turns, "OpenSpiel in C++": peers.open_spiel_bots()}
    longer = Clock(4 * clock.seconds, min(clock.turns, 20))
    return compare(longer.race(rivals), [tuple(rivals)])


def threads(clock):
    rivals = {
        f"{name}, threads={count}": ours.vector_steps(
            "OneCard-v0", 16_384, threads=count, **settings
        )
        for name, settings in (("compact", COMPACT), ("vector", {"opponents": None}))
        for count in (2, 1)
    }
    names = list(rivals)
    return compare(clock.race(rivals, cores=2), list(zip(names[::2], names[1::2], strict=True)))


def training(clock):
    require_extra("train", "sb3_contrib")
    from .training import MLP, bare_passes, our_updates, rlcard_updates

    duel = {"rules": UnoRules(players=2), "opponents": ("random",)}
    rivals = {
        "train.py decisions, UNO": our_updates(**duel),
        "RLCard with MaskablePPO": rlcard_updates(),
        "an MLP of 256 × 256 in train": our_updates(MLP, critic="own", eager=True, **duel),
        "its bare passes": bare_passes(MLP),
    }
    few_turns = dataclasses.replace(clock, turns=min(clock.turns, 5))
    names = list(rivals)
    return compare(few_turns.race(rivals), list(zip(names[::2], names[1::2], strict=True)))


def pool(clock):
    """Each member has weights of its own, as checkpoints do."""
    weights = resources.files("onecard_agents") / "weights" / "champion-onecard.safetensors"
    members = {f"network {number}": weights for number in range(20)}
    rivals = {
        "against a pool of 20 networks": ours.vector_steps("OneCard-v0", opponents=Pool(members)),
        "against one network": ours.vector_steps("OneCard-v0", opponents=weights),
    }
    return compare(clock.race(rivals), [tuple(rivals)])


def beside_release(clock, folder, commit):
    rates = {}
    for name in release.WORKS:
        is_slow = "steps" not in name
        turns = dataclasses.replace(clock, turns=min(clock.turns, 5 if is_slow else 40))
        with (
            contextlib.closing(release.Remote(None, name)) as now,
            contextlib.closing(release.Remote(folder, name)) as then,
        ):
            rates |= turns.race({name: now, f"{name} at {commit}": then})
    return compare(rates, [(name, f"{name} at {commit}") for name in release.WORKS])


def start_up(clock, folder, commit):
    times, rows = startup.start_up_times(folder, min(clock.turns, 5)), []
    for stage, (now, then) in zip(startup.STAGES, times, strict=True):
        ratio = "{:.2f} ({:.2f} to {:.2f})".format(*Ratio.of(now, then))
        rows.append([stage, f"{np.median(now):.2f}", f"{np.median(then):.2f}", ratio])
    table(["start-up", "seconds", f"at {commit}", "ratio"], rows)
    now, then = times[1]
    return [("first use, compiling", commit, Ratio.of(then, now))]


def show_growth(clock, quick):
    clock = dataclasses.replace(clock, turns=min(clock.turns, 10))
    by_batch = growth.by_batch(clock, growth.BATCHES[: 3 if quick else None])
    costs = [f"{cost:,.0f}" for cost in by_batch.values()]
    table(["games", *(f"{games:,}" for games in by_batch)], [["ns a step", *costs]])
    rules = growth.by_rules(clock).items()
    rows = [[name, f"{cost:.0f}", f"{size:,}"] for name, (cost, size) in rules]
    table(["rules", "ns a step", "bytes a game"], rows)
    length = 10**5 if quick else 2 * 10**7
    sizes = " and ".join(f"{size:.1f} MB" for size in growth.memory_along(length))
    print(f"Resident memory after {length // 10:,} and {length:,} steps: {sizes}")
    return by_batch


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--release", default="f3f4618", help="the commit to compare with")
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    parser.add_argument("--plot", metavar="FILE", help="draw the results")
    flags = parser.parse_args()
    if {"steps", "arena", "training"} & set(flags.only):
        require_extra("peers", "rlcard", "pyspiel")
    if flags.plot:
        require_extra("plot", "matplotlib")
    clock = Clock(0.005, 1) if flags.quick else Clock(0.025, 100)
    print(
        f"{os.cpu_count()} cores ({get_host_cpu_name()}), {platform.system()}, "
        f"Python {platform.python_version()}, Numba {version('numba')}\n"
    )

    comparisons = []
    for part in (steps, arena, threads, pool, training):
        if part.__name__ in flags.only:
            comparisons += part(clock)
    if {"release", "start-up"} & set(flags.only):
        with release.checked_out(flags.release) as folder:
            if "release" in flags.only:
                comparisons += beside_release(clock, folder, flags.release)
            if "start-up" in flags.only:
                comparisons += start_up(clock, folder, flags.release)
    if "batch" in flags.only:
        require_extra("train", "torch")
        head = [
            "rules",
            "µs a deal",
            "by view.sample",
            "time in the network",
            "µs a move with history",
        ]
        table(head, batch.rows(min(clock.turns, 5)))
        packs = [
            [f"{each.pack_size:,}", f"{batch.slowest_sample(each):.0f}"]
            for each in batch.LARGE_PACKS
        ]
        table(["cards in the pack", "ns of view.sample a card, at worst"], packs)
    by_batch = show_growth(clock, flags.quick) if "growth" in flags.only else {}
    if flags.plot:
        from .plot import save_plot

        save_plot(flags.plot, comparisons, by_batch)


raise SystemExit(run_command("benchmarks", main))
