"""Search, exploitability and the advantage estimator for batched policies.

python -m benchmarks.search small | champion | estimator RUN | forward
"""

import argparse
from time import process_time

import numpy as np
import torch

from onecard_agents.arena import compare
from onecard_agents.exact import GameTree
from onecard_agents.search import LocalBestResponse, PolicySearch
from onecard_env import GameBatch, UnoRules, make_agent, make_rules

DUEL = UnoRules(players=2)


class BatchedChampion:
    """`champion` in UNO without challenges, where it never mixes, as a user's batched policy."""

    def __init__(self):
        self._champion = make_agent("champion", 0)

    def probabilities_batch(self, observations, masks):
        return np.eye(masks.shape[1])[self._champion.scores(observations).argmax(axis=1)]


class Mlp(torch.nn.Module):
    """Untrained, with weights so large that it has clear likes. It counts its own time."""

    def __init__(self, rules, widths, seed, gain=1.0):
        super().__init__()
        torch.manual_seed(seed)
        sizes = [GameBatch.deal(rules, 1, 0).observe().shape[1], *widths, rules.num_actions]
        self.layers = torch.nn.ModuleList(map(torch.nn.Linear, sizes, sizes[1:]))
        self.gain = gain
        self.seconds = 0.0

    def forward(self, observations, masks):
        start = process_time()
        for layer in self.layers[:-1]:
            observations = layer(observations).relu()
        logits = self.gain * self.layers[-1](observations)
        self.seconds += process_time() - start
        return logits


def points(gain, interval, games):
    return f"{100 * gain:.2f} ± {50 * (interval[1] - interval[0]):.2f} ({games:,} games)"


def small(flags):
    """The local best response beside the exact exploitability."""
    rules = make_rules("UnoSmall-v0")
    tree = GameTree(rules)
    policies = {f"MLP, gain {gain}": Mlp(rules, [32], gain, gain).eval() for gain in (10, 100)}
    for name, policy in (policies | {run: run for run in flags.runs}).items():
        options = {"rules": rules, "seed": flags.seed, "playouts": 128, "estimator": "advantage"}
        options["workers"] = flags.workers
        report = compare({name: policy}, "first", games=2, exploitability=flags.games, **options)
        [bound] = report.exploitability
        exact = tree.exploitability(policy)
        found = points(bound.gain, bound.ci95, bound.games)
        print(f"{name}: exact {100 * exact:.2f}, found {found}, {bound.gain / exact:.0%}")


def champion(flags):
    """The same opponent through both paths. Each response meets the compiled `champion`."""
    entrants = {"compiled": "lbr:champion", "batched": "lbr:benchmarks.search:BatchedChampion"}
    print(compare(entrants, "champion", rules=DUEL, estimator="advantage", **vars_of(flags)))


def estimator(flags):
    """How often short runs cover the rate of a million plain games, and the games saved."""
    [run] = flags.runs
    [truth] = compare([flags.entrant], run, rules=DUEL, games=1_000_000, seed=10**6).results
    opponent = make_agent(run, 0)
    options = {"estimator": "advantage", "playouts": flags.playouts, "workers": 1}
    results = [
        compare([flags.entrant], opponent, rules=DUEL, games=flags.games, seed=seed, **options)
        for seed in range(flags.seed, flags.seed + flags.repeats)
    ]
    results = [report.results[0] for report in results]
    covered = sum(each.ci95[0] <= truth.win_rate <= each.ci95[1] for each in results)
    rates = np.array([each.win_rate for each in results])
    margin = 1.96 * rates.std(ddof=1) / len(rates) ** 0.5
    print(f"plain, of {truth.games:,} games: {truth.win_rate:.2%}")
    print(f"estimated, of {len(rates) * flags.games:,} games: {rates.mean():.2%} ± {margin:.2%}")
    print(f"{covered} of {len(rates)} intervals cover the plain figure")
    print(f"games saved, median: {np.median([each.games_saved for each in results]):.1f}×")


def forward(flags):
    """The share of the time in the forward pass of a network of 100,000 weights."""
    network = Mlp(DUEL, [194, 162], 0, 10).eval()
    games = GameBatch.deal(DUEL, 256, flags.seed)
    for _ in range(16):
        games.step(BatchedChampion().probabilities_batch(games.observe(), games.masks()).argmax(1))
    views = [games.game(at).view() for at in np.flatnonzero(games.masks().sum(axis=1) > 1)[:16]]
    options = {"rules": DUEL, "games": 8, "estimator": "advantage", "workers": 1}
    works = {
        "search, one view a call": lambda: list(map(PolicySearch(network, 0).act, views)),
        "search, 16 views a call": lambda: PolicySearch(network, 0).act_views(views),
        "lbr, 16 views a call": lambda: LocalBestResponse(network, 0).act_views(views),
        "the estimator, 8 games": lambda: compare(["heuristic"], network, **options),
    }
    PolicySearch(network, 0, 8).act(views[0])
    compare(["heuristic"], network, **options | {"playouts": 1})
    print(f"{sum(each.numel() for each in network.parameters()):,} weights")
    for name, work in works.items():
        network.seconds = 0.0
        start = process_time()
        work()
        seconds = process_time() - start
        print(f"{name}: {seconds:.1f} s, {network.seconds / seconds:.0%} in the network")


def vars_of(flags):
    return {"games": flags.games, "seed": flags.seed, "workers": flags.workers}


def main():
    checks = {check.__name__: check for check in (small, champion, estimator, forward)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("runs", nargs="*", help="trained networks, such as torch:runs/mine")
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--entrant", default="heuristic", help="for the estimator")
    parser.add_argument("--playouts", type=int, help="for the estimator")
    parser.add_argument("--repeats", type=int, default=100, help="for the estimator")
    flags = parser.parse_args()
    torch.set_num_threads(1)
    checks[flags.check](flags)


if __name__ == "__main__":
    main()
