"""What search needs of `GameBatch`, and a Python opponent that reads the history."""

import functools
from time import process_time

import gymnasium
import numpy as np

from onecard_env import Game, GameBatch, OneCardRules, UnoRules, make_agent

RULES = {
    "UNO for two": UnoRules(players=2),
    "printed rules for two": UnoRules.official(players=2),
    "One Card": OneCardRules(),
    "UNO for four": UnoRules(),
}
LARGE_PACKS = OneCardRules(16, 24, 8), OneCardRules(32, 102, 64)
POSITIONS = 200
DEALS = 200
LEAVES = 8000
_LATEST_MOVE = 40


def positions(rules):
    """Choices from games of `heuristic`, spread evenly over their first moves."""
    envs = gymnasium.make_vec(rules_id(rules), 64, rules=rules, opponents=None, history=1)
    envs.reset(seed=0)
    games = []
    for _ in range(_LATEST_MOVE):
        envs.step(envs.suggest("heuristic"))
        batch = envs.games()
        games += [batch.game(at) for at in np.flatnonzero(batch.masks().sum(axis=1) > 1)]
    return GameBatch.of(games)[np.linspace(0, len(games) - 1, POSITIONS).astype(int)]


def rules_id(rules):
    return "OneCard-v0" if rules.game == "onecard" else "Uno-v0"


def median_seconds(work, turns):
    times = []
    for _ in range(1 + turns):
        start = process_time()
        work()
        times.append(process_time() - start)
    return float(np.median(times[1:]))


def deal_costs(games, turns):
    """Microseconds for a deal from the batch, its copy included, and for one from a view."""
    views = [games.game(at).view() for at in range(len(games))]
    batched = median_seconds(lambda: games.repeat(DEALS).sample(0), turns) / (len(games) * DEALS)
    single = median_seconds(lambda: [view.sample(0) for view in views], turns) / len(views)
    return 1e6 * batched, 1e6 * single


def network_share(games, turns):
    """Of the time of the example's search, with an MLP of 128 × 128."""
    import torch

    from examples.one_ply_search import search

    torch.set_num_threads(1)
    linear, relu = torch.nn.Linear, torch.nn.ReLU()
    size = games.observe().shape[1]
    mlp = torch.nn.Sequential(linear(size, 128), relu, linear(128, 128), relu, linear(128, 1))
    inside = []

    def timed_network(observations):
        start = process_time()
        values = mlp(observations)
        inside.append(process_time() - start)
        return values

    some = games[:: len(games) // 20]
    views = [some.game(at).view() for at in range(len(some))]
    deals = round(LEAVES / some.masks().sum())
    whole = median_seconds(lambda: search(timed_network, views, deals), 5 * turns)
    return float(np.median(inside)) / whole


def history_cost(rules, turns):
    """Microseconds for each move of a Python opponent that reads `view.history`, all included."""
    moves = []

    def reader(view):
        moves.append(len(view.history))
        return view.legal_actions()[0]

    envs = gymnasium.make_vec(rules_id(rules), 256, rules=rules, opponents=reader)
    envs.reset(seed=0)
    for _ in range(30):
        envs.step(envs.suggest("first"))
    moves.clear()
    start = process_time()
    for _ in range(10 * turns):
        envs.step(envs.suggest("first"))
    return 1e6 * (process_time() - start) / len(moves)


def slowest_sample(rules):
    """Nanoseconds of `view.sample` for each card of the pack, at the worst point of a game."""
    game = Game(rules, 1)
    agent = make_agent("aggressive")
    slowest = 0.0
    for move in range(3500):
        if move % 250 == 0:
            slowest = max(slowest, median_seconds(functools.partial(game.view().sample, 0), 1))
        if not game.is_over:
            game.step(agent.act(game.view()))
    return 1e9 * slowest / rules.pack_size


def rows(turns):
    for name, rules in RULES.items():
        games = positions(rules)
        batched, single = deal_costs(games, turns)
        share = network_share(games, turns)
        history = history_cost(rules, turns)
        yield [name, f"{batched:.2f}", f"{single:.0f}", f"{share:.0%}", f"{history:.1f}"]
